//! What there is to say of a rewrite, for a terminal and for a page alike.

use planwright_base::problem::WarningCode;
use planwright_base::secrets::without_passwords;
use planwright_model::redact::without_values;
use planwright_model::rewrite::{OrmAdvice, Rewrite, Step};
use planwright_plan::hint::with_hint;
use planwright_store::{Attempt, Entry, Event, Outcome, RowCheck};

use super::statement::speedup;
use crate::Values;
use crate::diff::{self, DiffLine};
use crate::figures::{amount, factor};

pub(super) type Facts = Vec<(&'static str, String)>;

/// The hint gets a line of its own, so that it does not make the first line differ.
pub(super) fn diff(outcome: &Outcome, entry: &Entry, values: Values) -> Vec<DiffLine> {
    let is_hidden = values == Values::Hidden && outcome.statement.traffic.captured;
    let [old, new] = [entry.sql.clone(), with_hint(entry.text(), "")]
        .map(|sql| without_passwords(&if is_hidden { without_values(&sql) } else { sql }));
    let hint = (!entry.hint.is_empty())
        .then(|| DiffLine { mark: '+', text: format!("/*+ {} */", entry.hint) });
    hint.into_iter().chain(diff::readable(&old, &new)).collect()
}

/// One list for each rule, however often it was used.
pub(super) fn steps(rewrite: &Rewrite) -> Vec<Facts> {
    let alike =
        |one: &Step, other: &Step| (&one.rule, &one.why_valid) == (&other.rule, &other.why_valid);
    let facts = |steps: &[Step]| {
        let Step { rule, why_valid, orm, .. } = steps[0].clone();
        let changes = Vec::from_iter(steps.iter().map(|it| it.change.as_str())).join("; ");
        let orm = orm.map(|OrmAdvice { django, rails, sqlalchemy }| {
            let caveat = "these are not proven, so give your ORM's new SQL to planwright prove";
            [
                ("Django", django),
                ("Rails", rails),
                ("SQLAlchemy", sqlalchemy),
                ("Any ORM", caveat.to_owned()),
            ]
        });
        let own = [("Rule", rule), ("Change", changes), ("Why valid", why_valid)];
        own.into_iter().chain(orm.into_iter().flatten()).collect()
    };
    rewrite.steps.chunk_by(alike).map(facts).collect()
}

pub(super) fn rests_on(rewrite: &Rewrite) -> String {
    let constraints = Vec::from_iter(rewrite.rests_on.iter().map(ToString::to_string));
    if constraints.is_empty() { "no constraint".to_owned() } else { constraints.join("; ") }
}

pub(super) fn grounds(outcome: &Outcome, entry: &Entry, rewrite: &Rewrite) -> Facts {
    let rests_on = rests_on(rewrite);
    let steering = match &outcome.entry {
        None => "none is proven for the text as it is".to_owned(),
        Some(it) if outcome.first_choice() != Some(it) => {
            format!("{} with no change of code: {}", gain(it), it.change)
        }
        Some(it) => {
            format!("{} with no change of code, so it is recommended: {}", gain(it), it.change)
        }
    };
    let own = [("Rests on", rests_on), ("Rows", rows_compared(entry)), ("Hint alone", steering)];
    let label = if entry.needs.is_empty() { "Its hint" } else { "Its plan" };
    let plan = (!entry.change.is_empty()).then(|| (label, entry.change.clone()));
    plan.into_iter().chain(own).collect()
}

pub(super) fn gain(entry: &Entry) -> String {
    let at_least = factor(entry.evidence.speedup_at_least);
    let caveat = if entry.is_verified() { "" } else { ", rows not compared" };
    format!("{} faster (at least {at_least}{caveat})", speedup(entry))
}

/// Exactly what the rewrite's rows were compared with. It quotes no value.
pub(super) fn rows_compared(entry: &Entry) -> String {
    let rows = amount(entry.evidence.rows as f64, "row");
    match entry.evidence.row_check {
        RowCheck::Same => format!("the same as the statement's own, on every sample ({rows})"),
        RowCheck::MayVary => format!(
            "the same as the statement's own, on every sample ({rows}), but on other data they may depend on the plan"
        ),
        RowCheck::NotCompared => {
            format!("not all compared{}", entry.detail(WarningCode::RowsNotCompared))
        }
    }
}

/// The number by which the journal's events know the fix's text.
pub(super) fn text_of(attempt: &Attempt, entry: &Entry) -> Option<usize> {
    let Some(own) = &entry.rewrite else { return Some(0) };
    attempt.events.iter().find_map(|event| match event {
        Event::Rewritten { text, rewrite, .. } if rewrite.sql == own.sql => Some(*text),
        _ => None,
    })
}

/// Such as `rewrite 2 (not_in)`. `None` for the statement's own text.
pub(super) fn name_of(attempt: &Attempt, wanted: usize) -> Option<String> {
    attempt.events.iter().find_map(|event| match event {
        Event::Rewritten { text, rewrite, .. } if *text == wanted => {
            let mut rules = Vec::from_iter(rewrite.steps.iter().map(|it| it.rule.as_str()));
            rules.dedup();
            Some(format!("rewrite {text} ({})", rules.join(", ")))
        }
        _ => None,
    })
}
