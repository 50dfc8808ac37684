//! Keeps a run's output for its filter, which starts only after the clock has stopped.

use std::io::{self, BufWriter, Write};

use tempfile::NamedTempFile;

use super::output::DEFERRED_BYTES;
use crate::BenchError;

pub struct Spool {
    file: BufWriter<NamedTempFile>,
    pub bytes: u64,
    written: io::Result<()>,
}

impl Spool {
    pub fn new() -> Result<Spool, BenchError> {
        let file = BufWriter::with_capacity(DEFERRED_BYTES, NamedTempFile::new().map_err(failed)?);
        Ok(Spool { file, bytes: 0, written: Ok(()) })
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes += bytes.len() as u64;
        if self.written.is_ok() {
            self.written = self.file.write_all(bytes);
        }
    }

    pub fn finish(self) -> Result<NamedTempFile, BenchError> {
        self.written.and_then(|()| Ok(self.file.into_inner()?)).map_err(failed)
    }
}

fn failed(error: io::Error) -> BenchError {
    BenchError::system("keep the output for the filter in the temporary folder", error)
}
