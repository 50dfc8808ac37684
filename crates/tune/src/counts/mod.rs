//! How many rows each join of a statement's relations gives: as a run showed, as counted from the
//! relations' keys, or else as guessed from a join of one relation fewer.

mod keys;
mod observed;
mod reading;
mod selectivity;
mod shape;

use std::rc::Rc;

use hashbrown::HashMap;
use itertools::Itertools;
use planwright_plan::enumerate::Set;
use planwright_plan::facts::AttachmentKind;
use planwright_plan::graph::RelationId;
use planwright_plan::tree::Plan;

pub use self::keys::stable_hash;
use self::keys::{Column, Index, KeyRows, Matches};
use self::observed::Seen;
pub use self::observed::subject;
pub use self::reading::KeyCache;
use self::selectivity::Selectivities;
pub use self::shape::{Shape, set_of};

/// The key rows that all of a statement's joins may keep between them.
const MOST_JOINED_ROWS: usize = 1_000_000;
const LEAST_SAMPLE: usize = 100;
/// A sample can miss what matters, so a join is counted from up to this many of its parts.
const PARTS_TRIED: usize = 3;
const GUESS_DOUBT: f64 = 1.0;
/// The share of rows that a condition of unknown effect is taken to keep.
const CONDITION_KEEPS: f64 = 0.3;
const MOST_ROWS: f64 = 1e30;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Count {
    pub rows: f64,
    /// The standard error of the rows' logarithm.
    pub doubt: f64,
}

impl Count {
    pub fn guessed(rows: f64) -> Count {
        Count { rows, doubt: GUESS_DOUBT }
    }

    pub fn is_known(self) -> bool {
        self.doubt < 0.4
    }
}

/// How one key is spread over a join's rows.
#[derive(Debug, Clone, Copy)]
pub struct Spread {
    /// The share of rows in which it is not NULL.
    pub valued: f64,
    pub distinct: f64,
}

/// What runs have shown, by [`Shape::identity`].
#[derive(Default)]
pub struct SharedCounts(HashMap<u64, f64>);

#[derive(Clone)]
struct Keyed {
    rows: Rc<KeyRows>,
    /// Of each column.
    classes: Rc<[usize]>,
    /// What the weights must be multiplied by.
    scale: f64,
}

impl Keyed {
    fn column(&self, class: usize) -> Option<usize> {
        self.classes.iter().position(|it| *it == class)
    }
}

pub struct Counts<'k> {
    pub shape: Rc<Shape>,
    shared: &'k mut SharedCounts,
    read: Vec<Option<Rc<KeyRows>>>,
    seen: HashMap<Set, Seen>,
    selectivities: Selectivities,
    found: HashMap<Set, (Count, Option<Keyed>)>,
    indexes: HashMap<(RelationId, Vec<usize>), Rc<Index>>,
    spreads: HashMap<(Set, usize), Spread>,
    sample_rows: usize,
    rows_kept: usize,
}

impl<'k> Counts<'k> {
    /// `read` has an entry for each relation, and `default` gives the planner's view.
    pub fn new(
        shape: Shape,
        read: Vec<Option<Rc<KeyRows>>>,
        default: &Plan,
        shared: &'k mut SharedCounts,
    ) -> Counts<'k> {
        let joins = |block: Set| {
            let pairs = shape.links_in(block).count_pairs(MOST_JOINED_ROWS / LEAST_SAMPLE / 2);
            pairs.unwrap_or(MOST_JOINED_ROWS / LEAST_SAMPLE / 2).min(1 << block.len().min(20))
        };
        let joins: usize = shape.blocks().into_iter().map(joins).sum();
        Counts {
            selectivities: Selectivities::expected(&shape, default),
            shape: Rc::new(shape),
            shared,
            read,
            seen: HashMap::new(),
            found: HashMap::new(),
            indexes: HashMap::new(),
            spreads: HashMap::new(),
            sample_rows: (MOST_JOINED_ROWS / joins.max(10)).max(LEAST_SAMPLE),
            rows_kept: 0,
        }
    }

    /// Takes in the rows that a plan gave when it ran.
    pub fn learn(&mut self, plan: &Plan) {
        let shape = self.shape.clone();
        let counts = observed::counts(&shape.graph, plan).into_iter();
        let counts = counts.filter_map(|(set, seen)| Some((set_of(&set)?, seen)));
        for (set, seen) in counts.unique_by(|(set, _)| *set) {
            let kept = self.seen.entry(set).or_insert(seen);
            match (*kept, seen) {
                (Seen::AtLeast(old), Seen::AtLeast(new)) => *kept = Seen::AtLeast(old.max(new)),
                (Seen::Exactly(_), Seen::AtLeast(_)) => {}
                (_, Seen::Exactly(rows)) => {
                    *kept = seen;
                    self.shared.0.extend(shape.identity(set).map(|identity| (identity, rows)));
                }
            }
            if let Some(found) = self.found.remove(&set).filter(|(count, _)| count.is_known()) {
                self.found.insert(set, self.corrected(set, found));
            }
        }
        self.found.retain(|_, (count, _)| count.is_known());
        self.spreads.clear();
        for join in plan.joins(&shape.graph) {
            if let Some((probe, build)) = set_of(&join.probe).zip(set_of(&join.build))
                && let Some(&Seen::Exactly(rows)) = self.seen.get(&(probe | build))
                && let sides = [self.of(probe), self.of(build)]
                && sides.iter().all(|side| side.is_known())
            {
                self.selectivities.note(probe, build, rows, sides.map(|side| side.rows));
            }
        }
        self.found.retain(|_, (count, _)| count.is_known());
    }

    pub fn of(&mut self, set: Set) -> Count {
        if let Some((count, _)) = self.found.get(&set) {
            return *count;
        }
        let found = match set.only() {
            Some(id) => self.relation(id),
            None => self.join(set),
        };
        let found = self.corrected(set, found);
        self.found.entry(set).or_insert(found).0
    }

    /// The joins whose rows are known by now, the smallest sets first.
    pub fn known(&self) -> Vec<(Set, f64)> {
        let known = self.found.iter().filter(|(_, (count, _))| count.is_known());
        let known = known.map(|(set, (count, _))| (*set, count.rows));
        known.sorted_by_key(|(set, _)| (set.len(), *set)).collect()
    }

    pub fn spread(&mut self, set: Set, class: usize) -> Spread {
        if let Some(spread) = self.spreads.get(&(set, class)) {
            return *spread;
        }
        let rows = self.of(set).rows;
        let keys = set.iter().filter_map(|id| self.shape.key(id, class)).collect_vec();
        let by_statistics = Spread {
            valued: if let [only] = keys[..] { 1.0 - only.null_share } else { 1.0 },
            distinct: keys.iter().map(|key| key.distinct).fold(rows, f64::min),
        };
        let keyed = self.found.get(&set).and_then(|(_, keyed)| keyed.as_ref());
        let spread = match keyed.and_then(|keyed| Some((&keyed.rows, keyed.column(class)?))) {
            Some((rows, column)) => {
                let (valued, distinct) = rows.spread(column);
                // A sample shows too few values, and the statistics of whole tables too many.
                let between = (distinct * by_statistics.distinct.max(distinct)).sqrt();
                Spread { valued, distinct: if rows.grain > 0.0 { between } else { distinct } }
            }
            None => by_statistics,
        };
        *self.spreads.entry((set, class)).or_insert(spread)
    }

    /// What a run showed overrules what was worked out.
    fn corrected(&self, set: Set, found: (Count, Option<Keyed>)) -> (Count, Option<Keyed>) {
        let (count, keyed) = found;
        let elsewhere = || {
            let identity = (count.doubt > 0.0 && !self.shared.0.is_empty())
                .then(|| self.shape.identity(set))??;
            self.shared.0.get(&identity).copied().map(Seen::Exactly)
        };
        let rows = count.rows.min(MOST_ROWS);
        let settled = match self.seen.get(&set).copied().or_else(elsewhere) {
            Some(Seen::Exactly(rows)) => Count { rows, doubt: 0.0 },
            Some(Seen::AtLeast(least)) => Count { rows: rows.max(least), ..count },
            None => Count { rows, ..count },
        };
        let keyed = keyed.filter(|_| count.rows > 0.0 || settled.rows == 0.0).map(|keyed| {
            let change = if count.rows > 0.0 { settled.rows / count.rows } else { 1.0 };
            Keyed { scale: keyed.scale * change, ..keyed }
        });
        (settled, keyed)
    }

    fn relation(&self, id: RelationId) -> (Count, Option<Keyed>) {
        let facts = &self.shape.facts.relations[id];
        let Some(rows) = self.read[id].clone() else {
            let is_whole = facts.identity.is_some() && facts.filter_terms == 0;
            let doubt = if is_whole { 0.2 } else { GUESS_DOUBT };
            return (Count { rows: facts.estimated_rows, doubt }, None);
        };
        let total = rows.total();
        if total == 0.0 && rows.grain > 0.0 {
            return (Count::guessed(facts.estimated_rows.min(rows.grain)), None);
        }
        let count = Count { rows: total, doubt: (rows.grain / total.max(1.0)).sqrt() };
        let classes = facts.keys.iter().map(|key| key.class).collect();
        (count, Some(Keyed { rows, classes, scale: 1.0 }))
    }

    fn join(&mut self, set: Set) -> (Count, Option<Keyed>) {
        let parts = self.parts(set);
        let mut best: Option<(Count, Option<Keyed>)> = None;
        for &last in parts.iter().take(PARTS_TRIED) {
            let bar = best.as_ref().map_or(f64::INFINITY, |(count, _)| count.doubt);
            if bar > 0.1 {
                best = self.counted(set - Set::of(last), last, bar).or(best);
            }
        }
        let guess = self.guessed(set - Set::of(parts[0]), parts[0]);
        match best {
            // A sample that met no partner shows only that there are few.
            Some((count, None)) => (Count { rows: guess.rows.min(count.rows), ..guess }, None),
            Some(counted) => counted,
            None => (guess, None),
        }
    }

    /// The relations that the set can be made by adding, the most promising first.
    fn parts(&mut self, set: Set) -> Vec<RelationId> {
        let shape = self.shape.clone();
        let rest = |last: RelationId| set - Set::of(last);
        let is_sound = |&last: &RelationId| {
            shape.links.is_connected(rest(last))
                && shape.may_join(rest(last), Set::of(last))
                && shape.attachment(rest(last)).is_none()
        };
        let mut parts = set.iter().filter(is_sound).collect_vec();
        if parts.is_empty() {
            parts = set.iter().collect();
        }
        // Starting from the small relations keeps the counts exact for longest.
        let sizes: HashMap<_, _> = set.iter().map(|id| (id, self.of(Set::of(id)).rows)).collect();
        parts.sort_by(|a, b| sizes[b].total_cmp(&sizes[a]));
        if !parts.iter().any(|&last| self.found.contains_key(&rest(last))) {
            self.of(rest(parts[0]));
        }
        parts.retain(|&last| self.found.contains_key(&rest(last)));
        let promise = |last: &RelationId| {
            let (count, keyed) = &self.found[&rest(*last)];
            let thinned = keyed.as_ref().map_or(1.0, |it| it.rows.grain / count.rows.max(1.0));
            count.doubt + thinned.sqrt()
        };
        parts.sort_by(|a, b| promise(a).total_cmp(&promise(b)));
        parts
    }

    /// `None` without the keys of both, or if the count has more doubt than `bar`.
    fn counted(&mut self, rest: Set, last: RelationId, bar: f64) -> Option<(Count, Option<Keyed>)> {
        let (shape, alone) = (self.shape.clone(), Set::of(last));
        let ((so_far, Some(left)), (_, Some(right))) =
            (self.found.get(&rest)?.clone(), self.found.get(&alone)?.clone())
        else {
            return None;
        };
        let columns = |side: &Keyed| -> Option<Vec<usize>> {
            shape.shared(rest, alone).map(|class| side.column(class)).collect()
        };
        let (probed, indexed) = (columns(&left)?, columns(&right)?);
        let has_condition = shape.has_condition(rest, alone);
        if has_condition && probed.is_empty() {
            return None;
        }
        let index = self.indexes.entry((last, indexed));
        let index = index.or_insert_with_key(|(_, by)| Rc::new(Index::new(&right.rows, by))).clone();
        let kind = shape.attachment(alone);
        let matches = Matches::find((&left.rows, &probed), (&right.rows, &index), kind);
        let (keeps, unsure) = if has_condition { (CONDITION_KEEPS, GUESS_DOUBT) } else { (1.0, 0.0) };
        let scale = left.scale * keeps * if kind.is_none() { right.scale } else { 1.0 };
        let doubt = matches.variance.sqrt().max(so_far.doubt).hypot(unsure).min(2.0 * GUESS_DOUBT);
        if doubt >= bar {
            return None;
        }
        if matches.variance.is_infinite() {
            let rows = scale * (1.0 + left.rows.grain) * (1.0 + right.rows.grain);
            return Some((Count { rows, doubt }, None));
        }
        let classes = left.classes.iter().chain(&*right.classes).copied().unique();
        let classes: Rc<[usize]> = classes.filter(|&it| shape.is_open(it, rest | alone)).collect();
        let source = |&class: &usize| {
            left.column(class).map(Column::Left).or(right.column(class).map(Column::Right))
        };
        let most = if self.rows_kept < MOST_JOINED_ROWS { self.sample_rows } else { LEAST_SAMPLE };
        let rows = matches.rows(&classes.iter().filter_map(source).collect_vec(), most);
        self.rows_kept += rows.len();
        let count = Count { rows: scale * matches.total, doubt };
        Some((count, Some(Keyed { rows: Rc::new(rows), classes, scale })))
    }

    fn guessed(&mut self, rest: Set, last: RelationId) -> Count {
        let (so_far, added) = (self.of(rest), self.of(Set::of(last)));
        let partners = added.rows * self.selectivities.between(rest, last);
        let growth = match self.shape.attachment(Set::of(last)) {
            None => partners,
            Some(AttachmentKind::Outer) => partners.max(1.0),
            Some(AttachmentKind::Semi) => partners.min(1.0),
            Some(AttachmentKind::Anti) => (1.0 - partners).max(CONDITION_KEEPS),
        };
        let doubt = so_far.doubt.hypot(added.doubt).hypot(GUESS_DOUBT).min(2.0 * GUESS_DOUBT);
        Count { rows: so_far.rows * growth, doubt }
    }
}
