//! Single changes to the costliest parts of the leading plan.

use std::rc::Rc;

use itertools::Itertools;
use planwright_plan::action::{JoinChoice, JoinMethod, PlanAction, ScanChoice, ScanMethod};
use planwright_plan::enumerate::Set;
use planwright_plan::graph::RelationId;

use super::Context;
use super::block_plan::BlockPlan;
use super::settings::full_search;
use crate::counts::set_of;

/// Each edit costs an explain, so only the costliest scans and joins are edited. A guess.
const PARTS_EDITED: usize = 8;
/// For one table, those on a filter or a join key first. A guess.
const MAX_INDEXES: usize = 6;

pub(super) fn propose(context: &mut Context) -> Vec<PlanAction> {
    let (graph, plan) = (&context.analysis.graph, context.leader.plan());
    let joins = plan.joins(graph);
    let is_part =
        |set: Set| set.len() == 1 || joins.iter().any(|it| set_of(&it.relations) == Some(set));
    let terms = context.cost.terms.iter().filter(|term| is_part(term.operator.relations));
    let parts =
        terms.map(|it| (it.operator.relations, it.ms(&context.prices))).into_grouping_map().sum();
    let parts = parts.into_iter().sorted_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    let mut base = context.leader.action().clone();
    base.settings.extend(full_search(context).settings);
    let mut actions = Vec::new();
    for (part, _) in parts.take(PARTS_EDITED) {
        let block = part.iter().next().map(|id| graph.block_of(id)).unwrap_or_default();
        let whole = set_of(&block).and_then(|_| BlockPlan::of(plan, &joins, &block));
        let edited = whole.iter().flat_map(|whole| edit_at(context, whole, part));
        let pinned = edited.map(|plan| plan.onto(base.clone(), graph)).collect_vec();
        actions.extend(loose_edits(context, part).into_iter().interleave(pinned));
    }
    actions
}

/// These leave the rest of the plan to the planner.
fn loose_edits(context: &Context, part: Set) -> Vec<PlanAction> {
    let (graph, leader) = (&context.analysis.graph, context.leader.action());
    let relations = context.counts.query.names(part);
    let scan = |(method, index): (ScanMethod, Option<String>)| {
        let (mut action, relation) = (leader.clone(), relations[0].clone());
        action.scans.retain(|choice| choice.relation != relation);
        let (force, indexes) = (Some(method), Vec::from_iter(index));
        action.scans.push(ScanChoice { relation, force, indexes, forbid: Vec::new() });
        action
    };
    let join = |method: JoinMethod| {
        let (mut action, relations) = (leader.clone(), relations.clone());
        action.joins.retain(|choice| graph.set(&choice.relations) != graph.set(&relations));
        action.joins.push(JoinChoice { relations, force: Some(method), ..JoinChoice::default() });
        action
    };
    match part.only() {
        Some(id) => scans(context, id).into_iter().map(scan).collect(),
        None => JoinMethod::ALL.map(join).to_vec(),
    }
}

fn scans(context: &Context, id: RelationId) -> Vec<(ScanMethod, Option<String>)> {
    let table = context.analysis.graph.relations[id].table.as_ref();
    let Some(table) = table.filter(|table| !table.indexes.is_empty()) else { return Vec::new() };
    let known = &context.counts.query.facts.relations[id].indexes;
    let is_idle = |name: &&String| {
        known.iter().any(|index| index.name == **name && !index.narrows && index.class.is_none())
    };
    let indexes = table.indexes.iter().sorted_by_key(is_idle).take(MAX_INDEXES);
    let by_index = indexes.map(|index| (ScanMethod::Index, Some(index.clone())));
    ScanMethod::ALL.into_iter().map(|method| (method, None)).chain(by_index).collect()
}

/// `plan`, with each change to the scan or join of exactly `part`.
fn edit_at(context: &Context, plan: &BlockPlan, part: Set) -> Vec<BlockPlan> {
    match plan {
        _ if !plan.set().covers(part) => Vec::new(),
        &BlockPlan::Scan { id, .. } => {
            let scan = |(method, index)| BlockPlan::Scan { id, method: Some(method), index };
            scans(context, id).into_iter().map(scan).collect()
        }
        BlockPlan::Join { probe, build, .. } if plan.set() == part => {
            rejoined(context, probe, build)
        }
        &BlockPlan::Join { ref probe, ref build, method, memoize } => {
            let probes =
                edit_at(context, probe, part).into_iter().map(|it| (Rc::new(it), build.clone()));
            let builds =
                edit_at(context, build, part).into_iter().map(|it| (probe.clone(), Rc::new(it)));
            let join = |(probe, build)| BlockPlan::Join { probe, build, method, memoize };
            probes.chain(builds).map(join).collect()
        }
    }
}

/// By each method either way round, and with a part of one side joined last instead.
fn rejoined(context: &Context, a: &Rc<BlockPlan>, b: &Rc<BlockPlan>) -> Vec<BlockPlan> {
    // Another join may want another scan.
    let freed = |side: &Rc<BlockPlan>| match **side {
        BlockPlan::Scan { id, .. } => Rc::new(BlockPlan::any_scan(id)),
        _ => side.clone(),
    };
    let mut plans = Vec::new();
    for (probe, build) in [(freed(a), freed(b)), (freed(b), freed(a))] {
        plans.extend(JoinMethod::ALL.map(|method| BlockPlan::join(&probe, &build, Some(method))));
        let (method, memoize) = (Some(JoinMethod::NestLoop), Some(false));
        plans.push(BlockPlan::Join { probe: probe.clone(), build: build.clone(), method, memoize });
        let BlockPlan::Join { probe: first, build: second, .. } = &*probe else { continue };
        for (stays, last) in [(first, second), (second, first)] {
            if context.counts.query.links.neighbours(stays.set()).meets(build.set()) {
                let earlier = Rc::new(BlockPlan::join(&freed(stays), &build, None));
                plans.push(BlockPlan::join(&earlier, &freed(last), None));
            }
        }
    }
    plans
}
