//! What a reader of the figures should know, each with the flag worth trying.

use planwright_base::problem::{Warning, WarningCode};
use planwright_measure::Verdict;

use super::matrix::{CellIndex, Matrix};
use super::output::DEFERRED_BYTES;
use super::runner::Observed;
use super::session::Session;
use crate::stored::{Answer, Record, Timing};

/// Starting a shell takes about a tenth of this.
const SHORT_MS: f64 = 5.0;

pub fn of_run(session: &mut Session, place: CellIndex, observed: &Observed) {
    let (settings, code) = (&session.job.matrix.settings, observed.answer.exit_code);
    if settings.ignore_failure && code != 0 {
        let label = &session.entry(place).variant;
        let message = format!("`{label}` exits with status {code}, which is ignored");
        session.warn(place.program, WarningCode::NonzeroExit, &message);
    }
    if settings.timing == Timing::Wall && observed.unfiltered_bytes > Some(DEFERRED_BYTES as u64) {
        let message = "the output is over 4 MiB, so storing it for the filter is part of the time";
        session.warn(place.program, WarningCode::LargeOutput, message);
    }
}

/// Warns where equal answers prove little. `places` gave the answer, the reference first.
pub fn of_answer(session: &mut Session, places: &[CellIndex], answer: &Answer) {
    let (program, Answer { bytes, exit_code, .. }) = (places[0].program, answer);
    let ignores_status = session.job.matrix.settings.ignore_failure;
    if *exit_code != 0 && !ignores_status {
        let message =
            format!("the reference exits with status {exit_code}; check that it does its work");
        session.warn(program, WarningCode::NonzeroExit, &message);
    }
    session.record.programs[program].is_silent = *bytes == 0;
    if *bytes == 0 && places.len() > 1 {
        let sign = if ignores_status { "nothing" } else { "only the exit status" };
        let message = format!(
            "there is no output to compare, so {sign} shows that the variants do the same work"
        );
        session.warn(program, WarningCode::NoOutput, &message);
    }
}

pub fn add(record: &mut Record, matrix: &Matrix) {
    let settings = &matrix.settings;
    let ratios: Vec<_> = record.entries().filter_map(|(_, entry)| entry.ratio).collect();
    let open = ratios.iter().filter(|ratio| ratio.verdict == Verdict::Inconclusive);
    let widest = open.filter_map(|it| Some(it.at_most? / it.at_least?)).max_by(f64::total_cmp);
    let is_short = record.entries().any(|(_, it)| it.median_ms().is_some_and(|ms| ms < SHORT_MS));
    let mut warn = |code, message: &str| record.warnings.push(Warning::new(code, message));
    if ratios.iter().any(|ratio| ratio.at_most.is_none()) {
        warn(WarningCode::TooFewRuns, "a bound and a verdict take at least 7 runs of each variant");
    }
    if let Some(widest) = widest {
        let (spread, more) = ((widest - 1.0) * 100.0, 4 * record.pass.rounds);
        let message = format!(
            "an inconclusive ratio has bounds {spread:.0}% apart; try --runs {more}, or a quieter machine"
        );
        warn(WarningCode::Inconclusive, &message);
    }
    if is_short && !ratios.is_empty() && settings.shell && settings.timing == Timing::Wall {
        warn(
            WarningCode::ShellOverhead,
            "a command takes under 5 ms, which includes its shell; try -N",
        );
    }
}
