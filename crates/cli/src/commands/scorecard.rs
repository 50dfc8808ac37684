//! `planwright scorecard`

use planwright_agent::model::{Contender, Model};
use planwright_model::statement::Statement;
use planwright_proof::Options;
use planwright_search::Scorecard;
use planwright_store::LockFile;

use super::demo::scratch_in;
use super::tune::{Run, nothing_judged};
use crate::database::Database;
use crate::failure::{Exit, Failure};
use crate::progress::Progress;
use crate::scorecard::{self, comparison};
use crate::{arguments, table, terminal, workload};

pub fn scorecard(arguments: &arguments::Scorecard) -> Result<Exit, Failure> {
    let search = &arguments.search;
    let options = Options { without: arguments.without, ..search.options() };
    let statements = workload::read(&search.workload)?;
    let model = arguments.model.model(options.budget)?;
    let mut database = search.open()?;
    let mut take = |model| tune_and_score(model, &statements, &mut database, options);
    // The model goes first, since its server is the likelier to fail.
    let by_model = model.map(|model| take(Some(model))).transpose()?;
    let (run, card) = take(None)?;
    let findings = |card: &Scorecard| card.wrong() + card.regressions();
    let found = findings(&card) + by_model.as_ref().map_or(0, |(_, card)| findings(card));
    terminal::print(&match by_model {
        Some((models_run, models_card)) => {
            let tally = models_run.model.unwrap_or_default();
            let print = if search.json { comparison::json } else { comparison::text };
            print(&[
                Contender::search(card, run.credits.into_values()),
                Contender::model(models_card, tally, arguments.model.with_search),
            ])
        }
        None => {
            let print = if search.json { scorecard::json } else { scorecard::text };
            print(&card, &run.credits, statements.len())
        }
    })?;
    Ok(if found > 0 { Exit::Finding } else { Exit::Done })
}

fn tune_and_score(
    model: Option<Model>,
    statements: &[Statement],
    database: &mut Database,
    options: Options,
) -> Result<(Run, Scorecard), Failure> {
    let scratch = scratch_in(&std::env::temp_dir())?;
    let lock = LockFile::at(&scratch.path().join("scorecard.lock"));
    let run = Run::with(model, statements, database, options, Some((&lock, scratch.path())))?;
    let tuning = run.start.elapsed();
    let unmeasured = run.outcomes.iter().filter(|outcome| !outcome.was_measured());
    unmeasured.flat_map(|outcome| table::notes(outcome, &[])).for_each(|it| terminal::note(&it));
    if let Some(failure) = run.stopped.clone().or_else(|| nothing_judged(&run.outcomes)) {
        return Err(failure);
    }
    let progress = &mut Progress::new(statements.len(), options.time);
    let card =
        Scorecard::take(database.backend(), &run.outcomes, tuning, options.timeout, progress)?;
    for cause in &card.unscored {
        terminal::note(&terminal::inert(&format!("warning: not timed again: {cause}")));
    }
    Ok((run, card))
}
