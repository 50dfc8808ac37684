//! Rewrites `parent LEFT JOIN child ... GROUP BY parent.id` with a `LATERAL` subquery for each kind
//! of child. Only the parents that pass the filter, or that make the page, are then aggregated.
//!
//! Valid as [`split_fan_out`](super::split_fan_out) is.
//!
//! Counterexample: `count(coalesce(child.x, 0))`. A parent without children counts its one row of
//! NULLs in the join, and no row in the subquery.

use super::{Change, Orm, Rule};
use crate::context::Context;
use crate::edit::branches::Split;
use crate::edit::measure::count_rows;
use crate::facts::correlation::leads_index;
use crate::tree::{Expr, Op, Select};

pub const RULE: Rule = Rule {
    why_valid: "Each group is one parent row, so its aggregates can be computed from that parent's children alone.",
    orm: Some(Orm {
        django: "annotate(n=Coalesce(Subquery(Child.objects.filter(parent=OuterRef(\"pk\")).values(\"parent\").annotate(n=Count(\"*\")).values(\"n\")), 0)) in place of annotate(n=Count(\"child\"))",
        rails: "select a correlated subquery, or keep a counter_cache, in place of left_joins(:children).group(:id)",
        sqlalchemy: "select(func.count()).where(Child.parent_id == Parent.id).scalar_subquery() in place of outerjoin() with group_by()",
    }),
    apply,
};

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    Vec::from_iter(rewrite(cx, select))
}

fn rewrite(cx: &Context, select: &Select) -> Option<Change> {
    let split = cx.shown_elsewhere(|| Split::of(cx, select))?;
    let (branches, mut is_indexed) = (split.branches.len(), true);
    let new = split.joined(|branch| {
        let rows = &mut branch.rows;
        let is_lookup = |[own, parent]: [&Expr; 2]| {
            own.as_column().is_some_and(|it| rows.relation(it.relation).is_some())
                && parent.as_column().is_some_and(|it| rows.relation(it.relation).is_none())
                && leads_index(cx, own)
        };
        let mut equalities = rows.filter.iter().filter_map(Expr::as_equality);
        is_indexed &=
            equalities.any(|[left, right]| is_lookup([left, right]) || is_lookup([right, left]));
        if !branch.is_optional {
            let count = Expr::from(count_rows(cx)?);
            if rows.outputs.is_empty() {
                rows.export(count.clone(), "n");
            }
            rows.having.push(count.binary(Op::Gt, Expr::integer(0)));
        }
        Some(Vec::new())
    })?;
    let is_paged =
        select.limit.is_some() && !select.order.iter().any(|it| it.expr.any(Expr::is_aggregate));
    let promise = match (is_paged, branches > 1, new.filter.is_empty()) {
        (true, ..) => 12.0,
        (_, true, false) => 11.0,
        (_, true, true) => 6.0,
        _ => 1.4,
    };
    let what = "aggregates the children of each parent that is picked".to_owned();
    // Without an index, each parent would scan all children.
    is_indexed.then_some(Change { select: new, what, promise })
}
