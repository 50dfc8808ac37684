//! What a caller supplies to have two arms raced, and the check that must come first.

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub const SLOW_ARM_MS: f64 = 2000.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Arm {
    Baseline,
    Candidate,
}

impl Arm {
    pub const BOTH: [Arm; 2] = [Arm::Baseline, Arm::Candidate];

    pub fn other(self) -> Arm {
        match self {
            Arm::Baseline => Arm::Candidate,
            Arm::Candidate => Arm::Baseline,
        }
    }

    /// The arm's place in any `[baseline, candidate]` array.
    pub fn index(self) -> usize {
        self as usize
    }
}

/// One timed run. If it was cut off, the arm would have taken at least `ms`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub ms: f64,
    pub cut_off: bool,
}

/// What a warm-up run touched. An arm is warm once this stops moving.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Footprint {
    pub hits: u64,
    pub reads: u64,
    /// Names the way that the work was done, such as a plan's fingerprint.
    pub shape: String,
}

pub trait Contest {
    type Error;
    /// Describes how two outputs differ.
    type Difference;

    /// Runs both arms on the same input, and compares their output.
    fn compare(&mut self) -> Result<Option<Self::Difference>, Self::Error>;

    /// About how long the arm took in earlier runs.
    fn expected_ms(&self, arm: Arm) -> f64;

    /// An arm slower than this was warmed by the runs that found and verified it.
    fn slow_arm_ms(&self) -> f64 {
        SLOW_ARM_MS
    }

    /// Runs the arm untimed. `None` if the run did not finish.
    fn warm_up(&mut self, arm: Arm) -> Result<Option<Footprint>, Self::Error>;

    fn run(&mut self, arm: Arm, limit: Duration) -> Result<Run, Self::Error>;

    /// Asked between pairs. Once true, the race ends on the pairs that it has.
    fn out_of_time(&self) -> bool {
        false
    }
}

/// A contest whose arms gave the same output. Only [`verify`] and [`waive_verification`] make one.
///
/// ```compile_fail
/// fn forge<C>(contest: &mut C) -> planwright_measure::Verified<'_, C> {
///     planwright_measure::Verified { contest }
/// }
/// ```
pub struct Verified<'a, C> {
    pub(crate) contest: &'a mut C,
}

pub enum Verification<'a, C: Contest> {
    Same(Verified<'a, C>),
    Different(C::Difference),
}

pub fn verify<C: Contest>(contest: &mut C) -> Result<Verification<'_, C>, C::Error> {
    Ok(match contest.compare()? {
        None => Verification::Same(Verified { contest }),
        Some(difference) => Verification::Different(difference),
    })
}

/// For a baseline that cannot finish, and so has no output. The caller must report that.
pub fn waive_verification<C: Contest>(contest: &mut C) -> Verified<'_, C> {
    Verified { contest }
}
