//! Reads JSON objects, one after another or in an array. Numbers keep their text.

mod layouts;
mod rows;

use planwright_types::{Error, Result};
use rows::Rows;

use super::chunk::Chunks;
use super::options::JsonLayout;
use super::source::Source;

/// `is_named_lines` if the file's name says that each object is a row.
pub fn read(mut source: Source, is_named_lines: bool, chunks: &mut Chunks) -> Result<()> {
    let (mut line, mut open_arrays, mut objects) = (1, 0, 0_u64);
    let (mut bytes, mut whole_table) = (Vec::new(), None);
    let options = chunks.options;
    let mut rows = Rows::new(chunks);
    loop {
        bytes.clear();
        let is_between = |byte: &u8| b" \t\r\n,[]\x1a".contains(byte);
        let more = source
            .read_record(&mut bytes, line, |block| block.iter().position(|it| !is_between(it)))?;
        line += count(&bytes, b'\n');
        open_arrays += count(&bytes, b'[') as i64 - count(&bytes, b']') as i64;
        if !more && open_arrays == 0 {
            return whole_table.filter(|_| objects == 1).map_or(Ok(()), Err);
        } else if !more {
            let cause = format!("line {line}: the array is not closed");
            return Err(Error::invalid(cause, "check that the file is whole"));
        }
        bytes.clear();
        let mut object = Extent::default();
        source.read_record(&mut bytes, line, |block| {
            block.iter().position(|&it| object.ends_at(it)).map(|at| at + 1)
        })?;
        let text = source.as_text(&bytes, line)?;
        objects += 1;
        if objects == 1 {
            rows.chunks.read.first_line = line;
            if open_arrays == 0 && options.json_layout.is_none() {
                whole_table = layouts::whole_table(text, line, is_named_lines);
            }
        }
        let read = match &options.json_layout {
            None | Some(JsonLayout::Records) => rows.object(text, line, None),
            Some(layout) => layouts::read(text, line, layout, &mut rows),
        };
        // A table that is read as one row may have too many columns.
        read.map_err(|error| whole_table.take().filter(|_| objects == 1).unwrap_or(error))?;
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
