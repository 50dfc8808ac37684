//! Takes one statement from its safety check to its outcome.

use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_measure::TIE;
use planwright_model::backend::{Backend, BackendError, Environment};
use planwright_proof::caveats::{no_rows, rows_may_vary};
use planwright_proof::episode::{DEFAULT, Episode, TrialId};
use planwright_proof::journal::Journal;
use planwright_proof::options::{Deadlines, MIN_DIFFERENCE_MS};
use planwright_proof::probing::judge_literals;
use planwright_proof::proof::{Proof, differs_from_itself, prove};
use planwright_proof::{Options, Stage, TuneError};
use planwright_store::{Entry, Outcome, Status};

use crate::driven::Proposers;
use crate::schedule::FirstRun;

pub(crate) struct Conclusion {
    pub outcome: Outcome,
    /// Whether the lock's plan, which nothing replaces, was measured to harm some values.
    pub lock_does_harm: bool,
}

pub(crate) struct Turn<'a> {
    /// The lock's entry for the statement.
    pub locked: Option<&'a Entry>,
    pub deadlines: Deadlines,
    pub first_run: FirstRun,
}

/// An error ends the whole run.
pub(crate) fn tune_statement(
    backend: &mut dyn Backend,
    journal: &mut Journal,
    Turn { locked, deadlines, first_run }: Turn,
    options: Options,
    proposers: &mut Proposers,
) -> Result<Conclusion, TuneError> {
    let statement = journal.statement;
    let environment = backend.environment().clone();
    let mut outcome = Outcome::new(statement, Status::Kept);
    journal.stage(Stage::Checking);
    outcome.executions = first_run.executions;
    let opened = match first_run.error {
        Some(error) => Err(error.into()),
        None if deadlines.time_left().is_zero() => Err(TuneError::OutOfTime),
        None => backend.open(statement).map_err(TuneError::from),
    };
    let mut lock_harm = None;
    let ended = opened.and_then(|mut session| {
        let ended =
            Episode::start(&mut *session, journal, options, deadlines).and_then(|mut episode| {
                let rival = locked.filter(|entry| entry.is_proven_on(&environment));
                let ended =
                    search_and_prove(&mut episode, proposers, locked, environment, &mut outcome);
                outcome.plans = episode.trials().len() as u32;
                ended?;
                if let Some(rival) = rival.filter(|_| options.lockable(&outcome).is_none()) {
                    let harm = episode.measured_harm(&rival.variant().for_statement(statement));
                    lock_harm = harm.or_else(|error| error.of_statement().map(|_| None))?;
                }
                Ok(())
            });
        outcome.executions += session.executions();
        ended
    });
    let ended = ended.and_then(|()| {
        let Some(entry) = &mut outcome.entry else { return Ok(()) };
        let known = entry.warnings.len();
        outcome.executions += judge_literals(backend, entry, options, deadlines.workload)?;
        outcome.warnings.extend_from_slice(&entry.warnings[known..]);
        Ok(())
    });
    if let Err(error) = ended {
        conclude_early(&mut outcome, error)?;
    }
    let lockable = options.lockable(&outcome).map(|entry| entry.environment.clone());
    if let Some(harm) = &lock_harm {
        let message = format!(
            "the lock's earlier plan {harm}, and is now marked as harmful; run check --retire"
        );
        outcome.warnings.push(Warning::new(WarningCode::HarmsValue, message));
    } else if locked.is_some() && outcome.was_measured() && lockable.is_none() {
        let message = "the lock keeps an earlier plan that this run did not confirm; \
                       delete its entry if it is no longer wanted";
        outcome.warnings.push(Warning::new(WarningCode::LockNotConfirmed, message));
    }
    if let (Some(old), Some(new)) = (locked, lockable)
        && !old.is_proven_on(&new)
    {
        let elsewhere = &old.environment.database;
        let message = format!("this replaces the lock's plan that was proven on {elsewhere}");
        outcome.warnings.push(Warning::new(WarningCode::LockReplaced, message));
    }
    Ok(Conclusion { outcome, lock_does_harm: lock_harm.is_some() })
}

/// Puts an error that concerns only this statement into its outcome, and passes on any other.
pub(crate) fn conclude_early(outcome: &mut Outcome, error: TuneError) -> Result<(), TuneError> {
    outcome.obstructed =
        matches!(error, TuneError::OutOfTime | TuneError::Backend(BackendError::Obstructed(_)));
    let (status, problem, offset) = match error {
        TuneError::Backend(BackendError::Refused(problem)) => (Status::Refused, problem, None),
        TuneError::Backend(BackendError::Obstructed(problem)) => (Status::Failed, problem, None),
        TuneError::Backend(BackendError::Rejected { problem, offset }) => {
            (Status::Failed, problem, offset)
        }
        TuneError::OutOfTime => {
            let problem = Problem::new(
                "the time ran out before the statement was judged",
                "raise --time, or tune again with the same --out to go on",
            );
            outcome.warnings.push(Warning::new(WarningCode::OutOfTime, problem.to_string()));
            outcome.default_ms = None;
            (Status::Kept, problem, None)
        }
        fatal => return Err(fatal),
    };
    outcome.conclude(status, problem.at(outcome.statement.place(offset)));
    Ok(())
}

fn search_and_prove(
    episode: &mut Episode,
    proposers: &mut Proposers,
    locked: Option<&Entry>,
    environment: Environment,
    outcome: &mut Outcome,
) -> Result<(), TuneError> {
    outcome.default_ms = Some(episode.mean_default_ms());
    outcome.warnings.extend(rows_may_vary(&episode.analysis().may_vary));
    if episode.analysis().volatile
        && let Some(difference) = differs_from_itself(episode)?
    {
        nondeterministic(outcome, format!("a second run of the same plan returned {difference}"));
        return Ok(());
    }
    let found = proposers.find(episode, locked.map(|entry| &entry.action))?;
    outcome.warnings.extend(found.warnings);

    let (winner, timed_out) = (found.winner, episode.default_timed_out(episode.case));
    let default = episode.trials()[DEFAULT].planned.plan();
    let is_empty = default.root.observed.is_some_and(|seen| seen.rows == 0.0);
    if timed_out && winner == DEFAULT {
        return Err(
            episode.timed_out("on its default plan, and no plan that ends sooner was found")
        );
    }
    if found.reason.is_some() {
        outcome.reason = found.reason;
    } else if winner == DEFAULT || saving_ms(episode, winner) < MIN_DIFFERENCE_MS {
        outcome.reason = Some(match episode.trials().len() - 1 {
            _ if needs_other_workers(episode) => {
                format!("a faster plan {}", Proof::NeedsOtherWorkers.words())
            }
            0 if episode.is_spent() => {
                "--budget or --time left no room for another plan".to_owned()
            }
            0 => "no other plan looked worth a run".to_owned(),
            1 => "the one other plan was no faster".to_owned(),
            others => format!("none of {others} other plans was faster"),
        });
    } else {
        match prove(episode, winner)? {
            Proof::Won(win) => {
                let entry = win.entry(episode, winner, environment)?;
                outcome.default_ms = Some(entry.evidence.default_ms);
                outcome.warnings.retain(|warning| !entry.warnings.contains(warning));
                outcome.warnings.extend(entry.warnings.iter().cloned());
                (outcome.misestimates, outcome.advice) = (found.misestimates, found.advice);
                (outcome.status, outcome.entry) = (Status::Tuned, Some(Box::new(entry)));
                return Ok(());
            }
            Proof::Different(difference) => {
                nondeterministic(outcome, format!("a faster plan returned {difference}"));
            }
            Proof::NotFaster(_) if episode.deadlines.time_left().is_zero() => {
                return Err(TuneError::OutOfTime);
            }
            _ if timed_out => {
                return Err(episode.timed_out("on its default plan, and no other plan was proven"));
            }
            lost => outcome.reason = Some(format!("the best plan {}", lost.words())),
        }
    }
    outcome.warnings.extend(is_empty.then(no_rows));
    Ok(())
}

fn saving_ms(episode: &Episode, trial: TrialId) -> f64 {
    episode.trials()[trial].result.ms().map_or(0.0, |ms| episode.default_ms() - ms)
}

/// The search hands a winner that does harm to the proof, so any other barred plan drops workers.
fn needs_other_workers(episode: &Episode) -> bool {
    let barred = episode.trials().iter().filter(|trial| trial.is_barred);
    barred.filter_map(|trial| trial.result.ms()).any(|ms| TIE * ms < episode.default_ms())
}

fn nondeterministic(outcome: &mut Outcome, cause: String) {
    let known = outcome.warnings.iter().find(|warning| warning.code == WarningCode::RowsMayVary);
    let next = known.map_or(
        "look for what depends on row order, such as a function's own query or rounded float sums",
        |warning| &warning.message,
    );
    let problem = Problem::new(cause, next).at(outcome.statement.place(None));
    outcome.conclude(Status::Nondeterministic, problem);
}
