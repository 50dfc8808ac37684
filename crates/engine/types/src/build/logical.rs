//! Between a logical type and the type that holds its values. Neither way changes an array.

use std::sync::Arc;

use crate::{Context, Datum, Expr, Function, Kind, Logical, Type};

const LABEL: &str = "as_logical";

/// A stored column, as the logical type that its files declare.
pub fn labelled(stored: Expr, logical: Logical) -> Expr {
    let kernel = Arc::new(|args: &[Datum], rows, context: &Context| {
        args[0].clone().into_array(rows, context)
    });
    let function = Function { name: LABEL, volatile: false, strict: true, can_fail: false, kernel };
    let ty = stored.ty.labelled(logical);
    Expr::new(Kind::Call(function), vec![stored], ty)
}

/// The value as the type that holds it, if its own is a logical type.
pub fn plain(expr: Expr) -> Expr {
    match expr.ty {
        Type::Logical(it) => Expr::new(Kind::Cast { or_null: false }, vec![expr], it.held_as()),
        _ => expr,
    }
}

/// The stored column, if `expr` only casts its label away. Statistics can then rule out rows.
pub fn unlabelled(expr: &Expr) -> Option<&Expr> {
    let (Kind::Cast { .. }, [label]) = (&expr.kind, expr.args.as_slice()) else { return None };
    let is_label = matches!(&label.kind, Kind::Call(function) if function.name == LABEL);
    label.args.first().filter(|stored| is_label && stored.ty == expr.ty)
}
