//! Rewrites `(SELECT y FROM s WHERE s.k = t.k)` as a column of `LEFT JOIN s ON s.k = t.k`. With
//! `ORDER BY z LIMIT 1`, the join is with `SELECT DISTINCT ON (k) k, y FROM s ORDER BY k, z`.
//!
//! Valid when the subquery is correlated only by equalities that match at most one distinct key, has
//! one row or one first row for each, and cannot fail on the rows that no outer row asks for.
//!
//! Counterexample: two rows of `s` share `k` and `z`. Each form may pick another of them.

use super::{Change, Orm, Rule};
use crate::context::Context;
use crate::edit::lookup::{
    add_left_join, group_by_dependents, lookup_join, nodes_after_joins, substitute,
};
use crate::facts::correlation::{Correlation, limit_conditions};
use crate::facts::scalar::feeds_failing_condition;
use crate::tree::{Distinct, Expr, Order, Output, Select};

pub const RULE: Rule = Rule {
    why_valid: "Each outer row matches at most one joined row, which is the one that its subquery gave. \
                Without a match the value is NULL, as before.",
    orm: Some(Orm {
        django: "annotate(value=F(\"parent__field\")), or one order_by(\"parent\", ...).distinct(\"parent\") query, in place of Subquery(...[:1])",
        rails: "left_joins(:parent).select(...) in place of a subquery in select or where",
        sqlalchemy: "outerjoin(...) in place of a correlated scalar_subquery()",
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
    let Expr::Scalar(subquery) = node else { return None };
    let [Output { expr: value, name }] = &subquery.outputs[..] else { return None };
    let all = Select { limit: None, ..(**subquery).clone() };
    let correlation =
        Correlation::of(&all).filter(|it| all.is_plain() && it.can_join(cx, select))?;
    cx.requires("the keys compare exactly", correlation.is_exact(cx))?;
    let mut lookup =
        Select { outputs: vec![Output::new(value.clone(), name)], ..correlation.rows.clone() };
    lookup.filter.extend(limit_conditions(subquery)?);
    let is_one_row = cx.is_unique(&all, &[]);
    if !is_one_row {
        (subquery.limit.as_ref()?.as_integer()? == 1).then_some(())?;
        cx.requires("the first row is not tied", has_first_value(cx, &all, value))?;
        let keys = correlation.distinct_keys();
        lookup.order = keys.iter().cloned().map(Order::ascending).chain(all.order).collect();
        lookup.distinct = Distinct::On(keys);
    }
    let subject = correlation.subject(cx);
    let relation = lookup_join(
        cx,
        &format!("{subject}_found"),
        lookup,
        &correlation.inner,
        &correlation.outer,
    );
    relation.lateral_columns().is_empty().then_some(())?;
    let column = relation.column(name);
    let can_fail =
        cx.source_can_fail(&relation) || feeds_failing_condition(cx, select, node, &column);
    cx.requires("nothing that sees its rows can fail", !can_fail)?;
    let mut new = select.clone();
    substitute(&mut new, node, &column);
    add_left_join(&mut new, relation);
    group_by_dependents(cx, select, &mut new)?;
    let is_filter = select.filter.iter().any(|it| it.any(|it| it == node));
    let promise = match (correlation.is_indexed(cx), is_one_row) {
        (false, _) => 8.0,
        (true, true) if is_filter => 3.0,
        (true, true) if !select.is_limited() => 1.4,
        (true, false) if is_filter => 1.2,
        // A few runs of an index scan are hard to beat.
        (true, _) => return None,
    };
    Some(Change { select: new, what: format!("looks up {subject} in a join"), promise })
}

/// Whether the rows that tie in the select's order all have the same value.
fn has_first_value(cx: &Context, select: &Select, value: &Expr) -> bool {
    let order = Vec::from_iter(select.order.iter().map(|it| it.expr.clone()));
    (order.contains(value) && cx.type_of(value).is_some_and(|it| it.equal_is_identical()))
        || cx.is_unique(select, &order)
}
