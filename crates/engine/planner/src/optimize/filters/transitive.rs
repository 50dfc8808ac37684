//! Carries comparisons with constants across a join's equalities.
//!
//! Equal values compare alike, so where `a = b` and `a < 5`, a row with `b >= 5` has no match.
//! Other terms do not carry over: `0.0 = -0.0`, but their texts differ.

use std::collections::BTreeSet;

use planwright_types::{ColumnId, Expr, Kind};

use super::{Role, Term};
use crate::optimize::terms::{equated, is_strict, uses_only};
use crate::{JoinKind, Op, Rel};

/// What holds of a match, on the columns `to`, for the rows of `from` that pass `pending`.
pub fn carried(on: &[Expr], from: &Rel, pending: &[Term], to: &BTreeSet<ColumnId>) -> Vec<Term> {
    let pairs = on.iter().filter_map(equated).flat_map(|(a, b)| [(a, b), (b, a)]);
    let mut carried = Vec::new();
    for (source, target) in pairs.filter(|(_, it)| uses_only(it, to) && !it.can_fail()) {
        let Some(source) = source.as_column() else { continue };
        let pending = pending.iter().map(|term| &term.expr).filter(|it| bounds(it, source));
        for fact in pending.chain(facts(from, source)) {
            let mut fact = fact.clone();
            fact.args[0] = target.clone();
            carried.push(fact);
        }
    }
    Term::all(carried, Role::Implied)
}

fn bounds(term: &Expr, column: ColumnId) -> bool {
    (term.kind == Kind::In || matches!(term.kind, Kind::Compare(_)) && is_strict(term))
        && term.args[0].as_column() == Some(column)
        && term.args[1..].iter().all(|arg| arg.as_value().is_some())
}

/// The bounds that every row of `rel` meets in this column, under whatever id it had below.
fn facts(rel: &Rel, column: ColumnId) -> Vec<&Expr> {
    let below = |input: usize| facts(&rel.inputs[input], column);
    match &rel.op {
        Op::Scan { filters, .. } => filters.iter().filter(|it| bounds(it, column)).collect(),
        Op::Filter(terms) => terms.iter().filter(|it| bounds(it, column)).chain(below(0)).collect(),
        Op::Project(outputs) | Op::Aggregate { groups: outputs, .. } => {
            let output = outputs.iter().find(|(output, _)| output.id == column);
            let source = output.and_then(|(_, expr)| expr.as_column());
            source.map_or_else(Vec::new, |source| facts(&rel.inputs[0], source))
        }
        Op::Join { kind: JoinKind::Inner, .. } => [below(0), below(1)].concat(),
        Op::Join { kind, .. } if *kind != JoinKind::Full => below(0),
        Op::Named(_) | Op::Sort(_) | Op::Limit { .. } | Op::Window { .. } | Op::Unnest(_) => {
            below(0)
        }
        Op::With { .. } => below(1),
        _ => Vec::new(),
    }
}
