//! The operator that makes one stream of the workers' shards, and fails unless each is whole.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::common::Result;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::DataFusionError;
use datafusion::execution::{SendableRecordBatchStream, TaskContext, async_try_stream};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::{StreamExt, stream};
use url::Url;

use crate::fragment::one_partition;
use crate::{errors, framing};

#[derive(Debug, Clone)]
pub(crate) struct ShardsExec {
    /// A partition for each shard.
    network: Arc<dyn ExecutionPlan>,
    workers: Vec<Url>,
    in_order: bool,
    properties: Arc<PlanProperties>,
}

impl ShardsExec {
    pub fn plan(
        network: Arc<dyn ExecutionPlan>,
        workers: Vec<Url>,
        rows: SchemaRef,
        in_order: bool,
    ) -> Arc<dyn ExecutionPlan> {
        Arc::new(ShardsExec { network, workers, in_order, properties: one_partition(rows) })
    }
}

impl DisplayAs for ShardsExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for ShardsExec {
    fn name(&self) -> &str {
        "Shards"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.network]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        inputs: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(ShardsExec { network: inputs[0].clone(), ..ShardsExec::clone(&self) }))
    }

    fn execute(&self, _: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let shard = |(number, worker): (usize, &Url)| {
            let (mut frames, rows) = (self.network.execute(number, task.clone())?, self.schema());
            let worker = worker.clone();
            let batches = async_try_stream(move |mut out| async move {
                let failure = loop {
                    match frames.next().await {
                        Some(Ok(frame)) => match framing::open(&rows, frame)? {
                            Some(batch) => out.emit(batch).await,
                            None => return Ok(()),
                        },
                        Some(Err(error)) => break errors::unpack(&error, &worker),
                        None => break errors::lost(&worker, "broke off"),
                    }
                };
                Err(DataFusionError::External(Box::new(failure)))
            });
            Ok(batches.boxed())
        };
        let shards: Vec<_> = self.workers.iter().enumerate().map(shard).collect::<Result<_>>()?;
        let all = match self.in_order {
            true => stream::iter(shards).flatten().boxed(),
            false => stream::select_all(shards).boxed(),
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), all)))
    }
}
