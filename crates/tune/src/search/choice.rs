//! Picks the winner among the plans whose times are too close to tell from one run.

use itertools::Itertools;
use planwright_measure::{TIE, median};
use planwright_plan::work::Prices;

use super::pool::Pool;
use crate::TuneError;
use crate::cost::Tally;
use crate::counts::Counts;
use crate::episode::{DEFAULT, Episode, TrialId};

const CONTENDS_WITHIN: f64 = 1.15;
const MOST_CONTENDERS: usize = 4;
const MOST_ROUNDS: usize = 5;
/// For all rounds together.
const PLAY_OFF_MS: f64 = 4000.0;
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
    let is_within = |trial, factor| times.iter().any(|it| it.0 == trial && it.1 <= least_ms * factor);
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

/// The contenders with their times from runs in turn, the fastest first.
fn play_off(episode: &mut Episode) -> Result<Vec<(TrialId, f64)>, TuneError> {
    let best_ms = episode.best_ms();
    let timed = episode.trials().iter().enumerate().filter_map(|(id, it)| Some((id, it.result.ms()?)));
    let close = timed.filter(|(_, ms)| *ms <= best_ms * CONTENDS_WITHIN);
    let close = close.sorted_by(|a, b| a.1.total_cmp(&b.1)).enumerate();
    let mut times: Vec<(TrialId, Vec<f64>)> = close
        .filter(|(place, (id, _))| *place < MOST_CONTENDERS || *id == DEFAULT)
        .map(|(_, (id, ms))| (id, vec![ms]))
        .collect();
    let rounds = ((PLAY_OFF_MS / (best_ms * times.len() as f64)) as usize).min(MOST_ROUNDS);
    for _ in 0..rounds {
        if times.len() < 2 || episode.search_time_left().is_zero() {
            break;
        }
        for (trial, runs) in &mut times {
            runs.push(episode.time_again(*trial)?);
        }
    }
    let medians = times.into_iter().filter_map(|(trial, runs)| Some((trial, median(runs)?)));
    Ok(medians.sorted_by(|a, b| a.1.total_cmp(&b.1)).collect())
}
