//! One line of a run's journal.
//!
//! An event's `text` is 0 for the statement's own, and else that of an earlier `Rewritten`.

use planwright_base::problem::Problem;
use planwright_measure::Race;
use planwright_model::rewrite::Rewrite;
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
    /// A rewrite was found safe. Its plans refer to a graph of its own.
    Rewritten {
        text: usize,
        rewrite: Rewrite,
        graph: JoinGraph,
    },
    /// A plan was run for the first time. The default comes first, and has no action.
    Tried {
        #[serde(default, skip_serializing_if = "is_own")]
        text: usize,
        proposer: String,
        action: Option<PlanAction>,
        plan: String,
        result: TrialResult,
    },
    Declined {
        #[serde(default, skip_serializing_if = "is_own")]
        text: usize,
        proposer: String,
        action: PlanAction,
        problem: Problem,
    },
    /// A plan was run to count its rows.
    Observed {
        #[serde(default, skip_serializing_if = "is_own")]
        text: usize,
        fingerprint: String,
        plan: String,
    },
    Compared {
        #[serde(default, skip_serializing_if = "is_own")]
        text: usize,
        sample: usize,
        #[serde(default)]
        generic: bool,
        rows: u64,
        difference: Option<String>,
    },
    Raced {
        #[serde(default, skip_serializing_if = "is_own")]
        text: usize,
        sample: usize,
        #[serde(default)]
        generic: bool,
        race: Race,
    },
    /// A second race, in which each run was the first on its connection.
    RacedAnew {
        #[serde(default, skip_serializing_if = "is_own")]
        text: usize,
        sample: usize,
        race: Race,
    },
    Finished {
        outcome: Box<Outcome>,
    },
}

impl Event {
    /// `None` for an event of the whole statement.
    pub fn text(&self) -> Option<usize> {
        match self {
            Event::Started { .. } | Event::Finished { .. } => None,
            Event::Rewritten { text, .. }
            | Event::Tried { text, .. }
            | Event::Declined { text, .. }
            | Event::Observed { text, .. }
            | Event::Compared { text, .. }
            | Event::Raced { text, .. }
            | Event::RacedAnew { text, .. } => Some(*text),
        }
    }
}

fn is_own(text: &usize) -> bool {
    *text == 0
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
