//! Forms of window calls that need not hold their partition.
//!
//! Each costs a sort of its own, so they are used only once a query was refused memory.

use planwright_aggregates::{
    Aggregate, Bound, Exclude, Frame, FrameUnit, SortKey, WindowCall, WindowFunction,
};
use planwright_types::{Column, CompareOp, Expr, Result, Type, Value, build};

use super::window::{Evaluation, number_rows, one_pass};
use crate::lower::stage::{Builder, Stage};

enum Form {
    Sliding,
    /// From the current row to the end is from the start to the current row, in the opposite order.
    Reversed,
    /// Over a whole partition, DISTINCT is a FILTER for the first row with each value.
    FirstOfEach(Aggregate),
}

pub(super) fn window(
    builder: &Builder,
    mut stage: Stage,
    (partition, order): (&[Expr], &[SortKey]),
    calls: &[(Column, WindowCall)],
) -> Result<Stage> {
    let columns: Vec<Column> =
        stage.columns.iter().chain(calls.iter().map(|it| &it.0)).cloned().collect();
    let is_deterministic =
        !partition.iter().chain(order.iter().map(|key| &key.expr)).any(Expr::is_volatile);
    let form =
        |call: &WindowCall| form_of(call, order, calls.len() == 1).filter(|_| is_deterministic);
    // These go first, as they may depend on the order in which the rows come.
    let usual: Vec<_> = calls.iter().filter(|(_, call)| form(call).is_none()).cloned().collect();
    if !usual.is_empty() {
        stage = one_pass(builder, stage, (partition, order), &usual, Evaluation::Buffered)?;
    }
    // `OVER ()` keeps the order of its rows.
    let is_bare = partition.is_empty() && order.is_empty() && usual.len() < calls.len();
    let position = is_bare.then(|| builder.scratch(Type::BigInt));
    if let Some(position) = &position {
        stage = number_rows(builder, builder.gather(stage), position.clone());
    }
    for (column, call) in calls {
        let pass = |stage, order: &[SortKey], call, evaluation| {
            one_pass(builder, stage, (partition, order), &[(column.clone(), call)], evaluation)
        };
        stage = match form(call) {
            None => stage,
            Some(Form::Sliding) => pass(stage, order, call.clone(), Evaluation::Sliding)?,
            Some(Form::Reversed) => {
                let turn = |key: &SortKey| SortKey {
                    descending: !key.descending,
                    nulls_first: !key.nulls_first,
                    ..key.clone()
                };
                let frame = Frame { unit: call.frame.unit, ..Frame::DEFAULT };
                let order: Vec<_> = order.iter().map(turn).collect();
                pass(stage, &order, WindowCall { frame, ..call.clone() }, Evaluation::Buffered)?
            }
            Some(Form::FirstOfEach(aggregate)) => {
                let (numbered, aggregate) = first_of_each(builder, stage, partition, aggregate)?;
                let call = WindowCall {
                    function: WindowFunction::Aggregate(aggregate),
                    frame: Frame::DEFAULT,
                };
                pass(numbered, &[], call, Evaluation::Buffered)?
            }
        };
    }
    if let Some(position) = position {
        let key = SortKey { expr: position.expr(), descending: false, nulls_first: false };
        stage = builder.sort_all(stage, &[key], None)?;
    }
    builder.select(stage, &columns)
}

fn form_of(call: &WindowCall, order: &[SortKey], is_alone: bool) -> Option<Form> {
    let Frame { unit, start, end, exclude } = &call.frame;
    let WindowFunction::Aggregate(aggregate) = &call.function else { return None };
    // Sorting again changes the order of peers, which these do not show.
    let is_exact = ["count", "sum", "avg", "min", "max"].contains(&aggregate.name)
        && aggregate.order.is_empty()
        && aggregate.exprs().all(|it| build::key(it.clone()) == *it && !it.is_volatile());
    if call.can_slide() && (is_exact || is_alone) {
        return Some(Form::Sliding);
    }
    let is_open = |bound: &Bound| {
        *bound == Bound::Unbounded
            || (*bound == Bound::CurrentRow && order.is_empty() && *unit != FrameUnit::Rows)
    };
    match (aggregate.drops_duplicates(), start, end) {
        _ if !is_exact || *exclude != Exclude::NoOthers => None,
        (true, ..) => {
            (is_open(start) && is_open(end)).then(|| Form::FirstOfEach(aggregate.clone()))
        }
        // Calls with ROWS must agree on the order of peers.
        (false, Bound::CurrentRow, Bound::Unbounded) if !order.is_empty() => {
            (*unit != FrameUnit::Rows || is_alone).then_some(Form::Reversed)
        }
        _ => None,
    }
}

fn first_of_each(
    builder: &Builder,
    stage: Stage,
    partition: &[Expr],
    call: Aggregate,
) -> Result<(Stage, Aggregate)> {
    let alike: Vec<Expr> = partition.iter().chain(call.exprs()).cloned().collect();
    let number = builder.scratch(Type::BigInt);
    let function = WindowFunction::Positional {
        name: "row_number",
        args: Vec::new(),
        ignore_nulls: false,
        ty: Type::BigInt,
    };
    let numbering = [(number.clone(), WindowCall { function, frame: Frame::DEFAULT })];
    let stage = one_pass(builder, stage, (&alike, &[]), &numbering, Evaluation::Buffered)?;
    let is_first = build::compare(CompareOp::Eq, number.expr(), Value::bigint(1).into())?;
    let filter = Some(build::and(call.filter.iter().cloned().chain([is_first]).collect()));
    Ok((stage, Aggregate { distinct: false, filter, ..call }))
}
