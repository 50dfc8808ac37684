//! Drops the outputs of a subquery that nothing reads, and then the joins, grouping and `DISTINCT`
//! that only they needed. This narrows a wide `DISTINCT` under `count(*)` to its key.
//!
//! Valid when the subquery keeps its rows. Under `DISTINCT`, the remaining outputs must decide each
//! one that goes. A subquery that aggregates all its rows into one must keep an aggregate.
//!
//! Counterexample: `SELECT count(*) FROM (SELECT DISTINCT city, name FROM users) s` reads neither
//! column, but would count only the cities without `name`.

use super::{Change, Orm, Rule, distinct_over_key, group_by_key, unused_join, unused_order};
use crate::context::Context;
use crate::tree::{Distinct, Expr, Output, Select, Source};

pub const RULE: Rule = Rule {
    why_valid: "Nothing reads these columns. What remains includes a key wherever rows are told apart, so the subquery keeps the same rows.",
    orm: Some(Orm {
        django: "queryset.values(\"pk\").distinct().count(), on a queryset without the annotations that the count does not need",
        rails: "relation.unscope(:select, :order).distinct.count(:id)",
        sqlalchemy: "select(func.count(distinct(Model.id))) with the same joins and filters, in place of Query.count()",
    }),
    apply,
};

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    (0..select.from.len()).filter_map(|at| cx.attempt(|| rewrite(cx, select, at))).collect()
}

fn rewrite(cx: &Context, select: &Select, at: usize) -> Option<Change> {
    let relation = &select.from[at];
    let read = select.columns().into_iter().filter(|it| it.relation == relation.id);
    let read = Vec::from_iter(read.map(|it| it.name.as_str()));
    (read.len() < relation.subquery()?.outputs.len()).then_some(())?;
    let sorted = Change::none(select).followed_by(cx, &[&unused_order::RULE]);
    let first = Change::none(sorted.select.from[at].subquery()?)
        .followed_by(cx, &[&distinct_over_key::RULE]);
    let mut inner = first.select.clone();
    // From the last, since a key tends to come first.
    for at in (0..inner.outputs.len()).rev() {
        if !read.contains(&inner.outputs[at].name.as_str())
            && let Some(narrower) = cx.attempt(|| without(cx, &inner, at))
        {
            inner = narrower;
        }
    }
    (inner != first.select).then_some(())?;
    // Without DISTINCT, the planner leaves such outputs out by itself.
    let promise = if inner.distinct == Distinct::Rows { 4.0 } else { 1.0 };
    let what = format!("drops the unread columns of {}", relation.alias);
    let next = [&unused_join::RULE, &group_by_key::RULE, &distinct_over_key::RULE];
    let narrowed = Change { select: inner, what, promise }.followed_by(cx, &next);
    (narrowed.promise > 1.0).then_some(())?;
    let inner = first.then(narrowed);
    let mut select = sorted.select.clone();
    select.from[at].source = Source::Select(Box::new(inner.select));
    Some(sorted.then(Change { select, promise: inner.promise * 1.2, what: inner.what }))
}

fn without(cx: &Context, inner: &Select, at: usize) -> Option<Select> {
    let mut new = inner.clone();
    let expr = new.outputs.remove(at).expr;
    // Such a key can only be written as an output's number.
    let is_key = inner.group.contains(&expr) || inner.order.iter().any(|it| it.expr == expr);
    (!(is_key && expr.is_constant()) && new.parameters() == inner.parameters()).then_some(())?;
    if inner.distinct == Distinct::Rows {
        (inner.order.iter().all(|it| it.expr != expr) && !inner.has_grouping_sets())
            .then_some(())?;
        let rest = Vec::from_iter(new.outputs.iter().map(|it| it.expr.clone()));
        let closure = cx.closure(inner, &rest, &[]);
        let is_of_fixed_rows = !expr.any(|it| it.is_aggregate() || it.is_window())
            && expr.relations().is_subset(&closure.relations);
        cx.requires("the other outputs decide it", is_of_fixed_rows || closure.determines(&expr))?;
    }
    cx.requires("it still aggregates", new.is_grouped() == inner.is_grouped())?;
    if new.outputs.is_empty() {
        new.outputs.push(Output::new(Expr::integer(1), "one"));
    }
    Some(new)
}
