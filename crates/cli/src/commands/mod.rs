//! One module a command. A command that has printed its results returns its exit status.

mod bench;
mod calibrate;
mod capture;
mod check;
mod completions;
mod demo;
mod doctor;
mod export;
mod gate;
mod generate;
mod man;
mod mcp;
mod profile;
#[cfg(feature = "engine")]
mod query;
mod record;
mod replay;
mod report;
mod rollouts;
mod scorecard;
#[cfg(feature = "engine")]
mod seal;
#[cfg(feature = "engine")]
mod serve;
mod split;
mod transcripts;
mod tune;
#[cfg(feature = "workers")]
mod worker;

use std::path::Path;

use planwright_base::problem::Problem;
use planwright_model::backend::Environment;
use planwright_store::{Lock, LockFile};

pub use bench::{Bench, bench};
pub use calibrate::{Calibrate, calibrate};
pub use capture::{Arguments as Capture, capture};
pub use check::{Check, check};
pub use completions::{Completions, completions};
pub use demo::demo;
pub use doctor::{Doctor, doctor};
pub use export::{Export, export};
pub use gate::{Gate, gate};
pub use generate::{Generate, generate};
pub use man::{Man, man};
pub use mcp::{Mcp, mcp};
pub use profile::{Profile, profile};
#[cfg(feature = "engine")]
pub use query::{Arguments as Query, query};
pub use record::{Record, record};
#[cfg(feature = "engine")]
pub use replay::{Replay, replay};
pub use report::{Report, report};
pub use rollouts::{Rollouts, rollouts};
pub use scorecard::scorecard;
#[cfg(feature = "engine")]
pub use seal::{Seal, seal};
#[cfg(feature = "engine")]
pub use serve::{Serve, serve};
pub use split::{Split, split};
pub use transcripts::{Transcripts, transcripts};
pub use tune::tune;
#[cfg(feature = "workers")]
pub use worker::{Worker, worker};

use crate::failure::Failure;

pub fn read_lock(path: &Path) -> Result<Lock, Failure> {
    LockFile::at(path).read()?.ok_or_else(|| {
        let next = "run planwright tune first, or name the lock with --lock";
        Failure::bad_input(Problem::new(format!("there is no {}", path.display()), next))
    })
}

/// A misspelt name must not pass for a statement with nothing to do.
fn require_names(lock: &Lock, names: &[String]) -> Result<(), Failure> {
    let known =
        || lock.entries.iter().map(|it| &it.name).chain(lock.deployments.iter().map(|it| &it.name));
    match names.iter().find(|name| known().all(|it| it != *name)) {
        None => Ok(()),
        Some(name) => {
            let next = "planwright export --as sql shows the names";
            Err(Failure::bad_input(Problem::new(format!("the lock has no statement {name}"), next)))
        }
    }
}

/// A lock without one entry for the backend was most likely meant for another.
fn require_backend(lock: &Lock, environment: &Environment) -> Result<(), Failure> {
    match lock.entries.first().filter(|_| lock.entries_for(environment).is_empty()) {
        None => Ok(()),
        Some(entry) => Err(Failure::bad_input(Problem::new(
            format!(
                "the lock's plans are for {}, not for {}",
                entry.environment.backend, environment.backend
            ),
            "name another database, or another lock",
        ))),
    }
}
