//! `planwright tune`

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use planwright_agent::model::{Model, Tally};
use planwright_base::now;
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::proposer::Proposer;
use planwright_model::redact::Redactor;
use planwright_model::statement::Statement;
use planwright_proof::Options;
use planwright_search::{Credit, Report, tune_with};
use planwright_store::{LockFile, Outcome, RunFolder, Status};

use crate::arguments::Tune;
use crate::database::Database;
use crate::failure::{Exit, Failure};
use crate::private_output::keep_private;
use crate::progress::Progress;
use crate::{json, model, table, terminal, workload};

pub fn tune(arguments: &Tune) -> Result<Exit, Failure> {
    let search = &arguments.search;
    let options = Options { lock_unverified: arguments.lock_unverified, ..search.options() };
    let statements = workload::read(&search.workload)?;
    // The document has each query's text and samples.
    if search.json && statements.iter().any(|it| it.traffic.captured && it.has_private_values()) {
        keep_private()?;
    }
    let lock = LockFile::at(&arguments.lock);
    lock.read()?;
    let out = arguments.out.clone().unwrap_or_else(new_run_folder);
    let stores = (!arguments.dry_run).then_some((&lock, out.as_path()));
    let model = arguments.model.model(options.budget)?;
    let mut run = Run::with(model, &statements, &mut search.open()?, options, stores)?;
    let out = stores.map(|(_, out)| out);
    if let (Some(failure), Some(out)) = (&mut run.stopped, out) {
        failure.problem.next += &format!(", with --out {} to resume", out.display());
    }
    let exit = run.present(search.json, out)?;
    if let Some(out) = out.filter(|_| exit == Exit::Done) {
        terminal::note(&format!("The run is in {}.", out.display()));
        super::report::suggest(out);
        if run.outcomes.iter().any(|outcome| options.lockable(outcome).is_some()) {
            let lock = arguments.lock.display();
            terminal::note(&format!("To see the plans: planwright export --as sql --lock {lock}"));
        }
    }
    Ok(exit)
}

pub(super) fn new_run_folder() -> PathBuf {
    Path::new("planwright-runs").join(format!("{}-{}", now().replace(':', ""), std::process::id()))
}

pub(super) struct Run {
    pub outcomes: Vec<Outcome>,
    pub credits: HashMap<Proposer, Credit>,
    pub model: Option<Tally>,
    pub stopped: Option<Failure>,
    warnings: Vec<Warning>,
    pub start: Instant,
}

impl Run {
    /// Without a lock and a run folder, this is a dry run.
    pub fn of(
        statements: &[Statement],
        database: &mut Database,
        options: Options,
        stores: Option<(&LockFile, &Path)>,
    ) -> Result<Run, Failure> {
        Run::with(None, statements, database, options, stores)
    }

    /// A model proposes in place of the search.
    pub fn with(
        mut model: Option<Model>,
        statements: &[Statement],
        database: &mut Database,
        options: Options,
        stores: Option<(&LockFile, &Path)>,
    ) -> Result<Run, Failure> {
        let start = Instant::now();
        let warnings = database.warnings().to_vec();
        let backend = database.backend();
        for warning in &warnings {
            terminal::note(&format!("warning: {}", warning.message));
        }
        let progress = || Progress::new(statements.len(), options.time);
        let Report { outcomes, stopped, credits } = match stores {
            Some((lock, out)) => {
                let folder = &mut RunFolder::open(out, backend.environment())?;
                folder.warn(&warnings);
                let driver = model.as_mut().map(|model| model as _);
                tune_with(driver, backend, statements, options, lock, folder, &mut progress())
            }
            None => planwright_search::dry_run(backend, statements, &mut progress()),
        };
        let model = model.map(|model| model.tally);
        Ok(Run { outcomes, credits, model, stopped: stopped.map(Failure::from), warnings, start })
    }

    pub fn present(&self, as_json: bool, out: Option<&Path>) -> Result<Exit, Failure> {
        let (outcomes, warnings, elapsed) = (&self.outcomes, &self.warnings, self.start.elapsed());
        let failure = self.stopped.clone().or_else(|| nothing_judged(outcomes));
        let shown = Vec::from_iter(outcomes.iter().map(without_captured_values));
        if as_json {
            let failure = failure.as_ref();
            terminal::print(&json::results(json::Run {
                outcomes,
                elapsed,
                warnings,
                out,
                failure,
                model: self.model,
            }))?;
        } else if !outcomes.is_empty() {
            terminal::print(&table::results(&shown, elapsed))?;
        }
        let said: Vec<WarningCode> = warnings.iter().map(|warning| warning.code).collect();
        let notes = shown.iter().flat_map(|outcome| table::notes(outcome, &said));
        for note in notes
            .chain(table::untested_advice(outcomes))
            .chain(self.model.as_ref().map(model::summary))
        {
            terminal::note(&note);
        }
        Ok(failure.map_or(Exit::Done, |failure| failure.report()))
    }
}

/// What is printed often ends up in a log, and a server's error quotes the value that it fails on.
fn without_captured_values(outcome: &Outcome) -> Outcome {
    let mut shown = outcome.clone();
    if outcome.statement.traffic.captured {
        let redactor = Redactor::of(&outcome.statement);
        shown.reason.iter_mut().for_each(|it| *it = redactor.prose(it));
    }
    shown
}

pub(super) fn nothing_judged(outcomes: &[Outcome]) -> Option<Failure> {
    let is_judged = |outcome: &Outcome| {
        !outcome.obstructed && !matches!(outcome.status, Status::Refused | Status::Failed)
    };
    let obstructed = outcomes.iter().any(|outcome| outcome.obstructed);
    let exit = if obstructed { Exit::CouldNotRun } else { Exit::BadInput };
    let problem = Problem::new("no statement could be judged", "see the reason given for each");
    (!outcomes.iter().any(is_judged)).then(|| Failure::new(exit, problem))
}
