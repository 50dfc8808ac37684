//! Decodes a column of any type and encoding, with Arrow's reader.

use arrow::array::ArrayRef;
use parquet::arrow::arrow_reader::{
    ParquetRecordBatchReader, RowGroups, RowSelection, RowSelector,
};
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::Result;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};

use super::{Chunk, malformed, miscounted};

/// Starting afresh skips whole pages but decodes the dictionary again, so it pays only this far.
const RESTART_ROWS: usize = 1 << 16;

#[derive(Default)]
pub struct General {
    reader: Option<ParquetRecordBatchReader>,
    /// The row that the reader gives next.
    position: usize,
}

impl General {
    /// `start` is a multiple of `step`, and goes up with each call.
    pub fn read(&mut self, chunk: &Chunk, start: usize, step: usize) -> Result<ArrayRef> {
        let rows = chunk.num_rows();
        if self.reader.is_none() || start >= self.position + RESTART_ROWS {
            self.reader = None;
            let decoder = chunk.stored().decoder.as_ref();
            let decoder = decoder.ok_or_else(|| malformed("a column has no decoder"))?;
            let rest = [RowSelector::skip(start), RowSelector::select(rows - start)];
            let selection = (start > 0).then(|| RowSelection::from(rest.to_vec()));
            let reader =
                ParquetRecordBatchReader::try_new_with_row_groups(decoder, chunk, step, selection);
            (self.reader, self.position) = (Some(reader?), start);
        }
        loop {
            let batch = self.reader.as_mut().and_then(Iterator::next).ok_or_else(miscounted)??;
            if batch.num_rows() != step.min(rows - self.position) {
                return Err(miscounted());
            }
            self.position += batch.num_rows();
            if self.position > start {
                return batch.columns().first().cloned().ok_or_else(miscounted);
            }
        }
    }
}

impl RowGroups for Chunk {
    fn num_rows(&self) -> usize {
        self.footer.rows(self.group)
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>> {
        Ok(Box::new(Once(Some(self.pages(leaf)?))))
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
