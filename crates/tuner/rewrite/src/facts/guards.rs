//! Which conditions may be keeping rows from another that can fail, and so must not be moved.

use crate::context::Context;
use crate::tree::{Expr, Select};

fn conditions(select: &Select) -> impl Iterator<Item = &Expr> {
    select.from.iter().flat_map(|it| &it.on).chain(&select.filter).chain(&select.having)
}

/// Whether a condition with this node may be keeping rows from another that can fail. It is tested
/// during a scan, and the join that stands in for it comes later.
pub fn guards_failing_condition(cx: &Context, select: &Select, node: &Expr) -> bool {
    let (own, others): (Vec<_>, Vec<_>) =
        conditions(select).partition(|it| it.any(|it| it == node));
    let is_correlated = |it: &Expr| it.subquery().is_some_and(|it| !it.outer_columns().is_empty());
    // A scan tests its cheap conditions first, so a correlated subquery guards none of those.
    let may_come_later = |other: &Expr| {
        !node.any(is_correlated) || other.any(is_correlated) || other.relations().len() > 1
    };
    let is_exposed =
        |it: &Expr| !it.any(Expr::is_aggregate) && may_come_later(it) && cx.can_fail(it);
    !own.is_empty() && others.into_iter().any(is_exposed)
}

/// From `a.k = b.k AND b.k = 2` the planner derives `a.k = 2`, which may guard what can fail on `a`.
/// It derives nothing once `b.k = 2` is in a grouped or windowed subquery.
pub fn guards_across_join(cx: &Context, select: &Select, condition: &Expr) -> bool {
    let is_given = |it: &Expr| it.relations().into_iter().all(|id| select.relation(id).is_none());
    let is_joined = |key: &Expr| {
        let mut equalities = conditions(select).filter_map(Expr::as_equality);
        equalities.any(|sides| sides.contains(&key) && !sides.into_iter().any(is_given))
    };
    let fixes_key = condition
        .as_equality()
        .is_some_and(|[a, b]| (is_given(a) && is_joined(b)) || (is_given(b) && is_joined(a)));
    fixes_key
        && (conditions(select)
            .any(|it| it != condition && !it.any(Expr::is_aggregate) && cx.can_fail(it))
            || select.from.iter().any(|it| cx.source_can_fail(it)))
}
