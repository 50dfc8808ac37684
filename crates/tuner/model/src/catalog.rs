//! What a backend can tell about its tables, for a proposer or a generator to read.

use planwright_plan::graph::RelationId;
use serde::Deserialize;

use crate::backend::BackendError;
use crate::change::Change;
use crate::semantics::Semantics;

pub trait Catalog {
    /// The tables that the role may read, by name. Partitions and views are left out.
    fn tables(&mut self) -> Result<Vec<TableSchema>, BackendError>;
}

/// Reaches only the tables of one statement. `None` if the relation is no table.
pub trait Inspect {
    /// `None` if the backend's statements are not rewritten.
    fn semantics(&mut self) -> Option<&mut dyn Semantics> {
        None
    }

    /// An ANALYZE for each table that has rows and no statistics.
    fn missing_statistics(&mut self) -> Result<Vec<Change>, BackendError> {
        Ok(Vec::new())
    }

    fn schema(&mut self, relation: RelationId) -> Result<Option<TableSchema>, BackendError>;

    /// Also `None` if the column has none that the role may see.
    fn statistics(
        &mut self,
        relation: RelationId,
        column: &str,
    ) -> Result<Option<ColumnStatistics>, BackendError>;
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
pub struct TableSchema {
    pub name: String,
    /// Quoted and qualified as far as a statement needs.
    pub sql_name: String,
    /// The planner's estimates.
    pub rows: f64,
    pub bytes: f64,
    pub columns: Vec<ColumnSchema>,
    pub indexes: Vec<IndexSchema>,
    pub foreign_keys: Vec<ForeignKey>,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct ColumnSchema {
    pub name: String,
    pub sql_name: String,
    pub type_name: String,
    pub family: TypeFamily,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TypeFamily {
    /// Without floats, whose text may not give the same value back.
    Number,
    Time,
    /// Text, and all else that is compared for equality: booleans, enums, UUIDs.
    Label,
    Other,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct IndexSchema {
    pub name: String,
    /// Each is a column's `sql_name`, or an expression.
    pub keys: Vec<String>,
    pub is_unique: bool,
    pub is_partial: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct ForeignKey {
    /// The `sql_name` of the table that it refers to.
    pub table: String,
    /// The `name` of each column here, with that of its counterpart.
    pub columns: Vec<(String, String)>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
pub struct ColumnStatistics {
    pub null_share: f64,
    pub distinct: f64,
    /// Of its values with the order of the table.
    pub correlation: Option<f64>,
    /// The ends of the histogram. These and `common` are users' values.
    pub range: Option<(String, String)>,
    /// With their shares of the rows, the most common first.
    pub common: Vec<(String, f64)>,
}
