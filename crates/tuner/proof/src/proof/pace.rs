//! How long a proof waits for a slow default. Less waiting blunts the bound on the speed-up, but
//! cannot make a false verdict likelier: a run that is cut off only ever counts against the candidate.

use std::time::Duration;

use planwright_measure::Rules;

use super::contest::PAIRS_FOR_A_VERDICT;
use crate::Options;
use crate::episode::Episode;
use crate::options::{Deadlines, from_ms, ms};

pub(crate) const PATIENCE: Duration = Duration::from_secs(1);
/// A slower arm gets no warm-up, since a cold page costs little beside its time.
const SLOW_ARM_MS: f64 = 500.0;
/// So that a large speed-up of a quick statement still shows as one.
const MIN_PATIENCE: Duration = Duration::from_millis(200);
/// Waiting for the default may take this share of the turn, and an arm's warm-up run this one.
const WAITING_SHARE: f64 = 0.5;
const WARM_UP_SHARE: f64 = 0.02;

#[derive(Clone, Copy)]
pub(super) struct Pace {
    patience: Duration,
    /// A slower arm is warmed by the runs that found and verified it.
    pub slow_arm_ms: f64,
}

impl Pace {
    pub fn of(deadlines: &Deadlines) -> Pace {
        let Some(left) = deadlines.turn_left() else {
            return Pace { patience: PATIENCE, slow_arm_ms: SLOW_ARM_MS };
        };
        let patience = left.mul_f64(WAITING_SHARE / PAIRS_FOR_A_VERDICT as f64);
        Pace {
            patience: patience.clamp(MIN_PATIENCE, PATIENCE),
            slow_arm_ms: (WARM_UP_SHARE * ms(left)).clamp(ms(MIN_PATIENCE), SLOW_ARM_MS),
        }
    }

    pub fn rules(&self, Options { timeout, min_pairs, .. }: Options) -> Rules {
        Rules { timeout, patience: self.patience, min_pairs }
    }
}

/// About the least that a proof takes, for a candidate of this time in the episode's case.
pub fn expected_time(episode: &Episode, candidate_ms: f64) -> Duration {
    let rules = Pace::of(&episode.deadlines).rules(episode.options);
    let of_case = |default_ms: f64| {
        let candidate_ms = candidate_ms.min(default_ms);
        let pair_ms = candidate_ms + default_ms.min(ms(rules.limit_beside(candidate_ms)));
        let rows_ms = if default_ms < ms(rules.timeout) { default_ms + candidate_ms } else { 0.0 };
        rows_ms + PAIRS_FOR_A_VERDICT as f64 * pair_ms
    };
    from_ms(episode.defaults.iter().map(|it| of_case(it.1)).sum())
}
