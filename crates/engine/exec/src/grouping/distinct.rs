//! Aggregates with DISTINCT, as two aggregates without it, which can spill.
//!
//! The first groups by the arguments too, so the second meets each of their values once. That
//! holds for one list of arguments: grouped by both, `(a, b)` in (1, 1), (1, 2) gives `a` twice.
//! So each list is a branch with its own copy of the rows, in which the other lists are NULL.
//! Calls without DISTINCT are one more branch. The first step finishes them, and the second passes
//! them on. Beside a single list, counts, exact sums and extremes need no branch: the second step
//! puts them together from their parts.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array, new_null_array};
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use planwright_aggregates::Aggregate;
use planwright_types::{Column, CompareOp, Error, Expr, Kind, Result, Type, Value, build};

use super::{Outputs, Site, hashed, some_value};
use crate::lower::stage::{Builder, Stage};
use crate::operator::{Operator, batch, schema};

pub(super) fn aggregate(
    builder: &Builder,
    input: Stage,
    groups: &[(Column, Expr)],
    aggregates: &[(Column, Aggregate)],
) -> Result<Stage> {
    let mut shared = Outputs::default();
    let values: Vec<Column> = groups.iter().map(|(_, expr)| shared.add(builder, expr)).collect();
    let (mut distinct, mut plain): (Vec<_>, Vec<_>) =
        aggregates.iter().cloned().partition(|(_, call)| call.drops_duplicates());
    plain.iter_mut().for_each(|(_, call)| read_from(builder, &mut shared, call));

    let mut branches: Vec<Outputs> = Vec::new();
    let mut branch_of = Vec::new();
    for (_, call) in &mut distinct {
        check_order(call)?;
        let mut own = Outputs::default();
        read_from(builder, &mut own, &mut call.clone());
        let is_same = |other: &Outputs| {
            other.0.iter().map(|it| &it.1).eq(own.0.iter().map(|it| &it.1))
                && !call.exprs().any(Expr::is_volatile)
        };
        let branch = branches.iter().position(is_same).unwrap_or_else(|| {
            branches.push(Outputs::default());
            branches.len() - 1
        });
        read_from(builder, &mut branches[branch], call);
        call.distinct = false;
        branch_of.push(branch);
    }

    let arguments = branches.iter().flat_map(|branch| branch.0.iter().cloned());
    let mut keys: Vec<Column> =
        values.iter().cloned().chain(arguments.clone().map(|it| it.0)).collect();
    let mut stage = builder.project(input, shared.0.into_iter().chain(arguments).collect())?;
    let totals: Option<Vec<_>> = plain.iter().map(total_of_parts).collect();
    let totals = totals.filter(|_| branches.len() == 1);
    let copies = branches.len() + usize::from(!plain.is_empty() && totals.is_none());
    if copies > 1 {
        let tag = builder.scratch(Type::Integer);
        stage = copy_rows(stage, &branches, copies, tag.clone());
        let plain = plain.iter_mut().zip(std::iter::repeat(branches.len()));
        for ((_, call), branch) in distinct.iter_mut().zip(branch_of).chain(plain) {
            let in_branch =
                build::compare(CompareOp::Eq, tag.expr(), Value::integer(branch as i32).into())?;
            call.filter =
                Some(build::and(call.filter.take().into_iter().chain([in_branch]).collect()));
        }
        keys.push(tag);
    }

    let keys: Vec<_> = keys.into_iter().unique().map(|key| (key.clone(), key.expr())).collect();
    let stage = hashed::aggregate(builder, stage, &keys, &plain, Site::Local)?;
    let outer: Vec<_> =
        groups.iter().zip(values).map(|(it, value)| (it.0.clone(), value.expr())).collect();
    // The other branches give NULL, or a count of zero.
    let passed_on = plain.iter().map(|(column, _)| (column.clone(), some_value(column.expr())));
    distinct.extend(totals.unwrap_or_else(|| passed_on.collect()));
    let stage = hashed::aggregate(builder, stage, &outer, &distinct, Site::Local)?;

    let results = aggregates.iter().map(|(column, call)| match call.over_no_rows() {
        empty if empty.is_null() => Ok((column.clone(), column.expr())),
        empty => Ok((column.clone(), build::coalesce(vec![column.expr(), empty.into()])?)),
    });
    let groups = groups.iter().map(|(column, _)| Ok((column.clone(), column.expr())));
    builder.project(stage, groups.chain(results).collect::<Result<_>>()?)
}

/// The call that gives this one's result from its results for parts of a group.
fn total_of_parts((column, call): &(Column, Aggregate)) -> Option<(Column, Aggregate)> {
    let is_exact = build::key(column.expr()) == column.expr();
    let name = match call.name {
        "count" => "sum",
        "sum" | "min" | "max" if is_exact && call.order.is_empty() => call.name,
        _ => return None,
    };
    Some((column.clone(), Aggregate { name, ..some_value(column.expr()) }))
}

/// Makes the call read columns of `outputs`. Its parameters stay literals.
fn read_from(builder: &Builder, outputs: &mut Outputs, call: &mut Aggregate) {
    for (at, expr) in call.exprs_mut().enumerate() {
        if at == 0 || expr.as_value().is_none() {
            *expr = outputs.add(builder, expr).expr();
        }
    }
}

/// Rows with equal arguments must sort alike, or they would not become one.
fn check_order(call: &Aggregate) -> Result<()> {
    fn follows(expr: &Expr, args: &[Expr]) -> bool {
        let is_arg = |arg: &Expr| {
            arg == expr
                || (matches!(arg.kind, Kind::Cast { .. })
                    && arg.ty == Type::Varchar
                    && arg.args[0] == *expr)
        };
        args.iter().any(is_arg)
            || (expr.as_column().is_none() && expr.args.iter().all(|part| follows(part, args)))
    }
    if call.order.iter().all(|key| follows(&key.expr, &call.args) && !key.expr.is_volatile()) {
        return Ok(());
    }
    let cause =
        format!("{}(DISTINCT ...) is ordered by something other than its arguments", call.name);
    Err(Error::invalid(cause, "order it by an argument"))
}

/// Gives each batch `copies` times, with the number of the copy in `tag`.
fn copy_rows(stage: Stage, branches: &[Outputs], copies: usize, tag: Column) -> Stage {
    let owner =
        |column: &Column| branches.iter().position(|it| it.0.iter().any(|it| it.0 == *column));
    let owners: Arc<[Option<usize>]> = stage.columns.iter().map(owner).collect();
    let columns = [stage.columns, vec![tag]].concat();
    let fields = schema(&columns);
    let plan = Operator::pipe("Copy", stage.plan, fields.clone(), move |input| {
        let (owners, fields) = (owners.clone(), fields.clone());
        let batches = input.map_ok(move |input| {
            let (owners, fields, rows) = (owners.clone(), fields.clone(), input.num_rows());
            stream::iter((0..copies).map(move |copy| {
                let arrays =
                    input.columns().iter().zip(&*owners).map(|(array, owner)| match owner {
                        Some(owner) if *owner != copy => new_null_array(array.data_type(), rows),
                        _ => array.clone(),
                    });
                let tags: ArrayRef = Arc::new(Int32Array::from_value(copy as i32, rows));
                Ok(batch(&fields, arrays.chain([tags]).collect(), rows)?)
            }))
        });
        Ok(batches.try_flatten().boxed())
    });
    Stage { plan, columns }
}
