//! Takes one statement from its safety check to its outcome.

use std::time::Duration;

use itertools::Itertools;
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::backend::{Backend, BackendError};
use planwright_proof::caveats::values_too_light;
use planwright_proof::episode::Episode;
use planwright_proof::journal::Journal;
use planwright_proof::options::Deadlines;
use planwright_proof::probing::judge_literals;
use planwright_proof::{Options, Stage, TuneError};
use planwright_store::{Entry, Outcome, Status};

use crate::driven::Proposers;
use crate::fixes::{Finder, Locked};
use crate::triage::{FirstRun, begin_with, conclude_if_too_quick, explain_default};

/// The hint table takes no plan whose other literals were not judged, so that may pass the turn's end.
const MIN_FOR_LITERALS: Duration = Duration::from_secs(1);
/// For a smaller gain it gets no more, if the user has the text and can put the hint there.
/// `check --race` judges the rest.
const LARGE_GAIN: f64 = 4.0;

pub(crate) struct Conclusion {
    pub outcome: Outcome,
    /// Whether the lock's plan, which nothing replaces, was measured to harm some values.
    pub lock_does_harm: bool,
}

pub(crate) struct Turn<'a> {
    pub locked: Locked<'a>,
    pub deadlines: Deadlines,
    /// The workload's time, divided by its statements.
    pub equal_share: Duration,
    pub first_run: FirstRun,
    /// Whether it is all that the user asked for, so that it is searched however quick it is.
    pub is_alone: bool,
}

/// An error ends the whole run.
pub(crate) fn tune_statement(
    backend: &mut dyn Backend,
    journal: &mut Journal,
    Turn { locked, mut deadlines, equal_share, mut first_run, is_alone }: Turn,
    options: Options,
    proposers: &mut Proposers,
) -> Result<Conclusion, TuneError> {
    let statement = journal.statement;
    let environment = backend.environment().clone();
    let mut outcome = Outcome::new(statement, Status::Kept);
    outcome.executions = first_run.executions;
    let opened = match first_run.error.take() {
        Some(error) => Err(error.into()),
        None if deadlines.time_left().is_zero() => Err(TuneError::OutOfTime),
        None => {
            journal.stage(Stage::Checking);
            backend.open(statement).map_err(TuneError::from)
        }
    };
    let mut lock_harm = None;
    let ended = opened.and_then(|mut session| {
        let ended =
            Episode::start(&mut *session, journal, options, deadlines).and_then(|mut episode| {
                let rival = locked.steering.filter(|entry| entry.is_proven_on(&environment));
                let rival = rival.filter(|_| options.fixes.steering);
                let outcome = &mut outcome;
                // A driver decides for itself what to run, and the lock's fixes must be confirmed.
                let is_driven = proposers.has_driver();
                let must_search =
                    is_alone || is_driven || locked.steering.or(locked.rewrite).is_some();
                if !is_driven {
                    begin_with(&mut episode, &first_run)?;
                }
                let mut ended = Ok(());
                if must_search || !conclude_if_too_quick(&episode, outcome) {
                    ended = Finder { proposers, locked, environment, equal_share, outcome }
                        .find(&mut episode);
                }
                if !is_driven {
                    ended = ended.and_then(|()| explain_default(&mut episode, outcome));
                }
                outcome.plans = episode.plans() as u32;
                outcome.executions += episode.nested_executions();
                // Steering that fell behind a rewrite gets its turn back if it is the only fix.
                let own = deadlines.turn.filter(|_| outcome.rewritten.is_none());
                deadlines.turn = episode.deadlines.turn.max(own);
                if ended.clone().or_else(|error| error.of_statement().map(drop)).is_ok() {
                    crate::missing_statistics::advise(&mut episode, &mut outcome.advice)?;
                    outcome.advice.extend(crate::definitions::advice(&mut episode)?);
                }
                ended?;
                if let Some(rival) = rival.filter(|_| options.lockable(outcome).is_none()) {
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
        let of_turn = deadlines.turn.map(|end| end.max(options.clock.now() + MIN_FOR_LITERALS));
        let end = of_turn.map_or(deadlines.workload, |end| end.min(deadlines.workload));
        let is_worth_it =
            entry.is_verified() && (entry.traffic.captured || entry.evidence.speedup >= LARGE_GAIN);
        let end = if is_worth_it { end } else { end.min(options.clock.now() + MIN_FOR_LITERALS) };
        outcome.executions += judge_literals(backend, entry, options, end)?;
        outcome.warnings.extend_from_slice(&entry.warnings[known..]);
        Ok(())
    });
    if let Err(error) = ended {
        conclude_early(&mut outcome, error)?;
    }
    let kept_ms = outcome.default_ms.filter(|_| outcome.status == Status::Kept);
    if let Some(problem) = kept_ms.and_then(|ms| values_too_light(&statement.traffic, ms)) {
        outcome.warnings.push(Warning::new(WarningCode::MadeUpValues, problem.to_string()));
        (outcome.reason, outcome.bottleneck) = (Some(problem.cause), None);
    }
    let lockable = options.lockable_fixes(&outcome);
    let [rewrite, steering] = [true, false]
        .map(|wanted| lockable.iter().find(|it| it.rewrite.is_some() == wanted).copied());
    let mut warnings = Vec::from_iter(lock_harm.as_ref().map(|harm| {
        let message = format!(
            "the lock's earlier plan {harm}, and is now marked as harmful; run check --retire"
        );
        Warning::new(WarningCode::HarmsValue, message)
    }));
    if outcome.was_measured() && options.fixes.steering && lock_harm.is_none() {
        warnings.extend(locked.steering.and_then(|old| of_lock("plan", old, steering)));
    }
    if outcome.was_measured() && options.fixes.rewrite {
        warnings.extend(locked.rewrite.and_then(|old| of_lock("rewrite", old, rewrite)));
    }
    outcome.warnings.extend(warnings);
    Ok(Conclusion { outcome, lock_does_harm: lock_harm.is_some() })
}

/// What to know of the lock's earlier fix of this kind.
fn of_lock(kind: &str, old: &Entry, new: Option<&Entry>) -> Option<Warning> {
    let Some(new) = new else {
        let message = format!(
            "the lock keeps an earlier {kind} that this run did not confirm; \
             delete its entry if it is no longer wanted"
        );
        return Some(Warning::new(WarningCode::LockNotConfirmed, message));
    };
    let watched = old.constraints_beyond(new).iter().join(" and ");
    if !watched.is_empty() {
        let message = format!(
            "the lock keeps its earlier rewrite, which is valid only while {watched}; once that \
             text is in use nowhere, delete its entry and tune again to lock the new one"
        );
        return Some(Warning::new(WarningCode::LockNotConfirmed, message));
    }
    let elsewhere = &old.environment.database;
    let message = format!("this replaces the lock's {kind} that was proven on {elsewhere}");
    (!old.is_proven_on(&new.environment)).then(|| Warning::new(WarningCode::LockReplaced, message))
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
            (Status::Unfinished, problem, None)
        }
        fatal => return Err(fatal),
    };
    outcome.conclude(status, problem.at(outcome.statement.place(offset)));
    Ok(())
}
