//! Aggregates without DISTINCT: their keys and arguments as columns, and their results as asked.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema};
use planwright_aggregates::{Aggregate, Aggregator};
use planwright_hashing::Layout;
use planwright_types::{Column, Expr, Result, Value, build};

use super::phases::{self, Mode};
use super::table::{Call, Grouping};
use super::{Outputs, Site, some_value};
use crate::lower::stage::{Builder, Stage};
use crate::operator::schema;

pub(super) fn aggregate(
    builder: &Builder,
    input: Stage,
    groups: &[(Column, Expr)],
    aggregates: &[(Column, Aggregate)],
    site: Site,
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
    let keys = keys.iter().map(|key| inputs.position(key)).collect::<Vec<_>>();
    let mut place = |expr: &Expr| {
        let column = inputs.add(builder, expr);
        inputs.position(&column)
    };
    let prepare = |(_, call): &(Column, Aggregate)| {
        let aggregator = Aggregator::new(call, &context)?;
        let args = aggregator.inputs.iter().map(&mut place).collect();
        Ok(Call { aggregator, args, filter: call.filter.as_ref().map(&mut place) })
    };
    let calls: Vec<Call> = calls.iter().map(prepare).collect::<Result<_>>()?;
    let mut input = builder.project(input, inputs.0)?;
    if keys.is_empty() && calls.iter().any(|call| call.aggregator.keeps_rows) {
        input = builder.gather(input);
    }

    let results = schema(&columns);
    let state = |(at, field): (usize, &Arc<Field>)| match at < keys.len() {
        true => Field::clone(field),
        false => Field::clone(field).with_data_type(DataType::LargeBinary),
    };
    let states =
        Arc::new(Schema::new(results.fields().iter().enumerate().map(state).collect::<Vec<_>>()));
    let layout = Layout::new(columns[..keys.len()].iter().map(|key| key.ty.arrow()))?;
    let grouping = Grouping { run: builder.run.clone(), layout, keys, calls, states, results };
    let plan = match site {
        Site::Local => phases::plan(grouping, input.plan, Mode::Single),
        Site::Worker => {
            let plan = phases::plan(grouping, input.plan, Mode::Partial);
            return Ok(Stage { plan, columns: Vec::new() });
        }
        Site::Coordinator(workers) => {
            let states = workers(grouping.states.clone())?;
            phases::plan(grouping, states, Mode::Final)
        }
    };
    let stage = Stage { plan, columns };
    let outputs = groups.iter().map(|it| &it.0).chain(aggregates.iter().map(|it| &it.0));
    builder.select(stage, &outputs.cloned().collect::<Vec<_>>())
}
