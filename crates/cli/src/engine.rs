//! Opening the engine on the folder that `--db` names.

use std::path::Path;
use std::sync::Arc;

use planwright_engine::backend::EngineBackend;
use planwright_engine::{Cancel, Engine, ErrorKind, Options};
use planwright_plan::problem::Problem;

use crate::database::Opener;
use crate::failure::{Exit, Failure};
use crate::limits::Limits;
use crate::signals;

pub fn options(limits: &Limits) -> Options {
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
    options
}

/// The engine, and the switch that Ctrl-C throws.
pub fn open(folder: &Path, limits: &Limits) -> Result<(Engine, Cancel), Failure> {
    let engine = Engine::open(folder, options(limits))?;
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

pub fn opener(folder: &Path, binary: Option<&Path>, limits: &Limits) -> Result<Opener, Failure> {
    let (engine, cancel) = open(folder, limits)?;
    let mut backend = EngineBackend::new(engine, cancel);
    if let Some(binary) = binary {
        backend = backend.through(binary).map_err(Failure::bad_input)?;
    }
    Ok(Box::new(move || Ok(Box::new(backend.clone()))))
}
