//! Tells whether a table's data is what it was, or what another machine has.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{LazyLock, Mutex};

use blake3::{Hash, Hasher};
use parquet::file::reader::ChunkReader;
use planwright_base::{locked, short_hash};
use planwright_types::Result;

use crate::Table;
use crate::file::{ListedFile, unreadable};
use crate::footer::Footer;

/// A larger table is known by its files' sizes and times, and one in S3 by its ETags.
const MAX_BYTES_READ: u64 = 128 << 20;
const READ_BYTES: usize = 256 << 10;
const MAX_CACHED_HASHES: usize = 1 << 16;

/// By a file's version and the columns read, so that a worker reads them once.
static HASHES: LazyLock<Mutex<HashMap<Hash, Hash>>> = LazyLock::new(Mutex::default);

impl Table {
    pub fn fingerprint(&self) -> Result<String> {
        let files = || self.segments.iter().map(|segment| &segment.file);
        let is_small = files().map(|file| file.stamp.bytes).sum::<u64>() <= MAX_BYTES_READ;
        let of_file = |file: &ListedFile| match is_small && file.object.is_none() {
            true => Ok(short_hash([
                std::fs::read(&file.path).map_err(|error| unreadable(&file.name, error))?
            ])),
            false => Ok(format!("{} {:?}", file.name, file.stamp)),
        };
        Ok(short_hash(files().map(of_file).collect::<Result<Vec<_>>>()?))
    }

    /// The same for a copy of the table on another machine, and for no other values in these
    /// columns. `check_cancelled` can stop the reading.
    pub fn content_hash(
        &self,
        columns: &[usize],
        check_cancelled: &dyn Fn() -> Result<()>,
    ) -> Result<String> {
        let names: Vec<&str> = columns.iter().map(|&at| &*self.info.columns[at].name).collect();
        let mut all = Hasher::new();
        for file in self.segments.iter().map(|segment| &segment.file) {
            let key = format!("{:?} {:?} {names:?}", file.path, file.stamp);
            let key = blake3::hash(key.as_bytes());
            let cached = locked(&HASHES).get(&key).copied();
            let hash = match cached {
                Some(hash) => hash,
                None => hash_of(file, &*self.footers.get(file)?, &names, check_cancelled)?,
            };
            if locked(&HASHES).len() < MAX_CACHED_HASHES {
                locked(&HASHES).insert(key, hash);
            }
            all.update(file.name.as_bytes()).update(hash.as_bytes());
        }
        Ok(all.finalize().to_string())
    }
}

/// What follows the pages is always read: the footer, and a segment's checksums. Those stand for
/// its pages, since a scan verifies them. An object's ETag does too, to spare the download.
fn hash_of(
    file: &ListedFile,
    footer: &Footer,
    columns: &[&str],
    check_cancelled: &dyn Fn() -> Result<()>,
) -> Result<Hash> {
    let leaves = footer.metadata.file_metadata().schema_descr().num_columns();
    let end_of_pages = chunks(footer, 0..leaves).map(|chunk| chunk.end).max().unwrap_or(0);
    let (mut ranges, mut hasher) = (Vec::new(), Hasher::new());
    match (&footer.checksums, &file.object) {
        (Some(_), _) => {}
        (None, Some(_)) => {
            hasher.update(format!("{:?} {:?}", file.path, file.stamp).as_bytes());
        }
        (None, None) => {
            let stored = &footer.layout.columns;
            let is_read =
                |at: usize| columns.iter().any(|it| it.eq_ignore_ascii_case(&stored[at].name));
            let copies = footer.shadows.iter().filter(|it| is_read(it.text)).map(|it| it.packed);
            for at in (0..stored.len()).filter(|&at| is_read(at)).chain(copies) {
                ranges.extend(chunks(footer, stored[at].leaves.clone()));
            }
        }
    }
    ranges.push(end_of_pages..file.stamp.bytes);
    let opened = file.open()?;
    for range in ranges {
        for start in range.clone().step_by(READ_BYTES) {
            check_cancelled()?;
            let length = (range.end - start).min(READ_BYTES as u64) as usize;
            hasher.update(&file.decode(|| opened.get_bytes(start, length))?);
        }
    }
    file.require_unchanged(&opened)?;
    Ok(hasher.finalize())
}

fn chunks(footer: &Footer, leaves: Range<usize>) -> impl Iterator<Item = Range<u64>> {
    let groups = footer.metadata.row_groups().iter();
    groups.flat_map(move |group| &group.columns()[leaves.clone()]).map(|chunk| {
        let (start, length) = chunk.byte_range();
        start..start + length
    })
}
