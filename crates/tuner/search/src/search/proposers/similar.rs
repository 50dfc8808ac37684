//! The plans that won for earlier statements on the same tables.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use itertools::Itertools;
use planwright_plan::action::PlanAction;
use planwright_plan::graph::{JoinGraph, RelationId};
use planwright_proof::episode::Planned;

use super::Context;
use super::block_plan::BlockPlan;
use super::settings::full_search;
use crate::counts::set_of;

/// The latest winners that are kept for one set of tables. A guess.
const KEPT: usize = 4;

/// By the names of a block's tables. A plan names each relation by its place among those.
#[derive(Default)]
pub(in crate::search) struct Winners(HashMap<Vec<String>, VecDeque<BlockPlan>>);

impl Winners {
    pub fn add(&mut self, graph: &JoinGraph, won: &Planned) {
        let joins = won.plan().joins(graph);
        for (tables, ids) in blocks(graph) {
            let Some(plan) = BlockPlan::of(won.plan(), &joins, &ids.iter().copied().collect())
            else {
                continue;
            };
            let plan = renumbered(&plan, &|id| ids.iter().position(|it| *it == id).unwrap_or(0));
            let kept = self.0.entry(tables).or_default();
            kept.retain(|old| *old != plan);
            kept.push_front(plan);
            kept.truncate(KEPT);
        }
    }
}

pub(super) fn propose(context: &mut Context) -> Vec<PlanAction> {
    let (graph, base) = (&context.analysis.graph, full_search(context));
    let mut actions = Vec::new();
    for (tables, ids) in blocks(graph) {
        let won = context.winners.0.get(&tables).into_iter().flatten();
        actions.extend(won.map(|it| renumbered(it, &|place| ids[place]).onto(base.clone(), graph)));
    }
    actions
}

/// Each block's table names and relations, in the order of the names.
fn blocks(graph: &JoinGraph) -> Vec<(Vec<String>, Vec<RelationId>)> {
    let name = |id: RelationId| graph.relations[id].table.as_ref().map(|it| it.name.clone());
    let blocks = (0..graph.relations.len()).map(|id| graph.block_of(id)).unique();
    let blocks = blocks.filter(|block| set_of(block).is_some());
    let named = |id| (name(id).unwrap_or_default(), id);
    blocks.map(|block| block.into_iter().map(named).sorted().unzip()).collect()
}

fn renumbered(plan: &BlockPlan, new: &dyn Fn(usize) -> usize) -> BlockPlan {
    match plan.clone() {
        BlockPlan::Scan { id, method, index } => BlockPlan::Scan { id: new(id), method, index },
        BlockPlan::Join { probe, build, method, memoize } => {
            let [probe, build] = [probe, build].map(|side| Rc::new(renumbered(&side, new)));
            BlockPlan::Join { probe, build, method, memoize }
        }
    }
}
