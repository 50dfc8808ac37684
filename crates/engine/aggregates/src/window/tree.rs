//! Folds any range of rows in logarithmic time, from left to right.

use std::ops::Range;

use planwright_types::Result;

use crate::folds::{Fold, State};

/// DuckDB's, so that floats are added in the same order.
pub(super) const FANOUT: usize = 16;

pub(super) struct Tree<F: Fold> {
    input: F::Input,
    counted: Vec<bool>,
    /// The states of runs of 16 rows, of 256 rows and so on, each made when it is first needed.
    levels: Vec<Vec<Option<F::State>>>,
}

impl<F: Fold> Tree<F> {
    pub fn new(input: F::Input, counted: Vec<bool>) -> Tree<F> {
        Tree { input, counted, levels: Vec::new() }
    }

    pub fn set_counted(&mut self, row: usize, counted: bool) {
        self.counted[row] = counted;
        let mut node = row;
        for level in &mut self.levels {
            node /= FANOUT;
            level.get_mut(node).map(Option::take);
        }
    }

    /// Adds the rows one by one.
    pub fn add(&self, fold: &F, state: &mut F::State, rows: Range<usize>) -> Result<()> {
        let mut rows = rows.filter(|&row| self.counted[row]);
        rows.try_for_each(|row| fold.add(state, &self.input, row))
    }

    /// Adds nodes of one level, where those of level 0 are the rows.
    pub fn gather(
        &mut self,
        fold: &F,
        state: &mut F::State,
        level: usize,
        nodes: Range<usize>,
    ) -> Result<()> {
        let parents = nodes.start.div_ceil(FANOUT)..nodes.end / FANOUT;
        if parents.is_empty() {
            return self.each(fold, state, level, nodes);
        }
        if self.levels.len() == level {
            let below = self.levels.last().map_or(self.counted.len(), Vec::len);
            self.levels.push(vec![None; below / FANOUT]);
        }
        self.each(fold, state, level, nodes.start..parents.start * FANOUT)?;
        self.gather(fold, state, level + 1, parents.clone())?;
        self.each(fold, state, level, parents.end * FANOUT..nodes.end)
    }

    fn each(
        &mut self,
        fold: &F,
        state: &mut F::State,
        level: usize,
        nodes: Range<usize>,
    ) -> Result<()> {
        let Some(below) = level.checked_sub(1) else { return self.add(fold, state, nodes) };
        for node in nodes {
            if let Some(known) = &self.levels[below][node] {
                fold.merge(state, known)?;
                continue;
            }
            let mut made = F::State::EMPTY;
            self.each(fold, &mut made, below, node * FANOUT..(node + 1) * FANOUT)?;
            fold.merge(state, &made)?;
            self.levels[below][node] = Some(made);
        }
        Ok(())
    }
}
