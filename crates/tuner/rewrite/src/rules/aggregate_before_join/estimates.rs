//! The sizes of joins and of their groups: as counted, or else as guessed from the catalog.

use std::collections::HashMap;

use itertools::Itertools;
use planwright_plan::enumerate::Set;

use super::graph::{Class, Graph};
use crate::context::Context;
use crate::sizes::KeySize;
use crate::tree::Column;

// The values are guesses.

/// Of a subquery, or of a table that was never analyzed.
const UNKNOWN_ROWS: f64 = 10_000.0;
const FILTER_SELECTIVITY: f64 = 0.3;
/// For each value of a join column that is no table's key.
const ROWS_PER_VALUE: f64 = 10.0;
/// The factor by which a column of `GROUP BY` multiplies the groups.
const GROUPING_VALUES: f64 = 2.0;

pub struct Estimates<'a, 'c> {
    cx: &'a Context<'c>,
    graph: &'a Graph<'a>,
    rows: HashMap<Set, f64>,
    keys: HashMap<(Set, usize), KeySize>,
    groups: HashMap<Set, f64>,
}

impl<'a, 'c> Estimates<'a, 'c> {
    pub fn new(cx: &'a Context<'c>, graph: &'a Graph<'a>) -> Estimates<'a, 'c> {
        let (rows, keys, groups) = Default::default();
        Estimates { cx, graph, rows, keys, groups }
    }

    pub fn table_rows(&self, at: usize) -> f64 {
        let rows = self.graph.relations[at].table().map(|it| it.rows);
        rows.filter(|&rows| rows > 0.0).unwrap_or(UNKNOWN_ROWS)
    }

    pub fn is_filtered(&self, at: usize) -> bool {
        self.graph.conditions.iter().any(|it| it.1 == Set::of(at))
    }

    /// Of the join, with nothing grouped. At least 1.
    pub fn rows(&mut self, set: Set) -> f64 {
        if let Some(&rows) = self.rows.get(&set) {
            return rows;
        }
        let rows = match &self.graph.components(set, |_| true)[..] {
            [_] => {
                let counted = self.cx.sizes.borrow_mut().rows(&self.graph.aliases(set));
                counted.unwrap_or_else(|| self.guessed_rows(set))
            }
            parts => parts.iter().map(|&it| self.rows(it)).product(),
        };
        *self.rows.entry(set).or_insert(rows.max(1.0))
    }

    fn guessed_rows(&mut self, set: Set) -> f64 {
        if let Some(at) = set.only() {
            return self.table_rows(at)
                * if self.is_filtered(at) { FILTER_SELECTIVITY } else { 1.0 };
        }
        let joins = |it: &Class| (it.relations & set).len().saturating_sub(1) as i32;
        let classes = self.graph.classes.iter();
        let misses: f64 = classes.map(|it| self.domain(it).powi(joins(it))).product();
        set.iter().map(|at| self.rows(Set::of(at))).product::<f64>() / misses
    }

    /// The relations in which the class is a whole key.
    fn key_owners(&self, class: &Class) -> Set {
        let is_key = |at: &usize| {
            let own = |name: &String| Column {
                relation: self.graph.relations[*at].id,
                name: name.clone(),
            };
            let mut keys = self.graph.relations[*at].table().into_iter().flat_map(|it| &it.keys);
            keys.any(|key| key.iter().all(|name| class.columns.contains(&own(name))))
        };
        class.relations.iter().filter(is_key).collect()
    }

    fn domain(&self, class: &Class) -> f64 {
        let least = |set: Set| set.iter().map(|at| self.table_rows(at)).reduce(f64::min);
        let guessed = || least(class.relations).unwrap_or_default() / ROWS_PER_VALUE;
        least(self.key_owners(class)).unwrap_or_else(guessed).max(1.0)
    }

    /// The set must meet the class.
    pub fn key(&mut self, set: Set, class: usize) -> KeySize {
        if let Some(&size) = self.keys.get(&(set, class)) {
            return size;
        }
        let (graph, members) = (self.graph, &self.graph.classes[class]);
        let parts = graph.components(set, |_| true);
        let part = parts.into_iter().find(|it| it.meets(members.relations)).unwrap_or(set);
        let counted = members.columns.iter().find_map(|column| {
            let owner = (graph.owner(column) & part).only()?;
            let alias = &graph.relations[owner].alias;
            self.cx.sizes.borrow_mut().key(&graph.aliases(part), alias, &column.name)
        });
        let size = counted.unwrap_or_else(|| {
            let most = self.domain(members).min(self.rows(part));
            let keyed = (self.key_owners(members) & part).iter();
            let distinct = keyed.map(|at| self.rows(Set::of(at))).fold(most, f64::min);
            KeySize { non_null_share: 1.0, distinct }
        });
        *self
            .keys
            .entry((set, class))
            .or_insert(KeySize { distinct: size.distinct.max(1.0), ..size })
    }

    /// Those that can meet the rest of the join.
    pub fn joining_rows(&mut self, set: Set) -> f64 {
        let classes = self.graph.outward_classes(set).collect_vec();
        let share: f64 = classes.into_iter().map(|it| self.key(set, it).non_null_share).product();
        (self.rows(set) * share).max(1.0)
    }

    /// The rows of the set, once it is grouped.
    pub fn groups(&mut self, set: Set) -> f64 {
        if let Some(&groups) = self.groups.get(&set) {
            return groups;
        }
        let graph = self.graph;
        let mut groups = 1.0;
        // Columns are correlated, so each further one counts for less.
        let distinct =
            graph.outward_classes(set).map(|it| self.key(set, it).distinct).collect_vec();
        for (at, values) in distinct.into_iter().sorted_by(|a, b| b.total_cmp(a)).enumerate() {
            groups *= values.powf(0.5_f64.powi(at as i32));
        }
        let in_class = |column: &Column| {
            graph.outward_classes(set).any(|it| graph.classes[it].columns.contains(column))
        };
        let keyed = graph.outward_classes(set).map(|it| self.key_owners(&graph.classes[it]));
        let keyed = keyed.fold(Set::EMPTY, |all, it| all | it);
        let mut by_relation: HashMap<usize, f64> = HashMap::new();
        for used in graph.outward_uses(set).filter(|it| !in_class(&it.column)) {
            let values = if used.is_measured { f64::INFINITY } else { GROUPING_VALUES };
            for owner in (graph.owner(&used.column) - keyed).iter() {
                *by_relation.entry(owner).or_insert(1.0) *= values;
            }
        }
        for (owner, values) in by_relation.into_iter().sorted_by_key(|it| it.0) {
            groups *= values.min(self.rows(Set::of(owner)));
        }
        let groups = groups.min(self.joining_rows(set));
        *self.groups.entry(set).or_insert(groups)
    }
}
