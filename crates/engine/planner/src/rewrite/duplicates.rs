//! Gives views and subqueries that are the same one `With`.
//!
//! Valid when the two trees are equal in all but their column ids and aliases, call nothing
//! volatile, and use no outer row or round of a recursion.
//!
//! Counterexamples: `x / 2` and `x / 2.0`, which differ in a literal's type; `(SELECT random())`
//! written twice; `WHERE u.k = t.k` under two different `t`.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;

use planwright_types::{ColumnIds, Expr};

use super::ids::{defined, free, new_id, read, rename, with_new_ids};
use super::sharing_cost::is_costly;
use crate::{Op, Rel, SharedId};

pub fn merge(root: &mut Rel, ids: &mut ColumnIds) {
    merge_within(root, &HashSet::new(), ids);
    merge_under_ctes(root, &mut HashSet::new(), ids);
}

/// A subquery that reads a CTE can only be shared inside that CTE's scope.
fn merge_under_ctes(rel: &mut Rel, visible: &mut HashSet<SharedId>, ids: &mut ColumnIds) {
    if let Op::With { id, .. } = rel.op {
        visible.insert(id);
        if !matches!(rel.inputs[1].op, Op::With { .. }) {
            merge_within(&mut rel.inputs[1], visible, ids);
        }
    }
    let once = if matches!(rel.op, Op::Apply(_) | Op::Recursive { .. }) { 1 } else { usize::MAX };
    rel.inputs.iter_mut().take(once).for_each(|input| merge_under_ctes(input, visible, ids));
    if let Op::With { id, .. } = rel.op {
        visible.remove(&id);
    }
}

fn merge_within(scope: &mut Rel, visible: &HashSet<SharedId>, ids: &mut ColumnIds) {
    let mut counts = HashMap::<u64, usize>::new();
    each_subquery(scope, 1, &mut |it| *counts.entry(it.hash).or_default() += it.runs);

    let mut visible = visible.clone();
    let mut found: Vec<(SharedId, String, Rel)> = Vec::new();
    let mut by_hash = HashMap::<u64, Vec<usize>>::new();
    each_subquery(scope, 1, &mut |Subquery { rel, name, hash, .. }| {
        if counts[&hash] < 2
            || !is_costly(rel)
            || rel.is_volatile()
            || !free(rel).is_subset(&visible)
        {
            return;
        }
        let (alike, columns) = (by_hash.entry(hash).or_default(), rel.columns());
        let at = alike.iter().copied().find(|at| same(&found[*at].2, rel)).unwrap_or_else(|| {
            alike.push(found.len());
            found.push((new_id(ids), name.to_owned(), with_new_ids(rel.take(), ids)));
            found.len() - 1
        });
        visible.insert(found[at].0);
        *rel = read(found[at].0, columns);
    });
    for (id, name, definition) in found.into_iter().rev() {
        *scope =
            Rel::new(Op::With { id, name, materialized: None }, vec![definition, scope.take()]);
    }
}

struct Subquery<'a> {
    rel: &'a mut Rel,
    name: &'a str,
    /// Of its shape, without its ids.
    hash: u64,
    /// One in a recursion's step counts as two.
    runs: usize,
}

/// Visits the views and subqueries, children first, and gives the hash of `rel`.
fn each_subquery(rel: &mut Rel, runs: usize, visit: &mut impl FnMut(Subquery)) -> u64 {
    let mut hasher = DefaultHasher::new();
    discriminant(&rel.op).hash(&mut hasher);
    if let Op::Scan { table, .. } = &rel.op {
        table.name.hash(&mut hasher);
    }
    for node in rel.op.exprs().into_iter().flat_map(Expr::nodes) {
        node.as_column().is_none().then_some(&node.kind).hash(&mut hasher);
    }
    for (side, input) in rel.inputs.iter_mut().enumerate() {
        let runs = if side == 1 && matches!(rel.op, Op::Recursive { .. }) { 2 } else { runs };
        let hash = each_subquery(input, runs, visit);
        hash.hash(&mut hasher);
        match &rel.op {
            Op::Named(name) => visit(Subquery { rel: input, name, hash, runs }),
            Op::Apply(_) if side == 1 => {
                visit(Subquery { rel: input, name: "subquery", hash, runs })
            }
            _ => {}
        }
    }
    hasher.finish()
}

fn same(left: &Rel, right: &Rel) -> bool {
    let (left_ids, right_ids) = (defined(left), defined(right));
    if left_ids.len() != right_ids.len() {
        return false;
    }
    let mut right = right.clone();
    rename(&mut right, &right_ids.into_iter().zip(left_ids).collect());
    (left.nodes().zip(right.nodes()))
        .all(|(a, b)| a.inputs.len() == b.inputs.len() && same_op(&a.op, &b.op))
}

/// Aliases and the names of CTEs do not count.
fn same_op(left: &Op, right: &Op) -> bool {
    match (left, right) {
        (Op::Scan { table: a, columns: x, .. }, Op::Scan { table: b, columns: y, .. }) => {
            (&a.name, x, left.exprs()) == (&b.name, y, right.exprs())
        }
        (Op::Named(_), Op::Named(_)) => true,
        (Op::With { id: a, .. }, Op::With { id: b, .. }) => a == b,
        _ => left == right,
    }
}
