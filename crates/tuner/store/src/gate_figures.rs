//! What a gate counts beside its verdicts: the rows that differ, and the workload's net time.

use serde::{Deserialize, Serialize};

use crate::gate::{Compared, Trace};

/// How the candidate's rows differ from the baseline's.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowDifference {
    /// `None` if a column changes from run to run, so that no row has its like.
    pub counts: Option<RowCounts>,
    /// Those that hold other values. Empty if the two results differ in length.
    pub columns: Vec<String>,
    /// Counted from 1, if only the order differs.
    pub first_misplaced_row: Option<u64>,
    /// These are someone's data, so they are shown only on request.
    pub examples: Option<Examples>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowCounts {
    pub baseline: u64,
    /// The baseline's rows that the candidate lacks.
    pub only_baseline: u64,
    pub only_candidate: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Examples {
    pub columns: Vec<String>,
    pub rows: Vec<ExampleRow>,
}

/// A row, and how often each side has it. For a misplaced row, that counts its position alone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExampleRow {
    pub values: Vec<Option<String>>,
    pub baseline: u64,
    pub candidate: u64,
}

/// The medians of the statements that were timed, each times its calls, and summed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Net {
    pub statements: usize,
    pub baseline_ms: f64,
    pub candidate_ms: f64,
    /// The candidate's time over the baseline's.
    pub ratio: f64,
    /// Whether a run was cut off, so that a side took longer than it counts for.
    pub has_cut_off_runs: bool,
}

impl Net {
    /// `None` if nothing was timed.
    pub fn of<'a>(queries: impl IntoIterator<Item = (&'a Compared, &'a Trace)>) -> Option<Net> {
        let (mut statements, mut baseline_ms, mut candidate_ms) = (0, 0.0, 0.0);
        let mut has_cut_off_runs = false;
        for (query, trace) in queries {
            let Some((baseline, candidate)) = query.baseline.zip(query.candidate) else { continue };
            let calls = query.calls.unwrap_or(1) as f64;
            statements += 1;
            baseline_ms += calls * baseline.median_ms;
            candidate_ms += calls * candidate.median_ms;
            let mut pairs = trace.race.iter().flat_map(|race| &race.pairs);
            has_cut_off_runs |= pairs.any(|pair| pair.baseline.cut_off || pair.candidate.cut_off);
        }
        let ratio = candidate_ms / baseline_ms;
        ratio.is_finite().then_some(Net {
            statements,
            baseline_ms,
            candidate_ms,
            ratio,
            has_cut_off_runs,
        })
    }
}
