//! Access paths and join paths, with their costs, for the enumeration.

use std::rc::Rc;

use itertools::chain;
use planwright_model::facts::{AttachmentKind, IndexFacts};
use planwright_model::work::{Prices, Work};
use planwright_plan::action::{JoinMethod, ScanMethod};
use planwright_plan::enumerate::{Joiner, Set};
use planwright_plan::graph::RelationId;

use super::block_plan::BlockPlan;
use crate::cost::operators::{self, Input, Lookups};
use crate::counts::{Counts, QueryGraph, stable_hash};

// The values are guesses.

/// The bytes that each relation adds to a joined row: a key, and on average half of another.
const WIDTH: f64 = 6.0;
/// An index that serves a filter is taken to find at most this many entries for each row kept.
const MAX_ENTRIES_PER_ROW: f64 = 10.0;
/// The greedy search charges each row of a join this many index lookups, for the joins to come.
const LATER_LOOKUPS: f64 = 3.0;
/// The width of the range of a random error's logarithm: up to 1.65 times, either way.
const JITTER_RANGE: f64 = 1.0;

#[derive(Clone)]
pub(super) struct Path {
    pub ms: f64,
    pub plan: Rc<BlockPlan>,
    /// The class of the key by which its rows are in order.
    order: Option<usize>,
}

/// The cheapest paths for each order of the rows, the cheapest of all first.
pub(super) struct Paths {
    set: Set,
    rows: f64,
    pub paths: Vec<Path>,
}

pub(super) struct PathBuilder<'a, 'k> {
    pub counts: &'a mut Counts<'k>,
    pub query: Rc<QueryGraph>,
    pub prices: Prices,
    pub block: Set,
    /// How many paths to keep for the whole block.
    pub finalists: usize,
    /// Unless 0, seeds a random error in each join's time.
    pub jitter: u64,
}

/// The joins that each get a random error of their own.
#[derive(Clone, Copy)]
enum Draw {
    Hash,
    Merge,
    Lookup,
    MemoizedLookup,
}

impl Joiner for PathBuilder<'_, '_> {
    type Plans = Paths;
    type Rank = f64;

    fn input(&mut self, id: RelationId) -> Paths {
        let (query, set) = (self.query.clone(), Set::of(id));
        let (relation, rows) = (&query.facts.relations[id], self.counts.of(set).rows);
        let terms = relation.filter_terms;
        let mut paths = Paths { set, rows, paths: Vec::new() };
        let whole = self.ms(operators::whole_scan(relation, terms, rows));
        // What an index finds of a filter is for the planner to say.
        if relation.indexes.iter().any(|index| index.narrows) {
            let entries =
                (rows.max(1.0) * relation.table_rows).sqrt().min(MAX_ENTRIES_PER_ROW * rows);
            let narrowed =
                self.ms(operators::index_scan(ScanMethod::Bitmap, 0.0, 1.0, entries, terms));
            self.keep(&mut paths, whole.min(narrowed), None, || BlockPlan::any_scan(id));
        } else {
            let plan = || BlockPlan::Scan { id, method: Some(ScanMethod::Seq), index: None };
            self.keep(&mut paths, whole, None, plan);
        }
        for index in relation.indexes.iter().filter(|index| index.covers) {
            let ms = self.index_ms(index, 1.0, relation.table_rows, terms);
            self.keep(&mut paths, ms, None, || by_index(id, index));
        }
        for index in relation.indexes.iter().filter(|index| index.is_ordered) {
            let key = index.class.and_then(|class| query.key(id, class));
            let entries = relation.table_rows * (1.0 - key.map_or(0.0, |key| key.null_share));
            let ms = self.index_ms(index, 1.0, entries, terms);
            // It ends at the first NULL only under a merge join, so nothing else may take it.
            paths.paths.push(Path { ms, plan: Rc::new(by_index(id, index)), order: index.class });
        }
        paths
    }

    fn join(&mut self, a: &Paths, b: &Paths, kept: &mut Option<Paths>) {
        let is_linked = self.query.links.neighbours(a.set).meets(b.set);
        let is_alone = |set: Set| self.query.links.neighbours(set).is_empty();
        if !self.query.may_join(a.set, b.set) || !(is_linked || is_alone(a.set) || is_alone(b.set))
        {
            return;
        }
        let set = a.set | b.set;
        // Too many rows hurt far more than too few help, so uncertainty counts against a join.
        let rows = self.counts.of(set).upper_rows();
        let joined = kept.get_or_insert(Paths { set, rows, paths: Vec::new() });
        for (probe, build) in [(a, b), (b, a)] {
            self.join_as_given(probe, build, is_linked, joined);
        }
        kept.take_if(|joined| joined.paths.is_empty());
    }

    fn rank(&self, joined: &Paths) -> f64 {
        joined.paths[0].ms + LATER_LOOKUPS * joined.rows * self.prices.of(Work::Descend)
    }
}

impl PathBuilder<'_, '_> {
    fn ms(&self, work: impl IntoIterator<Item = (Work, f64)>) -> f64 {
        work.into_iter().map(|(work, amount)| amount * self.prices.of(work)).sum()
    }

    fn index_ms(&self, index: &IndexFacts, descents: f64, entries: f64, terms: usize) -> f64 {
        self.ms(operators::index_scan(method_of(index), index.scatter, descents, entries, terms))
    }

    fn error(&self, probe: Set, build: Set, join: Draw) -> f64 {
        let draw = || stable_hash((self.jitter, probe, build, join as u8)) as f64 / u64::MAX as f64;
        if self.jitter == 0 { 1.0 } else { (JITTER_RANGE * (draw() - 0.5)).exp() }
    }

    fn keep(
        &self,
        kept: &mut Paths,
        ms: f64,
        order: Option<usize>,
        plan: impl FnOnce() -> BlockPlan,
    ) {
        let order = order.filter(|&class| self.query.is_open(class, kept.set));
        let limit = if kept.set == self.block { self.finalists } else { 1 };
        let is_rival = |path: &&Path| order.is_none() || path.order == order;
        if kept.paths.iter().filter(is_rival).filter(|path| path.ms <= ms).count() < limit {
            let at = kept.paths.partition_point(|path| path.ms <= ms);
            kept.paths.insert(at, Path { ms, plan: Rc::new(plan()), order });
            let last =
                kept.paths.iter().enumerate().filter(|(_, path)| path.order == order).nth(limit);
            last.map(|(at, _)| at).map(|at| kept.paths.remove(at));
        }
    }

    fn side(&mut self, paths: &Paths, class: Option<usize>) -> Input {
        Input::of(self.counts, paths.set, class, paths.rows, WIDTH * paths.set.len() as f64)
    }

    fn join_as_given(&mut self, probe: &Paths, build: &Paths, is_linked: bool, joined: &mut Paths) {
        let query = self.query.clone();
        let (facts, rows) = (&query.facts, joined.rows);
        let classes = query.shared(probe.set, build.set);
        let (first, error) =
            (classes.clone().next(), |it: &Self, join| it.error(probe.set, build.set, join));
        let (left, right) = (self.side(probe, first), self.side(build, first));
        let (outer, inner) = (&probe.paths[0], &build.paths[0]);
        let attached_outside = query.attachment(probe.set);
        if attached_outside == Some(AttachmentKind::Semi) && facts.has_lookups && rows > left.rows {
            return;
        }
        if first.is_some() || (is_linked && !facts.has_lookups) {
            let probing = operators::hash_probe(left, right, rows, facts.hash_bytes);
            let ms =
                error(self, Draw::Hash) * self.ms(chain(operators::hash_build(right), probing));
            let plan = || BlockPlan::join(&outer.plan, &inner.plan, Some(JoinMethod::Hash));
            self.keep(joined, outer.ms + inner.ms + ms, None, plan);
        }
        for class in classes.clone() {
            let (left, right) = (self.side(probe, Some(class)), self.side(build, Some(class)));
            let (outer, inner) =
                (self.sorted(probe, class, left), self.sorted(build, class, right));
            let work = operators::merge_join(left, right, rows, operators::rescanned(right, rows));
            let ms = error(self, Draw::Merge) * self.ms(work);
            let plan = || BlockPlan::join(&outer.plan, &inner.plan, Some(JoinMethod::Merge));
            self.keep(joined, outer.ms + inner.ms + ms, Some(class), plan);
        }
        // A nested loop cannot keep the unmatched rows of its inner side.
        if attached_outside.is_some_and(|kind| kind != AttachmentKind::Semi) {
            return;
        }
        let pairs = left.rows.max(1.0) * right.rows.max(1.0);
        let ms = self.ms(operators::nested_loop(left.rows, pairs, 1))
            + self.ms([(Work::Store, right.rows), (Work::Replay, pairs)]);
        let plan = || BlockPlan::join(&outer.plan, &inner.plan, Some(JoinMethod::NestLoop));
        self.keep(joined, outer.ms + inner.ms + ms, outer.order, plan);
        let Some(id) = build.set.only() else { return };
        let usable = |index: &&IndexFacts| classes.clone().any(|class| index.class == Some(class));
        for index in facts.relations[id].indexes.iter().filter(usable) {
            self.look_up(probe, id, index, joined);
        }
    }

    fn sorted(&self, paths: &Paths, class: usize, side: Input) -> Path {
        let sorting =
            paths.paths[0].ms + self.ms(operators::sort(side, self.query.facts.hash_bytes));
        let ordered =
            paths.paths.iter().filter(|path| path.order == Some(class) && path.ms < sorting);
        let cheapest = ordered.min_by(|a, b| a.ms.total_cmp(&b.ms));
        cheapest.cloned().unwrap_or_else(|| Path { ms: sorting, ..paths.paths[0].clone() })
    }

    fn look_up(&mut self, probe: &Paths, id: RelationId, index: &IndexFacts, joined: &mut Paths) {
        let (left, rows) = (self.side(probe, index.class), joined.rows);
        let terms = self.query.facts.relations[id].filter_terms;
        let misses = operators::misses(left, rows, self.counts.of(Set::of(id)).rows);
        let all = Lookups { count: left.non_null, rows };
        for (memoize, lookups, draw) in
            [(false, all, Draw::Lookup), (true, misses, Draw::MemoizedLookup)]
        {
            let entries = operators::entries_found(self.counts, id, index.class, lookups);
            let cache = if memoize { self.ms(operators::memoize(left, rows, misses)) } else { 0.0 };
            let scan = self.index_ms(index, lookups.count, entries, terms);
            let ms = scan + self.ms(operators::nested_loop(left.rows, rows, 0)) + cache;
            let ms = ms * self.error(probe.set, Set::of(id), draw);
            let outers = if probe.set.len() == 1 { &probe.paths[..1] } else { &probe.paths[..] };
            for outer in outers {
                self.keep(joined, outer.ms + ms, outer.order, || BlockPlan::Join {
                    probe: outer.plan.clone(),
                    build: Rc::new(by_index(id, index)),
                    method: Some(JoinMethod::NestLoop),
                    memoize: Some(memoize),
                });
            }
        }
    }
}

fn method_of(index: &IndexFacts) -> ScanMethod {
    if index.covers { ScanMethod::IndexOnly } else { ScanMethod::Index }
}

fn by_index(id: RelationId, index: &IndexFacts) -> BlockPlan {
    BlockPlan::Scan { id, method: Some(method_of(index)), index: Some(index.name.clone()) }
}
