//! Small expressions and operators that the subquery rewrites build.

use std::collections::BTreeSet;

use planwright_types::{Column, ColumnId, ColumnIds, CompareOp, Expr, Kind, Type};

use crate::rewrite::ids::used;
use crate::{Op, Rel};

/// Columns of outer rows, and shared rows that depend on them.
pub type Outer = BTreeSet<ColumnId>;

pub fn mentions(expr: &Expr, outer: &Outer) -> bool {
    expr.nodes().filter_map(Expr::as_column).any(|id| outer.contains(&id))
}

pub fn uses_outer(op: &Op, outer: &Outer) -> bool {
    used(op).any(|id| outer.contains(&id))
}

pub fn is_correlated(rel: &Rel, outer: &Outer) -> bool {
    rel.nodes().any(|node| uses_outer(&node.op, outer))
}

/// Of two expressions of one type.
pub fn compare(op: CompareOp, left: Expr, right: Expr) -> Expr {
    Expr::new(Kind::Compare(op), vec![left, right], Type::Boolean)
}

pub fn pairwise(op: CompareOp, left: &[Column], right: &[Column]) -> Vec<Expr> {
    left.iter().zip(right).map(|(a, b)| compare(op, a.expr(), b.expr())).collect()
}

/// A comparison of an outer value with an inner one, turned so that the outer comes first.
pub fn sides<'a>(term: &'a Expr, outer: &Outer) -> Option<(CompareOp, &'a Expr, &'a Expr)> {
    let (Kind::Compare(op), [left, right]) = (&term.kind, term.args.as_slice()) else {
        return None;
    };
    let fits = |a: &Expr, b: &Expr| a.columns().is_subset(outer) && !mentions(b, outer);
    (fits(left, right).then_some((*op, left, right)))
        .or_else(|| fits(right, left).then_some((op.commuted(), right, left)))
}

/// Condition, result, ..., else.
pub fn case(args: Vec<Expr>, ty: Type) -> Expr {
    Expr::new(Kind::Case, args, ty)
}

pub fn coalesce(first: Expr, second: Expr) -> Expr {
    let ty = first.ty.clone();
    Expr::new(Kind::Coalesce, vec![first, second], ty)
}

pub fn exprs(columns: &[Column]) -> impl Iterator<Item = Expr> {
    columns.iter().map(Column::expr)
}

/// Gives each expression a new column.
pub fn named(exprs: impl IntoIterator<Item = Expr>, ids: &mut ColumnIds) -> Vec<(Column, Expr)> {
    exprs.into_iter().map(|expr| ids.define(expr)).collect()
}
