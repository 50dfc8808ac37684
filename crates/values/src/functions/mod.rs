//! Scalar functions and operators, by name.

use crate::{Context, Expr, Result};

/// `name` is in lower case. Operators go by DuckDB's names for them: `+`, `-` and `~` (with one
/// argument or two), `*`, `/`, `//`, `%`, `^`, `**`, `||`, `&`, `|`, `<<`, `>>`, `^@`, `~~` (LIKE),
/// `~~*` (ILIKE), `~~~` (GLOB). So does special syntax: `date_part`, `substring`, `position`,
/// `trim`, `like_escape`, `regexp_full_match`, `timezone`, `list_value`, `array_extract`, `to_days`.
pub fn call(_name: &str, _args: Vec<Expr>, _context: &Context) -> Result<Expr> {
    todo!()
}
