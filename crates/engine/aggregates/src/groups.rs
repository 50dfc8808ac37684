//! Runs a fold for many groups at once.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, LargeBinaryArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use planwright_types::Result;

use crate::folds::{Fold, State};

/// About as many as stay in a processor's cache.
const CACHED_STATES: usize = 1 << 14;

/// The groups to which the rows of a batch belong.
#[derive(Debug, Clone, Copy)]
pub enum Targets<'a> {
    /// This many rows, all of the only group.
    One(usize),
    /// Each row's group, and how many groups there are by now.
    Each(&'a [u32], usize),
}

pub trait Accumulator: Send + Sync {
    /// `inputs` are the values of `Aggregator::inputs`.
    fn update(
        &mut self,
        inputs: &[ArrayRef],
        targets: Targets,
        filter: Option<&BooleanArray>,
    ) -> Result<()>;

    /// Takes in what `states` gave.
    fn merge(&mut self, states: &ArrayRef, targets: Targets) -> Result<()>;

    /// As a `LargeBinary` array.
    fn states(&self, groups: &[u32]) -> ArrayRef;

    fn results(&mut self, groups: Range<usize>) -> Result<ArrayRef>;

    /// Removes every group. Later rows still count as later.
    fn clear(&mut self);

    /// Removes the first groups, and gives their results.
    fn finish(&mut self, groups: usize) -> Result<ArrayRef>;

    fn groups(&self) -> usize;

    /// In bytes.
    fn size(&self) -> usize;
}

/// The rows that pass `filter`, and have no NULL in the inputs at `required`. `None` is all.
pub(crate) fn counted_rows(
    inputs: &[ArrayRef],
    required: &[usize],
    filter: Option<&BooleanArray>,
) -> Option<NullBuffer> {
    let passed = filter.and_then(|filter| {
        NullBuffer::union(Some(&NullBuffer::new(filter.values().clone())), filter.nulls())
    });
    let narrow =
        |rows: Option<_>, &at: &usize| NullBuffer::union(rows.as_ref(), inputs[at].nulls());
    required.iter().fold(passed, narrow).filter(|rows| rows.null_count() > 0)
}

pub(crate) struct Groups<F: Fold> {
    fold: Arc<F>,
    required: Vec<usize>,
    states: Vec<F::State>,
    heap: usize,
    rows_seen: usize,
}

impl<F: Fold> Groups<F> {
    pub fn new(fold: Arc<F>, required: Vec<usize>) -> Groups<F> {
        Groups { fold, required, states: Vec::new(), heap: 0, rows_seen: 0 }
    }

    /// Calls `change` with each counted row and the state of its group.
    fn apply(
        &mut self,
        targets: Targets,
        counted: Option<NullBuffer>,
        mut change: impl FnMut(&F, &mut F::State, usize) -> Result<()>,
    ) -> Result<()> {
        let (fold, mut heap) = (&*self.fold, self.heap);
        let mut step = |state: &mut F::State, row| {
            let before = state.heap();
            change(fold, state, row)?;
            heap = heap.wrapping_add(state.heap()).wrapping_sub(before);
            Ok(())
        };
        let outcome = match targets {
            Targets::One(rows) => {
                // Out of the vector, the state can stay in registers.
                let mut state = self.states.pop().unwrap_or(F::State::EMPTY);
                let outcome = match counted {
                    None => (0..rows).try_for_each(|row| step(&mut state, row)),
                    Some(rows) => rows.valid_indices().try_for_each(|row| step(&mut state, row)),
                };
                self.states.push(state);
                outcome
            }
            Targets::Each(groups, count) => {
                self.states.resize(count, F::State::EMPTY);
                let states = self.states.as_mut_slice();
                if std::mem::needs_drop::<F::State>() && count > CACHED_STATES {
                    // Such folds branch a lot. This loop waits for many states at once.
                    let touched = groups.iter().map(|&group| states[group as usize].touch());
                    std::hint::black_box(touched.fold(0, |all, word| all ^ word));
                }
                let mut step =
                    |(row, &group): (usize, &u32)| step(&mut states[group as usize], row);
                match counted {
                    None => groups.iter().enumerate().try_for_each(step),
                    Some(rows) => {
                        rows.valid_indices().try_for_each(|row| step((row, &groups[row])))
                    }
                }
            }
        };
        self.heap = heap;
        outcome
    }

    fn remove(&mut self, groups: usize) -> Vec<F::State> {
        let removed = if groups < self.states.len() {
            self.states.drain(..groups).collect()
        } else {
            self.states.resize(groups, F::State::EMPTY);
            std::mem::take(&mut self.states)
        };
        self.heap -= removed.iter().map(State::heap).sum::<usize>();
        removed
    }
}

impl<F: Fold> Accumulator for Groups<F> {
    fn update(
        &mut self,
        inputs: &[ArrayRef],
        targets: Targets,
        filter: Option<&BooleanArray>,
    ) -> Result<()> {
        let first = self.rows_seen;
        self.rows_seen += match targets {
            Targets::One(rows) => rows,
            Targets::Each(groups, _) => groups.len(),
        };
        let input = self.fold.input(inputs, first..self.rows_seen)?;
        let counted = counted_rows(inputs, &self.required, filter);
        self.apply(targets, counted, |fold, state, row| fold.add(state, &input, row))
    }

    fn merge(&mut self, states: &ArrayRef, targets: Targets) -> Result<()> {
        let states = states.as_binary::<i64>();
        let mut later = F::State::EMPTY;
        self.apply(targets, None, |fold, state, row| {
            later.read(states.value(row));
            fold.merge(state, &later)
        })
    }

    fn states(&self, groups: &[u32]) -> ArrayRef {
        let empty = F::State::EMPTY;
        let states = groups.iter().map(|&group| self.states.get(group as usize).unwrap_or(&empty));
        let size = states.clone().map(|state| size_of::<F::State>() + state.heap()).sum();
        let mut bytes = Vec::with_capacity(size);
        let mut offsets = Vec::with_capacity(groups.len() + 1);
        offsets.push(0);
        for state in states {
            state.write(&mut bytes);
            offsets.push(bytes.len() as i64);
        }
        bytes.shrink_to_fit();
        Arc::new(LargeBinaryArray::new(OffsetBuffer::new(offsets.into()), bytes.into(), None))
    }

    fn results(&mut self, groups: Range<usize>) -> Result<ArrayRef> {
        self.states.resize(self.states.len().max(groups.end), F::State::EMPTY);
        self.fold.finish(&self.states[groups])
    }

    fn clear(&mut self) {
        (self.states, self.heap) = (Vec::new(), 0);
    }

    fn finish(&mut self, groups: usize) -> Result<ArrayRef> {
        let states = self.remove(groups);
        self.fold.finish(&states)
    }

    fn groups(&self) -> usize {
        self.states.len()
    }

    fn size(&self) -> usize {
        // Finishing sorts and copies what the states own.
        self.states.capacity() * size_of::<F::State>() + 2 * self.heap
    }
}
