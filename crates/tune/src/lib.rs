//! The episode, the search and the proof, and what follows them: deploy, check and gate. It works
//! on any backend.
//!
//! Internal to planwright.

pub mod calibrate;
mod cause;
mod caveats;
mod change;
pub mod check;
mod compare;
mod cost;
mod counts;
pub mod deploy;
pub mod driven;
mod episode;
mod evidence;
pub mod gate;
mod journal;
mod judge;
mod load;
mod locker;
mod options;
mod probing;
mod proof;
mod rerun;
mod schedule;
mod scorecard;
mod search;
mod staleness;
mod summary;
mod workers;
mod workload;

pub use journal::{Stage, Watcher};
pub use options::Options;
pub use scorecard::{Score, Scorecard};
pub use search::{Credit, Proposer};
pub use staleness::why_stale;
pub use summary::Summary;
pub use workload::{Report, dry_run, tune_with};

use planwright_plan::backend::BackendError;
use planwright_plan::problem::Problem;
use planwright_plan::secrets::without_passwords;
use planwright_store::StoreError;

/// For any thread that opens a statement: query trees and plans are walked by recursion, up to a
/// stated depth. A thread only takes memory for the part of its stack that it uses.
pub const STACK_BYTES: usize = 256 << 20;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum TuneError {
    #[error(transparent)]
    Backend(#[from] BackendError),
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The workload's time ran out before the statement was measured.
    #[error("the time ran out")]
    OutOfTime,
}

impl TuneError {
    /// The problem, if it concerns one statement alone. Any other error ends the command.
    pub(crate) fn of_statement(self) -> Result<Problem, TuneError> {
        use BackendError::{Obstructed, Refused, Rejected};
        match self {
            TuneError::Backend(
                Refused(problem) | Rejected { problem, .. } | Obstructed(problem),
            ) => Ok(Problem { cause: without_passwords(&problem.cause), ..problem }),
            TuneError::OutOfTime => Ok(Problem::new(self.to_string(), "raise --time")),
            fatal => Err(fatal),
        }
    }
}
