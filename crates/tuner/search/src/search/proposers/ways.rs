//! The ways to scan a relation and to join two sets, priced for the enumeration.

use std::rc::Rc;

use planwright_model::facts::{AttachmentKind, IndexFacts};
use planwright_model::work::{Prices, Work};
use planwright_plan::action::{JoinMethod, ScanMethod};
use planwright_plan::enumerate::{Joiner, Set};
use planwright_plan::graph::RelationId;

use super::layout::Layout;
use crate::cost::operators::{self, Side};
use crate::counts::{Counts, Shape, stable_hash};

/// The bytes that each relation is taken to add to a joined row.
const WIDTH: f64 = 6.0;

#[derive(Clone)]
pub(super) struct Way {
    pub ms: f64,
    pub layout: Rc<Layout>,
    /// The class of the key by which its rows are in order.
    order: Option<usize>,
}

/// The cheapest ways for each order of the rows, the cheapest of all first.
pub(super) struct Ways {
    set: Set,
    rows: f64,
    pub ways: Vec<Way>,
}

pub(super) struct Pricing<'a, 'k> {
    pub counts: &'a mut Counts<'k>,
    pub shape: Rc<Shape>,
    pub prices: Prices,
    pub block: Set,
    /// How many ways to keep for the whole block.
    pub finalists: usize,
    /// Unless 0, seeds a random error in each join's time.
    pub jitter: u64,
}

impl Joiner for Pricing<'_, '_> {
    type Plans = Ways;
    type Rank = f64;

    fn input(&mut self, id: RelationId) -> Ways {
        let (shape, set) = (self.shape.clone(), Set::of(id));
        let (relation, rows) = (&shape.facts.relations[id], self.counts.of(set).rows);
        let terms = relation.filter_terms;
        let mut ways = Ways { set, rows, ways: Vec::new() };
        let whole = self.ms(operators::whole_scan(relation, terms, rows));
        // What an index finds of a filter is for the planner to say.
        if relation.indexes.iter().any(|index| index.narrows) {
            let entries = (rows.max(1.0) * relation.table_rows).sqrt().min(10.0 * rows);
            let narrowed =
                self.ms(operators::index_scan((ScanMethod::Bitmap, 0.0), 1.0, entries, terms));
            self.keep(&mut ways, whole.min(narrowed), None, || Layout::any_scan(id));
        } else {
            let layout = || Layout::Scan { id, method: Some(ScanMethod::Seq), index: None };
            self.keep(&mut ways, whole, None, layout);
        }
        for index in relation.indexes.iter().filter(|index| index.covers) {
            let work = operators::index_scan(
                (ScanMethod::IndexOnly, 0.0),
                1.0,
                relation.table_rows,
                terms,
            );
            self.keep(&mut ways, self.ms(work), None, || by_index(id, index));
        }
        for index in relation.indexes.iter().filter(|index| index.is_ordered) {
            let key = index.class.and_then(|class| shape.key(id, class));
            let entries = relation.table_rows * (1.0 - key.map_or(0.0, |key| key.null_share));
            let ms = self.ms(operators::index_scan(
                (method_of(index), index.scatter),
                1.0,
                entries,
                terms,
            ));
            // It ends at the first NULL only under a merge join, so nothing else may take it.
            ways.ways.push(Way { ms, layout: Rc::new(by_index(id, index)), order: index.class });
        }
        ways
    }

    fn join(&mut self, a: &Ways, b: &Ways, kept: &mut Option<Ways>) {
        let is_linked = self.shape.links.neighbours(a.set).meets(b.set);
        let is_alone = |set: Set| self.shape.links.neighbours(set).is_empty();
        if !self.shape.may_join(a.set, b.set) || !(is_linked || is_alone(a.set) || is_alone(b.set))
        {
            return;
        }
        let set = a.set | b.set;
        // Too many rows hurt far more than too few help, so doubt counts against a join.
        let rows = self.counts.of(set).cautious_rows();
        let joined = kept.get_or_insert(Ways { set, rows, ways: Vec::new() });
        for (probe, build) in [(a, b), (b, a)] {
            self.join_as_given(probe, build, is_linked, joined);
        }
        kept.take_if(|joined| joined.ways.is_empty());
    }

    /// Rows that are made now are paid for again in each later join.
    fn rank(&self, joined: &Ways) -> f64 {
        joined.ways[0].ms + 3.0 * joined.rows * self.prices.of(Work::Descend)
    }
}

impl Pricing<'_, '_> {
    fn ms<const N: usize>(&self, work: [(Work, f64); N]) -> f64 {
        work.iter().map(|(work, amount)| amount * self.prices.of(*work)).sum()
    }

    fn error(&self, probe: Set, build: Set, method: u8) -> f64 {
        let draw = || stable_hash((self.jitter, probe, build, method)) as f64 / u64::MAX as f64;
        if self.jitter == 0 { 1.0 } else { (draw() - 0.5).exp() }
    }

    fn keep(
        &self,
        kept: &mut Ways,
        ms: f64,
        order: Option<usize>,
        layout: impl FnOnce() -> Layout,
    ) {
        let order = order.filter(|&class| self.shape.is_open(class, kept.set));
        let room = if kept.set == self.block { self.finalists } else { 1 };
        let is_rival = |way: &&Way| order.is_none() || way.order == order;
        if kept.ways.iter().filter(is_rival).filter(|way| way.ms <= ms).count() < room {
            let at = kept.ways.partition_point(|way| way.ms <= ms);
            kept.ways.insert(at, Way { ms, layout: Rc::new(layout()), order });
            let last = kept.ways.iter().enumerate().filter(|(_, way)| way.order == order).nth(room);
            last.map(|(at, _)| at).map(|at| kept.ways.remove(at));
        }
    }

    fn side(&mut self, ways: &Ways, class: Option<usize>) -> Side {
        Side::of(self.counts, ways.set, class, ways.rows, WIDTH * ways.set.len() as f64)
    }

    fn join_as_given(&mut self, probe: &Ways, build: &Ways, is_linked: bool, joined: &mut Ways) {
        let shape = self.shape.clone();
        let (facts, rows) = (&shape.facts, joined.rows);
        let classes = shape.shared(probe.set, build.set);
        let (first, error) =
            (classes.clone().next(), |it: &Self, n| it.error(probe.set, build.set, n));
        let (left, right) = (self.side(probe, first), self.side(build, first));
        let (outer, inner) = (&probe.ways[0], &build.ways[0]);
        let attached_outside = shape.attachment(probe.set);
        if attached_outside == Some(AttachmentKind::Semi) && facts.has_lookups && rows > left.rows {
            return;
        }
        if first.is_some() || (is_linked && !facts.has_lookups) {
            let ms =
                error(self, 0) * self.ms(operators::hash_join(left, right, rows, facts.hash_bytes));
            let layout = || Layout::join(&outer.layout, &inner.layout, Some(JoinMethod::Hash));
            self.keep(joined, outer.ms + inner.ms + ms, None, layout);
        }
        for class in classes.clone() {
            let (left, right) = (self.side(probe, Some(class)), self.side(build, Some(class)));
            let (outer, inner) =
                (self.sorted(probe, class, left), self.sorted(build, class, right));
            let ms = error(self, 1) * self.ms(operators::merge_join(left, right, rows));
            let layout = || Layout::join(outer.1, inner.1, Some(JoinMethod::Merge));
            self.keep(joined, outer.0 + inner.0 + ms, Some(class), layout);
        }
        // A nested loop cannot keep the unmatched rows of its inner side.
        if attached_outside.is_some_and(|kind| kind != AttachmentKind::Semi) {
            return;
        }
        let pairs = left.rows.max(1.0) * right.rows.max(1.0);
        let ms = self.ms(operators::nested_loop(left.rows, pairs, 1))
            + self.ms([(Work::Store, right.rows), (Work::Replay, pairs)]);
        let layout = || Layout::join(&outer.layout, &inner.layout, Some(JoinMethod::NestLoop));
        self.keep(joined, outer.ms + inner.ms + ms, outer.order, layout);
        let Some(id) = build.set.only() else { return };
        let usable = |index: &&IndexFacts| classes.clone().any(|class| index.class == Some(class));
        for index in facts.relations[id].indexes.iter().filter(usable) {
            self.look_up(probe, id, index, joined);
        }
    }

    fn sorted<'w>(&self, ways: &'w Ways, class: usize, side: Side) -> (f64, &'w Rc<Layout>) {
        let sorting = ways.ways[0].ms + self.ms(operators::sort(side, self.shape.facts.hash_bytes));
        let ordered = ways.ways.iter().filter(|way| way.order == Some(class) && way.ms < sorting);
        let cheapest = ordered.min_by(|a, b| a.ms.total_cmp(&b.ms));
        cheapest.map_or((sorting, &ways.ways[0].layout), |way| (way.ms, &way.layout))
    }

    fn look_up(&mut self, probe: &Ways, id: RelationId, index: &IndexFacts, joined: &mut Ways) {
        let (left, rows) = (self.side(probe, index.class), joined.rows);
        let terms = self.shape.facts.relations[id].filter_terms;
        let misses = operators::misses(left, rows, self.counts.of(Set::of(id)).rows);
        for (memoize, (lookups, kept)) in [(false, (left.keyed, rows)), (true, misses)] {
            let entries = operators::entries_found(self.counts, id, index.class, lookups, kept);
            let cache = if memoize { self.ms(operators::memoize(left, rows, misses)) } else { 0.0 };
            let ms = self.ms(operators::index_scan(
                (method_of(index), index.scatter),
                lookups,
                entries,
                terms,
            )) + self.ms(operators::nested_loop(left.rows, rows, 0))
                + cache;
            let ms = ms * self.error(probe.set, Set::of(id), 2 + u8::from(memoize));
            let outers = if probe.set.len() == 1 { &probe.ways[..1] } else { &probe.ways[..] };
            for outer in outers {
                self.keep(joined, outer.ms + ms, outer.order, || Layout::Join {
                    probe: outer.layout.clone(),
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

fn by_index(id: RelationId, index: &IndexFacts) -> Layout {
    Layout::Scan { id, method: Some(method_of(index)), index: Some(index.name.clone()) }
}
