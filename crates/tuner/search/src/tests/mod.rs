//! Golden traces on a scripted backend, whose crate says how to accept new ones.

mod cost;
mod counts;
mod model;
mod rewrites;
mod schedule;
mod search;

use planwright_model::facts::JoinFacts;
use planwright_plan::hint;
use planwright_plan::tree::Plan;
use planwright_proof::episode::{DEFAULT, Episode};
use planwright_scripted::{NULL, Query, Table, Trace};

use crate::counts::{Counts, KeyCache, QueryGraph, SharedCounts};

pub(crate) fn assert_golden(trace: &Trace, name: &str) {
    trace.assert_golden(env!("CARGO_MANIFEST_DIR"), name);
}

/// The planner expects one customer where there are 300, and so loops over all orders for each.
pub(crate) fn shop(name: &'static str) -> Query {
    let customer = |row: usize| if row.is_multiple_of(10) { NULL } else { row * row % 599 };
    let tables = [
        Table::new("customers", 600)
            .indexed_key("customer", |row| row)
            .filter(|row, _| row % 2 == 0)
            .estimated(1.0),
        Table::new("orders", 1500).indexed_key("order", |row| row).key("customer", customer),
        Table::new("items", 3000)
            .indexed_key("order", |row| row / 2)
            .indexed_key("product", |row| row % 97)
            .filter(|row, _| row % 7 == 0),
        Table::new("products", 100)
            .indexed_key("product", |row| row)
            .indexed_filter(|row, _| row < 10),
    ];
    Query::new(name, tables).slowdown(10.0)
}

/// As the search starts them.
pub(crate) fn counts<'k>(
    episode: &mut Episode,
    shared: &'k mut SharedCounts,
    change: impl FnOnce(&mut JoinFacts),
) -> Counts<'k> {
    let mut facts = episode.session.join_facts(episode.sample()).unwrap();
    change(&mut facts);
    let query = QueryGraph::new(episode.analysis().graph.clone(), facts);
    let read = KeyCache::default().read_all(episode, &query.facts).unwrap();
    Counts::new(query, read, episode.trials()[DEFAULT].planned.plan(), shared)
}

fn plan(episode: &mut Episode, hint: &str) -> Plan {
    episode.propose("test", &hint::parse(hint).unwrap()).unwrap().unwrap().plan().clone()
}
