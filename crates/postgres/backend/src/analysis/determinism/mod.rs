//! How far a statement fixes its result, whichever plan runs it.

mod bodies;
mod check;
mod closure;
mod demand;
mod functions;
mod rules;
mod tie_breaker;
mod unique;

use std::collections::BTreeSet;

use itertools::Itertools;
use planwright_model::digest::RowOrder;

use self::check::Check;
use self::closure::Dependencies;
pub use self::functions::in_functions;
use super::catalog::Catalog;
use super::tree::Tree;

/// The order that the statement promises, and each reason why two correct plans may differ.
pub fn read(statement: &Tree, catalog: &Catalog) -> (RowOrder, Vec<String>) {
    let dependencies = Dependencies::of(statement, catalog);
    let order = dependencies.rules(statement).map(|rules| check::order(&dependencies, rules));
    (order.unwrap_or(RowOrder::Columns(Vec::new())), reasons(&dependencies, statement, false))
}

/// `order_matters` says that whoever reads the query's rows takes the first, or takes them in turn.
fn reasons<'a>(
    dependencies: &Dependencies<'a>,
    query: &'a Tree,
    order_matters: bool,
) -> Vec<String> {
    let unordered = &arrays_read_in_any_order(query, dependencies.catalog);
    let mut reasons = Vec::new();
    for demand in &demand::within(query) {
        let Some(rules) = dependencies.rules(demand.query) else { continue };
        let check = Check { dependencies, rules, demand, unordered };
        reasons.extend(check.reasons().into_iter().map(|it| format!("{}{it}", demand.place)));
        let how = match demand.array {
            Some(array) if unordered.contains(&std::ptr::from_ref(array)) => continue,
            Some(_) => "ARRAY(subquery) lists rows in no fixed order",
            None if order_matters && std::ptr::eq(demand.query, query) => {
                "a query's first row is taken, or its rows in turn, in no fixed order"
            }
            None => continue,
        };
        let missing = check.missing_from_order_by();
        reasons.extend(missing.map(|missing| format!("{how}; add {missing} to its ORDER BY")));
    }
    reasons.into_iter().unique().collect()
}

/// Those that are only searched, as in `= ANY (ARRAY(...))`, or counted.
fn arrays_read_in_any_order(query: &Tree, catalog: &Catalog) -> BTreeSet<*const Tree> {
    let arrays = query.descendants().filter_map(|node| match node.tag() {
        "SCALARARRAYOPEXPR" => Some(node["args"].item(2)),
        "FUNCEXPR" if matches!(catalog.builtin(node), "cardinality" | "array_length") => {
            Some(node["args"].item(1))
        }
        _ => None,
    });
    arrays.map(std::ptr::from_ref).collect()
}

fn keeps_ties(query: &Tree) -> bool {
    const WITH_TIES: i64 = 1;
    query["limitOption"].number() == WITH_TIES
}

fn window<'a>(query: &'a Tree, call: &Tree) -> &'a Tree {
    let found = query["windowClause"].items().iter().find(|it| it["winref"] == call["winref"]);
    found.unwrap_or(&Tree::Null)
}
