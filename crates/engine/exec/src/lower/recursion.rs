//! Recursive CTEs. A physical plan runs once, so each round gets a new one.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::row::{RowConverter, SortField};
use datafusion_common::Result;
use datafusion_execution::memory_pool::{MemoryConsumer, MemoryReservation};
use futures::TryStreamExt;
use planwright_planner::{Rel, SharedId};
use planwright_types::{Column, ColumnId, Evaluator, build};

use super::shared::Shared;
use super::stage::Stage;
use super::{Lowering, Place};
use crate::errors::external;
use crate::operator::{Operator, generate, schema, with_schema};
use crate::resources::spool::Spool;
use crate::run::Run;

impl Lowering {
    pub(super) fn recursion(
        &self,
        id: SharedId,
        columns: &[Column],
        distinct: bool,
        anchor: Stage,
        (step, place): (&Rel, Place),
    ) -> Stage {
        // The step's plans are made later, when shared rows have been lowered already.
        for shared in self.shared.values() {
            shared.ordered.store(true, std::sync::atomic::Ordering::Relaxed);
        }
        let fields = schema(columns);
        let state = Arc::new((self.clone(), step.clone(), columns.to_vec(), fields.clone()));
        let inputs = vec![anchor.plan];
        let plan = Operator::plan("Recursion", inputs, fields, 1, move |inputs, _, task| {
            let (state, mut round) = (state.clone(), inputs[0].clone());
            Ok(generate(move |mut out| async move {
                let (lowering, step, columns, fields) = &*state;
                let run = &lowering.builder.run;
                let mut seen = distinct.then(|| Seen::new(run, columns)).transpose()?;
                loop {
                    let found = Arc::new(Spool::new(run, "a recursion's round"));
                    let mut batches = round.execute(0, task.clone())?;
                    while let Some(next) = batches.try_next().await? {
                        let mut next = with_schema(fields, next)?;
                        if let Some(seen) = &mut seen {
                            next = seen.only_new(run, &next)?;
                        }
                        if next.num_rows() > 0 {
                            found.push(next.clone())?;
                            out.emit(next).await;
                        }
                    }
                    if found.len() == 0 {
                        return Ok(());
                    }
                    let lowering = lowering.knowing(id, Arc::new(Shared::complete(run, found)));
                    round = lowering.single(step, place).map_err(external)?.plan;
                }
            }))
        });
        Stage { plan, columns: columns.to_vec() }
    }
}

/// The rows that a recursion with UNION has given so far.
struct Seen {
    keys: Vec<Evaluator>,
    converter: RowConverter,
    rows: HashSet<Box<[u8]>>,
    held: MemoryReservation,
}

impl Seen {
    fn new(run: &Run, columns: &[Column]) -> Result<Seen> {
        let layout: Vec<ColumnId> = columns.iter().map(|column| column.id).collect();
        let keys = columns.iter().map(|it| Evaluator::new(&build::key(it.expr()), &layout));
        Ok(Seen {
            keys: keys.collect::<Result<_, _>>().map_err(external)?,
            converter: RowConverter::new(
                columns.iter().map(|it| SortField::new(it.ty.arrow())).collect(),
            )?,
            rows: HashSet::new(),
            held: MemoryConsumer::new("a recursion's distinct rows").register(run.pool()),
        })
    }

    fn only_new(&mut self, run: &Run, batch: &RecordBatch) -> Result<RecordBatch> {
        /// The allocator's header, and a slot in a table that is at its emptiest while it grows.
        const OVERHEAD: usize = 80;
        let keys = self.keys.iter().map(|key| key.evaluate(batch, &run.one_row_context()));
        let keys: Vec<_> = keys.collect::<Result<_, _>>().map_err(external)?;
        let (rows, mut added) = (self.converter.convert_columns(&keys)?, 0);
        let is_new = rows.iter().map(|row| {
            let is_new = self.rows.insert(row.as_ref().into());
            added += if is_new { row.as_ref().len() + OVERHEAD } else { 0 };
            is_new
        });
        let is_new = BooleanArray::from(is_new.collect::<Vec<_>>());
        self.held.try_grow(added)?;
        Ok(filter_record_batch(batch, &is_new)?)
    }
}
