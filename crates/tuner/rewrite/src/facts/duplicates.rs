//! Where it does not matter how often a row occurs.

use crate::tree::{Distinct, Expr, Id, Select, SetOperator, Source};

/// Whether the select's result stays the same if a row of its `FROM` is repeated. `as_set` says
/// that its reader ignores duplicates too.
pub fn ignores_duplicates(select: &Select, as_set: bool) -> bool {
    let ignores = |aggregate: &Expr| {
        aggregate.as_call().is_some_and(|call| {
            (call.distinct && !call.depends_on_order())
                || matches!(call.builtin(), "min" | "max" | "bool_and" | "bool_or" | "every")
        })
    };
    match select.is_grouped() {
        true => select.aggregates().into_iter().all(ignores),
        false if select.has_windows() => false,
        false => select.distinct != Distinct::No || (as_set && !select.is_limited()),
    }
}

/// Whether two copies of the select could each pick other rows.
pub fn picks_rows(select: &Select) -> bool {
    let picks = |it: &Select| it.is_limited() || matches!(it.distinct, Distinct::On(_));
    select.descendants().into_iter().any(picks)
}

/// For each of [`Select::children`], whether only the set of its rows matters.
pub fn children_as_sets(select: &Select, as_set: bool) -> Vec<bool> {
    let mut found =
        Vec::from_iter(select.with.iter().map(|cte| is_read_as_set(select, as_set, cte.id)));
    let is_set = ignores_duplicates(select, as_set);
    for relation in &select.from {
        let is_set = match relation.source {
            Source::SetOp { all: false, .. } => true,
            Source::SetOp { op, .. } => is_set && op == SetOperator::Union,
            _ => is_set,
        };
        found.extend(relation.source.selects().iter().map(|_| is_set));
    }
    let nodes = select.exprs().into_iter().flat_map(Expr::nodes);
    let subqueries = nodes.filter(|it| it.subquery().is_some());
    found.extend(subqueries.map(|it| !matches!(it, Expr::Scalar(_) | Expr::Array(_))));
    found
}

/// Of every reader of the CTE in the select. A CTE that reads it is taken to keep its duplicates.
fn is_read_as_set(select: &Select, as_set: bool, cte: Id) -> bool {
    let reads = select.from.iter().any(|it| it.source == Source::Cte(cte));
    let body = Select { with: Vec::new(), ..select.clone() };
    let mut children = body.children().into_iter().zip(children_as_sets(&body, as_set));
    (!reads || ignores_duplicates(select, as_set))
        && select.with.iter().all(|it| !it.is_recursive && is_read_as_set(&it.select, false, cte))
        && children.all(|(child, as_set)| is_read_as_set(child, as_set, cte))
}
