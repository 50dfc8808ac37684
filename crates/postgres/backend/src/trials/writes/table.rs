//! What the catalog says of a trial index's table. Names are SQL, unless that is said otherwise.

use std::collections::BTreeSet;

use planwright_model::backend::BackendError;
use serde::Deserialize;

use crate::link::{Link, NO_JIT};
use crate::survey::BUILT_INS_ONLY;

#[derive(Deserialize)]
pub struct Table {
    /// Without schema or quotes.
    pub name: String,
    /// The table and its partitions.
    pub members: BTreeSet<u32>,
    /// Those, and the tables above it, through which a write can reach it.
    pub family: BTreeSet<u32>,
    /// The largest member that can be written to. A materialized view has none.
    pub leaf: Option<Leaf>,
    /// Drops the foreign keys that point here, so that a row can be taken out.
    pub drop_references: String,
    /// GIN leaves most of a write's work to a later write, which a short replay would never see.
    /// This makes each write do its own.
    pub defer_nothing: String,
}

#[derive(Deserialize)]
pub struct Leaf {
    pub name: String,
    pub rows: usize,
    /// Whether it may refuse a second copy of a row.
    pub has_keys: bool,
    /// Those that an insert can fill.
    pub columns: Vec<String>,
    /// Those that an update can set and the index depends on.
    pub indexed: Vec<Column>,
}

#[derive(Deserialize)]
pub struct Column {
    pub name: String,
    pub type_name: String,
}

impl Table {
    pub fn of(link: &mut Link, index: &str) -> Result<Option<Table>, BackendError> {
        let setup = format!("{BUILT_INS_ONLY}; {NO_JIT}");
        Ok(link.select(&setup, include_str!("table.sql"), &[index.to_owned()])?.pop())
    }
}
