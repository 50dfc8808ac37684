//! Reads CSV strictly. The `csv` crate takes an unclosed quote for one long field, and so would
//! lose the rows after it without a word.

use std::cmp::Reverse;
use std::ops::Range;

use planwright_values::{Error, Result};

use super::chunk::Chunks;
use super::input::{Source, require_short};
use crate::layout::unique_names;

pub fn read(source: Source, head: &[u8], prefers_tabs: bool, chunks: &mut Chunks) -> Result<()> {
    let ending = if head.contains(&b'\r') && !has_unquoted(head, b'\n') { b'\r' } else { b'\n' };
    // Excel's way to name the delimiter.
    let declared = match head {
        [b's', b'e', b'p', b'=', delimiter @ 1..=0x7f, b'\r' | b'\n', ..] => Some(*delimiter),
        _ => None,
    };
    let delimiter = declared.unwrap_or_else(|| sniff(head, ending, prefers_tabs)).into();
    let mut reader =
        Reader { source, ending, delimiter, line: 0, bytes: Vec::new(), record: Record::default() };
    if declared.is_some() {
        reader.next(&[])?;
    }
    let mut is_spaced = false;
    while reader.next(&chunks.names)? {
        let (record, width) = (&reader.record, chunks.names.len());
        // In a file of one column, an empty line is how NULL is written.
        if record.is_blank && width != 1 {
            continue;
        } else if width == 0 {
            // As in `id, name`, where the space belongs to the delimiter.
            is_spaced =
                record.cells.len() > 1 && record.cells().skip(1).all(|cell| cell.starts_with(' '));
            read_header(record, chunks)?;
            continue;
        }
        let cells = record.cells();
        if cells.len() < width || cells.clone().skip(width).any(|cell| !cell.is_empty()) {
            let (line, column) = (record.line, label(&chunks.names, cells.len().min(width)));
            let cause = format!(
                "line {line}, column {column}: the row has {} fields, and the header has {width}",
                cells.len()
            );
            return Err(Error::invalid(
                cause,
                "begin with the header, and quote each field that holds the delimiter",
            ));
        }
        for (column, cell) in cells.take(width).enumerate() {
            let cell = cell.strip_prefix(' ').filter(|_| is_spaced && column > 0).unwrap_or(cell);
            chunks.set(column, Some(cell).filter(|cell| !cell.is_empty()));
        }
        chunks.end_row(record.line)?;
    }
    Ok(())
}

fn read_header(record: &Record, chunks: &mut Chunks) -> Result<()> {
    let named = record.cells().filter(|cell| !cell.trim().is_empty()).count();
    if named == 0 {
        return Ok(());
    } else if named * 2 < record.cells.len() {
        let cause =
            format!("line {}: most columns have no name, so this may be a title", record.line);
        return Err(Error::invalid(cause, "begin with a header that names each column"));
    }
    // A delimiter may end each line.
    let width = record.cells().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1);
    let names = record.cells().take(width).enumerate().map(|(index, cell)| match cell.trim() {
        "" => format!("column{index}"),
        name => name.to_owned(),
    });
    chunks.has_header = true;
    let names: Vec<String> = names.collect();
    unique_names(names.iter().map(String::as_str))
        .into_iter()
        .try_for_each(|it| chunks.add_column(it).map(drop))
}

fn label(names: &[String], index: usize) -> String {
    names.get(index).cloned().unwrap_or_else(|| (index + 1).to_string())
}

fn unquoted(head: &[u8]) -> impl Iterator<Item = &u8> {
    head.split(|&byte| byte == b'"').step_by(2).flatten()
}

fn has_unquoted(head: &[u8], wanted: u8) -> bool {
    unquoted(head).any(|&byte| byte == wanted)
}

/// The delimiter that cuts the most lines into as many fields as the first.
fn sniff(head: &[u8], ending: u8, prefers_tabs: bool) -> u8 {
    let plain: Vec<u8> = unquoted(head).copied().collect();
    let lines = plain
        .split(|&byte| byte == ending)
        .filter(|line| line.iter().any(|it| !b" \r".contains(it)));
    let score = |delimiter: &u8| {
        let counts =
            lines.clone().take(50).map(|line| line.iter().filter(|&it| it == delimiter).count());
        let first = counts.clone().next().unwrap_or(0);
        Reverse((first > 0).then(|| (counts.filter(|&count| count == first).count(), first)))
    };
    let candidates = if prefers_tabs { *b"\t,;|" } else { *b",\t;|" };
    candidates.into_iter().min_by_key(score).unwrap_or(b',')
}

#[derive(Default)]
struct Record {
    text: String,
    cells: Vec<Range<usize>>,
    line: u64,
    is_blank: bool,
}

impl Record {
    fn cells(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator + Clone {
        self.cells.iter().map(|cell| &self.text[cell.clone()])
    }
}

struct Reader {
    source: Source,
    ending: u8,
    delimiter: char,
    line: u64,
    bytes: Vec<u8>,
    record: Record,
}

impl Reader {
    fn next(&mut self, names: &[String]) -> Result<bool> {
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
            let end =
                |block: &[u8]| block.iter().position(|&byte| byte == self.ending).map(|at| at + 1);
            if !source.read_record(bytes, self.line, end)? {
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
            let line = source.decoder.decode(bytes, self.line)?;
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
                rest = after;
            }
            record.text.extend([rest, ending]);
            require_short(record.text.len(), record.line)?;
        }
    }
}
