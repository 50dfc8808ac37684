//! What an aggregate over frames reads from a chunk.

use arrow::array::{ArrayRef, AsArray};
use arrow::row::{RowConverter, SortField};
use hashbrown::HashMap;
use planwright_types::Result;

use super::chunk::Chunk;
use super::frames::Frames;
use crate::groups::counted_rows;

pub(crate) struct Source {
    pub(super) frames: Frames,
    pub(super) inputs: Vec<usize>,
    /// Of `inputs`, those in which a NULL leaves the row out.
    pub(super) required: Vec<usize>,
    pub(super) filter: Option<usize>,
    /// The keys of DISTINCT. None without it.
    pub(super) distinct: Vec<usize>,
    /// Whether the window has an ORDER BY.
    pub(super) is_sorted: bool,
    pub(super) max_bytes: usize,
}

impl Source {
    /// Whether each row counts, by its FILTER and its NULLs.
    pub(super) fn counted(&self, chunk: &Chunk) -> Vec<bool> {
        let filter = self.filter.map(|at| chunk.columns[at].as_boolean());
        match counted_rows(&chunk.pick(&self.inputs), &self.required, filter) {
            Some(counted) => counted.iter().collect(),
            None => vec![true; chunk.rows.len()],
        }
    }
}

/// How often each value is in a frame. A value goes by its first counted row in the partition.
pub(super) struct Occurrences {
    firsts: Vec<usize>,
    counts: Vec<usize>,
}

impl Occurrences {
    const UNCOUNTED: usize = usize::MAX;

    pub fn new(chunk: &Chunk, keys: &[ArrayRef], counted: &[bool]) -> Result<Occurrences> {
        let fields = keys.iter().map(|key| SortField::new(key.data_type().clone())).collect();
        let keys = RowConverter::new(fields)?.convert_columns(keys)?;
        let mut seen = HashMap::new();
        let firsts = chunk.layout.places(chunk.rows.clone()).enumerate().map(|(row, place)| {
            if !counted[row] {
                return Self::UNCOUNTED;
            }
            let first = seen.entry(keys.row(row).data()).or_insert(row);
            if *first + chunk.rows.start < place.partition.start {
                *first = row;
            }
            *first
        });
        Ok(Occurrences { firsts: firsts.collect(), counts: vec![0; counted.len()] })
    }

    pub fn is_first(&self, row: usize) -> bool {
        self.firsts[row] == row
    }

    /// The row's value, and its count before and after. `None` if the row does not count.
    pub fn change(&mut self, row: usize, enters: bool) -> Option<(usize, usize, usize)> {
        let first = self.firsts[row];
        let count = self.counts.get_mut(first)?;
        let before = std::mem::replace(count, if enters { *count + 1 } else { *count - 1 });
        Some((first, before, *count))
    }
}
