//! Small changes to the costliest nodes of the leading plan.

use planwright_plan::action::{
    JoinChoice, JoinMethod, JoinTree, PlanAction, ScanChoice, ScanMethod,
};
use planwright_plan::graph::{JoinGraph, RelationSet};
use planwright_plan::tree::{Join, Kind, Node, Plan};

use crate::TuneError;
use crate::episode::{Episode, Evaluation};

const NODES_EDITED: usize = 2;
const MOST_INDEXES: usize = 6;

/// Ways to ask for one change, the shortest first. The next is tried if the plan evades it.
type Edit = Vec<PlanAction>;

pub(super) fn edit_leader(episode: &mut Episode) -> Result<(), TuneError> {
    if episode.is_spent() {
        return Ok(());
    }
    let (graph, base) = (episode.analysis().graph.clone(), super::leader(episode));
    let Some(plan) = episode.observe(episode.best())? else { return Ok(()) };
    let by_node = plan.costliest_nodes().into_iter().map(|node| match node.as_join(&graph) {
        Some(join) => join_edits(&graph, plan, &base, &join),
        None => scan_edits(&graph, &base, node),
    });
    let edits: Vec<Edit> =
        by_node.filter(|edits| !edits.is_empty()).take(NODES_EDITED).flatten().collect();
    for edit in edits {
        for action in edit {
            match episode.evaluate("edit", &action)? {
                Evaluation::Planned { unmet, .. } if !unmet.is_empty() => {}
                _ => break,
            }
        }
    }
    Ok(())
}

fn join_edits(graph: &JoinGraph, plan: &Plan, base: &PlanAction, join: &Join) -> Vec<Edit> {
    let block = join.relations.first().map(|&id| graph.block_of(id)).unwrap_or_default();
    let tree = plan.join_tree(graph, &block);
    let forcing = |method: JoinMethod, memoize: Option<bool>| {
        let mut action = base.clone();
        action.joins.retain(|choice| graph.set(&choice.relations) != join.relations);
        let relations = graph.names(&join.relations);
        action.joins.push(JoinChoice {
            relations,
            force: Some(method),
            forbid: Vec::new(),
            memoize,
        });
        action
    };
    let pinned = |mut action: PlanAction, tree: JoinTree| {
        action.leading.retain(|old| graph.set(&old.leaves()) != block);
        action.leading.push(tree);
        action
    };
    let other_methods = JoinMethod::ALL.into_iter().filter(|&method| method != join.method);
    let mut actions: Vec<PlanAction> = other_methods.map(|method| forcing(method, None)).collect();
    actions.extend(join.memoizes().then(|| forcing(JoinMethod::NestLoop, Some(false))));
    let with_fallback = |action: PlanAction| {
        let fallback = tree.clone().map(|tree| pinned(action.clone(), tree));
        std::iter::once(action).chain(fallback).collect()
    };
    let mut edits: Vec<Edit> = actions.into_iter().map(with_fallback).collect();
    if let Some(tree) = &tree {
        let swapped = swap_sides(graph, tree, &join.relations);
        let methods = [JoinMethod::Hash, JoinMethod::NestLoop];
        edits.extend(methods.map(|method| vec![pinned(forcing(method, None), swapped.clone())]));
    }
    edits
}

fn swap_sides(graph: &JoinGraph, tree: &JoinTree, at: &RelationSet) -> JoinTree {
    match tree {
        JoinTree::Relation(_) => tree.clone(),
        JoinTree::Join { probe, build } if graph.set(&tree.leaves()) == *at => {
            JoinTree::Join { probe: build.clone(), build: probe.clone() }
        }
        JoinTree::Join { probe, build } => {
            JoinTree::join(swap_sides(graph, probe, at), swap_sides(graph, build, at))
        }
    }
}

fn scan_edits(graph: &JoinGraph, base: &PlanAction, node: &Node) -> Vec<Edit> {
    let (Kind::Scan { method, indexes: used }, Some(id)) = (&node.kind, node.relation) else {
        return Vec::new();
    };
    let relation = &graph.relations[id];
    let Some(table) = relation.table.as_ref().filter(|table| !table.indexes.is_empty()) else {
        return Vec::new();
    };
    let forcing = |method: ScanMethod, indexes: Vec<String>| {
        let mut action = base.clone();
        action.scans.retain(|choice| choice.relation != relation.name);
        let relation = relation.name.clone();
        action.scans.push(ScanChoice {
            relation,
            force: Some(method),
            forbid: Vec::new(),
            indexes,
        });
        vec![action]
    };
    let other_methods = ScanMethod::ALL.into_iter().filter(|other| other != method);
    let mut edits: Vec<Edit> = other_methods.map(|other| forcing(other, Vec::new())).collect();
    if !used.is_empty() {
        let others = table.indexes.iter().filter(|index| !used.contains(index)).take(MOST_INDEXES);
        edits.extend(others.map(|index| forcing(ScanMethod::Index, vec![index.clone()])));
    }
    edits
}
