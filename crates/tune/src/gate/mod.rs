//! Compares a candidate database with a baseline, before an upgrade, a migration or a release.

mod bout;
mod crowd;
mod locked;
mod sides;

use std::time::Duration;

use planwright_measure::{Arm, Tolerance};
use planwright_plan::backend::{Backend, BackendError};
use planwright_plan::problem::Problem;
use planwright_plan::statement::Statement;
use planwright_store::Lock;
use planwright_store::gate::{Compared, Gated, RowsAre};

use self::bout::{Bout, on};
use crate::{Options, Stage, TuneError, Watcher};

/// The error rate is for the whole workload.
const TOLERANCE: Tolerance = Tolerance { factor: 1.1, ms: 0.5, error_rate: 0.001 };

/// Gives a new connection each time.
pub type Opener<'a> = &'a (dyn Fn() -> Result<Box<dyn Backend>, BackendError> + Sync);

#[derive(Debug, Clone, Copy)]
struct Terms {
    timeout: Duration,
    clients: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum GateError {
    /// The two cannot be compared.
    #[error(transparent)]
    Mismatched(Problem),
    /// One changed during the run.
    #[error(transparent)]
    Unsteady(Problem),
    #[error(transparent)]
    Tune(#[from] TuneError),
}

/// The baseline comes first.
pub fn gate(
    openers: [Opener; 2],
    statements: &[Statement],
    lock: Option<&Lock>,
    (options, clients): (Options, usize),
    watcher: &mut dyn Watcher,
) -> Result<Gated, GateError> {
    let open = |arm: Arm| openers[arm.index()]().map_err(|error| TuneError::from(on(arm, error)));
    let survey = |arm| sides::survey(&mut *open(arm)?, statements);
    let before = [survey(Arm::Baseline)?, survey(Arm::Candidate)?];
    sides::require_two(&before).map_err(GateError::Mismatched)?;

    let (mut baseline, mut candidate) = (open(Arm::Baseline)?, open(Arm::Candidate)?);
    let samples: usize = statements.iter().map(|statement| statement.samples.len()).sum();
    let tolerance =
        Tolerance { error_rate: TOLERANCE.error_rate / samples.max(1) as f64, ..TOLERANCE };
    let terms = Terms { timeout: options.timeout, clients };
    let entries = lock.map(|lock| lock.entries_for(baseline.environment())).unwrap_or_default();
    let changed_tables = &sides::differing(&before[0], &before[1]);
    let judge = |baseline: &mut dyn Backend, candidate: &mut dyn Backend, statement: &Statement| {
        let mut judge = || {
            statement
                .defect
                .clone()
                .map_or(Ok(()), |problem| Err(BackendError::Refused(problem)))?;
            let mut first = baseline.open(statement).map_err(|error| on(Arm::Baseline, error))?;
            let mut second =
                candidate.open(statement).map_err(|error| on(Arm::Candidate, error))?;
            let sessions = [&mut *first, &mut *second];
            Bout { statement, sessions, openers, terms, tolerance, changed_tables }.judge()
        };
        let mut compared = judge().or_else(|error| {
            let problem = Some(TuneError::from(error).of_statement()?);
            Ok::<_, TuneError>(Compared { rows: RowsAre::Error, problem, ..Compared::default() })
        })?;
        compared.trace.sql.clone_from(&statement.sql);
        Ok::<_, TuneError>(compared)
    };
    let mut queries = Vec::new();
    for statement in statements {
        watcher.stage(statement, Stage::Verifying);
        let mut compared = judge(&mut *baseline, &mut *candidate, statement)?;
        let key = statement.key();
        let entry = entries.iter().find(|entry| entry.key == key);
        if let Some(entry) = entry.filter(|_| compared.rows != RowsAre::Error) {
            let backends = [&mut *baseline as &mut dyn Backend, &mut *candidate];
            let (advice, differs) = locked::advise(backends, entry, (options, tolerance), watcher)?;
            if differs {
                compared.rows = RowsAre::Different;
                compared.problem =
                    Some(Problem::new(&advice.reason, "take the hint out before the change"));
            } else if !compared.fails() {
                // The application runs the statement with its hint, so that must pass too.
                let hinted = Statement { sql: entry.tuned_sql(), ..statement.clone() };
                let mut hinted = judge(&mut *baseline, &mut *candidate, &hinted)?;
                hinted.problem.get_or_insert_with(|| {
                    Problem::new(
                        "these times are with its locked hint",
                        "follow the advice on that",
                    )
                });
                compared = if hinted.fails() { hinted } else { compared };
            }
            compared.lock = Some(advice);
        }
        watcher.passed(&statement.name, if compared.fails() { "fails" } else { "passes" });
        queries.push(Compared { name: statement.name.clone(), ..compared });
    }

    for (arm, name) in Arm::BOTH.into_iter().zip(["baseline", "candidate"]) {
        sides::require_unchanged(name, &before[arm.index()], &survey(arm)?)
            .map_err(GateError::Unsteady)?;
    }
    let mut warnings = sides::warnings(&before);
    warnings.extend(sides::lost_hints([&mut *baseline, &mut *candidate])?);
    let [baseline, candidate] = before;
    Ok(Gated {
        passed: !queries.iter().any(Compared::fails),
        queries,
        warnings,
        clients,
        baseline,
        candidate,
    })
}
