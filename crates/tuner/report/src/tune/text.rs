//! A run's results for people.

use std::collections::BTreeMap;
use std::time::Duration;

use itertools::Itertools;
use planwright_base::printable;
use planwright_base::problem::{Problem, WarningCode};
use planwright_proof::Summary;
use planwright_store::{Entry, Outcome, Status, titles};

use super::changes::{self, Totals, further_advice};
use super::statement::{before_ms, gist, speedup};
use super::{Results, alternatives, rewrite};
use crate::Values;
use crate::figures::{counted, factor, some_of, time};
use crate::redact::without_captured_values;
use crate::text::{aligned, labelled, lines, wrapped};

/// Of one rewrite. The report has them all.
const MAX_DIFF_LINES: usize = 40;
/// Of the unfinished statements.
const MAX_NAMES: usize = 3;
/// The table does not say where a quicker statement's time goes.
const WORTH_EXPLAINING_MS: f64 = 1.0;

/// The rewrites and the changes come first, so that the table stays on the screen.
/// Where a change does not fit in `width` beside its figures, every change goes under them.
pub fn as_text(run: &Results, width: usize) -> String {
    let outcomes = &Vec::from_iter(run.outcomes.iter().map(without_captured_values));
    let header = ["query", "status", "before", "after", "speed-up", "at least", "change"];
    let (unfinished, listed): (Vec<_>, Vec<_>) =
        outcomes.iter().partition(|it| it.status == Status::Unfinished);
    let header = (!listed.is_empty()).then(|| header.map(String::from));
    let rows = Vec::from_iter(header.into_iter().chain(listed.iter().map(|it| row(it))));
    let figures = aligned(rows.iter().map(|row| &row[..6]), 2);
    let paired = || figures.iter().zip(rows.iter().map(|row| &row[6]));
    let fits = paired().all(|(figures, change)| figures.len() + change.len() <= width);
    let mut text = String::from_iter(outcomes.iter().map(|it| rewrites(it, width)));
    text += &alternatives::as_text(outcomes, width);
    text += &changes::text::tried(run, width);
    let bottlenecks =
        [None].into_iter().chain(listed.iter().map(|it| {
            it.bottleneck.as_deref().filter(|_| it.default_ms >= Some(WORTH_EXPLAINING_MS))
        }));
    for (index, ((figures, change), bottleneck)) in paired().zip(bottlenecks).enumerate() {
        text += &match (fits, index) {
            (true, _) => format!("{figures}{change}\n"),
            (false, 0) => format!("{}\n", figures.trim_end()),
            (false, _) => format!("{}\n{}", figures.trim_end(), wrapped("    ", change, width)),
        };
        text.extend(bottleneck.map(|words| wrapped("    time: ", &printable(words), width)));
    }
    text += &in_one_line(&unfinished, width);
    format!("{text}\n{}{}", summary(run, width), changes::text::untested(run, width))
}

/// The statements that the time did not reach.
fn in_one_line(unfinished: &[&Outcome], width: usize) -> String {
    if unfinished.is_empty() {
        return String::new();
    }
    let names = unfinished.iter().map(|it| it.statement.name.clone()).collect_vec();
    let names = some_of(&names, MAX_NAMES);
    let line = format!("{names}; raise --time, or tune again with the same --out to go on");
    wrapped(&format!("{} unfinished: ", unfinished.len()), &printable(&line), width)
}

/// A fix that has just been proven. It quotes no value.
pub fn proven(fix: &Entry) -> String {
    let (before, after) = (time(fix.evidence.default_ms), time(fix.evidence.tuned_ms));
    let doubt = if fix.is_verified() { "" } else { ", rows not compared" };
    format!("{} ({before} to {after}{doubt}): {}", speedup(fix), fix.description())
}

/// Each new text once.
fn rewrites(outcome: &Outcome, width: usize) -> String {
    let fixes = outcome.rewritten.as_deref().into_iter().chain(outcome.with_changes());
    fixes.unique_by(|it| it.text()).filter_map(|it| rewritten(outcome, it, width)).collect()
}

/// What is printed often ends up in a log, so it leaves captured values out.
fn rewritten(outcome: &Outcome, entry: &Entry, width: usize) -> Option<String> {
    let (own, name) = (entry.rewrite.as_ref()?, &outcome.statement.name);
    let diff = rewrite::diff(outcome, entry, Values::Hidden);
    let shown = diff.iter().take(MAX_DIFF_LINES).map(|line| format!("  {line}"));
    let more = diff.len().saturating_sub(MAX_DIFF_LINES);
    let more = (more > 0).then(|| format!("  The report shows {}.", counted(more, "more line")));
    let with = if entry.needs.is_empty() { "this rewrite" } else { "this rewrite and its changes" };
    let heading = format!("{name} is {} with {with}:", rewrite::gain(entry));
    let mut text = lines([heading].into_iter().chain(shown).chain(more));
    let mut facts = rewrite::steps(own).concat();
    facts.extend(titles(&entry.needs).into_iter().map(|it| ("Needs", it)));
    let settings = entry.settings.iter().map(|(name, value)| format!("{name} = {value}"));
    facts.extend(settings.map(|it| ("SET LOCAL", it)));
    for (label, fact) in facts.into_iter().chain(rewrite::grounds(outcome, entry, own)) {
        text += &wrapped(&format!("  {:12}", format!("{label}:")), &printable(&fact), width);
    }
    Some(text + "\n")
}

fn row(outcome: &Outcome) -> [String; 7] {
    let (name, status) = (printable(&outcome.statement.name), outcome.status.to_string());
    let fix = outcome.with_changes().or(outcome.fastest());
    let before = before_ms(outcome, fix).map(time).unwrap_or_default();
    let Some(entry) = fix else {
        let place = format!("{}:", outcome.statement.file);
        let reason = &*gist(outcome, None);
        let unplaced = reason.strip_prefix(&place).and_then(|rest| rest.split_once(": "));
        let reason = printable(unplaced.map_or(reason, |(_line, cause)| cause));
        return [name, status, before, String::new(), String::new(), String::new(), reason];
    };
    let evidence = &entry.evidence;
    let (after, at_least) = (time(evidence.tuned_ms), factor(evidence.speedup_at_least));
    let doubt =
        if entry.needs.is_empty() || entry.is_verified() { "" } else { " (rows not compared)" };
    [name, status, before, after, speedup(entry), at_least, printable(&entry.description()) + doubt]
}

fn summary(run: &Results, width: usize) -> String {
    let Results { outcomes, elapsed, changes: set, .. } = run;
    let mut counts = BTreeMap::new();
    for outcome in *outcomes {
        *counts.entry(outcome.status).or_insert(0) += 1;
    }
    let counts: Vec<String> = counts.iter().map(|(status, n)| format!("{n} {status}")).collect();
    let elapsed = humantime::format_duration(Duration::from_secs(elapsed.as_secs().max(1)));
    let text = format!("{} in {elapsed}.\n", counts.join(", "));
    if !outcomes.iter().any(|outcome| outcome.status == Status::Tuned) {
        return text;
    }
    let changed = || outcomes.iter().filter_map(Outcome::with_changes);
    let counted = outcomes.iter().filter_map(Outcome::proven);
    let mut remarks = String::new();
    if counted.chain(changed().filter(|it| it.is_verified())).any(|it| it.evidence.speedup > 10.0) {
        remarks += " The mean counts none as more than 10x.";
    }
    if outcomes.iter().any(|it| it.fastest() != it.proven())
        || changed().any(|it| !it.is_verified())
    {
        remarks += " A fix whose rows were not compared counts as 1.";
    }
    let figures =
        |geomean, total| format!("{geomean:.2}x geometric mean, {total:.2}x in total time.");
    let own = Summary::of(outcomes);
    let own = figures(own.geomean, own.total);
    match Totals::of(set, outcomes) {
        None => format!("{text}Speed-up: {own}{remarks}\n"),
        Some(totals) => format!(
            "{text}Speed-up without the changes: {own}\nSpeed-up with the changes:    {}\n{}{}",
            figures(totals.geomean, totals.total),
            wrapped("", &remarks, width),
            wrapped("", &totals.in_words(set), width),
        ),
    }
}

/// What needs the user's attention. Warnings with a code in `said` were given for the whole run.
pub fn notes(outcome: &Outcome, said: &[WarningCode]) -> Vec<String> {
    let name = printable(&outcome.statement.name);
    let label = match outcome.status {
        Status::Failed => "error",
        Status::Refused => "refused",
        _ => "warning",
    };
    let problem = outcome.reason.as_ref().zip(outcome.next.as_ref());
    let mut notes =
        Vec::from_iter(problem.map(|(cause, next)| labelled(label, &Problem::new(cause, next))));
    let is_news = |code: WarningCode| !said.contains(&code) && problem.is_none();
    let warnings = outcome.warnings.iter().filter(|warning| is_news(warning.code));
    notes.extend(
        warnings.map(|warning| format!("warning: {name}: {}", printable(&warning.message))),
    );
    let causes = outcome.misestimates.iter().map(|cause| printable(&cause.to_string()));
    notes.extend(causes.map(|cause| format!("cause: {name}: {cause}")));
    notes
}

/// Each piece once, with the statements that it is for.
pub fn untested_advice(run: &Results) -> Vec<String> {
    let mut names: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for outcome in run.outcomes {
        for advice in further_advice(outcome, &run.changes) {
            names.entry(advice).or_default().push(&outcome.statement.name);
        }
    }
    let note = |(advice, names): (&str, Vec<&str>)| {
        printable(&format!("untested advice: {}: {advice}", names.join(", ")))
    };
    names.into_iter().map(note).collect()
}
