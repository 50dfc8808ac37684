//! Tunes a workload one statement at a time, storing each result as it comes.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use itertools::Itertools;
use planwright_base::problem::WarningCode;
use planwright_base::short_hash;
use planwright_model::backend::{Backend, BackendError, Environment, TableFacts, Variant};
use planwright_model::fix::Kinds;
use planwright_model::proposer::Proposer;
use planwright_model::statement::{Statement, statement_key};
use planwright_model::traffic::{Sent, Traffic};
use planwright_proof::caveats::rows_may_vary;
use planwright_proof::journal::Journal;
use planwright_proof::validity::why_invalid;
use planwright_proof::{Options, Stage, TuneError, Watcher};
use planwright_store::{
    ChangeSet, Entry, Event, LockFile, Outcome, RunFolder, Status, Task, ValueCheck,
};

use crate::driven::{Driver, Proposers};
use crate::fixes::Locked;
use crate::lock_writer::{LockWriter, with_files};
use crate::schedule::{Schedule, Waiting};
use crate::statement::{Conclusion, Turn, conclude_early, tune_statement};
use crate::triage::look;
use crate::{Advisor, Credit};

/// With a sandbox, the share of the time for rewrites and steering. What they leave goes to changes. A guess.
const OWN_FIXES_SHARE: f64 = 0.3;
/// Without one, settings get this share of the time that those took, and at least the minimum.
const SETTINGS_SHARE: f64 = 0.15;
const MIN_FOR_SETTINGS: Duration = Duration::from_secs(20);
/// Up to that minimum, this share is kept for them, so that a short run too ends with index advice.
const ADVICE_SHARE: f64 = 0.1;

#[derive(Default)]
pub struct Report {
    /// In the workload's order. Fewer than its statements if the run was stopped.
    pub outcomes: Vec<Outcome>,
    pub changes: ChangeSet,
    pub stopped: Option<TuneError>,
    pub credits: HashMap<Proposer, Credit>,
}

/// A driver proposes in place of the search.
pub fn tune_with(
    driver: Option<&mut dyn Driver>,
    backend: &mut dyn Backend,
    statements: &[Statement],
    options: Options,
    lock_file: &LockFile,
    folder: &mut RunFolder,
    watcher: &mut dyn Watcher,
) -> Report {
    let statements = &with_pooled_samples(statements);
    let rewrite = options.fixes.rewrite && backend.semantics().is_some();
    let options = Options { fixes: Kinds { rewrite, ..options.fixes }, ..options };
    let end = options.clock.now() + options.time;
    let environment = backend.environment().clone();
    let (mut outcomes, mut proposers) = (BTreeMap::new(), Proposers::new(driver));
    let tasks = proposers.own_tasks(task_names(statements, &environment, options));
    let mut lock_writer = LockWriter::new(lock_file, options.clock);
    let mut run = || -> Result<(), TuneError> {
        let lock = lock_file.prepare()?;
        let options = options.calibrated(&lock, &environment);
        let mut finish = |at: usize, outcome: Outcome, resumed, watcher: &mut dyn Watcher| {
            // After the journal, so that a run killed in between still locks it when resumed.
            lock_writer.add(&outcome.statement, options.lockable_fixes(&outcome))?;
            watcher.finished(&outcome, resumed);
            outcomes.insert(at, outcome);
            Ok::<_, TuneError>(())
        };
        let (mut waiting, mut listed) = (Vec::new(), Vec::new());
        for (at, statement) in statements.iter().enumerate() {
            let earlier =
                folder.finished(&tasks[at]).filter(|it| still_stands(backend, it, options));
            let (name, traffic) = (statement.name.clone(), statement.traffic.clone());
            listed.push(Task { task: tasks[at].clone(), name, traffic, reused: earlier.is_some() });
            match earlier {
                Some(earlier) => {
                    let outcome = Outcome { statement: statement.clone(), ..earlier.clone() };
                    finish(at, outcome, true, watcher)?;
                }
                None => waiting.push(at),
            }
        }
        folder.begin(listed)?;
        let mut first_runs = look(backend, statements, &mut waiting, options, watcher)?;
        let in_line = |at: usize| first_runs[&at].in_line(at, &statements[at]);
        let equal_share = options.time.div_f64(waiting.len().max(1) as f64);
        let mut schedule =
            Schedule::new(waiting.into_iter().map(in_line).collect(), end, options.clock)
                .with_turns(rewrite);
        while let Some((turn, deadlines)) = schedule.next() {
            let (at, statement) = (turn.at, &statements[turn.at]);
            let (first_run, left) = (first_runs.entry(at).or_default(), deadlines.time_left());
            if !turn.was_deferred
                && !first_run.is_provable(backend, statement, left, options.timeout)?
                && schedule.defer(Waiting { default_ms: first_run.default_ms, ..turn })
            {
                continue;
            }
            let locked = Locked {
                steering: lock.find(&environment, &statement.key()),
                rewrite: lock.find_rewrite(&environment, &statement.key()),
            };
            let mut journal = Journal { statement, task: &tasks[at], folder, watcher };
            let first_run = first_runs.remove(&at).unwrap_or_default();
            let turn =
                Turn { locked, deadlines, equal_share, first_run, is_alone: statements.len() == 1 };
            let Conclusion { outcome, lock_does_harm } = match defective(statement) {
                Some(outcome) => Conclusion { outcome, lock_does_harm: false },
                None => tune_statement(backend, &mut journal, turn, options, &mut proposers)?,
            };
            if let Some(old) = locked.steering.filter(|_| lock_does_harm) {
                let mut marked = old.clone();
                marked.evidence.other_parameters = ValueCheck::Harmed;
                lock_file.update(|lock| lock.replace(old, Some(marked)))?;
            }
            journal.record(Event::Finished { outcome: outcome.clone().into() })?;
            finish(at, outcome, false, watcher)?;
        }
        Ok(())
    };
    let stopped = run().err();
    let stopped = lock_writer.write().err().map(TuneError::from).or(stopped);
    let stopped = stopped.or(folder.end().err().map(TuneError::from));
    let (outcomes, credits) = (outcomes.into_values().collect(), proposers.state.credits);
    Report { outcomes, stopped, credits, changes: ChangeSet::default() }
}

/// As [`tune_with`], and then looks for indexes, statistics and settings.
pub fn tune_and_advise(
    driver: Option<&mut dyn Driver>,
    (backend, advisor): (&mut dyn Backend, Advisor),
    statements: &[Statement],
    options: Options,
    lock_file: &LockFile,
    folder: &mut RunFolder,
    watcher: &mut dyn Watcher,
) -> Report {
    let (clock, Kinds { steering, rewrite, .. }) = (options.clock, options.fixes);
    let (start, has_sandbox) = (clock.now(), advisor.sandbox.is_some());
    let earlier = lock_file.prepare();
    let is_advised = options.fixes.has_changes() && backend.semantics().is_some();
    let time = match has_sandbox {
        true => options.time.mul_f64(OWN_FIXES_SHARE),
        false if is_advised => {
            options.time - options.time.mul_f64(ADVICE_SHARE).min(MIN_FOR_SETTINGS)
        }
        false => options.time,
    };
    let mut report = tune_with(
        driver,
        backend,
        statements,
        Options { time, ..options },
        lock_file,
        folder,
        watcher,
    );
    if report.stopped.is_some() || !is_advised {
        return report;
    }
    let mut end = start + options.time;
    // Steering has tried the same settings on each statement, so little is left to find.
    if !has_sandbox && (steering || rewrite) {
        end =
            end.min(clock.now() + clock.since(start).mul_f64(SETTINGS_SHARE).max(MIN_FOR_SETTINGS));
    }
    let advise = || -> Result<(), TuneError> {
        let earlier = earlier?;
        let limits = (options.calibrated(&earlier, backend.environment()), end);
        let advice = advisor.advise(backend, &mut report.outcomes, &earlier, limits, watcher)?;
        report.changes = advice.set;
        folder.save_changes(&report.changes, &report.outcomes)?;
        if !advice.harmful.is_empty() {
            lock_file.withdraw_changes(&advice.harmful.iter().collect_vec())?;
        }
        let fixes = advice.lockable_fixes.iter();
        let fixes = fixes
            .map(|(&at, fix)| with_files(lock_file, &report.outcomes[at].statement, fix))
            .collect_vec();
        if !fixes.is_empty() {
            lock_file.merge_changes(&advice.lockable_changes, &fixes.iter().collect_vec())?;
        }
        advice.stopped.map_or(Ok(()), Err)
    };
    report.stopped = advise().err().or(folder.end().err().map(TuneError::from));
    report
}

/// Checks and plans each statement. Runs none, and stores nothing.
pub fn dry_run(
    backend: &mut dyn Backend,
    statements: &[Statement],
    watcher: &mut dyn Watcher,
) -> Report {
    let mut report = Report::default();
    let mut run = || {
        for statement in statements {
            watcher.stage(statement, Stage::Checking);
            let outcome = defective(statement).map_or_else(|| check(backend, statement), Ok)?;
            watcher.finished(&outcome, false);
            report.outcomes.push(outcome);
        }
        Ok(())
    };
    report.stopped = run().err();
    report
}

/// Statements with the same tokens share one hint, so it must suit the samples and the clients of
/// them all.
fn with_pooled_samples(statements: &[Statement]) -> Vec<Statement> {
    let sound = statements.iter().filter(|statement| statement.defect.is_none());
    let duplicates = sound.into_group_map_by(|statement| statement_key(&statement.sql));
    let pooled = |statement: &Statement| {
        let duplicates = duplicates.get(&statement_key(&statement.sql)).into_iter().flatten();
        let samples = duplicates.clone().flat_map(|it| &it.samples).unique().cloned().collect();
        let samples = if statement.defect.is_none() { samples } else { statement.samples.clone() };
        let has_captured_copy =
            !statement.traffic.captured && duplicates.clone().any(|it| it.traffic.captured);
        let sent = duplicates.map(|it| it.traffic.sent).fold(statement.traffic.sent, Sent::and);
        let traffic = Traffic { has_captured_copy, sent, ..statement.traffic.clone() };
        Statement { samples, traffic, ..statement.clone() }
    };
    statements.iter().map(pooled).collect()
}

/// False if a table, view, index or constraint has been redefined since the outcome's fixes were
/// proven, or if a proof or a comparison of rows is still to come. False too for an earlier
/// release's plan, whose proof lacks today's checks of other values and of workers.
fn still_stands(backend: &mut dyn Backend, outcome: &Outcome, options: Options) -> bool {
    let (fixes, lockable) = (outcome.fixes(), options.lockable_fixes(outcome));
    let definition = |table: &TableFacts| TableFacts { rows: 0, ..table.clone() };
    let stands = |entry: &&Entry| {
        let is_stale = backend.open(&outcome.statement).is_ok_and(|session| {
            session.analysis().tables.iter().map(definition).ne(entry.tables.iter().map(definition))
        });
        !is_stale
            && entry.evidence.load.is_some()
            && why_invalid(backend, entry).is_ok_and(|causes| causes.is_empty())
    };
    outcome.warnings.iter().all(|warning| warning.code != WarningCode::OutOfTime)
        && lockable.len() == fixes.len()
        && fixes.iter().all(stands)
}

fn defective(statement: &Statement) -> Option<Outcome> {
    let is_refused = statement.traffic.values == planwright_model::traffic::Values::Refused;
    let status = if is_refused { Status::Refused } else { Status::Failed };
    let mut outcome = Outcome::new(statement, status);
    outcome.conclude(status, statement.defect.clone()?);
    Some(outcome)
}

fn check(backend: &mut dyn Backend, statement: &Statement) -> Result<Outcome, TuneError> {
    let mut outcome = Outcome::new(statement, Status::Kept);
    outcome.reason = Some("safe to tune; not run, since this is a dry run".to_owned());
    let mut plan = || -> Result<(), BackendError> {
        let mut session = backend.open(statement)?;
        outcome.warnings.extend(rows_may_vary(&session.analysis().may_vary));
        let variant = Variant::as_written(statement);
        statement.samples.iter().try_for_each(|sample| session.explain(&variant, sample).map(drop))
    };
    if let Err(error) = plan() {
        conclude_early(&mut outcome, error.into())?;
    }
    Ok(outcome)
}

/// An earlier result is reused only for the same statement, tuned under the same conditions.
fn task_names(
    statements: &[Statement],
    environment: &Environment,
    options: Options,
) -> Vec<String> {
    // More time is given so that the rest can finish, not to have the finished done again.
    let limits = (options.budget, options.allow_parallel);
    // The address tells the databases apart, as it does in every run folder.
    let environment = Environment { identity: String::new(), ..environment.clone() };
    let conditions = match options.fixes {
        Kinds { steering: true, rewrite: false, .. } => serde_json::json!([environment, limits]),
        Kinds { steering, rewrite, .. } => {
            serde_json::json!([environment, limits, steering, rewrite])
        }
    };
    let conditions = conditions.to_string();
    let mut seen = HashMap::new();
    let name = |statement: &Statement| {
        let text =
            serde_json::json!([statement.name, statement.sql, statement.samples]).to_string();
        let occurrence = *seen.entry(text.clone()).and_modify(|count| *count += 1).or_insert(1_u32);
        let sent = Some(statement.traffic.sent).filter(|it| !it.is_unknown()).map(Sent::word);
        short_hash([&*conditions, &text, &occurrence.to_string()].into_iter().chain(sent))
    };
    statements.iter().map(name).collect()
}
