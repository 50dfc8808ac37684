//! Aggregates without DISTINCT, in DataFusion's hash tables, which spill.

use std::sync::Arc;

use arrow::array::{ArrayRef, UInt32Array};
use arrow::compute::take;
use datafusion_common::ScalarValue;
use datafusion_physical_expr::Partitioning;
use datafusion_physical_expr::aggregate::{AggregateExprBuilder, AggregateFunctionExpr};
use datafusion_physical_expr::expressions::Literal;
use datafusion_physical_plan::ExecutionPlanProperties;
use datafusion_physical_plan::aggregates::{AggregateExec, AggregateMode, PhysicalGroupBy};
use datafusion_physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion_physical_plan::repartition::RepartitionExec;
use planwright_aggregates::{Aggregate, Aggregator};
use planwright_values::{Column, Expr, Result, Value, build};

use super::function::Function;
use super::{Outputs, some_value};
use crate::errors::from_datafusion;
use crate::lower::stage::{Builder, Stage};
use crate::operator::{Plan, batch};
use crate::resources::size::bytes_in;

type Physical = Arc<dyn datafusion_physical_expr::PhysicalExpr>;

pub(super) fn aggregate(
    builder: &Builder,
    input: Stage,
    groups: &[(Column, Expr)],
    aggregates: &[(Column, Aggregate)],
) -> Result<Stage> {
    let (input, values) = builder.compute(input, groups.iter().map(|(_, expr)| expr.clone()))?;
    let (mut inputs, mut columns, mut calls) =
        (Outputs::default(), Vec::new(), aggregates.to_vec());
    let mut keys = Vec::new();
    for ((column, _), id) in groups.iter().zip(values) {
        let value = Column { id, ty: column.ty.clone() }.expr();
        let key = build::key(value.clone());
        keys.push(inputs.add(builder, &key));
        if key == value {
            columns.push(column.clone());
        } else {
            // A key need not look like its value: 30 days may have become a month.
            columns.push(builder.scratch(column.ty.clone()));
            calls.push((column.clone(), some_value(value)));
        }
    }
    if groups.is_empty() && calls.is_empty() {
        let filler = Value::integer(0);
        calls.push((builder.scratch(filler.ty.clone()), some_value(filler.into())));
    }
    columns.extend(calls.iter().map(|(column, _)| column.clone()));

    let context = builder.run.one_row_context();
    let mut functions = Vec::new();
    for (output, call) in calls {
        let aggregator = Aggregator::new(&call, &context)?;
        let args = aggregator.inputs.iter().map(|expr| inputs.add(builder, expr)).collect();
        let filter = call.filter.map(|filter| inputs.add(builder, &filter));
        functions.push(Prepared { aggregator, args, filter, output });
    }
    let plan = Steps::new(builder.project(input, inputs.0)?, &keys, functions)?.plan(builder);
    let stage = Stage { plan: plan.map_err(from_datafusion)?, columns };

    let outputs = groups.iter().map(|it| &it.0).chain(aggregates.iter().map(|it| &it.0));
    let outputs: Vec<Column> = outputs.cloned().collect();
    let kept: Vec<usize> = outputs.iter().map(|it| stage.position(it.id)).collect::<Result<_>>()?;
    Ok(builder.map("Groups", stage, outputs, move |groups, schema, _| {
        let arrays = kept.iter().map(|&at| detached(groups.column(at)));
        Ok(batch(schema, arrays.collect::<Result<_>>()?, groups.num_rows())?)
    }))
}

/// Groups come as slices of one large batch, and a sort or join would count all of it for each.
fn detached(array: &ArrayRef) -> Result<ArrayRef> {
    let is_list = array.data_type().is_nested();
    if !is_list && array.get_buffer_memory_size() <= 2 * bytes_in(array) {
        return Ok(array.clone());
    }
    Ok(take(array, &UInt32Array::from_iter_values(0..array.len() as u32), None)?)
}

struct Prepared {
    aggregator: Aggregator,
    args: Vec<Column>,
    filter: Option<Column>,
    output: Column,
}

struct Steps {
    input: Plan,
    keys: PhysicalGroupBy,
    functions: Vec<Arc<AggregateFunctionExpr>>,
    filters: Vec<Option<Physical>>,
    keeps_rows: bool,
}

impl Steps {
    fn new(input: Stage, keys: &[Column], calls: Vec<Prepared>) -> Result<Steps> {
        let column = |column: &Column| input.column(column.id);
        let named = keys.iter().enumerate().map(|(n, key)| Ok((column(key)?, format!("key{n}"))));
        let keys = PhysicalGroupBy::new_single(named.collect::<Result<_>>()?);
        let keeps_rows = calls.iter().any(|call| call.aggregator.keeps_rows);
        let (mut functions, mut filters) = (Vec::new(), Vec::new());
        for Prepared { aggregator, args, filter, output } in calls {
            let mut args: Vec<Physical> = args.iter().map(column).collect::<Result<_>>()?;
            if args.is_empty() {
                // DataFusion wants an argument, and an array of this type takes no memory.
                args.push(Arc::new(Literal::new(ScalarValue::Null)));
            }
            let name = format!("c{}", output.id.0);
            let function = AggregateExprBuilder::new(Function::udf(aggregator, output), args);
            let function = function.schema(input.plan.schema()).alias(name).build();
            functions.push(Arc::new(function.map_err(from_datafusion)?));
            filters.push(filter.as_ref().map(column).transpose()?);
        }
        Ok(Steps { input: input.plan, keys, functions, filters, keeps_rows })
    }

    fn plan(self, builder: &Builder) -> datafusion_common::Result<Plan> {
        let Steps { input, keys, functions, filters, keeps_rows } = self;
        let schema = input.schema();
        let step = |mode, keys, filters, input| {
            let step = AggregateExec::try_new(
                mode,
                keys,
                functions.clone(),
                filters,
                input,
                schema.clone(),
            );
            step.map(|step| Arc::new(step) as Plan)
        };
        let together = |plan: Plan, keys: Vec<Physical>| -> datafusion_common::Result<Plan> {
            if keys.is_empty() {
                return Ok(Arc::new(CoalescePartitionsExec::new(plan)));
            }
            let partitioning = Partitioning::Hash(keys, builder.partitions());
            Ok(Arc::new(RepartitionExec::try_new(plan, partitioning)?))
        };
        let (single, last) = match keys.is_empty() {
            true => (AggregateMode::Single, AggregateMode::Final),
            false => (AggregateMode::SinglePartitioned, AggregateMode::FinalPartitioned),
        };
        if input.output_partitioning().partition_count() == 1 {
            return step(AggregateMode::Single, keys, filters, input);
        }
        if keeps_rows {
            let rows = together(input, keys.input_exprs())?;
            return step(single, keys, filters, rows);
        }
        let unfiltered = vec![None; filters.len()];
        let partial = step(AggregateMode::Partial, keys.clone(), filters, input)?;
        step(last, keys.as_final(), unfiltered, together(partial, keys.output_exprs())?)
    }
}
