//! A fragment as an operator of DataFusion, and the codec that takes it to a worker.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::execution::TaskContext;
use datafusion::physical_plan::stream::RecordBatchReceiverStreamBuilder;
use datafusion_distributed::DistributedTaskContext;
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use futures::StreamExt;
use planwright_exec::fragment::{Fragment, Shard};
use planwright_exec::operator::{Batches, Operator, Plan};
use planwright_exec::{Cancel, Engine, Error};

use crate::{errors, framing};

pub(crate) fn plan(fragment: Vec<u8>, frames: SchemaRef) -> Plan {
    Operator::portable("Fragment", fragment.into(), frames, run)
}

struct CancelOnDrop(Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

fn run(fragment: Arc<[u8]>, schema: SchemaRef, task: &Arc<TaskContext>) -> Result<Batches> {
    let engine = task.session_config().get_extension::<Engine>();
    let engine = engine.ok_or_else(|| internal_datafusion_err!("only a worker runs a fragment"))?;
    let place = DistributedTaskContext::from_ctx(task);
    let shard = Shard { number: place.task_index, count: place.task_count };
    let mut frames = RecordBatchReceiverStreamBuilder::new(schema.clone(), 1);
    let out = frames.tx();
    let guard = CancelOnDrop(Cancel::default());
    let cancel = guard.0.clone();
    frames.spawn_blocking(move || {
        let malformed = |_| {
            Error::invalid("the request is malformed", "run the same planwright on every machine")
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
    Ok(guarded.boxed())
}

#[derive(Debug)]
pub(crate) struct Codec;

impl PhysicalExtensionCodec for Codec {
    fn try_decode(
        &self,
        bytes: &[u8],
        _: &[Plan],
        _: &TaskContext,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Plan> {
        let (fragment, schema): (Vec<u8>, &[u8]) =
            postcard::from_bytes(bytes).map_err(|error| internal_datafusion_err!("{error}"))?;
        Ok(plan(fragment, StreamReader::try_new(schema, None)?.schema()))
    }

    fn try_encode(
        &self,
        node: Plan,
        out: &mut Vec<u8>,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        let fragment = Operator::payload(&node)
            .ok_or_else(|| internal_datafusion_err!("it is not a fragment"))?;
        let schema = StreamWriter::try_new(Vec::new(), &node.schema())?.into_inner()?;
        let bytes = postcard::to_stdvec(&(fragment, schema));
        out.extend(bytes.map_err(|error| internal_datafusion_err!("{error}"))?);
        Ok(())
    }
}
