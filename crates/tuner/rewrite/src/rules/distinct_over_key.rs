//! Drops a `DISTINCT` that has nothing to remove, from a select or from `count`, `sum` or `avg`.
//!
//! Valid when the distinct values include a key of the joined rows, so that no two rows share them.
//!
//! Counterexample: in `SELECT DISTINCT o.id FROM orders o JOIN lines l ON l.order_id = o.id`, `id` is
//! a key of `orders` but not of the join. An order with two lines would come twice.

use super::{Change, Orm, Rule};
use crate::context::Context;
use crate::edit::ties::order_with_ties_broken;
use crate::tree::{Distinct, Expr, Select};

pub const RULE: Rule = Rule {
    why_valid: "The values include a key, and no join repeats it, so there are no duplicates to remove.",
    orm: Some(Orm {
        django: "remove distinct(), or distinct=True from Count()",
        rails: "remove distinct, or write count in place of distinct.count",
        sqlalchemy: "remove distinct(), or write func.count(key) in place of func.count(distinct(key))",
    }),
    apply,
};

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    let changes = [cx.attempt(|| of_rows(cx, select)), of_aggregates(cx, select)];
    changes.into_iter().flatten().collect()
}

fn of_rows(cx: &Context, select: &Select) -> Option<Change> {
    let keys = match &select.distinct {
        Distinct::No => return None,
        Distinct::Rows => select.outputs.iter().map(|it| it.expr.clone()).collect(),
        Distinct::On(keys) => keys.clone(),
    };
    let new = Select { distinct: Distinct::No, ..select.clone() };
    let all = Select { limit: None, ..new.clone() };
    cx.requires("the rows are distinct already", cx.is_unique(&all, &keys))?;
    (select.is_limited() || !cx.is_fence(select)).then_some(())?;
    let new = Select { order: order_with_ties_broken(cx, select), ..new };
    let what = "drops a DISTINCT that has nothing to remove".to_owned();
    Some(Change { select: new, what, promise: if select.limit.is_some() { 5.0 } else { 3.0 } })
}

fn of_aggregates(cx: &Context, select: &Select) -> Option<Change> {
    let mut new = select.clone();
    for expr in new.exprs_mut() {
        expr.replace_here(&mut |it| cx.attempt(|| without_distinct(cx, select, it)));
    }
    let what = "drops DISTINCT from an aggregate of a key".to_owned();
    (new != *select).then_some(Change { select: new, what, promise: 4.0 })
}

fn without_distinct(cx: &Context, select: &Select, expr: &Expr) -> Option<Expr> {
    let mut call = expr.as_call().filter(|it| it.distinct && expr.is_aggregate())?.clone();
    let [value] = &call.args[..] else { return None };
    let is_exact = || cx.kind_of(value).is_integer();
    (call.builtin() == "count" || (matches!(call.builtin(), "sum" | "avg") && is_exact()))
        .then_some(())?;
    // These aggregates skip NULLs, so a key may have them.
    let counted = Expr::IsNull { expr: Box::new(value.clone()), negated: true };
    let mut filter = select.filter.clone();
    filter.extend(call.filter.iter().cloned().flat_map(Expr::conjuncts).chain([counted]));
    let rows = Select { from: select.from.clone(), filter, ..Select::default() };
    let group = select.group.iter().filter(|_| !select.has_grouping_sets());
    let keys = Vec::from_iter(group.chain([value]).cloned());
    cx.requires("no group has a value twice", cx.is_unique(&rows, &keys))?;
    call.distinct = false;
    Some(Expr::Call(Box::new(call)))
}
