//! What to know before deploying a plan that won.

use std::collections::BTreeSet;

use itertools::Itertools;
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_measure::Warmth;
use planwright_model::traffic::{Sent, Traffic, Values};
use planwright_store::Load;

use crate::TuneError;
use crate::episode::{DEFAULT, Episode, TrialId};
use crate::evidence::Win;
use crate::probing::Gap;

pub fn rows_may_vary(reasons: &[String]) -> Option<Warning> {
    (!reasons.is_empty()).then(|| Warning::new(WarningCode::RowsMayVary, reasons.join(". ")))
}

pub fn no_rows() -> Warning {
    Warning::new(
        WarningCode::NoRows,
        "no rows came back, so equal results say little; tune with values that match",
    )
}

/// With the recorded mean, beside which the default's time shows how well the values fit.
fn made_up_values(traffic: &Traffic) -> Warning {
    let mean = traffic.recorded_ms();
    let mean = mean.map(|ms| format!(", which took {ms:.1} ms on average,")).unwrap_or_default();
    let message = format!(
        "its values and constants are made up, so the application's calls{mean} may gain more or \
         less, and its text is not the application's; to prove it on real ones, capture from a log"
    );
    Warning::new(WarningCode::MadeUpValues, message)
}

/// For a statement without a fix, if its made-up values are far lighter than the application's.
pub fn values_too_light(traffic: &Traffic, default_ms: f64) -> Option<Problem> {
    const FAR: f64 = 10.0;
    const MIN_MS: f64 = 2.0;
    let recorded = traffic.recorded_ms().filter(|_| traffic.values == Values::MadeUp)?;
    (recorded > MIN_MS.max(FAR * default_ms)).then(|| {
        let cause = format!("the made-up values miss what takes its calls {recorded:.0} ms");
        Problem::new(cause, "capture from a log, which has the real values")
    })
}

pub fn of_win(
    episode: &mut Episode,
    winner: TrialId,
    win: &Win,
    load: Option<Load>,
) -> Result<Vec<Warning>, TuneError> {
    let (statement, variant) = (episode.statement, episode.variant(winner, episode.case.generic));
    let is_rewrite = episode.trials()[winner].planned.rewrite().is_some();
    let mut warnings = Vec::from_iter(rows_may_vary(&episode.analysis().may_vary));
    warnings.extend(episode.session.deployment_warnings(&variant, episode.sample())?);
    let is_made_up = statement.traffic.values == Values::MadeUp;
    warnings.extend(is_made_up.then(|| made_up_values(&statement.traffic)));
    let mut warn_if = |holds: bool, code: WarningCode, message: &str| {
        warnings.extend(holds.then(|| Warning::new(code, message)));
    };
    let workers = |trial: TrialId| episode.trials()[trial].planned.plan().workers();
    let was =
        |warmth| win.results[0].race.as_ref().is_some_and(|race| race.warmth.contains(&warmth));
    let uses =
        format!("the plan uses {} parallel workers, not {}", workers(winner), workers(DEFAULT));
    warn_if(workers(winner) > workers(DEFAULT), WarningCode::MoreCores, &uses);
    warn_if(
        workers(winner) < workers(DEFAULT) && episode.options.allow_parallel,
        WarningCode::FewerCores,
        &format!("{uses}, so it may lose when more cores are free"),
    );
    warn_if(
        statement.has_parameters() && statement.samples.len() == 1 && !is_made_up,
        WarningCode::SingleSample,
        "the speed-up rests on one sample; add more '-- params:' lines",
    );
    warn_if(
        variant.generic && statement.traffic.sent != Sent::Prepared,
        WarningCode::GenericPlan,
        "the win is over the generic plan, which a prepared statement gets from its sixth call on; \
         a call that is not prepared gains less or nothing",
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
        win.rows.is_none() && !is_rewrite,
        WarningCode::RowsNotCompared,
        "the default plan timed out, so the rows were not compared and the speed-up is a lower \
         bound; raise --timeout, since only --lock-unverified locks such a plan",
    );
    if win.rows.is_none() && is_rewrite {
        let (samples, matched) = (statement.samples.len(), BTreeSet::new());
        warnings.push(rewrite_not_compared(samples, &win.uncompared, &matched));
    }
    warnings.extend((win.rows == Some(0)).then(no_rows));
    warnings.extend(win.gap.map(not_judged));
    let next = if variant.changes.is_empty() {
        "check --race takes it again"
    } else {
        "tune again at a quiet hour"
    };
    warnings.extend(load.filter(Load::is_busy).map(|it| under_load(it, next)));
    Ok(warnings)
}

/// Of the `uncompared` samples, a steered plan of the original text gave the rewrite's rows on `matched`.
pub(crate) fn rewrite_not_compared(
    samples: usize,
    uncompared: &BTreeSet<usize>,
    matched: &BTreeSet<usize>,
) -> Warning {
    let on = |some: &BTreeSet<usize>| {
        let list = some.iter().map(|sample| sample + 1).join(", ");
        match some.len() {
            _ if samples == 1 => String::new(),
            1 => format!(" on sample {list}"),
            _ => format!(" on samples {list}"),
        }
    };
    let mut parts = vec![format!(
        "the default plan timed out{}, so the rewrite's rows were not compared with that plan's, \
         and the speed-up is a lower bound",
        on(uncompared)
    )];
    if uncompared.len() < samples {
        parts.push("on the other samples they were the same".to_owned());
    }
    parts.push(match matched.is_empty() {
        true => "only its rules' conditions show that it gives the same result".to_owned(),
        false => format!("a steered plan of the original text gave the same rows{}", on(matched)),
    });
    parts.push("raise --timeout, since only --lock-unverified locks such a rewrite".to_owned());
    Warning::new(WarningCode::RowsNotCompared, parts.join("; "))
}

fn not_judged(gap: Gap) -> Warning {
    let message = match gap {
        Gap::NoValues(parameter) => format!(
            "no other values were found for ${}, so only the samples were judged; ANALYZE its \
             table, or compare it with a column",
            parameter + 1
        ),
        Gap::Timeout => {
            "with some other values both plans timed out, so those were not judged; raise --timeout"
                .to_owned()
        }
        Gap::RowsNotCompared => {
            "with some other values the default plan took too long to give its rows, so those \
             were not judged"
                .to_owned()
        }
        Gap::OutOfTime => "other values take so long that not all of them were judged".to_owned(),
    };
    Warning::new(WarningCode::ValuesNotJudged, message)
}

pub(crate) fn under_load(load: Load, next: &str) -> Warning {
    let others = match (load.processes, load.cores) {
        (Some(busy), Some(cores)) if load.fills_machine() => {
            format!("other processes wanted {busy} of the machine's {cores} cores")
        }
        _ => format!("{} of the server's other sessions were at work", load.sessions.unwrap_or(0)),
    };
    let message = format!("the proof was taken under load: {others}; {next}");
    Warning::new(WarningCode::UnderLoad, message)
}
