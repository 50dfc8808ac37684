//! Builds expressions by DuckDB's typing rules, adding the casts that they imply.

use crate::{ArithmeticOp, CompareOp, Expr, Result, Type};

/// A number as written: `7`, `-2147483648`, `1_000`, `1.50`, `1e3`, or one past 128 bits.
pub fn number(_text: &str) -> Result<Expr> {
    todo!()
}

/// A string as written.
pub fn string(_text: &str) -> Expr {
    todo!()
}

/// An error if DuckDB has no such cast. A cast to the same type only stops a literal adapting.
pub fn cast(_expr: Expr, _to: &Type, _or_null: bool) -> Result<Expr> {
    todo!()
}

/// What passing `expr` as a `to` costs when overloads are ranked. `None` if it needs a CAST.
pub fn implicit_cost(_expr: &Expr, _to: &Type) -> Option<u32> {
    todo!()
}

/// The one type for the branches of a CASE, a column of VALUES, or the items of a list.
pub fn common_type<'a>(_exprs: impl IntoIterator<Item = &'a Expr>) -> Result<Type> {
    todo!()
}

/// The type of a column of a set operation, which combines more than `common_type` does.
pub fn union_type(_left: &Type, _right: &Type) -> Result<Type> {
    todo!()
}

/// The type in which the two are compared.
pub fn comparison_type(_op: CompareOp, _left: &Expr, _right: &Expr) -> Result<Type> {
    todo!()
}

pub fn compare(_op: CompareOp, _left: Expr, _right: Expr) -> Result<Expr> {
    todo!()
}

pub fn between(_value: Expr, _low: Expr, _high: Expr) -> Result<Expr> {
    todo!()
}

pub fn in_list(_value: Expr, _list: Vec<Expr>) -> Result<Expr> {
    todo!()
}

/// On numbers. For any other operands, `functions::call` has the operator.
pub fn arithmetic(_op: ArithmeticOp, _args: Vec<Expr>) -> Result<Expr> {
    todo!()
}

/// Casts to BOOLEAN, as WHERE, AND, OR, NOT and WHEN do.
pub fn condition(_expr: Expr) -> Result<Expr> {
    todo!()
}

pub fn case(_branches: Vec<(Expr, Expr)>, _otherwise: Option<Expr>) -> Result<Expr> {
    todo!()
}

pub fn coalesce(_args: Vec<Expr>) -> Result<Expr> {
    todo!()
}

/// Of boolean terms. Nested ANDs are flattened; no terms give TRUE.
pub fn and(_terms: Vec<Expr>) -> Expr {
    todo!()
}

/// Of boolean terms. Nested ORs are flattened; no terms give FALSE.
pub fn or(_terms: Vec<Expr>) -> Expr {
    todo!()
}

pub fn not(_term: Expr) -> Expr {
    todo!()
}

pub fn is_null(_expr: Expr) -> Expr {
    todo!()
}

/// What to hash or sort in place of `expr`. It is `expr` itself unless equal values can differ
/// in their bits, as with floats and intervals. A key has the same type, and equals its value.
pub fn key(_expr: Expr) -> Expr {
    todo!()
}
