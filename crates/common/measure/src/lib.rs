//! Races two arms: verify, warm, interleave, give a verdict.
//!
//! Internal to planwright. It knows nothing of SQL or processes: a [`Contest`] does the running.

pub mod calibration;
mod contest;
mod race;
mod rounds;
mod tolerance;
mod verdict;
mod warm;
mod workload;

pub use contest::{
    Arm, Contest, Footprint, Run, SLOW_ARM_MS, Verification, Verified, verify, waive_verification,
};
pub use race::{Pair, Race, Rules, race};
pub use rounds::{Arms, Pass, Ratio, interleave};
pub use tolerance::{Tolerance, race_with_tolerance};
pub use verdict::{Estimate, TIE, Verdict, median, percentile};
pub use warm::{Warmed, Warmth, settle, warm};
pub use workload::{geometric_mean_speedup, total_speedup};
