//! A join's condition as pairs of keys, and the terms that are left.

use std::collections::BTreeSet;

use planwright_plan::action::JoinMethod;
use planwright_types::{ColumnId, CompareOp, Expr, Kind, build};

#[derive(Default)]
pub(crate) struct Condition {
    pub keys: Vec<Key>,
    pub residual: Vec<Expr>,
}

pub(crate) struct Key {
    pub build: Expr,
    pub probe: Expr,
    /// Whether a NULL matches nothing.
    pub is_strict: bool,
}

impl Condition {
    /// `built` are the columns of the build side.
    pub fn of(on: &[Expr], built: &BTreeSet<ColumnId>, method: JoinMethod) -> Condition {
        let mut condition = Condition::default();
        for term in on {
            match Key::of(term, built).filter(|_| method != JoinMethod::NestLoop) {
                Some(key) => condition.keys.push(key),
                None => condition.residual.push(term.clone()),
            }
        }
        condition
    }
}

impl Key {
    fn of(term: &Expr, built: &BTreeSet<ColumnId>) -> Option<Key> {
        let is_built = |expr: &Expr| {
            let columns = expr.columns();
            let one_sided = columns.is_subset(built) || columns.is_disjoint(built);
            (one_sided && !columns.is_empty()).then(|| columns.is_subset(built))
        };
        let (Kind::Compare(op @ (CompareOp::Eq | CompareOp::NotDistinct)), [a, b], false) =
            (&term.kind, term.args.as_slice(), term.is_volatile())
        else {
            return None;
        };
        let [build, probe] = match (is_built(a)?, is_built(b)?) {
            (true, false) => [a, b],
            (false, true) => [b, a],
            _ => return None,
        }
        .map(|side| build::key(side.clone()));
        Some(Key { build, probe, is_strict: *op == CompareOp::Eq })
    }
}
