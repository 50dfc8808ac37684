//! `setup` and `cleanup`, around runs that are interleaved.
//!
//! Two setups may overwrite each other, as `git checkout {branch} && make` does. If both ran at the
//! start, one build would be raced against itself. So only one setup is in place at a time.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use itertools::Itertools;
use planwright_base::problem::WarningCode;

use super::Step;
use super::matrix::CellIndex;
use super::runner::Runner;
use super::session::{CellResult, Session};
use crate::BenchError;

/// For a cleanup that follows Ctrl-C, and so cannot be ended by it.
const LAST_CLEANUP_TIMEOUT: Duration = Duration::from_secs(30);

/// Whether a run of the cell must begin with its setup.
pub fn is_due(session: &Session, place: CellIndex) -> bool {
    let setup = |place| {
        let cell = session.job.matrix.cell(place);
        cell.setup.as_ref().map(|script| (&script.text, &cell.env))
    };
    session.set_up.first().is_none_or(|&current| setup(current) != setup(place))
}

/// Puts the cell's setup in place, unless it is.
pub fn enter(session: &mut Session, place: CellIndex) -> CellResult<()> {
    if !is_due(session, place) {
        if !session.set_up.contains(&place) {
            session.set_up.push(place);
        }
        return Ok(Ok(()));
    }
    if !session.set_up.is_empty() && !std::mem::replace(&mut session.setups_differ, true) {
        (session.job.progress)(Step::TakingTurns);
    }
    clean_up(session)?;
    session.set_up.push(place);
    let runner = Runner::of(&session.job, place);
    let runner = Runner { timeout: session.job.matrix.settings.build_timeout, ..runner };
    let ended = runner.untimed("setup", runner.cell.setup.as_ref())?;
    if ended.is_err() {
        clean_up(session)?;
    }
    Ok(ended)
}

/// Runs the cleanups of the cells that have run since the last setup, each distinct one once.
pub fn clean_up(session: &mut Session) -> Result<(), BenchError> {
    let matrix = session.job.matrix;
    let cleanup = |place: &CellIndex| {
        let cell = matrix.cell(*place);
        cell.cleanup.as_ref().map(|script| (&script.text, &cell.env))
    };
    for place in std::mem::take(&mut session.set_up).into_iter().unique_by(cleanup) {
        let (script, never) = (matrix.cell(place).cleanup.as_ref(), AtomicBool::new(false));
        let runner = Runner::of(&session.job, place);
        let ended = match runner.untimed("cleanup", script) {
            Err(BenchError::Interrupted) => {
                Runner { interrupt: &never, timeout: LAST_CLEANUP_TIMEOUT, ..runner }
                    .untimed("cleanup", script)
            }
            ended => ended,
        };
        if let Err(error) = ended? {
            let message = [Some(format!("{}: {}", matrix.name(place), error.reason)), error.detail];
            let message = matrix.secrets.redact(&message.iter().flatten().join(": "));
            session.warn_of_all(WarningCode::DidNotSucceed, &message);
        }
    }
    Ok(())
}
