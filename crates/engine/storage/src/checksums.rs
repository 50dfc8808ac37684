//! A segment's checksums: one for each page header, one for each page, and one for the footer.
//!
//! They lie just before the footer, where other readers do not look:
//!
//! ```text
//! PAR1 | pages | (length, CRC) of each span | span count | CRC | MAGIC | footer | length | PAR1
//! ```
//!
//! Parquet's own page CRC leaves out headers and the footer, whose statistics decide answers too.
//! A key in the footer could be found only by decoding bytes that are not yet verified.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use bytes::Bytes;
use parquet::errors::{ParquetError, Result};
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{FooterTail, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};

use crate::pages::pages;

/// Not UTF-8, so that no text at the end of another writer's last page looks like it.
const MAGIC: [u8; 8] = *b"\x89PWCRC\xff\n";
const WORD: usize = size_of::<u32>();
const SPAN_BYTES: usize = 2 * WORD;
/// The span count, the footer's CRC and `MAGIC`.
const TRAILER_BYTES: usize = 2 * WORD + MAGIC.len();

/// The spans cover the file from its first byte, without gaps.
pub struct Checksums {
    spans: Vec<Span>,
}

struct Span {
    end: u64,
    crc: u32,
}

impl Checksums {
    /// Where the page or page header that has this byte lies.
    pub fn span_at(&self, position: u64) -> Result<Range<u64>> {
        Ok(self.find(position)?.0)
    }

    /// `bytes` must be one whole page or page header.
    pub fn verify(&self, start: u64, bytes: &[u8]) -> Result<()> {
        let (span, crc) = self.find(start)?;
        if span == (start..start + bytes.len() as u64) && crc32fast::hash(bytes) == crc {
            return Ok(());
        }
        Err(mismatch(&format!("the page at byte {start}")))
    }

    pub fn memory_size(&self) -> usize {
        size_of_val(&self.spans[..])
    }

    fn find(&self, position: u64) -> Result<(Range<u64>, u32)> {
        let index = self.spans.partition_point(|span| span.end <= position);
        let start = index.checked_sub(1).map_or(0, |before| self.spans[before].end);
        let missing = || ParquetError::General(format!("byte {position} has no checksum"));
        self.spans.get(index).map(|span| (start..span.end, span.crc)).ok_or_else(missing)
    }
}

/// Any Parquet file's encoded footer. If the file has checksums, the footer has passed its own.
pub fn read_footer(file: &impl ChunkReader) -> Result<(Bytes, Option<Checksums>)> {
    let footer_start = footer_start(file)?;
    let trailer_start = footer_start.saturating_sub(TRAILER_BYTES as u64);
    let mut footer = file.get_bytes(trailer_start, (file.len() - trailer_start) as usize)?;
    let trailer = footer.split_to((footer_start - trailer_start) as usize);
    let encoded = footer.slice(..footer.len() - FOOTER_SIZE);
    let Some((&[count, crc], [])) = trailer.strip_suffix(&MAGIC).map(<[u8]>::as_chunks) else {
        return Ok((encoded, None));
    };
    let list_bytes = u64::from(u32::from_le_bytes(count)) * SPAN_BYTES as u64;
    let list_start = trailer_start.checked_sub(list_bytes).ok_or_else(|| mismatch("its footer"))?;
    let list = file.get_bytes(list_start, list_bytes as usize)?;
    if crc_of(&list, &footer) != u32::from_le_bytes(crc) {
        return Err(mismatch("its footer"));
    }
    let mut end = 0;
    let span = |&[length, crc]: &[[u8; WORD]; 2]| {
        end += u64::from(u32::from_le_bytes(length));
        Span { end, crc: u32::from_le_bytes(crc) }
    };
    let spans = list.as_chunks().0.as_chunks().0.iter().map(span).collect();
    if end != list_start {
        return Err(ParquetError::General("its length has changed".into()));
    }
    Ok((encoded, Some(Checksums { spans })))
}

/// Puts checksums into a finished file. No offset changes, since only the footer moves.
pub fn add(file: &File, groups: &[RowGroupMetaData]) -> Result<()> {
    let footer_start = footer_start(file)?;
    let mut bounds = vec![0];
    for chunk in groups.iter().flat_map(RowGroupMetaData::columns) {
        let (mut position, _) = chunk.byte_range();
        for page in pages(file, chunk) {
            let page = page?;
            bounds.extend([position, position + page.header_bytes]);
            position += page.header_bytes + page.stored_bytes;
        }
    }
    bounds.push(footer_start);
    let (mut list, mut bytes) = (Vec::new(), Vec::new());
    for (&start, &end) in bounds.iter().zip(&bounds[1..]) {
        let length = u32::try_from(end - start)?;
        bytes.resize(length as usize, 0);
        file.read_exact_at(&mut bytes, start)?;
        list.extend([length, crc32fast::hash(&bytes)].map(u32::to_le_bytes).as_flattened());
    }
    let footer = file.get_bytes(footer_start, (file.len() - footer_start) as usize)?;
    let words = [u32::try_from(list.len() / SPAN_BYTES)?, crc_of(&list, &footer)];
    let ending = [&list, words.map(u32::to_le_bytes).as_flattened(), &MAGIC, &footer].concat();
    Ok(file.write_all_at(&ending, footer_start)?)
}

fn footer_start(file: &impl ChunkReader) -> Result<u64> {
    let before = |end: u64, length: usize| {
        end.checked_sub(length as u64).ok_or_else(|| ParquetError::EOF("it is too short".into()))
    };
    let tail_start = before(file.len(), FOOTER_SIZE)?;
    let tail = FooterTail::try_from(&file.get_bytes(tail_start, FOOTER_SIZE)?[..])?;
    if tail.is_encrypted_footer() {
        return Err(ParquetError::General("it is encrypted".into()));
    }
    before(tail_start, tail.metadata_length())
}

fn crc_of(list: &[u8], footer: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(list);
    hasher.update(footer);
    hasher.finalize()
}

fn mismatch(part: &str) -> ParquetError {
    ParquetError::General(format!("{part} does not match its checksum"))
}
