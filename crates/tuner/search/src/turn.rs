//! Divides a statement's share of the time between its rewrites, its steering and their proofs.
//!
//! Without a turn, as when only steering is sought, the search has its deadline and the proof takes
//! what it needs.

use std::iter::successors;
use std::time::{Duration, Instant};

use planwright_proof::episode::{Episode, Limits};
use planwright_proof::options::{from_ms, ms};
use planwright_proof::proof::expected_time;
use planwright_store::TrialResult;

use crate::rewrites::CLEARLY_FASTER;

// The values are guesses.

/// However long the default took to measure, this much of the turn is left.
const LEAST_LEFT: f64 = 0.5;
/// Of what is left: for running rewrites, for one rewrite's plan search, and for steering.
const REWRITES_SHARE: f64 = 0.3;
const NESTED_SHARE: f64 = 0.2;
const STEERING_SHARE: f64 = 0.5;
/// Rewrites get time for this many runs of the default, and to be composed, even in a short turn.
const MIN_REWRITE_RUNS: f64 = 2.0;
/// Where the default times out, there is most to gain.
const TIMED_OUT_REWRITE_RUNS: f64 = 4.0;
const MIN_COMPOSING_MS: f64 = 500.0;
/// A rewrite's plan search needs time for the first number of its runs, and takes the second at most.
const NESTED_RUNS: [f64; 2] = [6.0, 40.0];
const NESTED_FIXED_MS: f64 = 1000.0;
/// Steering that is far behind a proven rewrite may take this share of the workload's time, and this
/// many runs of each default.
const BEHIND_SHARE: f64 = 0.1;
const BEHIND_RUNS: f64 = 2.0;
/// A search and a proof take about this many runs of their winner, so a slower plan is cut off.
const RUNS_OF_WINNER: f64 = 30.0;
/// A proof may pass the turn's end by this many turns for each factor of e that it gains, up to the most.
const OVERRUN: f64 = 2.0;
const MAX_OVERRUN: f64 = 4.0;
/// A default that timed out may take any time, so a proof against it may always have this share of
/// the workload's time left.
const TIMED_OUT_SHARE: f64 = 0.08;
/// However short the turn, a run that gains this much is not cut off.
const MAX_NEEDED_GAIN: f64 = 4.0;

pub(crate) struct TurnTime {
    length: Duration,
    /// For a run of a steered plan, once steering has fallen behind.
    ceiling_ms: Option<f64>,
}

impl TurnTime {
    /// Once the default is measured.
    pub fn begin(episode: &mut Episode) -> TurnTime {
        let spent = from_ms(episode.defaults.iter().map(|it| it.1).sum());
        let left = episode.deadlines.turn_left().unwrap_or_default();
        let length = left.max((left + spent).mul_f64(LEAST_LEFT));
        let end = after(episode, length);
        episode.deadlines.turn = episode.deadlines.turn.map(|_| end);
        TurnTime { length, ceiling_ms: None }
    }

    pub fn for_rewrites(&self, episode: &Episode) -> Limits {
        let (share, plans) = match episode.options.fixes.steering {
            true => (REWRITES_SHARE, episode.plans_left() / 2),
            false => (STEERING_SHARE, episode.plans_left()),
        };
        let timed_out = episode.default_timed_out(episode.case);
        let runs = if timed_out { TIMED_OUT_REWRITE_RUNS } else { MIN_REWRITE_RUNS };
        let least = from_ms(runs * episode.default_ms() + MIN_COMPOSING_MS);
        let until = after(episode, self.length.mul_f64(share).max(least));
        Limits { plans, until, ceiling_ms: self.slowest_provable_ms(episode) }
    }

    /// `None` if there is no time to search the plans of a rewrite that takes `run_ms`.
    pub fn for_nested(episode: &Episode, run_ms: f64) -> Option<Instant> {
        let [least_ms, most_ms] = NESTED_RUNS.map(|runs| runs * run_ms);
        let share_ms = NESTED_SHARE * ms(episode.deadlines.turn_left()?);
        (share_ms >= least_ms)
            .then(|| after(episode, from_ms(share_ms.min(most_ms + NESTED_FIXED_MS))))
    }

    /// Shortens the turn, since what is left of it can only find the second best.
    pub fn fall_behind(&mut self, episode: &mut Episode, equal_share: Duration) {
        let allowed =
            equal_share.mul_f64(BEHIND_SHARE) + from_ms(BEHIND_RUNS * episode.default_ms());
        let allowed = allowed.min(episode.deadlines.turn_left().unwrap_or_default());
        episode.deadlines.turn = Some(after(episode, allowed));
        // A proof may then pass the turn's end by one turn at most.
        self.length = allowed.div_f64(MAX_OVERRUN);
        self.ceiling_ms = Some(ms(allowed) / RUNS_OF_WINNER);
    }

    pub fn for_steering(&self, episode: &Episode) -> Limits {
        let until = episode.deadlines.turn_left().map_or(episode.deadlines.search, |left| {
            after(episode, left.max(self.length.mul_f64(LEAST_LEFT)).mul_f64(STEERING_SHARE))
        });
        let ceiling_ms = self.ceiling_ms.unwrap_or_else(|| self.slowest_provable_ms(episode));
        Limits { plans: usize::MAX, until, ceiling_ms }
    }

    /// A slower fix could not be proven in this turn, so the time is better spent on other runs.
    /// Infinite if any clear gain could.
    fn slowest_provable_ms(&self, episode: &Episode) -> f64 {
        let default_ms = episode.default_ms();
        let is_provable = |gain: &f64| self.affords(episode, default_ms / gain, default_ms);
        if is_provable(&CLEARLY_FASTER) {
            return f64::INFINITY;
        }
        let gains = successors(Some(CLEARLY_FASTER), |gain| Some(gain * CLEARLY_FASTER));
        let needed = gains.take_while(|&gain| gain < MAX_NEEDED_GAIN).find(is_provable);
        default_ms / needed.unwrap_or(MAX_NEEDED_GAIN)
    }

    /// Whether a fix of `run_ms` is worth its proof's time, beside one of `rival_ms` or the default.
    pub fn affords(&self, episode: &Episode, run_ms: f64, rival_ms: f64) -> bool {
        let overrun = (OVERRUN * (rival_ms / run_ms).ln().max(0.0)).min(MAX_OVERRUN);
        let share = if rival_ms < ms(episode.options.timeout) { 0.0 } else { TIMED_OUT_SHARE };
        let least = episode.deadlines.time_left().mul_f64(share);
        let room = |left| least.max(left + self.length.mul_f64(overrun));
        episode
            .deadlines
            .turn_left()
            .is_none_or(|left| expected_time(episode, run_ms) <= room(left))
    }
}

/// Whether the ceiling may have cut off a run that would have beaten the default.
pub(crate) fn was_cut_short(episode: &Episode, limits: Limits) -> bool {
    let mut others = episode.trials().iter().skip(1);
    limits.ceiling_ms < episode.default_ms()
        && others.any(|trial| matches!(trial.result, TrialResult::CutOffAtMs(_)))
}

fn after(episode: &Episode, time: Duration) -> Instant {
    (episode.options.clock.now() + time).min(episode.deadlines.workload)
}
