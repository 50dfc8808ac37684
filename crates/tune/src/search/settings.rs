//! Candidates made of planner settings. They need no aliases, so they suit any statement.

use itertools::Itertools;
use planwright_plan::action::PlanAction;
use planwright_plan::backend::Analysis;

const JOINS: [&str; 3] = ["enable_nestloop", "enable_hashjoin", "enable_mergejoin"];
const SCANS: [&str; 3] = ["enable_indexscan", "enable_seqscan", "enable_indexonlyscan"];
const RARER: [&str; 6] = [
    "enable_memoize",
    "enable_material",
    "enable_bitmapscan",
    "enable_hashagg",
    "enable_sort",
    "enable_incremental_sort",
];
/// An exhaustive search of more relations can cost the server seconds and gigabytes.
const MOST_EXHAUSTIVE: usize = 14;

/// Lets the planner see join orders that its collapse limits or its genetic search hide.
pub(super) fn wider_join_search(analysis: &Analysis) -> Vec<PlanAction> {
    let relations = analysis.graph.largest_block();
    let unknown = relations == 0;
    let current = |name: &str| analysis.settings.get(name).and_then(|value| value.parse().ok());
    let wanted = if unknown { MOST_EXHAUSTIVE } else { relations.min(100) };
    let mut collapsed = PlanAction::default();
    for name in ["join_collapse_limit", "from_collapse_limit"] {
        if current(name).is_some_and(|limit: usize| limit < wanted) {
            collapsed = collapsed.with_setting(name, wanted as f64);
        }
    }
    let genetic = current("geqo_threshold").is_some_and(|threshold| threshold <= relations);
    let exhaustive = (genetic && relations <= MOST_EXHAUSTIVE)
        .then(|| collapsed.clone().with_setting("geqo", false));
    [Some(collapsed), exhaustive].into_iter().flatten().filter(|a| !a.settings.is_empty()).collect()
}

/// `base` with each of the single changes that most often help.
pub(super) fn likeliest(base: &PlanAction) -> Vec<PlanAction> {
    let mut actions = vec![base.clone().with_setting("random_page_cost", 1.1)];
    actions.extend(["jit"].iter().chain(&JOINS).chain(&SCANS[..2]).map(|name| off(base, &[name])));
    actions
}

pub(super) fn rarer(base: &PlanAction) -> Vec<PlanAction> {
    let mut actions = RARER.map(|name| off(base, &[name])).to_vec();
    actions.push(base.clone().with_setting("max_parallel_workers_per_gather", 0.0));
    actions
}

/// `base` with every set of switches that leaves a way to join and to scan, the smallest first.
pub(super) fn switch_sets(base: &PlanAction) -> Vec<PlanAction> {
    let partial =
        |names: [&'static str; 3]| names.into_iter().powerset().filter(|set| set.len() < 3);
    let sets = partial(JOINS).cartesian_product(partial(SCANS).collect_vec());
    let sets = sets.map(|(joins, scans)| [joins, scans].concat()).sorted_by_key(Vec::len);
    sets.map(|names| off(base, &names)).collect()
}

fn off(base: &PlanAction, names: &[&str]) -> PlanAction {
    names.iter().fold(base.clone(), |action, name| action.with_setting(name, false))
}
