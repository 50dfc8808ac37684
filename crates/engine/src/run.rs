//! What the operators of one execution share.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow::array::RecordBatch;
use datafusion_execution::TaskContext;
use datafusion_execution::memory_pool::{MemoryPool, MemoryReservation};
use planwright_sql::Rewrites;
use planwright_values::{ColumnId, Context};

use crate::errors::{cancelled, external, out_of_memory};
use crate::resources::Plenty;
use crate::resources::size::{batch_bytes, widest_value};
use crate::resources::spill::SpillFolder;

pub(crate) struct Run {
    pub task: Arc<TaskContext>,
    pub spill: Option<Arc<SpillFolder>>,
    pub context: Context,
    pub rewrites: Rewrites,
    pub plenty: Plenty,
    pub partitions: usize,
    pub batch_rows: usize,
    /// Whether the tables are too small for threads to pay.
    pub is_small: bool,
    /// Whether any operator makes batches of `batch_rows` rows, however wide those are.
    pub regroups: bool,
    pub counts: Option<Arc<Counts>>,
    pub stopped: Arc<AtomicBool>,
    pub has_output: AtomicBool,
    /// Set to a number of rows if the execution must start again with batches of that size.
    pub restart_with: AtomicUsize,
    pub row_groups: Arc<AtomicUsize>,
    pub scratch_columns: AtomicU32,
}

impl Run {
    pub fn pool(&self) -> &Arc<dyn MemoryPool> {
        self.task.memory_pool()
    }

    pub fn scratch_id(&self) -> ColumnId {
        ColumnId(u32::MAX - self.scratch_columns.fetch_add(1, Ordering::Relaxed))
    }

    /// For work that cannot be split into smaller parts.
    pub fn one_row_context(&self) -> Context {
        Context { max_bytes: self.plenty.largest_value, ..self.context }
    }

    pub fn check_running(&self) -> datafusion_common::Result<()> {
        if self.stopped.load(Ordering::Relaxed) { Err(external(cancelled())) } else { Ok(()) }
    }

    /// Accounts for a batch that an operator has made, and gives its size.
    ///
    /// DataFusion's operators bound their batches in rows alone. So when rows turn out wide, the
    /// execution starts again with fewer to a batch or, once it is too late for that, holds the
    /// memory that such a batch would take.
    pub fn admit(
        &self,
        batch: &RecordBatch,
        held: &MemoryReservation,
    ) -> datafusion_common::Result<usize> {
        self.check_running()?;
        let bytes = batch_bytes(batch);
        let mut at_worst = bytes;
        if self.regroups && bytes.saturating_mul(self.batch_rows) > self.plenty.largest_batch {
            let row_bytes: usize = batch.columns().iter().map(widest_value).sum();
            at_worst = at_worst.max(row_bytes.saturating_mul(self.batch_rows));
            let fitting = (self.context.max_bytes / row_bytes.max(1)).max(1);
            let may_restart = fitting < self.batch_rows && !self.has_output.load(Ordering::Relaxed);
            if at_worst > self.plenty.largest_batch && may_restart {
                self.restart_with.store(fitting, Ordering::Relaxed);
                return Err(external(out_of_memory("the rows are too wide for a batch")));
            }
        }
        held.try_resize(if at_worst > self.plenty.largest_batch { at_worst } else { 0 })?;
        Ok(bytes)
    }
}

/// The rows that each node of a plan gave. `None` for one that never ran.
#[derive(Debug)]
pub(crate) struct Counts(Mutex<Vec<Option<u64>>>);

impl Counts {
    pub fn new(nodes: usize) -> Counts {
        Counts(Mutex::new(vec![None; nodes]))
    }

    pub fn add(&self, node: usize, rows: u64) {
        *locked(&self.0)[node].get_or_insert(0) += rows;
    }

    pub fn clear(&self) {
        locked(&self.0).fill(None);
    }

    pub fn to_vec(&self) -> Vec<Option<u64>> {
        locked(&self.0).clone()
    }
}

/// A panic in one query must not lock the others out.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
