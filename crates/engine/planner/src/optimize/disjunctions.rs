//! Gets joins, lists and filters out of an OR.
//!
//! AND and OR distribute over each other in three-valued logic. A term that can fail keeps its
//! place, though: in `(a AND v::INT > 0) OR (b AND v::INT > 0)`, the cast must not come first.

use std::collections::{BTreeSet, HashMap, HashSet};

use planwright_types::{ColumnId, CompareOp, Expr, Kind, Type};

use super::simplify::{all, any};
use super::terms::{conjuncts, is_safe_to_move, uses_only};

/// Moves the terms that every branch has to the front, and turns equalities into lists.
pub fn factored(expr: Expr) -> Expr {
    let (Kind::Or, [first, others @ ..]) = (&expr.kind, expr.args.as_slice()) else { return expr };
    let leads =
        |term: &Expr| expr.args.iter().all(|branch| conjuncts(branch).first() == Some(term));
    let movable = |term: &&Expr| !term.is_volatile() && (!term.can_fail() || leads(term));
    let mut common: Vec<&Expr> = conjuncts(first).iter().filter(movable).collect();
    for branch in others {
        let terms: HashSet<&Expr> = conjuncts(branch).iter().collect();
        common.retain(|term| terms.contains(term));
        if common.is_empty() {
            return any(listed(expr.args));
        }
    }
    let rest = |branch: &Expr| {
        all(conjuncts(branch).iter().filter(|term| !common.contains(term)).cloned().collect())
    };
    let rest = any(listed(expr.args.iter().map(rest).collect()));
    all(common.into_iter().cloned().chain([rest]).collect())
}

/// `x = 1 OR x = 2` is `x IN (1, 2)`.
fn listed(branches: Vec<Expr>) -> Vec<Expr> {
    let mut places: HashMap<Expr, usize> = HashMap::new();
    let mut merged: Vec<Expr> = Vec::new();
    for branch in branches {
        let is_lookup = matches!(branch.kind, Kind::Compare(CompareOp::Eq) | Kind::In)
            && branch.args[1..].iter().all(|item| item.as_value().is_some())
            && !matches!(branch.args[0].ty, Type::List(_))
            && !branch.is_volatile();
        if !is_lookup {
            merged.push(branch);
        } else if let Some(&place) = places.get(&branch.args[0]) {
            merged[place].kind = Kind::In;
            merged[place].args.extend(branch.args.into_iter().skip(1));
        } else {
            places.insert(branch.args[0].clone(), merged.len());
            merged.push(branch);
        }
    }
    merged
}

/// A harmless condition on these columns alone, which is true wherever `term` is.
pub fn implied_on(term: &Expr, columns: &BTreeSet<ColumnId>) -> Option<Expr> {
    let parts = term.args.iter().map(|arg| implied_on(arg, columns));
    match term.kind {
        Kind::Or => Some(factored(any(parts.collect::<Option<_>>()?))),
        Kind::And => {
            let parts: Vec<Expr> = parts.flatten().collect();
            (!parts.is_empty()).then(|| all(parts))
        }
        _ => (uses_only(term, columns) && is_safe_to_move(term)).then(|| term.clone()),
    }
}

/// True of a row that passes any of these lists of terms.
pub fn either(filters: Vec<Vec<Expr>>) -> Expr {
    factored(any(filters.into_iter().map(all).collect()))
}
