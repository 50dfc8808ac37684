//! A workload's two figures, over the statements that were measured.
//!
//! A statement counts as 1 unless its plan is [proven](Outcome::proven).

use planwright_measure::{geometric_mean_speedup, total_speedup};
use planwright_store::Outcome;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Summary {
    pub geomean: f64,
    /// Each statement counts once for each of its calls.
    pub total: f64,
}

impl Summary {
    pub fn of(outcomes: &[Outcome]) -> Summary {
        let speedup = |outcome: &Outcome| outcome.proven().map_or(1.0, |it| it.evidence.speedup);
        let speedups: Vec<f64> =
            outcomes.iter().filter(|it| it.was_measured()).map(speedup).collect();
        let times = |outcome: &Outcome| {
            let before = outcome.default_ms.filter(|_| outcome.was_measured())?;
            let after = outcome.proven().map_or(before, |entry| entry.evidence.tuned_ms);
            let calls = outcome.statement.traffic.weight();
            Some((calls * before, calls * after))
        };
        let times: Vec<(f64, f64)> = outcomes.iter().filter_map(times).collect();
        Summary { geomean: geometric_mean_speedup(&speedups), total: total_speedup(&times) }
    }
}
