//! What a reader of the figures should know, each with the flag worth trying.

use planwright_base::problem::{Warning, WarningCode};
use planwright_measure::Verdict;

use super::matrix::Matrix;
use crate::stored::{Record, Timing};

/// Starting a shell takes about a tenth of this.
const SHORT_MS: f64 = 5.0;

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
