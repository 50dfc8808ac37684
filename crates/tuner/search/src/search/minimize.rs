//! Reduces the winner's action until no hint can go without changing its plan.

use std::cmp::min_by_key;
use std::time::{Duration, Instant};

use itertools::Itertools;
use planwright_plan::action::PlanAction;
use planwright_proof::TuneError;
use planwright_proof::episode::{Episode, TrialId};
use planwright_proof::options::from_ms;

/// Planning may take as long as this many runs of the winner, or this long if that is more. Guesses.
const RUNS_OF_PLANNING: f64 = 30.0;
const MIN_MS: f64 = 5000.0;
/// The proof is still to come, so it takes at most this share of the workload's time.
const SHARE_OF_TIME: f64 = 0.25;
/// Or of the statement's turn, which counts as at least this long: people have to read the hint.
const MIN_TURN: Duration = Duration::from_secs(4);

/// `actions` are known to give the winner's plan. No one of them need hold the
/// fewest hints that do, so the shortest of each kind is reduced.
pub(super) fn minimize<'a>(
    episode: &mut Episode,
    winner: TrialId,
    actions: impl Iterator<Item = &'a PlanAction>,
) -> Result<(), TuneError> {
    let allowed = from_ms((RUNS_OF_PLANNING * episode.best_ms()).max(MIN_MS));
    let of_turn = episode.deadlines.turn_left().map(|left| left.max(MIN_TURN));
    let left = of_turn.unwrap_or(Duration::MAX).min(episode.deadlines.time_left());
    let end = episode.options.clock.now() + allowed.min(left.mul_f64(SHARE_OF_TIME));
    let kind =
        |action: &&PlanAction| (action.leading.is_empty(), action.row_corrections.is_empty());
    let mut shortest = episode.trials()[winner].planned.action().clone();
    for action in actions.sorted_by_key(|action| length(action)).unique_by(kind) {
        if episode.options.clock.now() < end && episode.restate(winner, action)? {
            shortest = min_by_key(shortest, reduce(episode, winner, action.clone(), end)?, length);
        }
    }
    episode.restate(winner, &shortest).map(drop)
}

/// A row count goes out of date, so of two actions with as many hints, the one with fewer of those
/// is the shorter.
fn length(action: &PlanAction) -> (usize, usize) {
    (action.hints(), action.row_corrections.len())
}

fn reduce(
    episode: &mut Episode,
    winner: TrialId,
    mut action: PlanAction,
    end: Instant,
) -> Result<PlanAction, TuneError> {
    let mut failed = Vec::new();
    loop {
        let (before, mut at) = (action.clone(), 0);
        while let Some(shorter) = with_less(&action).into_iter().nth(at) {
            if episode.options.clock.now() >= end {
                return Ok(action);
            } else if !failed.contains(&shorter) && episode.restate(winner, &shorter)? {
                action = shorter;
            } else {
                failed.push(shorter);
                at += 1;
            }
        }
        if action == before {
            return Ok(action);
        }
    }
}

/// The action without each whole kind of hint, then without each one.
pub(super) fn with_less(action: &PlanAction) -> Vec<PlanAction> {
    let mut shorter = Vec::new();
    let mut less = |remove: &dyn Fn(&mut PlanAction)| {
        let mut changed = action.clone();
        remove(&mut changed);
        if changed != *action && !shorter.contains(&changed) {
            shorter.push(changed);
        }
    };
    less(&|it| it.row_corrections.clear());
    less(&|it| it.scans.clear());
    less(&|it| it.joins.clear());
    action.settings.keys().for_each(|name| less(&|it| drop(it.settings.remove(name))));
    (0..action.row_corrections.len())
        .for_each(|at| less(&|it| drop(it.row_corrections.remove(at))));
    (0..action.parallel.len()).for_each(|at| less(&|it| drop(it.parallel.remove(at))));
    (0..action.disabled_indexes.len())
        .for_each(|at| less(&|it| drop(it.disabled_indexes.remove(at))));
    for at in 0..action.scans.len() {
        less(&|it| drop(it.scans.remove(at)));
        less(&|it| it.scans[at].indexes.clear());
    }
    for at in 0..action.joins.len() {
        less(&|it| drop(it.joins.remove(at)));
        less(&|it| it.joins[at].memoize = None);
    }
    (0..action.leading.len()).for_each(|at| less(&|it| drop(it.leading.remove(at))));
    shorter
}
