//! The size of each join of a region's inputs, which is the same in whatever order they are joined.

use std::collections::HashMap;

use itertools::Itertools;
use planwright_plan::action::RowCorrection;
use planwright_plan::enumerate::Set;

use super::region::{EquivalenceClass, Region};
use super::steering::corrected;
use crate::JoinKind;
use crate::optimize::estimate::{Estimator, MAX_ROWS, Stats};
use crate::optimize::selectivity::{key_values, shared_values};

#[derive(Clone, Copy)]
pub struct Size {
    pub rows: f64,
    /// The bytes of a row.
    pub width: f64,
}

struct Input {
    alone: Size,
    /// By how much it multiplies the rows of a join, and what it adds to their width.
    joined: Size,
    /// Its column in each class that it is in.
    keys: Vec<(usize, Stats)>,
    /// Earlier inputs with which it shares a key of several columns, and by how much taking those
    /// columns as independent would fall short.
    wide_keys: Vec<(usize, f64)>,
}

pub struct Sizes {
    inputs: Vec<Input>,
    conditions: Vec<(Set, f64)>,
    /// Factors from an action, the largest sets first.
    corrections: Vec<(Set, f64)>,
    known: HashMap<Set, Size>,
}

impl Sizes {
    /// `rows` has those of each input.
    pub fn new(region: &Region, rows: &[f64], estimator: &Estimator) -> Sizes {
        let classes = region.classes.iter().map(|class| spread(class, estimator)).collect_vec();
        let mut inputs: Vec<Input> = Vec::new();
        for (at, rel) in region.inputs.iter().enumerate() {
            let alone = Size { rows: rows[at], width: estimator.width(rel) };
            let joined = region.attachments[at].as_ref().map_or(alone, |it| {
                let left_rows = it.needs.iter().map(|at| rows[at]).fold(1.0, f64::max);
                let adds_columns =
                    matches!(it.kind, JoinKind::Inner | JoinKind::Left | JoinKind::Full);
                Size {
                    rows: estimator.fanout(&it.kind, &it.on, left_rows, alone.rows),
                    width: if adds_columns { alone.width } else { 0.0 },
                }
            });
            let keys = classes.iter().enumerate();
            let keys = keys.filter_map(|(class, it)| Some((class, *it.get(&at)?))).collect_vec();
            let shortfall = |earlier: usize| {
                let pair =
                    |(class, own): &(usize, Stats)| Some((*own, *classes[*class].get(&earlier)?));
                let pairs = keys.iter().filter_map(pair).collect_vec();
                let independent: f64 = pairs.iter().map(|(a, b)| shared_values(a, b)).product();
                (pairs.len() > 1).then(|| (earlier, independent.min(MAX_ROWS) / key_values(&pairs)))
            };
            let wide_keys = (0..at).filter_map(shortfall).collect();
            inputs.push(Input { alone, joined, keys, wide_keys });
        }
        // Equalities outside the classes may be one key of several columns too.
        let by_needs = region.conditions.iter().into_group_map_by(|condition| condition.needs);
        let conditions = by_needs.into_iter().sorted_by_key(|it| it.0.0).map(|(needs, terms)| {
            let terms = terms.into_iter().map(|it| it.expr.clone()).collect_vec();
            (needs, estimator.join_selectivity(&terms))
        });
        Sizes {
            inputs,
            conditions: conditions.collect(),
            corrections: vec![],
            known: HashMap::new(),
        }
    }

    /// Each also scales the joins that hold its set.
    pub fn correct(&mut self, mut corrections: Vec<(Set, &RowCorrection)>) {
        corrections.sort_by_key(|(set, _)| set.len());
        for (set, correction) in corrections {
            let own = self.uncorrected(set);
            let wanted = corrected((own * self.correction(set)).max(1.0), correction);
            self.corrections.insert(0, (set, wanted / own));
        }
    }

    pub fn of(&mut self, set: Set) -> Size {
        if let Some(at) = set.only() {
            return self.inputs[at].alone;
        }
        if let Some(size) = self.known.get(&set) {
            return *size;
        }
        let size = Size {
            rows: (self.uncorrected(set) * self.correction(set)).clamp(1.0, MAX_ROWS),
            width: set.iter().map(|at| self.inputs[at].joined.width).sum(),
        };
        self.known.insert(set, size);
        size
    }

    fn correction(&self, set: Set) -> f64 {
        let (mut done, mut product) = (Set::EMPTY, 1.0);
        for &(part, factor) in &self.corrections {
            if set.covers(part) && !done.meets(part) {
                (done, product) = (done | part, within_bounds(product * factor));
            }
        }
        product
    }

    fn uncorrected(&self, set: Set) -> f64 {
        let mut fewest_values: HashMap<usize, f64> = HashMap::new();
        let mut rows = 1.0;
        for input in set.iter().map(|at| &self.inputs[at]) {
            let wide_keys = input.wide_keys.iter().filter(|(earlier, _)| set.has(*earlier));
            rows *= input.joined.rows * wide_keys.map(|it| it.1).fold(1.0, f64::max);
            for (class, key) in &input.keys {
                let fewest =
                    fewest_values.entry(*class).and_modify(|it| rows /= it.max(key.distinct));
                let fewest = fewest.or_insert(key.distinct);
                *fewest = fewest.min(key.distinct);
            }
            rows = within_bounds(rows);
        }
        let tested = self.conditions.iter().filter(|(needs, _)| set.covers(*needs));
        within_bounds(rows * tested.map(|it| it.1).product::<f64>())
    }
}

fn within_bounds(factor: f64) -> f64 {
    factor.clamp(1.0 / MAX_ROWS, MAX_ROWS)
}

/// The class's column in each input. One whose values are not counted refers to the others.
fn spread(class: &EquivalenceClass, estimator: &Estimator) -> HashMap<usize, Stats> {
    let members = class.members.iter().map(|(at, expr)| (*at, estimator.stats(expr))).collect_vec();
    let fewest = members.iter().map(|(_, it)| it.distinct).fold(MAX_ROWS, f64::min);
    let counted = members.iter().filter(|(_, it)| it.is_counted).map(|(_, it)| it.distinct);
    let max_distinct = counted.fold(fewest, f64::max);
    let settle =
        |it: Stats| Stats { distinct: it.distinct.min(max_distinct), is_counted: true, ..it };
    members.into_iter().map(|(at, stats)| (at, settle(stats))).collect()
}
