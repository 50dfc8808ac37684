//! The episode, the search and the proof, on any backend.
//!
//! Internal to planwright.

mod cause;
mod change;
mod compare;
mod cost;
mod counts;
mod episode;
mod journal;
mod judge;
mod locker;
mod options;
mod proof;
mod schedule;
mod scorecard;
mod search;
mod summary;
mod workload;

pub use journal::{Stage, Watcher};
pub use options::Options;
pub use scorecard::{Score, Scorecard};
pub use search::{Credit, Proposer};
pub use summary::Summary;
pub use workload::{Report, dry_run, tune};

use planwright_plan::backend::BackendError;
use planwright_store::StoreError;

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
