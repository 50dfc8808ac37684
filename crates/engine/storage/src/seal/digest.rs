//! Digests that tell an input again: of its bytes, and of its cells however they were saved.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;

use arrow::array::Array;
use blake3::Hasher;
use planwright_types::Result;

use super::Job;
use super::chunk::Chunk;
use super::input::Input;
use crate::file::unreadable;

const HEX_DIGITS: usize = 32;
/// Hashed between two looks at whether the seal is cancelled.
const BLOCK_BYTES: u64 = 64 << 20;
/// No UTF-8 has this byte.
const END: u8 = 0xff;

pub fn of_bytes(input: &Input, job: &Job) -> Result<String> {
    let failed = |error| unreadable(input.name(), error);
    let (file, mut hasher) = (File::open(&input.file.path).map_err(failed)?, begin(input));
    loop {
        super::check(job.cancel)?;
        let before = hasher.count();
        if hasher.update_reader((&file).take(BLOCK_BYTES)).map_err(failed)?.count() == before {
            return Ok(hex(&hasher));
        }
    }
}

/// The same bytes in another partition are other rows.
fn begin(input: &Input) -> Hasher {
    let mut hasher = Hasher::new();
    for (key, value) in &input.partitions {
        for text in [key, value.as_deref().unwrap_or("")] {
            hasher.update(text.as_bytes()).update(&[END]);
        }
    }
    hasher
}

fn hex(hasher: &Hasher) -> String {
    hasher.finalize().to_hex()[..HEX_DIGITS].to_owned()
}

pub struct Cells {
    pub rows: u64,
    pub digest: String,
    pub prefixes: Vec<Prefix>,
}

/// The first rows of a text.
pub struct Prefix {
    pub digest: String,
    /// On which the last of them begins.
    pub line: u64,
}

pub struct CellsDigest<'a> {
    hasher: Hasher,
    pub rows: u64,
    lengths: &'a BTreeSet<u64>,
    prefixes: Vec<Prefix>,
}

impl<'a> CellsDigest<'a> {
    pub fn new(input: &Input, lengths: &'a BTreeSet<u64>) -> CellsDigest<'a> {
        CellsDigest { hasher: begin(input), rows: 0, lengths, prefixes: Vec::new() }
    }

    pub fn take(&mut self, chunk: &Chunk) {
        // BLAKE3 is fast only on long runs of bytes.
        let mut bytes = Vec::new();
        for (row, &line) in chunk.lines.iter().enumerate() {
            for (index, texts) in chunk.columns.iter().enumerate().filter(|it| it.1.is_valid(row)) {
                bytes.extend((index as u16).to_be_bytes());
                bytes.extend(texts.value(row).as_bytes());
                bytes.push(END);
            }
            bytes.push(END);
            self.rows += 1;
            if self.lengths.contains(&self.rows) {
                self.hasher.update(&bytes);
                bytes.clear();
                self.prefixes.push(Prefix { digest: self.under(chunk.names), line });
            }
        }
        self.hasher.update(&bytes);
    }

    fn under(&self, names: &[String]) -> String {
        let mut hasher = self.hasher.clone();
        for name in names {
            hasher.update(name.to_ascii_lowercase().as_bytes()).update(&[END]);
        }
        hex(&hasher)
    }

    pub fn finish(self, names: &[String]) -> Cells {
        Cells { rows: self.rows, digest: self.under(names), prefixes: self.prefixes }
    }
}
