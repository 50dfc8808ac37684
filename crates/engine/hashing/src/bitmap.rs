//! A set of integers that lie close together, as a bit for each number in their range.

use arrow::array::Array;

use crate::words;

/// A bitmap is worth this many bits for each key, and this many whatever their number.
const BITS_PER_KEY: u64 = 256;
const FREE_BITS: u64 = 1 << 20;

pub struct Bitmap {
    min: u64,
    pub blocks: Vec<u64>,
}

/// The values that are not NULL, if the type has one word.
pub fn values(array: &dyn Array) -> Option<Vec<u64>> {
    let words = (words::count(array.data_type()) == Some(1)).then(|| words::single(array))?;
    Some(match array.nulls() {
        Some(valid) => valid.valid_indices().map(|row| words[row]).collect(),
        None => words.to_vec(),
    })
}

/// The least and the greatest, read as signed. Without values, the first is the greater.
pub fn min_max(values: &[u64]) -> (i64, i64) {
    let widen = |(min, max): (i64, i64), &it: &u64| (min.min(it as i64), max.max(it as i64));
    values.iter().fold((i64::MAX, i64::MIN), widen)
}

impl Bitmap {
    /// `None` if the values lie too far apart.
    pub fn of(values: &[u64], (min, max): (i64, i64)) -> Option<Bitmap> {
        let span = if values.is_empty() { 0 } else { max.abs_diff(min) };
        if span > FREE_BITS.max(BITS_PER_KEY * values.len() as u64) {
            return None;
        }
        // The last block stays empty, and stands for all that is out of range.
        let mut bitmap = Bitmap { min: min as u64, blocks: vec![0; span as usize / 64 + 2] };
        for &value in values {
            let (block, bit) = bitmap.place(value);
            bitmap.blocks[block] |= 1 << bit;
        }
        Some(bitmap)
    }

    #[inline]
    pub fn place(&self, value: u64) -> (usize, u32) {
        let offset = value.wrapping_sub(self.min);
        (((offset / 64) as usize).min(self.blocks.len().wrapping_sub(1)), (offset % 64) as u32)
    }

    #[inline]
    pub fn contains(&self, value: u64) -> bool {
        let (block, bit) = self.place(value);
        self.blocks[block] >> bit & 1 == 1
    }
}
