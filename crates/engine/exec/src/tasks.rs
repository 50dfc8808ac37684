//! Threads, tasks, and work that all partitions of an operator wait for.
//!
//! Such work runs in tasks of its own. If partitions did it between them, one that nobody polls, as
//! in a union, would hold up the rest for ever.

use std::sync::{Arc, Mutex};

use datafusion_common::Result;
use datafusion_execution::SendableRecordBatchStream;
use datafusion_physical_plan::ExecutionPlanProperties;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use planwright_base::locked;
use planwright_types::{Error, ErrorKind};
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinSet;

use crate::errors::{external, from_datafusion};
use crate::operator::Plan;
use crate::run::Run;

/// A runtime that may be dropped anywhere.
#[derive(Debug)]
pub struct Threads(Option<Runtime>);

impl Threads {
    /// `next` is what to do if they cannot start.
    pub fn start(builder: &mut Builder, next: &str) -> Result<Threads, Error> {
        let failed = |error| {
            Error::new(ErrorKind::Resources, format!("cannot start threads: {error}"), next)
        };
        Ok(Threads(Some(builder.build().map_err(failed)?)))
    }

    pub fn runtime(&self) -> &Runtime {
        self.0.as_ref().expect("it is only taken on drop")
    }
}

impl Drop for Threads {
    /// Waiting for the threads would panic in an async caller.
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// All tasks have this one type, since tokio's machinery is compiled anew for each.
pub(crate) type Task = BoxFuture<'static, Result<()>>;

/// Dropping them stops them.
pub(crate) type Tasks = JoinSet<Result<()>>;

/// Waits for all of them, or for the first that fails.
pub(crate) async fn join_all(mut tasks: Tasks) -> Result<()> {
    while let Some(ended) = tasks.join_next().await {
        ended.map_err(|panic| external(Error::internal(panic)))??;
    }
    Ok(())
}

type SharedOutcome<T> = Shared<BoxFuture<'static, Result<Arc<T>, Error>>>;

/// It starts when a partition first asks, and its outcome is freed when the last lets go of it.
pub(crate) struct OnceAsync<T>(Mutex<Vec<SharedOutcome<T>>>);

impl<T: Send + Sync + 'static> OnceAsync<T> {
    pub fn new(partitions: usize, work: impl Future<Output = Result<T>> + Send + 'static) -> Self {
        let work = work.map(|outcome| outcome.map(Arc::new).map_err(from_datafusion));
        OnceAsync(Mutex::new(vec![work.boxed().shared(); partitions]))
    }

    /// Each partition calls this once.
    pub fn outcome(&self) -> impl Future<Output = Result<Arc<T>>> + use<T> {
        let outcome = locked(&self.0).pop();
        async move {
            let outcome =
                outcome.ok_or_else(|| external(Error::internal("a plan was run twice")))?;
            outcome.await.map_err(external)
        }
    }
}

/// Has `consume` read every partition, all at the same time.
pub(crate) async fn each_partition(
    run: &Run,
    plan: &Plan,
    consume: &(dyn Fn(SendableRecordBatchStream) -> Task + Sync),
) -> Result<()> {
    let partitions = plan.output_partitioning().partition_count();
    if partitions == 1 {
        return consume(plan.execute(0, run.task.clone())?).await;
    }
    let mut tasks = Tasks::default();
    for partition in 0..partitions {
        tasks.spawn(consume(plan.execute(partition, run.task.clone())?));
    }
    join_all(tasks).await
}
