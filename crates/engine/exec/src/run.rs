//! What the operators of one execution share.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use datafusion_execution::TaskContext;
use datafusion_execution::memory_pool::MemoryPool;
use planwright_planner::Rewrites;
use planwright_types::Context;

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
pub(crate) type Counts = Mutex<Vec<Option<u64>>>;
