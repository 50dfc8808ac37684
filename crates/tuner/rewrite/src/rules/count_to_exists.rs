//! Rewrites `(SELECT count(*) FROM s WHERE ...) > 0` as `EXISTS (SELECT 1 FROM s WHERE ...)`, and
//! `= 0` as `NOT EXISTS`. That stops at the first row, and can be a semi or anti join.
//!
//! Valid when the subquery is one count of all its rows, which is never NULL, and cannot fail.
//!
//! Counterexample: with `HAVING count(*) > 5` and one row, the subquery is NULL, while a row exists.

use planwright_model::semantics::Kind;

use super::{Change, Orm, Rule};
use crate::context::Context;
use crate::edit::lookup::{nodes_after_joins, substitute};
use crate::facts::guards::guards_failing_condition;
use crate::tree::{Expr, Op, Select};

pub const RULE: Rule = Rule {
    why_valid: "A count is above zero exactly if a row exists.",
    orm: Some(Orm {
        django: "filter(Exists(inner)) in place of comparing a Subquery of Count with 0",
        rails: "where(inner.arel.exists) in place of comparing a count subquery with 0",
        sqlalchemy: "inner.exists() in place of select(func.count()).scalar_subquery() > 0",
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
    let (left, op, right) = node.as_comparison()?;
    let (subquery, wants_rows) = match (left, op, right, left.as_integer().or(right.as_integer())?)
    {
        (Expr::Scalar(it), Op::Gt | Op::NotEq, _, 0) | (Expr::Scalar(it), Op::GtEq, _, 1) => {
            (it, true)
        }
        (_, Op::Lt | Op::NotEq, Expr::Scalar(it), 0) | (_, Op::LtEq, Expr::Scalar(it), 1) => {
            (it, true)
        }
        (Expr::Scalar(it), Op::Eq | Op::LtEq, _, 0) | (Expr::Scalar(it), Op::Lt, _, 1) => {
            (it, false)
        }
        (_, Op::Eq | Op::GtEq, Expr::Scalar(it), 0) | (_, Op::Gt, Expr::Scalar(it), 1) => {
            (it, false)
        }
        _ => return None,
    };
    let count = subquery
        .outputs
        .first()?
        .expr
        .as_call()
        .filter(|it| it.builtin() == "count" && it.over.is_none())?;
    cx.requires(
        "one count of all rows",
        subquery.group.is_empty() && subquery.having.is_empty() && !subquery.is_limited(),
    )?;
    // A join may test the subquery's conditions on rows that no outer row asks for.
    cx.requires("the subquery cannot fail", !cx.select_can_fail(subquery))?;
    (!guards_failing_condition(cx, select, node)).then_some(())?;
    let mut filter = Vec::from_iter(subquery.filter.iter().chain(&count.filter).cloned());
    for argument in count.args.iter().filter(|it| !cx.is_not_null(subquery, it)) {
        // A row with a NULL field is counted, but fails IS NOT NULL.
        (cx.kind_of(argument) != Kind::Other).then_some(())?;
        filter.push(Expr::IsNull { expr: Box::new(argument.clone()), negated: true });
    }
    let mut exists = Expr::exists(subquery.from.clone(), filter);
    exists.subquery_mut()?.with.clone_from(&subquery.with);
    let mut new = select.clone();
    substitute(&mut new, node, &if wants_rows { exists } else { exists.negated() });
    let promise = if select.filter.contains(node) { 8.5 } else { 2.0 };
    Some(Change {
        select: new,
        what: "tests for a row in place of counting them all".to_owned(),
        promise,
    })
}
