//! Reads CSV: the header, then the rows.

mod records;
mod sniff;

use planwright_types::{Error, Result};
use records::{Reader, Record, label};
use sniff::Dialect;

use super::chunk::{Chunks, Format};
use super::source::Source;
use crate::layout::unique_names;

pub fn read(source: Source, head: &[u8], prefers_tabs: bool, chunks: &mut Chunks) -> Result<()> {
    let options = chunks.options;
    let Dialect { ending, delimiter, skip, has_title } = sniff::sniff(head, prefers_tabs, options)?;
    let mut reader = Reader::new(source, ending, delimiter);
    reader.skip(skip)?;
    chunks.read.format = Format::Csv { delimiter };
    if has_title {
        chunks
            .read
            .notes
            .push(format!("line {} is the header; what is above it was left out", skip + 1));
    }
    let (mut is_spaced, mut empty_rows, mut header) = (false, 0, Vec::new());
    while reader.next(&chunks.read.names)? {
        let (record, width) = (&reader.record, chunks.read.names.len());
        // In a file of one column, an empty line is how NULL is written.
        if record.is_blank && width != 1 {
            continue;
        } else if width == 0 {
            // As in `id, name`, where the space belongs to the delimiter.
            is_spaced =
                record.cells().len() > 1 && record.cells().skip(1).all(|it| it.starts_with(' '));
            read_header(record, chunks)?;
            header = record.cells().map(|cell| cell.trim().to_owned()).collect();
            continue;
        } else if record.cells().len() > 1
            && !options.keep_empty_rows
            && record.cells().all(|cell| cell.bytes().all(|byte| byte == b' '))
        {
            empty_rows += 1;
            continue;
        } else if !chunks.wants_row(record.line) {
            continue;
        }
        let (line, cells) = (record.line, record.cells());
        // Each of several files that were joined may begin with a byte order mark.
        let texts = cells.clone().map(|cell| cell.trim_start_matches('\u{feff}').trim());
        if width > 1 && !options.all_data && texts.eq(&header) {
            return Err(Error::invalid(
                format!("line {line} repeats the header"),
                format!("leave it out with --skip-line {line}, or add --all-data if it is data"),
            ));
        }
        if cells.len() < width || cells.clone().skip(width).any(|cell| !cell.is_empty()) {
            let column = label(&chunks.read.names, cells.len().min(width));
            let cause = format!(
                "line {line}, column {column}: the row has {} fields, and the header has {width}",
                cells.len()
            );
            return Err(Error::invalid(
                cause,
                format!(
                    "quote each field that holds the delimiter; or name the delimiter with \
                     --delimiter, the lines above the header with --skip, or a row that is no \
                     data with --skip-line {line}"
                ),
            ));
        }
        for (column, cell) in cells.take(width).enumerate() {
            let cell = cell.strip_prefix(' ').filter(|_| is_spaced && column > 0).unwrap_or(cell);
            chunks.set(column, Some(cell).filter(|cell| !cell.is_empty()));
        }
        chunks.end_row(line)?;
    }
    if empty_rows > 0 {
        chunks.read.notes.push(format!(
            "rows of delimiters alone were left out: {empty_rows}; --keep-empty-rows makes them NULLs"
        ));
    }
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
    chunks.budget.require_columns(width)?;
    chunks.read.first_line = record.line;
    let names: Vec<String> = names.collect();
    unique_names(names.iter().map(String::as_str))
        .into_iter()
        .try_for_each(|it| chunks.add_column(chunks.options.renamed(&it)).map(drop))
}
