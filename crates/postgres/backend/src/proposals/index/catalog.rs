//! What the catalog says of the tables that a plan scans.

use std::collections::BTreeMap;

use itertools::Itertools;
use planwright_model::change::TableName;
use planwright_model::text::array_value;
use planwright_postgres_client::Connection;
use serde::Deserialize;
use serde_json::json;

use crate::analysis::{AnalysisError, oid_array, select};

pub struct Catalog {
    pub parts: BTreeMap<[String; 2], Part>,
    pub tables: Vec<Table>,
    pub types: Vec<DataType>,
    pub extensions: Vec<Extension>,
}

/// A table with rows of its own.
#[derive(Deserialize)]
pub struct Part {
    name: [String; 2],
    pub root: u32,
    pub rows: f64,
    pub pages: f64,
}

#[derive(Deserialize)]
pub struct Table {
    pub oid: u32,
    pub name: TableName,
    pub is_partitioned: bool,
    pub columns: Vec<Column>,
    pub indexes: Vec<ExistingIndex>,
}

#[derive(Deserialize)]
pub struct Column {
    pub name: String,
    pub sql: String,
    pub type_oid: u32,
    pub modifier: i32,
    pub collation: Option<String>,
    pub sorts_by_bytes: bool,
    /// `None` if there are none, or the role may not read them.
    pub statistics: Option<Statistics>,
}

#[derive(Deserialize, Clone, Copy)]
pub struct Statistics {
    /// If negative, a share of the rows.
    pub n_distinct: f64,
    pub null_share: f64,
    pub correlation: f64,
    /// In bytes, like the next.
    pub width: f64,
    pub longest: f64,
}

#[derive(Deserialize, Clone)]
pub struct DataType {
    pub oid: u32,
    pub name: String,
    /// As a cast to it is printed.
    pub sql: String,
    /// `pg_type.typcategory`
    pub category: char,
    /// Negative if it varies.
    pub length: i32,
}

#[derive(Deserialize)]
pub struct ExistingIndex {
    pub method: String,
    pub keys: Vec<ExistingKey>,
    pub include: Vec<String>,
    pub predicate: Option<String>,
}

#[derive(Deserialize)]
pub struct ExistingKey {
    pub sql: String,
    /// Unless it is the default.
    pub class: Option<String>,
    pub has_own_collation: bool,
    #[serde(flatten)]
    pub direction: Direction,
}

#[derive(Deserialize, Clone, Copy, Default, PartialEq)]
pub struct Direction {
    pub is_descending: bool,
    pub nulls_first: bool,
}

#[derive(Deserialize)]
pub struct Extension {
    pub name: String,
    pub is_installed: bool,
    /// Where it is, or else `public` if there is such a schema.
    pub schema: Option<String>,
}

impl Direction {
    /// As a backward scan gives it.
    pub fn reversed(self) -> Direction {
        Direction { is_descending: !self.is_descending, nulls_first: !self.nulls_first }
    }

    pub fn sql(self) -> &'static str {
        match (self.is_descending, self.nulls_first) {
            (false, false) => "",
            (false, true) => " NULLS FIRST",
            (true, true) => " DESC",
            (true, false) => " DESC NULLS LAST",
        }
    }
}

impl Table {
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    /// Whether a B-tree already holds every value of the column, and so limits their length.
    pub fn holds_in_btree(&self, column: &str) -> bool {
        let whole = self.indexes.iter().filter(|it| it.method == "btree" && it.predicate.is_none());
        let mut held = whole.flat_map(|it| it.keys.iter().map(|key| &key.sql).chain(&it.include));
        held.any(|it| it == column)
    }
}

impl Catalog {
    /// `in_force` names the trial indexes that count as existing.
    pub fn load(
        db: &mut Connection,
        scanned: &[[&str; 2]],
        in_force: &[&str],
    ) -> Result<Catalog, AnalysisError> {
        let parts: Vec<Part> =
            select(db, include_str!("parts.sql"), &[json!(scanned).to_string()])?;
        let roots = oid_array(parts.iter().map(|part| &part.root).unique());
        let in_force = array_value(in_force.iter().map(Some));
        let tables: Vec<Table> = select(db, include_str!("tables.sql"), &[roots, in_force])?;
        let columns = tables.iter().flat_map(|table| &table.columns);
        Ok(Catalog {
            types: types(db, columns.map(|column| &column.type_oid).unique())?,
            extensions: select(db, include_str!("extensions.sql"), &[])?,
            parts: parts.into_iter().map(|part| (part.name.clone(), part)).collect(),
            tables,
        })
    }

    pub fn part(&self, relation: [&str; 2]) -> Option<&Part> {
        self.parts.get(&relation.map(String::from))
    }
}

pub fn types<'a>(
    db: &mut Connection,
    oids: impl IntoIterator<Item = &'a u32>,
) -> Result<Vec<DataType>, AnalysisError> {
    select(db, include_str!("types.sql"), &[oid_array(oids)])
}
