//! Parsed footers, kept within a budget.

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use parquet::errors::ParquetError;
use parquet::file::metadata::{
    FileMetaData, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader,
};
use parquet::schema::types::SchemaDescPtr;
use planwright_base::locked;
use planwright_types::{Packing, Result, Type};

use crate::checksums::{Checksums, read_footer};
use crate::file::{ListedFile, OpenFile, Stamp};
use crate::format::{self, ShadowColumn};
use crate::layout::{Layout, WideDecimals};

const RECENT_SCHEMAS: usize = 16;

pub struct Footer {
    pub metadata: ParquetMetaData,
    pub layout: Arc<Layout>,
    pub shadows: Vec<ShadowColumn>,
    pub checksums: Option<Arc<Checksums>>,
    stamp: Stamp,
    bytes: usize,
}

impl Footer {
    /// Opens its file for reading pages. `parquet` verifies the CRC that a page itself may have.
    pub fn open(&self, file: &ListedFile) -> Result<OpenFile> {
        Ok(file.open()?.verified_by(self.checksums.clone()))
    }

    pub fn shadow(&self, text: usize, packing: Packing) -> Option<&ShadowColumn> {
        self.shadows.iter().find(|shadow| shadow.text == text && shadow.packing == packing)
    }

    pub fn rows(&self, group: usize) -> usize {
        self.metadata.row_group(group).num_rows() as usize
    }
}

pub struct Footers {
    budget: usize,
    wide: WideDecimals,
    cache: Mutex<Cache>,
}

#[derive(Default)]
struct Cache {
    footers: HashMap<PathBuf, Arc<Footer>>,
    bytes: usize,
    recent: VecDeque<Arc<SharedSchema>>,
}

impl Footers {
    pub fn new(budget: usize, wide: WideDecimals) -> Footers {
        Footers { budget, wide, cache: Mutex::default() }
    }

    pub fn get(&self, file: &ListedFile) -> Result<Arc<Footer>> {
        if let Some(footer) =
            locked(&self.cache).footers.get(&file.path).filter(|it| it.stamp == file.stamp)
        {
            return Ok(footer.clone());
        }
        let footer = Arc::new(self.read(file)?);
        let mut cache = locked(&self.cache);
        cache.bytes += footer.bytes;
        let replaced = cache.footers.insert(file.path.clone(), footer.clone());
        cache.bytes -= replaced.map_or(0, |old| old.bytes);
        if cache.bytes > self.budget {
            // Any will do. Scans go through a table in order, so dropping the oldest would
            // always drop the next one needed.
            let Cache { footers, bytes, .. } = &mut *cache;
            footers.retain(|_, footer| {
                let keep = *bytes <= self.budget - self.budget / 8;
                *bytes -= if keep { 0 } else { footer.bytes };
                keep
            });
        }
        Ok(footer)
    }

    fn read(&self, file: &ListedFile) -> Result<Footer> {
        if file.stamp.bytes == 0 {
            return Err(file.damaged("it is empty"));
        }
        let opened = file.open()?;
        let read = file.decode(|| read_footer(&opened));
        // Or the footer of a file that is being overwritten would be kept as the listed one's.
        let (encoded, checksums) = file.require_unchanged(&opened).and(read)?;
        let (metadata, known) = file.decode(|| self.decode(&encoded))?;
        if !is_plausible(&metadata, file.stamp.bytes) {
            return Err(file.damaged("its footer does not match its data"));
        }
        let layout = known.layout.clone();
        let has = |column: usize, ty| layout.columns.get(column).is_some_and(|it| it.ty == Ok(ty));
        let mut shadows = format::read(file, &metadata, checksums.is_some())?;
        shadows.retain(|shadow| has(shadow.text, Type::Varchar) && has(shadow.packed, Type::Blob));
        let bounds: usize = shadows.iter().map(|shadow| shadow.bounds.len()).sum();
        // A schema is charged to the footer that brought it, with as much again for its layout.
        let is_shared = Arc::strong_count(&known.layout) > 2;
        let own = if is_shared {
            metadata.memory_size().saturating_sub(known.schema_bytes)
        } else {
            metadata.memory_size() + known.schema_bytes
        };
        // A quarter more, for the allocator's own use of many small blocks.
        let bytes = own / 4 * 5 + 200 * bounds + 200 + file.path.as_os_str().len();
        let bytes = bytes + checksums.as_ref().map_or(0, Checksums::memory_size);
        let checksums = checksums.map(Arc::new);
        Ok(Footer { metadata, layout, shadows, checksums, stamp: file.stamp, bytes })
    }

    /// Decodes the footer, and shares its schema and layout with a recent one where they are equal.
    fn decode(&self, bytes: &[u8]) -> Result<(ParquetMetaData, Arc<SharedSchema>), ParquetError> {
        let alike = |known: &&Arc<SharedSchema>| bytes.starts_with(&known.encoded);
        let alike: Vec<Arc<SharedSchema>> =
            locked(&self.cache).recent.iter().filter(alike).cloned().collect();
        let options =
            alike.first().map(|it| ParquetMetaDataOptions::new().with_schema(it.schema.clone()));
        let metadata =
            ParquetMetaDataReader::decode_metadata_with_options(bytes, options.as_ref())?;
        if let Some(known) = alike.into_iter().find(|known| known.layout.describes(&metadata)) {
            return Ok((metadata, known));
        }
        let known = Arc::new(SharedSchema::of(&metadata, bytes, self.wide)?);
        let recent = &mut locked(&self.cache).recent;
        recent.push_front(known.clone());
        recent.truncate(RECENT_SCHEMAS);
        Ok((metadata, known))
    }
}

/// A schema that was met before. Decoded afresh, it would be half of a small segment's footer.
struct SharedSchema {
    /// A footer's bytes as far as the schema's end.
    encoded: Vec<u8>,
    schema: SchemaDescPtr,
    schema_bytes: usize,
    layout: Arc<Layout>,
}

impl SharedSchema {
    fn of(
        metadata: &ParquetMetaData,
        bytes: &[u8],
        wide: WideDecimals,
    ) -> Result<SharedSchema, ParquetError> {
        let (mut too_few, mut enough) = (0, bytes.len());
        while too_few + 1 < enough {
            let middle = too_few.midpoint(enough);
            match ParquetMetaDataReader::decode_schema(&bytes[..middle]) {
                Ok(_) => enough = middle,
                Err(_) => too_few = middle,
            }
        }
        let schema = metadata.file_metadata().schema_descr_ptr();
        let alone = FileMetaData::new(1, 0, None, None, schema.clone(), None);
        let schema_bytes =
            ParquetMetaData::new(alone, Vec::new()).memory_size() - size_of::<ParquetMetaData>();
        let layout = Arc::new(Layout::of(metadata, wide)?);
        Ok(SharedSchema { encoded: bytes[..enough].to_vec(), schema, schema_bytes, layout })
    }
}

/// Later arithmetic on these numbers relies on this.
fn is_plausible(metadata: &ParquetMetaData, file_bytes: u64) -> bool {
    let is_count = |number: i64| (0..1 << 40).contains(&number);
    let leaves = metadata.file_metadata().schema_descr().num_columns();
    metadata.row_groups().iter().all(|group| {
        is_count(group.num_rows())
            && group.num_columns() == leaves
            && group.columns().iter().all(|chunk| {
                let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
                let is_flat = chunk.column_descr().max_rep_level() == 0;
                [start, chunk.compressed_size(), chunk.uncompressed_size(), chunk.num_values()]
                    .into_iter()
                    .chain(chunk.unencoded_byte_array_data_bytes())
                    .all(is_count)
                    && (start + chunk.compressed_size()) as u64 <= file_bytes
                    && (!is_flat || chunk.num_values() == group.num_rows())
            })
    })
}
