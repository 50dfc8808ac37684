//! One module a command. A command that has printed its results returns its exit status.

mod demo;
mod export;
mod query;
mod scorecard;
mod seal;
mod tune;

use std::path::Path;

use planwright_plan::problem::Problem;
use planwright_store::{Lock, LockFile};

pub use demo::demo;
pub use export::export;
pub use query::query;
pub use scorecard::scorecard;
pub use seal::seal;
pub use tune::tune;

use crate::failure::Failure;

fn read_lock(path: &Path) -> Result<Lock, Failure> {
    LockFile::at(path).read()?.ok_or_else(|| {
        let next = "run planwright tune first, or name the lock with --lock";
        Failure::bad_input(Problem::new(format!("there is no {}", path.display()), next))
    })
}
