//! Names a statement's relations, orders its joins, and gives each a strategy.
//!
//! Afterwards a scan's alias, and each `Named` that remains, is a relation's name in the graph.

mod region;
mod search;
mod sizes;
mod steering;

use std::collections::HashMap;
use std::rc::Rc;

use itertools::Itertools;
use planwright_plan::action::{JoinTree, PlanAction};
use planwright_plan::enumerate::Set;
use planwright_plan::graph::{JoinGraph, RelationId, RelationSet, Table};
use planwright_types::{Error, Result};

use self::region::{JoinOrder, Region};
use self::search::{Search, Tree};
use self::sizes::Sizes;
pub use self::steering::SETTINGS;
use self::steering::{Settings, corrected};
use super::estimate::Estimator;
use crate::{Op, Rel, SharedId};

/// The rows that were expected of each relation, and of each join that was chosen.
pub type RowEstimates = HashMap<RelationSet, f64>;

struct Planner<'a> {
    action: &'a PlanAction,
    settings: Settings,
    graph: JoinGraph,
    blocks: usize,
    estimator: Estimator,
    expected: RowEstimates,
    shared_names: HashMap<SharedId, String>,
    /// It waits until the graph is whole, since validation names a mistake better.
    refusal: Option<Error>,
}

pub fn plan_joins(root: &mut Rel, action: &PlanAction) -> Result<(JoinGraph, RowEstimates)> {
    let mut planner = Planner {
        action,
        settings: Settings::of(action),
        graph: JoinGraph::default(),
        blocks: 0,
        estimator: Estimator::default(),
        expected: RowEstimates::new(),
        shared_names: HashMap::new(),
        refusal: None,
    };
    planner.plan(root, None, None);
    steering::check(action, &planner.graph)?;
    planner.refusal.map_or(Ok((planner.graph, planner.expected)), Err)
}

impl Planner<'_> {
    /// Gives the estimated rows. `block` is set on the way from a join down to one of its tables.
    fn plan(&mut self, rel: &mut Rel, block: Option<usize>, inside: Option<RelationId>) -> f64 {
        match &mut rel.op {
            Op::Join { .. } => return self.plan_region(rel, inside),
            Op::Named(_) => {
                *rel = rel.inputs.remove(0);
                return self.plan(rel, block, inside);
            }
            Op::Scan { table, alias, .. } => {
                let block = block.unwrap_or_else(|| self.new_block());
                let table = Table { name: table.name.clone(), indexes: Vec::new() };
                let id = self.graph.add(alias, block, inside, Some(table));
                alias.clone_from(&self.graph.relations[id].name);
                let rows = self.estimator.rows(rel, &[]);
                return self.expect(id, rows);
            }
            Op::With { id, name, .. } => drop(self.shared_names.insert(*id, name.clone())),
            _ => {}
        }
        let mut rows = Vec::new();
        for input in &mut rel.inputs {
            rows.push(self.plan(input, block, inside));
            if let [first] = rows[..] {
                self.estimator.note_first_input(&rel.op, input, first);
            }
        }
        self.estimator.rows(rel, &rows)
    }

    fn new_block(&mut self) -> usize {
        self.blocks += 1;
        self.blocks - 1
    }

    fn expect(&mut self, id: RelationId, rows: f64) -> f64 {
        let name = std::slice::from_ref(&self.graph.relations[id].name);
        let correction = self.action.row_corrections.iter().find(|it| it.relations == name);
        let rows = correction.map_or(rows, |correction| corrected(rows, correction));
        self.expected.insert(RelationSet::from([id]), rows);
        rows
    }

    /// An input that only filters and projects a table is that table.
    fn plan_input(&mut self, input: &mut Rel, block: usize, inside: Option<RelationId>) -> f64 {
        let mut core = &*input;
        while matches!(core.op, Op::Project(_) | Op::Filter(_)) {
            core = &core.inputs[0];
        }
        let alias = match &core.op {
            Op::Scan { .. } => return self.plan(input, Some(block), inside),
            Op::Named(name) => name,
            Op::Read { id, .. } => self.shared_names.get(id).map_or("recursion", String::as_str),
            Op::Values { .. } => "values",
            Op::Series { .. } => "series",
            _ => "subquery",
        };
        let id = self.graph.add(alias, block, inside, None);
        let rows = self.plan(input, None, Some(id));
        *input = input.take().then(Op::Named(self.graph.relations[id].name.clone()));
        self.expect(id, rows)
    }

    fn plan_region(&mut self, join: &mut Rel, inside: Option<RelationId>) -> f64 {
        let columns = join.columns();
        let (mut region, written) = Region::new(join.take());
        let block = self.new_block();
        let (mut ids, mut rows) = (Vec::new(), Vec::new());
        for input in &mut region.inputs {
            ids.push(self.graph.relations.len());
            rows.push(self.plan_input(input, block, inside));
        }
        for (a, b) in region
            .links()
            .unique()
            .flat_map(|set| set.iter().collect_vec().into_iter().tuple_combinations())
        {
            self.graph.connect(ids[a], ids[b]);
        }
        let names = ids.iter().map(|&id| self.graph.relations[id].name.as_str()).collect_vec();
        let sizes = Sizes::new(&region, &rows, &self.estimator);
        let tree = match self.choose(&region, sizes, &written, &names) {
            Ok(tree) => tree,
            Err(refusal) => {
                self.refusal.get_or_insert(refusal);
                *join = super::terms::no_rows(columns);
                return 1.0;
            }
        };
        let mut pending = vec![&tree];
        while let Some(tree) = pending.pop() {
            if let Some((probe, build, _)) = &tree.join {
                self.expected.insert(tree.set.iter().map(|at| ids[at]).collect(), tree.size.rows);
                pending.extend([probe, build]);
            }
        }
        let mut inputs = std::mem::take(&mut region.inputs);
        *join = region.assemble(&tree, &mut inputs).select(&columns);
        tree.size.rows
    }

    fn choose(
        &self,
        region: &Region,
        mut sizes: Sizes,
        written: &JoinOrder,
        names: &[&str],
    ) -> Result<Rc<Tree>> {
        let set_of = |relations: &[String]| -> Option<Set> {
            let inputs = relations.iter().map(|name| names.iter().position(|it| it == name));
            inputs.collect::<Option<Set>>().filter(|set| set.len() > 1)
        };
        let PlanAction { leading, joins, row_corrections, .. } = self.action;
        sizes.correct(
            row_corrections.iter().filter_map(|it| Some((set_of(&it.relations)?, it))).collect(),
        );
        let choices = joins.iter().filter_map(|it| Some((set_of(&it.relations)?, it))).collect();
        let mut search = Search::new(region, sizes, choices, &self.settings);
        let is_whole = |tree: &&JoinTree| tree.leaves().iter().sorted().eq(names.iter().sorted());
        let tree = match leading.iter().find(is_whole).and_then(|tree| shape_of(tree, names)) {
            Some(shape) => search.follow(&shape, true),
            None if self.settings.join_collapse_limit == 1 => search.follow(written, false),
            None if names.len() > self.settings.join_collapse_limit => search.greedy(),
            None => search.exhaustive(),
        };
        tree.ok_or_else(|| {
            Error::invalid(
                format!("{} cannot be joined as the action asks", names.join(", ")),
                "ask for hash only on an equality, and merge only on an inner join's; join the \
                 right side of an outer, semi or anti join alone, after the relations in its ON",
            )
        })
    }
}

fn shape_of(tree: &JoinTree, names: &[&str]) -> Option<JoinOrder> {
    match tree {
        JoinTree::Relation(name) => names.iter().position(|it| it == name).map(JoinOrder::Input),
        JoinTree::Join { probe, build } => Some(JoinOrder::Join(
            Box::new(shape_of(probe, names)?),
            Box::new(shape_of(build, names)?),
        )),
    }
}
