//! One run of `bench`, with every time that it took. A report needs nothing else.

use std::collections::BTreeMap;

use planwright_base::problem::Warning;
use planwright_measure::{Pass, Ratio, median};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub started: String,
    pub seconds: f64,
    pub environment: Machine,
    pub timing: Timing,
    /// The first is the reference.
    pub variants: Vec<String>,
    pub programs: Vec<Program>,
    pub pass: Pass,
    /// For each variant, over all the programs that were selected, if it was measured on them all.
    pub geomeans: Vec<Option<Ratio>>,
    pub attributions: Vec<Attribution>,
    pub gate: Option<Gate>,
    pub interrupted: bool,
    pub warnings: Vec<Warning>,
}

impl Record {
    /// Those that were selected, each with its program.
    pub fn entries(&self) -> impl Iterator<Item = (&Program, &Entry)> {
        let all = self.programs.iter().flat_map(|it| it.entries.iter().map(move |one| (it, one)));
        all.filter(|(_, entry)| !entry.left_out)
    }

    pub fn selected_programs(&self) -> impl Iterator<Item = &Program> {
        self.programs.iter().filter(|it| it.entries.iter().any(|entry| !entry.left_out))
    }

    /// Whether it covers only part of the matrix.
    pub fn is_partial(&self) -> bool {
        self.entries().count() < self.programs.len() * self.variants.len()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub cpu: Option<String>,
    pub cores: usize,
    pub governor: Option<String>,
    /// The one-minute load average at the start and at the end.
    pub load: [Option<f64>; 2],
    pub kernel: Option<String>,
    /// Each tool's version.
    pub tools: BTreeMap<String, String>,
    /// Of the working folder. It ends in `-dirty` if a tracked file has changed.
    pub commit: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Timing {
    #[default]
    Wall,
    /// The program's own `elapsed_ns: N` line.
    Own,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Program {
    /// Empty for commands that were given on the command line.
    pub name: String,
    /// One a variant.
    pub entries: Vec<Entry>,
    /// Whether the reference printed nothing to compare. Only the gate needs it, so it is not stored.
    #[serde(skip)]
    pub is_silent: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Measured,
    Disqualified,
    Failed,
    #[default]
    NotRun,
}

/// One program in one variant. It has figures only if it is verified.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub variant: String,
    pub command: String,
    /// Only what the bench file sets.
    pub env: BTreeMap<String, String>,
    /// By `--program` or `--variant`.
    pub left_out: bool,
    pub status: Status,
    pub reason: Option<String>,
    /// A diff, or the end of what a failed command wrote.
    pub detail: Option<String>,
    pub build_log: Option<String>,
    pub verified: bool,
    pub exit_code: Option<i32>,
    pub peak_rss_bytes: Option<u64>,
    pub artifact_bytes: Option<u64>,
    pub build_ms: Option<f64>,
    /// One a round, in order.
    pub samples: Vec<Sample>,
    /// Over the reference, which has none.
    pub ratio: Option<Ratio>,
}

impl Entry {
    pub fn times_ms(&self) -> impl Iterator<Item = f64> {
        self.samples.iter().map(|sample| sample.ms)
    }

    pub fn median_ms(&self) -> Option<f64> {
        median(self.times_ms())
    }

    pub fn is_finding(&self) -> bool {
        matches!(self.status, Status::Disqualified | Status::Failed)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub ms: f64,
    pub user_ms: f64,
    pub system_ms: f64,
}

/// How much of one variant's gain over another each step between them explains.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attribution {
    pub chain: String,
    /// `None` for the geometric mean of the programs.
    pub program: Option<String>,
    pub whole: Step,
    pub steps: Vec<Step>,
    /// The share of the gain that lies between the last step and the whole.
    pub unexplained: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub from: String,
    pub to: String,
    pub ratio: Option<Ratio>,
    /// Of the time that the whole saves. `None` unless the whole is proven faster or slower.
    pub share: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    pub baseline: String,
    pub candidate: String,
    pub outcome: GateOutcome,
    pub conditions: Vec<Condition>,
}

/// In order, so that the outcome of several conditions is their greatest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GateOutcome {
    Met,
    Inconclusive,
    NotMet,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    pub asked: String,
    pub outcome: GateOutcome,
    pub found: String,
}
