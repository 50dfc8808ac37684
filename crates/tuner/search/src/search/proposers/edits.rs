//! Single changes to the costliest parts of the leading plan.

use std::rc::Rc;

use itertools::Itertools;
use planwright_plan::action::{JoinChoice, JoinMethod, PlanAction, ScanChoice, ScanMethod};
use planwright_plan::enumerate::Set;
use planwright_plan::graph::RelationId;

use super::Scene;
use super::layout::Layout;
use super::settings::full_search;
use crate::counts::set_of;

const PARTS_EDITED: usize = 8;
const MAX_INDEXES: usize = 6;

pub(super) fn propose(scene: &mut Scene) -> Vec<PlanAction> {
    let (graph, plan) = (&scene.analysis.graph, scene.leader.plan());
    let joins = plan.joins(graph);
    let is_part =
        |set: Set| set.len() == 1 || joins.iter().any(|it| set_of(&it.relations) == Some(set));
    let charges = scene.tally.0.iter().filter(|charge| is_part(charge.relations));
    let parts = charges.map(|it| (it.relations, it.ms(&scene.prices))).into_grouping_map().sum();
    let parts = parts.into_iter().sorted_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    let mut base = scene.leader.action().clone();
    base.settings.extend(full_search(scene).settings);
    let mut actions = Vec::new();
    for (part, _) in parts.take(PARTS_EDITED) {
        let block = part.iter().next().map(|id| graph.block_of(id)).unwrap_or_default();
        let whole = set_of(&block).and_then(|_| Layout::of(plan, &joins, &block));
        let edited = whole.iter().flat_map(|whole| edit_at(scene, whole, part));
        let pinned = edited.map(|layout| layout.onto(base.clone(), graph)).collect_vec();
        actions.extend(loose_edits(scene, part).into_iter().interleave(pinned));
    }
    actions
}

/// These leave the rest of the plan to the planner.
fn loose_edits(scene: &Scene, part: Set) -> Vec<PlanAction> {
    let (graph, leader) = (&scene.analysis.graph, scene.leader.action());
    let relations = scene.counts.shape.names(part);
    let scan = |(method, index): (ScanMethod, Option<String>)| {
        let (mut action, relation) = (leader.clone(), relations[0].clone());
        action.scans.retain(|choice| choice.relation != relation);
        let indexes = Vec::from_iter(index);
        action.scans.push(ScanChoice {
            relation,
            force: Some(method),
            forbid: Vec::new(),
            indexes,
        });
        action
    };
    let join = |method: JoinMethod| {
        let (mut action, relations) = (leader.clone(), relations.clone());
        action.joins.retain(|choice| graph.set(&choice.relations) != graph.set(&relations));
        action.joins.push(JoinChoice { relations, force: Some(method), ..JoinChoice::default() });
        action
    };
    match part.only() {
        Some(id) => scans(scene, id).into_iter().map(scan).collect(),
        None => JoinMethod::ALL.map(join).to_vec(),
    }
}

fn scans(scene: &Scene, id: RelationId) -> Vec<(ScanMethod, Option<String>)> {
    let table = scene.analysis.graph.relations[id].table.as_ref();
    let Some(table) = table.filter(|table| !table.indexes.is_empty()) else { return Vec::new() };
    let known = &scene.counts.shape.facts.relations[id].indexes;
    let is_idle = |name: &&String| {
        known.iter().any(|index| index.name == **name && !index.narrows && index.class.is_none())
    };
    let indexes = table.indexes.iter().sorted_by_key(is_idle).take(MAX_INDEXES);
    let by_index = indexes.map(|index| (ScanMethod::Index, Some(index.clone())));
    ScanMethod::ALL.into_iter().map(|method| (method, None)).chain(by_index).collect()
}

/// `layout`, with each change to the scan or join of exactly `part`.
fn edit_at(scene: &Scene, layout: &Layout, part: Set) -> Vec<Layout> {
    match layout {
        _ if !layout.set().covers(part) => Vec::new(),
        &Layout::Scan { id, .. } => {
            let scan = |(method, index)| Layout::Scan { id, method: Some(method), index };
            scans(scene, id).into_iter().map(scan).collect()
        }
        Layout::Join { probe, build, .. } if layout.set() == part => rejoined(scene, probe, build),
        &Layout::Join { ref probe, ref build, method, memoize } => {
            let probes =
                edit_at(scene, probe, part).into_iter().map(|it| (Rc::new(it), build.clone()));
            let builds =
                edit_at(scene, build, part).into_iter().map(|it| (probe.clone(), Rc::new(it)));
            let join = |(probe, build)| Layout::Join { probe, build, method, memoize };
            probes.chain(builds).map(join).collect()
        }
    }
}

/// By each method either way round, and with a part of one side joined last instead.
fn rejoined(scene: &Scene, a: &Rc<Layout>, b: &Rc<Layout>) -> Vec<Layout> {
    // Another join may want another scan.
    let freed = |side: &Rc<Layout>| match **side {
        Layout::Scan { id, .. } => Rc::new(Layout::any_scan(id)),
        _ => side.clone(),
    };
    let mut layouts = Vec::new();
    for (probe, build) in [(freed(a), freed(b)), (freed(b), freed(a))] {
        layouts.extend(JoinMethod::ALL.map(|method| Layout::join(&probe, &build, Some(method))));
        let (method, memoize) = (Some(JoinMethod::NestLoop), Some(false));
        layouts.push(Layout::Join { probe: probe.clone(), build: build.clone(), method, memoize });
        let Layout::Join { probe: first, build: second, .. } = &*probe else { continue };
        for (stays, last) in [(first, second), (second, first)] {
            if scene.counts.shape.links.neighbours(stays.set()).meets(build.set()) {
                let earlier = Rc::new(Layout::join(&freed(stays), &build, None));
                layouts.push(Layout::join(&earlier, &freed(last), None));
            }
        }
    }
    layouts
}
