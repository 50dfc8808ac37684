//! Turns the keys and values of JSON into the cells of rows.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use planwright_base::files::json::without_position;
use planwright_types::{Error, Result};
use serde::Deserialize;
use serde::de::{Deserializer, Error as _, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::seal::chunk::Chunks;

/// As pandas names the column of row labels.
const INDEX: &str = "index";

#[derive(Deserialize)]
pub struct Borrowed<'a>(#[serde(borrow)] pub Cow<'a, str>);

pub struct Rows<'a, 'b> {
    pub chunks: &'a mut Chunks<'b>,
    /// By name in lower case.
    columns: HashMap<String, usize>,
    line: u64,
    /// The last column read in this row.
    key: Option<usize>,
    /// Kept whole, since serde carries only an error's text.
    failure: Option<Error>,
}

impl<'a, 'b> Rows<'a, 'b> {
    pub fn new(chunks: &'a mut Chunks<'b>) -> Rows<'a, 'b> {
        Rows { chunks, columns: HashMap::new(), line: 0, key: None, failure: None }
    }

    pub fn object(&mut self, text: &str, line: u64, label: Option<&str>) -> Result<()> {
        self.row(line, label, |rows| {
            let read = serde_json::Deserializer::from_str(text).deserialize_map(&mut *rows);
            read.map_err(|error| rows.failure.take().unwrap_or_else(|| malformed(&error)))
        })
    }

    pub fn cells<'c>(
        &mut self,
        mut cells: impl Iterator<Item = (&'c str, &'c RawValue)>,
        line: u64,
        label: Option<&str>,
    ) -> Result<()> {
        self.row(line, label, |rows| cells.try_for_each(|(key, value)| rows.set(key, value)))
    }

    fn row(
        &mut self,
        line: u64,
        label: Option<&str>,
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if !self.chunks.wants_row(line) {
            return Ok(());
        }
        (self.line, self.key) = (line, None);
        if label.is_some() {
            let column = self.column(INDEX)?;
            self.chunks.set(column, label);
        }
        fill(self).map_err(|error| {
            error.at(match self.key {
                Some(at) => format!("line {line}, at or after column {}", self.name(at)),
                None => format!("line {line}"),
            })
        })?;
        self.chunks.end_row(line)
    }

    fn name(&self, column: usize) -> &str {
        &self.chunks.read.names[column]
    }

    fn column(&mut self, key: &str) -> Result<usize> {
        let key = self.chunks.options.renamed(key);
        // Keys mostly come in the same order.
        let next = self.key.map_or(0, |column| column + 1);
        if next < self.columns.len() && self.name(next) == key {
            return Ok(next);
        }
        let lower = key.to_ascii_lowercase();
        if let Some(&column) = self.columns.get(&lower) {
            return Ok(column);
        }
        let column = self.chunks.add_column(key)?;
        self.columns.insert(lower, column);
        Ok(column)
    }

    fn set(&mut self, key: &str, value: &RawValue) -> Result<()> {
        let column = self.column(key)?;
        self.key = Some(column);
        if self.chunks.is_set(column) {
            return Err(Error::invalid("the key appears twice", "keep one of them"));
        }
        match value.get() {
            "null" => _ = self.chunks.set(column, None),
            string if string.starts_with('"') => {
                let Borrowed(text) = serde_json::from_str(string).map_err(|it| malformed(&it))?;
                self.chunks.set_string(column, &text, self.line);
            }
            other => self.chunks.set_literal(column, other),
        }
        Ok(())
    }
}

/// Without serde's position, which counts from the start of the object.
pub fn malformed(error: &serde_json::Error) -> Error {
    Error::invalid(without_position(error), "write one whole JSON object a line")
}

impl<'de> Visitor<'de> for &mut Rows<'_, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON object")
    }

    fn visit_map<Map: MapAccess<'de>>(self, mut map: Map) -> Result<(), Map::Error> {
        while let Some((Borrowed(key), value)) = map.next_entry()? {
            if let Err(error) = self.set(&key, value) {
                return Err(Map::Error::custom(self.failure.insert(error)));
            }
        }
        Ok(())
    }
}
