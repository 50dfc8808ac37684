//! Tells whether a server can be trusted to measure: how often a statement seems to differ from itself.

use std::time::Duration;

use itertools::Itertools;
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_measure::calibration::{RUNS, min_pairs, noop_error_rate};
use planwright_measure::{Warmth, median, percentile, settle};
use planwright_model::backend::{Backend, BackendError, Variant};
use planwright_model::statement::Statement;
use planwright_store::calibrate::{CalibrationResult, Cause, NOISY, Noise};

use crate::options::ms;
use crate::plans::footprint;
use crate::{Stage, TuneError, Watcher};

/// Below this, the round trip and the scheduler are much of the time.
const SHORT_MS: f64 = 1.0;

/// Each statement runs with its first sample.
pub fn calibrate(
    backend: &mut dyn Backend,
    statements: &[Statement],
    timeout: Duration,
    watcher: &mut dyn Watcher,
) -> Result<CalibrationResult, TuneError> {
    let mut queries = Vec::new();
    for statement in statements {
        watcher.stage(statement, Stage::MeasuringDefault);
        let noise = measure(backend, statement, timeout).or_else(|error| {
            let is_obstructed = matches!(error, BackendError::Obstructed(_));
            let problem = Some(error.of_statement()?);
            Ok::<_, TuneError>(Noise { problem, is_obstructed, ..Noise::default() })
        })?;
        let rate = noise.noop_error_rate.map(|rate| format!("{:.1}%", 100.0 * rate));
        watcher.passed(&statement.name, rate.as_deref().unwrap_or("not measured"));
        queries.push(Noise { name: statement.name.clone(), ..noise });
    }
    let rates = queries.iter().filter_map(|it| it.noop_error_rate).collect_vec();
    let mean = (!rates.is_empty()).then(|| rates.iter().sum::<f64>() / rates.len() as f64);
    let noisy = queries.iter().filter(|it| it.noop_error_rate > Some(NOISY));
    let causes = noisy.flat_map(|it| &it.causes).counts().into_iter().sorted();
    Ok(CalibrationResult {
        mean_noop_error_rate: mean,
        p90_noop_error_rate: percentile(rates, 0.9),
        pairs: mean.map(min_pairs),
        causes: causes.map(|(&cause, statements)| warning(cause, statements)).collect(),
        queries,
    })
}

fn measure(
    backend: &mut dyn Backend,
    statement: &Statement,
    timeout: Duration,
) -> Result<Noise, BackendError> {
    statement.defect.clone().map_or(Ok(()), |problem| Err(BackendError::from(problem)))?;
    let (variant, sample) = (Variant::as_written(statement), &statement.samples[0]);
    let timed_out = || {
        BackendError::Obstructed(Problem::new("the statement hit the timeout", "raise --timeout"))
    };
    let load_before = backend.other_load()?;
    let mut session = backend.open(statement)?;
    session.time(&variant, sample, timeout)?.ok_or_else(timed_out)?;
    let warmth = settle(|| session.observe(&variant, sample, timeout).map(footprint))?;
    let plan = session.explain(&variant, sample)?;
    let runs =
        (0..RUNS).map(|_| session.time(&variant, sample, timeout)?.map(ms).ok_or_else(timed_out));
    let times_ms: Vec<f64> = runs.try_collect()?;
    drop(session);
    let median_ms = median(times_ms.iter().copied());
    let seen = [
        (warmth == Warmth::NotResident, Cause::NotResident),
        (
            warmth == Warmth::Unsettled || load_before.max(backend.other_load()?) > Some(0),
            Cause::OtherLoad,
        ),
        (plan.jit, Cause::Jit),
        (plan.workers() > 0, Cause::ParallelWorkers),
        (median_ms < Some(SHORT_MS), Cause::TooShort),
    ];
    let mut causes = seen.into_iter().filter(|it| it.0).map(|it| it.1).collect_vec();
    let noop_error_rate = noop_error_rate(&times_ms);
    if causes.is_empty() && noop_error_rate > Some(NOISY) {
        causes.push(Cause::Machine);
    }
    Ok(Noise { median_ms, noop_error_rate, times_ms, causes, ..Noise::default() })
}

fn warning(cause: Cause, statements: usize) -> Warning {
    let (code, next) = match cause {
        Cause::NotResident => {
            (WarningCode::NotResident, "raise shared_buffers until the tables fit")
        }
        Cause::OtherLoad => (WarningCode::OtherLoad, "measure on a replica, or at a quiet hour"),
        Cause::Jit => (WarningCode::Jit, "turn jit off, if the application can do without"),
        Cause::ParallelWorkers => (WarningCode::ParallelWorkers, "leave cores free for them"),
        Cause::TooShort => (WarningCode::TooShort, "measure from the server's own machine"),
        Cause::Machine => {
            (WarningCode::Machine, "look for other processes, shared cores and frequency scaling")
        }
    };
    let plural = if statements == 1 { "" } else { "s" };
    let message = format!("{}, in {statements} noisy statement{plural}; {next}", cause.words());
    Warning::new(code, message)
}
