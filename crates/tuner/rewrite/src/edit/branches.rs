//! Takes a select that has one group for each row of some parent tables, and aggregates each branch
//! of children by itself.

use std::collections::BTreeSet;

use itertools::Itertools;
use planwright_model::semantics::Kind;

use super::measure::{self, Repeats, average, product, renamed, repeats, weighted};
use crate::context::Context;
use crate::facts::correlation::has_lateral;
use crate::facts::guards::guards_across_join;
use crate::facts::{is_null_if, rejects_nulls};
use crate::tree::{Call, Column, Expr, Id, Join, Relation, Select, Source};

/// Each gives NULL for no rows, but for `count`. The first kind skips NULL arguments.
const SKIP_NULLS: [&str; 14] = [
    "count",
    "sum",
    "avg",
    "min",
    "max",
    "bool_and",
    "bool_or",
    "every",
    "string_agg",
    "stddev",
    "stddev_pop",
    "stddev_samp",
    "var_pop",
    "var_samp",
];
const KEEP_NULLS: [&str; 3] = ["array_agg", "json_agg", "jsonb_agg"];

/// Children that are joined to the parents, and to no other branch.
pub struct Branch {
    /// Its rows for one parent, so its filter is correlated. It has the aggregates as outputs.
    pub rows: Select,
    /// Whether a parent stays without any.
    pub is_optional: bool,
    /// Of the subquery that it will be.
    pub id: Id,
}

pub struct Split {
    /// Not grouped, and without the branches. It reads their aggregates.
    parents: Select,
    pub branches: Vec<Branch>,
}

impl Split {
    pub fn of(cx: &Context, select: &Select) -> Option<Split> {
        let aggregates = Vec::from_iter(select.aggregates().into_iter().filter_map(Expr::as_call));
        let is_fit = !select.group.is_empty()
            && !aggregates.is_empty()
            && select.from.len() > 1
            && !select.has_grouping_sets()
            && !select.has_right_or_full_join()
            && !has_lateral(select)
            && !select.group.iter().any(Expr::has_subquery);
        is_fit.then_some(())?;
        let grouped = select.group.iter().flat_map(Expr::relations);
        let grouped = BTreeSet::from_iter(grouped.filter(|&id| select.relation(id).is_some()));
        let fixed = cx.closure(select, &select.group, &[]).relations;
        cx.requires("a group is one row of the parents", grouped.is_subset(&fixed))?;
        let mut parents = select.clone();
        let branches = branches(cx, &mut parents, &(&grouped | &fixed), &aggregates)?;
        let mut split = Split { parents, branches };
        let mut totals = Vec::new();
        for call in aggregates {
            let total = split.total(cx, call)?;
            totals.push((call, cx.cast(total, &cx.type_of(&call.clone().into())?)?));
        }
        let parents = &mut split.parents;
        parents.group.clear();
        let rows = split.branches.iter().map(|it| &it.rows);
        let mut moved = rows.flat_map(|it| it.from.iter().flat_map(|it| &it.on).chain(&it.filter));
        let can_fail = moved.any(|it| guards_across_join(cx, select, it))
            || parents.having.iter().any(|it| cx.can_fail(it))
            || split.branches.iter().any(|it| cx.select_can_fail(&it.rows))
            || cx.is_fence(select);
        cx.requires("nothing that can fail is moved", !can_fail)?;
        parents.filter.append(&mut parents.having);
        for expr in parents.exprs_mut() {
            expr.replace_here(&mut |it| {
                totals.iter().find(|total| it.as_call() == Some(total.0)).map(|it| it.1.clone())
            });
        }
        Some(split)
    }

    /// `join` finishes each branch's subquery, and gives its `ON`.
    pub fn joined(self, mut join: impl FnMut(&mut Branch) -> Option<Vec<Expr>>) -> Option<Select> {
        let mut select = self.parents;
        for mut branch in
            self.branches.into_iter().filter(|it| !it.rows.outputs.is_empty() || !it.is_optional)
        {
            let on = join(&mut branch)?;
            select.from.push(branch.relation(on));
        }
        Some(select)
    }

    /// A column of the branch's subquery, which is NULL or 0 where it has no rows.
    fn export(&mut self, cx: &Context, at: usize, call: Call) -> Option<Expr> {
        let branch = &mut self.branches[at];
        let is_count = call.builtin() == "count";
        let name = branch.rows.export(call.clone().into(), &measure::name(&call));
        cx.learn(&Select { from: vec![branch.relation(Vec::new())], ..Select::default() });
        let column = Expr::Column(Column { relation: branch.id, name });
        if is_count && branch.is_optional {
            cx.expr("coalesce(_1, 0)", &[&column])
        } else {
            Some(column)
        }
    }

    /// How many times each of the other branches repeats a row.
    fn counts(&mut self, cx: &Context, except: Option<usize>) -> Option<Vec<Expr>> {
        let mut counts = Vec::new();
        for at in (0..self.branches.len()).filter(|&at| Some(at) != except) {
            let count = self.export(cx, at, measure::count_rows(cx)?)?;
            counts.push(match self.branches[at].is_optional {
                true => cx.expr("greatest(_1, 1)", &[count.operands().first()?])?,
                false => count,
            });
        }
        Some(counts)
    }

    /// The aggregate's value, though maybe of a wider type.
    fn total(&mut self, cx: &Context, call: &Call) -> Option<Expr> {
        if *call == measure::count_rows(cx)? {
            let counts = self.counts(cx, None)?;
            return counts.split_first().map(|(first, rest)| product(first.clone(), rest));
        }
        let whole = Expr::from(call.clone());
        let at =
            self.branches.iter().position(|it| it.rows.from.iter().any(|it| whole.uses(it.id)))?;
        let rounds =
            call.args.iter().any(|it| matches!(cx.kind_of(it), Kind::Float4 | Kind::Float8))
                && !matches!(call.builtin(), "count" | "min" | "max");
        let is_known = SKIP_NULLS.iter().chain(&KEEP_NULLS).any(|it| *it == call.builtin());
        let is_ordered = call.distinct || !call.depends_on_order();
        (is_known && is_ordered && !rounds && !whole.has_subquery()).then_some(())?;
        let repeats = repeats(cx, call);
        let is_repeated = self.branches.len() > 1;
        cx.requires(
            "repeated rows can be allowed for",
            !is_repeated || repeats != Repeats::Unknown,
        )?;
        if !is_repeated || repeats != Repeats::Additive {
            return self.own_total(cx, at, call);
        }
        if call.builtin() == "avg" {
            let [sum, count] = ["sum", "count"].map(|it| self.total(cx, &renamed(cx, call, it)?));
            return average(cx, &sum?, &count?);
        }
        let (own, counts) = (self.own_total(cx, at, call)?, self.counts(cx, Some(at))?);
        if call.builtin() == "count" {
            Some(product(own, &counts))
        } else {
            weighted(cx, own, &counts)
        }
    }

    /// Over the branch alone. A parent without children had one row of NULLs, and now has none.
    fn own_total(&mut self, cx: &Context, at: usize, call: &Call) -> Option<Expr> {
        let total = self.export(cx, at, call.clone())?;
        let Branch { rows, is_optional, .. } = &self.branches[at];
        let is_null = |it: &Column| rows.relation(it.relation).is_some();
        let unmatched = match call.args.first()? {
            Expr::Case { operand: None, arms, otherwise }
                if arms.iter().all(|[when, _]| rejects_nulls(when, &is_null)) =>
            {
                otherwise.as_deref().unwrap_or(&Expr::NULL)
            }
            value => value,
        };
        let is_skipped = !is_optional
            || call.filter.as_ref().is_some_and(|it| rejects_nulls(it, &is_null))
            || (SKIP_NULLS.contains(&call.builtin())
                && (*unmatched == Expr::NULL || is_null_if(unmatched, &is_null)));
        if !is_skipped
            && call.builtin() == "sum"
            && call.filter.is_none()
            && unmatched.as_integer() == Some(0)
        {
            let count = self.export(cx, at, measure::count_rows(cx)?)?;
            return cx
                .expr("CASE WHEN _1 > 0 THEN _2 ELSE 0 END", &[count.operands().first()?, &total]);
        }
        cx.requires("a row of NULLs adds nothing", is_skipped).map(|()| total)
    }
}

impl Branch {
    fn relation(&self, on: Vec<Expr>) -> Relation {
        Relation {
            id: self.id,
            alias: format!("{}_totals", self.rows.from.first().map_or("", |it| &it.alias)),
            source: Source::Select(Box::new(self.rows.clone())),
            join: if self.is_optional { Join::Left } else { Join::Inner },
            on,
        }
    }
}

/// Moves all but the parents out of the select, with their conditions.
fn branches(
    cx: &Context,
    select: &mut Select,
    parents: &BTreeSet<Id>,
    aggregates: &[&Call],
) -> Option<Vec<Branch>> {
    for relation in select.from.iter_mut().filter(|it| it.join.is_inner()) {
        let id = relation.id;
        let is_mixed = |on: &mut Expr| !parents.contains(&id) || !on.relations().is_subset(parents);
        select.filter.extend(relation.on.extract_if(.., is_mixed));
    }
    let children = select.from.extract_if(.., |it| !parents.contains(&it.id)).collect_vec();
    let uses = |expr: &Expr, among: &[Relation]| among.iter().any(|it| expr.uses(it.id));
    let first = select.from.first_mut().filter(|it| it.join.is_inner())?;
    first.join = Join::Comma;
    select.filter.append(&mut first.on);
    (!children.is_empty()
        && !select.from.iter().flat_map(|it| &it.on).any(|on| uses(on, &children)))
    .then_some(())?;

    let on =
        children.iter().map(|it| it.on.iter().flat_map(Expr::relations).chain([it.id]).collect());
    let measured = aggregates.iter().map(|&it| Expr::from(it.clone()).relations());
    let links: Vec<BTreeSet<Id>> =
        on.chain(measured).chain(select.filter.iter().map(Expr::relations)).collect();
    let mut groups = Vec::from_iter(children.iter().map(|it| BTreeSet::from([it.id])));
    for link in links {
        let merged =
            BTreeSet::from_iter(groups.extract_if(.., |it| !it.is_disjoint(&link)).flatten());
        groups.extend(Some(merged).filter(|it| !it.is_empty()));
    }
    let branch = |ids: BTreeSet<Id>| {
        let mut from = children.iter().filter(|it| ids.contains(&it.id)).cloned().collect_vec();
        let mut filter = select.filter.extract_if(.., |it| uses(it, &from)).collect_vec();
        let is_optional = from[0].join == Join::Left;
        let follows = |(at, relation): (usize, &Relation)| {
            let is_null = |it: &Column| from[..at].iter().any(|before| before.id == it.relation);
            relation.join == Join::Left && relation.on.iter().any(|on| rejects_nulls(on, &is_null))
        };
        let is_whole = filter.is_empty() && from.iter().enumerate().skip(1).all(follows);
        cx.requires("an optional branch is matched by its first table", !is_optional || is_whole)?;
        filter.append(&mut from[0].on);
        from[0].join = Join::Comma;
        from.iter_mut()
            .filter(|it| it.join.is_inner() && it.on.is_empty())
            .for_each(|it| it.join = Join::Comma);
        Some(Branch {
            rows: Select { from, filter, ..Select::default() },
            is_optional,
            id: cx.fresh_id(),
        })
    };
    groups.into_iter().sorted().map(branch).collect()
}
