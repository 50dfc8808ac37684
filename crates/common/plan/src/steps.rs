//! Whether a plan still does the work of one that was run, although it differs from it.
//!
//! A scan of 60 rows may turn from an index scan into a bitmap scan with each `ANALYZE`, and no
//! time changes. But estimates are what misled the planner, so they never show by themselves that a
//! step is small. It must have been small when it ran, and its new form must read the same rows.

use itertools::Itertools;
use planwright_base::short_hash;
use serde::{Deserialize, Serialize};

use crate::graph::JoinGraph;
use crate::tree::{Kind, Node, Plan};

/// A node is minor if it handles at most this many rows, or this share of the whole plan's.
const MINOR_ROWS: f64 = 1000.0;
const MINOR_SHARE: f64 = 0.02;
/// The planner's cost for a minor scan, over all its loops: some hundred pages, read at random.
const MINOR_COST: f64 = 1000.0;

/// A node of a plan that was run. It holds no value of the statement's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlanStep {
    /// The relations of a scan or a join. Empty for any other node.
    of: String,
    /// A hash of its kind, its indexes and its inner side.
    how: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    indexes: Vec<String>,
    /// Present if it was minor.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    loops: Option<u64>,
}

fn step(graph: &JoinGraph, node: &Node) -> PlanStep {
    let names = |node: &Node| node.relations().map(|it| graph.names(&it).join(", "));
    let (of, inner, indexes) = match &node.kind {
        Kind::Scan { indexes, .. } => (names(node), None, indexes.clone()),
        Kind::Join(_) => (names(node), node.inputs.get(1).and_then(names), Vec::new()),
        _ => (None, None, Vec::new()),
    };
    // What follows the label's first part may quote a value.
    let title = node.label.split(';').next().unwrap_or_default();
    let how = short_hash([title, &format!("{:?} {inner:?}", node.kind)]);
    PlanStep { of: of.unwrap_or_default(), how, indexes, loops: None }
}

/// Empty unless the plan was run.
pub fn steps(graph: &JoinGraph, plan: &Plan) -> Vec<PlanStep> {
    let rows =
        |node: &Node| node.observed.map(|it| (it.rows + it.rows_filtered).max(1.0) * it.loops);
    let Some(_) = rows(&plan.root) else { return Vec::new() };
    let limit = MINOR_ROWS.max(MINOR_SHARE * plan.nodes().filter_map(rows).sum::<f64>());
    let with_loops = |node: &Node| {
        // Of a node that never ran, nothing is known.
        let is_small = |node: &Node| rows(node).is_some_and(|it| it > 0.0 && it <= limit);
        let is_minor = is_small(node) && node.inputs.iter().all(is_small);
        let loops = node.observed.filter(|_| is_minor).map(|it| it.loops.ceil() as u64);
        PlanStep { loops, ..step(graph, node) }
    };
    plan.nodes().map(with_loops).chain(plan.jit.then(compilation)).collect()
}

fn compilation() -> PlanStep {
    PlanStep { of: String::new(), how: "jit".to_owned(), indexes: Vec::new(), loops: None }
}

/// Whether `plan` differs from the one with these steps only in minor ones.
pub fn does_same_work(steps: &[PlanStep], graph: &JoinGraph, plan: &Plan) -> bool {
    let (mut gone, mut added) = (steps.iter().collect_vec(), Vec::new());
    for node in plan.nodes() {
        let now = step(graph, node);
        // Of equal steps, the one that carries work is the one to be found again.
        let same =
            gone.iter().enumerate().filter(|(_, it)| (&it.of, &it.how) == (&now.of, &now.how));
        match same.min_by_key(|(_, it)| it.loops.is_some()) {
            Some((at, _)) => drop(gone.remove(at)),
            None => added.push((node, now)),
        }
    }
    let had_jit = gone.pop_if(|it| **it == compilation()).is_some();
    let stands_in = |(node, now): &(&Node, PlanStep)| {
        let mut old = gone.iter().filter(|it| it.of == now.of && !now.of.is_empty());
        let is_few = |node: &Node| node.estimated_rows <= MINOR_ROWS;
        match node.kind {
            // A wrong estimate hides the cost of another index, but not that of a whole table.
            Kind::Scan { .. } => old.any(|old| {
                let cost = node.properties.cost * old.loops.unwrap_or(u64::MAX) as f64;
                cost <= MINOR_COST
                    && (now.indexes == old.indexes
                        || now.indexes.is_empty()
                        || old.indexes.is_empty())
            }),
            Kind::Join(_) => old.next().is_some() && node.inputs.iter().all(is_few),
            Kind::Gather { .. } => false,
            _ => node.inputs.iter().all(is_few),
        }
    };
    !steps.is_empty()
        && had_jit == plan.jit
        && gone.iter().all(|it| it.loops.is_some())
        && added.iter().all(stands_in)
}
