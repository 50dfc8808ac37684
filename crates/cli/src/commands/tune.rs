//! `planwright tune`

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::Args;
use planwright_agent::model::{Model, ModelStats};
use planwright_base::now;
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_deploy::deploy::migration::note_made;
use planwright_model::fix::Kinds;
use planwright_model::proposer::Proposer;
use planwright_model::statement::Statement;
use planwright_postgres::Trials;
use planwright_proof::{Options, validity};
use planwright_report::figures::counted;
use planwright_report::redact::without_captured_values;
use planwright_report::text::terminal_width;
use planwright_report::tune::{self as report, Results};
use planwright_search::{Advisor, Credit, Report, tune_and_advise};
use planwright_store::{ChangeSet, LockFile, Outcome, RunFolder, Status};
use serde_json::{Value, json};

use crate::arguments::{LOCK, Search, count_up_to, path};
use crate::changes::{self, ChangeOptions};
use crate::database::{Access, Database, DatabaseOptions, is_folder};
use crate::failure::{Exit, Failure};
use crate::model::ModelOptions;
use crate::postgres::{Connected, connect, connect_beside};
use crate::progress::Progress;
use crate::{input, live, made_up, model, next_step, role, terminal};

const WORKLOAD_HELP: &str =
    "SQL files, and folders of them [default: the heaviest queries in pg_stat_statements]";

#[derive(Args)]
#[command(mut_arg("workload", |it| it.required(false).help(WORKLOAD_HELP)))]
pub struct Tune {
    #[command(flatten)]
    pub search: Search,
    /// The most queries to take from pg_stat_statements
    #[arg(long, value_name = "N", default_value_t = 50, conflicts_with = "workload", value_parser = count_up_to(10_000))]
    top: usize,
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
    pub changes: ChangeOptions,
    #[command(flatten)]
    pub model: ModelOptions,
}

pub fn run(arguments: &Tune) -> Result<Exit, Failure> {
    let search = &arguments.search;
    let (lock_unverified, fixes) = (arguments.lock_unverified, search.fixes.unwrap_or(Kinds::ALL));
    let options = Options { lock_unverified, fixes, ..search.options() };
    let lock = LockFile::at(&arguments.lock);
    lock.read()?;
    let out = arguments.out.clone().unwrap_or_else(new_run_folder);
    let out = (!arguments.dry_run).then_some(out.as_path());
    let model = arguments.model.model(options.budget)?;
    let (workload, captured, connected) = if search.workload.is_empty() {
        let (captured, connected) = live::capture(&search.database, arguments.top, out)?;
        (vec![captured.folder.clone()], Some(captured), connected)
    } else {
        (search.workload.clone(), None, None)
    };
    let (statements, access) = of_one_role(input::workload(&workload)?, &search.database.access);
    // The document has each query's text and samples.
    let is_private =
        |it: &Statement| it.traffic.captured && (it.has_private_values() || it.has_parameters());
    if search.json && statements.iter().any(is_private) {
        terminal::keep_private()?;
    }
    let (mut database, mut trials) = open(arguments, &access, connected)?;
    if !arguments.dry_run && fixes.has_changes() {
        note_made(database.backend(), &lock)?;
    }
    // A dry run runs nothing, so it takes the first values that it finds.
    let timeout = if arguments.dry_run { Duration::ZERO } else { options.timeout };
    let mut statements = made_up::with_values(database.backend(), statements, timeout)?;
    captured.iter().try_for_each(|it| it.keep_values(&mut statements))?;
    let capture = captured.as_ref().map(|it| it.account_for(&statements));
    let writes = trials.as_ref().map_or(Vec::new(), |_| input::writes(&workload, &statements));
    let advisor = arguments.changes.advisor(trials.as_mut(), &writes);
    let mut run = Run::of(model, &statements, (&mut database, advisor), options, &lock, out)?;
    let put_back = trials.map_or(Ok(()), Trials::put_back);
    run.stopped = run.stopped.or(put_back.err().map(Failure::from));
    (run.db, run.capture) = (Some(search.database.db.clone()), capture);
    if let (Some(failure), Some(out)) = (&mut run.stopped, out) {
        failure.problem.next += &format!(", with --out {} to resume", out.display());
    }
    let exit = run.present(search.json, out)?;
    if let Some(out) = out.filter(|_| exit == Exit::Done) {
        terminal::note(&format!("The run is in {}.", out.display()));
        super::report::suggest(out);
        next_step::suggest(&mut database, arguments, &run.outcomes, options);
    }
    Ok(exit)
}

/// A run has one role, with its settings.
fn of_one_role(statements: Vec<Statement>, named: &Access) -> (Vec<Statement>, Access) {
    let access = named.for_workload(&statements);
    let (own, others): (Vec<_>, Vec<_>) = statements.into_iter().partition(|it| access.covers(it));
    let mut counts = BTreeMap::<&String, usize>::new();
    for role in others.iter().filter_map(|it| it.traffic.roles.first()) {
        *counts.entry(role).or_default() += 1;
    }
    for (role, count) in counts {
        let how = role::how_to_tune_as(role);
        terminal::line(&format!(
            "Left out: {count} of the queries, which {role} sends; for those, {how}"
        ));
    }
    (own, access)
}

/// A dry run changes nothing, so it takes no sandbox.
fn open(
    Tune { search, changes, dry_run, .. }: &Tune,
    access: &Access,
    connected: Option<Connected>,
) -> Result<(Database, Option<Trials>), Failure> {
    let Some(sandbox) = changes.sandbox.as_deref().filter(|_| !dry_run) else {
        let database = match connected {
            Some(server) => Database::Postgres(server.into_backend(access.config())?.into()),
            None => search.open_database(access)?,
        };
        return Ok((database, None));
    };
    let DatabaseOptions { db, limits, .. } = &search.database;
    if is_folder(db) || is_folder(sandbox) {
        return Err(Failure::bad_input(
            "a sandbox is for PostgreSQL, but --db or --sandbox names a folder",
            "give two PostgreSQL URLs, or leave --sandbox out",
        ));
    } else if search.fixes.is_some_and(|it| !it.needs_sandbox()) {
        let cause = "a sandbox is for indexes and statistics, but --fixes has neither";
        return Err(Failure::bad_input(cause, "add one of them, or leave --sandbox out"));
    }
    let db = connected.map_or_else(|| connect(db, limits), Ok)?;
    let sandbox = connect_beside(&db, sandbox)?;
    let (database, trials) = changes::claim(db, sandbox, access.config())?;
    Ok((database, Some(trials)))
}

pub(super) fn new_run_folder() -> PathBuf {
    Path::new("planwright-runs").join(format!("{}-{}", now().replace(':', ""), std::process::id()))
}

pub(super) struct Run {
    pub outcomes: Vec<Outcome>,
    pub changes: ChangeSet,
    /// As the user gave it, for the command that makes a sandbox.
    db: Option<String>,
    /// What a workload from `pg_stat_statements` covers.
    capture: Option<Value>,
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
        (database, advisor): (&mut Database, Advisor),
        options: Options,
        lock: &LockFile,
        out: Option<&Path>,
    ) -> Result<Run, Failure> {
        let start = Instant::now();
        let mut warnings = database.warnings();
        let backend = database.backend();
        if let Some(lock) = lock.read()? {
            warnings.extend(validity::warnings(backend, &lock, statements)?);
        }
        terminal::warn(None, &warnings);
        let progress = || Progress::new(statements.len(), Some(options.time));
        let Report { outcomes, changes, stopped, credits } = match out {
            Some(out) => {
                let folder = &mut RunFolder::open(out, backend.environment())?;
                folder.warn(&warnings);
                folder.note_lock(lock);
                let driver = model.as_mut().map(|model| model as _);
                tune_and_advise(
                    driver,
                    (backend, advisor),
                    statements,
                    options,
                    lock,
                    folder,
                    &mut progress(),
                )
            }
            None => planwright_search::dry_run(backend, statements, &mut progress()),
        };
        let model = model.map(|model| model.stats);
        let stopped = stopped.map(Failure::from);
        Ok(Run {
            outcomes,
            changes,
            db: None,
            capture: None,
            credits,
            model,
            stopped,
            warnings,
            start,
        })
    }

    pub fn present(&self, as_json: bool, out: Option<&Path>) -> Result<Exit, Failure> {
        let (outcomes, warnings, elapsed) = (&self.outcomes, &self.warnings, self.start.elapsed());
        let failure = self.stopped.clone().or_else(|| nothing_judged(outcomes));
        let failure = failure.or_else(|| out.is_none().then(|| failed_checks(outcomes)).flatten());
        let shown = Vec::from_iter(outcomes.iter().map(without_captured_values));
        let (error, model) = (failure.as_ref().map(|it| &it.problem), json!(self.model));
        let (changes, db) = (self.changes.clone(), self.db.as_deref());
        let results = Results { outcomes, changes, db, elapsed, warnings, out, error, model };
        let mut advice =
            [report::change_warnings(&results), report::untested_advice(&results)].concat();
        advice.extend(report::likeliest_index(&results));
        if as_json {
            let mut document = report::as_json(results);
            if let Some(capture) = &self.capture {
                document["capture"] = capture.clone();
            }
            terminal::print_json(&document)?;
        } else if !outcomes.is_empty() {
            terminal::print(&report::as_text(&results, terminal_width()))?;
        }
        let said: Vec<WarningCode> = warnings.iter().map(|warning| warning.code).collect();
        // The table has one line for all that are unfinished.
        let notes = shown.iter().filter(|outcome| outcome.status != Status::Unfinished);
        let notes = notes.flat_map(|outcome| report::notes(outcome, &said));
        let unfinished = unfinished_note(outcomes).filter(|_| as_json && failure.is_none());
        for note in
            notes.chain(unfinished).chain(advice).chain(self.model.as_ref().map(model::summary))
        {
            terminal::note(&note);
        }
        Ok(failure.map_or(Exit::Done, |failure| failure.report()))
    }
}

pub(super) fn nothing_judged(outcomes: &[Outcome]) -> Option<Failure> {
    let is_judged = |outcome: &Outcome| {
        !outcome.obstructed && !matches!(outcome.status, Status::Refused | Status::Failed)
    };
    if outcomes.iter().any(is_judged) {
        return None;
    }
    let obstructed = outcomes.iter().any(|outcome| outcome.obstructed);
    let mut failure = Failure::of_all_statements("judged", obstructed);
    if count(outcomes, Status::Unfinished) > 0 {
        failure.problem.next = "raise --time".to_owned();
    }
    Some(failure)
}

/// Finding these is what a dry run is for.
fn failed_checks(outcomes: &[Outcome]) -> Option<Failure> {
    let failed = count(outcomes, Status::Failed);
    let cause = format!("{failed} of {} failed", counted(outcomes.len(), "statement"));
    let problem = Problem::new(cause, "see the reason given for each");
    (failed > 0).then(|| Failure::new(Exit::Finding, problem))
}

fn count(outcomes: &[Outcome], status: Status) -> usize {
    outcomes.iter().filter(|outcome| outcome.status == status).count()
}

fn unfinished_note(outcomes: &[Outcome]) -> Option<String> {
    let unfinished = count(outcomes, Status::Unfinished);
    let statements = counted(unfinished, "statement");
    (unfinished > 0).then(|| format!("warning: the time ran out for {statements}; raise --time"))
}

pub(super) fn explain_unmeasured(outcomes: &[Outcome]) {
    let unmeasured =
        outcomes.iter().filter(|it| !it.was_measured() && it.status != Status::Unfinished);
    let notes = unmeasured.flat_map(|outcome| report::notes(outcome, &[]));
    notes.chain(unfinished_note(outcomes)).for_each(|it| terminal::note(&it));
}
