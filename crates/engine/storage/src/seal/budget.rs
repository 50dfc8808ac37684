//! How a seal divides its memory.

use planwright_types::{Error, ErrorKind, Result};

const MB: usize = 1 << 20;
pub const MAX_ROW_BYTES: usize = 128 * MB;
/// What a column costs before it has values: its builder, statistics, encoder and metadata.
const COLUMN_BYTES: usize = 6 << 10;
/// The `parquet` crate gives each dictionary a hash table of 8,192 slots from the start.
const DICTIONARY_BYTES: usize = 80 << 10;
/// The metadata of one column in one row group, which is held until the segment ends.
const COLUMN_CHUNK_BYTES: usize = 1 << 10;
/// A parsed footer is about so many times its size on disk.
const FOOTER_GROWTH: u64 = 12;

#[derive(Clone, Copy)]
pub struct Budget(pub usize);

impl Budget {
    /// A value is copied about a dozen times between the file and its compressed page.
    pub fn row_bytes(self) -> usize {
        (self.0 / 16).min(MAX_ROW_BYTES)
    }

    pub fn chunk_bytes(self) -> usize {
        (self.0 / 64).min(2 * MB)
    }

    pub fn group_bytes(self) -> usize {
        (self.0 / 8).min(32 * MB)
    }

    pub fn segment_groups(self, columns: usize) -> usize {
        (self.0 / 16 / (columns.max(1) * COLUMN_CHUNK_BYTES)).clamp(1, 16)
    }

    /// Empty dictionaries must leave most of a row group's bytes to the values.
    pub fn has_room_for_dictionaries(self, columns: usize) -> bool {
        columns * DICTIONARY_BYTES <= self.group_bytes() / 2
    }

    pub fn footer_cache_bytes(self) -> usize {
        (self.0 / 8).min(64 * MB)
    }

    pub fn require_columns(self, columns: usize) -> Result<()> {
        self.require(columns * COLUMN_BYTES, 2, || format!("a row of {columns} columns or more"))
    }

    pub fn require_footer(self, stored_bytes: u64, file: &str) -> Result<()> {
        self.require((stored_bytes * FOOTER_GROWTH) as usize, 4, || format!("the footer of {file}"))
    }

    /// For what may take the budget divided by `shares`.
    pub fn require(self, bytes: usize, shares: usize, what: impl Fn() -> String) -> Result<()> {
        if bytes <= self.0 / shares {
            return Ok(());
        }
        let cause = format!("{} does not fit in {} MB of memory", what(), self.0 / MB);
        let needed = bytes.saturating_mul(shares).div_ceil(MB);
        Err(Error::new(ErrorKind::Resources, cause, format!("give --memory {needed}MB or more")))
    }

    pub fn require_row(self, bytes: usize, line: u64) -> Result<()> {
        let limit = self.row_bytes();
        if bytes <= limit {
            return Ok(());
        }
        let cause = format!("line {line}: the row is longer than {} MB", limit / MB);
        let next = "look there for a quote or a bracket that is not closed";
        Err(match limit {
            MAX_ROW_BYTES => Error::invalid(cause, next),
            _ => Error::new(
                ErrorKind::Resources,
                cause + ", a sixteenth of the memory",
                format!("raise --memory, or {next}"),
            ),
        })
    }
}
