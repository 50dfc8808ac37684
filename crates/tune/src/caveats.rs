//! What to know before deploying a plan that won.

use planwright_measure::Warmth;
use planwright_plan::backend::Probe;
use planwright_plan::problem::Warning;
use planwright_plan::statement::Sample;
use planwright_store::Entry;

use crate::TuneError;
use crate::episode::{DEFAULT, Episode, TrialId, rejection};
use crate::evidence::Win;
use crate::options::ms;

/// A value is harmed if its best hinted run takes this multiple of its best default run, and this
/// much more.
const HARM: (f64, f64) = (1.5, 0.5);
const PROBE_PAIRS: usize = 3;
/// A probe's run is cut off at this multiple of what it is held against, and this much more.
const PROBE_LIMIT: (f64, f64) = (3.0, 200.0);
const LONGEST_SHOWN: usize = 60;

pub(crate) fn rows_may_vary(reasons: &[String]) -> Option<Warning> {
    (!reasons.is_empty()).then(|| Warning::new("rows_may_vary", reasons.join(". ")))
}

pub(crate) fn no_rows() -> Warning {
    Warning::new(
        "no_rows",
        "no rows came back, so equal results say little; tune with values that match",
    )
}

pub(crate) fn of_win(
    episode: &mut Episode,
    winner: TrialId,
    win: &Win,
) -> Result<Vec<Warning>, TuneError> {
    let (statement, variant) = (episode.statement, episode.variant(winner, episode.case.generic));
    let mut warnings = Vec::from_iter(rows_may_vary(&episode.analysis().may_vary));
    warnings.extend(episode.session.deployment_warnings(&variant, episode.sample())?);
    let mut warn_if = |holds: bool, code: &str, message: &str| {
        warnings.extend(holds.then(|| Warning::new(code, message)));
    };
    let workers = |trial: TrialId| episode.trials()[trial].planned.plan().workers();
    let was = |warmth| win.heats[0].race.as_ref().is_some_and(|race| race.warmth.contains(&warmth));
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
        variant.generic,
        "generic_plan",
        "the win is over the generic plan, which a prepared statement gets from its sixth call on; \
         a client that does not prepare gains less or nothing",
    );
    warn_if(
        was(Warmth::NotResident),
        "not_resident",
        "the data does not stay in the database's cache, so the times depend on the disk",
    );
    warn_if(
        was(Warmth::Unsettled),
        "unsettled",
        "the pages read kept changing during warm-up; other work may share the server",
    );
    warn_if(
        win.rows.is_none(),
        Entry::UNVERIFIED,
        "the default plan timed out, so the rows were not compared and the speed-up is a lower \
         bound; raise --timeout, since only --lock-unverified locks such a plan",
    );
    warnings.extend((win.rows == Some(0)).then(no_rows));
    if statement.has_parameters() {
        for probe in rejection(episode.session.probes())?.unwrap_or_default() {
            warnings.extend(harmed_value(episode, winner, &probe)?);
        }
    }
    Ok(warnings)
}

/// Tries the probe's value in the episode's sample.
fn harmed_value(
    episode: &mut Episode,
    winner: TrialId,
    probe: &Probe,
) -> Result<Option<Warning>, TuneError> {
    let mut values: Sample = episode.sample().clone();
    values[probe.parameter] = Some(probe.value.clone());
    // The value may not suit the parameter's type.
    if episode.statement.samples.contains(&values)
        || rejection(episode.is_unchanged(winner, &values, false))? != Ok(false)
    {
        return Ok(None);
    }
    let (mut default_ms, mut hinted_ms, mut is_cut_off) = (f64::INFINITY, f64::INFINITY, true);
    let searched_ms = episode.default_ms();
    for _ in 0..PROBE_PAIRS {
        let mut time = |trial, against_ms: f64| {
            let limit = episode.limit(PROBE_LIMIT.0 * against_ms + PROBE_LIMIT.1);
            let time =
                rejection(episode.session.time(&episode.variant(trial, false), &values, limit))?;
            Ok::<_, TuneError>(time.ok().flatten().map(ms).ok_or(ms(limit)))
        };
        let Ok(run_ms) = time(DEFAULT, searched_ms)? else { return Ok(None) };
        default_ms = default_ms.min(run_ms);
        let hinted = time(winner, default_ms)?;
        is_cut_off &= hinted.is_err();
        hinted_ms = hinted_ms.min(hinted.unwrap_or_else(|limit_ms| limit_ms));
        if hinted_ms <= HARM.0 * default_ms + HARM.1 {
            return Ok(None);
        }
    }
    let shown: String = probe.value.chars().take(LONGEST_SHOWN).collect();
    let message = format!(
        "with ${} = {shown:?}, {}, the plan takes {}{hinted_ms:.1} ms instead of {default_ms:.1} ms; \
         if the application sends such values, add one as a sample",
        probe.parameter + 1,
        probe.what,
        if is_cut_off { "over " } else { "" },
    );
    Ok(Some(Warning::new("harms_value", message)))
}
