//! Decodes one column of a row group, a step of rows at a time, and only the steps asked for.

use std::sync::Arc;

use arrow::array::ArrayRef;
use parquet::arrow::arrow_reader::{
    ParquetRecordBatchReader, RowGroups, RowSelection, RowSelector,
};
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;

use crate::file::Opened;
use crate::footer::Footer;

/// Starting afresh skips whole pages but decodes the dictionary again, so it pays only this far.
const RESTART_ROWS: usize = 1 << 16;

pub struct Cursor {
    chunk: Chunk,
    step: usize,
    reader: Option<ParquetRecordBatchReader>,
    /// The row that the reader gives next.
    position: usize,
    current: Option<ArrayRef>,
}

pub struct Chunk {
    pub file: Arc<Opened>,
    pub footer: Arc<Footer>,
    pub group: usize,
    pub column: usize,
}

impl Cursor {
    pub fn new(chunk: Chunk, step: usize) -> Cursor {
        Cursor { chunk, step, reader: None, position: 0, current: None }
    }

    /// The step that begins at `start`, which never goes down.
    pub fn step_at(&mut self, start: usize) -> Result<ArrayRef> {
        let rows = self.chunk.num_rows();
        let miscounted = || ParquetError::General("a column has the wrong number of rows".into());
        if self.reader.is_none() || start >= self.position + RESTART_ROWS {
            (self.reader, self.current) = (None, None);
            let decoder = self.chunk.footer.layout.columns[self.chunk.column].decoder.as_ref();
            let decoder =
                decoder.ok_or_else(|| ParquetError::General("a column has no decoder".into()))?;
            let rest = [RowSelector::skip(start), RowSelector::select(rows - start)];
            let selection = (start > 0).then(|| RowSelection::from(rest.to_vec()));
            let reader = ParquetRecordBatchReader::try_new_with_row_groups(
                decoder,
                &self.chunk,
                self.step,
                selection,
            );
            (self.reader, self.position) = (Some(reader?), start);
        }
        while self.position <= start {
            self.current = None;
            let batch = self.reader.as_mut().and_then(Iterator::next).ok_or_else(miscounted)??;
            if batch.num_rows() != self.step.min(rows - self.position) {
                return Err(miscounted());
            }
            self.position += batch.num_rows();
            self.current = batch.columns().first().cloned();
        }
        self.current.clone().ok_or_else(miscounted)
    }
}

impl RowGroups for Chunk {
    fn num_rows(&self) -> usize {
        self.footer.rows(self.group)
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>> {
        let leaf = self.footer.layout.columns[self.column].leaves.start + leaf;
        let chunk = self.footer.metadata.row_group(self.group).column(leaf);
        let pages = SerializedPageReader::new(self.file.clone(), chunk, self.num_rows(), None)?;
        Ok(Box::new(Once(Some(Box::new(pages)))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.footer.metadata.row_group(self.group)))
    }

    fn metadata(&self) -> &ParquetMetaData {
        &self.footer.metadata
    }
}

struct Once(Option<Box<dyn PageReader>>);

impl Iterator for Once {
    type Item = Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for Once {}
