//! What a proof found: the times, what was verified, what was harmed and what was not judged.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub proven_at: String,
    /// A hash of what was raced: see [`Entry::with_checksum`](crate::Entry::with_checksum).
    #[serde(default)]
    pub raced: String,
    pub default_ms: f64,
    pub tuned_ms: f64,
    pub speedup: f64,
    pub speedup_at_least: f64,
    pub speedup_is_lower_bound: bool,
    pub pairs: u32,
    /// How many were compared.
    pub rows: u64,
    #[serde(default)]
    pub row_check: RowCheck,
    /// Of values for the parameters that no sample has.
    #[serde(default)]
    pub other_parameters: ValueCheck,
    /// Of other values in the literals' places, which a hint table's row steers too.
    #[serde(default)]
    pub other_literals: ValueCheck,
    /// Whether the times are those of a prepared statement's generic plan.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub generic: bool,
    /// Whether the user let the plan change the number of parallel workers.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_parallel: bool,
    /// Formats 1 and 2 have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub load: Option<Load>,
    /// Where there are several. The times above are then means over the samples.
    #[serde(default, rename = "case", skip_serializing_if = "Vec::is_empty")]
    pub cases: Vec<CaseEvidence>,
}

/// What else was at work during the races. A figure that could not be seen is `None`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Load {
    /// The server's other active sessions.
    pub sessions: Option<u32>,
    /// The other runnable processes, where the database is on this machine.
    pub processes: Option<u32>,
    pub cores: Option<u32>,
}

impl Load {
    /// One process does not count, since it may be the server's, finishing our last request.
    pub fn fills_machine(&self) -> bool {
        self.processes.zip(self.cores).is_some_and(|(busy, cores)| busy > 1 && busy >= cores / 2)
    }

    pub fn is_busy(&self) -> bool {
        self.sessions > Some(0) || self.fills_machine()
    }
}

/// What is known of the plan's rows, beside the default plan's.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RowCheck {
    /// The same on every sample, and the statement leaves a plan no choice.
    Same,
    /// The same on every sample, but on other values or data a plan may choose among tied rows.
    MayVary,
    /// The default timed out before it gave any.
    #[default]
    NotCompared,
}

/// How the plan does on values that were not raced.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ValueCheck {
    /// None that was tried got slower, or the statement has no such values.
    Unharmed,
    Harmed,
    #[default]
    NotJudged,
}

/// One sample, as a custom or as a generic plan.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CaseEvidence {
    /// Counted from 1.
    pub sample: usize,
    pub generic: bool,
    pub default_ms: f64,
    pub tuned_ms: f64,
    /// None were run if the hint leaves the plan as it is.
    pub pairs: u32,
}
