//! The lock as SQL that any client can run.

use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::redact::Redactor;

use crate::{Entry, Lock, RowCheck, ValueCheck};

impl Entry {
    /// What the proof left open, from its evidence. Other literals matter only to a hint table.
    pub fn open_questions(&self, in_hint_table: bool) -> Vec<Warning> {
        let evidence = &self.evidence;
        let questions = [
            (
                evidence.row_check == RowCheck::NotCompared,
                WarningCode::RowsNotCompared,
                "the default plan timed out, so the rows were not compared",
            ),
            (
                evidence.row_check == RowCheck::MayVary,
                WarningCode::RowsMayVary,
                &format!(
                    "its rows may depend on the plan{}",
                    self.detail(WarningCode::RowsMayVary)
                ),
            ),
            (
                evidence.other_parameters == ValueCheck::NotJudged,
                WarningCode::ValuesNotJudged,
                &format!(
                    "other values of its parameters were not judged{}",
                    self.detail(WarningCode::ValuesNotJudged)
                ),
            ),
            (
                in_hint_table && evidence.other_literals == ValueCheck::NotJudged,
                WarningCode::ValuesNotJudged,
                "other values of its literals were not judged, and a row steers them too",
            ),
            (
                in_hint_table && evidence.other_literals == ValueCheck::Harmed,
                WarningCode::HarmsConstant,
                &format!(
                    "its row harms other values of its literals{}",
                    self.detail(WarningCode::HarmsConstant)
                ),
            ),
        ];
        questions.into_iter().filter(|it| it.0).map(|it| Warning::new(it.1, it.2)).collect()
    }

    /// The open questions, then the proof's other warnings. None quotes a value.
    pub fn public_warnings(&self, in_hint_table: bool) -> Vec<Warning> {
        let (mut warnings, redactor) =
            (self.open_questions(in_hint_table), Redactor::of(&self.statement()));
        let others =
            self.warnings.iter().filter(|it| warnings.iter().all(|own| own.code != it.code));
        let others: Vec<Warning> =
            others.map(|it| Warning::new(it.code, redactor.prose(&it.message))).collect();
        warnings.extend(others);
        warnings
    }

    /// A server's error quotes the value that it fails on.
    pub fn without_captured_values(&self, problem: Problem) -> Problem {
        match self.traffic.captured {
            true => {
                Problem::new(Redactor::of(&self.statement()).prose(&problem.cause), problem.next)
            }
            false => problem,
        }
    }

    /// A colon and what the warning with this code says, without values, or else nothing.
    pub fn detail(&self, code: WarningCode) -> String {
        let warning = self.warnings.iter().find(|warning| warning.code == code);
        let public = |it: &Warning| Redactor::of(&self.statement()).prose(&it.message);
        warning.map(|it| format!(": {}", public(it))).unwrap_or_default()
    }
}

/// The hinted statements. Comments give each one's name and samples, as in a workload, but no
/// captured sample.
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
    notes.extend(entry.public_warnings(false).iter().map(|it| format!("warning: {}", it.message)));
    let samples = entry.samples.iter().filter(|it| !it.is_empty() && !entry.traffic.captured);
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
