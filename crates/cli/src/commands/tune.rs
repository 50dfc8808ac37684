//! `planwright tune`

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use planwright_agent::model::{Model, ModelStats};
use planwright_base::now;
use planwright_base::problem::{Warning, WarningCode};
use planwright_model::proposer::Proposer;
use planwright_model::statement::Statement;
use planwright_proof::{Options, validity};
use planwright_report::redact::without_captured_values;
use planwright_report::text::terminal_width;
use planwright_report::tune::{self as report, Results};
use planwright_search::{Credit, Report, tune_with};
use planwright_store::{LockFile, Outcome, RunFolder, Status};
use serde_json::json;

use crate::arguments::{LOCK, Search, path};
use crate::database::Database;
use crate::failure::{Exit, Failure};
use crate::model::ModelOptions;
use crate::progress::Progress;
use crate::{input, model, terminal};

#[derive(Args)]
pub struct Tune {
    #[command(flatten)]
    pub search: Search,
    /// The run folder; name it again to resume [default: a new one in planwright-runs]
    #[arg(long, value_name = "DIR", value_parser = path)]
    pub out: Option<PathBuf>,
    /// Where proven plans go; its other entries stay
    #[arg(long, value_name = "FILE", default_value = LOCK, value_parser = path)]
    pub lock: PathBuf,
    /// Lock a winner even if the default plan timed out, so that no rows could be compared
    #[arg(long)]
    pub lock_unverified: bool,
    /// Check and plan each statement, but run none and write nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub model: ModelOptions,
}

pub fn run(arguments: &Tune) -> Result<Exit, Failure> {
    let search = &arguments.search;
    let options = Options { lock_unverified: arguments.lock_unverified, ..search.options() };
    let statements = input::workload(&search.workload)?;
    // The document has each query's text and samples.
    if search.json && statements.iter().any(|it| it.traffic.captured && it.has_private_values()) {
        terminal::keep_private()?;
    }
    let lock = LockFile::at(&arguments.lock);
    lock.read()?;
    let out = arguments.out.clone().unwrap_or_else(new_run_folder);
    let out = (!arguments.dry_run).then_some(out.as_path());
    let model = arguments.model.model(options.budget)?;
    let mut run = Run::of(model, &statements, &mut search.open_database()?, options, &lock, out)?;
    if let (Some(failure), Some(out)) = (&mut run.stopped, out) {
        failure.problem.next += &format!(", with --out {} to resume", out.display());
    }
    let exit = run.present(search.json, out)?;
    if let Some(out) = out.filter(|_| exit == Exit::Done) {
        terminal::note(&format!("The run is in {}.", out.display()));
        super::report::suggest(out);
        let locked = Vec::from_iter(run.outcomes.iter().flat_map(|it| options.lockable_fixes(it)));
        if !locked.is_empty() {
            let lock = arguments.lock.display();
            terminal::note(&format!("To see the plans: planwright export --as sql --lock {lock}"));
            if locked.iter().any(|fix| fix.rewrite.is_some()) {
                terminal::note(&format!(
                    "To patch the files: planwright export --as patch --lock {lock}"
                ));
            }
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
    pub model: Option<ModelStats>,
    pub stopped: Option<Failure>,
    warnings: Vec<Warning>,
    pub start: Instant,
}

impl Run {
    /// Without a run folder, this is a dry run. A model proposes in place of the search.
    pub fn of(
        mut model: Option<Model>,
        statements: &[Statement],
        database: &mut Database,
        options: Options,
        lock: &LockFile,
        out: Option<&Path>,
    ) -> Result<Run, Failure> {
        let start = Instant::now();
        let mut warnings = database.warnings().to_vec();
        let backend = database.backend();
        if let Some(lock) = lock.read()? {
            warnings.extend(validity::warnings(backend, &lock, statements)?);
        }
        terminal::warn(None, &warnings);
        let progress = || Progress::new(statements.len(), Some(options.time));
        let Report { outcomes, stopped, credits } = match out {
            Some(out) => {
                let folder = &mut RunFolder::open(out, backend.environment())?;
                folder.warn(&warnings);
                let driver = model.as_mut().map(|model| model as _);
                tune_with(driver, backend, statements, options, lock, folder, &mut progress())
            }
            None => planwright_search::dry_run(backend, statements, &mut progress()),
        };
        let model = model.map(|model| model.stats);
        Ok(Run { outcomes, credits, model, stopped: stopped.map(Failure::from), warnings, start })
    }

    pub fn present(&self, as_json: bool, out: Option<&Path>) -> Result<Exit, Failure> {
        let (outcomes, warnings, elapsed) = (&self.outcomes, &self.warnings, self.start.elapsed());
        let failure = self.stopped.clone().or_else(|| nothing_judged(outcomes));
        let shown = Vec::from_iter(outcomes.iter().map(without_captured_values));
        let (error, model) = (failure.as_ref().map(|it| &it.problem), json!(self.model));
        let results =
            Results { outcomes, elapsed, warnings, out, error, model, ..Results::default() };
        let advice =
            [report::change_warnings(&results), report::untested_advice(&results)].concat();
        if as_json {
            terminal::print_json(&report::as_json(results))?;
        } else if !outcomes.is_empty() {
            terminal::print(&report::as_text(&results, terminal_width()))?;
        }
        let said: Vec<WarningCode> = warnings.iter().map(|warning| warning.code).collect();
        let notes = shown.iter().flat_map(|outcome| report::notes(outcome, &said));
        for note in notes.chain(advice).chain(self.model.as_ref().map(model::summary)) {
            terminal::note(&note);
        }
        Ok(failure.map_or(Exit::Done, |failure| failure.report()))
    }
}

pub(super) fn nothing_judged(outcomes: &[Outcome]) -> Option<Failure> {
    let is_judged = |outcome: &Outcome| {
        !outcome.obstructed && !matches!(outcome.status, Status::Refused | Status::Failed)
    };
    let obstructed = outcomes.iter().any(|outcome| outcome.obstructed);
    (!outcomes.iter().any(is_judged)).then(|| Failure::of_all_statements("judged", obstructed))
}

pub(super) fn explain_unmeasured(outcomes: &[Outcome]) {
    let unmeasured = outcomes.iter().filter(|outcome| !outcome.was_measured());
    unmeasured.flat_map(|outcome| report::notes(outcome, &[])).for_each(|it| terminal::note(&it));
}
