//! Computes several one-row aggregates of the same tables in one scan. What their filters share
//! stays in `WHERE`, with the OR of the rest, and each aggregate takes its own rest as a `FILTER`.
//! A table that only some of them look up by its key is left-joined.
//!
//! Valid when each subquery gives exactly one row, and nothing in them can fail. Each aggregate then
//! sees the rows that it saw before.
//!
//! Counterexample: a subquery with `HAVING count(*) > 5` may give no row, which empties a join.

use itertools::Itertools;

use super::{Change, Rule};
use crate::context::Context;
use crate::edit::push::factored;
use crate::facts::rejects_nulls;
use crate::tree::{Column, Distinct, Expr, Id, Join, Output, Relation, Select, Source};

pub const RULE: Rule = Rule {
    why_valid: "Each subquery gives exactly one row, and FILTER gives each aggregate the rows that its own WHERE gave it.",
    orm: Some(super::Orm {
        django: "one aggregate(a=Count(\"pk\", filter=Q(...)), b=Count(\"pk\", filter=Q(...))) in place of a subquery for each",
        rails: "one pick(Arel.sql(\"count(*) FILTER (WHERE ...)\"), ...) in place of a subquery for each",
        sqlalchemy: "one select(func.count().filter(...), func.count().filter(...)) in place of a scalar_subquery() for each",
    }),
    apply,
};

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    let joined = select.from.iter().filter(|it| it.join.is_inner() && it.on.is_empty());
    // Two equal outputs become one column, which grouping sets could no longer tell apart.
    let may_merge = !select.has_right_or_full_join() && !select.has_grouping_sets();
    let joined = joined.filter(|_| may_merge).filter_map(Relation::subquery);
    let scalars = select.exprs().into_iter().flat_map(Expr::nodes).filter_map(|it| match it {
        Expr::Scalar(inner) => Some(&**inner),
        _ => None,
    });
    let in_from = groups(cx, joined).into_iter().filter_map(|it| merge_joined(cx, select, &it));
    let in_exprs = groups(cx, scalars).into_iter().map(|it| merge_scalars(cx, select, &it));
    in_from.chain(in_exprs).collect()
}

/// A subquery, put in the terms of the first of its group.
struct Member<'a> {
    written: &'a Select,
    outputs: Vec<Output>,
    filter: Vec<Expr>,
    /// The left joins that only it needs.
    lookups: Vec<Relation>,
}

/// The subqueries that join the same tables in the same way.
fn groups<'a>(cx: &Context, all: impl Iterator<Item = &'a Select>) -> Vec<Vec<Member<'a>>> {
    let mergeable = all.filter(|it| is_mergeable(cx, it).is_some());
    let mut groups: Vec<Vec<Member>> = Vec::new();
    for select in mergeable.sorted_by_key(|it| it.from.len()) {
        let found = groups.iter_mut().find_map(|it| Some((member(cx, select, it[0].written)?, it)));
        match found {
            Some((member, group)) => group.push(member),
            None => groups.extend(member(cx, select, select).map(|it| vec![it])),
        }
    }
    groups.retain(|it| it.len() > 1);
    groups
}

fn is_mergeable(cx: &Context, select: &Select) -> Option<()> {
    let aggregates = select.aggregates();
    let is_simple = !aggregates.is_empty()
        && !aggregates.iter().filter_map(|it| it.as_call()).any(|it| it.depends_on_order())
        && !select.from.is_empty()
        && select.with.is_empty()
        && select.order.is_empty()
        && select.distinct == Distinct::No
        && !select.has_windows()
        && !select.outputs.iter().any(|it| it.expr.has_subquery())
        && select.outer_columns().is_empty();
    is_simple.then_some(())?;
    cx.requires(
        "exactly one row",
        select.group.is_empty() && select.having.is_empty() && !select.is_limited(),
    )?;
    cx.requires("nothing can fail", !cx.select_can_fail(select))
}

/// With all conditions in `WHERE`, if all joins are inner.
fn flattened(select: &Select) -> Select {
    let mut flat = select.clone();
    if flat.from.iter().all(|it| it.join.is_inner()) {
        for relation in &mut flat.from {
            relation.join = Join::Comma;
            flat.filter.append(&mut relation.on);
        }
    }
    flat
}

fn member<'a>(cx: &Context, written: &'a Select, model: &Select) -> Option<Member<'a>> {
    let (mut select, model) = (flattened(written), flattened(model));
    let mut lookups = align(&mut select, &model)?;
    for lookup in &mut lookups {
        let (on, rest) = select.filter.into_iter().partition(|it| it.uses(lookup.id));
        (lookup.join, lookup.on, select.filter) = (Join::Left, on, rest);
        let is_known = |id: Id| id == lookup.id || model.relation(id).is_some();
        let is_simple = |it: &Expr| !it.has_subquery() && it.relations().into_iter().all(is_known);
        (lookup.table().is_some() && lookup.on.iter().all(is_simple)).then_some(())?;
        let key = lookup.on.iter().flat_map(Expr::columns).find(|&column| {
            column.relation == lookup.id
                && lookup.on.iter().any(|on| rejects_nulls(on, &|it| it == column))
        })?;
        select
            .filter
            .push(Expr::IsNull { expr: Box::new(Expr::Column(key.clone())), negated: true });
    }
    // An OR of joins or of subqueries would be planned far worse than each of them alone.
    let covers = |one: &[Expr], other: &[Expr]| {
        one.iter().all(|it| (it.relations().len() <= 1 && !it.has_subquery()) || it.is_among(other))
    };
    (covers(&select.filter, &model.filter) && covers(&model.filter, &select.filter))
        .then_some(())?;
    let are_unique = cx.proves(|| lookups.iter().all(|it| cx.matches_at_most_one(it, &it.on)));
    cx.requires("a further table repeats no row", are_unique)?;
    Some(Member { written, outputs: select.outputs, filter: select.filter, lookups })
}

/// Makes the select refer to the relations of `model`, and gives those that it has besides.
fn align(select: &mut Select, model: &Select) -> Option<Vec<Relation>> {
    let form = |from: &[Relation]| Select { from: from.to_vec(), ..Select::default() }.canonical();
    let is_flat = |it: &Relation| it.join == Join::Comma && it.lateral_columns().is_empty();
    let mut others = std::mem::take(&mut select.from);
    let mut matched = Vec::new();
    if others.iter().chain(&model.from).all(is_flat) {
        for wanted in model.from.chunks(1) {
            let at = others.chunks(1).position(|it| form(it) == form(wanted))?;
            matched.push(others.remove(at));
        }
    } else if form(&others) == form(&model.from) {
        matched.append(&mut others);
    } else {
        return None;
    }
    select.replace(&mut |it| {
        let column = it.as_column()?;
        let at = matched.iter().position(|it| it.id == column.relation)?;
        Some(model.from[at].column(&column.name))
    });
    Some(others)
}

/// One select for all, and for each member the new names of its outputs.
fn merged(group: &[Member]) -> (Select, Vec<Vec<String>>) {
    let filter = factored(Expr::Or(group.iter().map(|it| Expr::and(it.filter.clone())).collect()));
    let mut from = flattened(group[0].written).from;
    from.extend(group.iter().flat_map(|it| it.lookups.clone()));
    let mut merged = Select { from, filter, ..Select::default() };
    let mut names = Vec::new();
    for member in group {
        let own = Vec::from_iter(member.filter.iter().filter(|it| !it.is_among(&merged.filter)));
        let export = |Output { mut expr, name }| {
            expr.replace_here(&mut |it| {
                let mut call =
                    it.as_call().filter(|_| it.is_aggregate() && !own.is_empty())?.clone();
                call.filter = Some(Expr::and(own.iter().copied().cloned().chain(call.filter)));
                Some(Expr::Call(Box::new(call)))
            });
            merged.export(expr, if name == "?column?" { "value" } else { &name })
        };
        names.push(member.outputs.iter().cloned().map(export).collect());
    }
    (merged, names)
}

fn merge_joined(cx: &Context, select: &Select, group: &[Member]) -> Option<Change> {
    let id_of = |member: &Member| {
        let is_member =
            |it: &&Relation| it.subquery().is_some_and(|it| std::ptr::eq(it, member.written));
        select.from.iter().find(is_member).map(|it| it.id)
    };
    let ids: Vec<Id> = group.iter().map(id_of).collect::<Option<_>>()?;
    let (merged, names) = merged(group);
    let summary = cx.derived("summary", merged);
    let mut changed = select.clone();
    changed.replace(&mut |it| {
        let Column { relation, name } = it.as_column()?;
        let member = ids.iter().position(|id| id == relation)?;
        let at = group[member].outputs.iter().position(|it| it.name == *name)?;
        Some(summary.column(&names[member][at]))
    });
    let first = changed.from.iter_mut().find(|it| ids.contains(&it.id))?;
    *first = Relation { join: first.join, ..summary };
    changed.from.retain(|it| !ids.contains(&it.id));
    Some(change(changed, group))
}

fn merge_scalars(cx: &Context, select: &Select, group: &[Member]) -> Change {
    let (merged, names) = merged(group);
    let summary = cx.new_cte("summary", merged, None);
    let mut changed = select.clone();
    for expr in changed.exprs_mut() {
        expr.replace_here(&mut |it| {
            let Expr::Scalar(inner) = it else { return None };
            let member = group.iter().position(|it| *it.written == **inner)?;
            let reader = cx.relation(&summary.name, Source::Cte(summary.id));
            let outputs = Output::all(&reader, &names[member]);
            Some(Expr::Scalar(Box::new(Select {
                outputs,
                from: vec![reader],
                ..Select::default()
            })))
        });
    }
    changed.with.push(summary);
    change(changed, group)
}

fn change(select: Select, group: &[Member]) -> Change {
    let tables = group[0].written.from.iter().map(|it| &it.alias).join(", ");
    let what = format!("reads {tables} once in place of {} times", group.len());
    Change { select, what, promise: (group.len() as f64).min(8.0) }
}
