//! Where each node of a plan stands among the statement's relations.

use hashbrown::HashMap;
use itertools::Itertools;
use planwright_plan::enumerate::Set;
use planwright_plan::graph::JoinGraph;
use planwright_plan::tree::{Node, Plan};

use crate::counts::{set_of, subject};

/// A set is empty, or absent, where the plan's relations cannot be told.
#[derive(Clone, Copy)]
pub struct Place {
    pub relations: Set,
    /// The relations whose filtered join the node gives.
    pub subject: Option<Set>,
    /// A join's probe and build side.
    pub sides: Option<(Set, Set)>,
    pub parameters: Set,
    /// Of a table's partitions, the share that a scan reads.
    pub portion: f64,
}

pub type Places = HashMap<*const Node, Place>;

pub fn places(graph: &JoinGraph, plan: &Plan) -> Places {
    let scans =
        plan.nodes().filter_map(|node| Some((node.relation?, node.estimated_rows.max(1.0))));
    let expected = scans.into_grouping_map().sum();
    let place = |node: &Node| {
        let sides =
            node.as_join(graph).and_then(|join| set_of(&join.probe).zip(set_of(&join.build)));
        let alone = || subject(graph, node).and_then(|it| set_of(&it));
        Place {
            relations: node.relations().and_then(|it| set_of(&it)).unwrap_or_default(),
            subject: sides.map(|(probe, build)| probe | build).or_else(alone),
            sides,
            parameters: set_of(&node.parameters()).unwrap_or_default(),
            portion: node.relation.map_or(1.0, |id| node.estimated_rows.max(1.0) / expected[&id]),
        }
    };
    plan.nodes().map(|node| (std::ptr::from_ref(node), place(node))).collect()
}
