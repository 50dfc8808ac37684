//! Rewrites the filter `a OR b`, whose arms are on different tables or are different joins, as a
//! `UNION ALL` of the rows with `a` and those with `b AND a IS NOT TRUE`. Each branch can use its
//! own index, loses the left joins that it does not need, and takes the `ORDER BY ... LIMIT`.
//!
//! Valid when the arms cannot fail: each row is then in the branch of its first true arm. Where
//! duplicates do not matter, the branches may overlap.
//!
//! Counterexample: `t.n = 0 OR 10 / t.n > u.m`. The second branch may divide before it tests `t.n`.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{Change, Orm, Rule};
use crate::context::Context;
use crate::edit::lookup::group_by_dependents;
use crate::edit::regroup::{
    export_used_columns, hoist_conditions, read_through, reduce_left_joins,
};
use crate::facts::correlation::{is_same_condition, leads_index};
use crate::facts::duplicates::{ignores_duplicates, picks_rows};
use crate::facts::guards::guards_failing_condition;
use crate::facts::{inner_conditions, rejects_nulls};
use crate::tree::{Distinct, Expr, Id, Join, Order, Select, SetOperator, Source};

pub const RULE: Rule = Rule {
    why_valid: "Each row that meets the OR is in the branch of an arm that it meets, \
                and in only one branch wherever duplicates count.",
    orm: Some(Orm {
        django: "qs.filter(a).union(qs.filter(b)) in place of qs.filter(a | b)",
        rails: "from(\"(#{a.to_sql} UNION #{b.to_sql}) AS table_name\") in place of a.or(b)",
        sqlalchemy: "union(stmt.where(a), stmt.where(b)) in place of stmt.where(or_(a, b))",
    }),
    apply,
};

/// Each repeats the whole `FROM`.
const MAX_BRANCHES: usize = 6;

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    let mut select = select.clone();
    if select.has_right_or_full_join() || select.from.is_empty() {
        return Vec::new();
    }
    hoist_conditions(&mut select, |_, on| matches!(on, Expr::Or(_)));
    (0..select.filter.len()).filter_map(|at| cx.attempt(|| rewrite(cx, &select, at))).collect()
}

fn rewrite(cx: &Context, select: &Select, at: usize) -> Option<Change> {
    let arms = arms(select, &select.filter[at])?;
    cx.requires(
        "no arm or join can fail",
        !cx.can_fail(&select.filter[at]) && !joins_can_fail(cx, select),
    )?;
    // An arm's subquery becomes a join, which comes after the other conditions.
    let or = &select.filter[at];
    (!(or.has_subquery() && guards_failing_condition(cx, select, or))).then_some(())?;
    let mut source =
        Select { from: select.from.clone(), filter: select.filter.clone(), ..Select::default() };
    // The union gives its rows branch by branch.
    let mut calls = select.aggregates().into_iter().filter_map(Expr::as_call);
    let shows_order =
        calls.any(|it| it.depends_on_order() && !it.distinct && it.builtin() != "grouping");
    (!picks_rows(&source) && !shows_order).then_some(())?;
    let may_overlap = ignores_duplicates(select, false);

    let mut reader = Select { from: Vec::new(), filter: Vec::new(), ..select.clone() };
    let is_bare = is_bare(select);
    if is_bare {
        source.outputs.clone_from(&select.outputs);
    } else {
        export_used_columns(&mut source, &reader);
    }
    if source.outputs.is_empty() {
        source.export(Expr::integer(1), "one");
    }
    let is_distinct = is_bare && select.distinct == Distinct::Rows;
    if let Some(limit) = branch_limit(cx, select, is_distinct) {
        (source.limit, source.order) = (Some(limit), select.order.clone());
        source.distinct = select.distinct.clone();
    }
    let mut branches = Vec::new();
    for (n, arm) in arms.iter().enumerate() {
        let earlier = arms[..n].iter().filter(|_| !may_overlap);
        let earlier: Vec<Expr> =
            earlier.map(|it| cx.expr("_1 IS NOT TRUE", &[it])).collect::<Option<_>>()?;
        let mut branch = source.clone();
        branch.filter.splice(at..=at, arm.clone().conjuncts().into_iter().chain(earlier));
        reduce_left_joins(&mut branch);
        drop_unused_left_joins(cx, &mut branch, may_overlap);
        branches.push(cx.copy(&branch));
    }
    let alias = if is_bare { "" } else { "matching" };
    let union =
        cx.relation(alias, Source::SetOp { op: SetOperator::Union, all: !is_distinct, branches });
    read_through(cx, &mut reader, &source, &union);
    reader.from = vec![union];
    if is_distinct {
        reader.distinct = Distinct::No;
    }
    group_by_dependents(cx, select, &mut reader)?;
    let promise = promise(cx, select, &arms);
    Some(Change {
        select: reader,
        what: format!("splits an OR into a union of {} branches", arms.len()),
        promise,
    })
}

/// The arms that need plans of their own, those on the fewest optional tables first.
fn arms(select: &Select, condition: &Expr) -> Option<Vec<Expr>> {
    let Expr::Or(all) = condition else { return None };
    let own = |expr: &Expr| {
        BTreeSet::from_iter(
            expr.relations().into_iter().filter(|&id| select.relation(id).is_some()),
        )
    };
    // The joins and subqueries of an arm that another arm lacks.
    let joins = |arm: &Expr| {
        let is_common = |part: &Expr| {
            all.iter().all(|it| it.clone().conjuncts().iter().any(|it| is_same_condition(it, part)))
        };
        let is_join =
            |it: &Expr| is_semi_join(it) || (it.as_equality().is_some() && own(it).len() > 1);
        Vec::from_iter(
            arm.clone().conjuncts().into_iter().filter(|it| is_join(it) && !is_common(it)),
        )
    };
    let mut groups: Vec<(BTreeSet<Id>, Vec<Expr>, Vec<Expr>)> = Vec::new();
    for arm in all {
        let (relations, joins) = (own(arm), joins(arm));
        (!relations.is_empty()).then_some(())?;
        match groups.iter_mut().find(|it| it.0 == relations && it.1 == joins) {
            Some(group) => group.2.push(arm.clone()),
            None => groups.push((relations, joins, vec![arm.clone()])),
        }
    }
    let optional =
        |ids: &BTreeSet<Id>| ids.iter().filter(|&&id| select.is_null_extended(id)).count();
    groups
        .sort_by_key(|(relations, joins, _)| (joins.iter().any(is_semi_join), optional(relations)));
    (2..=MAX_BRANCHES)
        .contains(&groups.len())
        .then(|| groups.into_iter().map(|it| Expr::or(it.2)).collect())
}

/// Whether it could fail in a branch, which makes its joins in another order and as inner joins.
fn joins_can_fail(cx: &Context, select: &Select) -> bool {
    let is_scan_filter = |condition: &Expr| {
        let own = condition.relations().into_iter().filter(|&id| select.relation(id).is_some());
        own.exactly_one().is_ok_and(|id| !select.is_null_extended(id)) && !condition.has_subquery()
    };
    let filters = select.filter.iter().filter(|it| !is_scan_filter(it));
    filters.chain(select.from.iter().flat_map(|it| &it.on)).any(|it| cx.can_fail(it))
        || select.from.iter().any(|it| cx.source_can_fail(it))
        || cx.is_fence(select)
}

fn is_semi_join(condition: &Expr) -> bool {
    matches!(condition, Expr::Exists(_) | Expr::In(..))
}

/// Whether the union can be the whole select.
fn is_bare(select: &Select) -> bool {
    let outputs = Vec::from_iter(select.outputs.iter().map(|it| &it.expr));
    let columns: Option<Vec<_>> = outputs.iter().map(|it| it.as_column()).collect();
    columns.is_some_and(|it| {
        !it.is_empty()
            && it.iter().all_unique()
            && it.iter().all(|it| select.relation(it.relation).is_some())
    }) && select.names().iter().all_unique()
        && select.order.iter().all(|it| outputs.contains(&&it.expr))
        && !select.is_grouped()
        && !matches!(select.distinct, Distinct::On(_))
}

/// How many of its first rows each branch must give, if not all.
fn branch_limit(cx: &Context, select: &Select, is_distinct: bool) -> Option<Expr> {
    let limit = select.limit.as_ref().filter(|it| it.is_constant())?;
    let keys = Vec::from_iter(select.order.iter().map(|Order { expr, .. }| expr.clone()));
    let unlimited = Select { limit: None, offset: None, ..select.clone() };
    cx.requires("the limit counts the branches' rows", is_distinct || unlimited.is_plain())?;
    // Among ties, the branches could keep other rows than the whole did.
    let is_sortable = |it: &Expr| !it.is_constant() && !cx.can_fail(it);
    (!keys.is_empty() && keys.iter().all(is_sortable) && cx.is_unique(&unlimited, &keys))
        .then_some(())?;
    match &select.offset {
        None => Some(limit.clone()),
        Some(offset) => Some(Expr::integer(limit.as_integer()?.checked_add(offset.as_integer()?)?)),
    }
}

fn drop_unused_left_joins(cx: &Context, branch: &mut Select, may_overlap: bool) {
    for at in (1..branch.from.len()).rev() {
        let mut without = branch.clone();
        let relation = without.from.remove(at);
        if relation.join == Join::Left
            && without.columns().iter().all(|it| it.relation != relation.id)
            && cx
                .requires(
                    "a dropped join repeats no row that counts",
                    may_overlap || cx.matches_at_most_one(&relation, &relation.on),
                )
                .is_some()
        {
            *branch = without;
        }
    }
}

/// A union pays if every branch has a quick way to its rows.
fn promise(cx: &Context, select: &Select, arms: &[Expr]) -> f64 {
    let is_lookup = |condition: &Expr| match condition {
        Expr::InList { expr, negated: false, .. } => leads_index(cx, expr),
        _ => {
            is_semi_join(condition)
                || condition.as_equality().is_some_and(|it| it.iter().any(|it| leads_index(cx, it)))
        }
    };
    let has_lookup = |arm: &Expr| {
        arm.clone().disjuncts().into_iter().all(|it| it.conjuncts().iter().any(is_lookup))
    };
    let is_filter = |arm: &Expr| arm.has_subquery() || rejects_nulls(arm, &|_| true);
    let relations = Expr::or(arms.to_vec()).relations();
    let is_only_join = arms.iter().all(|it| it.relations().len() > 1)
        && !inner_conditions(select).iter().any(|it| {
            it.as_equality().is_some()
                && it.relations().len() > 1
                && !it.relations().is_disjoint(&relations)
        });
    let fans_out = ignores_duplicates(select, false)
        && relations.iter().any(|&id| select.is_null_extended(id));
    match () {
        _ if !arms.iter().all(is_filter) => 1.1,
        // The branches repeat the other joins, and the later ones run the earlier subqueries too.
        _ if select.from.len() > 1 && arms.iter().all(Expr::has_subquery) => 1.1,
        _ if is_only_join || arms.iter().all(has_lookup) => 6.0,
        _ if fans_out => 3.0,
        _ => 1.5,
    }
}
