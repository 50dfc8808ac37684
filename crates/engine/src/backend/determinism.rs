//! How far a statement fixes its rows and their order, read from its tree as it was bound.
//!
//! Parquet declares no keys, so only grouping makes rows unique.

use std::collections::BTreeSet;

use planwright_aggregates::{FrameUnit, WindowFunction};
use planwright_plan::digest::RowOrder;
use planwright_sql::{Op, Rel};
use planwright_values::{ColumnId, Expr};

/// The result's columns that its ORDER BY sorts on.
pub(super) fn order(root: &Rel) -> RowOrder {
    let mut outputs: Vec<Expr> = root.columns().iter().map(|column| column.expr()).collect();
    let keys = sort_below(root, &mut outputs).map_or_else(Vec::new, |(keys, _)| keys);
    RowOrder::Columns((0..outputs.len()).filter(|&at| keys.contains(&outputs[at])).collect())
}

pub(super) fn may_vary(root: &Rel) -> Vec<String> {
    let mut reasons = BTreeSet::new();
    if root.is_volatile() {
        reasons.insert(
            "random() differs on each run; tune a copy with a fixed value in its place".to_owned(),
        );
    }
    let in_exists: Vec<&Rel> = (root.nodes())
        .filter(|node| matches!(node.op, Op::Apply(planwright_sql::Apply::Exists(_))))
        .flat_map(|node| node.inputs[1].nodes())
        .collect();
    for node in root.nodes().filter(|node| !in_exists.iter().any(|it| std::ptr::eq(*it, *node))) {
        match &node.op {
            Op::Limit { .. } if !limit_is_fixed(node) => {
                reasons.insert(
                    "LIMIT may cut rows that tie; add columns to the ORDER BY until none can"
                        .to_owned(),
                );
            }
            Op::Aggregate { aggregates, .. } => {
                let loose = aggregates.iter().filter(|(_, call)| call.depends_on_input_order());
                reasons.extend(loose.map(|(_, call)| {
                    format!("{} depends on the order of its rows; give it an ORDER BY", call.name)
                }));
            }
            Op::Window { partition, order, calls } => {
                let keys: Vec<Expr> =
                    partition.iter().chain(order.iter().map(|key| &key.expr)).cloned().collect();
                let loose = calls.iter().filter_map(|(_, call)| match &call.function {
                    WindowFunction::Positional { name, .. } => {
                        (!name.ends_with("rank") && *name != "cume_dist").then_some(*name)
                    }
                    WindowFunction::Aggregate(it) => (call.frame.unit == FrameUnit::Rows
                        || it.depends_on_input_order())
                    .then_some(it.name),
                });
                reasons.extend(loose.filter(|_| !is_unique(&node.inputs[0], keys.clone())).map(|name| {
                    format!("{name} depends on the order of rows that tie; add columns to its window's ORDER BY until none can")
                }));
            }
            _ => {}
        }
    }
    reasons.into_iter().collect()
}

fn limit_is_fixed(limit: &Rel) -> bool {
    let mut outputs: Vec<Expr> = limit.columns().iter().map(|column| column.expr()).collect();
    let Some((keys, unsorted)) = sort_below(&limit.inputs[0], &mut outputs) else {
        return is_unique(&limit.inputs[0], Vec::new());
    };
    let sorted: BTreeSet<ColumnId> = keys.iter().filter_map(Expr::as_column).collect();
    outputs.iter().all(|it| keys.contains(it) || it.columns().is_subset(&sorted))
        || is_unique(unsorted, keys)
}

/// The keys and the input of the sort that orders `rel`. `exprs` are restated on that input.
fn sort_below<'a>(rel: &'a Rel, exprs: &mut [Expr]) -> Option<(Vec<Expr>, &'a Rel)> {
    match &rel.op {
        Op::Sort(keys) => Some((keys.iter().map(|key| key.expr.clone()).collect(), &rel.inputs[0])),
        _ => sort_below(beneath(rel, exprs)?, exprs),
    }
}

/// Whether no two rows agree in all of `exprs`.
fn is_unique(rel: &Rel, mut exprs: Vec<Expr>) -> bool {
    match &rel.op {
        Op::Aggregate { groups, .. } => {
            groups.iter().all(|(group, _)| exprs.contains(&group.expr()))
        }
        Op::Sort(_) | Op::Window { .. } => is_unique(&rel.inputs[0], exprs),
        _ => beneath(rel, &mut exprs).is_some_and(|input| is_unique(input, exprs)),
    }
}

/// The input of an operator that only drops or renames, with the renaming undone in `exprs`.
fn beneath<'a>(rel: &'a Rel, exprs: &mut [Expr]) -> Option<&'a Rel> {
    if let Op::Project(outputs) = &rel.op {
        for expr in exprs {
            let source = outputs.iter().find(|(column, _)| expr.as_column() == Some(column.id));
            *expr = source.map_or(&*expr, |(_, source)| source).clone();
        }
    }
    let passes = matches!(
        rel.op,
        Op::Project(_) | Op::Filter(_) | Op::Limit { .. } | Op::Named(_) | Op::With { .. }
    );
    rel.inputs.last().filter(|_| passes)
}
