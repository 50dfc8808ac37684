//! Whether a win may rest on another number of parallel workers.
//!
//! What a worker is worth depends on the cores that are free, so such a win comes and goes with the
//! server's load. The user must allow it.

use planwright_measure::TIE;
use planwright_model::backend::{Runner, Session, Variant};
use planwright_model::statement::Sample;
use planwright_plan::action::PlanAction;
use planwright_plan::settings::{Knob, is_about_workers};
use planwright_plan::tree::Plan;

use crate::options::{from_ms, ms};
use crate::{Options, TuneError, rejection};

const PAIRS: usize = 5;
/// After this much time in the candidate, there are no more pairs.
const ENOUGH_MS: f64 = 600.0;

/// Whether the candidate needs `--allow-parallel` for these values.
///
/// A better plan often needs no workers, as when an index replaces a parallel scan. That win is
/// sound if the plan would still be faster with a free core for each of the default's workers.
/// Another text may get more workers from the planner, if it would also be faster without any.
pub fn rests_on_workers(
    session: &mut dyn Session,
    arms: &[Variant; 2],
    values: &Sample,
    options: Options,
) -> Result<bool, TuneError> {
    if options.allow_parallel {
        return Ok(false);
    }
    let (default, candidate) =
        (session.explain(&arms[0], values)?, session.explain(&arms[1], values)?);
    let (before, after) = (default.workers(), candidate.workers());
    let is_only_steered = arms[0].differs_only_in_steering(&arms[1]);
    let is_same_work = default.outline() == candidate.outline();
    if after == before || (is_only_steered && (after > before || is_same_work)) {
        return Ok(after != before);
    }
    let processes = (f64::from(before + 1) / f64::from(after + 1)).max(TIE);
    Ok(!saves_work(session, arms, values, processes, options)?)
}

/// Whether the default takes over `factor` times as long, when each runs in a single process. On a
/// busy machine, a run with workers can spend most of its time waiting for them.
fn saves_work(
    session: &mut dyn Runner,
    arms: &[Variant; 2],
    values: &Sample,
    factor: f64,
    options: Options,
) -> Result<bool, TuneError> {
    let mut time = |arm: usize, limit_ms: f64| {
        let alone = Variant { single_process: true, ..arms[arm].clone() };
        let limit = from_ms(limit_ms.min(ms(options.timeout)));
        let time = rejection(session.time(&alone, values, limit))?;
        Ok::<_, TuneError>(ms(time.ok().flatten().unwrap_or(limit)))
    };
    // Load only ever adds time, so the shortest runs are the truest.
    let (mut default_ms, mut candidate_ms) = (f64::INFINITY, f64::INFINITY);
    for pair in 1..=PAIRS {
        candidate_ms = candidate_ms.min(time(1, f64::INFINITY)?);
        default_ms = default_ms.min(time(0, (factor + 0.5) * candidate_ms + 5.0)?);
        if pair as f64 * candidate_ms > ENOUGH_MS {
            break;
        }
    }
    Ok(default_ms > factor * candidate_ms)
}

/// Whether the action itself is about workers. A cap at the default's number is not.
pub fn steers_workers(action: &PlanAction, default: &Plan) -> bool {
    let is_cap = |name: &str, value: String| {
        name == Knob::MaxWorkers.name() && value == default.workers().to_string()
    };
    let mut settings = action.settings.iter().filter(|it| !is_cap(it.0, it.1.to_string()));
    !action.parallel.is_empty() || settings.any(|it| is_about_workers(it.0))
}
