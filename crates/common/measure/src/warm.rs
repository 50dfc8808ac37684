//! Runs each arm until its caches have settled, so that neither starts the race cold.

use serde::{Deserialize, Serialize};

use crate::{Arm, Contest, Footprint, Race, Verified};

const MAX_RUNS: usize = 5;
const SETTLED_WITHIN: f64 = 0.02;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Warmth {
    Resident,
    /// Stable, but every run still reads from outside the cache.
    NotResident,
    Unsettled,
    EarlierRunsCount,
}

/// A verified contest that is ready to race. Only [`warm`] and an earlier race make one.
pub struct Warmed<'a, C> {
    pub(crate) contest: &'a mut C,
    pub warmth: [Warmth; 2],
}

impl<'a, C> Warmed<'a, C> {
    /// For a second race of the arms that were verified and warmed for `race`.
    pub fn by(race: &Race, contest: &'a mut C) -> Warmed<'a, C> {
        Warmed { contest, warmth: race.warmth }
    }
}

pub fn warm<C: Contest>(verified: Verified<'_, C>) -> Result<Warmed<'_, C>, C::Error> {
    let contest = verified.contest;
    let warmth = [warm_arm(contest, Arm::Baseline)?, warm_arm(contest, Arm::Candidate)?];
    Ok(Warmed { contest, warmth })
}

fn warm_arm<C: Contest>(contest: &mut C, arm: Arm) -> Result<Warmth, C::Error> {
    if contest.expected_ms(arm) > contest.slow_arm_ms() {
        return Ok(Warmth::EarlierRunsCount);
    }
    settle(|| contest.warm_up(arm))
}

/// Repeats a warm-up run until the footprint stops moving.
pub fn settle<E>(mut warm_up: impl FnMut() -> Result<Option<Footprint>, E>) -> Result<Warmth, E> {
    let mut before = None;
    for _ in 0..MAX_RUNS {
        let Some(now) = warm_up()? else { break };
        if before.is_some_and(|before| settled(&before, &now)) {
            let resident = now.reads as f64 <= tolerance(&now);
            return Ok(if resident { Warmth::Resident } else { Warmth::NotResident });
        }
        before = Some(now);
    }
    Ok(Warmth::Unsettled)
}

fn tolerance(footprint: &Footprint) -> f64 {
    SETTLED_WITHIN * (footprint.hits + footprint.reads) as f64
}

fn settled(before: &Footprint, now: &Footprint) -> bool {
    let moved = before.hits.abs_diff(now.hits).max(before.reads.abs_diff(now.reads));
    before.shape == now.shape && moved as f64 <= tolerance(now)
}
