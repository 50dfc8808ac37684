//! Keeps a subquery's ORDER BY through the joins above it, where that order is seen.
//!
//! SQL promises no such order, but DuckDB keeps it on the side that it probes, and
//! `FROM ranking JOIN names ... LIMIT 10` relies on that. Our joins keep no order, so the sort's keys
//! are carried up and sorted on again. That is always valid, since it only picks one of the orders
//! that the rows could have come in.

use planwright_aggregates::SortKey;
use planwright_types::ColumnIds;

use crate::{JoinKind, Op, Rel};

pub fn keep_order_through_joins(root: &mut Rel, ids: &mut ColumnIds) {
    visit(root, true, ids);
}

fn visit(rel: &mut Rel, is_seen: bool, ids: &mut ColumnIds) {
    if is_seen && ordering_input(rel).is_some_and(|(_, joins)| joins > 0) {
        let columns = rel.columns();
        let keys = expose_keys(rel, ids);
        *rel = rel.take().then(Op::Sort(keys)).select(&columns);
    }
    let sees_inputs = match &rel.op {
        Op::Limit { .. } => true,
        Op::Window { order, .. } => order.is_empty(),
        Op::Aggregate { aggregates, .. } => {
            aggregates.iter().any(|(_, call)| call.depends_on_input_order())
        }
        Op::Sort(_) | Op::Join { .. } | Op::Apply(_) | Op::Recursive { .. } => false,
        _ => is_seen,
    };
    rel.inputs.iter_mut().for_each(|input| visit(input, sees_inputs, ids));
}

/// The input through which a sort's order arrives, and the joins on the way from that sort.
/// `None` if no sort orders the rows.
fn ordering_input(rel: &Rel) -> Option<(usize, usize)> {
    let via =
        |side: usize, joins: usize| Some((side, joins + ordering_input(&rel.inputs[side])?.1));
    match &rel.op {
        Op::Sort(keys) => keys.iter().all(|key| !key.expr.is_volatile()).then_some((0, 0)),
        // What a limit needs is mended below it.
        Op::Limit { .. } => via(0, 0).map(|_| (0, 0)),
        Op::Filter(_) | Op::Project(_) | Op::Named(_) => via(0, 0),
        Op::With { .. } => via(1, 0),
        Op::Join { kind: JoinKind::Inner, .. } => via(0, 1).or_else(|| via(1, 1)),
        Op::Join { kind: JoinKind::Full, .. } => None,
        Op::Join { .. } | Op::Apply(_) => via(0, 1),
        _ => None,
    }
}

/// Adds the sort's keys to the columns of `rel`.
fn expose_keys(rel: &mut Rel, ids: &mut ColumnIds) -> Vec<SortKey> {
    if let Op::Sort(keys) = &rel.op {
        let added: Vec<_> = keys.iter().map(|key| ids.define(key.expr.clone())).collect();
        let on_added =
            keys.iter().zip(&added).map(|(key, it)| SortKey { expr: it.0.expr(), ..*key });
        let keys: Vec<SortKey> = on_added.collect();
        *rel = rel.inputs.remove(0).extend(added).then(Op::Sort(keys.clone()));
        return keys;
    }
    let Some((side, _)) = ordering_input(rel) else { return Vec::new() };
    let keys = expose_keys(&mut rel.inputs[side], ids);
    if let Op::Project(outputs) = &mut rel.op {
        let is_key = |id| keys.iter().any(|key| key.expr.as_column() == Some(id));
        let passed = rel.inputs[0].columns().into_iter().filter(|column| is_key(column.id));
        outputs.extend(passed.map(|column| (column.clone(), column.expr())));
    }
    keys
}
