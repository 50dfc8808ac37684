//! Turns a bound statement into the tree that runs.

mod comparisons;
mod describe;
mod disjunctions;
mod estimate;
mod explain;
mod filters;
mod joins;
mod projections;
mod prune;
mod repeats;
mod selectivity;
mod simplify;
mod sorts;
mod terms;

use planwright_plan::action::PlanAction;
use planwright_plan::graph::JoinGraph;
use planwright_types::{Context, Result};

pub use self::joins::SETTINGS;
use crate::{Query, Rel, Rewrites, rewrite, subquery};

#[derive(Debug, Clone)]
pub struct Planned {
    /// Has no `Apply`, and each join has its strategy.
    pub root: Rel,
    pub names: Vec<String>,
    /// The same whatever the action.
    pub graph: JoinGraph,
    expected: joins::Expected,
}

/// An action that does not fit the statement is an `Invalid` error.
pub fn optimize(
    query: Query,
    action: &PlanAction,
    rewrites: Rewrites,
    context: &Context,
) -> Result<Planned> {
    let Query { mut root, names, mut ids } = query;
    rewrite::share(&mut root, &mut ids, rewrites)?;
    rewrite::keep_order_through_joins(&mut root, &mut ids);
    subquery::unnest(&mut root, &mut ids, context)?;

    simplify::simplify_all(&mut root, context);
    filters::push_filters(&mut root, context);
    // Unused columns go first, since they can keep a sort, or keep projections apart.
    prune::prune_columns(&mut root);
    sorts::drop_unseen_sorts(&mut root);
    sorts::push_limits(&mut root);
    projections::merge_projections(&mut root, &mut ids, context);
    prune::prune_columns(&mut root);
    let (graph, expected) = joins::plan_joins(&mut root, action)?;

    prune::prune_columns(&mut root);
    rewrite::pack(&mut root, &mut ids, rewrites, context)?;
    sorts::push_limits(&mut root);
    repeats::compute_repeats_once(&mut root, &mut ids);
    prune::prune_columns(&mut root);
    if rewrites.proven_ranges {
        rewrite::drop_proven_checks(&mut root, context);
    }
    Ok(Planned { root, names, graph, expected })
}
