//! A fragment as an operator of DataFusion, and the codec that takes it to a worker.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::stream::{
    RecordBatchReceiverStreamBuilder, RecordBatchStreamAdapter,
};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use datafusion_distributed::DistributedTaskContext;
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use futures::StreamExt;
use planwright_exec::fragment::{Fragment, Shard};
use planwright_exec::operator::properties;
use planwright_exec::{Cancel, Engine, Error};

use crate::{errors, framing};

#[derive(Debug)]
pub(crate) struct FragmentExec {
    fragment: Vec<u8>,
    properties: Arc<PlanProperties>,
}

impl FragmentExec {
    pub fn plan(fragment: Vec<u8>, frames: SchemaRef) -> Arc<dyn ExecutionPlan> {
        Arc::new(FragmentExec { fragment, properties: properties(frames, 1) })
    }
}

struct CancelOnDrop(Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl DisplayAs for FragmentExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for FragmentExec {
    fn name(&self) -> &str {
        "Fragment"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        _: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn execute(&self, _: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let engine = task.session_config().get_extension::<Engine>();
        let engine =
            engine.ok_or_else(|| internal_datafusion_err!("only a worker runs a fragment"))?;
        let place = DistributedTaskContext::from_ctx(&task);
        let shard = Shard { number: place.task_index, count: place.task_count };
        let mut frames = RecordBatchReceiverStreamBuilder::new(self.schema(), 1);
        let (out, schema, fragment) = (frames.tx(), self.schema(), self.fragment.clone());
        let guard = CancelOnDrop(Cancel::default());
        let cancel = guard.0.clone();
        frames.spawn_blocking(move || {
            let malformed = |_| {
                Error::invalid(
                    "the request is malformed",
                    "run the same planwright on every machine",
                )
            };
            let fragment = postcard::from_bytes::<Fragment>(&fragment).map_err(malformed);
            let started = fragment.and_then(|it| it.run(&engine, shard, cancel));
            for rows in started.map_err(|error| errors::pack(&error))? {
                let rows = rows.map_err(|error| errors::pack(&error))?;
                if out.blocking_send(Ok(framing::wrap(&schema, &rows)?)).is_err() {
                    return Ok(());
                }
            }
            let _ = out.blocking_send(Ok(framing::end(&schema)?));
            Ok(())
        });
        // A coordinator that goes away drops the stream, and with it this closure.
        let guarded = frames.build().inspect(move |_| {
            let _held = &guard;
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), guarded)))
    }
}

#[derive(Debug)]
pub(crate) struct Codec;

impl PhysicalExtensionCodec for Codec {
    fn try_decode(
        &self,
        bytes: &[u8],
        _: &[Arc<dyn ExecutionPlan>],
        _: &TaskContext,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let (fragment, schema): (Vec<u8>, &[u8]) =
            postcard::from_bytes(bytes).map_err(|error| internal_datafusion_err!("{error}"))?;
        Ok(FragmentExec::plan(fragment, StreamReader::try_new(schema, None)?.schema()))
    }

    fn try_encode(
        &self,
        node: Arc<dyn ExecutionPlan>,
        out: &mut Vec<u8>,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        let ours = node.downcast_ref::<FragmentExec>();
        let ours = ours.ok_or_else(|| internal_datafusion_err!("it is not a fragment"))?;
        let schema = StreamWriter::try_new(Vec::new(), &node.schema())?.into_inner()?;
        let bytes = postcard::to_stdvec(&(&ours.fragment, schema));
        out.extend(bytes.map_err(|error| internal_datafusion_err!("{error}"))?);
        Ok(())
    }
}
