//! The rows of each join of a query's tables: the true number, and the planner's estimate.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use itertools::Itertools;
use planwright_plan::enumerate::Set;

use crate::query::{NULL, Query};

/// A join's rows, grouped by the keys that other tables have too.
struct Groups {
    keys: Vec<&'static str>,
    counts: Vec<(Vec<usize>, f64)>,
}

#[derive(Clone, Copy)]
pub(crate) struct KeyStatistics {
    pub distinct: f64,
    pub null_share: f64,
}

/// For one value of `$1`.
pub(crate) struct Cardinality {
    pub query: Query,
    pub parameter: usize,
    pub statistics: Vec<BTreeMap<&'static str, KeyStatistics>>,
    estimates: Vec<f64>,
    joins: RefCell<HashMap<Set, (f64, Rc<Groups>)>>,
}

impl Cardinality {
    pub fn new(query: Query, parameter: usize) -> Cardinality {
        let statistics = query.tables.iter().map(|table| {
            let keys = table.keys.iter().map(|key| {
                let mut values =
                    (0..table.rows).map(key.value).filter(|&it| it != NULL).collect_vec();
                let null_share = 1.0 - values.len() as f64 / table.rows as f64;
                values.sort_unstable();
                values.dedup();
                (key.name, KeyStatistics { distinct: values.len() as f64, null_share })
            });
            keys.collect()
        });
        let estimates = (query.tables.iter())
            .map(|table| table.estimate.unwrap_or_else(|| table.kept(parameter).count() as f64));
        let (statistics, estimates) = (statistics.collect(), estimates.collect());
        Cardinality { query, parameter, statistics, estimates, joins: RefCell::default() }
    }

    /// The keys of table `id` that a table of `others` has too.
    pub fn shared_keys(&self, id: usize, others: Set) -> impl Iterator<Item = &'static str> {
        let keys = self.query.tables[id].keys.iter().map(|key| key.name);
        keys.filter(move |key| others.iter().any(|it| self.statistics[it].contains_key(key)))
    }

    pub fn all(&self) -> Set {
        (0..self.query.tables.len()).collect()
    }

    /// As a textbook planner has it: keys are uniform, and independent of each other and of filters.
    pub fn estimated(&self, set: Set) -> f64 {
        let (mut rows, mut joined) = (1.0, Set::EMPTY);
        for id in set.iter() {
            rows *= self.estimates[id];
            for key in self.shared_keys(id, joined) {
                let earlier = joined.iter().filter_map(|it| self.statistics[it].get(key));
                let least = earlier.map(|it| it.distinct).fold(f64::INFINITY, f64::min);
                rows /= least.max(self.statistics[id][key].distinct);
            }
            joined = joined | Set::of(id);
        }
        rows.round().max(1.0)
    }

    pub fn actual(&self, set: Set) -> f64 {
        self.groups(set).0
    }

    fn groups(&self, set: Set) -> (f64, Rc<Groups>) {
        if let Some(known) = self.joins.borrow().get(&set) {
            return known.clone();
        }
        let groups = Rc::new(match set.only() {
            Some(id) => self.scan(id),
            None => self.join(set),
        });
        let found = (groups.counts.iter().map(|it| it.1).sum::<f64>().abs(), groups);
        self.joins.borrow_mut().insert(set, found.clone());
        found
    }

    fn scan(&self, id: usize) -> Groups {
        let table = &self.query.tables[id];
        let row = |row| (table.keys.iter().map(|key| (key.value)(row)).collect(), 1.0);
        let keys = table.keys.iter().map(|key| key.name).collect();
        Groups { keys, counts: table.kept(self.parameter).map(row).collect() }
    }

    fn join(&self, set: Set) -> Groups {
        // The last table that a walk along the keys reaches, so that the others need no cross join.
        let (mut reached, mut last) = (Set::EMPTY, 0);
        while let Some(first) = (set - reached).iter().next() {
            let is_joined = |&id: &usize| self.shared_keys(id, reached).next().is_some();
            last = (set - reached).iter().find(is_joined).unwrap_or(first);
            reached = reached | Set::of(last);
        }
        let (left, right) = (self.groups(set - Set::of(last)).1, self.groups(Set::of(last)).1);
        let both = [&left.keys[..], &right.keys].concat();
        let is_open =
            |key: &&str| (self.all() - set).iter().any(|id| self.statistics[id].contains_key(key));
        let keys = both.iter().copied().unique().filter(is_open).collect_vec();
        let on = self.shared_keys(last, set - Set::of(last)).collect_vec();
        let [on_left, on_right, kept] = [(&on, &left.keys), (&on, &right.keys), (&keys, &both)]
            .map(|(wanted, all)| wanted.iter().map(|key| all.iter().position(|it| it == key)))
            .map(|columns| columns.flatten().collect_vec());
        let pick = |row: &[usize], at: &[usize]| at.iter().map(|&it| row[it]).collect_vec();
        let index = right.counts.iter().into_group_map_by(|it| pick(&it.0, &on_right));
        let mut counts = HashMap::<Vec<usize>, f64>::new();
        for (row, count) in &left.counts {
            let key = pick(row, &on_left);
            for (other, times) in
                index.get(&key).filter(|_| !key.contains(&NULL)).into_iter().flatten()
            {
                *counts.entry(pick(&[&row[..], other].concat(), &kept)).or_default() +=
                    count * times;
            }
        }
        Groups { keys, counts: counts.into_iter().collect() }
    }
}
