//! Restricts a subquery or a CTE to the keys that its reader can join it with:
//! `key IN (SELECT key FROM dimension WHERE ...)`. The planner moves no join below a `GROUP BY`, a
//! window, a `DISTINCT` or a `UNION`, nor into a CTE that it materializes.
//!
//! Valid when the subquery groups and partitions its rows by that key, and rows without a partner
//! do not reach the result. It then loses only whole rows that the join would have dropped.
//!
//! Counterexample: `totals LEFT JOIN shops ON ... AND shops.city = 'Oslo'` keeps the totals of the
//! other shops too.

use itertools::Itertools;

use super::{Change, Rule};
use crate::context::Context;
use crate::facts::{Dimension, Implied, is_always_matched};
use crate::tree::{Column, Expr, Output, Relation, Select, Source};

pub const RULE: Rule = Rule {
    why_valid: "The subquery loses only whole rows that find no partner in the join that follows.",
    orm: None,
    apply,
};

/// A table of this many rows costs nothing to read again.
const SMALL_ROWS: f64 = 1000.0;
/// A larger one is read again only to shrink a subquery that reads this many times its rows.
const MIN_SIZE_RATIO: f64 = 1.8;
/// From this ratio on, the second reading hardly counts.
const GOOD_SIZE_RATIO: f64 = 10.0;

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    let subqueries = (0..select.from.len()).filter_map(|at| reduce_subquery(cx, select, at));
    let ctes = (0..select.with.len()).filter_map(|at| reduce_cte(cx, select, at));
    let lists = (0..select.filter.len()).filter_map(|at| reduce_list(cx, select, at));
    subqueries.chain(ctes).chain(lists).collect()
}

fn reduce_subquery(cx: &Context, select: &Select, at: usize) -> Option<Change> {
    let relation = &select.from[at];
    (is_planned_apart(&relation.source) && relation.lateral_columns().is_empty()).then_some(())?;
    let found = worth_reading(cx, relation, Implied::new(cx, select, relation).dimensions());
    let mut changed = select.clone();
    changed.from[at].source = cx.push_into_source(relation, &Expr::and(semi_joins(cx, &found)))?;
    Some(change(changed, &relation.alias, promise(cx, relation, &found)?))
}

fn reduce_cte(cx: &Context, select: &Select, at: usize) -> Option<Change> {
    let cte = &select.with[at];
    let readers = select.readers(cte.id);
    let is_materialized = cte.materialized.unwrap_or(readers.len() > 1);
    (!cte.is_recursive && (is_materialized || !is_pulled_up(&cte.select))).then_some(())?;
    let (mut asked, mut all) = (Vec::new(), Vec::new());
    for (reader, relation) in readers {
        let implied = Implied::new(cx, reader, relation);
        let mut found = implied.dimensions();
        found.extend(outer_dimensions(cx, select, reader, relation).into_iter().flatten());
        let found = worth_reading(cx, relation, found);
        asked.push((relation, semi_joins(cx, &found)));
        all.extend(found);
    }
    let promise = promise(cx, asked.first()?.0, &all)?;
    let mut changed = select.clone();
    changed.with[at].select = cx.push_into_cte(&cte.select, &asked)?;
    Some(change(changed, &cte.name, promise))
}

/// Of `column IN (SELECT key ... GROUP BY key)`.
fn reduce_list(cx: &Context, select: &Select, at: usize) -> Option<Change> {
    let Expr::In(left, list) = &select.filter[at] else { return None };
    (!is_pulled_up(list) && list.outer_columns().is_empty()).then_some(())?;
    let relation = cx.derived("list", (**list).clone());
    let (column, key) = (relation.column(&list.outputs.first()?.name), left.as_column()?);
    cx.are_alike(&[column.as_column()?, key]).then_some(())?;
    let found = worth_reading(cx, &relation, Vec::from_iter(dimension_in(cx, select, column, key)));
    let Source::Select(reduced) =
        cx.push_into_source(&relation, &Expr::and(semi_joins(cx, &found)))?
    else {
        return None;
    };
    let mut changed = select.clone();
    changed.filter[at] = Expr::In(left.clone(), reduced);
    Some(change(changed, &format!("the list for {}", key.name), promise(cx, &relation, &found)?))
}

/// Those of the query around the reader, if that has it as an `IN` or an `EXISTS` in its `WHERE`.
fn outer_dimensions<'a>(
    cx: &'a Context,
    select: &'a Select,
    reader: &Select,
    relation: &Relation,
) -> Option<Vec<Dimension<'a>>> {
    let mut tests = select
        .descendants()
        .into_iter()
        .flat_map(|outer| outer.filter.iter().map(move |it| (outer, it)));
    let (outer, test) = tests.find(|(_, test)| {
        let tested = if let Expr::Not(inner) = test { &**inner } else { *test };
        (matches!(test, Expr::In(..)) || matches!(tested, Expr::Exists(_)))
            && tested.subquery().is_some_and(|it| std::ptr::eq(it, reader))
    })?;
    (reader.is_plain() && relation.join.is_inner() && !reader.has_right_or_full_join())
        .then_some(())?;
    let implied = Implied::new(cx, reader, relation);
    let mut pairs = implied.partners();
    if let Expr::In(left, _) = test {
        for (key, output) in left.fields().iter().zip(&reader.outputs) {
            if let (Some(key), Some(output)) = (key.as_column(), output.expr.as_column())
                && cx.are_alike(&[key, output])
            {
                let own =
                    implied.equals(output).into_iter().filter(|it| it.relation == relation.id);
                pairs.extend(own.map(|it| [it, key.clone()]));
            }
        }
    }
    let dimension =
        |[column, key]: [Column; 2]| dimension_in(cx, outer, Expr::Column(column), &key);
    Some(pairs.into_iter().filter_map(dimension).collect())
}

fn dimension_in<'a>(
    cx: &'a Context,
    select: &'a Select,
    column: Expr,
    key: &Column,
) -> Option<Dimension<'a>> {
    let table = select.relation(key.relation).filter(|it| is_always_matched(select, it))?;
    Implied::new(cx, select, table).dimension(column, key.clone())
}

fn worth_reading<'a>(
    cx: &Context,
    relation: &Relation,
    mut found: Vec<Dimension<'a>>,
) -> Vec<Dimension<'a>> {
    let rows = |it: &Dimension| cx.rows_read(&it.table.source);
    let max_rows = SMALL_ROWS.max(cx.rows_read(&relation.source) / MIN_SIZE_RATIO);
    found.sort_by(|one, other| rows(one).total_cmp(&rows(other)));
    let mut kept: Vec<Dimension> = Vec::new();
    for dimension in found.into_iter().filter(|it| rows(it) <= max_rows) {
        if kept.iter().all(|it| it.column != dimension.column) {
            kept.push(dimension);
        }
    }
    kept
}

/// `None` if the tables are together too large to read again.
fn promise(cx: &Context, relation: &Relation, found: &[Dimension]) -> Option<f64> {
    let tables = found.iter().filter_map(|it| it.table.table()).unique_by(|it| &it.name);
    let again: f64 = tables.map(|it| it.rows).filter(|&rows| rows > SMALL_ROWS).sum();
    let rows = cx.rows_read(&relation.source);
    // `UNION ALL` does no work of its own to be saved.
    let only_appends = matches!(&relation.source, Source::SetOp { all: true, branches, .. } if branches.iter().all(Select::is_plain));
    (again * MIN_SIZE_RATIO <= rows).then_some(match again * GOOD_SIZE_RATIO <= rows {
        _ if rows <= SMALL_ROWS => 1.0,
        _ if only_appends => 1.2,
        true => 2.5,
        false => 1.7,
    })
}

fn change(select: Select, name: &str, promise: f64) -> Change {
    Change {
        select,
        what: format!("computes {name} only for the keys that it is joined with"),
        promise,
    }
}

fn semi_joins(cx: &Context, found: &[Dimension]) -> Vec<Expr> {
    let semi_join = |it: &Dimension| {
        let keys = it.select(cx, Output::new(Expr::Column(it.key.clone()), &it.key.name));
        Expr::In(Box::new(it.column.clone()), Box::new(keys))
    };
    found.iter().map(semi_join).collect()
}

/// Whether the planner cannot join to the tables inside it.
fn is_planned_apart(source: &Source) -> bool {
    match source {
        Source::Select(select) => !is_pulled_up(select),
        Source::SetOp { all, branches, .. } => {
            !all || branches.iter().any(|it| it.from.len() > 1 || !is_pulled_up(it))
        }
        _ => false,
    }
}

fn is_pulled_up(select: &Select) -> bool {
    select.is_plain() && !select.from.iter().any(|it| is_planned_apart(&it.source))
}
