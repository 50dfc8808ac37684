//! Decodes one column of a row group, a step of rows at a time, and only the steps asked for.

mod flat;
mod general;
mod hybrid;
mod plain;
mod step;

use std::sync::Arc;

use parquet::column::page::PageReader;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use self::flat::Flat;
use self::general::General;
use self::step::Piece;
pub use self::step::Step;
use crate::file::OpenFile;
use crate::footer::Footer;
use crate::layout::StoredColumn;

pub struct Cursor {
    chunk: Chunk,
    step: usize,
    decoder: Decoder,
    /// With the row that it begins at.
    current: Option<(usize, Arc<Step>)>,
}

enum Decoder {
    Unopened,
    Flat(Box<Flat>),
    General(Box<General>),
}

pub struct Chunk {
    pub file: Arc<OpenFile>,
    pub footer: Arc<Footer>,
    pub group: usize,
    pub column: usize,
    pub is_read_whole: bool,
}

impl Cursor {
    pub fn new(chunk: Chunk, step: usize) -> Cursor {
        Cursor { chunk, step, decoder: Decoder::Unopened, current: None }
    }

    /// The step that begins at `start`, which never goes down.
    pub fn step_at(&mut self, start: usize) -> Result<Arc<Step>> {
        let step = match self.current.take().filter(|(at, _)| *at == start) {
            Some((_, step)) => step,
            None => Arc::new(self.decode(start)?),
        };
        self.current = Some((start, step.clone()));
        Ok(step)
    }

    fn decode(&mut self, start: usize) -> Result<Step> {
        let rows = self.step.min(self.chunk.footer.rows(self.chunk.group) - start);
        let general = || Decoder::General(Box::default());
        loop {
            self.decoder = match &mut self.decoder {
                Decoder::Unopened => {
                    Flat::open(&self.chunk)?.map(Box::new).map_or_else(general, Decoder::Flat)
                }
                Decoder::Flat(flat) => match flat.read(start, rows)? {
                    Some(step) => return Ok(step),
                    None => general(),
                },
                Decoder::General(general) => {
                    let array = general.read(&self.chunk, start, self.step)?;
                    return Ok(Step(vec![Piece::Plain(array)]));
                }
            };
        }
    }
}

impl Chunk {
    fn stored(&self) -> &StoredColumn {
        &self.footer.layout.columns[self.column]
    }

    fn leaf(&self, leaf: usize) -> &ColumnChunkMetaData {
        self.footer.metadata.row_group(self.group).column(self.stored().leaves.start + leaf)
    }

    fn pages(&self, leaf: usize) -> Result<Box<dyn PageReader>> {
        let rows = self.footer.rows(self.group);
        let chunk = self.leaf(leaf);
        let file = if self.is_read_whole {
            Arc::new(self.file.holding(chunk)?)
        } else {
            self.file.clone()
        };
        Ok(Box::new(SerializedPageReader::new(file, chunk, rows, None)?))
    }
}

fn malformed(how: &str) -> ParquetError {
    ParquetError::General(how.to_owned())
}

fn miscounted() -> ParquetError {
    malformed("a column has the wrong number of rows")
}
