//! A running query, as its caller sees it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use datafusion_execution::memory_pool::{MemoryConsumer, MemoryPool};
use datafusion_physical_plan::spill::get_record_batch_memory_size;
use planwright_types::{Error, ErrorKind, Result, Type, external};
use tokio::sync::Semaphore;
use tokio::task::AbortHandle;

use crate::errors::{cancelled, catching_panics, from_datafusion};
use crate::execution::{Execution, Message};
use crate::prepare::Prepared;
use crate::resources::pool::QueryPool;
use crate::tasks::Task;
use crate::{Cancel, Engine};

const BATCHES_AHEAD: usize = 2;
const POLL: Duration = Duration::from_millis(10);
const MAX_CLEAN_UP_TIME: Duration = Duration::from_secs(10);

/// A query's result, batch by batch. The query runs only a little ahead of its reader.
///
/// An error ends the rows, and those before it are not an answer. Once the rows end or are dropped,
/// the query holds no memory and no spill file.
pub struct Rows {
    /// First, since the query must stop while the engine's threads are still there.
    running: Option<Running>,
    engine: Engine,
    schema: SchemaRef,
    types: Vec<Type>,
    warnings: Vec<String>,
    row_groups: Arc<AtomicUsize>,
    cancel: Cancel,
    deadline: Option<Instant>,
}

struct Running {
    batches: Receiver<Message>,
    room: Arc<Semaphore>,
    stopped: Arc<AtomicBool>,
    task: AbortHandle,
    alive: Receiver<()>,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::Relaxed);
        self.task.abort();
        // Nothing is ever sent: the channel closes when the last operator is gone.
        let _ = self.alive.recv_timeout(MAX_CLEAN_UP_TIME);
    }
}

impl Rows {
    pub(crate) fn start(engine: &Engine, prepared: Prepared, started: Instant) -> Rows {
        let query = prepared.query.clone();
        let field = |(name, ty): (&String, &Type)| {
            let ty = if query.as_text { &Type::Varchar } else { ty };
            external::export_field(name, ty, &prepared.moment.context)
        };
        let types = prepared.types.clone();
        let fields: Vec<_> = prepared.planned.names.iter().zip(&types).map(field).collect();
        let schema = Arc::new(Schema::new(fields));
        let warnings =
            prepared.misfit.iter().map(|why| format!("the hint is ignored: {why}")).collect();

        let ((out, batches), (holding, alive)) = (mpsc::channel(), mpsc::channel());
        let (room, stopped) =
            (Arc::new(Semaphore::new(BATCHES_AHEAD)), Arc::<AtomicBool>::default());
        let row_groups = Arc::<AtomicUsize>::default();
        let execution = Execution {
            engine: engine.shared.clone(),
            prepared,
            schema: schema.clone(),
            row_groups: row_groups.clone(),
            stopped: stopped.clone(),
            pool: QueryPool::new(&engine.shared.pool, holding),
            out,
            room: room.clone(),
        };
        let task: Task = Box::pin(async move {
            let ended = catching_panics(execution.run()).await;
            let _ = execution.out.send(ended.map(|()| None));
            Ok(())
        });
        let task = engine.threads.runtime().spawn(task);
        Rows {
            engine: engine.clone(),
            schema,
            types,
            warnings,
            row_groups,
            cancel: query.cancel.clone(),
            deadline: query.timeout.and_then(|timeout| started.checked_add(timeout)),
            running: Some(Running { batches, room, stopped, task: task.abort_handle(), alive }),
        }
    }

    /// Of every batch. Names may repeat.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// The columns' SQL types as DuckDB names them, even if the values come as text.
    pub fn type_names(&self) -> Vec<String> {
        let named =
            |ty: &Type| if *ty == Type::Null { Type::Integer.to_string() } else { ty.to_string() };
        self.types.iter().map(named).collect()
    }

    /// What did not stop the query, such as a hint that does not fit it.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// How many Parquet row groups pruning left to the query. Complete once the rows have ended.
    pub fn row_groups(&self) -> usize {
        self.row_groups.load(Ordering::Relaxed)
    }

    /// All the batches, or an error if they do not fit the memory budget beside the query.
    pub fn into_batches(self) -> Result<Vec<RecordBatch>> {
        let pool: Arc<dyn MemoryPool> = QueryPool::new(&self.engine.shared.pool, mpsc::channel().0);
        let held = MemoryConsumer::new("the collected result").register(&pool);
        let keep = |batch: Result<RecordBatch>| {
            let batch = batch?;
            held.try_grow(get_record_batch_memory_size(&batch)).map_err(|refusal| {
                let next = "read the batches one by one, or raise the memory budget";
                Error::new(ErrorKind::Resources, from_datafusion(refusal).cause(), next)
            })?;
            Ok(batch)
        };
        self.map(keep).collect()
    }

    fn receive(&self, running: &Running) -> Message {
        loop {
            let left =
                self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if self.cancel.is_cancelled() {
                return Err(cancelled());
            }
            if left == Some(Duration::ZERO) {
                return Err(Error::new(
                    ErrorKind::Cancelled,
                    "the query timed out",
                    "allow it more time",
                ));
            }
            match running.batches.recv_timeout(left.map_or(POLL, |left| left.min(POLL))) {
                Ok(message) => return message.inspect(|_| running.room.add_permits(1)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(gone) => return Err(Error::internal(gone)),
            }
        }
    }
}

impl Iterator for Rows {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Result<RecordBatch>> {
        let message = self.receive(self.running.as_ref()?);
        if !matches!(message, Ok(Some(_))) {
            self.running = None;
        }
        message.transpose()
    }
}

impl std::fmt::Debug for Rows {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Rows").field("schema", &self.schema).finish_non_exhaustive()
    }
}
