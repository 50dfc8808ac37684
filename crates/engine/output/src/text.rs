//! CSV and JSON.

use std::io::{self, Write};

use planwright_engine::Rows;
use planwright_engine::arrow::array::{Array, AsArray, RecordBatch};

use super::warnings::{Cells, may_run_as_formula};
use super::{WriteError, distinct_names, is_number, names};

pub(super) fn values(batch: &RecordBatch, row: usize) -> impl Iterator<Item = Option<&str>> {
    let columns = batch.columns().iter().map(|column| column.as_string::<i32>());
    columns.map(move |column| column.is_valid(row).then(|| column.value(row)))
}

/// Text that reads like NULL is quoted, so the two can be told apart.
pub(super) fn csv(
    mut rows: Rows,
    null: &str,
    out: &mut impl Write,
    formulas: &mut Cells,
) -> Result<(), WriteError> {
    fn line<'a>(
        values: impl Iterator<Item = Option<&'a str>>,
        null: &str,
        out: &mut impl Write,
    ) -> io::Result<()> {
        for (index, value) in values.enumerate() {
            out.write_all(&b","[..index.min(1)])?;
            let text = value.unwrap_or(null);
            let needs_quotes = text.bytes().any(|byte| b",\"\n\r".contains(&byte));
            if needs_quotes || value.is_some_and(|text| text == null || text.is_empty()) {
                write!(out, "\"{}\"", text.replace('"', "\"\""))?;
            } else {
                out.write_all(text.as_bytes())?;
            }
        }
        out.write_all(b"\n")
    }
    // Most errors come with the first batch, and then nothing should be printed.
    let first = rows.next().transpose()?;
    let (names, types) = (names(&rows), rows.type_names());
    names.iter().filter(|name| may_run_as_formula(name)).for_each(|name| formulas.add(0, name));
    line(names.iter().map(|name| Some(name.as_str())), "", out)?;
    let texts: Vec<usize> = (0..types.len()).filter(|&at| !is_number(&types[at])).collect();
    let mut written = 0;
    for batch in first.map(Ok).into_iter().chain(rows) {
        let batch = batch?;
        let columns: Vec<_> =
            texts.iter().map(|&at| (batch.column(at).as_string::<i32>(), &names[at])).collect();
        for row in 0..batch.num_rows() {
            written += 1;
            for (column, name) in &columns {
                if column.is_valid(row) && may_run_as_formula(column.value(row)) {
                    formulas.add(written, name);
                }
            }
            line(values(&batch, row), null, out)?;
        }
    }
    Ok(())
}

/// Numbers keep all their digits. Most readers would round one past 64 bits, so those types are
/// strings, as are the floats for which JSON has no number.
pub(super) fn json(mut rows: Rows, as_array: bool, out: &mut impl Write) -> Result<(), WriteError> {
    let keys: Vec<String> =
        distinct_names(&rows).into_iter().map(|name| serde_json::json!(name).to_string()).collect();
    let is_bare = |ty: &String| {
        ty == "BOOLEAN" || (is_number(ty) && !ty.ends_with("HUGEINT") && ty != "BIGNUM")
    };
    let is_bare: Vec<bool> = rows.type_names().iter().map(is_bare).collect();
    let first = rows.next().transpose()?;
    let (opening, between, closing) = match (as_array, first.is_some()) {
        (true, true) => ("[\n", ",\n", "\n]\n"),
        (true, false) => ("", "", "[]\n"),
        (false, any) => ("", "\n", if any { "\n" } else { "" }),
    };
    let mut before = opening;
    for batch in first.map(Ok).into_iter().chain(rows) {
        let batch = batch?;
        for row in 0..batch.num_rows() {
            write!(out, "{}{{", std::mem::replace(&mut before, between))?;
            for (index, value) in values(&batch, row).enumerate() {
                write!(out, "{}{}:", &","[..index.min(1)], keys[index])?;
                match value {
                    Some(text)
                        if is_bare[index] && !text.ends_with("inf") && !text.ends_with("nan") =>
                    {
                        // DuckDB leaves out the zero of a decimal with no digits before its point.
                        let (sign, digits) = text.split_at(usize::from(text.starts_with('-')));
                        write!(
                            out,
                            "{sign}{}{digits}",
                            if digits.starts_with('.') { "0" } else { "" }
                        )?;
                    }
                    other => serde_json::to_writer(&mut *out, &other).map_err(io::Error::from)?,
                }
            }
            out.write_all(b"}")?;
        }
    }
    Ok(out.write_all(closing.as_bytes())?)
}
