//! Rewrites a condition's `f(constants)` as `(SELECT f(constants))`. The server calls a stable
//! function again for each row that it filters, but runs such a subquery once.
//!
//! Valid when the function is stable, so that it gives one result throughout the statement. A call
//! under `CASE` or `coalesce` stays, since a parallel plan would make it even if no row needed it.
//!
//! Counterexample: `random() < 0.5` keeps half of the rows, and `(SELECT random()) < 0.5` all or
//! none. A statement with a volatile call is not rewritten at all.

use planwright_model::semantics::Volatility;
use sqlparser::ast::Expr as Ast;

use super::{Change, Rule};
use crate::bind::data_type;
use crate::context::Context;
use crate::forms::implied_name;
use crate::tree::{Expr, Output, Select};

pub const RULE: Rule = Rule {
    why_valid: "The function is stable and its arguments are constant, so it gives the same result for every row.",
    orm: None,
    apply,
};

/// The server's other stable functions, such as `now`, cost less than the estimate that would be lost.
const COSTLY_BUILTINS: [&str; 4] = ["current_setting", "pg_has_role", "to_date", "to_timestamp"];

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    // A condition that becomes cheaper is tested sooner, perhaps before what guarded a view's column.
    if select.from.iter().any(|it| cx.source_can_fail(it)) {
        return Vec::new();
    }
    let mut new = select.clone();
    let on = new.from.iter_mut().flat_map(|it| &mut it.on);
    // A condition that is constant as a whole is tested once anyway.
    on.chain(&mut new.filter).filter(|it| !it.is_constant()).for_each(|it| wrap(cx, it));
    let mut calls = select.exprs().into_iter().flat_map(Expr::nodes).filter_map(Expr::as_call);
    let promise = if calls.any(|it| !it.function.is_builtin) { 5.0 } else { 2.0 };
    let what = "calls a stable function once, and not for each row".to_owned();
    (new != *select).then_some(Change { select: new, what, promise }).into_iter().collect()
}

fn wrap(cx: &Context, expr: &mut Expr) {
    if expr.is_constant() && !matches!(expr, Expr::Row(_)) {
        if expr.any(is_costly) && !expr.any(is_collated) {
            let outputs = vec![Output::new(expr.clone(), &implied_name(expr))];
            *expr = Expr::Scalar(Box::new(Select { outputs, ..Select::default() }));
        }
        return;
    }
    let is_lazy = matches!(expr, Expr::Case { .. })
        || expr.as_call().is_some_and(|it| it.builtin() == "coalesce");
    if !is_lazy {
        expr.operands_mut().into_iter().for_each(|it| wrap(cx, it));
    }
    // Without a cast, `ANY ((SELECT f()))` would compare with the subquery's rows.
    if let Expr::Form(form, operands) = expr
        && matches!(**form, Ast::AnyOp { .. } | Ast::AllOp { .. })
        && let Some(array @ Expr::Scalar(_)) = operands.last_mut()
        && let Some(to) = cx.type_of(array).and_then(|it| data_type(&it.sql))
    {
        *array = Expr::Cast(Box::new(array.clone()), to);
    }
}

fn is_costly(expr: &Expr) -> bool {
    expr.as_call().is_some_and(|call| {
        call.function.volatility == Volatility::Stable
            && (!call.function.is_builtin || COSTLY_BUILTINS.contains(&call.builtin()))
    })
}

/// Outside a subquery, its `COLLATE` would no longer override a column's.
fn is_collated(expr: &Expr) -> bool {
    matches!(expr, Expr::Form(form, _) if matches!(**form, Ast::Collate { .. }))
}
