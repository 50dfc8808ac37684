//! The leaves of a plan, and the union of several.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow::array::{Array, Int64Array};
use arrow::compute::concat;
use datafusion_execution::memory_pool::MemoryConsumer;
use datafusion_physical_plan::ExecutionPlanProperties;
use futures::{StreamExt, TryStreamExt, stream};
use planwright_storage::{RuntimeFilterSlot, ScanRequest, Table};
use planwright_types::table::ScanColumn;
use planwright_types::{Column, Error, Expr, Result, eval};

use super::Place;
use super::stage::{Builder, Stage};
use crate::batching::BatchMeter;
use crate::errors::external;
use crate::operator::{Operator, batch, generate, schema, with_schema};

impl Builder {
    /// Gives only `output` of the columns that it reads. If `ordered`, it is a sequence.
    pub(super) fn scan(
        &self,
        table: &Arc<Table>,
        columns: &[ScanColumn],
        filters: &[Expr],
        runtime_filters: Vec<(usize, RuntimeFilterSlot)>,
        output: Vec<Column>,
        Place { ordered, shard, .. }: Place,
    ) -> Result<Stage> {
        let position = |wanted: &Column| {
            let found = columns.iter().position(|it| it.column.id == wanted.id);
            found.ok_or_else(|| Error::internal("a scan lacks a column"))
        };
        let run = self.run.clone();
        let scan = Arc::new(table.scan(ScanRequest {
            columns: columns.to_vec(),
            filters: filters.to_vec(),
            runtime_filters,
            output: output.iter().map(position).collect::<Result<_>>()?,
            prune: run.rewrites.pruning,
            batch_rows: run.batching.rows,
            batch_bytes: run.context.max_bytes,
            context: run.one_row_context(),
        })?);
        let parts = shard.of(scan.parts() as u64);
        let (first, parts) = (parts.start as usize, (parts.end - parts.start) as usize);
        run.row_groups.fetch_add(parts, Ordering::Relaxed);
        if parts > 1 {
            // What cannot be measured cannot be read either, and reading it says why.
            let bytes = scan.read(first).map_or(0, |reader| reader.bytes_needed());
            run.largest_scan.fetch_max(bytes, Ordering::Relaxed);
        }
        let partitions = parts.clamp(1, if ordered { usize::MAX } else { self.scan_partitions() });
        let (schema, next_part) = (schema(&output), AtomicUsize::new(0));
        let shared = Arc::new((run, scan, schema.clone(), next_part));
        let plan = Operator::plan("Scan", Vec::new(), schema, partitions, move |_, own, task| {
            let reading = MemoryConsumer::new("a scan").register(task.memory_pool());
            let shared = shared.clone();
            Ok(generate(move |mut out| async move {
                let (run, scan, schema, next_part) = &*shared;
                let mut meter = BatchMeter::new(run);
                let mut own = Some(own);
                let claim = || {
                    if ordered {
                        own.take()
                    } else {
                        Some(next_part.fetch_add(1, Ordering::Relaxed))
                    }
                };
                for part in std::iter::from_fn(claim).take_while(|&part| part < parts) {
                    run.pause().await?;
                    let reader = scan.read(first + part).map_err(external)?;
                    reading.try_resize(reader.bytes_needed())?;
                    for read in reader {
                        let read = with_schema(schema, read.map_err(external)?)?;
                        meter.account(run, &read)?;
                        match read.num_rows() {
                            0 => tokio::task::coop::consume_budget().await,
                            _ => out.emit(read).await,
                        }
                    }
                }
                Ok(())
            }))
        });
        Ok(Stage { plan, columns: output })
    }

    pub fn values(&self, columns: &[Column], rows: &[Vec<Expr>]) -> Stage {
        let schema = schema(columns);
        let shared = Arc::new((self.run.clone(), rows.to_vec(), schema.clone()));
        let plan = Operator::plan("Values", Vec::new(), schema, 1, move |_, _, _| {
            let shared = shared.clone();
            Ok(generate(move |mut out| async move {
                let (run, rows, schema) = &*shared;
                let mut meter = BatchMeter::new(run);
                // Only literals are known to be small.
                let all_literal = rows.iter().flatten().all(|expr| expr.as_value().is_some());
                let at_once = if all_literal { run.batching.rows } else { 1 };
                for rows in rows.chunks(at_once) {
                    let column = |index: usize| {
                        let value =
                            |row: &Vec<Expr>| eval::constant(&row[index], &run.one_row_context());
                        let values: Vec<_> = rows.iter().map(value).collect::<Result<_>>()?;
                        Ok(concat(
                            &values.iter().map(|it| &*it.array).collect::<Vec<&dyn Array>>(),
                        )?)
                    };
                    let arrays = (0..schema.fields().len()).map(column).collect::<Result<_>>();
                    let made = batch(schema, arrays.map_err(external)?, rows.len())?;
                    meter.account(run, &made)?;
                    out.emit(made).await;
                }
                Ok(())
            }))
        });
        Stage { plan, columns: columns.to_vec() }
    }

    pub fn series(&self, column: &Column, start: i64, step: i64, numbers: Range<u64>) -> Stage {
        let (columns, at_once) = (vec![column.clone()], self.run.batching.rows);
        let fields = schema(&columns);
        let plan = Operator::plan("Series", Vec::new(), fields.clone(), 1, move |_, _, _| {
            let fields = fields.clone();
            let batches = numbers.clone().step_by(at_once).map(move |first| {
                let rows = (numbers.end - first).min(at_once as u64);
                // Every value fits, though the product on the way to it may not.
                let value = |n: u64| start.wrapping_add(step.wrapping_mul((first + n) as i64));
                let values = Int64Array::from_iter_values((0..rows).map(value));
                Ok(batch(&fields, vec![Arc::new(values)], rows as usize)?)
            });
            Ok(stream::iter(batches).boxed())
        });
        Stage { plan, columns }
    }

    /// Starts one input after another, so that thousands of them take no more memory than one.
    pub fn union(&self, inputs: Vec<Stage>, columns: &[Column]) -> Stage {
        let partitions = inputs.iter().map(Stage::partitions).max().unwrap_or(1);
        let plans = inputs.into_iter().map(|input| input.plan).collect();
        let fields = schema(columns);
        let plan =
            Operator::plan("Union", plans, fields.clone(), partitions, move |inputs, n, task| {
                let (inputs, fields) = (inputs.to_vec(), fields.clone());
                Ok(generate(move |mut out| async move {
                    for (index, input) in inputs.into_iter().enumerate() {
                        let partition = (n + index) % partitions;
                        if partition < input.output_partitioning().partition_count() {
                            let mut batches = input.execute(partition, task.clone())?;
                            while let Some(next) = batches.try_next().await? {
                                out.emit(with_schema(&fields, next)?).await;
                            }
                        }
                    }
                    Ok(())
                }))
            });
        Stage { plan, columns: columns.to_vec() }
    }
}
