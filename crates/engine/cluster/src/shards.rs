//! The operator that makes one stream of the workers' shards, and fails unless each is whole.

use arrow::datatypes::SchemaRef;
use datafusion::common::Result;
use datafusion::execution::SendableRecordBatchStream;
use futures::{StreamExt, stream};
use planwright_exec::errors::external;
use planwright_exec::operator::{Batches, Operator, Plan, generate};
use url::Url;

use crate::{errors, framing};

/// `network` has a partition for each of the workers.
pub(crate) fn merge(network: Plan, workers: Vec<Url>, rows: SchemaRef, in_order: bool) -> Plan {
    Operator::plan("Shards", vec![network], rows.clone(), 1, move |inputs, _, task| {
        let shard = |(number, worker): (usize, &Url)| {
            Ok(read(inputs[0].execute(number, task.clone())?, worker.clone(), rows.clone()))
        };
        let shards: Vec<_> = workers.iter().enumerate().map(shard).collect::<Result<_>>()?;
        Ok(match in_order {
            true => stream::iter(shards).flatten().boxed(),
            false => stream::select_all(shards).boxed(),
        })
    })
}

fn read(mut frames: SendableRecordBatchStream, worker: Url, rows: SchemaRef) -> Batches {
    generate(move |mut out| async move {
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
        Err(external(failure))
    })
}
