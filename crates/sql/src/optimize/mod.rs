//! Turns a bound statement into the tree that runs.

use planwright_plan::action::PlanAction;
use planwright_plan::graph::JoinGraph;
use planwright_plan::tree::Plan;
use planwright_values::{Context, Result};

use crate::{Query, Rel, Rewrites};

#[derive(Debug, Clone)]
pub struct Planned {
    /// Has no `Apply`, and each join has its strategy.
    pub root: Rel,
    pub names: Vec<String>,
    /// The same whatever the action.
    pub graph: JoinGraph,
}

/// An action that does not fit the statement is an `Invalid` error.
pub fn optimize(_query: Query, _action: &PlanAction, _rewrites: Rewrites, _context: &Context) -> Result<Planned> {
    todo!()
}

impl Planned {
    /// `rows` has what each of `root.nodes()` gave, if the plan was run; `None` if it never started.
    pub fn describe(&self, _rows: Option<&[Option<u64>]>) -> Plan {
        todo!()
    }
}
