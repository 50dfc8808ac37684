//! Takes one statement from its safety check to its outcome.

use planwright_measure::{Arm, Race, TIE, Verdict, Warmth};
use planwright_plan::backend::{Backend, BackendError, Environment};
use planwright_plan::problem::{Problem, Warning};
use planwright_plan::statement::statement_key;
use planwright_store::{Entry, Evidence, Outcome, Status, now};

use crate::episode::{DEFAULT, Episode, TrialId};
use crate::journal::{Journal, Stage};
use crate::options::Deadlines;
use crate::proof::{Proof, differs_from_itself, prove};
use crate::schedule::Glance;
use crate::search::{Experience, search};
use crate::{Options, TuneError, change};

/// A smaller saving is lost in the round trip, and is not worth a hint.
const LEAST_SAVING_MS: f64 = 0.1;

/// An error ends the whole run. `locked` is the lock's entry for the statement.
pub(crate) fn judge(
    backend: &mut dyn Backend,
    journal: &mut Journal,
    locked: Option<&Entry>,
    options: Options,
    (deadlines, glance): (Deadlines, Glance),
    experience: &mut Experience,
) -> Result<Outcome, TuneError> {
    let statement = journal.statement;
    let environment = backend.environment().clone();
    let mut outcome = Outcome::new(statement, Status::Kept);
    journal.stage(Stage::Checking);
    outcome.executions = glance.executions;
    let opened = match glance.setback {
        Some(error) => Err(error.into()),
        None if deadlines.time_left().is_zero() => Err(TuneError::OutOfTime),
        None => backend.open(statement).map_err(TuneError::from),
    };
    let ended = opened.and_then(|mut session| {
        let ended =
            Episode::start(&mut *session, journal, options, deadlines).and_then(|mut episode| {
                let ended =
                    search_and_prove(&mut episode, experience, locked, environment, &mut outcome);
                outcome.plans = episode.trials().len() as u32;
                ended
            });
        outcome.executions += session.executions();
        ended
    });
    if let Err(error) = ended {
        conclude_early(&mut outcome, error)?;
    }
    let lockable = options.lockable(&outcome).map(|entry| entry.environment.database.clone());
    if locked.is_some() && outcome.was_measured() && lockable.is_none() {
        let message = "the lock keeps an earlier plan that this run did not confirm; \
                       delete its entry if it is no longer wanted";
        outcome.warnings.push(Warning::new("lock_not_confirmed", message));
    }
    if let (Some(old), Some(new)) = (locked, lockable)
        && old.environment.database != new
    {
        let elsewhere = &old.environment.database;
        let message = format!("this replaces the lock's plan that was proven on {elsewhere}");
        outcome.warnings.push(Warning::new("lock_replaced", message));
    }
    Ok(outcome)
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
            outcome.warnings.push(Warning::new("out_of_time", problem.to_string()));
            outcome.default_ms = None;
            (Status::Kept, problem, None)
        }
        fatal => return Err(fatal),
    };
    outcome.conclude(status, problem.at(outcome.statement.place(offset)));
    Ok(())
}

pub(crate) fn rows_may_vary(reasons: &[String]) -> Option<Warning> {
    (!reasons.is_empty()).then(|| Warning::new("rows_may_vary", reasons.join(". ")))
}

fn search_and_prove(
    episode: &mut Episode,
    experience: &mut Experience,
    locked: Option<&Entry>,
    environment: Environment,
    outcome: &mut Outcome,
) -> Result<(), TuneError> {
    let default_ms = episode.default_ms[episode.sample];
    outcome.default_ms = Some(default_ms);
    outcome.warnings.extend(rows_may_vary(&episode.analysis().may_vary));
    if episode.analysis().volatile
        && let Some(difference) = differs_from_itself(episode)?
    {
        nondeterministic(outcome, format!("a second run of the same plan returned {difference}"));
        return Ok(());
    }
    let findings = search(episode, experience, locked.map(|entry| &entry.action))?;

    let (winner, timed_out) = (findings.winner, episode.default_timed_out(episode.sample));
    let default = episode.trials()[DEFAULT].planned.plan();
    let mut is_empty = default.root.observed.is_some_and(|seen| seen.rows == 0.0);
    if timed_out && winner == DEFAULT {
        return Err(
            episode.timed_out("on its default plan, and no plan that ends sooner was found")
        );
    }
    if winner == DEFAULT || default_ms - episode.best_ms() < LEAST_SAVING_MS {
        outcome.reason = Some(match episode.trials().len() - 1 {
            0 if episode.is_spent() => {
                "--budget or --time left no room for another plan".to_owned()
            }
            0 => "no other plan was found".to_owned(),
            1 => "the one other plan was no faster".to_owned(),
            others => format!("none of {others} other plans was faster"),
        });
    } else {
        match prove(episode, winner)? {
            Proof::Won { race, rows } => {
                is_empty = rows == Some(0);
                let entry = entry(episode, winner, &race, rows.unwrap_or(0), environment);
                outcome.default_ms = Some(entry.evidence.default_ms);
                outcome.warnings.extend(caveats(episode, winner, &race)?);
                outcome.warnings.extend(rows.is_none().then(unverified));
                (outcome.misestimates, outcome.advice) = (findings.misestimates, findings.advice);
                (outcome.status, outcome.entry) = (Status::Tuned, Some(Box::new(entry)));
            }
            Proof::NotFaster(_) if episode.deadlines.time_left().is_zero() => {
                return Err(TuneError::OutOfTime);
            }
            Proof::NotFaster(_) | Proof::Harms { .. } if timed_out => {
                return Err(episode.timed_out("on its default plan, and no other plan was proven"));
            }
            Proof::NotFaster(race) => outcome.reason = Some(lost_race(&race)),
            Proof::Harms { sample, race } => {
                let slowdown = 1.0 / race.estimate.speedup;
                let by =
                    if slowdown > TIE { format!("is {slowdown:.2}x") } else { "may be".to_owned() };
                let reason = format!("the best plan {by} slower on sample {}", sample + 1);
                outcome.reason = Some(reason);
            }
            Proof::Different(difference) => {
                nondeterministic(outcome, format!("a faster plan returned {difference}"));
            }
        }
    }
    if is_empty {
        let message = "no rows came back, so equal results say little; tune with values that match";
        outcome.warnings.push(Warning::new("no_rows", message));
    }
    if let Some(entry) = &mut outcome.entry {
        entry.warnings = outcome.warnings.clone();
    }
    Ok(())
}

fn unverified() -> Warning {
    let message = "the default plan timed out, so the rows were not compared and the speed-up is a lower \
                   bound; raise --timeout, since only --lock-unverified locks such a plan";
    Warning::new(Entry::UNVERIFIED, message)
}

fn nondeterministic(outcome: &mut Outcome, cause: String) {
    let known = outcome.warnings.iter().find(|warning| warning.code == "rows_may_vary");
    let next = known.map_or(
        "look for what depends on row order, such as a function's own query or rounded float sums",
        |warning| &warning.message,
    );
    let problem = Problem::new(cause, next).at(outcome.statement.place(None));
    outcome.conclude(Status::Nondeterministic, problem);
}

fn lost_race(race: &Race) -> String {
    let (speedup, pairs) = (race.estimate.speedup, race.pairs.len());
    let verdict = match race.verdict {
        Verdict::Slower => "slower",
        Verdict::Equivalent => "no faster",
        Verdict::Faster | Verdict::Inconclusive => "not clearly faster",
    };
    format!("the best plan was {verdict} in its race: {speedup:.2}x over {pairs} pairs")
}

fn entry(
    episode: &Episode,
    winner: TrialId,
    race: &Race,
    rows: u64,
    environment: Environment,
) -> Entry {
    let (statement, analysis) = (episode.statement, episode.analysis());
    let (default, trial) = (&episode.trials()[DEFAULT].planned, &episode.trials()[winner].planned);
    let raced_ms = |arm| race.median_ms(arm).unwrap_or_default();
    let mut default_ms = raced_ms(Arm::Baseline);
    if race.speedup_is_lower_bound() {
        // The race stopped the default early, so its one full run says more.
        default_ms = default_ms.max(episode.default_ms[episode.sample]);
    }
    let rounded = |value: f64| (value * 1000.0).floor() / 1000.0;
    Entry {
        name: statement.name.clone(),
        key: statement_key(&statement.sql),
        sql: statement.sql.clone(),
        hint: trial.variant().hint.clone(),
        change: change::describe(&analysis.graph, default.plan(), trial.plan(), trial.action()),
        action: trial.action().clone(),
        fingerprint: trial.plan().fingerprint(),
        parameter_types: analysis.parameter_types.clone(),
        samples: statement.samples.clone(),
        settings: trial.variant().settings.clone(),
        warnings: Vec::new(),
        evidence: Evidence {
            proven_at: now(),
            default_ms: rounded(default_ms),
            tuned_ms: rounded(raced_ms(Arm::Candidate)),
            speedup: rounded(race.estimate.speedup),
            speedup_at_least: rounded(race.estimate.at_least),
            speedup_is_lower_bound: race.speedup_is_lower_bound(),
            pairs: race.pairs.len() as u32,
            rows,
        },
        environment,
        tables: analysis.tables.clone(),
        other: Default::default(),
    }
}

/// What to know before deploying a plan that won.
fn caveats(episode: &mut Episode, winner: TrialId, race: &Race) -> Result<Vec<Warning>, TuneError> {
    let statement = episode.statement;
    let variant = episode.trials()[winner].planned.variant().clone();
    let mut warnings =
        episode.session.deployment_warnings(&variant, &statement.samples[episode.sample])?;
    let mut warn_if = |holds: bool, code: &str, message: &str| {
        warnings.extend(holds.then(|| Warning::new(code, message)));
    };
    let workers = |trial: TrialId| episode.trials()[trial].planned.plan().workers();
    warn_if(
        workers(winner) > workers(DEFAULT),
        "more_cores",
        &format!("the plan uses {} parallel workers, not {}", workers(winner), workers(DEFAULT)),
    );
    warn_if(
        statement.has_parameters() && statement.samples.len() == 1,
        "single_sample",
        "the win rests on one sample, and other values may be harmed; add more '-- params:' lines",
    );
    warn_if(
        race.warmth.contains(&Warmth::NotResident),
        "not_resident",
        "the data does not stay in the database's cache, so the times depend on the disk",
    );
    warn_if(
        race.warmth.contains(&Warmth::Unsettled),
        "unsettled",
        "the pages read kept changing during warm-up; other work may share the server",
    );
    Ok(warnings)
}
