//! The formats of the lock file, and of the folders that `tune`, `gate`, `calibrate` and `bench` keep.
//!
//! Internal to planwright. What was written in one format must open in every later release, so a
//! change to any serialised type here needs a new format number, a migration and a fixture.

pub mod bench;
pub mod calibrate;
mod deployment;
mod draft;
mod entry;
mod event;
mod evidence;
mod export;
mod files;
pub mod gate;
mod json;
mod lock;
mod lock_values;
mod migrate;
mod outcome;
mod private;
mod run_folder;
mod runs;

pub use deployment::{Allowed, DeployedRow, Deployment};
pub use entry::Entry;
pub use event::{Event, TrialResult};
pub use evidence::{CaseEvidence, Evidence, Load, RowCheck, ValueCheck};
pub use export::as_sql;
pub use files::{StoreError, destination, now, replace_with, write_atomically};
pub use lock::{Calibration, Lock, LockFile};
pub use outcome::{Misestimate, Outcome, Status, grouped};
pub use private::{create_private_folder, write_privately};
pub use run_folder::{Attempt, History, RunFolder, Task};
pub use runs::Run;
