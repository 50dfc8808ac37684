//! Quantiles and modes over frames, which follow the rows that enter and leave.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use arrow::array::{ArrayRef, UInt64Array};
use arrow::compute::{SortColumn, SortOptions, lexsort_to_indices};
use planwright_types::Result;

use super::chunk::Chunk;
use super::frames::Cursor;
use super::source::{Occurrences, Source};
use super::{Call, repeat_rows};
use crate::quantiles::Quantiles;

/// The source's inputs are the key, and the value if that is another.
pub(super) struct MovingQuantiles {
    quantiles: Quantiles,
    source: Source,
    cursor: Cursor,
    counted: Vec<bool>,
    /// The rows in the order of their keys, and each row's place in that order.
    sorted: Vec<u32>,
    ranks: Vec<u32>,
    present: Fenwick,
}

impl MovingQuantiles {
    pub fn new(quantiles: Quantiles, source: Source) -> MovingQuantiles {
        let (cursor, counted, sorted, ranks, present) = Default::default();
        MovingQuantiles { quantiles, source, cursor, counted, sorted, ranks, present }
    }
}

impl Call for MovingQuantiles {
    fn load(&mut self, chunk: &Chunk) -> Result<()> {
        let values = chunk.columns[self.source.inputs[0]].clone();
        let keys = SortColumn { values, options: Some(SortOptions::new(false, false)) };
        self.sorted = lexsort_to_indices(&[keys], None)?.values().to_vec();
        self.ranks = vec![0; self.sorted.len()];
        self.sorted.iter().zip(0..).for_each(|(&row, rank)| self.ranks[row as usize] = rank);
        self.present = Fenwick { sums: vec![0; self.sorted.len() + 1], total: 0 };
        (self.counted, self.cursor) = (self.source.counted(chunk), Cursor::default());
        Ok(())
    }

    fn evaluate(&mut self, chunk: &Chunk, rows: Range<usize>) -> Result<ArrayRef> {
        let (mut counts, mut pairs) = (Vec::new(), Vec::new());
        for span in self.source.frames.spans(chunk, rows)? {
            self.cursor.move_to(chunk, &span, |row, enters| {
                if self.counted[row] {
                    self.present.add(self.ranks[row] as usize, if enters { 1 } else { -1 });
                }
            });
            let count = self.present.total as usize;
            let ranks = self.quantiles.ranks(count);
            pairs.extend(ranks.map(|rank| u64::from(self.sorted[self.present.nth(rank)])));
            counts.push(count);
        }
        let values = &chunk.columns[self.source.inputs[self.source.inputs.len() - 1]];
        let pairs = repeat_rows(values, &pairs.into(), self.source.max_bytes)?;
        self.quantiles.finish(&pairs, &counts)
    }
}

/// Counts by slot, in which the nth counted thing is quick to find.
#[derive(Default)]
struct Fenwick {
    sums: Vec<u32>,
    total: u32,
}

impl Fenwick {
    fn add(&mut self, slot: usize, amount: i32) {
        self.total = self.total.wrapping_add_signed(amount);
        let mut node = slot + 1;
        while let Some(sum) = self.sums.get_mut(node) {
            *sum = sum.wrapping_add_signed(amount);
            node += 1 << node.trailing_zeros();
        }
    }

    fn nth(&self, mut rank: usize) -> usize {
        let mut slot = 0;
        for bit in (0..=self.sums.len().ilog2()).rev() {
            if let Some(&sum) = self.sums.get(slot + (1 << bit))
                && sum as usize <= rank
            {
                rank -= sum as usize;
                slot += 1 << bit;
            }
        }
        slot
    }
}

/// The source's inputs are the key, and the value if that is another.
pub(super) struct MovingMode {
    source: Source,
    cursor: Cursor,
    values: Option<Occurrences>,
    /// The values in the frame, commonest first.
    standing: BTreeSet<(Reverse<usize>, usize)>,
}

impl MovingMode {
    pub fn new(source: Source) -> MovingMode {
        MovingMode { source, cursor: Cursor::default(), values: None, standing: BTreeSet::new() }
    }
}

impl Call for MovingMode {
    fn load(&mut self, chunk: &Chunk) -> Result<()> {
        let keys = chunk.pick(&self.source.inputs[..1]);
        self.values = Some(Occurrences::new(chunk, &keys, &self.source.counted(chunk))?);
        (self.cursor, self.standing) = Default::default();
        Ok(())
    }

    fn evaluate(&mut self, chunk: &Chunk, rows: Range<usize>) -> Result<ArrayRef> {
        let spans = self.source.frames.spans(chunk, rows)?;
        let modes = spans.iter().map(|span| {
            self.cursor.move_to(chunk, span, |row, enters| {
                let change = self.values.as_mut().and_then(|values| values.change(row, enters));
                if let Some((value, before, after)) = change {
                    self.standing.remove(&(Reverse(before), value));
                    self.standing.extend((after > 0).then_some((Reverse(after), value)));
                }
            });
            self.standing.first().map(|&(_, value)| value as u64)
        });
        let modes: UInt64Array = modes.collect();
        let values = &chunk.columns[self.source.inputs[self.source.inputs.len() - 1]];
        repeat_rows(values, &modes, self.source.max_bytes)
    }
}
