//! The episode and the proof: what runs a statement's fixes, compares their rows and races them. It
//! works on any backend.
//!
//! Internal to planwright.

pub mod calibrate;
pub mod caveats;
pub mod change;
pub mod compare;
pub mod episode;
mod evidence;
pub mod journal;
mod load;
pub mod options;
pub mod probing;
pub mod proof;
pub mod rerun;
pub mod staleness;
mod summary;
pub mod workers;

pub use journal::{Stage, Watcher};
pub use options::Options;
pub use staleness::why_stale;
pub use summary::Summary;

use planwright_base::files::FileError;
use planwright_base::problem::Problem;
use planwright_base::secrets::without_passwords;
use planwright_model::backend::BackendError;

/// For any thread that opens a statement: query trees and plans are walked by recursion, up to a
/// stated depth. A thread only takes memory for the part of its stack that it uses.
pub const STACK_BYTES: usize = 256 << 20;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum TuneError {
    #[error(transparent)]
    Backend(#[from] BackendError),
    #[error(transparent)]
    Store(#[from] FileError),
    /// The workload's time ran out before the statement was measured.
    #[error("the time ran out")]
    OutOfTime,
}

impl TuneError {
    /// The problem, if it concerns one statement alone. Any other error ends the command.
    pub fn of_statement(self) -> Result<Problem, TuneError> {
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
