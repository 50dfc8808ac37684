//! Counts what every operator of a catalog query makes, and stops the query at a limit.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use arrow::array::RecordBatch;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PhysicalExpr, PlanProperties,
};
use futures::{StreamExt, TryStreamExt, stream};
use planwright_exec::Cancel;

use crate::wire::results::bytes_of;

pub const BATCH_ROWS: usize = 128;
/// Of all operators together. A row counts even if it has no columns.
const MAX_BYTES: usize = 32 << 20;
const ROW_BYTES: usize = 16;
const LONGEST: Duration = Duration::from_secs(10);

type Plan = Arc<dyn ExecutionPlan>;

#[derive(Debug)]
struct Meter {
    bytes: AtomicUsize,
    began: Instant,
    cancel: Cancel,
}

#[derive(Debug)]
struct Metered {
    input: Plan,
    meter: Arc<Meter>,
}

pub fn attach(plan: Plan, cancel: Cancel) -> Result<Plan> {
    let meter = Arc::new(Meter { bytes: 0.into(), began: Instant::now(), cancel });
    let wrap =
        |input| Ok(Transformed::yes(Arc::new(Metered { input, meter: meter.clone() }) as Plan));
    Ok(plan.transform_up(wrap)?.data)
}

impl Meter {
    fn count(&self, batch: RecordBatch) -> Result<RecordBatch> {
        let more = bytes_of(&batch) + ROW_BYTES * batch.num_rows();
        let bytes = self.bytes.fetch_add(more, Ordering::Relaxed) + more;
        if bytes > MAX_BYTES || self.began.elapsed() > LONGEST || self.cancel.is_cancelled() {
            return Err(DataFusionError::ResourcesExhausted(String::new()));
        }
        Ok(batch)
    }
}

impl DisplayAs for Metered {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for Metered {
    fn name(&self) -> &str {
        "Metered"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.input.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut inputs: Vec<Plan>) -> Result<Plan> {
        Ok(Arc::new(Metered { input: inputs.swap_remove(0), meter: self.meter.clone() }))
    }

    fn execute(
        &self,
        partition: usize,
        task: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        // The catalog's own tables come as one batch each.
        let pieces = |batch: RecordBatch| {
            let rows = batch.num_rows();
            let piece = move |start: usize| Ok(batch.slice(start, BATCH_ROWS.min(rows - start)));
            stream::iter((0..rows).step_by(BATCH_ROWS).map(piece))
        };
        let meter = self.meter.clone();
        let batches = self.input.execute(partition, task)?.map_ok(pieces).try_flatten();
        let counted = batches.map(move |batch: Result<RecordBatch>| meter.count(batch?));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), counted)))
    }
}
