//! A run's results for people.

use std::collections::BTreeMap;
use std::time::Duration;

use comfy_table::{CellAlignment, Table, presets};
use planwright_base::problem::WarningCode;
use planwright_proof::Summary;
use planwright_report::figures::{factor, time};
use planwright_store::{Outcome, Status};

use crate::terminal::{advice, inert};

pub fn results(outcomes: &[Outcome], elapsed: Duration) -> String {
    let header = ["query", "status", "before", "after", "speed-up", "at least", "change"];
    let rows: Vec<_> =
        [header.map(String::from)].into_iter().chain(outcomes.iter().map(row)).collect();
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).add_rows(rows.iter().map(|row| &row[..6]));
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if index >= 2 {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    let width = width();
    let lines = || table.lines().zip(rows.iter().map(|row| &row[6]));
    let fits = lines().all(|(figures, change)| figures.len() + change.len() <= width);
    let mut text = String::new();
    for (index, (figures, change)) in lines().enumerate() {
        text += &match (fits, index) {
            (true, _) => format!("{figures}{change}\n"),
            (false, 0) => format!("{}\n", figures.trim_end()),
            (false, _) => format!("{}\n{}", figures.trim_end(), wrapped("    ", change, width)),
        };
    }
    format!("{text}\n{}\n", summary(outcomes, elapsed))
}

/// The first row is the header, and the first `words` columns are set to the left. A column with
/// nothing but its header is left out.
pub fn plain(
    rows: impl IntoIterator<Item = impl IntoIterator<Item = String>>,
    words: usize,
) -> String {
    let mut table = Table::new();
    let rows: Vec<Vec<String>> = rows.into_iter().map(Vec::from_iter).collect();
    let is_used =
        |column: &usize| rows.len() == 1 || rows[1..].iter().any(|row| !row[*column].is_empty());
    let columns: Vec<usize> = (0..rows[0].len()).filter(is_used).collect();
    let cells =
        rows.iter().map(|row| Vec::from_iter(columns.iter().map(|&column| inert(&row[column]))));
    table.load_preset(presets::NOTHING).add_rows(cells);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if columns[index] >= words {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt() + "\n"
}

/// The terminal's. A pipe or a file has no limit.
pub fn width() -> usize {
    Table::new().width().map_or(usize::MAX, usize::from)
}

/// Breaks lines between words. The first starts with `label`, and the others with as many spaces.
pub fn wrapped(label: &str, text: &str, width: usize) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut().filter(|line| line.len() + 1 + word.len() < width) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(format!("{:1$}{word}", "", label.len())),
        }
    }
    if let Some(first) = lines.first_mut() {
        first.replace_range(..label.len(), label);
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

fn row(outcome: &Outcome) -> [String; 7] {
    let (name, status) = (inert(&outcome.statement.name), outcome.status.to_string());
    let before = outcome.default_ms.map(time).unwrap_or_default();
    let Some(entry) = &outcome.entry else {
        let place = format!("{}:", outcome.statement.file);
        let reason = outcome.reason.as_deref().unwrap_or_default();
        let unplaced = reason.strip_prefix(&place).and_then(|rest| rest.split_once(": "));
        let reason = inert(unplaced.map_or(reason, |(_line, cause)| cause));
        return [name, status, before, String::new(), String::new(), String::new(), reason];
    };
    let evidence = &entry.evidence;
    let over = if evidence.speedup_is_lower_bound { ">" } else { "" };
    let speedup = format!("{over}{}", factor(evidence.speedup));
    let (after, at_least) = (time(evidence.tuned_ms), factor(evidence.speedup_at_least));
    [name, status, before, after, speedup, at_least, inert(&entry.change)]
}

fn summary(outcomes: &[Outcome], elapsed: Duration) -> String {
    let mut counts = BTreeMap::new();
    for outcome in outcomes {
        *counts.entry(outcome.status).or_insert(0) += 1;
    }
    let counts: Vec<String> = counts.iter().map(|(status, n)| format!("{n} {status}")).collect();
    let elapsed = humantime::format_duration(Duration::from_secs(elapsed.as_secs().max(1)));
    let mut text = format!("{} in {elapsed}.", counts.join(", "));
    if outcomes.iter().any(|outcome| outcome.status == Status::Tuned) {
        let Summary { geomean, total } = Summary::of(outcomes);
        text += &format!("\nSpeed-up: {geomean:.2}x geometric mean, {total:.2}x in total time.");
        if outcomes.iter().filter_map(Outcome::proven).any(|it| it.evidence.speedup > 10.0) {
            text += " The mean counts none as more than 10x.";
        }
        if outcomes.iter().any(|outcome| outcome.entry.is_some() && outcome.proven().is_none()) {
            text += " A plan whose rows were not compared counts as 1.";
        }
    }
    text
}

/// What needs the user's attention. Warnings with a code in `said` were given for the whole run.
pub fn notes(outcome: &Outcome, said: &[WarningCode]) -> Vec<String> {
    let name = inert(&outcome.statement.name);
    let label = match outcome.status {
        Status::Failed => "error",
        Status::Refused => "refused",
        _ => "warning",
    };
    let problem = outcome.reason.as_ref().zip(outcome.next.as_ref());
    let mut notes = Vec::from_iter(problem.map(|(cause, next)| advice(label, cause, next)));
    let is_news = |code: WarningCode| !said.contains(&code) && problem.is_none();
    let warnings = outcome.warnings.iter().filter(|warning| is_news(warning.code));
    notes.extend(warnings.map(|warning| format!("warning: {name}: {}", inert(&warning.message))));
    let causes = outcome.misestimates.iter().map(|cause| inert(&cause.to_string()));
    notes.extend(causes.map(|cause| format!("cause: {name}: {cause}")));
    notes
}

/// Each piece once, with the statements that it is for.
pub fn untested_advice(outcomes: &[Outcome]) -> Vec<String> {
    let mut names: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for outcome in outcomes {
        for advice in &outcome.advice {
            names.entry(advice).or_default().push(&outcome.statement.name);
        }
    }
    let note = |(advice, names): (&str, Vec<&str>)| {
        inert(&format!("untested advice: {}: {advice}", names.join(", ")))
    };
    names.into_iter().map(note).collect()
}
