//! How many rows each join of a statement's relations gives: as a run showed, as counted from the
//! relations' keys, or else as guessed from a join of one relation fewer.

mod counting;
mod keys;
mod observed;
mod query_graph;
mod reading;
mod selectivity;
mod sizes;

use std::rc::Rc;

use hashbrown::HashMap;
use itertools::Itertools;
use planwright_plan::enumerate::Set;
use planwright_plan::graph::RelationId;
use planwright_plan::tree::Plan;

use self::counting::{Budget, JoinKeys};
pub use self::keys::stable_hash;
use self::keys::{Index, KeyRows};
use self::observed::Observation;
pub use self::observed::subject;
pub use self::query_graph::{QueryGraph, links_in, set_of, sides_of};
pub use self::reading::KeyCache;
use self::selectivity::Selectivities;

/// An estimate is taken to be off by a factor of e, and a chain of them by e² at most. Guesses.
const ESTIMATE_ERROR: f64 = 1.0;
const MAX_ERROR: f64 = 2.0;
/// A count that is within a factor of 1.5 is good enough to compare plans by. A guess.
const KNOWN_ERROR: f64 = 0.4;
/// Keeps products of row counts finite.
pub const MAX_ROWS: f64 = 1e30;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Count {
    pub rows: f64,
    /// The standard error of the rows' logarithm.
    pub log_std_error: f64,
}

impl Count {
    pub fn guessed(rows: f64) -> Count {
        Count { rows, log_std_error: ESTIMATE_ERROR }
    }

    /// One standard error above the rows.
    pub fn upper_rows(self) -> f64 {
        self.rows * self.log_std_error.exp()
    }

    pub fn is_known(self) -> bool {
        self.log_std_error < KNOWN_ERROR
    }
}

/// The distribution of one key in a join's rows.
#[derive(Debug, Clone, Copy)]
pub struct KeyStatistics {
    /// The share of rows in which it is not NULL.
    pub non_null_share: f64,
    pub distinct: f64,
}

/// What runs have shown, by [`QueryGraph::identity`].
#[derive(Default)]
pub struct SharedCounts(HashMap<u64, f64>);

pub struct Counts<'k> {
    pub query: Rc<QueryGraph>,
    shared: &'k mut SharedCounts,
    read: Vec<Option<Rc<KeyRows>>>,
    seen: HashMap<Set, Observation>,
    selectivities: Selectivities,
    found: HashMap<Set, (Count, Option<JoinKeys>)>,
    indexes: HashMap<(RelationId, Vec<usize>), Rc<Index>>,
    statistics: HashMap<(Set, usize), KeyStatistics>,
    budget: Budget,
    /// Those that were counted without sampling.
    exact_joins: Vec<Set>,
}

impl<'k> Counts<'k> {
    /// `read` has an entry for each relation, and `default` gives the planner's view.
    pub fn new(
        query: QueryGraph,
        read: Vec<Option<Rc<KeyRows>>>,
        default: &Plan,
        shared: &'k mut SharedCounts,
    ) -> Counts<'k> {
        let mut counts = Counts {
            selectivities: Selectivities::expected(&query, default),
            query: Rc::new(query),
            shared,
            read,
            seen: HashMap::new(),
            found: HashMap::new(),
            indexes: HashMap::new(),
            statistics: HashMap::new(),
            budget: Budget::default(),
            exact_joins: Vec::new(),
        };
        counts.count_small_joins();
        counts
    }

    /// Takes in the rows that a plan gave when it ran.
    pub fn learn(&mut self, plan: &Plan) {
        let query = self.query.clone();
        let counts = observed::counts(&query.graph, plan).into_iter();
        let counts = counts.filter_map(|(set, seen)| Some((set_of(&set)?, seen)));
        for (set, seen) in counts.unique_by(|(set, _)| *set) {
            let kept = self.seen.entry(set).or_insert(seen);
            match (&mut *kept, seen) {
                (Observation::AtLeast(old), Observation::AtLeast(new)) => *old = old.max(new),
                (Observation::Exactly(_), Observation::AtLeast(_)) => {}
                (_, Observation::Exactly(rows)) => {
                    *kept = seen;
                    self.shared.0.extend(query.identity(set).map(|identity| (identity, rows)));
                }
            }
            if let Some(found) = self.found.remove(&set).filter(|(count, _)| count.is_known()) {
                self.found.insert(set, self.corrected(set, found));
            }
        }
        self.found.retain(|_, (count, _)| count.is_known());
        self.statistics.retain(|(set, _), _| self.found.contains_key(set));
        for (probe, build) in plan.joins(&query.graph).iter().filter_map(sides_of) {
            if let Some(&Observation::Exactly(rows)) = self.seen.get(&(probe | build))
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

    pub fn key_statistics(&mut self, set: Set, class: usize) -> KeyStatistics {
        if let Some(key_statistics) = self.statistics.get(&(set, class)) {
            return *key_statistics;
        }
        let rows = self.of(set).rows;
        let keys = set.iter().filter_map(|id| self.query.key(id, class)).collect_vec();
        let by_statistics = KeyStatistics {
            non_null_share: if let [only] = keys[..] { 1.0 - only.null_share } else { 1.0 },
            distinct: keys.iter().map(|key| key.distinct).fold(rows, f64::min),
        };
        let keys = self.found.get(&set).and_then(|(_, keys)| keys.as_ref());
        let key_statistics = match keys.and_then(|keys| Some((&keys.rows, keys.column(class)?))) {
            Some((rows, column)) => {
                let (non_null_share, distinct) = rows.key_statistics(column);
                // A sample shows too few values, and the statistics of whole tables too many.
                let between = (distinct * by_statistics.distinct.max(distinct)).sqrt();
                let distinct = if rows.sample_weight > 0.0 { between } else { distinct };
                KeyStatistics { non_null_share, distinct }
            }
            None => by_statistics,
        };
        *self.statistics.entry((set, class)).or_insert(key_statistics)
    }

    /// Observed rows override computed ones.
    fn corrected(&self, set: Set, found: (Count, Option<JoinKeys>)) -> (Count, Option<JoinKeys>) {
        let (count, keys) = found;
        let elsewhere = || {
            let identity = (count.log_std_error > 0.0 && !self.shared.0.is_empty())
                .then(|| self.query.identity(set))??;
            self.shared.0.get(&identity).copied().map(Observation::Exactly)
        };
        let rows = count.rows.min(MAX_ROWS);
        let settled = match self.seen.get(&set).copied().or_else(elsewhere) {
            Some(Observation::Exactly(rows)) => Count { rows, log_std_error: 0.0 },
            Some(Observation::AtLeast(least)) => Count { rows: rows.max(least), ..count },
            None => Count { rows, ..count },
        };
        let keys = keys.filter(|_| count.rows > 0.0 || settled.rows == 0.0).map(|keys| {
            let change = if count.rows > 0.0 { settled.rows / count.rows } else { 1.0 };
            JoinKeys { scale: keys.scale * change, ..keys }
        });
        (settled, keys)
    }
}
