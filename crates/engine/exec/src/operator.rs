//! A DataFusion operator made from a closure.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion_common::tree_node::TreeNodeRecursion;
use datafusion_common::{DataFusionError, Result};
use datafusion_execution::{SendableRecordBatchStream, TaskContext, TryEmitter, async_try_stream};
use datafusion_physical_expr::{EquivalenceProperties, Partitioning, PhysicalExpr};
use datafusion_physical_plan::coop::cooperative;
use datafusion_physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::stream::BoxStream;
pub use planwright_hashing::gather::batch;
use planwright_types::Column;

pub type Batches = BoxStream<'static, Result<RecordBatch>>;
pub type Plan = Arc<dyn ExecutionPlan>;

type Body = dyn Fn(&[Plan], usize, Arc<TaskContext>) -> Result<Batches> + Send + Sync;
type PortableBody = fn(Arc<[u8]>, SchemaRef, &Arc<TaskContext>) -> Result<Batches>;

#[derive(Clone)]
pub struct Operator {
    name: &'static str,
    inputs: Vec<Plan>,
    properties: Arc<PlanProperties>,
    body: Arc<Body>,
    /// What another process needs to make the same operator.
    payload: Option<Arc<[u8]>>,
}

impl Operator {
    /// `body` gets the inputs and a partition's number, and gives that partition's batches.
    pub fn plan(
        name: &'static str,
        inputs: Vec<Plan>,
        schema: SchemaRef,
        partitions: usize,
        body: impl Fn(&[Plan], usize, Arc<TaskContext>) -> Result<Batches> + Send + Sync + 'static,
    ) -> Plan {
        let properties = properties(schema, partitions);
        Arc::new(Operator { name, inputs, properties, body: Arc::new(body), payload: None })
    }

    /// A leaf that can be sent to another process. `body` gets its payload.
    pub fn portable(
        name: &'static str,
        payload: Arc<[u8]>,
        schema: SchemaRef,
        body: PortableBody,
    ) -> Plan {
        let (properties, own) = (properties(schema.clone(), 1), payload.clone());
        let body: Arc<Body> = Arc::new(move |_, _, task| body(own.clone(), schema.clone(), &task));
        Arc::new(Operator { name, inputs: Vec::new(), properties, body, payload: Some(payload) })
    }

    /// `None` for any operator but a portable one.
    pub fn payload(plan: &Plan) -> Option<&[u8]> {
        plan.downcast_ref::<Operator>()?.payload.as_deref()
    }

    /// An operator that turns each partition of its one input into a partition of its own.
    pub fn pipe(
        name: &'static str,
        input: Plan,
        schema: SchemaRef,
        body: impl Fn(SendableRecordBatchStream) -> Result<Batches> + Send + Sync + 'static,
    ) -> Plan {
        let partitions = input.properties().partitioning.partition_count();
        Operator::plan(name, vec![input], schema, partitions, move |inputs, n, task| {
            body(inputs[0].execute(n, task)?)
        })
    }
}

/// The batches that `body` emits. It runs only as they are asked for.
pub fn generate<F: Future<Output = Result<()>> + Send + 'static>(
    body: impl FnOnce(TryEmitter<RecordBatch, DataFusionError>) -> F + Send + 'static,
) -> Batches {
    Box::pin(async_try_stream(body))
}

fn properties(schema: SchemaRef, partitions: usize) -> Arc<PlanProperties> {
    Arc::new(PlanProperties::new(
        EquivalenceProperties::new(schema),
        Partitioning::UnknownPartitioning(partitions),
        EmissionType::Both,
        Boundedness::Bounded,
    ))
}

/// Every field is nullable, and named by its column's id.
pub(crate) fn schema(columns: &[Column]) -> SchemaRef {
    let field = |column: &Column| Field::new(format!("c{}", column.id.0), column.ty.arrow(), true);
    Arc::new(Schema::new(columns.iter().map(field).collect::<Vec<_>>()))
}

pub(crate) fn columns_at(columns: &[ArrayRef], positions: &[usize]) -> Vec<ArrayRef> {
    positions.iter().map(|&at| columns[at].clone()).collect()
}

/// The same arrays, under other names.
pub(crate) fn with_schema(schema: &SchemaRef, rows: RecordBatch) -> Result<RecordBatch> {
    let (_, arrays, count) = rows.into_parts();
    Ok(batch(schema, arrays, count)?)
}

impl fmt::Debug for Operator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl DisplayAs for Operator {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl ExecutionPlan for Operator {
    fn name(&self) -> &str {
        self.name
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        self.inputs.iter().collect()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, inputs: Vec<Plan>) -> Result<Plan> {
        Ok(Arc::new(Operator { inputs, ..Operator::clone(&self) }))
    }

    fn execute(
        &self,
        partition: usize,
        task: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let batches = (self.body)(&self.inputs, partition, task)?;
        // Yielding is what lets a query be cancelled, and others have their turn.
        Ok(Box::pin(cooperative(RecordBatchStreamAdapter::new(self.schema(), batches))))
    }
}
