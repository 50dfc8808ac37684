//! Turns CSV, JSON and Parquet files into new segments of a table.
//!
//! Text is read twice, first for its types and then for its rows, so memory stays bounded.

mod chunk;
mod columns;
mod convert;
mod csv;
mod infer;
mod input;
mod json;
mod options;
mod readings;
mod spelling;
mod stage;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow::array::{ArrayRef, new_null_array};
use planwright_values::table::ScanColumn;
use planwright_values::{ColumnIds, Error, ErrorKind, Result, Type};

use crate::footer::Footers;
use crate::layout::WideDecimals;
use crate::listing::{PARQUET, VIEWS};
use crate::{Entry, Folder, ScanRequest, Table, in_utc};
use chunk::{CHUNK_BYTES, CHUNK_ROWS};
use columns::{Columns, Target};
use input::{Input, Text};
pub use options::{DateOrder, DecimalMark, SealOptions};
use stage::Stage;
use writer::Writer;

const FOOTER_BYTES: usize = 64 << 20;

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sealed {
    pub rows: u64,
    pub segments: Vec<PathBuf>,
    /// What was left out or assumed, and why a column of numbers became text.
    pub warnings: Vec<String>,
}

/// Adds the files' rows to a table as new segments: all of them, or none.
pub fn seal(folder: &Path, table: &str, files: &[PathBuf], cancel: &AtomicBool) -> Result<Sealed> {
    seal_with(folder, table, files, &SealOptions::default(), cancel)
}

pub fn seal_with(
    folder: &Path,
    table: &str,
    files: &[PathBuf],
    options: &SealOptions,
    cancel: &AtomicBool,
) -> Result<Sealed> {
    require_table_name(table)?;
    if files.is_empty() {
        return Err(Error::invalid(
            "there is no file to seal",
            "name a CSV, JSON lines or Parquet file",
        ));
    }
    let stage = Stage::begin(folder, cancel)?;
    let catalog = Folder::open(folder, 0)?;
    if let Some((_, location)) = catalog.config.location(table) {
        let cause = format!("{table} is at {location}, which planwright only reads");
        return Err(Error::invalid(cause, "seal into a table of the folder, and upload its files"));
    }
    let existing = match catalog.find(table)? {
        Some(Entry::Table(existing)) => Some(existing),
        Some(Entry::View { file, .. }) => {
            return Err(Error::invalid(
                format!("{table} is the view {file}"),
                "choose another table name",
            ));
        }
        None => None,
    };
    let mut columns = Columns::new(existing.as_deref(), catalog.config.packings(table), options);
    let footers = Arc::new(Footers::new(FOOTER_BYTES, WideDecimals::AsText));
    let mut inputs = Vec::new();
    for file in files {
        let input = Input::open(file, &stage, &footers)?;
        let given = columns.learn(&input, cancel)?;
        inputs.push((input, given));
    }
    columns.require_named()?;
    let mut writer = Writer::new(&stage);
    for (input, given) in &inputs {
        let targets = columns.targets(input, given)?;
        writer.begin(&targets)?;
        match input {
            Input::Text(text) => write_text(text, options, &targets, &mut writer, cancel)?,
            Input::Parquet(table) => write_parquet(table, &targets, &mut writer, cancel)?,
        }
        // Without rows, a segment serves only to give a new table its columns.
        writer.end(existing.is_none() && writer.segments == 0)?;
    }
    let Writer { rows, segments, .. } = writer;
    check(cancel)?;
    let table = existing.as_ref().map_or(table, |existing| &existing.info.name);
    let segments = stage.commit(&catalog.root, table, segments)?;
    Ok(Sealed {
        rows,
        segments: segments.into_iter().map(|segment| folder.join(segment)).collect(),
        warnings: columns.notes,
    })
}

fn require_table_name(name: &str) -> Result<()> {
    let is_unusable = name.is_empty()
        || name.len() > 200
        || name.starts_with(['.', '_'])
        || name.contains(|it: char| it.is_control() || it == '/' || it == '\\')
        || name.ends_with(PARQUET)
        || name.eq_ignore_ascii_case(VIEWS);
    let next = "use letters, digits and underscores, beginning with a letter, and not `views`";
    if is_unusable {
        Err(Error::invalid(format!("{name:?} cannot name a table"), next))
    } else {
        Ok(())
    }
}

fn check(cancel: &AtomicBool) -> Result<()> {
    match cancel.load(Ordering::Relaxed) {
        true => Err(Error::new(
            ErrorKind::Cancelled,
            "the seal was cancelled",
            "the table is as it was",
        )),
        false => Ok(()),
    }
}

fn write_text(
    text: &Text,
    options: &SealOptions,
    targets: &[Target],
    writer: &mut Writer,
    cancel: &AtomicBool,
) -> Result<()> {
    text.read(options, &mut |chunk| {
        check(cancel)?;
        if !chunk.names.iter().eq(targets.iter().map(|it| &it.source).take(chunk.names.len())) {
            return Err(Error::new(
                ErrorKind::File,
                "it changed while it was being sealed",
                "seal it again",
            ));
        }
        let arrays =
            targets.iter().enumerate().map(|(index, target)| match chunk.columns.get(index) {
                Some(texts) => {
                    convert::convert(texts, target, &|row| format!("line {}", chunk.lines[row]))
                }
                None => Ok(new_null_array(&target.ty.arrow(), chunk.lines.len())),
            });
        writer.write(arrays.collect::<Result<_>>()?)
    })?;
    Ok(())
}

fn write_parquet(
    table: &Arc<Table>,
    targets: &[Target],
    writer: &mut Writer,
    cancel: &AtomicBool,
) -> Result<()> {
    let types: Vec<Type> =
        table.info.columns.iter().map(|it| it.ty.clone()).collect::<Result<_>>()?;
    let mut ids = ColumnIds::default();
    let columns = types
        .iter()
        .enumerate()
        .map(|(index, ty)| ScanColumn { column: ids.column(ty.clone()), index });
    let scan = Arc::new(table.scan(ScanRequest {
        columns: columns.collect(),
        filters: Vec::new(),
        sieves: Vec::new(),
        output: (0..types.len()).collect(),
        prune: false,
        batch_rows: CHUNK_ROWS,
        batch_bytes: CHUNK_BYTES,
        context: in_utc(),
    })?);
    let mut rows_before = 0;
    for part in 0..scan.parts() {
        for batch in scan.read(part)? {
            check(cancel)?;
            let batch = batch?;
            let place = |row| format!("{}, row {}", table.info.name, rows_before + row + 1);
            let arrays = batch.columns().iter().zip(&types).zip(targets);
            let arrays =
                arrays.map(|((array, ty), target)| convert::adopt(array, ty, target, &place));
            writer.write(arrays.collect::<Result<Vec<ArrayRef>>>()?)?;
            rows_before += batch.num_rows();
        }
    }
    Ok(())
}
