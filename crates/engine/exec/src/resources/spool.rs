//! Batches kept to be read again: in memory while the pool allows, and then on disk.

use std::io::Write;
use std::sync::Mutex;

use arrow::array::RecordBatch;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use datafusion_common::{Result, internal_datafusion_err};
use datafusion_execution::memory_pool::{MemoryConsumer, MemoryReservation};
use planwright_base::locked;

use super::size::held_bytes;
use super::spill::{Factory, Spill};
use crate::run::Run;

pub(crate) struct Spool {
    held: MemoryReservation,
    /// It cannot give memory back when others need it, so where it may spill it takes little.
    max_held: usize,
    folder: Option<Factory>,
    file: Mutex<Option<Spill>>,
    batches: Mutex<Vec<Kept>>,
}

#[derive(Clone)]
enum Kept {
    Memory(RecordBatch, usize),
    Disk { file: Spill, start: u64, length: u64 },
    Forgotten,
}

impl Spool {
    pub fn new(run: &Run, name: &str) -> Spool {
        Spool::holding(run, name, run.budget.pool / 6)
    }

    pub fn holding(run: &Run, name: &str, max_held: usize) -> Spool {
        let held = MemoryConsumer::new(name).with_can_spill(true).register(run.pool());
        Spool {
            held,
            max_held,
            folder: run.spill.clone(),
            file: Mutex::default(),
            batches: Mutex::default(),
        }
    }

    pub fn len(&self) -> usize {
        locked(&self.batches).len()
    }

    /// Tells the batch's place.
    pub fn push(&self, batch: RecordBatch) -> Result<usize> {
        let bytes = held_bytes(&batch);
        let kept = match &self.folder {
            None => self.held.try_grow(bytes).map(|()| Kept::Memory(batch, bytes))?,
            Some(_)
                if self.held.size() + bytes <= self.max_held
                    && self.held.try_grow(bytes).is_ok() =>
            {
                Kept::Memory(batch, bytes)
            }
            Some(folder) => {
                let mut writer = StreamWriter::try_new(Vec::new(), &batch.schema())?;
                writer.write(&batch)?;
                let encoded = writer.into_inner()?;
                let mut slot = locked(&self.file);
                let mut file = slot.clone().map_or_else(|| folder.create(), Ok)?;
                let start = slot.insert(file.clone()).length();
                file.write_all(&encoded)?;
                file.flush()?;
                Kept::Disk { length: encoded.len() as u64, start, file }
            }
        };
        let mut batches = locked(&self.batches);
        batches.push(kept);
        Ok(batches.len() - 1)
    }

    /// Frees the batch's memory. Its room on disk is freed with the spool.
    pub fn forget(&self, index: usize) {
        let kept = std::mem::replace(&mut locked(&self.batches)[index], Kept::Forgotten);
        if let Kept::Memory(_, bytes) = kept {
            self.held.shrink(bytes);
        }
    }

    pub fn get(&self, index: usize) -> Result<RecordBatch> {
        let kept = locked(&self.batches)[index].clone();
        match kept {
            Kept::Memory(batch, _) => Ok(batch),
            Kept::Forgotten => Err(internal_datafusion_err!("a batch was read too late")),
            Kept::Disk { file, start, length } => {
                let bytes = file.read(start, length)?;
                let batch = StreamReader::try_new(&bytes[..], None)?.next();
                Ok(batch
                    .ok_or_else(|| internal_datafusion_err!("a spilled batch is missing"))??)
            }
        }
    }
}
