//! Reads JSON objects, one after another or in an array. Numbers keep their text.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use planwright_values::{Error, Result};
use serde::Deserialize;
use serde::de::{Deserializer, Error as _, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::chunk::Chunks;
use super::input::Source;

pub fn read(mut source: Source, chunks: &mut Chunks) -> Result<()> {
    let (mut line, mut open_arrays) = (1, 0);
    let mut bytes = Vec::new();
    let mut columns = HashMap::new();
    loop {
        bytes.clear();
        let is_between = |byte: &u8| b" \t\r\n,[]\x1a".contains(byte);
        let more = source
            .read_record(&mut bytes, line, |block| block.iter().position(|it| !is_between(it)))?;
        line += count(&bytes, b'\n');
        open_arrays += count(&bytes, b'[') as i64 - count(&bytes, b']') as i64;
        if !more && open_arrays == 0 {
            chunks.notes.extend(source.note());
            return Ok(());
        } else if !more {
            let cause = format!("line {line}: the array is not closed");
            return Err(Error::invalid(cause, "check that the file is whole"));
        }
        bytes.clear();
        let mut object = Extent::default();
        source.read_record(&mut bytes, line, |block| {
            block.iter().position(|&it| object.ends_at(it)).map(|at| at + 1)
        })?;
        let text = source.decode(&bytes, line)?;
        let mut row = Row { chunks, columns: &mut columns, key: None };
        if let Err(error) = serde_json::Deserializer::from_str(&text).deserialize_map(&mut row) {
            let key = row.key.map_or(String::new(), |column| {
                format!(", at or after column {}", chunks.names[column])
            });
            let message = error.to_string();
            let message =
                message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
            return Err(Error::invalid(
                format!("line {line}{key}: {message}"),
                "write one whole JSON object a line",
            ));
        }
        chunks.end_row(line)?;
        line += count(&bytes, b'\n');
    }
}

fn count(bytes: &[u8], wanted: u8) -> u64 {
    bytes.iter().filter(|&&byte| byte == wanted).count() as u64
}

/// Finds where an object ends. Anything else ends with its line, for the parser to refuse.
#[derive(Default)]
struct Extent {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Extent {
    fn ends_at(&mut self, byte: u8) -> bool {
        match byte {
            b'\n' if self.in_string || self.depth == 0 => return true,
            _ if self.escaped => self.escaped = false,
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string => self.escaped = byte == b'\\',
            b'{' => self.depth += 1,
            b'}' if self.depth <= 1 => return true,
            b'}' => self.depth -= 1,
            _ => {}
        }
        false
    }
}

#[derive(Deserialize)]
struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

struct Row<'a, 'b> {
    chunks: &'a mut Chunks<'b>,
    /// By each spelling that was met.
    columns: &'a mut HashMap<String, usize>,
    /// The last column read, for messages.
    key: Option<usize>,
}

impl Row<'_, '_> {
    fn column(&mut self, key: &str) -> Result<usize> {
        // Keys mostly come in the same order.
        let next = self.key.map_or(0, |column| column + 1);
        if self.chunks.names.get(next).is_some_and(|name| name == key) {
            return Ok(next);
        } else if let Some(&column) = self.columns.get(key) {
            return Ok(column);
        }
        let known = self.chunks.names.iter().position(|name| name.eq_ignore_ascii_case(key));
        let column = known.map_or_else(|| self.chunks.add_column(key.to_owned()), Ok)?;
        self.columns.insert(key.to_owned(), column);
        Ok(column)
    }
}

impl<'de> Visitor<'de> for &mut Row<'_, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON object")
    }

    fn visit_map<Map: MapAccess<'de>>(self, mut map: Map) -> Result<(), Map::Error> {
        while let Some(Borrowed(key)) = map.next_key()? {
            let column = self.column(&key).map_err(|error| Map::Error::custom(error.cause()))?;
            self.key = Some(column);
            if self.chunks.is_set(column) {
                return Err(Map::Error::custom("the key appears twice"));
            }
            match map.next_value::<&RawValue>()?.get() {
                "null" => self.chunks.set(column, None),
                string if string.starts_with('"') => {
                    let Borrowed(text) =
                        serde_json::from_str(string).map_err(Map::Error::custom)?;
                    self.chunks.has_strings[column] = true;
                    self.chunks.set(column, Some(&text));
                }
                other => self.chunks.set(column, Some(other)),
            }
        }
        Ok(())
    }
}
