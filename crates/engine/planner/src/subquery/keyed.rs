//! The rows of a subquery for many outer rows, told apart by their keys.

use planwright_aggregates::SortKey;
use planwright_types::{Column, ColumnIds, CompareOp, Expr};

use super::terms::pairwise;
use crate::{Op, Rel};

pub struct Keyed {
    pub rel: Rel,
    /// One for each column of the domain.
    pub keys: Vec<Column>,
    /// The order of the rows under each key, which is yet to be applied.
    pub order: Vec<(Column, SortKey)>,
    /// Whether a key with a NULL can have rows.
    pub has_nulls: bool,
}

impl Keyed {
    pub fn new(rel: Rel, keys: Vec<Column>) -> Keyed {
        Keyed { rel, keys, order: Vec::new(), has_nulls: true }
    }

    pub fn sort_keys(&self) -> Vec<SortKey> {
        self.order.iter().map(|(it, key)| SortKey { expr: it.expr(), ..key.clone() }).collect()
    }

    pub fn sorted(&mut self) -> Rel {
        let rel = self.rel.take();
        if self.order.is_empty() { rel } else { rel.then(Op::Sort(self.sort_keys())) }
    }

    pub fn remember_order(&mut self, ids: &mut ColumnIds) {
        let (rel, number) = self.rel.take().numbered(Vec::new(), Vec::new(), ids);
        let key = SortKey { expr: number.expr(), descending: false, nulls_first: false };
        (self.rel, self.order) = (rel, vec![(number, key)]);
    }

    /// The condition on which rows have the same key as these.
    pub fn matching(&self, keys: &[Column]) -> Vec<Expr> {
        let op = if self.has_nulls { CompareOp::NotDistinct } else { CompareOp::Eq };
        pairwise(op, keys, &self.keys)
    }
}

/// Whether the statement gives these rows an order, which a join would lose.
pub fn has_order(rel: &Rel) -> bool {
    match &rel.op {
        Op::Sort(_) | Op::Series { .. } | Op::Unnest(_) => true,
        Op::Values { rows, .. } => rows.len() > 1,
        Op::Filter(_) | Op::Project(_) | Op::Limit { .. } | Op::Named(_) | Op::With { .. } => {
            rel.inputs.last().is_some_and(has_order)
        }
        _ => false,
    }
}
