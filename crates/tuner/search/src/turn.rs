//! Divides a statement's share of the time between its rewrites, its steering and their proofs.
//!
//! Without a turn, as when only steering is sought, the search has its deadline and the proof takes
//! what it needs.

use std::time::{Duration, Instant};

use planwright_proof::episode::{Episode, Limits};
use planwright_proof::options::{from_ms, ms};
use planwright_proof::proof::expected_time;

// The values are guesses.

/// However long the default took to measure, this much of the turn is left.
const LEAST_LEFT: f64 = 0.5;
/// Of what is left: for running rewrites, for one rewrite's plan search, and for steering.
const REWRITES_SHARE: f64 = 0.3;
const NESTED_SHARE: f64 = 0.2;
const STEERING_SHARE: f64 = 0.5;
/// Rewrites get time for this many runs of the default, and to be composed, even in a short turn.
const MIN_REWRITE_RUNS: f64 = 2.0;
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

pub(crate) struct TurnTime {
    length: Duration,
    /// For a run of a steered plan.
    ceiling_ms: f64,
}

impl TurnTime {
    /// Once the default is measured.
    pub fn begin(episode: &mut Episode) -> TurnTime {
        let spent = from_ms(episode.defaults.iter().map(|it| it.1).sum());
        let left = episode.deadlines.turn_left().unwrap_or_default();
        let length = left.max((left + spent).mul_f64(LEAST_LEFT));
        let end = after(episode, length);
        episode.deadlines.turn = episode.deadlines.turn.map(|_| end);
        TurnTime { length, ceiling_ms: f64::INFINITY }
    }

    pub fn for_rewrites(&self, episode: &Episode) -> Instant {
        let share = if episode.options.fixes.steering { REWRITES_SHARE } else { STEERING_SHARE };
        let least = from_ms(MIN_REWRITE_RUNS * episode.default_ms() + MIN_COMPOSING_MS);
        after(episode, self.length.mul_f64(share).max(least))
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
        self.ceiling_ms = ms(allowed) / RUNS_OF_WINNER;
    }

    pub fn for_steering(&self, episode: &Episode) -> Limits {
        let until = episode.deadlines.turn_left().map_or(episode.deadlines.search, |left| {
            after(episode, left.max(self.length.mul_f64(LEAST_LEFT)).mul_f64(STEERING_SHARE))
        });
        Limits { plans: usize::MAX, until, ceiling_ms: self.ceiling_ms }
    }

    /// Whether a fix of `run_ms` is worth its proof's time, beside one of `rival_ms` or the default.
    pub fn affords(&self, episode: &Episode, run_ms: f64, rival_ms: f64) -> bool {
        let overrun = (OVERRUN * (rival_ms / run_ms).ln().max(0.0)).min(MAX_OVERRUN);
        let room = |left| left + self.length.mul_f64(overrun);
        episode
            .deadlines
            .turn_left()
            .is_none_or(|left| expected_time(episode, run_ms) <= room(left))
    }
}

fn after(episode: &Episode, time: Duration) -> Instant {
    (episode.options.clock.now() + time).min(episode.deadlines.workload)
}
