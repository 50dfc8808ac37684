//! Aggregates over whole partitions, which take rows as they arrive and so hold none.

use std::ops::Range;

use arrow::array::{ArrayRef, AsArray, UInt64Array};
use planwright_types::{Error, Result};

use super::chunk::Chunk;
use super::{Call, repeat_rows};
use crate::{Accumulator, Targets};

pub(super) struct Totals {
    /// It has a group for each partition from `finished.end` on.
    pub accumulator: Box<dyn Accumulator>,
    /// Among the passing columns.
    pub inputs: Vec<usize>,
    pub filter: Option<usize>,
    pub max_bytes: usize,
    /// The partitions that `results` has.
    pub finished: Range<usize>,
    pub results: Option<ArrayRef>,
}

impl Call for Totals {
    fn arrive(&mut self, chunk: &Chunk, rows: Range<usize>, passing: &[ArrayRef]) -> Result<()> {
        let places = chunk.layout.places(rows);
        let groups: Vec<_> = places.map(|at| (at.number - self.finished.end) as u32).collect();
        let inputs: Vec<_> = self.inputs.iter().map(|&at| passing[at].clone()).collect();
        let targets = Targets::Each(&groups, groups.last().map_or(0, |&last| last as usize + 1));
        self.accumulator.update(&inputs, targets, self.filter.map(|at| passing[at].as_boolean()))
    }

    fn load(&mut self, chunk: &Chunk) -> Result<()> {
        let complete = self.accumulator.groups() - usize::from(!chunk.is_last);
        self.finished = self.finished.end..self.finished.end + complete;
        self.results = Some(self.accumulator.finish(complete)?);
        Ok(())
    }

    fn evaluate(&mut self, chunk: &Chunk, rows: Range<usize>) -> Result<ArrayRef> {
        let results =
            self.results.as_ref().ok_or_else(|| Error::internal("a window has no rows"))?;
        let rows = chunk.layout.places(rows).map(|at| (at.number - self.finished.start) as u64);
        repeat_rows(results, &UInt64Array::from_iter_values(rows), self.max_bytes)
    }

    fn size(&self) -> usize {
        self.accumulator.size() + self.results.as_ref().map_or(0, |it| it.get_buffer_memory_size())
    }
}
