//! Rewrites the filter `x NOT IN (SELECT y FROM s)` as `NOT EXISTS (SELECT 1 FROM s WHERE y = x)`,
//! which can be an anti join.
//!
//! Valid when neither `x` nor `y` can be NULL here. Every comparison is then true or false, so both
//! forms keep exactly the rows with no match.
//!
//! Counterexample: x in {1, 2}, y in {1, NULL}. `2 <> NULL` is unknown, so NOT IN returns nothing,
//! while NOT EXISTS returns 2.

use super::{Change, Orm, Rule};
use crate::context::Context;
use crate::tree::{Expr, Select};

pub const RULE: Rule = Rule {
    why_valid: "Neither side can be NULL, so both forms keep exactly the rows that have no match.",
    orm: Some(Orm {
        django: "filter(~Exists(inner.filter(key=OuterRef(\"key\")))) in place of exclude(key__in=inner)",
        rails: "where.not(inner.arel.exists) or where.missing(:association) in place of where.not(key: inner)",
        sqlalchemy: "~exists().where(Inner.key == Outer.key) in place of not_in(inner)",
    }),
    apply,
};

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    (0..select.filter.len()).filter_map(|at| rewrite(cx, select, at)).collect()
}

fn rewrite(cx: &Context, select: &Select, at: usize) -> Option<Change> {
    let Expr::Not(negated) = &select.filter[at] else { return None };
    let Expr::In(left, inner) = &**negated else { return None };
    cx.requires("a plain subquery", inner.is_plain())?;
    let mut filter = inner.filter.clone();
    for (outer, output) in left.fields().iter().zip(&inner.outputs) {
        cx.requires("the outer side is not NULL", cx.is_not_null(select, outer))?;
        cx.requires("the inner side is not NULL", cx.is_not_null(inner, &output.expr))?;
        // As a join's key, it may be computed for rows that the subquery's filter drops.
        (!cx.can_fail(&output.expr) && inner.with.is_empty()).then_some(())?;
        filter.push(output.expr.clone().equals(outer.clone()));
    }
    let mut select = select.clone();
    select.filter[at] = Expr::exists(inner.from.clone(), filter).negated();
    Some(Change { select, what: "turns NOT IN into NOT EXISTS".to_owned(), promise: 5.0 })
}
