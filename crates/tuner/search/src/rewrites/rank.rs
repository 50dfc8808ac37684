//! Guesses what a rewrite gains, before it runs.
//!
//! The planner's cost is a poor guide across texts: the default is often slow just because its cost
//! is wrong. So the rules' own promise counts most.

use std::collections::HashSet;

use planwright_base::lexer::code_tokens;
use planwright_base::short_hash;
use planwright_plan::tree::{Node, Plan};
use planwright_proof::episode::Planned;
use planwright_rewrite::Candidate;

// The values are guesses.

/// Promises multiply along a chain of steps, and soon pass anything that is seen.
const MAX_PROMISE: f64 = 1000.0;
/// Costs within this factor say nothing.
const COST_NOISE: f64 = 2.0;
const MAX_COST_RATIO: f64 = 1000.0;
/// The weights of a fall and of a rise in the cost's logarithm.
const FALL_WEIGHT: f64 = 0.6;
const RISE_WEIGHT: f64 = 0.3;
/// A part of the plan that stays as it is may still run fewer times.
const MIN_CHANGED_SHARE: f64 = 0.2;
/// Each step is more for a person to review.
const STEP_PENALTY: f64 = 0.05;
/// For each earlier choice that has the same rules.
const REPEAT_PENALTY: f64 = 0.6;

/// The logarithm of a speed-up, from the rules alone.
pub(super) fn promise(candidate: &Candidate) -> f64 {
    let steps = candidate.rewrite.steps.len() as f64;
    candidate.promise.clamp(1.0 / MAX_PROMISE, MAX_PROMISE).ln() - STEP_PENALTY * steps
}

/// What the plan adds to the promise.
pub(super) fn of_plan(default: &Plan, plan: &Plan) -> f64 {
    let cost = |plan: &Plan| plan.root.properties.cost.max(1.0);
    let fall = (cost(default) / cost(plan)).clamp(1.0 / MAX_COST_RATIO, MAX_COST_RATIO).ln();
    let beyond_noise = (fall.abs() - COST_NOISE.ln()).max(0.0);
    let weight = if fall > 0.0 { FALL_WEIGHT } else { -RISE_WEIGHT };
    weight * beyond_noise + changed_share(default, plan).max(MIN_CHANGED_SHARE).ln()
}

/// Makes room for other rules. Two sets of rules count as alike by their Jaccard index.
pub(super) fn repetition<'a>(
    candidate: &Candidate,
    earlier: impl Iterator<Item = &'a Candidate>,
) -> f64 {
    let own = rules(candidate);
    let likeness = |other: HashSet<&str>| {
        own.intersection(&other).count() as f64 / own.union(&other).count().max(1) as f64
    };
    REPEAT_PENALTY * earlier.map(rules).map(likeness).sum::<f64>()
}

fn rules(candidate: &Candidate) -> HashSet<&str> {
    candidate.rewrite.steps.iter().map(|step| step.rule.as_str()).collect()
}

/// Equal for two texts that the server runs alike.
///
/// A fingerprint leaves the conditions out, which the cost reflects. No plan shows the sort inside
/// `count(DISTINCT x)`.
pub(super) fn work_key(planned: &Planned) -> String {
    let words = code_tokens(&planned.variant().sql);
    let distincts = words.filter(|it| it.text.eq_ignore_ascii_case("distinct")).count();
    format!("{} {} {distincts}", planned.plan().fingerprint(), planned.plan().root.properties.cost)
}

/// Of the default's work, the share in subtrees that the other plan does not have.
fn changed_share(default: &Plan, plan: &Plan) -> f64 {
    let mut kept = HashSet::new();
    subtrees(&plan.root, &mut |_, key| kept.extend([key.to_owned()]));
    let (mut changed, mut all) = (0.0, 0.0);
    subtrees(&default.root, &mut |node, key| {
        all += work(node);
        changed += if kept.contains(key) { 0.0 } else { work(node) };
    });
    if all > 0.0 { changed / all } else { 1.0 }
}

/// Visits each node with a hash of all that is under it, and gives the root's.
fn subtrees(node: &Node, visit: &mut dyn FnMut(&Node, &str)) -> String {
    let below = Vec::from_iter(children(node).map(|child| subtrees(child, visit)));
    let key =
        short_hash([&node.label, &node.properties.cost.to_string()].into_iter().chain(&below));
    visit(node, &key);
    key
}

/// The rows that it handled if the plan was observed, and else the planner's cost of the node alone.
fn work(node: &Node) -> f64 {
    let rows =
        |node: &Node| node.observed.map(|seen| (seen.rows + seen.rows_filtered) * seen.loops);
    match rows(node) {
        Some(own) => own + node.inputs.iter().filter_map(rows).sum::<f64>(),
        None => {
            let below: f64 = children(node).map(|child| child.properties.cost).sum();
            (node.properties.cost - below).max(0.0)
        }
    }
}

fn children(node: &Node) -> impl Iterator<Item = &Node> {
    node.inputs.iter().chain(&node.subplans)
}
