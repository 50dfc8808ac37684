//! Rewrites `(SELECT avg(y) FROM s WHERE s.k = t.k)` as a column of
//! `LEFT JOIN (SELECT k, avg(y) FROM s GROUP BY k) ON k = t.k`, which reads `s` once. Subqueries
//! over the same rows share one join, as do the columns of a `LATERAL` aggregate.
//!
//! Valid when the subquery is correlated only by equalities that match at most one group, and
//! cannot fail on the groups that no outer row asks for. A count with no group becomes 0.
//!
//! Counterexample: `s.k` is `text` with 'a' and 'a ', and `t.k` is `char(2)`, compared as `char`.
//! The subquery gives one average of both, while the join gives two rows.

use super::{Change, Orm, Rule};
use crate::context::Context;
use crate::edit::lookup::{
    add_left_join, group_by_dependents, lookup_join, nodes_after_joins, substitute,
};
use crate::facts::scalar::{ScalarAggregate, aggregate_name, feeds_failing_condition};
use crate::tree::{Column, Expr, Relation, Select};

pub const RULE: Rule = Rule {
    why_valid: "Each outer row matches at most one group, which holds exactly the rows that its subquery read. \
                Without a match the aggregate is NULL, or 0 for a count, as before.",
    orm: Some(Orm {
        django: "annotate(total=Sum(\"children__amount\")) if nothing else is joined, or one values(\"parent\").annotate(...) query, in place of Subquery(... OuterRef ...)",
        rails: "joins a grouped relation, such as Child.group(:parent_id).select(...), in place of a subquery in select or where",
        sqlalchemy: "outerjoin(select(...).group_by(Child.parent_id).subquery()) in place of a correlated scalar_subquery()",
    }),
    apply,
};

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    let mut shared: Vec<Vec<ScalarAggregate>> = Vec::new();
    for found in
        nodes_after_joins(select).into_iter().filter_map(|it| ScalarAggregate::of(cx, it, select))
    {
        match shared.iter_mut().find(|it| read_same_groups(&it[0], &found)) {
            Some(others) => others.push(found),
            None => shared.push(vec![found]),
        }
    }
    let laterals = select.from.iter().filter_map(|it| rewrite_lateral(cx, select, it));
    shared.iter().filter_map(|it| rewrite(cx, select, it)).chain(laterals).collect()
}

/// A lateral subquery that always gives one row is a scalar subquery for each of its columns.
fn rewrite_lateral(cx: &Context, select: &Select, relation: &Relation) -> Option<Change> {
    let subquery = relation.subquery().filter(|it| !it.outer_columns().is_empty())?;
    let is_one_row = subquery.group.is_empty() && relation.on.iter().all(|it| *it == Expr::TRUE);
    cx.requires("the lateral join keeps each row once", is_one_row)?;
    let mut flat = select.clone();
    flat.from.retain(|it| it.id != relation.id);
    let is_used_in_from = flat.from.iter().any(|it| {
        it.on.iter().any(|on| on.uses(relation.id))
            || it.lateral_columns().iter().any(|it| it.relation == relation.id)
    });
    (!is_used_in_from && !select.has_right_or_full_join()).then_some(())?;
    let mut nodes = Vec::new();
    for output in &subquery.outputs {
        let node =
            Expr::Scalar(Box::new(Select { outputs: vec![output.clone()], ..subquery.clone() }));
        substitute(&mut flat, &relation.column(&output.name), &node);
        nodes.push(node);
    }
    flat.columns().iter().all(|it| it.relation != relation.id).then_some(())?;
    let scalars: Option<Vec<_>> =
        nodes.iter().map(|it| ScalarAggregate::of(cx, it, &flat)).collect();
    rewrite(cx, &flat, &scalars?)
}

fn groups(scalar: &ScalarAggregate) -> Select {
    let group = scalar.correlation.distinct_keys();
    Select { group, having: scalar.subquery.having.clone(), ..scalar.correlation.keys() }
}

fn read_same_groups(one: &ScalarAggregate, other: &ScalarAggregate) -> bool {
    one.correlation.outer == other.correlation.outer
        && groups(one).canonical() == groups(other).canonical()
}

fn rewrite(cx: &Context, select: &Select, scalars: &[ScalarAggregate]) -> Option<Change> {
    let first = scalars.first()?;
    let correlation = &first.correlation;
    cx.requires("the keys compare exactly", correlation.is_exact(cx))?;
    let mut lookup = Select { outputs: Vec::new(), ..groups(first) };
    let values = Vec::from_iter(scalars.iter().map(|it| in_terms_of(first, it)));
    for (scalar, value) in scalars.iter().zip(&values) {
        for part in parts(scalar, value) {
            lookup.export(part.clone(), &aggregate_name(part));
        }
    }
    cx.requires("the subquery cannot fail", !cx.select_can_fail(&lookup))?;
    lookup.outer_columns().is_empty().then_some(())?;
    let subject = correlation.subject(cx);
    let outputs = lookup.outputs.clone();
    let relation = lookup_join(
        cx,
        &format!("{subject}_totals"),
        lookup,
        &correlation.inner,
        &correlation.outer,
    );
    let mut new = select.clone();
    for (scalar, mut value) in scalars.iter().zip(values) {
        let mut columns = Vec::new();
        for part in parts(scalar, &value) {
            let column = relation.column(&outputs.iter().find(|it| it.expr == *part)?.name);
            let is_count = scalar.subquery.group.is_empty() && part.as_call()?.builtin() == "count";
            columns.push((
                part.clone(),
                if is_count { cx.expr("coalesce(_1, 0)", &[&column])? } else { column },
            ));
        }
        value.replace_here(&mut |it| Some(columns.iter().find(|(part, _)| part == it)?.1.clone()));
        cx.requires(
            "its condition cannot fail",
            !feeds_failing_condition(cx, select, scalar.node, &value),
        )?;
        substitute(&mut new, scalar.node, &value);
    }
    add_left_join(&mut new, relation);
    group_by_dependents(cx, select, &mut new)?;
    let promise =
        match (correlation.is_indexed(cx), select.is_limited() && select.filter.is_empty()) {
            (false, _) => 8.0,
            (true, false) => 1.3 + 0.3 * scalars.len() as f64,
            (true, true) => 1.1,
        };
    Some(Change {
        select: new,
        what: format!("aggregates {subject} once, in a grouped join"),
        promise,
    })
}

/// What the join computes. A grouped subquery with no rows is NULL as a whole.
fn parts<'a>(scalar: &ScalarAggregate, value: &'a Expr) -> Vec<&'a Expr> {
    match scalar.subquery.group.is_empty() {
        true => value.nodes().into_iter().filter(|it| it.is_aggregate()).collect(),
        false => vec![value],
    }
}

/// The value of `other`, over the relations of `first`.
fn in_terms_of(first: &ScalarAggregate, other: &ScalarAggregate) -> Expr {
    let mut value = other.value.clone();
    value.replace(&mut |expr| {
        let column = expr.as_column()?;
        let at = other.subquery.from.iter().position(|it| it.id == column.relation)?;
        Some(Expr::Column(Column {
            relation: first.subquery.from.get(at)?.id,
            name: column.name.clone(),
        }))
    });
    value
}
