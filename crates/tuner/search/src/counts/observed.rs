//! The row counts that a run shows, and which of them are exact.

use planwright_plan::action::JoinMethod;
use planwright_plan::graph::{JoinGraph, RelationSet};
use planwright_plan::tree::{Kind, Node, Plan, Step};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Observation {
    Exactly(f64),
    /// Something stopped reading before the end.
    AtLeast(f64),
}

/// A set may come more than once, and the first is the one to keep.
pub fn counts(graph: &JoinGraph, plan: &Plan) -> Vec<(RelationSet, Observation)> {
    let mut found = Vec::new();
    collect(graph, &plan.root, false, &mut found);
    found
}

fn collect(
    graph: &JoinGraph,
    node: &Node,
    cut_short: bool,
    found: &mut Vec<(RelationSet, Observation)>,
) {
    let Some(seen) = node.observed.filter(|seen| seen.loops > 0.0) else { return };
    // A count for one outer row says little about the whole.
    if let Some(relations) = subject(graph, node).filter(|_| node.parameters().is_empty()) {
        // Otherwise each loop gives the same rows again.
        let rows = if node.properties.is_partial { seen.rows * seen.loops } else { seen.rows };
        found.push((
            relations,
            if cut_short { Observation::AtLeast(rows) } else { Observation::Exactly(rows) },
        ));
    }
    if is_one_table(graph, node) {
        return;
    }
    let builds_nothing =
        || node.inputs[1..].iter().any(|it| it.observed.is_none_or(|it| it.rows == 0.0));
    for (side, input) in node.inputs.iter().enumerate() {
        let is_cut = match (&node.kind, side) {
            (Kind::Limit | Kind::Join(JoinMethod::Merge), _) => true,
            // It stops at the first partner if there can be no other.
            (Kind::Join(JoinMethod::NestLoop), 1) => true,
            (Kind::Join(JoinMethod::Hash), 0) => cut_short || builds_nothing(),
            (Kind::Join(JoinMethod::Hash), _) => false,
            _ => cut_short && !node.properties.step.reads_all_first(),
        };
        collect(graph, input, is_cut, found);
    }
    node.subplans.iter().for_each(|subplan| collect(graph, subplan, true, found));
}

/// The relations whose filtered join the node gives.
pub fn subject(graph: &JoinGraph, node: &Node) -> Option<RelationSet> {
    match node.as_join(graph) {
        Some(join) => Some(join.relations),
        None if node.relation.is_some() || is_one_table(graph, node) => node.relations(),
        None => None,
    }
}

/// Whether the node only hands on the scans of one table, such as those of its partitions.
fn is_one_table(graph: &JoinGraph, node: &Node) -> bool {
    fn streams_scans(node: &Node) -> bool {
        match node.kind {
            Kind::Scan { .. } => true,
            Kind::Other if node.relation.is_none() && node.properties.step == Step::Stream => {
                !node.inputs.is_empty() && node.inputs.iter().all(streams_scans)
            }
            _ => false,
        }
    }
    let is_table = |set: RelationSet| {
        set.len() == 1 && set.iter().all(|&id| graph.relations[id].table.is_some())
    };
    streams_scans(node) && node.relations().is_some_and(is_table)
}
