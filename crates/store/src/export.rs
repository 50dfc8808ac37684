//! The lock as SQL that any client can run.

use crate::{Entry, Lock};

/// The hinted statements. Comments give each one's name and samples, as in a workload.
pub fn as_sql(lock: &Lock) -> String {
    lock.entries.iter().map(statement).collect::<Vec<_>>().join("\n")
}

fn statement(entry: &Entry) -> String {
    let evidence = &entry.evidence;
    let mut notes = vec![
        format!("name: {}", entry.name),
        format!(
            "{}x faster (at least {}x): {}",
            evidence.speedup, evidence.speedup_at_least, entry.change
        ),
    ];
    notes.extend(entry.warnings.iter().map(|warning| format!("warning: {}", warning.message)));
    let samples = entry.samples.iter().filter(|sample| !sample.is_empty());
    notes.extend(samples.map(|sample| format!("params: {}", serde_json::json!(sample))));
    let mut text: String =
        notes.iter().map(|note| format!("-- {}\n", note.replace(['\n', '\r'], " "))).collect();

    if entry.settings.is_empty() {
        return format!("{text}{};\n", entry.tuned_sql());
    }
    text.push_str("BEGIN;\n");
    text.extend(
        entry.settings.iter().map(|(name, value)| format!("SET LOCAL {name} = {value};\n")),
    );
    format!("{text}{};\nCOMMIT;\n", entry.tuned_sql())
}
