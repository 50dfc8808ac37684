//! Keeps DataFusion's batches small in bytes, though it bounds them in rows alone.
//!
//! How wide rows are shows only as they are made. So when they turn out too wide, the execution
//! starts again with fewer rows to a batch. Once it has given rows it cannot, and accounts for the
//! large batches instead.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use arrow::array::RecordBatch;
use datafusion_common::Result;
use datafusion_execution::memory_pool::{MemoryConsumer, MemoryReservation};
use futures::StreamExt;
use planwright_base::locked;

use crate::errors::{external, out_of_memory};
use crate::operator::Batches;
use crate::resources::size::{batch_bytes, widest_value};
use crate::run::Run;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Batching {
    pub rows: usize,
    /// A merge join can repeat its widest row in every row of a batch.
    pub merge_rows: usize,
    /// Low-memory mode: one thread, and top-N sorts and windows in forms that spill or stream.
    pub is_low_memory: bool,
}

impl Batching {
    pub fn of(rows: usize) -> Batching {
        Batching { rows, merge_rows: rows, is_low_memory: false }
    }

    /// What to try after an operator was refused memory.
    pub fn low_memory(self) -> Batching {
        let rows = self.rows.div_ceil(16);
        Batching { rows, merge_rows: self.merge_rows.min(rows), is_low_memory: true }
    }
}

/// Measures the batches that one stream makes, and accounts for those that are too large.
pub(crate) struct BatchMeter {
    held: MemoryReservation,
    /// Of the latest rows, up to a batch's worth.
    rows: usize,
    bytes: usize,
}

impl BatchMeter {
    pub fn new(run: &Run) -> BatchMeter {
        BatchMeter {
            held: MemoryConsumer::new("a batch of wide rows").register(run.pool()),
            rows: 0,
            bytes: 0,
        }
    }

    pub fn watch(run: &Arc<Run>, batches: Batches) -> Batches {
        let (run, mut meter) = (run.clone(), BatchMeter::new(run));
        batches.map(move |it| it.and_then(|it| meter.account(&run, &it).map(|_| it))).boxed()
    }

    /// Gives the batch's size.
    pub fn account(&mut self, run: &Run, batch: &RecordBatch) -> Result<usize> {
        run.check_running()?;
        let bytes = batch_bytes(batch);
        if self.rows >= run.batching.rows || !run.regroups {
            (self.rows, self.bytes) = (0, 0);
        }
        (self.rows, self.bytes) = (self.rows + batch.num_rows(), self.bytes + bytes);
        if self.bytes > run.budget.max_batch && run.regroups {
            let rows = (run.context.max_bytes * self.rows / self.bytes).clamp(1, run.batching.rows);
            run.restart_if_in_time(Batching {
                rows,
                merge_rows: rows.min(run.batching.merge_rows),
                ..run.batching
            })?;
        }
        self.held.try_resize(if bytes > run.budget.max_batch { bytes } else { 0 })?;
        Ok(bytes)
    }
}

impl Run {
    /// Passes on a batch that goes into a merge join, unless its widest row calls for a restart.
    pub fn check_merge_join_width(&self, batch: RecordBatch) -> Result<RecordBatch> {
        let room = self.budget.max_batch / self.batching.merge_rows;
        let widest = || batch.columns().iter().map(widest_value).sum::<usize>();
        if batch_bytes(&batch) > room && widest() > room {
            let merge_rows = (self.budget.max_batch / widest() / 2).max(1);
            self.restart_if_in_time(Batching { merge_rows, ..self.batching })?;
        }
        Ok(batch)
    }

    fn restart_if_in_time(&self, batching: Batching) -> Result<()> {
        if batching == self.batching || self.has_output.load(Ordering::Relaxed) {
            return Ok(());
        }
        *locked(&self.restart) = Some(batching);
        Err(external(out_of_memory("the rows are too wide for a batch")))
    }
}
