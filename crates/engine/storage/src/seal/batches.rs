//! Reads Parquet within a seal's budget.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use planwright_types::table::ScanColumn;
use planwright_types::{ColumnIds, Context, Result, Type};

use super::Job;
use super::chunk::CHUNK_ROWS;
use crate::{Scan, ScanRequest, Table, in_utc};

/// The reader may take the budget divided by this, and one row by that.
const READER_SHARES: usize = 2;
const ROW_SHARES: usize = 16;

pub struct Batches<'a> {
    pub types: Vec<Type>,
    table: &'a Table,
    job: &'a Job<'a>,
    scan: Arc<Scan>,
    /// Before each segment, and after the last.
    parts_before: Vec<usize>,
    is_first_row: bool,
}

impl<'a> Batches<'a> {
    /// Of the `columns`, all rows or only the first.
    pub fn of(
        table: &'a Arc<Table>,
        columns: &[usize],
        is_first_row: bool,
        job: &'a Job,
    ) -> Result<Batches<'a>> {
        let types = columns.iter().map(|&index| table.info.columns[index].ty.clone());
        let types: Vec<Type> = types.collect::<Result<_>>()?;
        let mut ids = ColumnIds::default();
        let column =
            |(&index, ty): (_, &Type)| ScanColumn { column: ids.column(ty.clone()), index };
        let scan = table.scan(ScanRequest {
            columns: columns.iter().zip(&types).map(column).collect(),
            filters: Vec::new(),
            runtime_filters: Vec::new(),
            output: (0..columns.len()).collect(),
            prune: false,
            batch_rows: if is_first_row { 1 } else { CHUNK_ROWS },
            batch_bytes: job.budget.chunk_bytes(),
            context: Context { max_bytes: job.budget.row_bytes(), ..in_utc() },
        })?;
        // Without pruning, each row group that has rows is a part.
        let mut parts_before = vec![0];
        for (index, segment) in table.segments.iter().enumerate() {
            parts_before
                .push(parts_before[index] + segment.rows.iter().filter(|it| **it > 0).count());
        }
        Ok(Batches { types, table, job, scan: Arc::new(scan), parts_before, is_first_row })
    }

    pub fn read(
        &self,
        segments: Range<usize>,
        consume: &mut dyn FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let (budget, name) = (self.job.budget, &self.table.info.name);
        for part in self.parts_before[segments.start]..self.parts_before[segments.end] {
            let reader = self.scan.read(part)?;
            budget.require(reader.bytes_needed(), READER_SHARES, || format!("reading {name}"))?;
            for batch in reader {
                super::check(self.job.cancel)?;
                let batch = batch?;
                let bytes = batch.columns().iter().map(|it| it.to_data().get_slice_memory_size());
                let bytes = bytes.sum::<Result<usize, _>>()?;
                budget.require(bytes, ROW_SHARES, || format!("a row of {name}"))?;
                let is_done = self.is_first_row && batch.num_rows() > 0;
                consume(batch)?;
                if is_done {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}
