//! An episode outside a workload: it has all the time to itself, and leaves no record.

use planwright_model::backend::{Backend, BackendError};
use planwright_model::statement::Statement;
use planwright_store::Outcome;

use super::Episode;
use crate::journal::{Journal, Nowhere};
use crate::options::Deadlines;
use crate::{Options, Stage, TuneError, Watcher};

/// Checks the statement, measures its default plan, and hands the episode to `work`.
pub fn alone<T>(
    backend: &mut dyn Backend,
    statement: &Statement,
    options: Options,
    watcher: &mut dyn Watcher,
    work: impl FnOnce(&mut Episode) -> T,
) -> Result<T, TuneError> {
    if let Some(problem) = statement.defect.clone() {
        return Err(BackendError::from(problem).into());
    }
    let mut session = backend.open(statement)?;
    let mut journal = Journal { statement, task: "", folder: &mut Nowhere, watcher };
    let end = options.clock.now() + options.time;
    let deadlines = Deadlines { search: end, turn: None, workload: end, clock: options.clock };
    Ok(work(&mut Episode::start(&mut *session, &mut journal, options, deadlines)?))
}

pub struct Unwatched;

impl Watcher for Unwatched {
    fn stage(&mut self, _: &Statement, _: Stage) {}

    fn finished(&mut self, _: &Outcome, _: bool) {}
}
