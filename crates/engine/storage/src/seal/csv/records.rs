//! Cuts CSV into records strictly. The `csv` crate takes an unclosed quote for one long field, and
//! so would lose the rows after it without a word.

use std::ops::Range;

use planwright_types::{Error, Result};

use crate::seal::source::Source;

/// Above the limit on columns, since a spreadsheet may write all its empty ones.
const MAX_FIELDS: usize = 100_000;

pub fn label(names: &[String], index: usize) -> String {
    names.get(index).cloned().unwrap_or_else(|| (index + 1).to_string())
}

#[derive(Default)]
pub struct Record {
    text: String,
    cells: Vec<Range<usize>>,
    pub line: u64,
    pub is_blank: bool,
}

impl Record {
    pub fn cells(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator + Clone {
        self.cells.iter().map(|cell| &self.text[cell.clone()])
    }
}

pub struct Reader {
    source: Source,
    /// Beside a line feed, which always ends a line.
    ending: u8,
    delimiter: char,
    line: u64,
    /// Whether the last line ended in a carriage return, which a line feed may still follow.
    after_return: bool,
    bytes: Vec<u8>,
    pub record: Record,
}

impl Reader {
    pub fn new(source: Source, ending: u8, delimiter: char) -> Reader {
        Reader {
            source,
            ending,
            delimiter,
            line: 0,
            after_return: false,
            bytes: Vec::new(),
            record: Record::default(),
        }
    }

    /// Passes over lines, whatever quotes they have.
    pub fn skip(&mut self, lines: u64) -> Result<()> {
        while self.line < lines {
            self.line += 1;
            self.bytes.clear();
            if !self.source.read_record(&mut self.bytes, self.line, line_end(self.ending))? {
                break;
            }
            self.line -= u64::from(completes_ending(&mut self.after_return, &self.bytes));
        }
        Ok(())
    }

    pub fn next(&mut self, names: &[String]) -> Result<bool> {
        let Reader { source, bytes, record, delimiter, .. } = self;
        record.text.clear();
        record.cells.clear();
        record.line = self.line + 1;
        let (mut in_quotes, mut start) = (false, 0);
        let mistake = |record: &Record, cause: &str| {
            let place =
                format!("line {}, column {}", record.line, label(names, record.cells.len()));
            Error::invalid(cause, "close each quoted field, and write a quote inside it twice")
                .at(place)
        };
        loop {
            bytes.clear();
            self.line += 1;
            if !source.read_record(bytes, self.line, line_end(self.ending))? {
                // DOS editors end a file with Ctrl-Z.
                bytes.pop_if(|byte| *byte == 0x1a);
                if bytes.is_empty() {
                    return if in_quotes {
                        Err(mistake(record, "a quote is never closed"))
                    } else {
                        Ok(false)
                    };
                }
            }
            if completes_ending(&mut self.after_return, bytes) {
                self.line -= 1;
                record.text.extend(in_quotes.then_some('\n'));
                continue;
            }
            let line = source.as_text(bytes, self.line)?;
            let mut rest = line.trim_end_matches(['\r', '\n']);
            let ending = &line[rest.len()..];
            record.is_blank = !in_quotes && rest.bytes().all(|byte| byte == b' ');
            loop {
                if !in_quotes && let Some(inside) = rest.trim_start_matches(' ').strip_prefix('"') {
                    (rest, in_quotes) = (inside, true);
                }
                let (cell, after) = if in_quotes {
                    let Some((inside, after)) = rest.split_once('"') else { break };
                    record.text.push_str(inside);
                    if let Some(after) = after.strip_prefix('"') {
                        record.text.push('"');
                        rest = after;
                        continue;
                    }
                    in_quotes = false;
                    match after.trim_start_matches(' ') {
                        "" => ("", None),
                        after if after.starts_with(*delimiter) => ("", Some(&after[1..])),
                        _ => return Err(mistake(record, "text follows a closing quote")),
                    }
                } else {
                    rest.split_once(*delimiter)
                        .map_or((rest, None), |(cell, after)| (cell, Some(after)))
                };
                record.text.push_str(cell);
                record.cells.push(start..record.text.len());
                start = record.text.len();
                let Some(after) = after else { return Ok(true) };
                if record.cells.len() == MAX_FIELDS {
                    let line = record.line;
                    let cause = format!("line {line}: the row has over {MAX_FIELDS} fields");
                    return Err(Error::invalid(cause, "put each row on a line of its own"));
                }
                rest = after;
            }
            record.text.extend([rest, ending]);
            source.budget.require_row(record.text.len(), record.line)?;
        }
    }
}

/// Where carriage returns end lines, a CRLF among them arrives in two parts.
fn completes_ending(after_return: &mut bool, line: &[u8]) -> bool {
    std::mem::replace(after_return, line.ends_with(b"\r")) && line == b"\n"
}

fn line_end(ending: u8) -> impl Fn(&[u8]) -> Option<usize> {
    move |block| block.iter().position(|&byte| byte == ending || byte == b'\n').map(|at| at + 1)
}
