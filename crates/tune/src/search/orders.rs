//! Join orders that start from a relation which turned out small, and follow its predicates.
//!
//! No hint can correct a scan's estimate, so the planner never finds these from feedback alone.

use itertools::Itertools;
use planwright_plan::action::{JoinChoice, JoinMethod, JoinTree, PlanAction};
use planwright_plan::graph::{JoinGraph, RelationId, RelationSet};
use planwright_plan::tree::Plan;

use crate::TuneError;
use crate::episode::Episode;

const STARTS: usize = 2;

pub(super) fn reorder_leader(episode: &mut Episode) -> Result<(), TuneError> {
    if episode.is_spent() {
        return Ok(());
    }
    let graph = episode.analysis().graph.clone();
    let wider = super::settings::wider_join_search(episode.analysis()).pop().unwrap_or_default();
    let Some(plan) = episode.observe(episode.best())? else { return Ok(()) };
    let costliest = plan.costliest_nodes().into_iter().find_map(|node| node.as_join(&graph));
    let Some(&inside) = costliest.as_ref().and_then(|join| join.relations.first()) else {
        return Ok(());
    };
    let by_selectivity = graph
        .block_of(inside)
        .into_iter()
        .sorted_by(|&a, &b| share_kept(plan, a).total_cmp(&share_kept(plan, b)))
        .collect_vec();
    let orders =
        by_selectivity.iter().take(STARTS).map(|&start| grow(&graph, start, &by_selectivity));
    let actions = orders.map(|order| joined_in(&graph, &order, wider.clone())).collect_vec();
    super::offer(episode, "order", actions)
}

/// The share of a relation's rows that passed its filter.
fn share_kept(plan: &Plan, relation: RelationId) -> f64 {
    let scans = plan.nodes().filter(|node| node.relation == Some(relation));
    let (kept, dropped) = scans
        .filter_map(|node| node.observed)
        .fold((1.0, 0.0), |sum, seen| (sum.0 + seen.rows, sum.1 + seen.rows_filtered));
    kept / (kept + dropped)
}

/// From `start`, keeps adding the first of `preferred` that a predicate reaches.
fn grow(graph: &JoinGraph, start: RelationId, preferred: &[RelationId]) -> Vec<RelationId> {
    let mut order = vec![start];
    loop {
        let joined: RelationSet = order.iter().copied().collect();
        let neighbours = graph.neighbours(&joined);
        let rest = preferred.iter().filter(|id| !joined.contains(id));
        match rest.min_by_key(|id| !neighbours.contains(id)) {
            Some(&next) => order.push(next),
            None => return order,
        }
    }
}

/// Each relation is looked up in its index. Without indexes, it probes a hash of the rows so far.
fn joined_in(graph: &JoinGraph, order: &[RelationId], mut action: PlanAction) -> PlanAction {
    let has_index = |&id: &RelationId| {
        graph.relations[id].table.as_ref().is_some_and(|it| !it.indexes.is_empty())
    };
    let method = if order.iter().any(has_index) { JoinMethod::NestLoop } else { JoinMethod::Hash };
    let names = order.iter().map(|&id| graph.relations[id].name.clone()).collect_vec();
    action.leading.extend(names.iter().cloned().map(JoinTree::Relation).reduce(|so_far, next| {
        match method {
            JoinMethod::Hash => JoinTree::join(next, so_far),
            _ => JoinTree::join(so_far, next),
        }
    }));
    action.joins.extend((2..=names.len()).map(|joined| JoinChoice {
        relations: names[..joined].to_vec(),
        force: Some(method),
        ..JoinChoice::default()
    }));
    action
}
