//! Functions that give a value from one row: the row whose entry sorts first.

use std::ops::Range;

use arrow::array::ArrayRef;
use arrow::row::Rows;
use planwright_types::{Error, Result};

use super::entries::Entries;
use super::{Fold, State};

pub(crate) struct Pick {
    pub entries: Entries,
    /// The input that is the result.
    pub value: usize,
    /// A second row is an error.
    pub single: bool,
}

impl Pick {
    fn offer(&self, best: &mut Vec<u8>, entry: &[u8]) -> Result<()> {
        if self.single && !best.is_empty() {
            let cause = "a subquery used as an expression gave more than one row";
            return Err(Error::value(cause, "aggregate it, or add ORDER BY and LIMIT 1"));
        }
        if best.is_empty() || entry < best.as_slice() {
            best.read(entry);
        }
        Ok(())
    }
}

impl Fold for Pick {
    type State = Vec<u8>;
    type Input = Rows;

    fn input(&self, arrays: &[ArrayRef], positions: Range<usize>) -> Result<Rows> {
        self.entries.encode(arrays, positions)
    }

    fn add(&self, state: &mut Vec<u8>, input: &Rows, row: usize) -> Result<()> {
        self.offer(state, input.row(row).data())
    }

    fn merge(&self, state: &mut Vec<u8>, later: &Vec<u8>) -> Result<()> {
        if later.is_empty() { Ok(()) } else { self.offer(state, later) }
    }

    fn finish(&self, states: &[Vec<u8>]) -> Result<ArrayRef> {
        let entries = states.iter().map(|it| if it.is_empty() { &self.entries.null } else { it });
        let entries: Vec<&[u8]> = entries.map(Vec::as_slice).collect();
        Ok(self.entries.decode(&entries)?.swap_remove(self.value))
    }
}
