//! Whether a plan still does the work of one that was run, although it differs from it.
//!
//! A scan of 60 rows may turn from an index scan into a bitmap scan with each `ANALYZE`, and no
//! time changes. But estimates are what misled the planner, so they never show by themselves that a
//! step is small. It must have been small when it ran, and its new form must read the same rows.

use itertools::Itertools;
use planwright_base::lexer::code_tokens;
use planwright_base::short_hash;
use serde::{Deserialize, Serialize};

use crate::graph::JoinGraph;
use crate::tree::{Kind, Node, Plan, Step};

/// A node is minor if it handles at most this many rows, or this share of the whole plan's.
const MINOR_ROWS: f64 = 1000.0;
const MINOR_SHARE: f64 = 0.02;
/// The rows that a minor join would handle as a nested loop.
const MINOR_PAIRS: f64 = 10_000.0;
/// The planner's cost for a minor scan, over all its loops: some hundred pages, read at random.
const MINOR_COST: f64 = 1000.0;

/// A node of a plan that was run. It holds no value of the statement's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PlanStep {
    /// The relations of a scan or a join. Empty for any other node.
    of: String,
    /// A hash of its kind, its indexes and its inner side.
    how: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    indexes: Vec<String>,
    /// A hash of the columns by which it seeks in them. With one fewer, a lookup can become a walk.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    seeks_by: String,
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
    PlanStep { of: of.unwrap_or_default(), how, indexes, seeks_by: seeks_by(node), loops: None }
}

fn seeks_by(node: &Node) -> String {
    let condition = ["; Index Cond: ", "; Recheck Cond: "].map(|it| node.label.split_once(it));
    let Some((_, rest)) = condition.into_iter().flatten().next() else { return String::new() };
    let condition = code_tokens(rest).take_while(|token| token.text != ";");
    short_hash(condition.filter_map(|token| token.name()).sorted().dedup())
}

/// Those that it gave or threw away, over all its loops.
fn rows(node: &Node) -> f64 {
    node.observed.map_or(0.0, |it| (it.rows + it.rows_filtered).max(1.0) * it.loops)
}

fn rows_below(node: &Node) -> f64 {
    node.nodes().map(rows).sum()
}

/// Empty unless the plan was run.
pub fn steps(graph: &JoinGraph, plan: &Plan) -> Vec<PlanStep> {
    if plan.root.observed.is_none() {
        return Vec::new();
    }
    let limit = MINOR_ROWS.max(MINOR_SHARE * rows_below(&plan.root));
    let with_loops = |node: &Node| {
        let loops = node.observed.map_or(0.0, |it| it.loops);
        // Another form of a join, or the loss of a cache, may run an input again and again.
        let inputs: f64 = node.inputs.iter().map(rows_below).product();
        let at_worst = match (&node.kind, node.properties.step) {
            (Kind::Join(_), _) => inputs,
            (Kind::Memoize, _) | (_, Step::Materialize) => inputs * loops,
            _ => 0.0,
        };
        // Of a node that never ran, nothing is known.
        let is_small = |node: &Node| rows(node) > 0.0 && rows(node) <= limit;
        let is_minor =
            is_small(node) && node.inputs.iter().all(is_small) && at_worst <= MINOR_PAIRS;
        PlanStep { loops: is_minor.then_some(loops.ceil() as u64), ..step(graph, node) }
    };
    plan.nodes().map(with_loops).chain(plan.jit.then(compilation)).collect()
}

fn compilation() -> PlanStep {
    PlanStep { how: "jit".to_owned(), ..PlanStep::default() }
}

/// Whether `plan` differs from the one with these steps only in minor ones.
pub fn does_same_work(steps: &[PlanStep], graph: &JoinGraph, plan: &Plan) -> bool {
    let (mut gone, mut added) = (steps.iter().collect_vec(), Vec::new());
    for node in plan.nodes() {
        let now = step(graph, node);
        // Of equal steps, the one that carries work is the one to be found again.
        let is_same = |it: &PlanStep| PlanStep { loops: None, ..it.clone() } == now;
        let same = gone.iter().enumerate().filter(|(_, it)| is_same(it));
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
                    && ((&now.indexes, &now.seeks_by) == (&old.indexes, &old.seeks_by)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::action::{JoinMethod, ScanMethod};
    use crate::fixtures::shop;
    use crate::tree::{NodeProperties, Observed};

    /// Each is estimated at one row.
    fn node(kind: Kind, rows: f64, inputs: Vec<Node>) -> Node {
        Node {
            label: String::new(),
            kind,
            relation: None,
            estimated_rows: 1.0,
            observed: Some(Observed { rows, loops: 1.0, ..Observed::default() }),
            inputs,
            subplans: Vec::new(),
            properties: NodeProperties::default(),
        }
    }

    fn plan(join: JoinMethod, (method, index, cost): (ScanMethod, &str, f64), rows: f64) -> Plan {
        let scan = |relation, method, index: &str, cost| {
            let indexes = Vec::from_iter((!index.is_empty()).then(|| index.to_owned()));
            let mut scan = node(Kind::Scan { method, indexes }, rows, Vec::new());
            (scan.relation, scan.properties.cost) = (Some(relation), cost);
            scan
        };
        let inputs = vec![scan(0, method, index, cost), scan(1, ScanMethod::Seq, "", 1.0)];
        Plan {
            root: node(Kind::Join(join), 1.0, inputs),
            jit: false,
            buffers: None,
            planning_ms: 0.0,
        }
    }

    #[test]
    fn a_lookup_that_loses_a_column_is_another_step() {
        let seeking = |method, condition: &str| {
            let mut plan = plan(JoinMethod::Hash, (method, "by day", 9.0), 60.0);
            plan.root.inputs[0].label = format!("Scan; {condition}; Filter: (x = 1)");
            plan
        };
        let (graph, index, bitmap) = (shop(), ScanMethod::Index, ScanMethod::Bitmap);
        let then = steps(&graph, &seeking(index, "Index Cond: ((a = 1) AND (k = s.k))"));
        let is_same =
            |method, condition| does_same_work(&then, &graph, &seeking(method, condition));
        assert!(is_same(bitmap, "Recheck Cond: ((k = s.k) AND (a = 2))"));
        assert!(
            !is_same(index, "Index Cond: (a = 1)") && !is_same(bitmap, "Recheck Cond: (a = 1)")
        );
    }

    #[test]
    fn only_a_step_that_was_seen_to_be_small_may_change() {
        let (graph, by_day) = (shop(), (ScanMethod::Index, "by day", 9.0));
        let is_same = |rows, join, scan| {
            let then = steps(&graph, &plan(JoinMethod::Hash, by_day, rows));
            does_same_work(&then, &graph, &plan(join, scan, rows))
        };
        let (hash, nested) = (JoinMethod::Hash, JoinMethod::NestLoop);
        let bitmap = (ScanMethod::Bitmap, "by day", 200.0);
        assert!(is_same(60.0, hash, bitmap) && !is_same(60_000.0, hash, bitmap));
        assert!(is_same(60.0, nested, by_day) && !is_same(500.0, nested, by_day));
        assert!(is_same(60.0, hash, (ScanMethod::Seq, "", 20.0)));
        assert!(!is_same(60.0, hash, (ScanMethod::Seq, "", 20_000.0)));
        assert!(!is_same(60.0, hash, (ScanMethod::Index, "pkey", 9.0)));
    }
}
