//! A filter made from a join's build keys: a bitmap where they lie close together, and otherwise
//! a Bloom filter. Every one of the keys passes it, and few other values do.

use std::ops::RangeInclusive;

use arrow::array::{Array, ArrayRef};

use crate::bitmap::{self, Bitmap};
use crate::{Layout, Result, positions, words};

const BLOOM_BITS_PER_KEY: usize = 12;
const ROWS_AT_ONCE: usize = 8192;

pub struct RuntimeFilter {
    /// Set for a type of one word, which may be tested with any other type of integer.
    range: Option<RangeInclusive<i64>>,
    bits: Bits,
}

enum Bits {
    Exact(Bitmap),
    Bloom(Vec<u64>),
}

impl RuntimeFilter {
    pub fn of(array: &ArrayRef) -> Result<RuntimeFilter> {
        let values = bitmap::values(array).map(|values| (bitmap::min_max(&values), values));
        let range = values.as_ref().map(|((min, max), _)| *min..=*max);
        if let Some(bitmap) = values.and_then(|(min_max, values)| Bitmap::of(&values, min_max)) {
            return Ok(RuntimeFilter { range, bits: Bits::Exact(bitmap) });
        }
        let mut blocks =
            vec![0; (array.len() * BLOOM_BITS_PER_KEY / 64).max(512).next_power_of_two()];
        for start in (0..array.len()).step_by(ROWS_AT_ONCE) {
            for hash in hashes(&array.slice(start, ROWS_AT_ONCE.min(array.len() - start)))? {
                let (block, bits) = place(hash, blocks.len());
                blocks[block] |= bits;
            }
        }
        Ok(RuntimeFilter { range, bits: Bits::Bloom(blocks) })
    }

    pub fn bytes(&self) -> usize {
        let (Bits::Exact(Bitmap { blocks, .. }) | Bits::Bloom(blocks)) = &self.bits;
        8 * blocks.len()
    }

    /// False only if no number in the range passes.
    pub fn may_pass_any(&self, min: i64, max: i64) -> bool {
        self.range.as_ref().is_none_or(|range| min <= *range.end() && *range.start() <= max)
    }

    /// The rows that pass. That depends on the value alone, and a NULL never does.
    pub fn passing(&self, array: &ArrayRef) -> Result<Vec<u32>> {
        let mut rows = match &self.bits {
            Bits::Exact(bitmap) => {
                positions(words::single(array).iter(), |&it| bitmap.contains(it))
            }
            Bits::Bloom(blocks) => {
                let mut rows = positions(hashes(array)?.into_iter(), |hash| {
                    let (block, bits) = place(hash, blocks.len());
                    blocks[block] & bits == bits
                });
                if let Some(range) = &self.range {
                    let values = words::single(array);
                    rows.retain(|&row| range.contains(&(values[row as usize] as i64)));
                }
                rows
            }
        };
        array.nulls().iter().for_each(|valid| rows.retain(|&row| valid.is_valid(row as usize)));
        Ok(rows)
    }
}

fn hashes(array: &ArrayRef) -> Result<Vec<u64>> {
    let layout = Layout::new([array.data_type().clone()])?;
    Ok(layout.encode(std::slice::from_ref(array), array.len())?.hashes)
}

/// A key's three bits share a block, so that a test reads memory once.
#[inline]
fn place(hash: u64, blocks: usize) -> (usize, u64) {
    let bits = 1 << (hash & 63) | 1 << (hash >> 6 & 63) | 1 << (hash >> 12 & 63);
    ((hash >> 32) as usize & blocks.wrapping_sub(1), bits)
}
