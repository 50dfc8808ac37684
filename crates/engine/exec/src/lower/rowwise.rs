//! Operators that work row by row, on as many rows at a time as keep a batch small in bytes.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::compute::{filter_record_batch, take};
use arrow::datatypes::SchemaRef;
use futures::TryStreamExt;
use planwright_types::{Column, Context, Error, ErrorKind, Evaluator, Expr, Result, build};

use super::stage::{Builder, Stage};
use crate::batching::BatchMeter;
use crate::errors::external;
use crate::operator::{Operator, Plan, batch, columns_at, generate, schema};
use crate::resources::size::bytes_in;

type Step = dyn Fn(&RecordBatch, &SchemaRef, &Context) -> Result<RecordBatch> + Send + Sync;

impl Builder {
    pub fn project(&self, stage: Stage, outputs: Vec<(Column, Expr)>) -> Result<Stage> {
        let layout = stage.layout();
        let (columns, exprs): (Vec<Column>, Vec<Expr>) = outputs.into_iter().unzip();
        if exprs.iter().map(Expr::as_column).eq(layout.iter().copied().map(Some)) {
            return Ok(Stage { plan: stage.plan, columns });
        }
        let evaluators: Vec<_> = (exprs.iter())
            .map(|expr| Ok((Evaluator::new(expr, &layout)?, expr.as_column().is_none())))
            .collect::<Result<_>>()?;
        Ok(self.map("Project", stage, columns, move |input, schema, context| {
            let mut made = 0;
            let arrays = evaluators.iter().map(|(evaluator, is_new)| {
                let array = evaluator.evaluate(input, context)?;
                made += if *is_new { bytes_in(&array) } else { 0 };
                if made > 2 * context.max_bytes { Err(Error::too_large(made)) } else { Ok(array) }
            });
            Ok(batch(schema, arrays.collect::<Result<_>>()?, input.num_rows())?)
        }))
    }

    /// Keeps the rows of which all `terms` are true, and of them only `columns`.
    pub fn filter(&self, stage: Stage, terms: &[Expr], columns: Vec<Column>) -> Result<Stage> {
        let condition = Evaluator::new(&build::and(terms.to_vec()), &stage.layout())?;
        let kept: Vec<usize> =
            columns.iter().map(|it| stage.position(it.id)).collect::<Result<_>>()?;
        Ok(self.map("Filter", stage, columns, move |input, schema, context| {
            let arrays = columns_at(input.columns(), &kept);
            let chosen = condition.select(input, context)?;
            Ok(filter_record_batch(&batch(schema, arrays, input.num_rows())?, &chosen)?)
        }))
    }

    /// Repeats only the `wanted` columns: a list beside each of its items takes quadratic room.
    pub fn unnest(
        &self,
        stage: Stage,
        items: &[(Column, Expr)],
        wanted: Vec<Column>,
    ) -> Result<Stage> {
        let layout = stage.layout();
        let lists: Vec<_> =
            items.iter().map(|(_, list)| Evaluator::new(list, &layout)).collect::<Result<_>>()?;
        let kept: Vec<usize> = wanted.iter().filter_map(|it| stage.position(it.id).ok()).collect();
        let repeated = kept.iter().map(|&position| &stage.columns[position]);
        let columns = repeated.chain(items.iter().map(|item| &item.0)).cloned().collect();
        Ok(self.map("Unnest", stage, columns, move |input, schema, context| {
            let lists: Vec<_> =
                lists.iter().map(|list| list.evaluate(input, context)).collect::<Result<_>>()?;
            unnest(&input.project(&kept)?, &lists, schema, context)
        }))
    }

    /// Calls `step` on each batch. Where it would make too much at once, it gets fewer rows.
    pub fn map(
        &self,
        name: &'static str,
        stage: Stage,
        columns: Vec<Column>,
        step: impl Fn(&RecordBatch, &SchemaRef, &Context) -> Result<RecordBatch> + Send + Sync + 'static,
    ) -> Stage {
        Stage { plan: self.map_plan(name, stage.plan, schema(&columns), Box::new(step)), columns }
    }

    /// Not generic, so that its loop is compiled once.
    fn map_plan(
        &self,
        name: &'static str,
        input: Plan,
        schema: SchemaRef,
        step: Box<Step>,
    ) -> Plan {
        let shared = Arc::new((self.run.clone(), step, schema.clone()));
        Operator::pipe(name, input, schema, move |mut input| {
            let shared = shared.clone();
            Ok(generate(move |mut out| async move {
                let (run, step, schema) = &*shared;
                let mut meter = BatchMeter::new(run);
                let mut max_rows = usize::MAX;
                while let Some(whole) = input.try_next().await? {
                    let mut done = 0;
                    while done < whole.num_rows() {
                        let rows = max_rows.min(whole.num_rows() - done);
                        let part = whole.slice(done, rows);
                        let context = if rows == 1 { run.one_row_context() } else { run.context };
                        let made = match step(&part, schema, &context) {
                            Err(error) if error.kind() == ErrorKind::Resources && rows > 1 => {
                                max_rows = rows.div_ceil(4);
                                continue;
                            }
                            made => made.map_err(external)?,
                        };
                        if meter.account(run, &made)? < run.context.max_bytes / 8 {
                            max_rows = max_rows.saturating_mul(2);
                        }
                        done += rows;
                        if made.num_rows() > 0 {
                            out.emit(made).await;
                        }
                    }
                }
                Ok(())
            }))
        })
    }
}

fn unnest(
    input: &RecordBatch,
    lists: &[ArrayRef],
    schema: &SchemaRef,
    context: &Context,
) -> Result<RecordBatch> {
    let lists: Vec<_> = lists.iter().map(|list| list.as_list::<i32>()).collect();
    let length = |list: usize, row: usize| {
        if lists[list].is_null(row) { 0 } else { lists[list].value_length(row) as usize }
    };
    let longest = |row: usize| (0..lists.len()).map(|list| length(list, row)).max().unwrap_or(0);
    let rows = || (0..input.num_rows()).flat_map(|row| (0..longest(row)).map(move |n| (row, n)));

    let total: usize = (0..input.num_rows()).map(longest).sum();
    let row_bytes: usize = input.columns().iter().map(crate::resources::size::widest_value).sum();
    let bytes = total.saturating_mul(row_bytes + size_of::<u64>());
    if bytes > context.max_bytes {
        return Err(Error::too_large(bytes));
    }
    let parents: UInt32Array = rows().map(|(row, _)| row as u32).collect();
    let repeated = input.columns().iter().map(|array| take(array, &parents, None));
    let items = lists.iter().enumerate().map(|(index, list)| {
        let item =
            |(row, n)| (n < length(index, row)).then(|| list.offsets()[row] as u32 + n as u32);
        take(list.values(), &rows().map(item).collect::<UInt32Array>(), None)
    });
    Ok(batch(schema, repeated.chain(items).collect::<Result<_, _>>()?, total)?)
}
