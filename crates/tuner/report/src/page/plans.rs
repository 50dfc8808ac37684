//! Plan trees to read side by side: where the time goes, what differs and what was misjudged.

use std::collections::{HashMap, HashSet};

use planwright_base::secrets::without_passwords;
use planwright_plan::tree::{Kind, Node, Plan};
use planwright_store::grouped;
use serde::Serialize;

use super::Block;
use crate::figures::amount;

/// A smaller error in an estimate is no news.
const NOTABLE_ERROR: f64 = 4.0;
/// A step with a smaller share gets no bar, so that those that matter stand out.
const MIN_SHARE: f64 = 0.01;
/// Discarded rows are marked in a step with this share, if they outnumber those that it keeps.
const NOTABLE_SHARE: f64 = 0.1;
/// A plan over thousands of partitions would swamp the page.
const MAX_STEPS: usize = 400;
/// Browsers stop nesting elements at about 500, and a level takes two.
const MAX_LEVELS: usize = 150;

#[derive(Serialize)]
pub(crate) struct Tree {
    pub title: &'static str,
    /// Parents first.
    pub steps: Vec<Step>,
    pub note: String,
}

#[derive(Serialize)]
pub(crate) struct Step {
    pub depth: usize,
    pub title: String,
    pub detail: String,
    pub rows: String,
    pub is_changed: bool,
    pub misestimate: Option<String>,
    pub share: Option<Share>,
    /// The rows that its filters threw away, in words.
    pub discarded: Option<String>,
    pub is_wasteful: bool,
    pub spills: bool,
}

/// Of the whole run, without the steps below.
#[derive(Serialize)]
pub(crate) struct Share {
    pub percent: f64,
    pub text: String,
}

/// The rows that a node really gives, where they were counted apart from its plan.
pub(crate) type Counted<'a> = &'a dyn Fn(&Node) -> Option<f64>;

/// One plan or two. `counted` is about the first.
pub(crate) fn trees(plans: &[(&'static str, &Plan)], counted: Counted) -> Block {
    side_by_side(plans, counted, true)
}

/// The plans of two texts number their relations differently, so no step is marked as changed.
pub(crate) fn unrelated_trees(plans: &[(&'static str, &Plan)], counted: Counted) -> Block {
    side_by_side(plans, counted, false)
}

fn side_by_side(plans: &[(&'static str, &Plan)], counted: Counted, is_one_text: bool) -> Block {
    let signatures = |plan: &Plan| plan.nodes().map(signature).collect::<HashSet<_>>();
    let tree = |(index, &(title, plan)): (usize, &(&'static str, &Plan))| {
        let other = plans.get(index ^ 1).filter(|_| is_one_text).map(|other| signatures(other.1));
        let steps = steps(plan, other.as_ref(), if index == 0 { counted } else { &|_| None });
        let hidden = plan.nodes().count() - steps.len();
        let notes = [
            plan.jit.then(|| "Compiled with JIT.".to_owned()),
            plan.root.observed.is_none().then(|| "Its rows were not counted.".to_owned()),
            (plan.root.observed.is_some() && !plan.is_timed()).then(|| {
                "Its steps were not timed, so their shares go by the rows that each handled."
                    .to_owned()
            }),
            (hidden > 0).then(|| format!("Not shown: {}.", amount(hidden as f64, "more step"))),
        ];
        Tree { title, steps, note: Vec::from_iter(notes.into_iter().flatten()).join(" ") }
    };
    Block::Plans { trees: plans.iter().enumerate().map(tree).collect() }
}

fn steps(plan: &Plan, other: Option<&HashSet<String>>, counted: Counted) -> Vec<Step> {
    let nodes = plan.nodes().map(std::ptr::from_ref);
    let shares: HashMap<_, f64> = nodes.zip(plan.shares().unwrap_or_default()).collect();
    let whole = if plan.is_timed() { "time" } else { "work" };
    let in_words = |share: f64| {
        let percent = (100.0 * share).round();
        Share { percent, text: format!("{percent}% of the {whole}") }
    };
    let (mut steps, mut pending) = (Vec::new(), vec![(&plan.root, 0, false)]);
    while let Some((node, depth, may_stop)) = pending.pop().filter(|_| steps.len() < MAX_STEPS) {
        let label = without_passwords(&node.label);
        let (title, detail) = label.split_once("; ").unwrap_or((&label, ""));
        let seen = node.observed.filter(|seen| seen.loops > 0.0).map(|seen| seen.rows);
        // Too few rows are no error of the estimate if the node was stopped early.
        let whole = seen.filter(|&rows| !may_stop || rows > node.estimated_rows);
        let counted = counted(node).filter(|_| whole.is_none());
        let share = shares.get(&std::ptr::from_ref(node)).copied().filter(|&it| it >= MIN_SHARE);
        let discarded = Some(node.rows_discarded()).filter(|&rows| rows >= 1.0);
        steps.push(Step {
            share: share.map(in_words),
            discarded: discarded.map(|rows| format!("{} discarded", amount(rows, "row"))),
            is_wasteful: share >= Some(NOTABLE_SHARE) && discarded > Some(node.rows_returned()),
            spills: node.observed.is_some_and(|seen| seen.spills),
            depth,
            title: title.to_owned(),
            detail: detail.to_owned(),
            rows: rows(node, counted),
            is_changed: other.is_some_and(|other| !other.contains(&signature(node))),
            misestimate: whole.or(counted).and_then(|found| error(node.estimated_rows, found)),
        });
        let inputs = node.inputs.iter().enumerate();
        let inputs = inputs.map(|(at, input)| (input, may_stop_input(node, at, may_stop)));
        let children = inputs.chain(node.subplans.iter().map(|subplan| (subplan, true)));
        let children = children.rev().filter(|_| depth < MAX_LEVELS);
        pending.extend(children.map(|(child, may_stop)| (child, depth + 1, may_stop)));
    }
    steps
}

/// Whether `node` may stop reading an input before its end.
fn may_stop_input(node: &Node, input: usize, may_be_stopped: bool) -> bool {
    use planwright_plan::action::JoinMethod::{Hash, Merge, NestLoop};
    let is_empty = |node: &Node| node.observed.is_some_and(|seen| seen.rows == 0.0);
    match node.kind {
        Kind::Limit | Kind::Join(Merge) => true,
        Kind::Join(NestLoop) => may_be_stopped || input > 0,
        Kind::Join(Hash) => input == 0 && (may_be_stopped || node.inputs.iter().any(is_empty)),
        _ => may_be_stopped && !matches!(title(node), "Sort" | "Hash"),
    }
}

fn title(node: &Node) -> &str {
    node.label.split("; ").next().unwrap_or_default()
}

/// Equal for steps that do the same thing to the same relations.
fn signature(node: &Node) -> String {
    match &node.kind {
        Kind::Join(method) => {
            format!("{method} {:?}", Vec::from_iter(node.inputs.iter().map(Node::relations)))
        }
        kind => format!("{kind:?} {:?} {}", node.relation, title(node)),
    }
}

fn rows(node: &Node, counted: Option<f64>) -> String {
    let expected = format!("{} expected", amount(node.estimated_rows, "row"));
    let seen = match node.observed {
        None => String::new(),
        Some(seen) if seen.loops == 0.0 => ", never run".to_owned(),
        Some(seen) if seen.loops == 1.0 => format!(", {} found", grouped(seen.rows)),
        Some(seen) => {
            format!(", {} found, in each of {} loops", grouped(seen.rows), grouped(seen.loops))
        }
    };
    let counted = counted.map(|rows| format!(", {} when counted apart", grouped(rows)));
    expected + &seen + &counted.unwrap_or_default()
}

fn error(expected: f64, found: f64) -> Option<String> {
    let error = expected.max(1.0) / found.max(1.0);
    let (times, way) = if error > 1.0 { (error, "high") } else { (1.0 / error, "low") };
    (times >= NOTABLE_ERROR).then(|| format!("estimate {}x too {way}", grouped(times)))
}

#[cfg(test)]
mod tests {
    use planwright_plan::action::{JoinMethod, ScanMethod};
    use planwright_plan::tree::Observed;

    use super::*;

    fn node(kind: Kind, [expected, found]: [f64; 2], inputs: Vec<Node>) -> Node {
        Node {
            label: String::new(),
            kind,
            relation: None,
            estimated_rows: expected,
            observed: Some(Observed { rows: found, loops: 1.0, ..Observed::default() }),
            inputs,
            subplans: Vec::new(),
            properties: Default::default(),
        }
    }

    fn scan(relation: usize, rows: [f64; 2]) -> Node {
        let kind = Kind::Scan { method: ScanMethod::Seq, indexes: Vec::new() };
        Node { relation: Some(relation), ..node(kind, rows, Vec::new()) }
    }

    fn first_tree(roots: Vec<Node>) -> Vec<Step> {
        let plan = |root| Plan { root, jit: false, buffers: None, planning_ms: 0.0 };
        let plans = Vec::from_iter(roots.into_iter().map(plan));
        let plans = Vec::from_iter(plans.iter().map(|plan| ("", plan)));
        let Block::Plans { mut trees } = trees(&plans, &|_| None) else { unreachable!() };
        trees.remove(0).steps
    }

    #[test]
    fn too_few_rows_are_marked_unless_a_limit_may_explain_them() {
        let marks = |kind, rows| {
            first_tree(vec![node(kind, [5.0; 2], vec![scan(0, rows)])]).remove(1).misestimate
        };
        assert_eq!(marks(Kind::Other, [500.0, 5.0]).unwrap(), "estimate 100x too high");
        assert_eq!(marks(Kind::Limit, [500.0, 5.0]), None);
        assert_eq!(marks(Kind::Limit, [1.0, 5.0]).unwrap(), "estimate 5x too low");
    }

    #[test]
    fn a_step_has_its_share_and_the_rows_that_it_discarded_in_all_loops() {
        let drawn = |[limit_ms, scan_ms]: [Option<f64>; 2]| {
            let mut scan = scan(0, [5.0; 2]);
            let seen =
                Observed { rows: 5.0, rows_filtered: 900.0, loops: 10.0, ..Observed::default() };
            scan.observed = Some(Observed { own_ms: scan_ms, ..seen });
            let mut limit = node(Kind::Limit, [5.0; 2], vec![scan]);
            limit.observed.iter_mut().for_each(|seen| seen.own_ms = limit_ms);
            first_tree(vec![limit])
        };
        let shares = |steps: &[Step]| {
            Vec::from_iter(steps.iter().flat_map(|it| &it.share).map(|it| it.text.clone()))
        };
        let timed = drawn([Some(1.0), Some(3.0)]);
        assert_eq!(shares(&timed), ["25% of the time", "75% of the time"]);
        assert_eq!(timed[1].discarded.as_deref(), Some("9,000 rows discarded"));
        assert!(timed[1].is_wasteful && timed[0].discarded.is_none());
        assert_eq!(shares(&drawn([None; 2])), ["100% of the work"]);
    }

    #[test]
    fn swapped_sides_mark_the_join_and_not_its_scans() {
        let join = |sides: [usize; 2]| {
            node(Kind::Join(JoinMethod::Hash), [1.0; 2], sides.map(|it| scan(it, [1.0; 2])).into())
        };
        let steps = first_tree(vec![join([0, 1]), join([1, 0])]);
        assert_eq!(Vec::from_iter(steps.iter().map(|it| it.is_changed)), [true, false, false]);
    }
}
