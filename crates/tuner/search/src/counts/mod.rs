//! How many rows each join of a statement's relations gives: as a run showed, as counted from the
//! relations' keys, or else as guessed from a join of one relation fewer.

mod counting;
mod keys;
mod observed;
mod reading;
mod selectivity;
mod shape;

use std::rc::Rc;

use hashbrown::HashMap;
use itertools::Itertools;
use planwright_plan::enumerate::Set;
use planwright_plan::graph::RelationId;
use planwright_plan::tree::Plan;

use self::counting::{Allowance, Keyed};
pub use self::keys::stable_hash;
use self::keys::{Index, KeyRows};
use self::observed::Seen;
pub use self::observed::subject;
pub use self::reading::KeyCache;
use self::selectivity::Selectivities;
pub use self::shape::{Shape, set_of};

const GUESS_DOUBT: f64 = 1.0;
const MAX_ROWS: f64 = 1e30;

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

    pub fn cautious_rows(self) -> f64 {
        self.rows * self.doubt.exp()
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

pub struct Counts<'k> {
    pub shape: Rc<Shape>,
    shared: &'k mut SharedCounts,
    read: Vec<Option<Rc<KeyRows>>>,
    seen: HashMap<Set, Seen>,
    selectivities: Selectivities,
    found: HashMap<Set, (Count, Option<Keyed>)>,
    indexes: HashMap<(RelationId, Vec<usize>), Rc<Index>>,
    spreads: HashMap<(Set, usize), Spread>,
    allowance: Allowance,
    /// The joins that were counted without a sample.
    seeds: Vec<Set>,
}

impl<'k> Counts<'k> {
    /// `read` has an entry for each relation, and `default` gives the planner's view.
    pub fn new(
        shape: Shape,
        read: Vec<Option<Rc<KeyRows>>>,
        default: &Plan,
        shared: &'k mut SharedCounts,
    ) -> Counts<'k> {
        let mut counts = Counts {
            selectivities: Selectivities::expected(&shape, default),
            shape: Rc::new(shape),
            shared,
            read,
            seen: HashMap::new(),
            found: HashMap::new(),
            indexes: HashMap::new(),
            spreads: HashMap::new(),
            allowance: Allowance::default(),
            seeds: Vec::new(),
        };
        counts.count_ahead();
        counts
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
        self.spreads.retain(|(set, _), _| self.found.contains_key(set));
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
        let rows = count.rows.min(MAX_ROWS);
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
}
