//! What to know before deploying a plan that won.

use planwright_measure::Warmth;
use planwright_plan::problem::{Warning, WarningCode};

use crate::TuneError;
use crate::episode::{DEFAULT, Episode, TrialId};
use crate::evidence::Win;
use crate::probing::Prober;

pub(crate) fn rows_may_vary(reasons: &[String]) -> Option<Warning> {
    (!reasons.is_empty()).then(|| Warning::new(WarningCode::RowsMayVary, reasons.join(". ")))
}

pub(crate) fn no_rows() -> Warning {
    Warning::new(
        WarningCode::NoRows,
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
    let mut warn_if = |holds: bool, code: WarningCode, message: &str| {
        warnings.extend(holds.then(|| Warning::new(code, message)));
    };
    let workers = |trial: TrialId| episode.trials()[trial].planned.plan().workers();
    let was = |warmth| win.heats[0].race.as_ref().is_some_and(|race| race.warmth.contains(&warmth));
    warn_if(
        workers(winner) > workers(DEFAULT),
        WarningCode::MoreCores,
        &format!("the plan uses {} parallel workers, not {}", workers(winner), workers(DEFAULT)),
    );
    warn_if(
        statement.has_parameters() && statement.samples.len() == 1,
        WarningCode::SingleSample,
        "the win rests on one sample, and other values may be harmed; add more '-- params:' lines",
    );
    warn_if(
        variant.generic,
        WarningCode::GenericPlan,
        "the win is over the generic plan, which a prepared statement gets from its sixth call on; \
         a client that does not prepare gains less or nothing",
    );
    warn_if(
        was(Warmth::NotResident),
        WarningCode::NotResident,
        "the data does not stay in the database's cache, so the times depend on the disk",
    );
    warn_if(
        was(Warmth::Unsettled),
        WarningCode::Unsettled,
        "the pages read kept changing during warm-up; other work may share the server",
    );
    warn_if(
        win.rows.is_none(),
        WarningCode::RowsNotCompared,
        "the default plan timed out, so the rows were not compared and the speed-up is a lower \
         bound; raise --timeout, since only --lock-unverified locks such a plan",
    );
    warnings.extend((win.rows == Some(0)).then(no_rows));
    if statement.has_parameters() {
        let arms = [DEFAULT, winner].map(|trial| episode.variant(trial, false));
        let (sample, expected_ms) = (episode.sample(), episode.default_ms());
        let timeout = episode.limit(f64::INFINITY);
        let prober = Prober { session: episode.session, arms, expected_ms, timeout };
        warnings.extend(prober.of_parameters(sample, &statement.samples)?);
    }
    Ok(warnings)
}
