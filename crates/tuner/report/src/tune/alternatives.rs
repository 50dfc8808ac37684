//! A statement's fixes side by side, from the smallest step to the largest.

use itertools::Itertools;
use planwright_base::printable;
use planwright_store::{Entry, Outcome, ValueCheck, titles};

use super::changes::needs_sandbox;
use super::statement::speedup;
use crate::figures::{factor, time};
use crate::page::{Block, Section};
use crate::text::{aligned, wrapped};

/// Two races that are closer than this do not tell their fixes apart.
const MIN_STEP: f64 = 1.1;

struct Step<'a> {
    fix: &'a Entry,
    is_recommended: bool,
    /// The time after, the speed-up, its bound, and the gain over the best smaller step.
    figures: [String; 4],
}

/// Those that need no change come first.
fn steps(outcome: &Outcome) -> Vec<Step<'_>> {
    let size = |fix: &&Entry| {
        let needs = |kind| fix.needs.iter().any(|it| it.kind() == kind);
        let (is_changed, is_rewritten) = (!fix.needs.is_empty(), fix.rewrite.is_some());
        [is_changed, is_rewritten, needs("index"), needs("setting"), fix.is_steered()]
    };
    let fixes = outcome.alternatives().into_iter().sorted_by_key(size).collect_vec();
    let step = |(at, &fix): (usize, &&'_ Entry)| {
        let smaller = fixes[..at].iter().filter(|it| it.is_verified());
        let adds = match smaller.map(|it| fix.speedup_over(it)).reduce(f64::min) {
            None => String::new(),
            Some(gain @ MIN_STEP..) => factor(gain),
            Some(gain) if gain > 1.0 => "little".to_owned(),
            Some(_) => "nothing".to_owned(),
        };
        let evidence = &fix.evidence;
        [time(evidence.tuned_ms), speedup(fix), factor(evidence.speedup_at_least), adds]
    };
    let figures = fixes.iter().enumerate().map(step);
    let steps = fixes.iter().zip(figures).map(|(&fix, figures)| Step {
        fix,
        is_recommended: outcome.first_choice() == Some(fix),
        figures,
    });
    steps.collect()
}

/// Such as "rewrite + index".
pub(super) fn means(fix: &Entry) -> String {
    let steering = if fix.settings.is_empty() { "hint" } else { "SET LOCAL" };
    fix.kinds().into_iter().map(|it| if it == "steering" { steering } else { it }).join(" + ")
}

pub(super) fn is_from_sandbox(fix: &Entry) -> bool {
    fix.needs.iter().any(needs_sandbox)
}

/// What its proof left open, or found against it.
fn doubts(fix: &Entry) -> impl Iterator<Item = String> {
    let values = match fix.evidence.other_parameters {
        ValueCheck::Unharmed => None,
        ValueCheck::Harmed => Some("harms other values"),
        ValueCheck::NotJudged => Some("other values not judged"),
    };
    let rows = (!fix.is_verified()).then_some("rows not compared");
    rows.into_iter().chain(values).map(String::from)
}

fn needs(fix: &Entry) -> String {
    let settings = fix.settings.iter().map(|(name, value)| format!("{name} = {value}"));
    titles(&fix.needs).into_iter().chain(settings).join(", ")
}

/// A statement whose row of the table says it all is left out.
pub(super) fn as_text(outcomes: &[Outcome], width: usize) -> String {
    let has_choice = |it: &&Outcome| {
        !it.changed.is_empty() && (it.alternatives().len() > 1 || it.with_changes().is_none())
    };
    let statements = outcomes.iter().filter(has_choice).map(|it| (it, steps(it))).collect_vec();
    if statements.is_empty() {
        return String::new();
    }
    let row = |step: &Step| {
        let mark = if step.is_recommended { '*' } else { ' ' };
        [&[format!("{mark} {}", means(step.fix))][..], &step.figures].concat()
    };
    let header = ["", "after", "speed-up", "at least", "adds"].map(String::from).to_vec();
    let rows = [header].into_iter().chain(statements.iter().flat_map(|it| &it.1).map(row));
    let lines = aligned(&rows.collect_vec(), 1);
    let mut lines = lines.iter().map(|line| format!("  {}\n", line.trim_end()));
    let heading = "Fixes side by side, the smallest step first. * marks the recommended one.";
    let mut text = wrapped("", heading, width) + &lines.next().unwrap_or_default();
    for (outcome, steps) in &statements {
        text += &format!("{}\n", printable(&outcome.statement.name));
        for (Step { fix, .. }, line) in steps.iter().zip(&mut lines) {
            let notes = [needs(fix)].into_iter().filter(|it| !it.is_empty()).chain(doubts(fix));
            text +=
                &(line + &wrapped("      ", &printable(&notes.collect_vec().join("; ")), width));
        }
    }
    text + "\n"
}

pub(super) fn section(outcome: &Outcome) -> Option<Section> {
    outcome.changed.first()?;
    let header = ["Fix", "After", "Speed-up", "At least", "Adds", "Needs", "Note"];
    let row = |Step { fix, is_recommended, figures }: Step| {
        let name = means(fix) + if is_recommended { " (recommended)" } else { "" };
        let needs = if fix.needs.is_empty() {
            "no migration".to_owned()
        } else {
            titles(&fix.needs).join(", ")
        };
        let place = is_from_sandbox(fix).then(|| "measured on the sandbox".to_owned());
        [&[name][..], &figures, &[needs, place.into_iter().chain(doubts(fix)).join("; ")]].concat()
    };
    let rows =
        [header.map(String::from).to_vec()].into_iter().chain(steps(outcome).into_iter().map(row));
    let none = outcome.fastest().is_none().then_some("Each fix that was proven needs a migration.");
    Section::of(
        "Fixes side by side",
        [Block::table(rows.collect())].into_iter().chain(none.map(Block::text)),
    )
}
