//! Rewrites an `EXISTS` or an `IN` that the planner would run for each row. As a filter of its own it becomes
//! `t.k IN (SELECT k FROM s ...)`. Elsewhere, as under `OR`, it becomes `found.k IS NOT NULL` after
//! `LEFT JOIN (SELECT DISTINCT k FROM s) found ON found.k = t.k`.
//!
//! Valid when the subquery is correlated only by equalities that match at most one distinct key,
//! and cannot fail on the rows that no outer row asks for.
//!
//! Counterexample: `s.k` is `bigint` with 2^53 and 2^53 + 1, and `t.k` is `float8`. Both are equal
//! to 2^53, so the join repeats the outer row.

use super::{Change, Orm, Rule};
use crate::context::Context;
use crate::edit::lookup::{
    add_left_join, group_by_dependents, lookup_join, nodes_after_joins, substitute,
};
use crate::facts::correlation::{existence, leaves};
use crate::facts::scalar::feeds_failing_condition;
use crate::tree::{Distinct, Expr, Select};

pub const RULE: Rule = Rule {
    why_valid: "The subquery finds a row exactly if the outer row's key is among its keys, \
                and each outer row matches at most one distinct key.",
    orm: Some(Orm {
        django: "filter(key__in=inner.values(\"key\")) in place of Exists(inner.filter(key=OuterRef(\"key\")))",
        rails: "where(key: inner.select(:key)) in place of where(inner.arel.exists)",
        sqlalchemy: "Outer.key.in_(select(Inner.key)) in place of a correlated exists()",
    }),
    apply,
};

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    nodes_after_joins(select)
        .into_iter()
        .filter_map(|node| cx.attempt(|| rewrite(cx, select, node)))
        .collect()
}

fn rewrite(cx: &Context, select: &Select, node: &Expr) -> Option<Change> {
    let subquery = &as_exists(cx, select, node)?;
    let (correlation, keys) = existence(subquery)?;
    let is_filter = select.filter.contains(node);
    let is_joinable = is_filter || select.filter.contains(&node.clone().negated());
    let is_simple = match node {
        Expr::In(_, list) => list.outer_columns().is_empty(),
        _ => is_pulled_up(subquery),
    };
    (correlation.can_join(cx, select) && !(is_joinable && is_simple)).then_some(())?;
    cx.requires("the keys compare exactly", correlation.is_exact(cx))?;
    cx.requires("the subquery cannot fail", !cx.select_can_fail(&keys))?;
    // From an OR over two relations, the planner draws a filter for each, without the guard.
    (!feeds_failing_condition(cx, select, node, &Expr::TRUE)).then_some(())?;
    let (subject, outer) = (correlation.subject(cx), &correlation.outer);
    let mut new = select.clone();
    let what = if is_filter {
        let left = if let [only] = &outer[..] { only.clone() } else { Expr::Row(outer.clone()) };
        substitute(&mut new, node, &Expr::In(Box::new(left), Box::new(keys)));
        format!("turns the subquery on {subject} into an IN that is not correlated")
    } else {
        let lookup = Select { distinct: Distinct::Rows, outputs: Vec::new(), ..keys };
        let relation =
            lookup_join(cx, &format!("{subject}_found"), lookup, &correlation.inner, outer);
        let key = Box::new(relation.column(cx.column_names(&relation).first()?));
        let test = |negated| Expr::IsNull { expr: key.clone(), negated };
        substitute(&mut new, &node.clone().negated(), &test(false));
        substitute(&mut new, node, &test(true));
        add_left_join(&mut new, relation);
        group_by_dependents(cx, select, &mut new)?;
        format!("turns the subquery on {subject} into a join with its distinct keys")
    };
    // The planner can hash a simple subquery by itself, although it often does not.
    let promise = match (correlation.is_indexed(cx), is_simple) {
        (_, true) if matches!(node, Expr::In(..)) => 1.2,
        (false, false) => 6.0,
        (false, true) => 2.0,
        (true, false) => 1.5,
        (true, true) => 1.1,
    };
    Some(Change { select: new, what, promise })
}

/// The subquery of an `EXISTS` that can stand in for the node.
fn as_exists(cx: &Context, select: &Select, node: &Expr) -> Option<Select> {
    match node {
        Expr::Exists(subquery) => Some((**subquery).clone()),
        Expr::In(left, subquery) if subquery.is_plain() => {
            cx.requires(
                "NULL is as false",
                select.filter.iter().flat_map(leaves).any(|it| it == node),
            )?;
            let pairs = subquery.outputs.iter().zip(left.fields());
            let mut subquery = (**subquery).clone();
            subquery
                .filter
                .extend(pairs.map(|(inner, outer)| inner.expr.clone().equals(outer.clone())));
            // A constant takes its type from where it stands.
            subquery.outputs.iter().all(|it| !it.expr.is_constant()).then_some(subquery)
        }
        _ => None,
    }
}

/// Whether the planner makes a semi or anti join of it, where it is a filter of its own.
fn is_pulled_up(subquery: &Select) -> bool {
    let from = Select { from: subquery.from.clone(), ..Select::default() };
    subquery.with.is_empty()
        && subquery.having.is_empty()
        && subquery.aggregates().is_empty()
        && !subquery.has_windows()
        && from.outer_columns().is_empty()
}
