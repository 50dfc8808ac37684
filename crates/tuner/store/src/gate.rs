//! What a gate found. These are also its JSON, so a field may be added, but never changed.

use std::collections::BTreeMap;
use std::path::Path;

use planwright_base::files::{FileError, json};
use planwright_base::problem::{Problem, Warning};
use planwright_base::run_kind::{GATE_RECORD, RunKind};
use planwright_base::secrets::without_passwords;
use planwright_measure::{Race, Verdict};
use planwright_model::backend::{Environment, Inspection};
use planwright_plan::tree::Plan;
use serde::{Deserialize, Serialize, Serializer};

pub use crate::gate_figures::{ExampleRow, Examples, Net, RowCounts, RowDifference};

const FORMAT: u32 = 2;

/// What `gate --out` keeps.
#[derive(Debug, Serialize, Deserialize)]
pub struct Record {
    pub started: String,
    pub seconds: f64,
    pub result: GateResult,
    /// One for each of the result's queries.
    pub traces: Vec<Trace>,
}

impl Record {
    pub fn new(started: String, seconds: f64, mut result: GateResult) -> Record {
        let traces = result.queries.iter_mut().map(|query| std::mem::take(&mut query.trace));
        let traces = traces.map(Trace::without_passwords).collect();
        Record { started, seconds, result, traces }
    }

    /// Makes the folder ready, so that a wrong one shows before the work is done.
    pub fn prepare(folder: &Path) -> Result<(), FileError> {
        RunKind::Gate.claim(folder)?;
        Record::read(folder).map(drop)
    }

    pub fn read(folder: &Path) -> Result<Option<Record>, FileError> {
        let mut record: Option<Record> = json::read(&folder.join(GATE_RECORD), FORMAT)?;
        if let Some(Record { result, traces, .. }) = &mut record {
            // In format 1, rows that could not be compared did not keep a gate from passing.
            result.passed &= result.queries.iter().all(Compared::passes);
            result.net = result.net.or_else(|| Net::of(result.queries.iter().zip(&*traces)));
        }
        Ok(record)
    }

    /// In place of the folder's last.
    pub fn write(&self, folder: &Path) -> Result<(), FileError> {
        json::write_private(&folder.join(GATE_RECORD), FORMAT, self)
    }
}

/// What lies behind one statement's result.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Trace {
    pub sql: String,
    pub race: Option<Race>,
    /// The baseline's, then the candidate's.
    pub plans: Option<[Plan; 2]>,
}

impl Trace {
    fn without_passwords(mut self) -> Trace {
        let mut nodes = Vec::from_iter(self.plans.iter_mut().flatten().map(|plan| &mut plan.root));
        while let Some(node) = nodes.pop() {
            node.label = without_passwords(&node.label);
            nodes.extend(node.inputs.iter_mut().chain(&mut node.subplans));
        }
        Trace { sql: without_passwords(&self.sql), ..self }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct GateResult {
    pub passed: bool,
    #[serde(serialize_with = "with_statuses")]
    pub queries: Vec<Compared>,
    #[serde(default)]
    pub net: Option<Net>,
    pub warnings: Vec<Warning>,
    pub clients: usize,
    pub baseline: Side,
    pub candidate: Side,
}

fn with_statuses<S: Serializer>(queries: &[Compared], out: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct WithStatus<'a> {
        #[serde(flatten)]
        query: &'a Compared,
        status: Status,
    }
    out.collect_seq(queries.iter().map(|query| WithStatus { query, status: query.status() }))
}

/// What a database really was.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Side {
    #[serde(flatten)]
    pub environment: Environment,
    #[serde(flatten, with = "StoredInspection")]
    pub inspection: Inspection,
    /// Of the data of all of the workload's tables.
    pub data_fingerprint: String,
    /// Of their definitions and indexes.
    pub schema_fingerprint: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Inspection")]
struct StoredInspection {
    instance: String,
    data: BTreeMap<String, String>,
    collations: BTreeMap<String, String>,
    warnings: Vec<Warning>,
}

/// The gravest comes last.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RowComparison {
    #[default]
    Same,
    /// They differ only where rows were shown to tie.
    Tied,
    /// They differ, and it could not be shown whether they may.
    Nondeterministic,
    Different,
    Error,
}

/// The gravest comes last. Only the first lets the gate pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    NotJudged,
    Failed,
}

/// What was left out of a comparison, other than [`RowComparison::Nondeterministic`] rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NotJudged {
    /// The baseline refused it, raised an error or timed out.
    NoBaseline,
    /// Most timed runs hit the timeout on both sides.
    TimedOut,
    /// The candidate is slower in one race, and only looks so in the other.
    Noisy,
    /// A table is much smaller on the candidate.
    LessData,
    /// Its entry in the lock was edited, lacks its values, or is a rewrite that is no longer valid.
    LockEntry,
    /// The baseline's hint table steers it, and the lock does not say how.
    HintTable,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Compared {
    pub name: String,
    /// From the workload's `-- calls:` comment.
    #[serde(default)]
    pub calls: Option<u64>,
    pub rows: RowComparison,
    /// Only for different rows, and only if a further run showed them again.
    #[serde(default)]
    pub difference: Option<RowDifference>,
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
    #[serde(default)]
    pub not_judged: Option<NotJudged>,
    pub lock: Option<LockAdvice>,
    /// Too long for `--json`. A [`Record`] keeps it.
    #[serde(skip)]
    pub trace: Trace,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Latency {
    pub runs: usize,
    pub median_ms: f64,
    pub p95_ms: f64,
    pub p99_ms: f64,
    pub peak_memory_bytes: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct LockAdvice {
    pub advice: Advice,
    pub reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Advice {
    Keep,
    Retire,
    Retune,
}

impl Compared {
    pub fn status(&self) -> Status {
        let has_error = self.rows == RowComparison::Error && self.not_judged.is_none();
        if has_error
            || self.rows == RowComparison::Different
            || self.verdict == Some(Verdict::Slower)
        {
            Status::Failed
        } else if self.not_judged.is_some() || self.rows == RowComparison::Nondeterministic {
            Status::NotJudged
        } else {
            Status::Passed
        }
    }

    pub fn passes(&self) -> bool {
        self.status() == Status::Passed
    }

    /// An earlier reason not to pass is kept.
    pub fn leave_unjudged(&mut self, why: NotJudged, problem: Problem) {
        if self.passes() {
            (self.not_judged, self.problem) = (Some(why), Some(problem));
        }
    }
}
