//! Turns a bound statement into the tree that runs.

mod common_subexpressions;
mod comparisons;
mod describe;
mod disjunctions;
mod estimate;
mod explain;
mod filters;
mod joins;
mod passes;
mod projections;
mod prune;
mod selectivity;
mod simplify;
mod sorts;
mod terms;

use planwright_plan::action::PlanAction;
use planwright_plan::graph::JoinGraph;
use planwright_types::{Context, Result};

pub use self::joins::SETTINGS;
use self::passes::State;
pub use self::passes::{PASSES, Pass};
use crate::{Query, Rel, Rewrites};

#[derive(Debug, Clone)]
pub struct Planned {
    /// Has no `Apply`, and each join has its strategy.
    pub root: Rel,
    pub names: Vec<String>,
    /// The same whatever the action.
    pub graph: JoinGraph,
    expected: joins::RowEstimates,
}

/// An action that does not fit the statement is an `Invalid` error.
pub fn optimize(
    query: Query,
    action: &PlanAction,
    rewrites: Rewrites,
    context: &Context,
) -> Result<Planned> {
    optimize_traced(query, action, rewrites, context, &mut |_, _| {})
}

/// Shows `trace` each pass that ran, with the tree that it left.
pub fn optimize_traced(
    Query { root, names, ids }: Query,
    action: &PlanAction,
    rewrites: Rewrites,
    context: &Context,
    trace: &mut dyn FnMut(&Pass, &Rel),
) -> Result<Planned> {
    let (graph, expected) = Default::default();
    let mut state = State { root, ids, action, rewrites, context, graph, expected };
    for pass in PASSES.iter().filter(|pass| pass.switch.is_none_or(|is_on| is_on(rewrites))) {
        (pass.run)(&mut state)?;
        trace(pass, &state.root);
    }
    Ok(Planned { root: state.root, names, graph: state.graph, expected: state.expected })
}
