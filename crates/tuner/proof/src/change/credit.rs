//! Finds the change that a winner's gain rests on, by taking changes out of it one at a time.

use planwright_model::fix::Fix;
use planwright_plan::graph::JoinGraph;
use planwright_plan::tree::Plan;
use planwright_store::TrialResult;

use super::difference::{Difference, differences};
use super::{from_settings, other_change};
use crate::episode::{Episode, Planned};
use crate::options::ms;
use crate::{TuneError, rejection};

/// A change is credited if this share of the saved time is lost without it.
const SHARE_LOST: f64 = 0.5;
/// The costliest changes are tried, and as many runs are made as fit into the earlier plan's time, or this.
const MAX_TRIED: usize = 6;
const MIN_MS: f64 = 1000.0;

/// A plan, and its time in the episode's case.
#[derive(Clone, Copy)]
pub(crate) struct Timed<T> {
    pub plan: T,
    pub ms: f64,
}

/// What the steering of `after` does, in words.
pub(crate) fn credited(
    episode: &mut Episode,
    graph: &JoinGraph,
    before: Timed<&Plan>,
    after: Timed<&Planned>,
) -> Result<String, TuneError> {
    let (winner, action) = (after.plan, after.plan.action());
    let all = differences(graph, before.plan, winner.plan());
    match &all[..] {
        [] => return Ok(other_change(before.plan, winner.plan(), action)),
        // The race has seen the plan without it.
        [only] => return Ok(only.words.clone()),
        _ => {}
    }
    let lost_ms = after.ms + SHARE_LOST * (before.ms - after.ms);
    // The gain over a plan that timed out is not known.
    let mut allowed_ms =
        if before.ms < ms(episode.options.timeout) { before.ms.max(MIN_MS) } else { 0.0 };
    for Difference { words, earlier } in all.iter().take(MAX_TRIED) {
        let fix = Fix { action: earlier.onto(action.clone(), graph), ..winner.fix().clone() };
        let Ok((variant, plan)) = rejection(episode.explain(&fix, graph))? else { continue };
        if differences(graph, before.plan, &plan).iter().any(|it| it.earlier == *earlier) {
            continue;
        }
        let is_lost = match episode.result_of(&variant, &plan) {
            _ if plan.fingerprint() == before.plan.fingerprint() => true,
            Some(&TrialResult::Ms(ms)) => ms >= lost_ms,
            Some(&TrialResult::CutOffAtMs(ms)) if ms >= lost_ms => true,
            _ if allowed_ms < lost_ms || ms(episode.deadlines.time_left()) < lost_ms => false,
            _ => {
                let (sample, limit) = (episode.sample(), episode.limit(lost_ms));
                let time = rejection(episode.session.time(&variant, sample, limit))?;
                allowed_ms -= time.clone().ok().flatten().map_or(lost_ms, ms);
                time.is_ok_and(|time| time.is_none_or(|time| ms(time) >= lost_ms))
            }
        };
        if is_lost {
            return Ok(words.clone());
        }
    }
    Ok(from_settings(&format!("{} changes to the scans and joins together", all.len()), action))
}
