//! Rewrites `FROM s WHERE y > (SELECT avg(y) FROM s s2 WHERE s2.k = s.k)` with
//! `avg(y) OVER (PARTITION BY k)`, which reads `s` once for both.
//!
//! Valid when the outer query has all of the subquery's tables and conditions, and the subquery
//! asks for the outer row's own key. The window is computed before any other condition, except for
//! joins that keep or drop whole partitions.
//!
//! Counterexample: the subquery also has `s2.y > 0`, and the outer query has not. A window over the
//! subquery's rows loses the outer rows with `y <= 0`.

use itertools::Itertools;

use super::{Change, Rule};
use crate::context::Context;
use crate::edit::lookup::{group_by_dependents, nodes_after_joins, substitute};
use crate::edit::regroup::{detach, export_used_columns, hoist_conditions, read_through};
use crate::facts::correlation::is_same_condition;
use crate::facts::guards::guards_across_join;
use crate::facts::scalar::{ScalarAggregate, aggregate_name, feeds_failing_condition};
use crate::tree::{Expr, Id, Relation, Select, Source, Window};

pub const RULE: Rule = Rule {
    why_valid: "The subquery reads the same rows as the outer query, for the outer row's own key, \
                so those rows are that row's partition.",
    orm: None,
    apply,
};

/// Of the ways to pair the subquery's tables with the outer query's.
const MAX_PAIRINGS: usize = 16;

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    let scalars =
        nodes_after_joins(select).into_iter().filter_map(|it| ScalarAggregate::of(cx, it, select));
    let change = |scalar: ScalarAggregate| {
        let copies = |inner: &Relation| {
            let is_named = matches!(inner.source, Source::Table(_) | Source::Cte(_));
            let is_copy = |it: &&Relation| {
                is_named && it.source == inner.source && it.join.is_inner() && inner.join.is_inner()
            };
            Vec::from_iter(select.from.iter().filter(is_copy).map(|it| it.id))
        };
        let pairings = scalar.subquery.from.iter().map(copies).multi_cartesian_product();
        pairings
            .take(MAX_PAIRINGS)
            .filter(|it| it.iter().all_unique())
            .find_map(|ids| cx.attempt(|| rewrite(cx, select, &scalar, &ids)))
    };
    scalars
        .filter(|it| it.subquery.group.is_empty() && it.subquery.with.is_empty())
        .filter_map(change)
        .collect()
}

/// `ids` are the outer query's copies of the subquery's relations.
fn rewrite(cx: &Context, select: &Select, scalar: &ScalarAggregate, ids: &[Id]) -> Option<Change> {
    let correlation = &scalar.correlation;
    let paired = |expr: &Expr| {
        let mut expr = expr.clone();
        expr.replace(&mut |it| {
            let column = it.as_column()?;
            let at = scalar.subquery.from.iter().position(|it| it.id == column.relation)?;
            Some(select.relation(ids[at])?.column(&column.name))
        });
        expr
    };
    let mut flat = select.clone();
    hoist_conditions(&mut flat, |_, _| true);
    let has = |condition: &Expr| flat.filter.iter().any(|it| is_same_condition(it, condition));
    let keys = Vec::from_iter(correlation.inner.iter().map(paired));
    let is_own_key =
        |(key, outer): (&Expr, &Expr)| key == outer || has(&key.clone().equals(outer.clone()));
    cx.requires(
        "it asks for the row's own key",
        keys.iter().zip(&correlation.outer).all(is_own_key),
    )?;
    correlation.is_exact(cx).then_some(())?;
    // The planner takes a filter on a key below the window, even one that tells 1.0 from 1.00.
    let is_identical = |key: &Expr| cx.type_of(key).is_some_and(|it| it.equal_is_identical());
    cx.requires("equal keys are identical", keys.iter().all(is_identical))?;
    let ons = correlation.rows.from.iter().flat_map(|it| &it.on);
    let mut filter = Vec::from_iter(ons.chain(&correlation.rows.filter).map(paired));
    cx.requires("the outer query has its conditions", filter.iter().all(has))?;
    cx.requires(
        "the subquery cannot fail",
        !cx.select_can_fail(&correlation.keys())
            && !scalar.subquery.aggregates().iter().any(|it| cx.can_fail(it)),
    )?;

    let mut ids = ids.to_vec();
    for relation in flat.from.iter().filter(|it| it.join.is_inner()) {
        if !ids.contains(&relation.id)
            && let Some(conditions) = picks_partitions(cx, &flat, relation, &keys)
        {
            ids.push(relation.id);
            filter.extend(conditions);
        }
    }
    (!filter.iter().any(|it| guards_across_join(cx, select, it))).then_some(())?;
    let mut new = select.clone();
    let place = select.from.iter().position(|it| ids.contains(&it.id))?;
    let from = detach(&mut new, &ids);
    new.filter.retain(|it| !filter.iter().any(|moved| is_same_condition(it, moved)));
    let mut source = Select { from, filter, ..Select::default() };

    // No row is equal to a NULL key, although the NULLs make up a partition.
    let nullable = keys.iter().filter(|it| !cx.is_not_null(select, it));
    let known = Vec::from_iter(
        nullable.map(|it| Expr::IsNull { expr: Box::new(it.clone()), negated: true }),
    );
    let mut windows = Vec::new();
    for aggregate in scalar.value.nodes().into_iter().filter(|it| it.is_aggregate()) {
        let Expr::Call(mut call) = paired(aggregate) else { return None };
        (!call.distinct).then_some(())?;
        let conditions = Vec::from_iter(call.filter.take().into_iter().chain(known.clone()));
        call.filter = (!conditions.is_empty()).then(|| Expr::and(conditions));
        call.over = Some(Window { partition: keys.clone(), ..Window::default() });
        windows.push((aggregate, source.export(Expr::Call(call), &aggregate_name(aggregate))));
    }
    let mut reader = new.clone();
    let mut rest = scalar.value.clone();
    rest.replace_here(&mut |it| it.is_aggregate().then_some(Expr::NULL));
    substitute(&mut reader, scalar.node, &rest);
    export_used_columns(&mut source, &reader);
    let relation = cx.derived(&select.relation(ids[0])?.alias, source.clone());
    let mut value = scalar.value.clone();
    value.replace_here(&mut |it| {
        Some(relation.column(&windows.iter().find(|(aggregate, _)| *aggregate == it)?.1))
    });
    cx.requires(
        "its condition cannot fail",
        !feeds_failing_condition(cx, select, scalar.node, &value),
    )?;
    substitute(&mut new, scalar.node, &value);
    read_through(cx, &mut new, &source, &relation);
    new.from.insert(place, relation);
    group_by_dependents(cx, select, &mut new)?;
    let what = format!("aggregates {} in a window, and reads it once", correlation.subject(cx));
    let is_narrowed = ids.len() > scalar.subquery.from.len();
    let promise = match (correlation.is_indexed(cx), is_narrowed) {
        (false, true) => 9.0,
        (false, false) => 6.0,
        (true, true) => 3.0,
        (true, false) => 1.3,
    };
    Some(Change { select: new, what, promise })
}

/// The conditions by which a filtered relation keeps or drops whole partitions, and repeats no row.
fn picks_partitions(
    cx: &Context,
    flat: &Select,
    relation: &Relation,
    keys: &[Expr],
) -> Option<Vec<Expr>> {
    relation.table()?;
    let is_own = |expr: &Expr| expr.relations().into_iter().eq([relation.id]);
    let is_join = |condition: &&Expr| {
        condition.as_equality().is_some_and(|[left, right]| {
            [[left, right], [right, left]]
                .iter()
                .any(|[own, key]| is_own(own) && keys.contains(key) && cx.compare_exactly(own, key))
        })
    };
    let safe = || flat.filter.iter().filter(|it| !it.has_subquery() && !cx.can_fail(it));
    let filters = Vec::from_iter(safe().filter(|it| is_own(it)));
    let joins = Vec::from_iter(safe().filter(is_join));
    (!filters.is_empty() && !joins.is_empty()).then_some(())?;
    let conditions = Vec::from_iter(joins.into_iter().chain(filters).cloned());
    cx.requires("an early join repeats no row", cx.matches_at_most_one(relation, &conditions))?;
    Some(conditions)
}
