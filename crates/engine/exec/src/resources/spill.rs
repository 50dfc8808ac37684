//! Spill files, under one cap. They have no name, so not even a killed process leaves any behind.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use datafusion_common::Result;
use datafusion_execution::{SpillFile, SpillWriter, TempFileFactory};
use futures::{Stream, stream};
use planwright_base::locked;
use planwright_types::{Error, ErrorKind};

use super::blocks::Blocks;
use super::pool::QueryPool;
use crate::errors::megabytes;

#[derive(Debug)]
pub(crate) struct SpillFolder {
    path: PathBuf,
    limit: u64,
    used: AtomicU64,
    written: AtomicU64,
}

impl SpillFolder {
    pub fn new(path: PathBuf, limit: u64) -> SpillFolder {
        SpillFolder { path, limit, used: AtomicU64::new(0), written: AtomicU64::new(0) }
    }

    pub fn used(&self) -> u64 {
        self.used.load(Ordering::Relaxed)
    }

    pub fn written(&self) -> u64 {
        self.written.load(Ordering::Relaxed)
    }

    fn failed(&self, error: io::Error) -> io::Error {
        let cause = format!("cannot spill to {}: {error}", self.path.display());
        io::Error::other(Error::new(
            ErrorKind::Resources,
            cause,
            "name a spill folder that has room",
        ))
    }

    fn claim(&self, bytes: u64) -> io::Result<()> {
        let within = |used: u64| used.checked_add(bytes).filter(|&used| used <= self.limit);
        if self.used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, within).is_err() {
            let cause = format!(
                "the query needs more than the spill limit of {}",
                megabytes(self.limit as usize)
            );
            let next = "raise the spill limit or the memory budget";
            return Err(io::Error::other(Error::new(ErrorKind::Resources, cause, next)));
        }
        self.written.fetch_add(bytes, Ordering::Relaxed);
        Ok(())
    }
}

#[derive(Clone)]
pub(crate) struct Factory {
    pub folder: Arc<SpillFolder>,
    /// Each file holds it, so that the query has not ended until the file is gone.
    pub query: Arc<QueryPool>,
}

impl Factory {
    pub fn create(&self) -> io::Result<Spill> {
        let path = &self.folder.path;
        let file = std::fs::create_dir_all(path).and_then(|()| tempfile::tempfile_in(path));
        let file = file.map_err(|error| self.folder.failed(error))?;
        let (folder, _query) = (self.folder.clone(), self.query.clone());
        Ok(Spill(Arc::new(Open { file, blocks: Mutex::default(), folder, _query })))
    }
}

impl TempFileFactory for Factory {
    fn create_temp_file(&self, _: &str) -> Result<Arc<dyn SpillFile>> {
        Ok(Arc::new(self.create()?))
    }
}

/// One writer appends, and any number read.
#[derive(Clone)]
pub(crate) struct Spill(Arc<Open>);

struct Open {
    file: File,
    blocks: Mutex<Blocks>,
    folder: Arc<SpillFolder>,
    _query: Arc<QueryPool>,
}

impl Drop for Open {
    fn drop(&mut self) {
        self.folder.used.fetch_sub(locked(&self.blocks).length(), Ordering::Relaxed);
    }
}

impl Spill {
    pub fn length(&self) -> u64 {
        locked(&self.0.blocks).length()
    }

    /// What was written between two flushes.
    pub fn read(&self, start: u64, length: u64) -> io::Result<Bytes> {
        let mut bytes = vec![0; length as usize];
        self.0
            .file
            .read_exact_at(&mut bytes, start)
            .map_err(|error| self.0.folder.failed(error))?;
        // Copied, so that other readers need not wait while the bytes are hashed.
        let blocks = locked(&self.0.blocks).within(start..start + length);
        if blocks.iter().all(|block| block.matches(start, &bytes)) {
            return Ok(bytes.into());
        }
        let cause = format!("a spill file in {} is damaged", self.0.folder.path.display());
        let next = "run the statement again, and check that disk";
        Err(io::Error::other(Error::new(ErrorKind::File, cause, next)))
    }
}

impl Write for Spill {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Open { file, blocks, folder, .. } = &*self.0;
        folder.claim(bytes.len() as u64)?;
        let written = file.write_all_at(bytes, self.length());
        locked(blocks).append(bytes);
        written.map(|()| bytes.len()).map_err(|error| folder.failed(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        locked(&self.0.blocks).close();
        Ok(())
    }
}

impl SpillWriter for Spill {
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

impl SpillFile for Spill {
    fn size(&self) -> Option<u64> {
        Some(self.length())
    }

    fn read_stream(&self) -> Result<Pin<Box<dyn Stream<Item = Result<Bytes>> + Send>>> {
        let (spill, mut start) = (self.clone(), 0);
        Ok(Box::pin(stream::poll_fn(move |_| {
            let length = locked(&spill.0.blocks).take_at(start);
            start += length;
            (length > 0).then(|| Ok(spill.read(start - length, length)?)).into()
        })))
    }

    fn open_writer(&self) -> Result<Box<dyn SpillWriter>> {
        Ok(Box::new(self.clone()))
    }
}
