//! Rows that are computed once and read by several operators, each at its own pace.
//!
//! A task of its own produces them, a little ahead of the fastest reader. So no reader ever holds
//! what another needs, and if all stop early, the rest is never computed.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use arrow::array::RecordBatch;
use datafusion_common::{DataFusionError, Result};
use datafusion_execution::TaskContext;
use futures::TryStreamExt;
use planwright_base::locked;
use planwright_types::{Column, Error};
use tokio::sync::watch;

use super::stage::{Builder, Stage};
use crate::errors::{catching_panics, external, from_datafusion};
use crate::operator::{Operator, Plan, batch, columns_at, generate, schema};
use crate::resources::spool::Spool;
use crate::run::Run;
use crate::tasks::{Task, Tasks};

const BATCHES_AHEAD: usize = 4;

#[derive(Clone, Default)]
struct Progress {
    batches: usize,
    ended: Option<Result<(), Error>>,
}

pub(super) struct Shared {
    pub source: OnceLock<Plan>,
    /// Whether any reader depends on the order of the rows.
    pub ordered: AtomicBool,
    spool: Arc<Spool>,
    wanted: watch::Sender<usize>,
    progress: watch::Sender<Progress>,
    /// Dropping it stops the producer.
    producer: Mutex<Option<Tasks>>,
}

impl Shared {
    pub fn new(run: &Run) -> Shared {
        Shared {
            source: OnceLock::new(),
            ordered: AtomicBool::new(false),
            spool: Arc::new(Spool::new(run, "a shared subquery")),
            wanted: watch::Sender::new(0),
            progress: watch::Sender::default(),
            producer: Mutex::new(None),
        }
    }

    /// Rows that are all there already.
    pub fn complete(run: &Run, spool: Arc<Spool>) -> Shared {
        let progress = watch::Sender::new(Progress { batches: spool.len(), ended: Some(Ok(())) });
        Shared { spool, progress, ..Shared::new(run) }
    }

    async fn get(&self, index: usize, task: &Arc<TaskContext>) -> Result<Option<RecordBatch>> {
        self.start(task);
        self.wanted.send_modify(|wanted| *wanted = index.max(*wanted));
        let mut watcher = self.progress.subscribe();
        let progress = watcher.wait_for(|now| now.batches > index || now.ended.is_some()).await;
        match progress.map(|now| now.clone()).map_err(|gone| external(Error::internal(gone)))? {
            Progress { batches, .. } if batches > index => self.spool.get(index).map(Some),
            Progress { ended: Some(Err(error)), .. } => Err(external(error)),
            Progress { .. } => Ok(None),
        }
    }

    fn start(&self, task: &Arc<TaskContext>) {
        let mut producer = locked(&self.producer);
        let (None, Some(source)) = (&*producer, self.source.get()) else { return };
        let (source, task, spool) = (source.clone(), task.clone(), self.spool.clone());
        let (mut wanted, progress) = (self.wanted.subscribe(), self.progress.clone());
        let report = progress.clone();
        let produce = async move {
            let mut batches = source.execute(0, task)?;
            while wanted.wait_for(|wanted| spool.len() <= wanted + BATCHES_AHEAD).await.is_ok() {
                let Some(batch) = batches.try_next().await? else { break };
                spool.push(batch)?;
                progress.send_modify(|now| now.batches += 1);
            }
            Ok::<(), DataFusionError>(())
        };
        producer.insert(Tasks::default()).spawn::<Task>(Box::pin(async move {
            let ended = catching_panics(async { produce.await.map_err(from_datafusion) }).await;
            report.send_modify(|now| now.ended = Some(ended));
            Ok(())
        }));
    }
}

impl Builder {
    pub(super) fn read(
        &self,
        shared: Arc<Shared>,
        wanted: &[(Column, usize)],
        ordered: bool,
    ) -> Stage {
        shared.ordered.fetch_or(ordered, Ordering::Relaxed);
        let (columns, positions): (Vec<Column>, Vec<usize>) = wanted.iter().cloned().unzip();
        let is_small = shared.progress.borrow().ended.is_some() && shared.spool.len() < 2;
        let partitions =
            if ordered || is_small || self.run.is_small { 1 } else { self.partitions() };
        let fields = schema(&columns);
        let reader = Arc::new((shared, positions, fields.clone(), AtomicUsize::new(0)));
        let plan = Operator::plan("Read", Vec::new(), fields, partitions, move |_, _, task| {
            let reader = reader.clone();
            Ok(generate(move |mut out| async move {
                let (shared, positions, fields, next) = &*reader;
                while let Some(all) =
                    shared.get(next.fetch_add(1, Ordering::Relaxed), &task).await?
                {
                    let arrays = columns_at(all.columns(), positions);
                    out.emit(batch(fields, arrays, all.num_rows())?).await;
                }
                Ok(())
            }))
        });
        Stage { plan, columns }
    }
}
