//! Batches kept to be read again: in memory while the pool allows, and then on disk.

use std::sync::Mutex;

use arrow::array::RecordBatch;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use datafusion_common::{Result, internal_datafusion_err};
use datafusion_execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion_physical_plan::spill::get_record_batch_memory_size;

use super::spill::{Factory, Spill};
use crate::run::{Run, locked};

pub(crate) struct Spool {
    held: MemoryReservation,
    /// It cannot give memory back when others need it, so where it may spill it takes little.
    most_held: usize,
    folder: Option<Factory>,
    file: Mutex<Option<Spill>>,
    batches: Mutex<Vec<Kept>>,
}

#[derive(Clone)]
enum Kept {
    Memory(RecordBatch),
    Disk { file: Spill, start: u64, length: u64 },
}

impl Spool {
    pub fn new(run: &Run, name: &str) -> Spool {
        let held = MemoryConsumer::new(name).with_can_spill(true).register(run.pool());
        Spool {
            held,
            most_held: run.plenty.pool / 6,
            folder: run.spill.clone(),
            file: Mutex::default(),
            batches: Mutex::default(),
        }
    }

    pub fn len(&self) -> usize {
        locked(&self.batches).len()
    }

    pub fn push(&self, batch: RecordBatch) -> Result<()> {
        /// What a batch takes besides its values, for each column.
        const OVERHEAD: usize = 256;
        let bytes = get_record_batch_memory_size(&batch) + OVERHEAD * (1 + batch.num_columns());
        let kept = match &self.folder {
            None => self.held.try_grow(bytes).map(|()| Kept::Memory(batch))?,
            Some(_)
                if self.held.size() + bytes <= self.most_held
                    && self.held.try_grow(bytes).is_ok() =>
            {
                Kept::Memory(batch)
            }
            Some(folder) => {
                let mut slot = locked(&self.file);
                let file = slot.clone().map_or_else(|| folder.create(), Ok)?;
                let start = slot.insert(file.clone()).length();
                let mut writer = StreamWriter::try_new_buffered(file.clone(), &batch.schema())?;
                writer.write(&batch)?;
                writer.finish()?;
                writer.flush()?;
                Kept::Disk { length: file.length() - start, start, file }
            }
        };
        locked(&self.batches).push(kept);
        Ok(())
    }

    pub fn get(&self, index: usize) -> Result<RecordBatch> {
        let kept = locked(&self.batches)[index].clone();
        match kept {
            Kept::Memory(batch) => Ok(batch),
            Kept::Disk { file, start, length } => {
                let bytes = file.read(start, length)?;
                let batch = StreamReader::try_new(&bytes[..], None)?.next();
                Ok(batch
                    .ok_or_else(|| internal_datafusion_err!("a spilled batch is missing"))??)
            }
        }
    }
}
