//! Gathers the cells of text inputs into columns, a bounded number of rows at a time.

use std::collections::BTreeSet;

use arrow::array::{ArrayBuilder, StringArray, StringBuilder};
use planwright_types::{Error, Result};

use super::budget::Budget;
use super::example::Example;
use super::options::SealOptions;

pub const CHUNK_ROWS: usize = 4096;
const MAX_COLUMNS: usize = 10_000;

pub struct Chunk<'a> {
    /// Those seen so far, since a later line of JSON can bring another.
    pub names: &'a [String],
    pub columns: Vec<StringArray>,
    pub quoting: &'a [Quoting],
    pub format: Format,
    /// On which each row begins.
    pub lines: &'a [u64],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Csv { delimiter: char },
    Json,
}

/// How a column of JSON has been written so far. A string is text even if it looks like a number.
#[derive(Default)]
pub struct Quoting {
    pub first_string: Option<Example>,
    pub has_literals: bool,
}

pub struct ReadSummary {
    pub names: Vec<String>,
    /// For each column, whether it is a key of JSON that some rows lack.
    pub is_optional: Vec<bool>,
    pub format: Format,
    /// Of the header, or of the first object.
    pub first_line: u64,
    /// With those that `--skip-last` left out.
    pub rows_seen: u64,
    /// What the user should know of how the input was read.
    pub notes: Vec<String>,
}

pub struct Chunks<'a> {
    consume: &'a mut dyn FnMut(Chunk) -> Result<()>,
    pub options: &'a SealOptions,
    pub budget: Budget,
    pub read: ReadSummary,
    rows_wanted: u64,
    /// The lines of `--skip-line` on which no row has begun yet.
    unmet_lines: BTreeSet<u64>,
    quoting: Vec<Quoting>,
    /// By column, the values that stand for NULL.
    nulls: Vec<&'a [String]>,
    columns: Vec<StringBuilder>,
    lines: Vec<u64>,
    bytes: usize,
}

impl<'a> Chunks<'a> {
    pub fn new(
        options: &'a SealOptions,
        budget: Budget,
        rows_wanted: u64,
        consume: &'a mut dyn FnMut(Chunk) -> Result<()>,
    ) -> Chunks<'a> {
        let (names, is_optional, notes, quoting, nulls, columns, lines) = Default::default();
        Chunks {
            consume,
            options,
            budget,
            read: ReadSummary {
                names,
                is_optional,
                format: Format::Json,
                first_line: 1,
                rows_seen: 0,
                notes,
            },
            rows_wanted,
            unmet_lines: options.skip_lines.iter().copied().collect(),
            quoting,
            nulls,
            columns,
            lines,
            bytes: 0,
        }
    }

    pub fn add_column(&mut self, name: &str) -> Result<usize> {
        let index = self.columns.len();
        if index == MAX_COLUMNS {
            let cause = format!("there are more than {MAX_COLUMNS} columns");
            return Err(Error::invalid(cause, "check that each row is on a line of its own"));
        }
        self.budget.require_columns(index + 1)?;
        // A new key is NULL in all the rows above, and one row can bring thousands.
        if self.bytes >= self.budget.chunk_bytes() && !self.lines.is_empty() {
            self.flush()?;
        }
        let mut column = StringBuilder::with_capacity(0, 0);
        column.append_nulls(self.lines.len());
        self.bytes += size_of::<i32>() * self.lines.len();
        self.columns.push(column);
        self.read.names.push(name.to_owned());
        self.read.is_optional.push(self.read.rows_seen > 1);
        self.quoting.push(Quoting::default());
        self.nulls.push(if self.options.is_text(name) { &[] } else { &self.options.nulls });
        Ok(index)
    }

    /// To be asked once for each row, before its cells are set.
    pub fn wants_row(&mut self, line: u64) -> bool {
        if self.options.skip_lines.contains(&line) {
            self.unmet_lines.remove(&line);
            return false;
        }
        self.read.rows_seen += 1;
        if self.read.rows_seen == self.rows_wanted.saturating_add(1) {
            self.read.notes.push(format!("the rows from line {line} on were left out"));
        }
        self.read.rows_seen <= self.rows_wanted
    }

    pub fn is_set(&self, column: usize) -> bool {
        self.columns[column].len() > self.lines.len()
    }

    /// Whether the cell has a value.
    pub fn set(&mut self, column: usize, text: Option<&str>) -> bool {
        let text = text.filter(|it| !self.nulls[column].iter().any(|null| null == it.trim()));
        self.bytes += text.map_or(0, str::len);
        self.columns[column].append_option(text);
        text.is_some()
    }

    pub fn set_string(&mut self, column: usize, text: &str, line: u64) {
        if self.set(column, Some(text)) {
            self.quoting[column].first_string.get_or_insert_with(|| Example::new(line, text));
        }
    }

    pub fn set_literal(&mut self, column: usize, text: &str) {
        self.quoting[column].has_literals |= self.set(column, Some(text));
    }

    /// A cell that was not set is NULL.
    pub fn end_row(&mut self, line: u64) -> Result<()> {
        self.lines.push(line);
        for (column, is_optional) in self.columns.iter_mut().zip(&mut self.read.is_optional) {
            if column.len() < self.lines.len() {
                column.append_null();
                *is_optional = true;
            }
        }
        self.bytes += size_of::<i32>() * self.columns.len();
        if self.lines.len() == CHUNK_ROWS || self.bytes >= self.budget.chunk_bytes() {
            self.flush()
        } else {
            Ok(())
        }
    }

    /// The cells of a row that has not ended stay for the next chunk.
    fn flush(&mut self) -> Result<()> {
        let rows = self.lines.len();
        let finish = |column: &mut StringBuilder| {
            let texts = column.finish();
            column.extend(texts.iter().skip(rows));
            texts.slice(0, rows)
        };
        let columns = self.columns.iter_mut().map(finish).collect();
        let Chunks { read: ReadSummary { names, format, .. }, quoting, lines, .. } = self;
        (self.consume)(Chunk { names, columns, quoting, format: *format, lines })?;
        self.lines.clear();
        self.bytes = 0;
        Ok(())
    }

    pub fn finish(mut self) -> Result<ReadSummary> {
        if let Some(line) = self.unmet_lines.first() {
            let next = "give --skip-line a row's first line; --skip is for lines above the header";
            return Err(Error::invalid(format!("no row begins on line {line}"), next));
        }
        if !self.lines.is_empty() {
            self.flush()?;
        }
        Ok(self.read)
    }
}
