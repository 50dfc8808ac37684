//! The window operator. Rows wait for their results in a queue that can spill.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use datafusion_common::Result as DataFusionResult;
use datafusion_execution::SendableRecordBatchStream;
use datafusion_execution::memory_pool::MemoryConsumer;
use futures::TryStreamExt;
use planwright_aggregates::{SortKey, Window, WindowCall};
use planwright_types::{Column, Expr, Result, Type, build};

use crate::batching::BatchMeter;
use crate::errors::external;
use crate::lower::stage::{Builder, Stage};
use crate::operator::{Batches, Operator, batch, generate, schema};
use crate::resources::spool::Spool;
use crate::run::Run;

pub(crate) fn window(
    builder: &Builder,
    input: Stage,
    partition: &[Expr],
    order: &[SortKey],
    calls: &[(Column, WindowCall)],
) -> Result<Stage> {
    match builder.run.batching.is_low_memory {
        true => super::low_memory::window(builder, input, (partition, order), calls),
        false => one_pass(builder, input, (partition, order), calls, Evaluation::Buffered),
    }
}

#[derive(Clone, Copy)]
pub(super) enum Evaluation {
    Buffered,
    /// For one call that can slide.
    Sliding,
}

pub(super) fn one_pass(
    builder: &Builder,
    input: Stage,
    (partition, order): (&[Expr], &[SortKey]),
    calls: &[(Column, WindowCall)],
    evaluation: Evaluation,
) -> Result<Stage> {
    let passed = input.columns.clone();
    let keys = partition.iter().chain(order.iter().map(|key| &key.expr));
    let (stage, ids) = builder.compute(input, keys.clone().cloned().map(build::key))?;
    let mut keys = keys.zip(ids).map(|(key, id)| Column { id, ty: key.ty.clone() }.expr());
    let partition: Vec<Expr> = keys.by_ref().take(partition.len()).collect();
    let order: Vec<_> =
        order.iter().zip(keys).map(|(key, expr)| SortKey { expr, ..*key }).collect();

    let is_stable = calls.iter().any(|(_, call)| call.shows_order_of_peers());
    let stage = arrange(builder, stage, &partition, &order, is_stable)?;
    let columns: Vec<Column> = passed.iter().chain(calls.iter().map(|it| &it.0)).cloned().collect();
    let (context, calls) = (builder.run.one_row_context(), calls.to_vec());
    let start = move || match evaluation {
        Evaluation::Buffered => {
            Window::new(&partition, &order, calls.iter().map(|it| &it.1), &context)
        }
        Evaluation::Sliding => Window::sliding(&partition, &order, &calls[0].1, &context),
    };

    let inputs = start()?.inputs().to_vec();
    let inputs = inputs.into_iter().map(|expr| (builder.scratch(expr.ty.clone()), expr));
    let outputs = passed.iter().map(|column| (column.clone(), column.expr())).chain(inputs);
    let stage = builder.project(stage, outputs.collect())?;
    let (run, fields) = (builder.run.clone(), schema(&columns));
    let plan = Operator::pipe("Window", stage.plan, fields.clone(), move |input| {
        Ok(evaluate(input, start().map_err(external)?, passed.len(), fields.clone(), run.clone()))
    });
    Ok(Stage { plan, columns })
}

/// Brings each partition's rows together, in order.
fn arrange(
    builder: &Builder,
    mut stage: Stage,
    partition: &[Expr],
    order: &[SortKey],
    is_stable: bool,
) -> Result<Stage> {
    let ascending =
        |expr: &Expr| SortKey { expr: expr.clone(), descending: false, nulls_first: false };
    let mut keys: Vec<_> = partition.iter().map(ascending).chain(order.iter().cloned()).collect();
    // Rows in several partitions have no order to keep.
    if is_stable && !keys.is_empty() && stage.partitions() == 1 {
        let position = builder.scratch(Type::BigInt);
        keys.push(ascending(&position.expr()));
        stage = number_rows(builder, stage, position);
    }
    if partition.is_empty() {
        return builder.sort_all(stage, &keys, None);
    }
    builder.sort(builder.distribute(stage, partition)?, &keys)
}

pub(super) fn number_rows(builder: &Builder, stage: Stage, position: Column) -> Stage {
    let columns = stage.columns.iter().cloned().chain([position]).collect();
    let next = AtomicI64::new(0);
    builder.map("Number", stage, columns, move |input, schema, _| {
        let rows = input.num_rows();
        let first = next.fetch_add(rows as i64, Ordering::Relaxed);
        let positions: ArrayRef =
            Arc::new(Int64Array::from_iter_values(first..first + rows as i64));
        Ok(batch(schema, [input.columns(), &[positions]].concat(), rows)?)
    })
}

/// The first `passed` columns of the input go to the output, and the others to the window.
fn evaluate(
    mut input: SendableRecordBatchStream,
    mut window: Window,
    passed: usize,
    fields: arrow::datatypes::SchemaRef,
    run: Arc<Run>,
) -> Batches {
    generate(move |mut out| async move {
        let held = MemoryConsumer::new("a window").register(run.pool());
        let (mut meter, passed) = (BatchMeter::new(&run), Vec::from_iter(0..passed));
        let mut waiting = Queue::new(run.clone());
        let mut is_open = true;
        while is_open {
            match input.try_next().await? {
                Some(next) if next.num_rows() == 0 => continue,
                Some(next) => {
                    window
                        .push(&next.columns()[passed.len()..], next.num_rows())
                        .map_err(external)?;
                    waiting.push(next.project(&passed)?)?;
                }
                None => {
                    window.close();
                    is_open = false;
                }
            }
            held.try_resize(window.size())?;
            while let Some(&rows) = waiting.lengths.front()
                && let Some(results) = window.pull(rows).map_err(external)?
            {
                let output = batch(&fields, [waiting.pop()?.columns(), &results].concat(), rows)?;
                meter.account(&run, &output)?;
                out.emit(output).await;
            }
        }
        Ok(())
    })
}

/// Batches are read from one spool while another fills, since a spool frees nothing until it goes.
struct Queue {
    run: Arc<Run>,
    lengths: VecDeque<usize>,
    reading: Option<(Spool, usize)>,
    writing: Option<Spool>,
}

impl Queue {
    fn new(run: Arc<Run>) -> Queue {
        Queue { run, lengths: VecDeque::new(), reading: None, writing: None }
    }

    fn push(&mut self, batch: RecordBatch) -> DataFusionResult<()> {
        self.lengths.push_back(batch.num_rows());
        self.writing.get_or_insert_with(|| Spool::new(&self.run, "a window")).push(batch)?;
        Ok(())
    }

    fn pop(&mut self) -> DataFusionResult<RecordBatch> {
        self.lengths.pop_front();
        let next = self.reading.take().or_else(|| Some((self.writing.take()?, 0)));
        let empty = || external(planwright_types::Error::internal("a window has lost its rows"));
        let (spool, index) = next.ok_or_else(empty)?;
        let batch = spool.get(index);
        self.reading = (index + 1 < spool.len()).then_some((spool, index + 1));
        batch
    }
}
