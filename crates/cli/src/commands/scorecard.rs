//! `planwright scorecard`

use planwright_store::LockFile;
use planwright_tune::{Options, Scorecard};

use super::demo::scratch_in;
use super::tune::{Run, nothing_judged};
use crate::failure::{Exit, Failure};
use crate::progress::Progress;
use crate::{arguments, scorecard, table, terminal, workload};

pub fn scorecard(arguments: &arguments::Scorecard) -> Result<Exit, Failure> {
    let search = &arguments.search;
    let options = Options { without: arguments.without, ..search.options() };
    let statements = workload::read(&search.workload)?;
    let (mut database, scratch) = (search.open()?, scratch_in(&std::env::temp_dir())?);
    let lock = LockFile::at(&scratch.path().join("scorecard.lock"));
    let run = Run::of(&statements, &mut database, options, Some((&lock, scratch.path())))?;
    let tuning = run.start.elapsed();
    let unmeasured = run.outcomes.iter().filter(|outcome| !outcome.was_measured());
    unmeasured.flat_map(|outcome| table::notes(outcome, &[])).for_each(|it| terminal::note(&it));
    if let Some(failure) = run.stopped.or_else(|| nothing_judged(&run.outcomes)) {
        return Err(failure);
    }
    let progress = &mut Progress::new(statements.len(), options.time);
    let card =
        Scorecard::take(database.backend(), &run.outcomes, tuning, options.timeout, progress)?;
    for cause in &card.unscored {
        terminal::note(&terminal::inert(&format!("warning: not timed again: {cause}")));
    }
    let print = if search.json { scorecard::json } else { scorecard::text };
    terminal::print(&print(&card, &run.credits, statements.len()))?;
    Ok(if card.wrong() + card.regressions() > 0 { Exit::Finding } else { Exit::Done })
}
