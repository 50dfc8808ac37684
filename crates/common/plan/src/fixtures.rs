//! What the unit tests of this crate share.

use crate::action::PlanAction;
use crate::graph::{JoinGraph, Table};

pub fn action(json: &str) -> PlanAction {
    serde_json::from_str(json).unwrap()
}

/// The chain `s - c - o - i`, where the subquery `s` holds `t` and a second `i`.
pub fn shop() -> JoinGraph {
    let table = |name: &str| {
        let indexes = vec![format!("{name}_pkey"), format!("{name} by day")];
        Some(Table { name: name.to_owned(), indexes })
    };
    let mut graph = JoinGraph::default();
    let c = graph.add("c", 0, None, table("customers"));
    let o = graph.add("o", 0, None, table("orders"));
    let i = graph.add("i", 0, None, table("items"));
    let s = graph.add("s", 0, None, None);
    graph.add("t", 1, Some(s), table("tickets"));
    graph.add("i", 1, Some(s), table("items"));
    for (a, b) in [(s, c), (c, o), (o, i)] {
        graph.connect(a, b);
    }
    graph
}
