//! The part of `planwright check` that is about indexes, statistics and settings.

use planwright_deploy::check::{CheckedChange, Served, Standing};
use planwright_report::figures::{megabytes, time};
use planwright_report::text;
use planwright_store::{Lock, LockFile};

use crate::failure::Failure;
use crate::terminal;

/// Takes the named changes out of the lock, if the database does not have them. It takes a name,
/// since a recommendation may only be waiting for its migration.
pub fn retire(
    lock: &Lock,
    file: &LockFile,
    only: &[String],
    all: &mut [CheckedChange],
) -> Result<(), Failure> {
    for checked in all.iter_mut().filter(|it| only.contains(&it.name)) {
        let locked = lock.changes.iter().find(|it| it.name() == checked.name);
        let missing = checked.findings.iter_mut().find(|it| it.status == Standing::NotMade);
        let (Some(locked), Some(missing)) = (locked, missing) else { continue };
        file.note_made(&[(locked.change(), false)])?;
        checked.retired =
            file.withdraw_changes(&[locked.change()])?.find_change(locked.change()).is_none();
        missing.problem.next = match checked.retired {
            true => "tune its statements again",
            false => "a file holds a rewrite that needs it, so take that patch back first",
        }
        .to_owned();
    }
    Ok(())
}

pub fn table(all: &[CheckedChange]) -> String {
    let header = ["change", "status", "query", "used", "size", "scans", "before", "now", "saved"];
    let mut text = text::titled(header, all.iter().flat_map(rows), 4);
    if all.iter().flat_map(|it| &it.statements).any(|it| it.saving.now_ms.is_some()) {
        text += "\nTimes are for one call. \"before\" is from the proof and \"now\" from this database, so this is no race.\n";
    }
    text
}

/// One for each of its statements.
fn rows(checked: &CheckedChange) -> Vec<[String; 9]> {
    let mut rows = Vec::from_iter(checked.statements.iter().map(row));
    rows.resize(rows.len().max(1), Default::default());
    let [name, status, _, _, size, scans, ..] = &mut rows[0];
    *name = match &checked.found_as {
        Some(other) => format!("{} (as {other})", checked.name),
        None => checked.name.clone(),
    };
    *status = format!("{}{}", checked.status, if checked.retired { ", retired" } else { "" });
    *size = checked.bytes.map(megabytes).unwrap_or_default();
    *scans = checked.scans.map(|it| it.to_string()).unwrap_or_default();
    rows
}

fn row(Served { name, is_rewrite, is_used, saving }: &Served) -> [String; 9] {
    let over = if saving.before_is_lower_bound { "over " } else { "" };
    let saved = |ms: f64| if ms > 0.0 { format!("{over}{}", time(ms)) } else { "none".to_owned() };
    [
        String::new(),
        String::new(),
        super::label(name, *is_rewrite),
        is_used.map(|it| if it { "yes" } else { "no" }).unwrap_or_default().to_owned(),
        String::new(),
        String::new(),
        format!("{over}{}", time(saving.before_ms)),
        saving.now_ms.map(time).unwrap_or_default(),
        saving.saved_ms.map(saved).unwrap_or_default(),
    ]
}

pub fn explain(all: &[CheckedChange]) {
    for checked in all {
        for finding in &checked.findings {
            terminal::explain(
                &finding.status.to_string(),
                &finding.problem.clone().at(&checked.name),
            );
        }
    }
}
