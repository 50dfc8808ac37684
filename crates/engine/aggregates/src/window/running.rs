//! The state of a frame that only grows. It outlasts a chunk.

use std::ops::Range;

use planwright_types::Result;

use super::chunk::Chunk;
use super::tree::{FANOUT, Tree};
use crate::folds::{Fold, State};

pub(super) struct Running<F: Fold> {
    covered: Range<usize>,
    state: F::State,
    /// Under an ORDER BY, DuckDB adds floats in the order of a tree. These are the largest
    /// nodes that are complete, and the rows after them.
    nodes: Vec<F::State>,
    rest: F::State,
}

impl<F: Fold> Running<F> {
    pub fn new(start: usize) -> Running<F> {
        let (state, rest) = (F::State::EMPTY, F::State::EMPTY);
        Running { covered: start..start, state, nodes: Vec::new(), rest }
    }

    pub fn grow_to(
        &mut self,
        frame: &Range<usize>,
        fold: &F,
        tree: &Tree<F>,
        chunk: &Chunk,
        is_sorted: bool,
    ) -> Result<&F::State> {
        if frame.start != self.covered.start {
            *self = Running::new(frame.start);
        }
        let added = chunk.within(&(self.covered.end..frame.end));
        if !(F::ROUNDS && is_sorted) {
            tree.add(fold, &mut self.state, added)?;
            self.covered.end = frame.end;
            return Ok(&self.state);
        }
        for row in added {
            tree.add(fold, &mut self.state, row..row + 1)?;
            tree.add(fold, &mut self.rest, row..row + 1)?;
            self.covered.end += 1;
            if self.covered.len().is_multiple_of(FANOUT) {
                self.complete_node(fold)?;
            }
        }
        Ok(&self.state)
    }

    fn complete_node(&mut self, fold: &F) -> Result<()> {
        let merged = |nodes: &[F::State]| {
            let mut state = F::State::EMPTY;
            nodes.iter().try_for_each(|node| fold.merge(&mut state, node)).map(|()| state)
        };
        self.nodes.push(std::mem::replace(&mut self.rest, F::State::EMPTY));
        let mut count = self.covered.len() / FANOUT;
        while count.is_multiple_of(FANOUT) {
            let children = self.nodes.split_off(self.nodes.len() - FANOUT);
            self.nodes.push(merged(&children)?);
            count /= FANOUT;
        }
        self.state = merged(&self.nodes)?;
        Ok(())
    }
}
