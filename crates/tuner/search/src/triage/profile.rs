//! Gives an episode a counted run of its default plan, with as few further runs as possible.

use planwright_proof::TuneError;
use planwright_proof::caveats::{no_rows, rows_may_vary};
use planwright_proof::episode::{DEFAULT, Episode};
use planwright_proof::options::ms;
use planwright_store::{Outcome, Status};

use super::{FirstRun, bottleneck, waste};

// The values are guesses.

/// The search would count the rows of a plan this quick anyway.
const CHEAP_MS: f64 = 300.0;
/// Timing each node takes a run at most this multiple of its time, and this much more.
const OVERHEAD: f64 = 3.0;
const OVERHEAD_MS: f64 = 50.0;
/// A run that only explains a result may take this share of the time left.
const EXPLAINING_SHARE: f64 = 0.05;
/// Once a statement has a fix, only a default this quick is run for that.
const TUNED_MS: f64 = 2000.0;

/// Hands the episode the first look's plan, or else a new one if that is cheap.
pub(crate) fn begin_with(episode: &mut Episode, first_run: &FirstRun) -> Result<(), TuneError> {
    let skipped = if episode.case.generic { episode.statement.samples.len() } else { 0 };
    if let Some(plan) = first_run.plans.get(skipped + episode.case.sample) {
        episode.keep_observed(DEFAULT, plan)?;
    }
    let is_counted = episode.trials()[DEFAULT].planned.plan().root.observed.is_some();
    if !is_counted && episode.default_ms() < CHEAP_MS { profile(episode) } else { Ok(()) }
}

/// Keeps a statement that has nothing to gain, and tells whether it did.
pub(crate) fn conclude_if_too_quick(episode: &Episode, outcome: &mut Outcome) -> bool {
    let plan = episode.trials()[DEFAULT].planned.plan();
    // The server's own times leave out the round trip, and the client's those of a cold first run.
    let server_ms = plan.run_ms().map_or(f64::INFINITY, |run_ms| run_ms + plan.planning_ms);
    let run_ms = episode.default_ms().min(server_ms);
    let is_too_quick = !episode.analysis().volatile && waste::is_too_quick(plan, run_ms);
    if is_too_quick {
        outcome.default_ms = Some(episode.mean_default_ms());
        outcome.reason = Some("too quick to gain".to_owned());
        outcome.warnings.extend(rows_may_vary(&episode.analysis().may_vary));
        outcome.warnings.extend((plan.root.rows_returned() == 0.0).then(no_rows));
    }
    is_too_quick
}

/// Has the default's rows counted for the report, and says where a kept statement's time goes.
pub(crate) fn explain_default(
    episode: &mut Episode,
    outcome: &mut Outcome,
) -> Result<(), TuneError> {
    let (plan, default_ms) = (episode.trials()[DEFAULT].planned.plan(), episode.default_ms());
    let is_wanted = match outcome.status {
        // Counted rows miss the time that goes into functions and expressions.
        Status::Kept => {
            !plan.is_timed() && (plan.root.observed.is_none() || default_ms >= CHEAP_MS)
        }
        Status::Tuned => plan.root.observed.is_none() && default_ms < TUNED_MS,
        _ => false,
    };
    if is_wanted && default_ms <= EXPLAINING_SHARE * ms(episode.deadlines.time_left()) {
        profile(episode)?;
    }
    if matches!(outcome.status, Status::Kept | Status::Unfinished) {
        let plan = episode.trials()[DEFAULT].planned.plan();
        outcome.bottleneck = bottleneck::in_words(plan, &episode.analysis().graph);
    }
    Ok(())
}

/// The statement can do without it, so only an error that ends the whole run is passed on.
fn profile(episode: &mut Episode) -> Result<(), TuneError> {
    if episode.default_timed_out(episode.case) {
        return Ok(());
    }
    let variant = episode.variant(DEFAULT, episode.case.generic);
    let limit = episode.limit(OVERHEAD * episode.default_ms() + OVERHEAD_MS);
    match episode.session.profile(&variant, episode.sample(), limit) {
        Ok(plan) => plan.map_or(Ok(()), |plan| episode.keep_observed(DEFAULT, &plan)),
        Err(error) => TuneError::from(error).of_statement().map(drop),
    }
}
