//! Finds the rows of a join's build side that have a key.

use std::ops::Range;

use arrow::array::{Array, ArrayRef};
use arrow::buffer::NullBuffer;

use crate::bitmap::{self, Bitmap};
use crate::{KeyTable, Layout, MISSING, Result, positions, words};

const ROWS_AT_ONCE: usize = 8192;

pub struct JoinIndex {
    lookup: Lookup,
    /// For each key column, whether a NULL matches nothing.
    strict: Vec<bool>,
    /// Where each key's rows begin in `rows`. `None` if every key has one.
    starts: Option<Vec<u32>>,
    /// The rows, key by key. `None` if they are in that order already.
    rows: Option<Vec<u32>>,
}

enum Lookup {
    /// Without key columns, every row has the same key.
    All,
    /// A key's number is that of the bits before its own. Each block has their count so far.
    Ranked(Bitmap, Vec<u32>),
    Hashed(KeyTable, Layout),
}

/// The probing rows that have a match, in order, and the number of each one's key.
pub struct Matches {
    pub rows: Vec<u32>,
    pub keys: Vec<u32>,
}

impl JoinIndex {
    /// The most that building takes for each row, beside a copy of the keys' texts.
    pub fn bytes_per_row(lanes: usize) -> usize {
        if lanes == 0 { 0 } else { 48 + 12 * lanes }
    }

    pub fn new(keys: &[ArrayRef], strict: &[bool], rows: usize) -> Result<JoinIndex> {
        let strict = strict.to_vec();
        if keys.is_empty() {
            let starts = (rows != 1).then(|| vec![0, rows as u32]);
            return Ok(JoinIndex { lookup: Lookup::All, strict, starts, rows: None });
        }
        let values = (strict == [true]).then(|| bitmap::values(&keys[0])).flatten();
        let bitmap = values.and_then(|values| Bitmap::of(&values, bitmap::min_max(&values)));
        let (lookup, numbers, distinct) = match bitmap {
            Some(bitmap) => ranked(bitmap, &keys[0]),
            None => hashed(keys, rows)?,
        };
        let (starts, rows) = arrange(&numbers, distinct);
        Ok(JoinIndex { lookup, strict, starts, rows })
    }

    pub fn bytes(&self) -> usize {
        let lists: usize = self.starts.iter().chain(&self.rows).map(Vec::capacity).sum();
        4 * lists
            + match &self.lookup {
                Lookup::All => 0,
                Lookup::Ranked(_, ranks) => 12 * ranks.len(),
                Lookup::Hashed(table, _) => table.bytes(),
            }
    }

    pub fn is_unique(&self) -> bool {
        self.starts.is_none()
    }

    pub fn find(&self, keys: &[ArrayRef], rows: usize) -> Result<Matches> {
        let strict = keys.iter().zip(&self.strict).filter(|(_, is_strict)| **is_strict);
        let valid = strict.fold(None, |all, (key, _)| NullBuffer::union(all.as_ref(), key.nulls()));
        let without_nulls = |mut rows: Vec<u32>| {
            valid.iter().for_each(|valid| rows.retain(|&row| valid.is_valid(row as usize)));
            rows
        };
        Ok(match &self.lookup {
            Lookup::All => {
                let rows = if self.span(0).is_empty() { 0 } else { rows };
                Matches { rows: (0..rows as u32).collect(), keys: vec![0; rows] }
            }
            Lookup::Ranked(bitmap, ranks) => {
                let values = words::single(&keys[0]);
                let rows = without_nulls(positions(values.iter(), |&it| bitmap.contains(it)));
                let keys = rows.iter().map(|&row| rank(bitmap, ranks, values[row as usize]));
                Matches { keys: keys.collect(), rows }
            }
            Lookup::Hashed(table, layout) => {
                let numbers = table.find(&layout.encode(keys, rows)?);
                let rows = without_nulls(positions(numbers.iter(), |&it| it != MISSING));
                Matches { keys: rows.iter().map(|&row| numbers[row as usize]).collect(), rows }
            }
        })
    }

    /// The places of a key's rows.
    #[inline]
    pub fn span(&self, key: u32) -> Range<u32> {
        match &self.starts {
            Some(starts) => starts[key as usize]..starts[key as usize + 1],
            None => key..key + 1,
        }
    }

    #[inline]
    pub fn row(&self, place: u32) -> u32 {
        self.rows.as_ref().map_or(place, |rows| rows[place as usize])
    }
}

#[inline]
fn rank(bitmap: &Bitmap, ranks: &[u32], value: u64) -> u32 {
    let (block, bit) = bitmap.place(value);
    ranks[block].wrapping_add((bitmap.blocks[block] & !(u64::MAX << bit)).count_ones())
}

/// With each row's number, and how many keys there are.
fn ranked(bitmap: Bitmap, key: &dyn Array) -> (Lookup, Vec<u32>, usize) {
    let mut distinct = 0;
    let count = |block: &u64| {
        distinct += block.count_ones();
        distinct - block.count_ones()
    };
    let ranks: Vec<u32> = bitmap.blocks.iter().map(count).collect();
    let mut numbers: Vec<_> =
        words::single(key).iter().map(|&it| rank(&bitmap, &ranks, it)).collect();
    if let Some(valid) = key.nulls() {
        (!valid.inner()).set_indices().for_each(|row| numbers[row] = MISSING);
    }
    (Lookup::Ranked(bitmap, ranks), numbers, distinct as usize)
}

fn hashed(keys: &[ArrayRef], rows: usize) -> Result<(Lookup, Vec<u32>, usize)> {
    let layout = Layout::new(keys.iter().map(|key| key.data_type().clone()))?;
    let (mut table, mut numbers) = (KeyTable::new(layout.lanes()), Vec::with_capacity(rows));
    for start in (0..rows).step_by(ROWS_AT_ONCE) {
        let length = ROWS_AT_ONCE.min(rows - start);
        let some: Vec<ArrayRef> = keys.iter().map(|key| key.slice(start, length)).collect();
        numbers.extend(table.insert(&layout.encode(&some, length)?));
    }
    let distinct = table.len();
    Ok((Lookup::Hashed(table, layout), numbers, distinct))
}

/// A counting sort of the rows by their keys' numbers.
fn arrange(numbers: &[u32], distinct: usize) -> (Option<Vec<u32>>, Option<Vec<u32>>) {
    let keyed = || (0..numbers.len() as u32).zip(numbers).filter(|(_, number)| **number != MISSING);
    let count = keyed().count();
    let is_in_order = count == numbers.len() && numbers.is_sorted();
    if count == distinct {
        let rows = (!is_in_order).then(|| {
            let mut rows = vec![0; count];
            keyed().for_each(|(row, &number)| rows[number as usize] = row);
            rows
        });
        return (None, rows);
    }
    // Each entry first counts the key two before it, and ends as the start of its own.
    let mut starts = vec![0; distinct + 2];
    keyed().for_each(|(_, &number)| starts[number as usize + 2] += 1);
    (2..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
    if is_in_order {
        starts.remove(0);
        return (Some(starts), None);
    }
    let mut rows = vec![0; count];
    for (row, &number) in keyed() {
        let next = &mut starts[number as usize + 1];
        rows[*next as usize] = row;
        *next += 1;
    }
    (Some(starts), Some(rows))
}
