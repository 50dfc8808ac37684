//! Rows for people. The first of them set the columns' widths, so the rest can be streamed.

use std::io::{self, Write};

use planwright_base::printable;
use planwright_engine::Rows;

use super::text::values;
use super::{WriteError, is_number, names};

const ROWS_MEASURED: usize = 1000;
const BYTES_MEASURED: usize = 8 << 20;
/// A longer value is shown whole, but does not widen its column.
const MAX_WIDTH: usize = 80;

pub(super) fn write(mut rows: Rows, null: &str, out: &mut impl Write) -> Result<(), WriteError> {
    let (mut first, mut count, mut bytes) = (Vec::new(), 0, 0);
    while count < ROWS_MEASURED && bytes < BYTES_MEASURED {
        let Some(batch) = rows.next().transpose()? else { break };
        (count, bytes) = (count + batch.num_rows(), bytes + batch.get_array_memory_size());
        first.push(batch);
    }
    let (names, width) = (names(&rows), |text: &str| text.chars().take(MAX_WIDTH).count());
    let mut widths: Vec<usize> = names.iter().map(|name| width(name)).collect();
    for batch in &first {
        for (column, value) in (0..batch.num_rows()).flat_map(|row| values(batch, row).enumerate())
        {
            widths[column] = widths[column].max(width(value.unwrap_or(null)));
        }
    }
    let columns: Vec<(usize, bool)> =
        widths.iter().copied().zip(rows.type_names().iter().map(|ty| is_number(ty))).collect();

    line(names.iter().map(String::as_str), &columns, out)?;
    let rules: Vec<String> = widths.iter().map(|&width| "-".repeat(width)).collect();
    line(rules.iter().map(String::as_str), &columns, out)?;
    count = 0;
    for batch in first.into_iter().map(Ok).chain(rows) {
        let batch = batch?;
        count += batch.num_rows();
        for row in 0..batch.num_rows() {
            line(values(&batch, row).map(|value| value.unwrap_or(null)), &columns, out)?;
        }
    }
    Ok(writeln!(out, "({count} {})", if count == 1 { "row" } else { "rows" })?)
}

fn line<'a>(
    cells: impl Iterator<Item = &'a str>,
    columns: &[(usize, bool)],
    out: &mut impl Write,
) -> io::Result<()> {
    for (index, (cell, &(width, is_number))) in cells.map(printable).zip(columns).enumerate() {
        match (is_number, index + 1 == columns.len()) {
            (true, true) => writeln!(out, "{cell:>width$}"),
            (true, false) => write!(out, "{cell:>width$}  "),
            (false, true) => writeln!(out, "{cell}"),
            (false, false) => write!(out, "{cell:width$}  "),
        }?;
    }
    Ok(())
}
