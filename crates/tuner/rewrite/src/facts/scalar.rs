//! A correlated subquery that gives one value from the aggregates of the rows that match.

use super::correlation::{Correlation, limit_conditions};
use super::guards::guards_failing_condition;
use crate::context::Context;
use crate::tree::{Distinct, Expr, Select};

pub struct ScalarAggregate<'a> {
    /// The [`Expr::Scalar`].
    pub node: &'a Expr,
    pub subquery: &'a Select,
    pub value: &'a Expr,
    pub correlation: Correlation,
}

impl<'a> ScalarAggregate<'a> {
    /// It may be grouped by its correlation keys, as Django writes it.
    pub fn of(cx: &Context, node: &'a Expr, select: &Select) -> Option<ScalarAggregate<'a>> {
        let Expr::Scalar(subquery) = node else { return None };
        let [output] = &subquery.outputs[..] else { return None };
        let mut correlation = Correlation::of(subquery)?;
        let limit = limit_conditions(subquery)?;
        let is_one_row = match subquery.group.is_empty() {
            true => subquery.having.is_empty() && limit.is_empty(),
            false => subquery.group.iter().all(|it| correlation.inner.contains(it)),
        };
        correlation.rows.filter.extend(limit);
        // The server's other aggregates depend on the order of rows, or are not NULL without any.
        let is_known = |aggregate: &&Expr| {
            aggregate.relations().into_iter().all(|id| subquery.relation(id).is_some())
                && aggregate.as_call().is_some_and(|it| {
                    it.function.is_builtin
                        && it.within_group.is_empty()
                        && it.order.is_empty()
                        && !it.depends_on_order()
                })
        };
        let is_fit = is_one_row
            && output.expr.any(Expr::is_aggregate)
            && subquery.aggregates().iter().all(is_known)
            && !output.expr.has_subquery()
            && !subquery.has_windows()
            && subquery.distinct == Distinct::No
            && correlation.can_join(cx, select);
        is_fit.then_some(ScalarAggregate { node, subquery, value: &output.expr, correlation })
    }
}

/// Such as `avg_price` or `count`.
pub fn aggregate_name(aggregate: &Expr) -> String {
    let Some(call) =
        aggregate.nodes().into_iter().find(|it| it.is_aggregate()).and_then(Expr::as_call)
    else {
        return "value".to_owned();
    };
    match call.args.first().and_then(Expr::as_column) {
        Some(column) => format!("{}_{}", call.builtin(), column.name),
        None => call.builtin().to_owned(),
    }
}

/// Whether a condition that can fail uses this node, here or further out, or is guarded by it. Once
/// the node is a subquery's column, the planner may test the condition on all of that subquery's rows.
pub fn feeds_failing_condition(cx: &Context, select: &Select, node: &Expr, value: &Expr) -> bool {
    let conditions = select.filter.iter().chain(&select.having);
    let has_node = |expr: &&Expr| expr.any(|it| it == node);
    let fails_with_value = |expr: &Expr| {
        let mut expr = expr.clone();
        expr.replace_here(&mut |it| (it == node).then(|| value.clone()));
        cx.can_fail(&expr)
    };
    let outputs = || select.outputs.iter().map(|it| &it.expr).filter(has_node);
    // The server puts off an output with a subquery until the page is picked, but not a cheap one.
    (select.is_limited() && outputs().any(fails_with_value))
        || (outputs().next().is_some() && cx.is_fence(select))
        || guards_failing_condition(cx, select, node)
        || conditions.filter(has_node).any(fails_with_value)
}
