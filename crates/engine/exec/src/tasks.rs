//! Work that all partitions of an operator wait for.
//!
//! It runs in tasks of its own. If partitions did it between them, one that nobody polls, as in a
//! union, would hold up the rest for ever.

use std::sync::{Arc, Mutex};

use datafusion_common::Result;
use datafusion_execution::SendableRecordBatchStream;
use datafusion_physical_plan::ExecutionPlanProperties;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use planwright_types::Error;
use tokio::task::JoinSet;

use crate::errors::{external, from_datafusion};
use crate::operator::Plan;
use crate::run::{Run, locked};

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
        let ticket = locked(&self.0).pop();
        async move {
            let ticket = ticket.ok_or_else(|| external(Error::internal("a plan was run twice")))?;
            ticket.await.map_err(external)
        }
    }
}

/// Has `consume` read every partition, all at the same time. The outcomes come in any order.
pub(crate) async fn each_partition<T, F>(
    run: &Run,
    plan: &Plan,
    consume: impl Fn(SendableRecordBatchStream) -> F,
) -> Result<Vec<T>>
where
    T: Send + 'static,
    F: Future<Output = Result<T>> + Send + 'static,
{
    let partitions = plan.output_partitioning().partition_count();
    if partitions == 1 {
        return Ok(vec![consume(plan.execute(0, run.task.clone())?).await?]);
    }
    let (mut tasks, mut outcomes) = (JoinSet::new(), Vec::new());
    for partition in 0..partitions {
        tasks.spawn(consume(plan.execute(partition, run.task.clone())?));
    }
    while let Some(outcome) = tasks.join_next().await {
        outcomes.push(outcome.map_err(|panic| external(Error::internal(panic)))??);
    }
    Ok(outcomes)
}
