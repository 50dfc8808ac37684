//! Finds rows by their keys: hash tables, join indexes and runtime filters over Arrow arrays.
//!
//! Internal to planwright. Keys are equal when their bits are. It knows nothing of SQL's types.

mod bitmap;
pub mod gather;
mod index;
mod layout;
mod runtime_filter;
mod table;
mod text;
mod words;

pub use index::{JoinIndex, Matches};
pub use layout::{Keys, Layout};
pub use runtime_filter::RuntimeFilter;
pub use table::KeyTable;

pub type Result<T> = std::result::Result<T, arrow::error::ArrowError>;

/// In place of the number of a key that is not there.
pub const MISSING: u32 = u32::MAX;
/// Offsets and row numbers have 32 bits, so callers let no table or index grow past this.
pub const MAX_BYTES: usize = 3 << 29;

/// The positions of the items that pass. The loop has no branch, so a test that half of them pass
/// costs no more than any other.
#[inline]
pub fn positions<T>(
    items: impl ExactSizeIterator<Item = T>,
    mut passes: impl FnMut(T) -> bool,
) -> Vec<u32> {
    let (mut kept, mut count) = (vec![0; items.len()], 0usize);
    for (position, item) in items.enumerate() {
        kept[count] = position as u32;
        count = count.wrapping_add(usize::from(passes(item)));
    }
    kept.truncate(count);
    kept
}
