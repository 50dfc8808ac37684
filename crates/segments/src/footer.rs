//! Parsed footers, kept within a budget.

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use planwright_values::{Packing, Result, Type};

use crate::file::{Listed, Stamp};
use crate::format::{self, Twin};
use crate::layout::{Layout, WideDecimals};

const RECENT_LAYOUTS: usize = 16;

pub struct Footer {
    pub metadata: ParquetMetaData,
    pub layout: Arc<Layout>,
    pub twins: Vec<Twin>,
    stamp: Stamp,
    bytes: usize,
}

impl Footer {
    pub fn twin(&self, text: usize, packing: Packing) -> Option<&Twin> {
        self.twins.iter().find(|twin| twin.text == text && twin.packing == packing)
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
    /// Most segments of a table have the same schema, and share one of these.
    layouts: VecDeque<Arc<Layout>>,
}

impl Footers {
    pub fn new(budget: usize, wide: WideDecimals) -> Footers {
        Footers { budget, wide, cache: Mutex::default() }
    }

    pub fn get(&self, file: &Listed) -> Result<Arc<Footer>> {
        if let Some(footer) =
            self.cache().footers.get(&file.path).filter(|it| it.stamp == file.stamp)
        {
            return Ok(footer.clone());
        }
        let footer = Arc::new(self.read(file)?);
        let mut cache = self.cache();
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

    fn cache(&self) -> MutexGuard<'_, Cache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn read(&self, file: &Listed) -> Result<Footer> {
        if file.stamp.bytes == 0 {
            return Err(file.damaged("it is empty"));
        }
        let opened = file.open()?;
        let metadata = file.decode(|| ParquetMetaDataReader::new().parse_and_finish(&opened))?;
        if !is_plausible(&metadata, file.stamp.bytes) {
            return Err(file.damaged("its footer does not match its data"));
        }
        let layout = self.layout(file, &metadata)?;
        let has = |column: usize, ty| layout.columns.get(column).is_some_and(|it| it.ty == Ok(ty));
        let mut twins = format::read(file, &metadata)?;
        twins.retain(|twin| has(twin.text, Type::Varchar) && has(twin.packed, Type::Blob));
        let bounds: usize = twins.iter().map(|twin| twin.bounds.len()).sum();
        // A quarter more, for the allocator's own use of many small blocks.
        let bytes =
            metadata.memory_size() / 4 * 5 + 200 * bounds + 200 + file.path.as_os_str().len();
        Ok(Footer { metadata, layout, twins, stamp: file.stamp, bytes })
    }

    fn layout(&self, file: &Listed, metadata: &ParquetMetaData) -> Result<Arc<Layout>> {
        if let Some(layout) = self.cache().layouts.iter().find(|layout| layout.describes(metadata))
        {
            return Ok(layout.clone());
        }
        let layout = Arc::new(file.decode(|| Layout::of(metadata, self.wide))?);
        let layouts = &mut self.cache().layouts;
        layouts.push_front(layout.clone());
        layouts.truncate(RECENT_LAYOUTS);
        Ok(layout)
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
