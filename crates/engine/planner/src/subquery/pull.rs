//! Takes the terms that use the outer row out of a subquery, to become the condition of a join.
//!
//! Valid where all the operators above such a term treat each row by itself, so that it makes no
//! difference whether the row is dropped before or after them.
//!
//! Counterexamples: `count(*)` or LIMIT above the term, and a term on the side of an outer join
//! that is padded with NULLs. A projection that can fail would run on rows that it never saw.

use std::collections::BTreeSet;

use planwright_types::{ColumnId, Expr};

use super::terms::{Outer, is_correlated, mentions, uses_outer};
use crate::{JoinKind, Op, Rel};

pub fn can_pull(rel: &Rel, outer: &Outer) -> bool {
    if !is_correlated(rel, outer) {
        return true;
    }
    let own = rel.op.exprs();
    if own.iter().any(|expr| expr.is_volatile()) {
        return false;
    }
    let pulls = |side: usize| can_pull(&rel.inputs[side], outer);
    let is_free = |side: usize| !is_correlated(&rel.inputs[side], outer);
    let harmless = || !uses_outer(&rel.op, outer) && !own.iter().any(|expr| expr.can_fail());
    match &rel.op {
        Op::Filter(_) | Op::Named(_) => pulls(0),
        Op::Project(_) | Op::Unnest(_) => harmless() && pulls(0),
        Op::Join { kind: JoinKind::Inner, .. } => pulls(0) && pulls(1),
        Op::Join { kind: JoinKind::Full, .. } => false,
        Op::Join { .. } => harmless() && is_free(1) && pulls(0),
        Op::With { .. } => is_free(0) && pulls(1),
        _ => false,
    }
}

/// Requires `can_pull`. The columns that the terms use are added to the output.
pub fn pull(rel: &mut Rel, outer: &Outer) -> Vec<Expr> {
    if !is_correlated(rel, outer) {
        return Vec::new();
    }
    let mut pulled: Vec<Expr> = rel.inputs.iter_mut().flat_map(|it| pull(it, outer)).collect();
    match &mut rel.op {
        Op::Filter(terms) | Op::Join { on: terms, .. } => {
            let guarded = !pulled.is_empty();
            let moves = |term: &mut Expr| mentions(term, outer) || (guarded && term.can_fail());
            pulled.extend(terms.extract_if(.., moves));
        }
        Op::Project(outputs) => {
            let mut missing: BTreeSet<ColumnId> = pulled.iter().flat_map(Expr::columns).collect();
            outputs.iter().for_each(|(column, _)| _ = missing.remove(&column.id));
            let given = rel.inputs[0].columns().into_iter().filter(|it| missing.contains(&it.id));
            outputs.extend(given.map(|column| (column.clone(), column.expr())));
        }
        _ => {}
    }
    if matches!(&rel.op, Op::Filter(terms) if terms.is_empty()) {
        *rel = rel.inputs.remove(0);
    }
    pulled
}
