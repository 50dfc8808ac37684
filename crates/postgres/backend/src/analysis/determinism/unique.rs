//! When a unique index tells a query's rows apart.
//!
//! It does so among the rows that pass its predicate and have no NULL in its key. Counterexample:
//! under `UNIQUE (code)`, any number of rows tie on `ORDER BY code` with a NULL.

use super::rules::{Item, Rules, Term};
use crate::analysis::catalog::Unique;
use crate::analysis::tree::Tree;

/// What two rows must agree on to come from one row of the item.
pub fn key<'a>(rules: &Rules<'a>, item: &Item<'a>, index: &Unique) -> Option<Vec<Term<'a>>> {
    let among = |used: &[&'a Tree], stored: &Tree| {
        used.iter().copied().find(|used| is_same(rules, item.number, stored, used))
    };
    for condition in index.predicate.conjuncts() {
        among(&rules.filters, condition)?;
    }
    let (mut key, mut expressions) = (Vec::new(), index.expressions.items().iter());
    for &column in &index.columns {
        if column == 0 {
            key.push(rules.term(among(&rules.equated_sides, expressions.next()?)?));
            continue;
        }
        if !rules.not_null.contains(&(item.number, column)) {
            index.covers_nulls.then_some(())?;
            // The row that an outer join fills in is not in the index.
            key.extend(item.side);
        }
        let term = if index.compares_as_columns { Term::Alike } else { Term::Column };
        key.push(term(item.number, column));
    }
    Some(key)
}

/// Whether the query's expression is the index's, on this item.
fn is_same(rules: &Rules, item: i64, stored: &Tree, used: &Tree) -> bool {
    if stored.is("VAR") {
        let used = if used.is("VAR") { rules.query.resolve(used) } else { used };
        return used["varno"].number() == item
            && ["varattno", "varlevelsup"].iter().all(|&field| used[field] == stored[field]);
    }
    match (stored, used) {
        (Tree::List(stored), Tree::List(used)) => {
            stored.len() == used.len()
                && stored.iter().zip(used).all(|(stored, used)| is_same(rules, item, stored, used))
        }
        // A cast is the same whether it was written out or not.
        (Tree::Node { tag, fields }, _) => {
            let mut fields = fields.iter().filter(|(name, _)| !name.ends_with("format"));
            used.is(tag) && fields.all(|(name, stored)| is_same(rules, item, stored, &used[name]))
        }
        _ => stored == used,
    }
}
