//! One module a command. A command that has printed its results returns its exit status.

mod capture;
mod demo;
mod export;
#[cfg(feature = "engine")]
mod query;
mod scorecard;
#[cfg(feature = "engine")]
mod seal;
mod tune;

use std::path::Path;

use planwright_plan::problem::Problem;
use planwright_store::{Lock, LockFile};

pub use capture::{Arguments as Capture, capture};
pub use demo::demo;
pub use export::export;
#[cfg(feature = "engine")]
pub use query::{Arguments as Query, query};
pub use scorecard::scorecard;
#[cfg(feature = "engine")]
pub use seal::{Seal, seal};
pub use tune::tune;

use crate::failure::Failure;

fn read_lock(path: &Path) -> Result<Lock, Failure> {
    LockFile::at(path).read()?.ok_or_else(|| {
        let next = "run planwright tune first, or name the lock with --lock";
        Failure::bad_input(Problem::new(format!("there is no {}", path.display()), next))
    })
}
