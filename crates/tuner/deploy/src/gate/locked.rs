//! What to do with a locked plan once the candidate takes over.

use planwright_measure::median;
use planwright_model::backend::{Backend, BackendError};
use planwright_proof::options::ms;
use planwright_proof::rerun::{Rerun, rerun};
use planwright_proof::{Options, TuneError, Watcher};
use planwright_store::Entry;
use planwright_store::gate::{Advice, LockAdvice};

use super::Setup;

const RUNS: usize = 5;

/// The second part is true if the plan gives other rows on the candidate.
pub(super) fn advise(
    [baseline, candidate]: &mut [Box<dyn Backend>; 2],
    entry: &Entry,
    Setup { options, tolerance, .. }: Setup,
    watcher: &mut dyn Watcher,
) -> Result<(LockAdvice, bool), TuneError> {
    let advised = |advice, reason: String| LockAdvice { advice, reason };
    let fix = if entry.rewrite.is_some() { "rewrite" } else { "plan" };
    let (cause, unhinted_ms) = match rerun(&mut **candidate, entry, options, watcher) {
        Ok((Rerun::Wins(new), _)) => {
            let speedup = new.evidence.speedup;
            let reason = format!("the locked {fix} is {speedup:.2}x faster than the default");
            return Ok((advised(Advice::Keep, reason), false));
        }
        Ok((Rerun::Different(cause), _)) => return Ok((advised(Advice::Retire, cause), true)),
        Ok((Rerun::Needless(cause) | Rerun::Unclear(cause) | Rerun::Harmful(cause), ms)) => {
            (cause, ms)
        }
        Err(error) => return Ok((advised(Advice::Retune, error.of_statement()?.cause), false)),
    };
    let (advice, reason) = match hinted_ms(&mut **baseline, entry, options) {
        Ok(hinted_ms) if !tolerance.is_exceeded(hinted_ms, unhinted_ms) => (
            Advice::Retire,
            format!("{cause}; the candidate needs no {} to match the baseline", noun(entry)),
        ),
        Ok(hinted_ms) => {
            let times = format!("{unhinted_ms:.1} ms where that {fix} took {hinted_ms:.1} ms");
            (Advice::Retune, format!("{cause}, and the default takes {times}"))
        }
        Err(error) => error.of_statement().map(|_| (Advice::Retune, cause))?,
    };
    Ok((advised(advice, reason), false))
}

pub(super) fn noun(entry: &Entry) -> &'static str {
    if entry.rewrite.is_some() { "rewrite" } else { "hint" }
}

/// For a statement with several fixes. The first that is not to be kept sets the advice.
pub(super) fn together(one: LockAdvice, other: LockAdvice) -> LockAdvice {
    let advice = if one.advice == Advice::Keep { other.advice } else { one.advice };
    LockAdvice { advice, reason: format!("{}; {}", one.reason, other.reason) }
}

/// The mean over the samples.
fn hinted_ms(
    backend: &mut dyn Backend,
    entry: &Entry,
    options: Options,
) -> Result<f64, BackendError> {
    let (statement, variant, mut total_ms) = (entry.statement(), entry.variant(), 0.0);
    let mut session = backend.open(&statement)?;
    session.open(&entry.fix())?;
    for sample in &entry.samples {
        let runs = (0..RUNS).map(|_| {
            Ok(ms(session.time(&variant, sample, options.timeout)?.unwrap_or(options.timeout)))
        });
        total_ms += median(runs.collect::<Result<Vec<_>, BackendError>>()?).unwrap_or_default();
    }
    Ok(total_ms / entry.samples.len() as f64)
}
