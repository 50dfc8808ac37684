//! Opening the engine on the folder that `--db` names.

use std::path::Path;
use std::sync::Arc;

use planwright_engine::backend::EngineBackend;
use planwright_engine::{Cancel, Engine, ErrorKind, Options};
use planwright_plan::backend::Backend;
use planwright_plan::problem::Problem;

use crate::failure::{Exit, Failure};
use crate::limits::Limits;
use crate::signals;

/// The engine, and the switch that Ctrl-C throws.
pub fn open(folder: &Path, limits: &Limits) -> Result<(Engine, Cancel), Failure> {
    let mut options = Options::default();
    if let Some(bytes) = limits.memory {
        options = options.memory(bytes as usize);
    }
    if let Some(threads) = limits.threads {
        options = options.threads(threads);
    }
    if let Some(folder) = &limits.spill {
        options = options.spill(folder);
    }
    if let Some(bytes) = limits.spill_limit {
        options = options.spill_limit(bytes);
    }
    if limits.no_spill {
        options = options.no_spill();
    }
    if let Some(zone) = &limits.timezone {
        options = options.timezone(zone);
    }
    let engine = Engine::open(folder, options)?;
    let interrupt = Arc::default();
    signals::catch(&interrupt)?;
    Ok((engine, interrupt.into()))
}

impl From<planwright_engine::Error> for Failure {
    fn from(error: planwright_engine::Error) -> Failure {
        let exit = match error.kind() {
            ErrorKind::Cancelled => Exit::Interrupted,
            ErrorKind::Resources | ErrorKind::Internal => Exit::CouldNotRun,
            _ => Exit::BadInput,
        };
        Failure::new(exit, Problem::new(error.cause(), error.next()))
    }
}

pub fn backend(folder: &Path, limits: &Limits) -> Result<Box<dyn Backend>, Failure> {
    let (engine, cancel) = open(folder, limits)?;
    Ok(Box::new(EngineBackend::new(engine, cancel)))
}
