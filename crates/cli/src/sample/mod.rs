//! The data that the demo tunes on the engine, which also generates it.

use std::path::Path;

use planwright_engine::{Cancel, Engine, Query};
use planwright_model::workload::split;

use crate::failure::Failure;
use crate::output::{self, Format};

pub const QUERIES: &str = include_str!("queries.sql");

pub fn generate(engine: &Engine, cancel: &Cancel, folder: &Path) -> Result<(), Failure> {
    split("", "", include_str!("tables.sql")).into_iter().try_for_each(|table| {
        let rows = || engine.query(Query::new(&table.sql).cancel_by(cancel.clone()));
        output::to_file(
            rows,
            Format::Parquet,
            None,
            &folder.join(format!("{}.parquet", table.name)),
        )
    })
}
