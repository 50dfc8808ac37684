//! How many rows of a row group to decode at a time, and the memory that this takes.

use arrow::datatypes::DataType;
use parquet::basic::{Compression, Encoding, Type as Physical};
use parquet::file::metadata::ColumnChunkMetaData;
use planwright_types::Result;

use super::ScanRequest;
use crate::file::ListedFile;
use crate::footer::Footer;
use crate::pages::pages;

/// A chunk up to this size is charged whole, which saves reading its page headers.
const SMALL_CHUNK: usize = 1 << 20;
/// A column's decoder, with its buffers of levels and dictionary keys.
const DECODER_BYTES: usize = 32 << 10;
/// Only Zstandard keeps a context between pages.
const ZSTD_BYTES: usize = 160 << 10;
const VIEW_BYTES: usize = 16;

pub struct ReadBudget {
    pub step: usize,
    pub bytes: usize,
}

#[derive(Default)]
struct Chunk {
    decoder: usize,
    /// What a decoded row takes in its array.
    slot: usize,
    /// What a row keeps alive in pages, where those are widest.
    payload: usize,
    dictionary: usize,
    largest_page: usize,
    largest_read: usize,
    all_pages: usize,
    /// The text of all its rows together, where the footer bounds it.
    text: Option<usize>,
}

/// `row_bytes` is the width of a row in the scan's own types, without its text.
pub fn budget(
    request: &ScanRequest,
    row_bytes: usize,
    (file, footer, group): (&ListedFile, &Footer, usize),
    columns: &[usize],
) -> Result<ReadBudget> {
    let rows = footer.rows(group).max(1);
    let mut chunks = Vec::new();
    for column in columns.iter().map(|&index| &footer.layout.columns[index]) {
        let chunk = footer.metadata.row_group(group).column(column.leaves.start);
        chunks.push(measure((file, footer), chunk, column.field.data_type(), rows)?);
    }
    let decoded: usize = chunks.iter().map(|chunk| chunk.slot + chunk.payload).sum();
    let step = (request.batch_bytes / decoded.max(row_bytes).max(1))
        .min(request.batch_rows)
        .clamp(1, rows);
    let held = chunks.iter().map(|chunk| {
        // A step can begin in one page and end in another. The next page is read before it is
        // decompressed.
        let pages = (2 * chunk.largest_page + step * chunk.payload).min(chunk.all_pages);
        chunk.decoder + chunk.dictionary + pages + chunk.largest_read + step * chunk.slot
    });
    let text: Option<usize> = chunks.iter().map(|chunk| chunk.text).sum();
    let batch =
        text.map_or(request.batch_bytes, |text| request.batch_bytes.min(text + step * row_bytes));
    // The batch as it is read, as it is converted, and as it is filtered.
    Ok(ReadBudget { step, bytes: batch.saturating_mul(3).saturating_add(held.sum()) })
}

fn measure(
    (file, footer): (&ListedFile, &Footer),
    chunk: &ColumnChunkMetaData,
    ty: &DataType,
    rows: usize,
) -> Result<Chunk> {
    let bytes = chunk.uncompressed_size() as usize;
    let is_text = chunk.column_type() == Physical::BYTE_ARRAY;
    let uses = |encoding| chunk.encodings_mask().is_set(encoding);
    let has_dictionary = uses(Encoding::RLE_DICTIONARY) || uses(Encoding::PLAIN_DICTIONARY);
    let has_prefixes = uses(Encoding::DELTA_BYTE_ARRAY);
    let values_per_row = (chunk.num_values() as usize).div_ceil(rows);
    let unencoded = chunk.unencoded_byte_array_data_bytes().map(|bytes| bytes as usize);
    let is_zstd = matches!(chunk.compression(), Compression::ZSTD(_));
    let mut measured = Chunk {
        decoder: DECODER_BYTES + if is_zstd { ZSTD_BYTES } else { 0 },
        slot: values_per_row * ty.primitive_width().unwrap_or(VIEW_BYTES),
        text: match ty {
            DataType::List(_) => None,
            _ if !is_text => Some(0),
            _ => unencoded.or((!has_dictionary && !has_prefixes).then_some(bytes)),
        },
        ..Chunk::default()
    };
    if is_text && has_prefixes {
        // Shared prefixes are written out as they are decoded.
        measured.slot += unencoded.unwrap_or(8 * bytes) / rows;
    }
    if bytes <= SMALL_CHUNK {
        // An entry of four bytes or more is decoded into a view of sixteen.
        let dictionary =
            if has_dictionary { (4 * bytes).min(rows * measured.slot).max(bytes) } else { 0 };
        return Ok(Chunk {
            dictionary,
            largest_page: bytes,
            largest_read: chunk.compressed_size() as usize,
            all_pages: bytes,
            ..measured
        });
    }
    if file.reads_whole(chunk) {
        measured.largest_read = chunk.compressed_size() as usize;
    }
    for page in pages(&footer.open(file)?, chunk) {
        let page = page.map_err(|error| file.damaged(error))?;
        if page.bytes > bytes {
            return Err(file.damaged("a page is larger than its column"));
        }
        measured.largest_read = measured.largest_read.max(page.stored_bytes as usize);
        if page.is_dictionary {
            measured.dictionary = page.bytes + page.values.min(page.bytes) * VIEW_BYTES;
            continue;
        }
        measured.largest_page = measured.largest_page.max(page.bytes);
        measured.all_pages += page.bytes;
        if is_text {
            let payload = page.bytes.div_ceil(page.values.max(1)).saturating_mul(values_per_row);
            measured.payload = measured.payload.max(payload.min(bytes));
        }
    }
    Ok(measured)
}
