//! The course of a statement's search: each plan that ran, in order.

use std::collections::BTreeMap;

use planwright_base::cut_to;
use planwright_plan::action::{JoinTree, PlanAction};
use planwright_plan::tree::Plan;
use planwright_store::{Attempt, Entry, Event, History, TrialResult};

use super::rewrite;
use crate::figures::{counted, time};
use crate::page::{Block, Chart, Line, Point, Section, Tone, Unit};

/// An action over a hundred relations would take a page.
const MAX_CHARACTERS: usize = 160;
const MAX_REASONS: usize = 5;

pub(super) struct Trial<'a> {
    text: usize,
    proposer: &'a str,
    action: Option<&'a PlanAction>,
    pub plan: &'a str,
    pub result: &'a TrialResult,
}

/// The default comes first.
pub(super) fn trials(attempt: &Attempt) -> impl Iterator<Item = Trial<'_>> {
    attempt.events.iter().filter_map(|event| match event {
        Event::Tried { text, proposer, action, plan, result } => {
            Some(Trial { text: *text, proposer, action: action.as_ref(), plan, result })
        }
        _ => None,
    })
}

pub(super) struct Winner {
    /// Its place among the trials.
    at: usize,
    pub text: usize,
    pub plan: Plan,
}

/// The hint was shortened later, so only the plan tells which trial won.
pub(super) fn winner(history: &History, attempt: &Attempt, entry: &Entry) -> Option<Winner> {
    let text = rewrite::text_of(attempt, entry)?;
    let others = trials(attempt).enumerate().skip(1).filter(|(_, trial)| trial.text == text);
    let mut others = Vec::from_iter(others);
    let ms = |trial: &Trial| trial.result.ms().unwrap_or(f64::INFINITY);
    others.sort_by(|a, b| ms(&a.1).total_cmp(&ms(&b.1)));
    let mut plans =
        others.iter().filter_map(|(at, trial)| Some((*at, history.plan(trial.plan).ok()?)));
    let (at, plan) = plans.find(|(_, plan)| plan.fingerprint() == entry.fingerprint)?;
    Some(Winner { at, text, plan })
}

pub(super) fn section(attempt: &Attempt, winners: &[Winner]) -> Option<Section> {
    let line = |(at, trial): (usize, Trial)| {
        let parts =
            rewrite::name_of(attempt, trial.text).into_iter().chain(trial.action.map(in_words));
        let mut note = Vec::from_iter(parts).join(": ");
        let (point, text, tone) = match trial.result {
            TrialResult::Ms(ms) if winners.iter().any(|it| it.at == at) => {
                (Some(Point::at(*ms)), format!("{}, chosen", time(*ms)), Tone::Good)
            }
            TrialResult::Ms(ms) => (Some(Point::at(*ms)), time(*ms), Tone::Plain),
            &TrialResult::CutOffAtMs(x) => (
                Some(Point { x, is_cut_off: true }),
                format!("cut off at {}", time(x)),
                Tone::Plain,
            ),
            TrialResult::Error(cause) => {
                note = format!("{note}: {cause}");
                (None, "failed".to_owned(), Tone::Bad)
            }
        };
        let label = format!("{}. {}", at + 1, trial.proposer);
        Line { label, tone, points: Vec::from_iter(point), text, note, ..Line::default() }
    };
    let lines = Vec::from_iter(trials(attempt).enumerate().map(line));
    let caption = "Each plan's time in the search, with its proposer. These times only pick the plan to race.";
    let effort = attempt.outcome.as_ref().filter(|_| !lines.is_empty()).map(|it| {
        let (plans, runs) =
            (counted(lines.len(), "plan"), counted(it.executions as usize, "execution"));
        Block::text(format!("{plans} ran, in {runs} with the proof and the probes."))
    });
    let chart = Chart::block(caption, Unit::Milliseconds, None, lines);
    Section::of("Search", effort.into_iter().chain(chart).chain(declined(attempt)))
}

fn declined(attempt: &Attempt) -> Option<Block> {
    let mut counts = BTreeMap::new();
    for event in &attempt.events {
        if let Event::Declined { problem, .. } = event {
            *counts.entry(&problem.cause).or_insert(0) += 1;
        }
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|it| std::cmp::Reverse(it.1));
    let others: usize = counts.iter().skip(MAX_REASONS).map(|it| it.1).sum();
    let reasons = counts.iter().take(MAX_REASONS).map(|it| (it.0.as_str(), it.1));
    let reasons = reasons.chain((others > 0).then_some(("other reasons", others)));
    Block::list(
        reasons.map(|(why, count)| format!("{} not run: {why}", counted(count, "proposal"))),
    )
}

fn in_words(action: &PlanAction) -> String {
    fn order(tree: &JoinTree) -> String {
        match tree {
            JoinTree::Relation(name) => name.clone(),
            JoinTree::Join { probe, build } => format!("({} {})", order(probe), order(build)),
        }
    }
    let mut parts = Vec::from_iter(action.leading.iter().map(|it| format!("order {}", order(it))));
    parts.extend(action.joins.iter().map(|it| match (it.force, it.relations.join(", ")) {
        (Some(method), relations) => format!("{method} of {relations}"),
        (None, relations) => format!("another join of {relations}"),
    }));
    parts.extend(action.scans.iter().map(|it| match it.force {
        Some(method) => format!("{method} of {}", it.relation),
        None => format!("another scan of {}", it.relation),
    }));
    parts.extend(action.disabled_indexes.iter().map(|it| format!("no {}", it.indexes.join(", "))));
    parts.extend(
        action
            .row_corrections
            .iter()
            .map(|it| format!("other rows for {}", it.relations.join(", "))),
    );
    parts.extend(
        action.parallel.iter().map(|it| format!("{} workers for {}", it.workers, it.relation)),
    );
    parts.extend(action.settings.iter().map(|(name, value)| format!("{name} = {value}")));
    let words = if parts.is_empty() { "no hint".to_owned() } else { parts.join("; ") };
    cut_to(&words, MAX_CHARACTERS)
}
