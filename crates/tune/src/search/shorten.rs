//! Reduces the winner's action until no hint can go without changing its plan.

use std::time::Instant;

use itertools::Itertools;
use planwright_plan::action::PlanAction;

use crate::TuneError;
use crate::episode::{Episode, TrialId};
use crate::options::from_ms;

/// Planning may take as long as this many runs of the winner.
const RUNS_OF_PLANNING: f64 = 30.0;
const LEAST_MS: f64 = 2000.0;

/// `ways` are the actions that are known to give the winner's plan.
pub(super) fn shorten<'a>(
    episode: &mut Episode,
    winner: TrialId,
    ways: impl Iterator<Item = &'a PlanAction>,
) -> Result<(), TuneError> {
    let allowed = from_ms((RUNS_OF_PLANNING * episode.best_ms()).max(LEAST_MS));
    let end = Instant::now() + allowed.min(episode.deadlines.time_left() / 4);
    let current = |episode: &Episode| episode.trials()[winner].planned.action().clone();
    for way in ways.sorted_by_key(|way| way.hints()) {
        if way.hints() >= current(episode).hints() || episode.restate(winner, way)? {
            break;
        }
    }
    loop {
        let before = current(episode);
        let mut at = 0;
        while let Some(shorter) = with_less(&current(episode)).into_iter().nth(at) {
            if Instant::now() >= end {
                return Ok(());
            }
            at += usize::from(!episode.restate(winner, &shorter)?);
        }
        if current(episode) == before {
            return Ok(());
        }
    }
}

/// The action without each whole kind of hint, then without each one.
fn with_less(action: &PlanAction) -> Vec<PlanAction> {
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
    (0..action.row_corrections.len()).for_each(|at| less(&|it| drop(it.row_corrections.remove(at))));
    (0..action.parallel.len()).for_each(|at| less(&|it| drop(it.parallel.remove(at))));
    (0..action.disabled_indexes.len()).for_each(|at| less(&|it| drop(it.disabled_indexes.remove(at))));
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
