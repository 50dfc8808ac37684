//! What the planner's statistics and the catalog say about a statement's tables.

use std::collections::BTreeMap;

use planwright_model::change::TableName;
use planwright_postgres_client::Connection;
use serde::Deserialize;

use crate::analysis::AnalysisError;
use crate::analysis::catalog::{Only, oid_array, select};
use crate::analysis::tree::Oid;

#[derive(Deserialize)]
pub struct TableStatistics {
    pub oid: Oid,
    pub name: TableName,
    /// The partitioned table at the top, or else itself.
    pub root: Oid,
    /// Of partitions or inheritance children.
    pub is_parent: bool,
    /// False for the system's tables and temporary ones.
    pub may_change: bool,
    /// Whether row security applies to this role.
    pub hides_rows: bool,
    pub default_target: i32,
    pub attributes: BTreeMap<String, Attribute>,
    /// The columns and expressions of each extended statistics object that has all kinds.
    pub extended: Vec<Vec<String>>,
    pub pages: f64,
    /// Whether it, or a partition, has rows and was never analysed with any.
    pub lacks_statistics: bool,
    /// Whether it lacks statistics, or has changed much since they were taken.
    pub is_stale: bool,
    /// Those that were analysed, and that the role may read.
    pub columns: BTreeMap<String, Column>,
    /// Those that are valid and not partial.
    pub indexes: Vec<Index>,
}

#[derive(Deserialize)]
pub struct Attribute {
    pub quoted: String,
    /// Under a domain, if there is one.
    pub base_type: String,
    pub is_sortable: bool,
    /// -1 for the default.
    pub target: i32,
    pub options: BTreeMap<String, String>,
}

#[derive(Deserialize)]
pub struct Column {
    /// The length of its list of most common values.
    pub common_values: i32,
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
