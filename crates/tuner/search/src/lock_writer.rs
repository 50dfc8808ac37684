//! Puts winners into the lock as they come.
//!
//! Each write takes the whole file, so winners wait while a large lock would cost more than a small
//! part of the run. The journal has them meanwhile, and a resumed run locks them.

use std::time::Instant;

use planwright_base::files::FileError;
use planwright_model::clock::Clock;
use planwright_model::statement::Statement;
use planwright_store::{Entry, LockFile};

/// The work between two writes takes this multiple of a write, so that writing takes 2% of the run.
const WORK_PER_WRITE: u32 = 50;

pub(crate) struct LockWriter<'a> {
    file: &'a LockFile,
    waiting: Vec<Entry>,
    next_write: Instant,
    clock: &'a dyn Clock,
}

impl<'a> LockWriter<'a> {
    pub fn new(file: &'a LockFile, clock: &'a dyn Clock) -> LockWriter<'a> {
        LockWriter { file, waiting: Vec::new(), next_write: clock.now(), clock }
    }

    pub fn add<'e>(
        &mut self,
        statement: &Statement,
        fixes: impl IntoIterator<Item = &'e Entry>,
    ) -> Result<(), FileError> {
        self.waiting.extend(fixes.into_iter().map(|fix| with_files(self.file, statement, fix)));
        if self.clock.now() >= self.next_write { self.write() } else { Ok(()) }
    }

    pub fn write(&mut self) -> Result<(), FileError> {
        if !self.waiting.is_empty() {
            let start = self.clock.now();
            self.file.merge(&std::mem::take(&mut self.waiting))?;
            self.next_write = start + WORK_PER_WRITE * self.clock.since(start);
        }
        Ok(())
    }
}

/// A rewrite records the file that it is to patch.
pub(crate) fn with_files(lock: &LockFile, statement: &Statement, fix: &Entry) -> Entry {
    let file = fix.rewrite.as_ref().and_then(|_| lock.path_to(statement.file.as_ref()));
    Entry { files: file.into_iter().collect(), ..fix.clone() }
}
