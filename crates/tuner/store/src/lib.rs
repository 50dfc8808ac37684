//! The tuner's files: workloads, the lock, and the folders of `tune`, `gate` and `calibrate`.
//!
//! Internal to planwright. What was written in one format must open in every later release, so a
//! change to any serialised type here needs a new format number, a migration and a fixture.

pub mod calibrate;
mod change_set;
mod deployment;
mod entry;
mod event;
mod evidence;
mod export;
pub mod gate;
mod gate_figures;
mod lock;
mod lock_changes;
mod lock_file;
mod lock_values;
mod migrate;
mod outcome;
pub mod output_file;
pub mod patch;
mod rewrite_index;
mod run_folder;
pub mod workload;

pub use change_set::{ChangeSet, Effect, ProvenChange, Rejected, Untested, titles};
pub use deployment::{Allowed, DeployedRow, Deployment};
pub use entry::{ColumnTypes, Entry};
pub use event::{Event, TrialResult};
pub use evidence::{CaseEvidence, Evidence, Load, RowCheck, ValueCheck};
pub use export::as_sql;
pub use lock::{Calibration, Lock};
pub use lock_changes::LockedChange;
pub use lock_file::{DEFAULT_LOCK, LockFile};
pub use outcome::{Misestimate, Outcome, Status, grouped};
pub use rewrite_index::RewriteIndex;
pub use run_folder::{Attempt, History, RunFolder, Task};

/// Of an action's JSON. A join order takes one level for each relation.
const MAX_ACTION_NESTING: usize = 300;
