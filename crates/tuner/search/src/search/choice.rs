//! Picks the winner among the plans whose times are too close to tell from one run.

use itertools::Itertools;
use planwright_measure::{TIE, median};
use planwright_model::work::Prices;
use planwright_proof::TuneError;
use planwright_proof::episode::{DEFAULT, Episode, TrialId};

use super::pool::Pool;
use crate::cost::Tally;
use crate::counts::Counts;

const CONTENDS_WITHIN: f64 = 1.2;
const MAX_CONTENDERS: usize = 5;
const MAX_ROUNDS: usize = 12;
/// For all rounds together.
const PLAY_OFF_MS: f64 = 5000.0;
const EQUAL_WITHIN: f64 = 1.03;
const GROWTH: f64 = 10.0;
/// The model cannot tell a smaller difference in how plans grow.
const CLEARLY_STURDIER: f64 = 1.25;

/// The default, unless a plan is clearly faster.
pub(super) fn choose(
    episode: &mut Episode,
    pool: &Pool,
    counts: &mut Counts,
    prices: &Prices,
    locked: Option<TrialId>,
) -> Result<TrialId, TuneError> {
    let times = play_off(episode)?;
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
    let harms = equals.map(|trial| {
        let candidate = pool.of_trial(trial);
        let grown = Tally::of(candidate.planned.plan(), counts, GROWTH).ms(prices);
        (trial, grown / candidate.tally.ms(prices))
    });
    Ok(sturdiest(harms).unwrap_or(fastest))
}

/// Each plan comes with how much slower growth makes it. In doubt, the earlier one stays.
fn sturdiest(harms: impl Iterator<Item = (TrialId, f64)>) -> Option<TrialId> {
    let kept = harms.reduce(|kept, it| if it.1 * CLEARLY_STURDIER < kept.1 { it } else { kept });
    kept.map(|(trial, _)| trial)
}

/// The contenders with their times from runs in turn, the fastest first. Each round is taken at its
/// own pace, and from the third on the slowest of more than two leaves.
fn play_off(episode: &mut Episode) -> Result<Vec<(TrialId, f64)>, TuneError> {
    let best_ms = episode.best_ms();
    let close = episode.contenders().filter(|(_, ms)| *ms <= best_ms * CONTENDS_WITHIN);
    let close = close.sorted_by(|a, b| a.1.total_cmp(&b.1)).enumerate();
    let mut times: Vec<(TrialId, Vec<f64>)> = close
        .filter(|(place, (id, _))| *place < MAX_CONTENDERS || *id == DEFAULT)
        .map(|(_, (id, ms))| (id, vec![ms]))
        .collect();
    let standing = |runs: &[f64]| median(runs.iter().copied()).unwrap_or(best_ms);
    let mut runs_left = (PLAY_OFF_MS / best_ms) as usize;
    for round in 1..=MAX_ROUNDS {
        if !(2..=runs_left).contains(&times.len()) || episode.search_time_left().is_zero() {
            break;
        }
        runs_left -= times.len();
        let taken: Vec<f64> = times.iter().map(|(id, _)| episode.time_again(*id)).try_collect()?;
        let paces = taken.iter().zip(&times).map(|(ms, (_, runs))| ms / standing(runs));
        let pace = median(paces).unwrap_or(1.0);
        times.iter_mut().zip(taken).for_each(|((_, runs), ms)| runs.push(ms / pace));
        times.sort_by(|a, b| standing(&a.1).total_cmp(&standing(&b.1)));
        if round >= 3 && times.len() > 2 {
            times.pop();
        }
    }
    Ok(times.into_iter().map(|(trial, runs)| (trial, standing(&runs))).collect())
}
