//! The relations that each node of a plan reads, joins and depends on.

use hashbrown::HashMap;
use itertools::Itertools;
use planwright_plan::enumerate::Set;
use planwright_plan::graph::JoinGraph;
use planwright_plan::tree::{Node, Plan};

use crate::counts::{set_of, sides_of, subject};

/// A set is empty, or absent, where the plan's relations cannot be told.
#[derive(Clone, Copy)]
pub struct NodeSets {
    pub relations: Set,
    /// The relations whose filtered join the node gives.
    pub subject: Option<Set>,
    /// A join's probe and build side.
    pub sides: Option<(Set, Set)>,
    pub parameters: Set,
    /// Of a table's partitions, the share that a scan reads.
    pub portion: f64,
}

pub fn of(graph: &JoinGraph, plan: &Plan) -> HashMap<*const Node, NodeSets> {
    let scans =
        plan.nodes().filter_map(|node| Some((node.relation?, node.estimated_rows.max(1.0))));
    let expected = scans.into_grouping_map().sum();
    let sets_of = |node: &Node| {
        let sides = node.as_join(graph).as_ref().and_then(sides_of);
        let alone = || subject(graph, node).and_then(|it| set_of(&it));
        NodeSets {
            relations: node.relations().and_then(|it| set_of(&it)).unwrap_or_default(),
            subject: sides.map(|(probe, build)| probe | build).or_else(alone),
            sides,
            parameters: set_of(&node.parameters()).unwrap_or_default(),
            portion: node.relation.map_or(1.0, |id| node.estimated_rows.max(1.0) / expected[&id]),
        }
    };
    plan.nodes().map(|node| (std::ptr::from_ref(node), sets_of(node))).collect()
}
