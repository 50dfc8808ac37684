//! What a gate found. These are also its JSON, so a field may be added, but never changed.

use planwright_measure::Verdict;
use planwright_plan::backend::{Environment, Inspection};
use planwright_plan::problem::{Problem, Warning};
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Gated {
    pub passed: bool,
    pub queries: Vec<Compared>,
    pub warnings: Vec<Warning>,
    pub clients: usize,
    pub baseline: Side,
    pub candidate: Side,
}

/// What a database really was.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Side {
    #[serde(flatten)]
    pub environment: Environment,
    #[serde(flatten)]
    pub inspection: Inspection,
    /// Of the data of all of the workload's tables.
    pub data_fingerprint: String,
    /// Of their definitions and indexes.
    pub schema_fingerprint: String,
}

/// The gravest comes last.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RowsAre {
    #[default]
    Same,
    Nondeterministic,
    Different,
    Error,
}

#[derive(Debug, Default, Serialize)]
pub struct Compared {
    pub name: String,
    pub rows: RowsAre,
    /// The candidate's, against the gate's tolerance. `None` if it was not timed.
    pub verdict: Option<Verdict>,
    /// The sample that did worst, counted from 1. The rest is about that one.
    pub sample: Option<usize>,
    /// The candidate's time over the baseline's.
    pub ratio: Option<f64>,
    pub baseline: Option<Latency>,
    pub candidate: Option<Latency>,
    pub plan_change: Option<String>,
    pub problem: Option<Problem>,
    pub lock: Option<LockAdvice>,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Latency {
    pub runs: usize,
    pub median_ms: f64,
    pub p95_ms: f64,
    pub p99_ms: f64,
    pub peak_memory_bytes: Option<u64>,
}

#[derive(Debug, Serialize)]
pub struct LockAdvice {
    pub advice: Advice,
    pub reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Advice {
    Keep,
    Retire,
    Retune,
}

impl Compared {
    pub fn fails(&self) -> bool {
        self.rows >= RowsAre::Different || self.verdict == Some(Verdict::Slower)
    }
}
