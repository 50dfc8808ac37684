//! Runs a prepared statement on the engine's threads, and hands its batches over.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion_execution::TaskContext;
use datafusion_execution::config::SessionConfig;
use datafusion_execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion_execution::runtime_env::RuntimeEnvBuilder;
use futures::TryStreamExt;
use planwright_base::locked;
use planwright_plan::action::JoinMethod;
use planwright_planner::Op;
use planwright_types::{Column, ErrorKind, Result, Type, build, external};
use tokio::sync::Semaphore;

use crate::batching::Batching;
use crate::engine::Shared;
use crate::errors::from_datafusion;
use crate::lower::lower;
use crate::lower::stage::Builder;
use crate::operator::batch;
use crate::prepare::Prepared;
use crate::resources::pool::QueryPool;
use crate::resources::spill::Factory;
use crate::run::Run;

/// Merging more spill files at once would take memory from other operators.
const MAX_MERGED: usize = 16;

/// `Ok(None)` ends the rows.
pub(crate) type Message = Result<Option<RecordBatch>>;

pub(crate) struct Execution {
    pub engine: Arc<Shared>,
    pub prepared: Prepared,
    pub schema: SchemaRef,
    pub row_groups: Arc<AtomicUsize>,
    pub stopped: Arc<AtomicBool>,
    pub pool: Arc<QueryPool>,
    pub out: Sender<Message>,
    /// A permit for each batch that may wait for the reader.
    pub room: Arc<Semaphore>,
}

impl Execution {
    pub async fn run(&self) -> Result<()> {
        let mut batching = Batching::of(self.engine.budget.batch_rows);
        loop {
            let run = Arc::new(self.setup(batching)?);
            let Err(error) = self.attempt(&run).await else { return Ok(()) };
            let error = self.pool.explain(error);
            // Smaller batches do not help a full disk.
            let may_help = error.kind() == ErrorKind::Resources
                && !batching.is_low_memory
                && !error.cause().contains("spill");
            let next = locked(&run.restart).take().or(may_help.then(|| batching.low_memory()));
            batching = next.filter(|_| !run.has_output.load(Ordering::Relaxed)).ok_or(error)?;
            // The first attempt's tasks hold memory until they notice that they were dropped.
            for _ in (0..1000).take_while(|_| Arc::strong_count(&run) > 1) {
                tokio::task::yield_now().await;
            }
            self.row_groups.store(0, Ordering::Relaxed);
            self.prepared.counts.iter().for_each(|counts| locked(counts).fill(None));
        }
    }

    async fn attempt(&self, run: &Arc<Run>) -> Result<()> {
        let builder = Builder { run: run.clone() };
        // Making text is much of the work of exporting.
        let text = |column: &Column| match column.ty {
            Type::BigNum | Type::Packed(_) => true,
            _ => self.prepared.query.as_text,
        };
        let converted = |column: &Column| match text(column) {
            true => Ok((
                builder.scratch(Type::Varchar),
                build::cast(column.expr(), &Type::Varchar, false)?,
            )),
            false => Ok((column.clone(), column.expr())),
        };
        let stage = lower(&builder, &self.prepared, |stage| {
            let outputs = stage.columns.iter().map(converted).collect::<Result<_>>()?;
            builder.project(stage, outputs)
        })?;
        let mut batches = stage.plan.execute(0, run.task.clone()).map_err(from_datafusion)?;
        while let Some(next) = batches.try_next().await.map_err(from_datafusion)? {
            if next.num_rows() == 0 {
                continue;
            }
            let arrays = next.columns().iter().zip(&stage.columns);
            let arrays =
                arrays.map(|(array, column)| external::export(array, &column.ty, &run.context));
            let exported = match self.prepared.fragment {
                Some(_) => next.clone(),
                None => batch(&self.schema, arrays.collect::<Result<_>>()?, next.num_rows())?,
            };
            run.has_output.store(true, Ordering::Relaxed);
            self.room.acquire().await.into_iter().for_each(|permit| permit.forget());
            if self.out.send(Ok(Some(exported))).is_err() {
                break;
            }
        }
        Ok(())
    }

    fn setup(&self, batching: Batching) -> Result<Run> {
        let Shared { budget, spill, .. } = &*self.engine;
        let spill = spill.clone().map(|folder| Factory { folder, query: self.pool.clone() });
        let disk = match &spill {
            Some(factory) => DiskManagerMode::Custom(Arc::new(factory.clone())),
            None => DiskManagerMode::Disabled,
        };
        let disk =
            DiskManagerBuilder::default().with_mode(disk).with_max_spill_merge_fan_in(MAX_MERGED);
        let runtime = RuntimeEnvBuilder::new().with_memory_pool(self.pool.clone());
        let runtime =
            runtime.with_disk_manager_builder(disk).build_arc().map_err(from_datafusion)?;
        let config = SessionConfig::new()
            .with_batch_size(batching.rows)
            .with_target_partitions(budget.partitions)
            .with_sort_spill_reservation_bytes(budget.sort_merge);

        let ops = || self.prepared.planned.root.nodes().map(|node| &node.op);
        let rows_read = |op: &Op| match op {
            Op::Scan { table, .. } => table.rows,
            Op::Series { count, .. } => *count,
            _ => 0,
        };
        let regroups = |op: &Op| match op {
            Op::Join { strategy, .. } => strategy.is_some_and(|it| it.method == JoinMethod::Merge),
            _ => matches!(op, Op::Window { .. } | Op::Sort(_)),
        };
        Ok(Run {
            task: Arc::new(
                TaskContext::default().with_session_config(config).with_runtime(runtime),
            ),
            spill,
            context: self.prepared.moment.context,
            rewrites: self.prepared.moment.rewrites,
            budget: *budget,
            batching,
            is_small: ops().all(|op| rows_read(op) <= budget.batch_rows as u64),
            regroups: ops().any(regroups),
            counts: self.prepared.counts.clone(),
            stopped: self.stopped.clone(),
            has_output: AtomicBool::new(false),
            restart: Mutex::default(),
            row_groups: self.row_groups.clone(),
            largest_scan: AtomicUsize::new(0),
            scratch_columns: AtomicU32::new(0),
        })
    }
}
