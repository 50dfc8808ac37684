//! Drops a subquery's `ORDER BY` where its reader sorts again, aggregates, or only tests membership.
//! Under `IN` it also drops `DISTINCT`. The planner obeys both, and cannot flatten such a subquery.
//!
//! Valid when the order picks no rows: there is no `LIMIT`, `OFFSET` or `DISTINCT ON`. Which rows it
//! picks does not matter either if the reader only counts them.
//!
//! Counterexample: `id IN (SELECT id FROM orders ORDER BY total DESC LIMIT 1)` asks for the largest
//! order, and without `ORDER BY` for any.

use planwright_model::semantics::Kind;

use super::{Change, Orm, Rule, unused_join};
use crate::context::Context;
use crate::tree::{Distinct, Expr, Select, Source};

pub const RULE: Rule = Rule {
    why_valid: "The order decides neither which values the reader gets, nor how it shows them. IN also ignores duplicates.",
    orm: Some(Orm {
        django: "call order_by() with no arguments on the inner queryset, and remove its distinct() under __in",
        rails: "call unscope(:order) on the inner relation, and remove its distinct under where(id: ...)",
        sqlalchemy: "call order_by(None) on the inner select, and remove its distinct() under in_()",
    }),
    apply,
};

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    let (mut new, mut steps) = (select.clone(), Vec::new());
    // The caller has made sure that the order does not show in the result. It can still break ties
    // in DISTINCT ON, and round a sum of floats.
    let is_float = |it: &&Expr| matches!(cx.kind_of(it), Kind::Float4 | Kind::Float8);
    let may_show =
        matches!(select.distinct, Distinct::On(_)) || select.aggregates().iter().any(is_float);
    let read = select.columns();
    for relation in new.from.iter_mut().filter(|_| !may_show) {
        let is_read = read.iter().any(|it| it.relation == relation.id);
        if let Source::Select(inner) = &mut relation.source
            && !inner.order.is_empty()
            && let Some(unsorted) = unsorted(cx, inner, is_read)
        {
            **inner = unsorted;
            steps.push(format!("drops the ORDER BY of {}", relation.alias));
        }
    }
    for expr in new.exprs_mut() {
        expr.replace_here(&mut |expr| {
            let Expr::In(left, inner) = expr else { return None };
            let change = as_set(cx, inner)?;
            steps.push(change.what);
            Some(Expr::In(left.clone(), Box::new(change.select)))
        });
    }
    steps.dedup();
    let change = Change { select: new, what: steps.join(", and "), promise: 2.5 };
    (!steps.is_empty()).then_some(change).into_iter().collect()
}

fn unsorted(cx: &Context, inner: &Select, is_read: bool) -> Option<Select> {
    let picks_rows = inner.is_limited() || matches!(inner.distinct, Distinct::On(_));
    let is_only_counted = !is_read && !cx.select_can_fail(inner);
    cx.requires("the order picks no rows", !picks_rows || is_only_counted)?;
    let new = Select { order: Vec::new(), ..inner.clone() };
    let is_same = new.is_grouped() == inner.is_grouped() && new.parameters() == inner.parameters();
    (is_same && !cx.is_fence(inner)).then_some(new)
}

fn as_set(cx: &Context, inner: &Select) -> Option<Change> {
    let mut change = Change::none(inner);
    if !inner.order.is_empty() || inner.distinct == Distinct::Rows {
        change.select = Select { distinct: Distinct::No, ..unsorted(cx, inner, true)? };
        change.what = "drops the sorting of a subquery under IN".to_owned();
    }
    let joins = || {
        change.select.is_plain().then_some(())?;
        cx.shown_elsewhere(|| unused_join::remove(cx, &change.select, true))
    };
    if let Some(joins) = cx.attempt(joins) {
        change = change.then(joins);
    }
    (!change.what.is_empty()).then_some(change)
}
