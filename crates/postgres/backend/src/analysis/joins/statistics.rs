//! What the planner's statistics and the catalog say about a statement's tables.

use std::collections::BTreeMap;

use planwright_postgres_client::Connection;
use serde::Deserialize;

use crate::analysis::AnalysisError;
use crate::analysis::catalog::{Only, oid_array, select};
use crate::analysis::tree::Oid;

#[derive(Deserialize)]
pub struct TableStatistics {
    oid: Oid,
    pub pages: f64,
    /// Whether it was never analysed, or has changed much since.
    pub is_stale: bool,
    pub columns: BTreeMap<String, Column>,
    /// Those that are valid and not partial.
    pub indexes: Vec<Index>,
}

#[derive(Deserialize)]
pub struct Column {
    pub null_frac: f64,
    /// Below zero, a share of the rows.
    pub n_distinct: f64,
    /// Of its values with the order of the table.
    pub correlation: f64,
}

impl Column {
    pub fn distinct(&self, rows: f64) -> f64 {
        if self.n_distinct < 0.0 { -self.n_distinct * rows } else { self.n_distinct }.max(1.0)
    }
}

#[derive(Deserialize)]
pub struct Index {
    pub name: String,
    /// `None` for an expression.
    pub columns: Vec<Option<String>>,
    pub finds_keys: bool,
    pub is_ordered: bool,
}

/// Also gives the bytes that a hash table may take.
pub fn load<'a>(
    conn: &mut Connection,
    tables: impl IntoIterator<Item = &'a Oid>,
) -> Result<(BTreeMap<Oid, TableStatistics>, f64), AnalysisError> {
    let found: Vec<TableStatistics> =
        select(conn, include_str!("statistics.sql"), &[oid_array(tables)])?;
    let memory = "SELECT pg_size_bytes(current_setting('work_mem'))
        * current_setting('hash_mem_multiplier')::float8 AS value";
    let hash_bytes = select::<Only<f64>>(conn, memory, &[])?.pop().map_or(0.0, |it| it.value);
    Ok((found.into_iter().map(|table| (table.oid, table)).collect(), hash_bytes))
}
