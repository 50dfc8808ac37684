//! What the operators of one execution share.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use datafusion_execution::TaskContext;
use datafusion_execution::memory_pool::MemoryPool;
use planwright_base::locked;
use planwright_planner::Rewrites;
use planwright_types::{ColumnId, Context};

use crate::batching::Batching;
use crate::errors::{cancelled, external};
use crate::resources::MemoryBudget;
use crate::resources::spill::Factory;

pub(crate) struct Run {
    pub task: Arc<TaskContext>,
    pub spill: Option<Factory>,
    pub context: Context,
    pub rewrites: Rewrites,
    pub budget: MemoryBudget,
    pub batching: Batching,
    /// Whether the tables are too small for threads to pay.
    pub is_small: bool,
    /// Whether any operator makes batches of `batching.rows` rows, however wide those are.
    pub regroups: bool,
    pub counts: Option<Arc<Counts>>,
    pub stopped: Arc<AtomicBool>,
    pub has_output: AtomicBool,
    /// Set if the execution must start again.
    pub restart: Mutex<Option<Batching>>,
    pub row_groups: Arc<AtomicUsize>,
    /// What reading a row group takes, in bytes.
    pub largest_scan: AtomicUsize,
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
        Context { max_bytes: self.budget.max_value, ..self.context }
    }

    /// For a loop that gives no rows: lets the query be cancelled, and others have their turn.
    pub async fn pause(&self) -> datafusion_common::Result<()> {
        tokio::task::coop::consume_budget().await;
        self.check_running()
    }

    pub fn check_running(&self) -> datafusion_common::Result<()> {
        if self.stopped.load(Ordering::Relaxed) { Err(external(cancelled())) } else { Ok(()) }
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
