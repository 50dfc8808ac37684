//! A whole plan for one query block, in a form that can be changed and then asked for.

use std::rc::Rc;

use planwright_plan::action::{
    JoinChoice, JoinMethod, JoinTree, PlanAction, ScanChoice, ScanMethod,
};
use planwright_plan::enumerate::Set;
use planwright_plan::graph::{JoinGraph, RelationId, RelationSet};
use planwright_plan::tree::{Join, Plan};

#[derive(Debug, Clone, PartialEq)]
pub(super) enum BlockPlan {
    /// Without a method, the planner picks one.
    Scan { id: RelationId, method: Option<ScanMethod>, index: Option<String> },
    Join {
        probe: Rc<BlockPlan>,
        build: Rc<BlockPlan>,
        method: Option<JoinMethod>,
        memoize: Option<bool>,
    },
}

impl BlockPlan {
    pub fn any_scan(id: RelationId) -> BlockPlan {
        BlockPlan::Scan { id, method: None, index: None }
    }

    pub fn join(
        probe: &Rc<BlockPlan>,
        build: &Rc<BlockPlan>,
        method: Option<JoinMethod>,
    ) -> BlockPlan {
        BlockPlan::Join { probe: probe.clone(), build: build.clone(), method, memoize: None }
    }

    /// How the plan joins exactly these relations, if it does.
    pub fn of(plan: &Plan, joins: &[Join], relations: &RelationSet) -> Option<BlockPlan> {
        if let (1, Some(&id)) = (relations.len(), relations.first()) {
            let (method, indexes) = plan.scans(id).next().unzip();
            let index = indexes.filter(|it| it.len() == 1).map(|it| it[0].clone());
            return Some(BlockPlan::Scan { id, method, index });
        }
        let join = joins.iter().find(|join| join.relations == *relations)?;
        Some(BlockPlan::Join {
            probe: Rc::new(BlockPlan::of(plan, joins, &join.probe)?),
            build: Rc::new(BlockPlan::of(plan, joins, &join.build)?),
            method: Some(join.method),
            memoize: (join.method == JoinMethod::NestLoop).then(|| join.memoizes()),
        })
    }

    pub fn set(&self) -> Set {
        match self {
            BlockPlan::Scan { id, .. } => Set::of(*id),
            BlockPlan::Join { probe, build, .. } => probe.set() | build.set(),
        }
    }

    /// The two sides of each join.
    pub fn joins(&self) -> Vec<(Set, Set)> {
        match self {
            BlockPlan::Scan { .. } => Vec::new(),
            BlockPlan::Join { probe, build, .. } => {
                [probe.joins(), build.joins(), vec![(probe.set(), build.set())]].concat()
            }
        }
    }

    /// `base`, with this in place of what it says about the block.
    pub fn onto(&self, mut base: PlanAction, graph: &JoinGraph) -> PlanAction {
        let block = graph.names(&self.set().iter().collect());
        let is_elsewhere = |names: &[String]| names.iter().all(|name| !block.contains(name));
        base.leading
            .retain(|tree| tree.leaves().iter().all(|leaf| !block.iter().any(|it| it == leaf)));
        base.joins.retain(|join| is_elsewhere(&join.relations));
        base.scans.retain(|scan| !block.contains(&scan.relation));
        let tree = self.write(graph, &mut base);
        base.leading.extend((block.len() > 1).then_some(tree));
        base
    }

    fn write(&self, graph: &JoinGraph, action: &mut PlanAction) -> JoinTree {
        match self {
            BlockPlan::Scan { id, method, index } => {
                let relation = &graph.relations[*id];
                let has_choice = relation.table.as_ref().is_some_and(|it| !it.indexes.is_empty());
                // A scan hint would reach every relation with the alias.
                let duplicates =
                    graph.relations.iter().filter(|it| it.alias == relation.alias).count();
                if method.is_some() && has_choice && duplicates == 1 {
                    action.scans.push(ScanChoice {
                        relation: relation.name.clone(),
                        force: *method,
                        forbid: Vec::new(),
                        indexes: index.iter().cloned().collect(),
                    });
                }
                JoinTree::Relation(relation.name.clone())
            }
            BlockPlan::Join { probe, build, method, memoize } => {
                let tree = JoinTree::join(probe.write(graph, action), build.write(graph, action));
                action.joins.extend(method.map(|method| JoinChoice {
                    relations: graph.names(&self.set().iter().collect()),
                    force: Some(method),
                    forbid: Vec::new(),
                    // A hint can forbid memoizing, but not force it.
                    memoize: memoize.filter(|on| !on),
                }));
                tree
            }
        }
    }
}
