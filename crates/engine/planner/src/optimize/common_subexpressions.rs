//! Computes once an expression that a projection or an aggregation repeats.
//!
//! Valid if it is not volatile, and some use of it is evaluated for every row anyway. That is not
//! so of the cast in `CASE WHEN ok THEN v::INT + v::INT END`, which must not see the other rows.

use std::collections::HashMap;

use itertools::Itertools;
use planwright_types::{Column, ColumnIds, Expr, Kind};

use crate::{Op, Rel};

pub fn eliminate(rel: &mut Rel, ids: &mut ColumnIds) {
    let mut repeated = repeated(&rel.op);
    if !repeated.is_empty() {
        let mut computed = Vec::new();
        for expr in rel.op.exprs_mut() {
            replace(expr, &mut repeated, &mut computed, ids);
        }
        rel.inputs[0] = rel.inputs[0].take().extend(computed);
    }
    rel.inputs.iter_mut().for_each(|input| eliminate(input, ids));
}

/// Each with the column that will hold it.
type Repeated = HashMap<Expr, Option<Column>>;

fn repeated(op: &Op) -> Repeated {
    let mut pending: Vec<&Expr> = match op {
        Op::Project(outputs) => outputs.iter().map(|(_, expr)| expr).collect(),
        Op::Aggregate { groups, aggregates } => {
            let unfiltered = aggregates.iter().filter(|(_, call)| call.filter.is_none());
            let args = unfiltered.flat_map(|(_, call)| &call.args);
            groups.iter().map(|(_, expr)| expr).chain(args).collect()
        }
        _ => return Repeated::new(),
    };
    let is_work = |expr: &&Expr| !expr.args.is_empty() && expr.kind != Kind::Key;
    let uses = op.exprs().into_iter().flat_map(Expr::nodes).filter(is_work).counts();
    let mut repeated = Repeated::new();
    while let Some(expr) = pending.pop() {
        let is_repeated = uses.get(expr).is_some_and(|uses| *uses > 1);
        if is_repeated && !expr.is_volatile() && !expr.is_constant() {
            repeated.insert(expr.clone(), None);
        }
        let always_evaluated = match expr.kind {
            Kind::Try => 0,
            Kind::Case | Kind::And | Kind::Or | Kind::Coalesce | Kind::In => 1,
            _ => expr.args.len(),
        };
        pending.extend(expr.args.iter().take(always_evaluated));
    }
    repeated
}

fn replace(
    expr: &mut Expr,
    repeated: &mut Repeated,
    computed: &mut Vec<(Column, Expr)>,
    ids: &mut ColumnIds,
) {
    if let Some(column) = repeated.get_mut(expr) {
        let column = column.get_or_insert_with(|| {
            let column = ids.column(expr.ty.clone());
            computed.push((column.clone(), expr.clone()));
            column
        });
        *expr = column.expr();
    }
    expr.args.iter_mut().for_each(|arg| replace(arg, repeated, computed, ids));
}
