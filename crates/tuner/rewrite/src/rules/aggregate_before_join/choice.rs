//! Chooses which joins to fold into grouped subqueries, by dynamic programming over sets of tables.

use std::collections::HashMap;

use itertools::Itertools;
use planwright_plan::enumerate::Set;

use super::estimates::Estimates;
use super::graph::Graph;
use crate::context::Context;

// Rough nanoseconds for a row in PostgreSQL, with its data in memory.
const SCAN: f64 = 60.0;
const INDEX_ONLY: f64 = 50.0;
const HEAP_FETCH: f64 = 200.0;
const LOOKUP: f64 = 1000.0;
const HASH: f64 = 70.0;
const OUTPUT: f64 = 40.0;
const AGGREGATE_VALUE: f64 = 30.0;
const GROUP_KEY: f64 = 50.0;
const GROUP: f64 = 200.0;

/// A subquery must leave fewer rows than it reads.
const MAX_GROUPS_SHARE: f64 = 0.8;

/// One `FROM`: some tables as they are, and grouped subqueries for the rest.
#[derive(Clone)]
pub struct Block {
    pub all: Set,
    pub tables: Set,
    pub units: Vec<Block>,
    cost: f64,
}

pub struct Choice {
    pub block: Block,
    /// The estimated speed-up.
    pub gain: f64,
}

/// The best first. No two leave the same tables at the top.
pub fn ranked(cx: &Context, graph: &Graph) -> Vec<Choice> {
    let mut chooser = Chooser { cx, graph, sizes: Estimates::new(cx, graph), best: HashMap::new() };
    let (plain, folded): (Vec<_>, Vec<_>) =
        chooser.blocks(graph.all()).into_iter().partition(|it| it.units.is_empty());
    let Some(plain) = plain.first() else { return Vec::new() };
    let folded = folded.into_iter().sorted_by(|a, b| a.cost.total_cmp(&b.cost));
    let choice = |block: Block| Choice { gain: plain.cost / block.cost, block };
    folded.unique_by(|it| it.tables).map(choice).collect()
}

struct Chooser<'a, 'c> {
    cx: &'a Context<'c>,
    graph: &'a Graph<'a>,
    sizes: Estimates<'a, 'c>,
    /// For each set, as a subquery.
    best: HashMap<Set, Option<Block>>,
}

/// Some inputs of a block, joined.
#[derive(Clone, Default)]
struct Joined {
    tables: Set,
    units: Vec<Set>,
}

impl Joined {
    fn all(&self) -> Set {
        self.units.iter().fold(self.tables, |all, &it| all | it)
    }

    fn and(&self, other: &Joined) -> Joined {
        Joined {
            tables: self.tables | other.tables,
            units: [&self.units[..], &other.units].concat(),
        }
    }
}

impl Chooser<'_, '_> {
    fn blocks(&mut self, all: Set) -> Vec<Block> {
        let (graph, mut found) = (self.graph, Vec::new());
        for tables in all.subsets().filter(|it| it.covers(graph.pinned & all)) {
            // Tables that share a join column with the block can be grouped apart, or together.
            let apart = graph.components(all - tables, |it| !it.relations.meets(tables));
            let together = graph.components(all - tables, |_| true);
            for parts in [apart, together].into_iter().dedup() {
                let Some(units) = parts.iter().map(|&it| self.unit(it)).collect::<Option<Vec<_>>>()
                else {
                    continue;
                };
                let own = self.cost(&Joined { tables, units: parts });
                let cost = own + units.iter().map(|it| it.cost).sum::<f64>();
                found.push(Block { all, tables, units, cost });
            }
        }
        found
    }

    fn unit(&mut self, all: Set) -> Option<Block> {
        if !self.best.contains_key(&all) {
            let is_useful = self.graph.may_fold(self.cx, all)
                && self.sizes.groups(all) < MAX_GROUPS_SHARE * self.sizes.joining_rows(all);
            let blocks = if is_useful { self.blocks(all) } else { Vec::new() };
            self.best.insert(all, blocks.into_iter().min_by(|a, b| a.cost.total_cmp(&b.cost)));
        }
        self.best[&all].clone()
    }

    /// Joins the inputs greedily from the smallest, and groups the result.
    fn cost(&mut self, block: &Joined) -> f64 {
        let tables =
            block.tables.iter().map(|at| Joined { tables: Set::of(at), units: Vec::new() });
        let units = block.units.iter().map(|&it| Joined { tables: Set::EMPTY, units: vec![it] });
        let (mut inputs, mut joined) = (tables.chain(units).collect_vec(), Joined::default());
        let (mut rows, mut cost) = (None, 0.0);
        while let Some((at, after)) = self.next(&joined, &inputs) {
            let input = inputs.remove(at);
            let (scan, own) = (self.scan(&input, block.all()), self.size(&input));
            cost += rows.map_or(scan, |before: f64| {
                let lookups = self.lookups(&input, joined.all(), before, after);
                (scan + (before + own) * HASH).min(lookups) + after * OUTPUT
            });
            (joined, rows) = (joined.and(&input), Some(after));
        }
        cost + self.grouping(block.all(), rows.unwrap_or(1.0))
    }

    fn next(&mut self, joined: &Joined, inputs: &[Joined]) -> Option<(usize, f64)> {
        let sizes = inputs.iter().map(|input| {
            let is_linked = self.link(joined.all(), input.all()).is_some();
            (!is_linked, self.size(&joined.and(input)))
        });
        let best =
            sizes.enumerate().min_by(|(_, a), (_, b)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        best.map(|(at, (_, rows))| (at, rows))
    }

    fn link(&self, one: Set, other: Set) -> Option<usize> {
        self.graph
            .classes
            .iter()
            .position(|it| it.relations.meets(one) && it.relations.meets(other))
    }

    fn size(&mut self, joined: &Joined) -> f64 {
        let all = joined.all();
        let shrink =
            |sizes: &mut Estimates, unit: Set| sizes.groups(unit) / sizes.joining_rows(unit);
        if let ([unit], true) = (&joined.units[..], joined.tables.is_empty()) {
            return self.sizes.groups(*unit);
        }
        let evenly: f64 = joined.units.iter().map(|&it| shrink(&mut self.sizes, it)).product();
        let evenly = self.sizes.rows(all) * evenly;
        // Under skew that is far too high. A unit with one row for each key only filters.
        let (mut left, units) = match (joined.tables.is_empty(), &joined.units[..]) {
            (true, [first, rest @ ..]) => (*first, rest),
            (_, units) => (joined.tables, units),
        };
        let mut rows =
            if joined.tables.is_empty() { self.sizes.groups(left) } else { self.sizes.rows(left) };
        for &unit in units {
            let Some(class) = self.link(left, unit) else { return evenly.max(1.0) };
            let [before, own, after] =
                [left, unit, left | unit].map(|it| self.sizes.key(it, class));
            let matched = (after.distinct / before.distinct).min(1.0) * before.non_null_share;
            rows *= matched * (self.sizes.groups(unit) / own.distinct).max(1.0);
            left = left | unit;
        }
        rows.min(evenly).max(1.0)
    }

    /// The classes by which an index finds the table's rows.
    fn indexed_classes(&self, at: usize) -> Vec<usize> {
        let relation = self.graph.relations[at];
        let leading =
            relation.table().into_iter().flat_map(|it| &it.indexes).filter_map(|it| it.first());
        let class = |name: &String| {
            let mut classes = self.graph.classes.iter();
            classes.position(|it| {
                it.columns.iter().any(|it| it.relation == relation.id && it.name == *name)
            })
        };
        leading.filter_map(class).collect()
    }

    fn fetch(&self, at: usize) -> f64 {
        let own = Set::of(at);
        let has_one_column = !self.sizes.is_filtered(at)
            && self.graph.outward_classes(own).count() == 1
            && self.graph.outward_uses(own).next().is_none()
            && !self.graph.measures.iter().any(|it| it.home.meets(own));
        if has_one_column { INDEX_ONLY } else { HEAP_FETCH }
    }

    /// A subquery of one table skips NULL keys through an index.
    fn scan(&mut self, input: &Joined, block: Set) -> f64 {
        let Some(at) = input.tables.only() else { return 0.0 };
        let classes = self.indexed_classes(at).into_iter().filter(|_| block == input.tables);
        let shares =
            classes.map(|it| self.sizes.key(input.tables, it).non_null_share).collect_vec();
        let each = shares.into_iter().map(|share| share * self.fetch(at)).fold(SCAN, f64::min);
        self.sizes.table_rows(at) * each
    }

    fn lookups(&self, input: &Joined, outer: Set, before: f64, after: f64) -> f64 {
        let is_indexed = |at: &usize| {
            self.indexed_classes(*at)
                .into_iter()
                .any(|it| self.graph.classes[it].relations.meets(outer))
        };
        let indexed = input.tables.only().filter(is_indexed);
        indexed.map_or(f64::INFINITY, |at| before * LOOKUP + after * self.fetch(at))
    }

    fn grouping(&mut self, all: Set, rows: f64) -> f64 {
        let graph = self.graph;
        if all == graph.all() {
            let keys: usize = graph.select.group.iter().map(|it| it.columns().len()).sum();
            // Each grouping set is aggregated by itself.
            let sets = if graph.select.has_grouping_sets() { keys + 1 } else { 1 };
            let each = graph.measures.len() as f64 * AGGREGATE_VALUE + keys as f64 * GROUP_KEY;
            return rows * each * sets as f64;
        }
        let keys = graph.outward_classes(all).count() + graph.outward_uses(all).count();
        let values = 1 + graph.measures.iter().filter(|it| all.covers(it.home)).count();
        let rows = rows.min(self.sizes.joining_rows(all));
        rows * (values as f64 * AGGREGATE_VALUE + keys as f64 * GROUP_KEY)
            + self.sizes.groups(all) * GROUP
    }
}
