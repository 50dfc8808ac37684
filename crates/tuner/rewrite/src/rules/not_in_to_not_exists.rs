//! Rewrites the filter `x NOT IN (SELECT y FROM s)` as `NOT EXISTS (SELECT 1 FROM s WHERE y = x)`,
//! which can be an anti join.
//!
//! Valid as it stands when neither `x` nor `y` can be NULL here. Otherwise it gets the tests that
//! NOT IN implies: no `y` is NULL, and `x` is not NULL unless `s` is empty. It is made only where
//! false and NULL come to the same: in `WHERE` and `ON`, under `AND` and `OR`.
//!
//! Counterexample: x in {1, 2}, y in {1, NULL}. `2 <> NULL` is unknown, so NOT IN returns nothing,
//! while NOT EXISTS alone returns 2.

use itertools::Itertools;
use planwright_model::semantics::Kind;

use super::{Change, Orm, Rule};
use crate::context::Context;
use crate::facts::correlation::leaves;
use crate::facts::duplicates::picks_rows;
use crate::facts::guards::guards_failing_condition;
use crate::tree::{Distinct, Expr, Op, Select};

pub const RULE: Rule = Rule {
    why_valid: "Both forms keep exactly the rows that have no match. \
                Where a side can be NULL, a further test drops the rows that NOT IN drops.",
    orm: Some(Orm {
        django: "filter(~Exists(inner.filter(key=OuterRef(\"key\")))) in place of exclude(key__in=inner), if neither key can be NULL",
        rails: "where.not(inner.arel.exists) or where.missing(:association) in place of where.not(key: inner), if neither key can be NULL",
        sqlalchemy: "~exists().where(Inner.key == Outer.key) in place of not_in(inner), if neither key can be NULL",
    }),
    apply,
};

struct NotIn<'a> {
    left: &'a Expr,
    subquery: &'a Select,
    /// Django writes `NOT (x IN (...) AND x IS NOT NULL)`, which is true if `x` is NULL.
    keeps_nulls: bool,
}

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    let ons = select.from.iter().flat_map(|it| &it.on).map(|it| (it, false));
    let mut changes = Vec::new();
    for (condition, is_where) in select.filter.iter().map(|it| (it, true)).chain(ons) {
        for node in leaves(condition) {
            // NOT IN does not compute its left side if the subquery is empty, but a join does.
            let found = not_in(node).filter(|it| {
                !is_computed(cx, select, it.left) && !guards_failing_condition(cx, select, node)
            });
            let Some(new) = found.and_then(|it| rewrite(cx, is_where.then_some(select), &it))
            else {
                continue;
            };
            let mut changed = select.clone();
            let ons = changed.from.iter_mut().flat_map(|it| &mut it.on);
            for root in changed.filter.iter_mut().chain(ons) {
                root.replace_here(&mut |it| (it == node).then(|| new.clone()));
            }
            // Under OR it is no anti join, but can use an index.
            let promise = if node == condition { 5.0 } else { 1.5 };
            changes.push(Change {
                select: changed,
                what: "turns NOT IN into NOT EXISTS".to_owned(),
                promise,
            });
        }
    }
    changes
}

fn not_in(node: &Expr) -> Option<NotIn<'_>> {
    match node {
        Expr::Quantified { expr, op: Op::NotEq, all: true, select } => {
            Some(NotIn { left: expr, subquery: select, keeps_nulls: false })
        }
        Expr::Not(negated) => match &**negated {
            Expr::In(left, subquery) => Some(NotIn { left, subquery, keeps_nulls: false }),
            Expr::And(both) => match &both[..] {
                [Expr::In(left, subquery), Expr::IsNull { expr, negated: true }]
                    if left == expr =>
                {
                    Some(NotIn { left, subquery, keeps_nulls: true })
                }
                _ => None,
            },
            _ => None,
        },
        _ => None,
    }
}

/// `select` is given if the condition is in its `WHERE`.
fn rewrite(cx: &Context, select: Option<&Select>, not_in: &NotIn) -> Option<Expr> {
    let &NotIn { left, subquery, keeps_nulls } = not_in;
    // As a join's key, each may be computed for rows that a filter drops.
    let is_key = |it: &Expr| !cx.can_fail(it) && cx.kind_of(it) != Kind::Other;
    let mut outputs = subquery.outputs.iter().map(|it| &it.expr);
    let outputs_are_keys =
        outputs.all(|it| is_key(it) && !it.is_constant() && !is_computed(cx, subquery, it));
    (outputs_are_keys && left.fields().iter().all(is_key)).then_some(())?;
    let mut pairs = subquery.outputs.iter().zip(left.fields());
    pairs
        .all(|(inner, outer)| !cx.can_fail(&inner.expr.clone().equals(outer.clone())))
        .then_some(())?;
    (subquery.outer_columns().is_empty() || !cx.select_can_fail(subquery)).then_some(())?;
    let rows = plain(cx, subquery)?;
    let none = |condition: &dyn Fn(&Select) -> Vec<Expr>| {
        let rows = cx.copy(&rows);
        let filter = rows.filter.iter().cloned().chain(condition(&rows)).collect();
        Expr::exists(rows.from, filter).negated()
    };
    let is_null = |expr: &Expr, negated| Expr::IsNull { expr: Box::new(expr.clone()), negated };
    let mut tests = vec![none(&|rows| {
        let pairs = rows.outputs.iter().zip(left.fields());
        pairs.map(|(inner, outer)| inner.expr.clone().equals(outer.clone())).collect()
    })];
    let outer_is_null =
        !left.fields().iter().all(|it| select.is_some_and(|select| cx.is_not_null(select, it)));
    if !rows.outputs.iter().all(|it| cx.is_not_null(&rows, &it.expr)) {
        let no_nulls = none(&|rows| vec![is_null(&rows.outputs[0].expr, false)]);
        tests.push(if keeps_nulls && outer_is_null {
            Expr::or([is_null(left, false), no_nulls])
        } else {
            no_nulls
        });
    }
    if outer_is_null && !keeps_nulls {
        tests.push(Expr::or([is_null(left, true), none(&|_| Vec::new())]));
    }
    // A NULL in one field of a row matters only if the other fields match.
    cx.requires(
        "a row has no NULLs",
        left.fields().len() == 1 || (tests.len() == 1 && !outer_is_null),
    )?;
    // The further tests read the subquery even if no outer row needs it.
    (tests.len() == 1 || !(picks_rows(subquery) || cx.select_can_fail(subquery)))
        .then(|| Expr::and(tests))
}

/// Whether it reads a view or a subquery in which something can fail.
fn is_computed(cx: &Context, select: &Select, expr: &Expr) -> bool {
    select.from.iter().any(|it| expr.uses(it.id) && cx.source_can_fail(it))
}

/// The subquery's set of rows, from a select that has only `FROM` and `WHERE`.
fn plain(cx: &Context, subquery: &Select) -> Option<Select> {
    let mut rows = subquery.clone();
    if rows.distinct == Distinct::Rows && !rows.is_limited() {
        rows.distinct = Distinct::No;
    }
    let outputs = Vec::from_iter(rows.outputs.iter().map(|it| it.expr.clone()));
    if rows.group == outputs
        && rows.having.is_empty()
        && !rows.is_limited()
        && rows.order.is_empty()
    {
        rows.group.clear();
    }
    if rows.is_plain()
        && rows.with.is_empty()
        && rows.order.iter().all(|it| it.expr.as_column().is_some())
    {
        rows.from
            .iter_mut()
            .filter(|it| it.alias.is_empty())
            .for_each(|it| it.alias = "excluded_rows".to_owned());
        return Some(rows);
    }
    subquery
        .names()
        .iter()
        .all_unique()
        .then(|| cx.select_all(cx.derived("excluded_rows", subquery.clone())))
}
