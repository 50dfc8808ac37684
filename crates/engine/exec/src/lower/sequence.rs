//! Partitions that, one after another, are the rows in order.
//!
//! Several are computed at once. Those that are not yet due run only as far ahead as memory allows.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion_execution::memory_pool::{MemoryConsumer, MemoryReservation};
use futures::{StreamExt, TryStreamExt};
use planwright_planner::{Op, Rel};
use planwright_types::Column;
use tokio::sync::{mpsc, oneshot};

use super::stage::{Builder, Stage};
use crate::operator::{Operator, Plan, generate, schema, with_schema};
use crate::resources::size::held_bytes;
use crate::run::Run;
use crate::tasks::{Task, Tasks, join_all};

/// Whether its stage is a sequence, when its order is wanted. If not, its rows have no order.
pub(super) fn is_sequence(rel: &Rel) -> bool {
    match &rel.op {
        Op::Scan { .. } | Op::Series { .. } | Op::Values { .. } | Op::Union(_) => true,
        Op::Filter(_) | Op::Project(_) | Op::Unnest(_) | Op::Named(_) => {
            is_sequence(&rel.inputs[0])
        }
        Op::With { .. } => is_sequence(&rel.inputs[1]),
        _ => false,
    }
}

/// What lets a partition go on after a batch: memory for it, or an acknowledgement that it was taken.
enum Permit {
    Memory(#[expect(dead_code, reason = "it is held until it is dropped")] MemoryReservation),
    Ack(#[expect(dead_code, reason = "dropping it acknowledges")] oneshot::Sender<()>),
}

struct Prefetch {
    batches: mpsc::UnboundedReceiver<(RecordBatch, Permit)>,
    task: Tasks,
}

impl Builder {
    /// A union of sequences.
    pub(super) fn chain(&self, inputs: Vec<Stage>, columns: &[Column]) -> Stage {
        let places = inputs.iter().enumerate();
        let places: Vec<_> =
            places.flat_map(|(at, it)| (0..it.partitions()).map(move |n| (at, n))).collect();
        let (plans, fields) = (inputs.into_iter().map(|it| it.plan).collect(), schema(columns));
        let plan =
            Operator::plan("Chain", plans, fields.clone(), places.len(), move |inputs, n, task| {
                let ((input, partition), fields) = (places[n], fields.clone());
                Ok(inputs[input]
                    .execute(partition, task)?
                    .map(move |next| with_schema(&fields, next?))
                    .boxed())
            });
        Stage { plan, columns: columns.to_vec() }
    }

    /// A sequence in one partition.
    pub fn gather_in_order(&self, stage: Stage) -> Stage {
        let (run, partitions, schema) = (self.run.clone(), stage.partitions(), stage.plan.schema());
        if partitions == 1 {
            return stage;
        }
        let at_once = if run.is_small { 1 } else { self.scan_partitions() };
        let plan =
            Operator::plan("Sequence", vec![stage.plan], schema, 1, move |inputs, _, task| {
                let (run, input) = (run.clone(), inputs[0].clone());
                if at_once == 1 {
                    let each = (0..partitions).map(move |n| input.execute(n, task.clone()));
                    return Ok(futures::stream::iter(each).try_flatten().boxed());
                }
                Ok(generate(move |mut out| async move {
                    let mut unstarted = (0..partitions).map(|n| Prefetch::start(&run, &input, n));
                    let mut started: VecDeque<Prefetch> =
                        unstarted.by_ref().take(at_once).collect();
                    while let Some(mut due) = started.pop_front() {
                        while let Some((batch, _)) = due.batches.recv().await {
                            out.emit(batch).await;
                        }
                        join_all(due.task).await?;
                        started.extend(unstarted.next());
                    }
                    Ok(())
                }))
            });
        Stage { plan, ..stage }
    }
}

impl Prefetch {
    fn start(run: &Arc<Run>, input: &Plan, partition: usize) -> Prefetch {
        let ((out, batches), mut task) = (mpsc::unbounded_channel(), Tasks::default());
        let (run, input) = (run.clone(), input.clone());
        task.spawn::<Task>(Box::pin(async move {
            let room =
                MemoryConsumer::new("rows that wait").with_can_spill(true).register(run.pool());
            let (mut rows, mut ahead) = (input.execute(partition, run.task.clone())?, 0);
            while let Some(batch) = rows.try_next().await? {
                let bytes = held_bytes(&batch);
                if ahead + bytes <= run.budget.read_ahead && room.try_grow(bytes).is_ok() {
                    ahead += bytes;
                    let _ = out.send((batch, Permit::Memory(room.split(bytes))));
                } else {
                    let (ack, taken) = oneshot::channel();
                    let _ = out.send((batch, Permit::Ack(ack)));
                    let _ = taken.await;
                    ahead = 0;
                }
            }
            Ok(())
        }));
        Prefetch { batches, task }
    }
}
