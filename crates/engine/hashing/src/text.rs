//! A text as one word: its bytes and length if it is short, and otherwise its place in a buffer.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use arrow::array::BinaryArray;

const LONG: u64 = 1 << 63;
const MAX_SHORT: usize = 7;

#[inline]
pub fn is_long(word: u64) -> bool {
    word & LONG != 0
}

#[inline]
pub fn long(start: u32, length: usize) -> u64 {
    LONG | (length as u64) << 32 | u64::from(start)
}

/// Of a long text.
#[inline]
pub fn place(word: u64) -> Range<usize> {
    let start = word as u32 as usize;
    start..start + ((word & !LONG) >> 32) as usize
}

pub fn words(texts: &BinaryArray) -> Vec<u64> {
    let (bytes, offsets) = (texts.value_data(), texts.value_offsets());
    let word = |(&start, &end): (&i32, &i32)| {
        let (start, length) = (start as usize, end.wrapping_sub(start) as usize);
        if length > MAX_SHORT {
            return long(start as u32, length);
        }
        let rest = &bytes[start..];
        let head = rest
            .first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|at| rest.get(at).copied().unwrap_or_default()));
        u64::from_le_bytes(head) & !(u64::MAX << (8 * length)) | (length as u64) << 56
    };
    offsets.iter().zip(&offsets[1..]).map(word).collect()
}

#[inline]
pub fn length(word: u64) -> usize {
    if is_long(word) { place(word).len() } else { (word >> 56) as usize }
}

#[inline]
pub fn write(word: u64, bytes: &[u8], out: &mut Vec<u8>) {
    if is_long(word) {
        crate::gather::append(&bytes[place(word).start..], out, place(word).len());
    } else {
        let end = out.len() + (word >> 56) as usize;
        out.extend_from_slice(&word.to_le_bytes());
        out.truncate(end);
    }
}

/// A word that is the same for equal texts, wherever they lie.
#[inline]
pub fn digest(word: u64, bytes: &[u8]) -> u64 {
    if !is_long(word) {
        return word;
    }
    let mut hasher = foldhash::fast::FixedState::with_seed(0).build_hasher();
    hasher.write(&bytes[place(word)]);
    hasher.finish()
}

#[inline]
pub fn are_equal((a, a_bytes): (u64, &[u8]), (b, b_bytes): (u64, &[u8])) -> bool {
    if !is_long(a & b) {
        return a == b;
    }
    let (a, b) = (&a_bytes[place(a)], &b_bytes[place(b)]);
    // Two blocks that overlap cover the text, and spare a call.
    a.len() == b.len()
        && match a.len() {
            ..=16 => have_same_ends::<8>(a, b),
            17..=32 => have_same_ends::<16>(a, b),
            _ => a == b,
        }
}

#[inline]
fn have_same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
    (a.first_chunk::<N>() == b.first_chunk()) & (a.last_chunk::<N>() == b.last_chunk())
}
