//! Resolves a statement's names and types, as DuckDB does.

use planwright_values::{Context, Expr, Result};

use crate::{Catalog, Query};

/// `parameters` are literals for `$1`, `$2`, ..., or for each `?` in turn.
pub fn bind(_sql: &str, _parameters: &[Expr], _catalog: &dyn Catalog, _context: &Context) -> Result<Query> {
    todo!()
}

pub fn parameter_count(_sql: &str) -> Result<usize> {
    todo!()
}
