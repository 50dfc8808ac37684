//! The second pass over an input: its rows, in their columns' types, go to the writer.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray, new_null_array};
use planwright_types::Result;

use super::Job;
use super::batches::Batches;
use super::columns::{Columns, InputColumn, Target};
use super::convert::{adopt, convert};
use super::input::{Input, changed};
use super::writer::Writer;
use crate::Table;

pub fn text(
    input: &Input,
    own_columns: &[InputColumn],
    columns: &Columns,
    job: &Job,
    writer: &mut Writer,
) -> Result<()> {
    let targets = columns.targets(own_columns, &[])?;
    writer.begin(&targets)?;
    let own = targets.iter().filter(|target| target.partition.is_none());
    input.read(job, &mut |chunk| {
        let mut names = own.clone().map(|target| &target.name);
        if !chunk
            .names
            .iter()
            .all(|name| names.next().is_some_and(|it| it.eq_ignore_ascii_case(name)))
        {
            return Err(changed());
        }
        let place = |row: usize| format!("line {}", chunk.lines[row]);
        let rows = chunk.lines.len();
        let arrays =
            targets.iter().enumerate().map(|(index, target)| match chunk.columns.get(index) {
                Some(texts) => convert(texts, target, job.options, &place),
                None => constant(input, target, rows, job, &place),
            });
        writer.write(arrays.collect::<Result<_>>()?)
    })?;
    Ok(())
}

pub fn parquet(
    input: &Input,
    table: &Arc<Table>,
    own_columns: &[InputColumn],
    columns: &Columns,
    job: &Job,
    writer: &mut Writer,
) -> Result<()> {
    let batches = Batches::of(table, &Vec::from_iter(0..table.info.columns.len()), false, job)?;
    let targets = columns.targets(own_columns, &batches.types)?;
    writer.begin(&targets)?;
    let mut rows_before = 0;
    batches.read(0..1, &mut |batch| {
        let place = |row| format!("{}, row {}", input.name(), rows_before + row + 1);
        let rows = batch.num_rows();
        let arrays =
            targets.iter().enumerate().map(|(index, target)| match batches.types.get(index) {
                Some(ty) => adopt(batch.column(index), ty, target, job.options, &place),
                None => constant(input, target, rows, job, &place),
            });
        writer.write(arrays.collect::<Result<_>>()?)?;
        rows_before += rows;
        Ok(())
    })
}

/// A partition's value, or NULLs for a key of JSON that only later rows have.
fn constant(
    input: &Input,
    target: &Target,
    rows: usize,
    job: &Job,
    place: &dyn Fn(usize) -> String,
) -> Result<ArrayRef> {
    match target.partition.and_then(|index| input.partitions[index].1.as_ref()) {
        Some(text) => convert(&StringArray::new_repeated(text, rows), target, job.options, place),
        None => Ok(new_null_array(&target.ty.arrow(), rows)),
    }
}
