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

const MAX_PROMISE: f64 = 1000.0;
/// Steps mostly save the same time, so all but the best count by this share. Otherwise a long chain
/// of guesses would outrank one sure gain.
const FURTHER_STEP_WEIGHT: f64 = 0.25;
/// Costs within this factor say nothing.
const COST_NOISE: f64 = 2.0;
const MAX_COST_FALL: f64 = 1000.0;
/// A text that mends an estimate of one row raises the cost without limit, so more says nothing.
const MAX_COST_RISE: f64 = 6.0;
/// The weights of a fall and of a rise in the cost's logarithm.
const FALL_WEIGHT: f64 = 0.6;
const RISE_WEIGHT: f64 = 0.3;
/// A part of the plan that stays as it is may still run fewer times.
const MIN_CHANGED_SHARE: f64 = 0.2;
/// Where the default was not observed, its time may lie in a part that the planner takes to be cheap.
const MIN_UNOBSERVED_SHARE: f64 = 0.7;
/// Each rule is more for a person to review, and may undo another's gain.
const RULE_PENALTY: f64 = 0.25;
/// For each earlier choice that has the same rules.
const REPEAT_PENALTY: f64 = 0.6;

/// What the rules alone say of a text.
#[derive(Clone, Default)]
pub(super) struct Promise {
    /// The logarithms of the speed-ups that all of its steps promise together, and that the best does.
    all: f64,
    best: f64,
    steps: usize,
    rules: HashSet<String>,
}

impl Promise {
    /// For a text that goes on from this one.
    pub fn then(&self, next: &Candidate) -> Promise {
        let (all, steps) = (next.promise.max(1.0 / MAX_PROMISE).ln(), &next.rewrite.steps);
        let each = (all - self.all) / steps.len().saturating_sub(self.steps).max(1) as f64;
        let rules = steps.iter().map(|step| step.rule.clone()).collect();
        Promise { all, best: self.best.max(each), steps: steps.len(), rules }
    }

    /// The logarithm of a speed-up.
    pub fn gain(&self) -> f64 {
        let gain = self.best + FURTHER_STEP_WEIGHT * (self.all - self.best);
        gain.min(MAX_PROMISE.ln()) - RULE_PENALTY * self.rules.len().saturating_sub(1) as f64
    }

    /// Makes room for other rules. Two sets of rules count as alike by their Jaccard index.
    pub fn repetition(&self, earlier: &Promise) -> f64 {
        let shared = self.rules.intersection(&earlier.rules).count();
        let all = self.rules.len() + earlier.rules.len() - shared;
        REPEAT_PENALTY * shared as f64 / all.max(1) as f64
    }
}

/// What the plan adds to the promise.
pub(super) fn of_plan(default: &Plan, plan: &Plan) -> f64 {
    let cost = |plan: &Plan| plan.root.properties.cost.max(1.0);
    let fall = (cost(default) / cost(plan)).clamp(1.0 / MAX_COST_RISE, MAX_COST_FALL).ln();
    let beyond_noise = (fall.abs() - COST_NOISE.ln()).max(0.0);
    let weight = if fall > 0.0 { FALL_WEIGHT } else { -RISE_WEIGHT };
    let least = default.root.observed.map_or(MIN_UNOBSERVED_SHARE, |_| MIN_CHANGED_SHARE);
    weight * beyond_noise + changed_share(default, plan).max(least).ln()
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
