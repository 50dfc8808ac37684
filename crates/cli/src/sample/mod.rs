//! The data that the demo tunes on the engine, which also generates it.

use std::path::Path;

use planwright_engine::{Cancel, Engine, Query};
use planwright_model::workload::split;
use planwright_output::{Format, to_file};

use crate::failure::Failure;

pub const QUERIES: &str = include_str!("queries.sql");

pub fn generate(engine: &Engine, cancel: &Cancel, folder: &Path) -> Result<(), Failure> {
    for table in split("", "", include_str!("tables.sql")) {
        let rows = || engine.query(Query::new(&table.sql).cancel_by(cancel.clone()));
        to_file(&rows, Format::Parquet, None, &folder.join(format!("{}.parquet", table.name)))?;
    }
    Ok(())
}
