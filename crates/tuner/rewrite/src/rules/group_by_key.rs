//! Drops a `GROUP BY` whose groups have one row each. Otherwise it takes out of `GROUP BY` the
//! expressions that a grouped key decides, so that they are computed once for each group. The planner
//! does that only for bare columns.
//!
//! Valid when the rest of `GROUP BY` holds a key of the joined rows, or of the tables that the
//! expression reads.
//!
//! Counterexample: `SELECT o.id FROM orders o JOIN lines l ON l.order_id = o.id GROUP BY o.id` would
//! give an order once for each of its lines.

use super::{Change, Orm, Rule};
use crate::context::Context;
use crate::tree::{Expr, Select};

pub const RULE: Rule = Rule {
    why_valid: "The rows are grouped by a key, which decides the rest, so the groups stay the same.",
    orm: Some(Orm {
        django: "remove the aggregate that nothing reads; or compute it by a Subquery(), so that the other annotations are not grouped",
        rails: "remove group(...), or group by the primary key alone",
        sqlalchemy: "remove group_by(...), or group by the primary key alone",
    }),
    apply,
};

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    if select.group.is_empty() || select.has_grouping_sets() {
        return Vec::new();
    }
    cx.attempt(|| dropped(cx, select)).or_else(|| narrowed(cx, select)).into_iter().collect()
}

fn dropped(cx: &Context, select: &Select) -> Option<Change> {
    let is_safe = select.aggregates().is_empty()
        && !select.having.iter().any(|it| cx.can_fail(it))
        && !cx.is_fence(select);
    is_safe.then_some(())?;
    cx.requires("each group has one row", cx.closure(select, &select.group, &[]).is_complete())?;
    let mut select = Select { group: Vec::new(), ..select.clone() };
    select.filter.append(&mut select.having);
    Some(Change { select, what: "drops a GROUP BY over a key".to_owned(), promise: 2.5 })
}

fn narrowed(cx: &Context, select: &Select) -> Option<Change> {
    let columns =
        Vec::from_iter(select.group.iter().filter(|it| it.as_column().is_some()).cloned());
    let (mut group, mut promise) = (Vec::new(), 1.0_f64);
    for expr in &select.group {
        match cx.attempt(|| in_place_of(cx, select, &columns, expr)) {
            Some(needed) => {
                promise = promise.max(if expr.has_subquery() { 4.0 } else { 1.3 });
                for column in needed {
                    if !group.contains(&column) && !columns.contains(&column) {
                        group.push(column);
                    }
                }
            }
            None => group.push(expr.clone()),
        }
    }
    let new = Select { group, ..select.clone() };
    (promise > 1.0 && new.parameters() == select.parameters()).then_some(())?;
    let what = "computes grouped expressions once for each group".to_owned();
    Some(Change { select: new, what, promise })
}

/// The columns to group by instead. The planner drops those that a primary key decides.
fn in_place_of(cx: &Context, select: &Select, columns: &[Expr], expr: &Expr) -> Option<Vec<Expr>> {
    let read = expr.columns().into_iter().filter(|it| select.relation(it.relation).is_some());
    let read = Vec::from_iter(read);
    (expr.as_column().is_none() && !read.is_empty()).then_some(())?;
    let closure = cx.closure(select, columns, &[]);
    let is_decided = read.iter().all(|it| closure.relations.contains(&it.relation));
    cx.requires("the grouped columns decide it", is_decided)?;
    Some(read.into_iter().cloned().map(Expr::Column).collect())
}
