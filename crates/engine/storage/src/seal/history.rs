//! The inputs that a table was sealed from, by the digests in its segments' footers.
//!
//! A digest is published by the same rename as its rows, so no kill can part them.

use std::collections::{BTreeSet, HashMap};

use parquet::file::metadata::KeyValue;
use planwright_types::{Error, Result};
use serde::{Deserialize, Serialize};

use super::digest::Prefix;
use crate::Table;
use crate::format::value_of;

const KEY: &str = "planwright.input";

/// What each segment records of the whole input that it came from.
#[derive(Clone, Serialize, Deserialize)]
pub struct Origin {
    pub rows: u64,
    pub bytes: String,
    /// Only of CSV and JSON.
    pub cells: Option<String>,
}

impl Origin {
    pub fn for_footer(&self) -> Result<KeyValue> {
        Ok(KeyValue::new(KEY.into(), serde_json::to_string(self).map_err(Error::internal)?))
    }

    fn digests(&self) -> impl Iterator<Item = &String> {
        [&self.bytes].into_iter().chain(&self.cells)
    }
}

#[derive(Default)]
pub struct History {
    /// By each of its digests.
    inputs: HashMap<String, Earlier>,
    /// The numbers of rows of the earlier texts.
    pub lengths: BTreeSet<u64>,
    /// For each of the table's segments, whether it says where it came from.
    pub is_recorded: Vec<bool>,
}

struct Earlier {
    /// Its first segment, or its own name if it is part of this seal.
    place: String,
    rows: u64,
    rows_present: u64,
}

impl History {
    pub fn of(table: &Table) -> Result<History> {
        let mut history = History::default();
        for segment in &table.segments {
            let footer = table.footers.get(&segment.file)?;
            let origin =
                value_of(&footer.metadata, KEY).and_then(|it| serde_json::from_str(it).ok());
            history.is_recorded.push(origin.is_some());
            if let Some(origin) = origin {
                let rows = segment.rows.iter().sum::<usize>() as u64;
                history.add(&origin, &segment.file.name, rows);
            }
        }
        Ok(history)
    }

    pub fn add(&mut self, origin: &Origin, place: &str, rows_present: u64) {
        if origin.rows == 0 {
            return;
        }
        self.lengths.extend(origin.cells.as_ref().map(|_| origin.rows));
        for digest in origin.digests() {
            let new = || Earlier { place: place.to_owned(), rows: origin.rows, rows_present: 0 };
            self.inputs.entry(digest.clone()).or_insert_with(new).rows_present += rows_present;
        }
    }

    /// Where the input's rows are already. It is an error if only some of them are.
    pub fn find(&self, origin: &Origin, prefixes: &[Prefix]) -> Result<Option<&str>> {
        let partly = |cause: String, next: &str| {
            Err(Error::invalid(cause, format!("{next}, or add --again to seal all its rows")))
        };
        if let Some(earlier) = origin.digests().find_map(|digest| self.inputs.get(digest)) {
            let Earlier { place, rows, rows_present } = earlier;
            if rows_present >= rows {
                return Ok(Some(place));
            }
            let cause = format!(
                "it was sealed before, but only {rows_present} of its {rows} rows are left, as in {place}"
            );
            return partly(cause, "restore its other segments or remove the rest of them");
        }
        let known = |it: &Prefix| Some((it.line, self.inputs.get(&it.digest)?));
        match prefixes.iter().rev().find_map(known) {
            Some((line, Earlier { place, rows, .. })) => partly(
                format!("its rows up to line {line}, {rows} in all, are already in {place}"),
                "seal a file with only the new rows",
            ),
            None => Ok(None),
        }
    }
}
