//! Picks the winner among the plans whose times are too close to tell from one run.

use itertools::Itertools;
use planwright_measure::{TIE, median};
use planwright_proof::TuneError;
use planwright_proof::episode::{DEFAULT, Episode, TrialId};

use super::pool::Pool;
use crate::cost::PlanCost;
use crate::counts::Counts;

// The values are guesses.

/// One run can be off by this factor, so a plan within it of the leader may be the faster.
const CONTENDS_WITHIN: f64 = 1.2;
/// These bound the time of the repeated runs. The last is for all rounds together.
const MAX_CONTENDERS: usize = 4;
const MAX_ROUNDS: usize = 5;
const MAX_MS: f64 = 1200.0;
/// With the search's own run, a plan then has three. A median of two shows no outlier.
const FIRST_DROP_ROUND: usize = 2;
/// Plans this close after all rounds are told apart by their cost, and by how they would bear growth.
const EQUAL_WITHIN: f64 = 1.04;
/// The growth of the tables that a locked plan should outlast.
const GROWTH: f64 = 10.0;
/// The model cannot tell a smaller difference in how plans grow.
const CLEARLY_MORE_ROBUST: f64 = 1.25;

/// The default, unless a plan is clearly faster.
pub(super) fn choose(
    episode: &mut Episode,
    pool: &Pool,
    counts: &mut Counts,
    locked: Option<TrialId>,
) -> Result<TrialId, TuneError> {
    let times = successive_halving(episode)?;
    let Some(&(fastest, least_ms)) = times.first() else { return Ok(DEFAULT) };
    let is_within =
        |trial, factor| times.iter().any(|it| it.0 == trial && it.1 <= least_ms * factor);
    if is_within(DEFAULT, TIE) {
        return Ok(DEFAULT);
    }
    // A lock should not change for nothing.
    if let Some(locked) = locked.filter(|&locked| is_within(locked, TIE)) {
        return Ok(locked);
    }
    let equals = times.iter().map(|it| it.0).filter(|&trial| is_within(trial, EQUAL_WITHIN));
    // Their order by time is noise, and so are the fitted prices. This order is the same in every run.
    let prices = &counts.query.facts.prices.clone();
    let cost = |trial: &TrialId| pool.of_trial(*trial).cost.ms(prices);
    let slowdowns = equals.sorted_by(|a, b| cost(a).total_cmp(&cost(b))).map(|trial| {
        let grown = PlanCost::of(pool.of_trial(trial).planned.plan(), counts, GROWTH).ms(prices);
        (trial, grown / cost(&trial))
    });
    Ok(most_robust(slowdowns).unwrap_or(fastest))
}

/// Each plan comes with how much slower growth makes it. On a close call, the earlier one stays.
fn most_robust(slowdowns: impl Iterator<Item = (TrialId, f64)>) -> Option<TrialId> {
    let kept =
        slowdowns.reduce(|kept, it| if it.1 * CLEARLY_MORE_ROBUST < kept.1 { it } else { kept });
    kept.map(|(trial, _)| trial)
}

/// Successive halving: from round 2, each round drops the slowest plan, unless it equals the fastest.
/// Gives the others with their median times, the fastest first.
fn successive_halving(episode: &mut Episode) -> Result<Vec<(TrialId, f64)>, TuneError> {
    let best_ms = episode.best_ms();
    let close = episode.contenders().filter(|(_, ms)| *ms <= best_ms * CONTENDS_WITHIN);
    let close = close.sorted_by(|a, b| a.1.total_cmp(&b.1)).enumerate();
    let mut times: Vec<(TrialId, Vec<f64>)> = close
        .filter(|(place, (id, _))| *place < MAX_CONTENDERS || *id == DEFAULT)
        .map(|(_, (id, ms))| (id, vec![ms]))
        .collect();
    let median_ms = |runs: &[f64]| median(runs.iter().copied()).unwrap_or(best_ms);
    let mut runs_left = (MAX_MS / best_ms) as usize;
    for round in 1..=MAX_ROUNDS {
        if !(2..=runs_left).contains(&times.len()) || episode.search_time_left().is_zero() {
            break;
        }
        runs_left -= times.len();
        let taken: Vec<f64> = times.iter().map(|(id, _)| episode.time_again(*id)).try_collect()?;
        // Dividing by the median slowdown of the round cancels the drift of the machine.
        let drifts = taken.iter().zip(&times).map(|(ms, (_, runs))| ms / median_ms(runs));
        let drift = median(drifts).unwrap_or(1.0);
        times.iter_mut().zip(taken).for_each(|((_, runs), ms)| runs.push(ms / drift));
        times.sort_by(|a, b| median_ms(&a.1).total_cmp(&median_ms(&b.1)));
        let equal_ms = TIE * median_ms(&times[0].1);
        times.pop_if(|(_, runs)| round >= FIRST_DROP_ROUND && median_ms(runs) > equal_ms);
    }
    Ok(times.into_iter().map(|(trial, runs)| (trial, median_ms(&runs))).collect())
}
