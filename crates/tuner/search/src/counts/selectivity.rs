//! The share of all pairs of rows that each edge of the join graph keeps.

use hashbrown::HashMap;
use itertools::Itertools;
use planwright_plan::enumerate::{Links, Set};
use planwright_plan::graph::RelationId;
use planwright_plan::tree::{Node, Plan};

use super::shape::{Shape, set_of};

pub struct Selectivities {
    links: Links,
    by_edge: HashMap<Set, f64>,
}

impl Selectivities {
    /// By the statistics of the keys, or else by what the planner expected of its own joins.
    pub fn expected(shape: &Shape, default: &Plan) -> Selectivities {
        let mut found = Selectivities { links: shape.links.clone(), by_edge: HashMap::new() };
        let rows = |side: Set, node: &Node| match side.only() {
            Some(id) => shape.facts.relations[id].estimated_rows,
            None => node.estimated_rows,
        };
        for join in default.joins(&shape.graph) {
            if let Some((probe, build)) = set_of(&join.probe).zip(set_of(&join.build)) {
                let sides = [rows(probe, &join.node.inputs[0]), rows(build, &join.node.inputs[1])];
                found.note(probe, build, join.node.estimated_rows, sides);
            }
        }
        let is_table = |&id: &RelationId| shape.graph.relations[id].table.is_some();
        for (a, b) in shape
            .links
            .inputs()
            .iter()
            .filter(is_table)
            .collect_vec()
            .into_iter()
            .tuple_combinations()
        {
            let keys = shape.shared(Set::of(a), Set::of(b));
            let keys = keys.filter_map(|class| shape.key(a, class).zip(shape.key(b, class)));
            let shares = keys.map(|(a, b)| {
                (1.0 - a.null_share) * (1.0 - b.null_share) / a.distinct.max(b.distinct)
            });
            found.by_edge.extend(shares.reduce(f64::min).map(|it| (Set::of(a) | Set::of(b), it)));
        }
        found
    }

    /// A join of sides with these rows gave `rows`.
    pub fn note(&mut self, probe: Set, build: Set, rows: f64, sides: [f64; 2]) {
        let share = rows.max(0.5) / (sides[0].max(1.0) * sides[1].max(1.0));
        for id in probe.iter() {
            for other in (self.links.neighbours(Set::of(id)) & build).iter() {
                self.by_edge.insert(Set::of(id) | Set::of(other), share);
            }
        }
    }

    /// Several edges to one relation mostly say the same, so only the strictest counts.
    pub fn between(&self, set: Set, id: RelationId) -> f64 {
        let edges =
            set.iter().filter_map(|other| self.by_edge.get(&(Set::of(id) | Set::of(other))));
        edges.copied().fold(1.0, f64::min)
    }
}
