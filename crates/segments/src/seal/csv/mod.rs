//! Reads CSV: the header, then the rows.

mod records;
mod sniff;

use planwright_values::{Error, Result};

use super::chunk::Chunks;
use super::input::Source;
use super::options::SealOptions;
use crate::layout::unique_names;
use records::{Reader, Record, label};
use sniff::Dialect;

pub fn read(
    source: Source,
    head: &[u8],
    prefers_tabs: bool,
    options: &SealOptions,
    chunks: &mut Chunks,
) -> Result<()> {
    let Dialect { ending, delimiter, skip, has_title } = sniff::sniff(head, prefers_tabs, options)?;
    let mut reader = Reader::new(source, ending, delimiter);
    reader.skip(skip)?;
    if has_title {
        chunks
            .notes
            .push(format!("line {} is the header; what is above it was left out", skip + 1));
    }
    let (mut is_spaced, mut empty_rows, mut totals) = (false, 0, None);
    while reader.next(&chunks.names)? {
        let (record, width) = (&reader.record, chunks.names.len());
        // In a file of one column, an empty line is how NULL is written.
        if record.is_blank && width != 1 {
            continue;
        } else if width == 0 {
            // As in `id, name`, where the space belongs to the delimiter.
            is_spaced =
                record.cells().len() > 1 && record.cells().skip(1).all(|it| it.starts_with(' '));
            read_header(record, chunks)?;
            continue;
        } else if record.cells().len() > 1
            && !options.keep_empty_rows
            && record.cells().all(|cell| cell.bytes().all(|byte| byte == b' '))
        {
            empty_rows += 1;
            continue;
        }
        totals = record.cells().next().is_some_and(is_total).then_some(record.line);
        let cells = record.cells();
        if cells.len() < width || cells.clone().skip(width).any(|cell| !cell.is_empty()) {
            let (line, column) = (record.line, label(&chunks.names, cells.len().min(width)));
            let cause = format!(
                "line {line}, column {column}: the row has {} fields, and the header has {width}",
                cells.len()
            );
            return Err(Error::invalid(
                cause,
                "quote each field that holds the delimiter; or name the delimiter with --delimiter, \
                 or the lines above the header with --skip",
            ));
        }
        for (column, cell) in cells.take(width).enumerate() {
            let cell = cell.strip_prefix(' ').filter(|_| is_spaced && column > 0).unwrap_or(cell);
            chunks.set(column, Some(cell).filter(|cell| !cell.is_empty()));
        }
        chunks.end_row(record.line)?;
    }
    if empty_rows > 0 {
        chunks.notes.push(format!(
            "rows of delimiters alone were left out: {empty_rows}; --keep-empty-rows makes them NULLs"
        ));
    }
    let totals =
        totals.map(|line| format!("line {line} looks like totals, and was sealed as a row"));
    chunks.notes.extend(totals.into_iter().chain(reader.source.note()));
    Ok(())
}

fn read_header(record: &Record, chunks: &mut Chunks) -> Result<()> {
    let named = record.cells().filter(|cell| !cell.trim().is_empty()).count();
    // A delimiter may end each line.
    let width = record.cells().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1);
    if named == 0 {
        return Ok(());
    } else if named * 2 < width {
        let cause =
            format!("line {}: most columns have no name, so this may be a title", record.line);
        let next = "name each column, or give the number of lines above the header with --skip";
        return Err(Error::invalid(cause, next));
    }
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

fn is_total(cell: &str) -> bool {
    let word = cell.trim().trim_end_matches(':');
    ["total", "totals", "grand total", "sum"].iter().any(|it| word.eq_ignore_ascii_case(it))
}
