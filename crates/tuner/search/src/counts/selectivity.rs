//! The share of all pairs of rows that each edge of the join graph keeps.

use hashbrown::HashMap;
use itertools::Itertools;
use planwright_plan::enumerate::{Links, Set};
use planwright_plan::graph::RelationId;
use planwright_plan::tree::{Node, Plan};

use super::{QueryGraph, sides_of};

/// An empty join counts as this many rows, so that no selectivity is zero.
const EMPTY_ROWS: f64 = 0.5;

pub struct Selectivities {
    links: Links,
    by_edge: HashMap<Set, f64>,
}

impl Selectivities {
    /// By the statistics of the keys, or else by what the planner expected of its own joins.
    pub fn expected(query: &QueryGraph, default: &Plan) -> Selectivities {
        let mut found = Selectivities { links: query.links.clone(), by_edge: HashMap::new() };
        let rows = |side: Set, node: &Node| match side.only() {
            Some(id) => query.facts.relations[id].estimated_rows,
            None => node.estimated_rows,
        };
        for join in default.joins(&query.graph) {
            if let Some((probe, build)) = sides_of(&join) {
                let sides = [rows(probe, &join.node.inputs[0]), rows(build, &join.node.inputs[1])];
                found.note(probe, build, join.node.estimated_rows, sides);
            }
        }
        let is_table = |&id: &RelationId| query.graph.relations[id].table.is_some();
        let tables = query.links.inputs().iter().filter(is_table).collect_vec();
        for (a, b) in tables.into_iter().tuple_combinations() {
            let keys = query.shared(Set::of(a), Set::of(b));
            let keys = keys.filter_map(|class| query.key(a, class).zip(query.key(b, class)));
            let shares = keys.map(|(a, b)| {
                (1.0 - a.null_share) * (1.0 - b.null_share) / a.distinct.max(b.distinct)
            });
            found.by_edge.extend(shares.reduce(f64::min).map(|it| (Set::of(a) | Set::of(b), it)));
        }
        found
    }

    /// A join of sides with these rows gave `rows`.
    pub fn note(&mut self, probe: Set, build: Set, rows: f64, sides: [f64; 2]) {
        let share = rows.max(EMPTY_ROWS) / (sides[0].max(1.0) * sides[1].max(1.0));
        for id in probe.iter() {
            for other in (self.links.neighbours(Set::of(id)) & build).iter() {
                self.by_edge.insert(Set::of(id) | Set::of(other), share);
            }
        }
    }

    /// Several edges to one relation are mostly redundant, so only the strictest counts.
    pub fn between(&self, set: Set, id: RelationId) -> f64 {
        let edges =
            set.iter().filter_map(|other| self.by_edge.get(&(Set::of(id) | Set::of(other))));
        edges.copied().fold(1.0, f64::min)
    }
}
