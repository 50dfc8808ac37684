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
use crate::tree::{Cte, Distinct, Expr, Output, Relation, Select, Source};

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
    (!cx.is_vast(&cte.select)).then_some(())?;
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
    let is_grouped = is_grouped(&cte.select);
    select.descendants().into_iter().any(|inner| {
        let on = inner.from.iter().flat_map(|it| &it.on);
        // A subquery's outputs become part of the conditions above it, and a function in FROM may be
        // called before the CTE's own joins.
        let calls = inner.from.iter().flat_map(|it| it.source.exprs());
        let exprs = match std::ptr::eq(inner, select) {
            true => inner.filter.iter().chain(on).chain(&inner.having).chain(calls).collect(),
            false => inner.exprs(),
        };
        let mut exprs =
            exprs.into_iter().filter(|it| !it.returns_set() || !it.columns().is_empty());
        exprs.any(|it| if is_grouped { fails_in_scan(cx, inner, it) } else { cx.can_fail(it) })
    })
}

fn is_grouped(select: &Select) -> bool {
    match select.bare_source() {
        Some(Source::SetOp { branches, .. }) => branches.iter().all(Select::is_grouped),
        _ => select.is_grouped(),
    }
}

/// Only a test of one relation goes below its `GROUP BY`. The planner also takes such tests out of
/// an OR, and makes them from the sides of equalities.
fn fails_in_scan(cx: &Context, select: &Select, expr: &Expr) -> bool {
    // An outer column is a constant to the planner, and so may be one of a subquery that it pulls up.
    let is_scanned = |relation: &&Relation| match &relation.source {
        Source::Table(table) => table.facts.view.is_none(),
        Source::Cte(id) => cx.cte(*id).is_some_and(|it| is_grouped(&it.select)),
        _ => relation.subquery().is_some_and(is_grouped),
    };
    match expr {
        Expr::And(_) | Expr::Or(_) | Expr::Not(_) => {
            expr.operands().into_iter().any(|it| fails_in_scan(cx, select, it))
        }
        _ if expr.as_equality().is_some() || expr.has_subquery() => cx.can_fail(expr),
        _ => {
            let own = expr.relations().into_iter().filter_map(|id| select.relation(id));
            own.filter(is_scanned).count() <= 1 && cx.can_fail(expr)
        }
    }
}

/// Whether it makes one row of values that are equal but can be told apart, as 1.0 and 1.00 can.
/// The planner would filter them before that.
fn merges_unlike_values(cx: &Context, select: &Select) -> bool {
    let unions =
        select.from.iter().filter(|it| matches!(it.source, Source::SetOp { all: false, .. }));
    let united = unions.flat_map(|it| Output::all(it, &cx.column_names(it))).map(|it| it.expr);
    let distinct = select.outputs.iter().filter(|_| select.distinct == Distinct::Rows);
    let grouped = select.group.iter().flat_map(|it| match it {
        Expr::Grouping(..) | Expr::Row(_) => it.operands(),
        _ => vec![it],
    });
    let mut keys = grouped.chain(distinct.map(|it| &it.expr)).cloned().chain(united);
    keys.any(|it| !it.is_constant() && !cx.type_of(&it).is_some_and(|it| it.equal_is_identical()))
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
            && !merges_unlike_values(cx, inner)
            && !matches!(inner.distinct, Distinct::On(_))
            && !calls.any(|it| it.depends_on_order() || it.over.is_some())
            && inner.from.iter().all(reads_repeatably)
    })
}
