//! The labels that rows of data have. A row with only these is data too, whatever it adds up to:
//! a rating of `average`, or five of an article after two and three of it.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use itertools::Itertools;

use super::labels::{Shape, Wording};

/// A label that is common shows within so many cells.
const MAX_CELLS_SEEN: usize = 20_000;

/// Digests of the cells that could mark a row as totals, each with its column.
#[derive(Clone, Default)]
pub struct Labels(Vec<u64>);

impl Labels {
    /// The cells with a word for "total" if there are any, or else all that are no number or date.
    pub fn of<'a>(cells: impl Iterator<Item = Option<&'a str>>) -> Labels {
        let labels = cells.enumerate().filter(|(_, cell)| Shape::of(*cell) != Shape::Key);
        let (worded, others): (Vec<_>, Vec<_>) =
            labels.partition(|(_, cell)| cell.is_some_and(|it| Wording::of(it) != Wording::Other));
        let digest = |label: &(usize, Option<&str>)| {
            let mut hasher = DefaultHasher::new();
            label.hash(&mut hasher);
            hasher.finish()
        };
        Labels(if worded.is_empty() { others } else { worded }.iter().map(digest).collect_vec())
    }
}

#[derive(Default)]
pub struct Vocabulary {
    /// How much more often each label is on a row of data than on one that adds up.
    lead: HashMap<u64, i32>,
    cells_seen: usize,
}

impl Vocabulary {
    pub fn is_learning(&self) -> bool {
        self.cells_seen < MAX_CELLS_SEEN
    }

    pub fn learn(&mut self, labels: &Labels, cells: usize, adds_up: bool) {
        self.cells_seen += cells;
        for label in &labels.0 {
            *self.lead.entry(*label).or_default() += if adds_up { -1 } else { 1 };
        }
    }

    /// Whether each label is on at least so many more rows of data than sums.
    pub fn has(&self, labels: &Labels, least: i32) -> bool {
        let is_usual = |label| self.lead.get(label).is_some_and(|lead| *lead >= least);
        !labels.0.is_empty() && labels.0.iter().all(is_usual)
    }
}
