//! The optimizer's passes, in the order in which they run.

#![allow(clippy::unit_arg, reason = "a pass that cannot fail is one line")]

use planwright_plan::action::PlanAction;
use planwright_plan::graph::JoinGraph;
use planwright_types::{ColumnIds, Context, Packing, Result};

use super::{common_subexpressions, filters, joins, projections, prune, simplify, sorts};
use crate::{Rel, Rewrites, rewrite, subquery};

pub struct Pass {
    pub name: &'static str,
    /// Whether it is on, if it can be switched off.
    pub switch: Option<fn(Rewrites) -> bool>,
    pub(super) run: fn(&mut State) -> Result<()>,
}

pub(super) struct State<'a> {
    pub root: Rel,
    pub ids: ColumnIds,
    pub action: &'a PlanAction,
    pub rewrites: Rewrites,
    pub context: &'a Context,
    /// This and `expected` are empty until the joins are ordered.
    pub graph: JoinGraph,
    pub expected: joins::RowEstimates,
}

#[rustfmt::skip]
pub const PASSES: &[Pass] = &[
    // These two compare subqueries as they were bound.
    pass("merge_duplicates", |it| Ok(rewrite::merge_duplicates(&mut it.root, &mut it.ids)))
        .only_if(|on| on.sharing),
    // Without sharing, it inlines all that it may.
    pass("inline_ctes", |it| rewrite::inline_ctes(&mut it.root, &mut it.ids, it.rewrites.sharing)),
    pass("keep_order", |it| Ok(rewrite::keep_order_through_joins(&mut it.root, &mut it.ids))),
    pass("unnest_subqueries", |it| subquery::unnest(&mut it.root, &mut it.ids, it.context)),
    pass("simplify", |it| Ok(simplify::simplify_all(&mut it.root, it.context))),
    pass("push_filters", |it| Ok(filters::push_filters(&mut it.root, it.context))),
    // Unused columns go first, since they can keep a sort, or keep projections apart.
    PRUNE_COLUMNS,
    pass("drop_sorts", |it| Ok(sorts::drop_redundant_sorts(&mut it.root))),
    PUSH_LIMITS,
    pass("merge_projections", |it| {
        Ok(projections::merge_projections(&mut it.root, &mut it.ids, it.context))
    }),
    // The width of a row decides which side of a join is built.
    PRUNE_COLUMNS,
    pass("order_joins", |it| {
        (it.graph, it.expected) = joins::plan_joins(&mut it.root, it.action)?;
        Ok(())
    }),
    PRUNE_COLUMNS,
    // What is worth packing depends on where the filters and joins ended up.
    pass("pack_addresses", |it| Ok(pack(it, Packing::Address))).only_if(|on| on.addresses),
    pass("pack_integers", |it| Ok(pack(it, Packing::Integer))).only_if(|on| on.sealed_integers),
    PUSH_LIMITS,
    pass("common_subexpressions", |it| Ok(common_subexpressions::eliminate(&mut it.root, &mut it.ids))),
    PRUNE_COLUMNS,
    pass("drop_checks", |it| Ok(rewrite::drop_proven_checks(&mut it.root, it.context)))
        .only_if(|on| on.proven_ranges),
];

const PRUNE_COLUMNS: Pass = pass("prune_columns", |it| Ok(prune::prune_columns(&mut it.root)));
const PUSH_LIMITS: Pass = pass("push_limits", |it| Ok(sorts::push_limits(&mut it.root)));

fn pack(state: &mut State, packing: Packing) {
    rewrite::pack(&mut state.root, &mut state.ids, packing, state.context);
}

const fn pass(name: &'static str, run: fn(&mut State) -> Result<()>) -> Pass {
    Pass { name, switch: None, run }
}

impl Pass {
    const fn only_if(self, switch: fn(Rewrites) -> bool) -> Pass {
        Pass { switch: Some(switch), ..self }
    }
}
