//! Planner settings. They need no aliases, so they suit any statement.

use itertools::Itertools;
use planwright_plan::action::PlanAction;
use planwright_proof::workers::WORKERS_SETTING;

use super::Scene;

pub(super) const JOINS: [&str; 3] = ["enable_nestloop", "enable_hashjoin", "enable_mergejoin"];
const SCANS: [&str; 3] = ["enable_indexscan", "enable_seqscan", "enable_indexonlyscan"];
const RARER: [&str; 7] = [
    "jit",
    "enable_memoize",
    "enable_material",
    "enable_bitmapscan",
    "enable_hashagg",
    "enable_sort",
    "enable_incremental_sort",
];
/// The server's full search takes at least this long for each pair of sets that it joins.
const MS_PER_PAIR: f64 = 0.004;
/// More can cost the server gigabytes.
const MAX_PAIRS: f64 = 300_000.0;
/// For a statement whose joins are not known.
const UNKNOWN_RELATIONS: usize = 11;

pub(super) fn propose(scene: &mut Scene) -> Vec<PlanAction> {
    let (leader, mut actions) = (scene.leader.action(), Vec::new());
    if scene.is_first {
        actions.extend([full_search(scene), collapsed(scene)]);
    }
    actions.push(cached(leader));
    actions.extend(JOINS.iter().chain(&SCANS).chain(&RARER).map(|name| off(leader, &[name])));
    actions.extend(scene.allow_parallel.then(|| leader.clone().with_setting(WORKERS_SETTING, 0.0)));
    // Where planning is most of the time, less of it is the gain.
    if scene.leader.plan().planning_ms > scene.leader_ms / 4.0 {
        actions.insert(1, leader.clone().with_setting("geqo_effort", 1.0));
        actions.insert(2, leader.clone().with_setting("join_collapse_limit", 1.0));
    }
    if scene.is_first {
        let partial =
            |names: [&'static str; 3]| names.into_iter().powerset().filter(|set| set.len() < 3);
        let sets = partial(JOINS).cartesian_product(partial(SCANS).collect_vec());
        let sets = sets.map(|(joins, scans)| [joins, scans].concat()).sorted_by_key(Vec::len);
        let base = full_search(scene);
        actions.extend(sets.flat_map(|names| [off(&base, &names), off(&cached(&base), &names)]));
    }
    // The statement's own hint is another proposer's to remove.
    actions.retain(|action| *action != PlanAction::default());
    actions
}

/// Tells the planner that the data is in memory.
fn cached(base: &PlanAction) -> PlanAction {
    base.clone().with_setting("random_page_cost", 1.1)
}

pub(super) fn off(base: &PlanAction, names: &[&str]) -> PlanAction {
    names.iter().fold(base.clone(), |action, name| action.with_setting(name, false))
}

fn current(scene: &Scene, name: &str) -> Option<usize> {
    scene.analysis.settings.get(name).and_then(|value| value.parse().ok())
}

/// Lets the planner see the join orders that its collapse limits hide.
fn collapsed(scene: &Scene) -> PlanAction {
    let relations = match scene.analysis.graph.largest_block() {
        0 => UNKNOWN_RELATIONS,
        relations => relations.min(100),
    };
    let low = |name: &&str| current(scene, name).is_some_and(|limit| limit < relations);
    let names = ["join_collapse_limit", "from_collapse_limit"].into_iter().filter(low);
    names.fold(PlanAction::default(), |action, name| action.with_setting(name, relations as f64))
}

/// Whether the planner's genetic search, which follows no hint on a join, takes the largest block.
pub(super) fn is_genetic(scene: &Scene) -> bool {
    let threshold = current(scene, "geqo_threshold");
    threshold.is_some_and(|threshold| threshold <= scene.analysis.graph.largest_block())
}

/// The settings under which any join order can be asked for. Empty if planning under them would
/// take longer than the leader runs.
pub(super) fn full_search(scene: &Scene) -> PlanAction {
    if !is_genetic(scene) {
        return collapsed(scene);
    }
    let most = (scene.leader_ms / MS_PER_PAIR).min(MAX_PAIRS) as usize;
    let shape = &scene.counts.shape;
    let is_whole = shape.links.inputs().len() == shape.graph.relations.len();
    match is_whole && !scene.needs_genetic && shape.links.count_pairs(most).is_some() {
        true => collapsed(scene).with_setting("geqo", false),
        false => PlanAction::default(),
    }
}
