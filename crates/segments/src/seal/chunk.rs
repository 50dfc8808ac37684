//! Gathers the cells of text inputs into columns, a bounded number of rows at a time.

use arrow::array::{ArrayBuilder, StringArray, StringBuilder};
use planwright_values::{Error, Result};

pub const CHUNK_ROWS: usize = 4096;
pub const CHUNK_BYTES: usize = 2 << 20;
const MOST_COLUMNS: usize = 10_000;

pub struct Chunk<'a> {
    /// Those seen so far, since a later line of JSON can bring another.
    pub names: &'a [String],
    pub columns: Vec<StringArray>,
    /// Whether each column has had a JSON string, which is not a number even if it looks like one.
    pub has_strings: &'a [bool],
    /// Whether the names came from a first line that could as well be data.
    pub has_header: bool,
    /// On which each row begins.
    pub lines: &'a [u64],
}

pub struct Finished {
    pub names: Vec<String>,
    /// What the user should know of how the input was read.
    pub notes: Vec<String>,
}

pub struct Chunks<'a> {
    consume: &'a mut dyn FnMut(Chunk) -> Result<()>,
    pub names: Vec<String>,
    pub has_strings: Vec<bool>,
    pub has_header: bool,
    pub notes: Vec<String>,
    columns: Vec<StringBuilder>,
    lines: Vec<u64>,
    bytes: usize,
}

impl<'a> Chunks<'a> {
    pub fn new(consume: &'a mut dyn FnMut(Chunk) -> Result<()>) -> Chunks<'a> {
        let (names, notes, has_strings, columns, lines) = Default::default();
        Chunks { consume, names, has_strings, has_header: false, notes, columns, lines, bytes: 0 }
    }

    pub fn add_column(&mut self, name: String) -> Result<usize> {
        if self.names.len() == MOST_COLUMNS {
            let cause = format!("there are more than {MOST_COLUMNS} columns");
            return Err(Error::invalid(cause, "check that each row is on a line of its own"));
        }
        let mut column = StringBuilder::with_capacity(0, 0);
        column.append_nulls(self.lines.len());
        self.columns.push(column);
        self.names.push(name);
        self.has_strings.push(false);
        Ok(self.names.len() - 1)
    }

    pub fn is_set(&self, column: usize) -> bool {
        self.columns[column].len() > self.lines.len()
    }

    pub fn set(&mut self, column: usize, text: Option<&str>) {
        self.bytes += text.map_or(0, str::len);
        self.columns[column].append_option(text);
    }

    /// A cell that was not set is NULL.
    pub fn end_row(&mut self, line: u64) -> Result<()> {
        self.lines.push(line);
        let unset = self.columns.iter_mut().filter(|column| column.len() < self.lines.len());
        unset.for_each(StringBuilder::append_null);
        self.bytes += size_of::<i32>() * self.columns.len();
        if self.lines.len() == CHUNK_ROWS || self.bytes >= CHUNK_BYTES {
            self.flush()
        } else {
            Ok(())
        }
    }

    fn flush(&mut self) -> Result<()> {
        let columns = self.columns.iter_mut().map(StringBuilder::finish).collect();
        let Chunks { names, has_strings, lines, .. } = self;
        (self.consume)(Chunk { names, columns, has_strings, has_header: self.has_header, lines })?;
        self.lines.clear();
        self.bytes = 0;
        Ok(())
    }

    pub fn finish(mut self) -> Result<Finished> {
        if !self.lines.is_empty() {
            self.flush()?;
        }
        Ok(Finished { names: self.names, notes: self.notes })
    }
}
