//! One file, held to the version that was listed.

use std::fmt::Display;
use std::fs::{File, Metadata};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};
use planwright_values::{Error, ErrorKind, Result};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listed {
    pub path: PathBuf,
    /// For messages. Within a folder, it is the path from there.
    pub name: String,
    pub stamp: Stamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    pub bytes: u64,
    inode: u64,
    times: [i64; 4],
}

impl From<&Metadata> for Stamp {
    fn from(it: &Metadata) -> Stamp {
        let times = [it.mtime(), it.mtime_nsec(), it.ctime(), it.ctime_nsec()];
        Stamp { bytes: it.len(), inode: it.ino(), times }
    }
}

impl Listed {
    pub fn open(&self) -> Result<Opened> {
        let file = File::open(&self.path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => self.changed(),
            _ => unreadable(&self.name, error),
        })?;
        let opened = Opened { file: Arc::new(file), position: 0, bytes: self.stamp.bytes };
        self.require_unchanged(&opened)?;
        Ok(opened)
    }

    pub fn require_unchanged(&self, opened: &Opened) -> Result<()> {
        let now = opened.file.metadata().map_err(|error| unreadable(&self.name, error))?;
        if Stamp::from(&now) == self.stamp { Ok(()) } else { Err(self.changed()) }
    }

    fn changed(&self) -> Error {
        let cause = format!("{} was changed or removed while it was being read", self.name);
        Error::new(ErrorKind::File, cause, "run the statement again")
    }

    pub fn damaged(&self, detail: impl Display) -> Error {
        let cause = format!("{} is damaged or is not Parquet ({detail})", self.name);
        Error::new(ErrorKind::File, cause, "restore the file, or move it away")
    }

    /// Runs a Parquet decoder, which can panic on damaged bytes.
    pub fn decode<T>(&self, decode: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
        match catch_unwind(AssertUnwindSafe(decode)) {
            Ok(result) => result.map_err(|error| self.damaged(error)),
            Err(_) => Err(self.damaged("its bytes cannot be decoded")),
        }
    }
}

pub fn unreadable(name: impl Display, error: impl Display) -> Error {
    let next = "check that it exists, is whole and may be read";
    Error::new(ErrorKind::File, format!("cannot read {name}: {error}"), next)
}

/// Copies share one descriptor, and each has its own position.
#[derive(Clone)]
pub struct Opened {
    file: Arc<File>,
    position: u64,
    bytes: u64,
}

impl Read for Opened {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(buffer, self.position)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Length for Opened {
    fn len(&self) -> u64 {
        self.bytes
    }
}

impl ChunkReader for Opened {
    type T = BufReader<Opened>;

    fn get_read(&self, position: u64) -> Result<Self::T, ParquetError> {
        // Only page headers are read this way.
        Ok(BufReader::with_capacity(512, Opened { position, ..self.clone() }))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        if start.saturating_add(length as u64) > self.bytes {
            return Err(ParquetError::EOF("the file ends too early".into()));
        }
        let mut buffer = vec![0; length];
        self.file.read_exact_at(&mut buffer, start)?;
        Ok(buffer.into())
    }
}
