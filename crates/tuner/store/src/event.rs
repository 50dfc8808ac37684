//! One line of a run's journal.

use planwright_base::problem::Problem;
use planwright_measure::Race;
use planwright_plan::action::PlanAction;
use planwright_plan::graph::JoinGraph;
use serde::{Deserialize, Serialize};

use crate::Outcome;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// The statement was found safe. Its plans refer to the relations of `graph` by position.
    Started {
        name: String,
        graph: JoinGraph,
    },
    /// A plan was run for the first time. The default comes first, and has no action.
    Tried {
        proposer: String,
        action: Option<PlanAction>,
        plan: String,
        result: TrialResult,
    },
    Declined {
        proposer: String,
        action: PlanAction,
        problem: Problem,
    },
    /// A plan was run to count its rows.
    Observed {
        fingerprint: String,
        plan: String,
    },
    Compared {
        sample: usize,
        #[serde(default)]
        generic: bool,
        rows: u64,
        difference: Option<String>,
    },
    Raced {
        sample: usize,
        #[serde(default)]
        generic: bool,
        race: Race,
    },
    /// A second race, in which each run was the first on its connection.
    RacedAnew {
        sample: usize,
        race: Race,
    },
    Finished {
        outcome: Outcome,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TrialResult {
    Ms(f64),
    CutOffAtMs(f64),
    Error(String),
}

impl TrialResult {
    pub fn ms(&self) -> Option<f64> {
        match self {
            TrialResult::Ms(ms) => Some(*ms),
            _ => None,
        }
    }
}
