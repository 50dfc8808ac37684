//! Drops the columns that nothing uses, as early as it can.
//!
//! Valid as long as the number of rows stays the same. So group keys remain, as do all the lists of
//! an `Unnest`, and all the columns of a recursion that drops duplicates.

use std::collections::{BTreeSet, HashMap};

use planwright_types::{Column, ColumnId, Expr};

use super::terms::is_selection;
use crate::{JoinKind, Op, Rel, SharedId};

type Positions = BTreeSet<usize>;

#[derive(Default)]
struct Pruner {
    /// The columns of each shared result that are read.
    read: HashMap<SharedId, Positions>,
}

pub fn prune_columns(root: &mut Rel) {
    let mut pruner = Pruner::default();
    let all = (0..root.columns().len()).collect();
    *root = pruner.keep_positions(root.take(), &all);
    pruner.renumber_reads(root);
}

impl Pruner {
    fn keep_positions(&mut self, rel: Rel, positions: &Positions) -> Rel {
        let columns = at(rel.columns(), positions);
        let rel = self.prune(rel, &columns.iter().map(|column| column.id).collect());
        if rel.columns() == columns { rel } else { select(rel, &columns) }
    }

    /// The result has the `needed` columns that `rel` had, in any order. Only a sort keeps others.
    fn prune(&mut self, mut rel: Rel, needed: &BTreeSet<ColumnId>) -> Rel {
        let is_needed = |column: &Column| needed.contains(&column.id);
        let needed_of = |columns: &[Column]| -> Positions {
            (0..columns.len()).filter(|&at| is_needed(&columns[at])).collect()
        };
        match &mut rel.op {
            Op::Project(outputs) => outputs.retain(|(column, _)| is_needed(column)),
            Op::Aggregate { groups, aggregates } => {
                aggregates.retain(|(column, _)| is_needed(column));
                if groups.is_empty() && aggregates.is_empty() {
                    return Rel::unit();
                }
            }
            Op::Window { calls, .. } => {
                calls.retain(|(column, _)| is_needed(column));
                if calls.is_empty() {
                    return self.prune(rel.inputs.remove(0), needed);
                }
            }
            Op::Join { kind: JoinKind::Mark(mark), .. } if !is_needed(mark) => {
                return self.prune(rel.inputs.remove(0), needed);
            }
            Op::Scan { columns, filters, .. } => {
                let tested: BTreeSet<ColumnId> = filters.iter().flat_map(Expr::columns).collect();
                columns.retain(|it| is_needed(&it.column) || tested.contains(&it.column.id));
            }
            Op::Values { columns, rows } => {
                let kept = needed_of(columns);
                rows.iter_mut().for_each(|row| *row = at(std::mem::take(row), &kept));
                columns.retain(is_needed);
            }
            Op::Read { id, columns } => {
                columns.retain(|(column, _)| is_needed(column));
                self.read.entry(*id).or_default().extend(columns.iter().map(|(_, at)| at));
            }
            Op::Union(columns) => {
                let kept = needed_of(columns);
                columns.retain(is_needed);
                rel.inputs.iter_mut().for_each(|it| *it = self.keep_positions(it.take(), &kept));
                return rel;
            }
            Op::With { id, .. } => {
                rel.inputs[1] = self.prune(rel.inputs[1].take(), needed);
                let Some(kept) = self.read.get(id).cloned() else { return rel.inputs.remove(1) };
                rel.inputs[0] = self.keep_positions(rel.inputs[0].take(), &kept);
                return rel;
            }
            Op::Recursive { id, columns, distinct } => {
                let seen =
                    if *distinct { (0..columns.len()).collect() } else { needed_of(columns) };
                let kept = self.prune_step(*id, &mut rel.inputs[1], seen, columns.len());
                rel.inputs[0] = self.keep_positions(rel.inputs[0].take(), &kept);
                *columns = at(std::mem::take(columns), &kept);
                return narrowed(rel, needed);
            }
            _ => {}
        }
        let mut below: BTreeSet<ColumnId> =
            rel.op.exprs().into_iter().flat_map(Expr::nodes).filter_map(Expr::as_column).collect();
        if is_selection(&rel.op) {
            return self.prune(rel.inputs.remove(0), &below);
        }
        let computes_all = matches!(rel.op, Op::Project(_) | Op::Aggregate { .. });
        if !computes_all && !rel.inputs.is_empty() {
            below.extend(needed);
        }
        rel.inputs.iter_mut().for_each(|input| *input = self.prune(input.take(), &below));
        if computes_all {
            rel.inputs[0] = without_idle_selection(rel.inputs[0].take());
        }
        // A limit must sit directly on its sort.
        if matches!(rel.op, Op::Sort(_)) { rel } else { narrowed(rel, needed) }
    }

    /// Widens `kept` until the step reads no other column of the round before.
    fn prune_step(
        &mut self,
        id: SharedId,
        step: &mut Rel,
        mut kept: Positions,
        width: usize,
    ) -> Positions {
        loop {
            self.read.insert(id, kept.clone());
            let trial = if kept.len() == width { step.take() } else { step.clone() };
            let pruned = self.keep_positions(trial, &kept);
            if self.read[&id] == kept {
                *step = pruned;
                return kept;
            }
            kept = self.read[&id].clone();
        }
    }

    fn renumber_reads(&self, rel: &mut Rel) {
        if let Op::Read { id, columns } = &mut rel.op {
            columns.iter_mut().for_each(|(_, at)| *at = self.read[id].range(..*at).count());
        }
        rel.inputs.iter_mut().for_each(|input| self.renumber_reads(input));
    }
}

fn at<T>(items: Vec<T>, positions: &Positions) -> Vec<T> {
    items.into_iter().enumerate().filter(|(at, _)| positions.contains(at)).map(|it| it.1).collect()
}

fn narrowed(rel: Rel, needed: &BTreeSet<ColumnId>) -> Rel {
    let (kept, dropped): (Vec<Column>, Vec<Column>) =
        rel.columns().into_iter().partition(|column| needed.contains(&column.id));
    if dropped.is_empty() { rel } else { rel.select(&kept) }
}

fn select(mut rel: Rel, columns: &[Column]) -> Rel {
    let Op::Project(outputs) = &mut rel.op else { return rel.select(columns) };
    let by_id: HashMap<ColumnId, Expr> =
        outputs.drain(..).map(|(it, expr)| (it.id, expr)).collect();
    let output = |column: &Column| Some((column.clone(), by_id.get(&column.id)?.clone()));
    *outputs = columns.iter().filter_map(output).collect();
    rel
}

/// A join, a scan or an unnest saves work by giving fewer columns. Others have made them already.
fn without_idle_selection(mut rel: Rel) -> Rel {
    let is_idle = is_selection(&rel.op)
        && !matches!(rel.inputs[0].op, Op::Join { .. } | Op::Scan { .. } | Op::Unnest(_));
    if is_idle { rel.inputs.remove(0) } else { rel }
}
