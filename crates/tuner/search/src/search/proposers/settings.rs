//! Planner settings. They need no aliases, so they suit any statement.

use itertools::Itertools;
use planwright_plan::action::PlanAction;
use planwright_plan::settings::Knob;

use super::Context;

pub(super) const JOINS: [Knob; 3] = [Knob::NestedLoop, Knob::HashJoin, Knob::MergeJoin];
const SCANS: [Knob; 3] = [Knob::IndexScan, Knob::SeqScan, Knob::IndexOnlyScan];
const RARER: [Knob; 7] = [
    Knob::Jit,
    Knob::Memoize,
    Knob::Materialize,
    Knob::BitmapScan,
    Knob::HashAggregate,
    Knob::Sort,
    Knob::IncrementalSort,
];
/// The server's full search takes at least this long for each pair of sets that it joins.
const MS_PER_PAIR: f64 = 0.004;
/// More can cost the server gigabytes.
const MAX_PAIRS: f64 = 300_000.0;
/// The usual advice for data in memory: a random page costs about as much as the next one.
pub(super) const CACHED_PAGE_COST: f64 = 1.1;
/// Above this share of the time, less planning can be the whole gain.
const PLANNING_SHARE: f64 = 0.25;
/// For a statement whose joins are not known: the most that stay under the usual genetic threshold.
const UNKNOWN_RELATIONS: usize = 11;
/// The most that an action may ask for.
const MAX_COLLAPSE_LIMIT: usize = 100;

pub(super) fn propose(context: &mut Context) -> Vec<PlanAction> {
    let (leader, mut actions) = (context.leader.action(), Vec::new());
    if context.is_first {
        actions.extend([full_search(context), collapsed(context)]);
    }
    actions.push(cached(leader));
    actions.extend(JOINS.iter().chain(&SCANS).chain(&RARER).map(|&knob| off(leader, &[knob])));
    actions.extend(context.allow_parallel.then(|| leader.clone().with(Knob::MaxWorkers, 0.0)));
    if context.leader.plan().planning_ms > PLANNING_SHARE * context.leader_ms {
        actions.insert(1, leader.clone().with(Knob::GeneticEffort, 1.0));
        actions.insert(2, leader.clone().with(Knob::JoinCollapseLimit, 1.0));
    }
    if context.is_first {
        let partial = |knobs: [Knob; 3]| knobs.into_iter().powerset().filter(|set| set.len() < 3);
        let sets = partial(JOINS).cartesian_product(partial(SCANS).collect_vec());
        let sets = sets.map(|(joins, scans)| [joins, scans].concat()).sorted_by_key(Vec::len);
        let base = full_search(context);
        actions.extend(sets.flat_map(|knobs| [off(&base, &knobs), off(&cached(&base), &knobs)]));
    }
    // The statement's own hint is another proposer's to remove.
    actions.retain(|action| *action != PlanAction::default());
    actions
}

/// Tells the planner that the data is in memory.
fn cached(base: &PlanAction) -> PlanAction {
    base.clone().with(Knob::RandomPageCost, CACHED_PAGE_COST)
}

pub(super) fn off(base: &PlanAction, knobs: &[Knob]) -> PlanAction {
    knobs.iter().fold(base.clone(), |action, &knob| action.with(knob, false))
}

/// Lets the planner see the join orders that its collapse limits hide.
fn collapsed(context: &Context) -> PlanAction {
    let relations = match context.analysis.graph.largest_block() {
        0 => UNKNOWN_RELATIONS,
        relations => relations.min(MAX_COLLAPSE_LIMIT),
    };
    let low =
        |&knob: &Knob| context.abilities.value(knob).is_some_and(|limit| limit < relations as f64);
    let knobs = [Knob::JoinCollapseLimit, Knob::FromCollapseLimit].into_iter().filter(low);
    knobs.fold(PlanAction::default(), |action, knob| action.with(knob, relations as f64))
}

/// Whether the planner's genetic search, which follows no hint on a join, takes the largest block.
pub(super) fn is_genetic(context: &Context) -> bool {
    let threshold = context.abilities.value(Knob::GeneticThreshold);
    threshold.is_some_and(|threshold| threshold <= context.analysis.graph.largest_block() as f64)
}

/// The settings under which any join order can be asked for. Empty if planning under them would
/// take longer than the leader runs.
pub(super) fn full_search(context: &Context) -> PlanAction {
    if !is_genetic(context) {
        return collapsed(context);
    }
    let max_pairs = (context.leader_ms / MS_PER_PAIR).min(MAX_PAIRS) as usize;
    let query = &context.counts.query;
    let is_whole = query.links.inputs().len() == query.graph.relations.len();
    match is_whole && !context.needs_genetic && query.links.count_pairs(max_pairs).is_some() {
        true => collapsed(context).with(Knob::GeneticSearch, false),
        false => PlanAction::default(),
    }
}
