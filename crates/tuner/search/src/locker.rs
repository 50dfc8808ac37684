//! Puts winners into the lock as they come.
//!
//! Each write takes the whole file, so winners wait while a large lock would cost more than a small
//! part of the run. The journal has them meanwhile, and a resumed run locks them.

use std::time::Instant;

use planwright_store::{Entry, LockFile, StoreError};

const WORK_PER_WRITE: u32 = 50;

pub(crate) struct Locker<'a> {
    file: &'a LockFile,
    waiting: Vec<Entry>,
    next_write: Instant,
}

impl<'a> Locker<'a> {
    pub fn new(file: &'a LockFile) -> Locker<'a> {
        Locker { file, waiting: Vec::new(), next_write: Instant::now() }
    }

    pub fn add(&mut self, entry: Option<&Entry>) -> Result<(), StoreError> {
        self.waiting.extend(entry.cloned());
        if Instant::now() >= self.next_write { self.write() } else { Ok(()) }
    }

    pub fn write(&mut self) -> Result<(), StoreError> {
        if !self.waiting.is_empty() {
            let start = Instant::now();
            self.file.merge(&std::mem::take(&mut self.waiting))?;
            self.next_write = start + WORK_PER_WRITE * start.elapsed();
        }
        Ok(())
    }
}
