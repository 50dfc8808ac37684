//! Marks a CTE `NOT MATERIALIZED`, so that each reader plans it with its own filters and joins.
//!
//! Valid when the CTE gives the same rows each time, and no expression that can fail is moved ahead
//! of a filter that guards it.
//!
//! Counterexample: the CTE keeps the rows with `n <> 0`, and a reader asks for `10 / n > 1`. Once
//! both are in one scan, the division may come first.

use super::{Change, Rule};
use crate::context::Context;
use crate::facts::Implied;
use crate::tree::{Cte, Distinct, Expr, Relation, Select, Source};

pub const RULE: Rule = Rule {
    why_valid: "The CTE gives the same rows however often it is computed, and nothing that can fail meets new rows.",
    orm: None,
    apply,
};

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    (0..select.with.len()).filter_map(|at| rewrite(cx, select, at)).collect()
}

fn rewrite(cx: &Context, select: &Select, at: usize) -> Option<Change> {
    let cte = &select.with[at];
    let readers = select.readers(cte.id);
    (!cte.is_recursive && cte.materialized.unwrap_or(readers.len() > 1)).then_some(())?;
    let is_filtered = readers.iter().all(|(reader, relation)| {
        let implied = Implied::new(cx, reader, relation);
        !implied.own().is_empty() || !implied.carried().is_empty()
    });
    let is_plain = cte.select.descendants().iter().all(|it| it.is_plain());
    (!readers.is_empty() && (is_filtered || is_plain) && is_repeatable(cx, &cte.select))
        .then_some(())?;
    let is_safe = !cx.select_can_fail(&cte.select) && !may_push_failure(cx, cte);
    cx.requires("nothing that can fail is moved", is_safe)?;
    let mut changed = select.clone();
    changed.with[at].materialized = Some(false);
    let what = format!("lets each reader of {} plan it with its own filters", cte.name);
    let narrows = cx
        .filtered_by_readers(select, cte)
        .is_some_and(|it| it.filtered_columns() != cte.select.filtered_columns());
    // Each reader computes it again, which only a filter or an index makes up for.
    let promise = match (narrows, is_plain) {
        (true, true) => 3.5,
        (true, false) => 1.8,
        (false, true) if readers.len() == 1 || cte.select.from.len() == 1 => 1.3,
        (false, _) => 0.9,
    };
    Some(Change { select: changed, what, promise })
}

/// Whether the planner may evaluate something that can fail inside the CTE.
fn may_push_failure(cx: &Context, cte: &Cte) -> bool {
    let select = &*cx.statement.borrow().clone();
    let is_grouped = match cte.select.bare_source() {
        Some(Source::SetOp { branches, .. }) => branches.iter().all(Select::is_grouped),
        _ => cte.select.is_grouped(),
    };
    select.descendants().into_iter().any(|inner| {
        // A subquery's outputs become part of the conditions above it.
        let outputs =
            inner.outputs.iter().map(|it| &it.expr).filter(|_| !std::ptr::eq(inner, select));
        let on = inner.from.iter().flat_map(|it| &it.on);
        let mut exprs = inner.filter.iter().chain(on).chain(&inner.having).chain(outputs);
        exprs.any(|it| if is_grouped { fails_in_scan(cx, it) } else { cx.can_fail(it) })
    })
}

/// Only a test of one relation goes below its `GROUP BY`. The planner also takes such tests out of
/// an OR, and makes them from the sides of equalities.
fn fails_in_scan(cx: &Context, expr: &Expr) -> bool {
    match expr {
        Expr::And(_) | Expr::Or(_) | Expr::Not(_) => {
            expr.operands().into_iter().any(|it| fails_in_scan(cx, it))
        }
        _ if expr.as_equality().is_some() || expr.has_subquery() => cx.can_fail(expr),
        _ => expr.relations().len() <= 1 && cx.can_fail(expr),
    }
}

/// Whether two plans of the select are sure to give the same rows, whatever the ties.
fn is_repeatable(cx: &Context, select: &Select) -> bool {
    select.descendants().into_iter().all(|inner| {
        let mut calls = inner.exprs().into_iter().flat_map(Expr::nodes).filter_map(Expr::as_call);
        let reads_repeatably = |it: &Relation| match it.source {
            Source::Cte(id) => {
                cx.cte(id).is_some_and(|it| !it.is_recursive && is_repeatable(cx, &it.select))
            }
            _ => true,
        };
        !inner.is_limited()
            && !matches!(inner.distinct, Distinct::On(_))
            && !calls.any(|it| it.depends_on_order() || it.over.is_some())
            && inner.from.iter().all(reads_repeatably)
    })
}
