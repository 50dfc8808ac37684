//! One file or object, held to the version that was listed.

use std::fmt::Display;
use std::fs::{File, Metadata};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use planwright_types::{Error, Result};

use crate::checksums::Checksums;
use crate::file_error;
use crate::s3::Object;

const WHOLE_FROM_DISK: i64 = 128 << 10;
/// A request costs far more than a system call.
const WHOLE_FROM_S3: i64 = 4 << 20;

#[derive(Clone, PartialEq)]
pub struct ListedFile {
    pub path: PathBuf,
    /// For messages. Within a folder, it is the path from there.
    pub name: String,
    pub stamp: Stamp,
    /// Set if it is in S3. `path` is then its URL.
    pub object: Option<Arc<Object>>,
}

/// A file's version. Stored fingerprints hash its `Debug` text, so its names must not change.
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

impl Stamp {
    pub fn of_object(bytes: u64, tag: &str) -> Stamp {
        let hash = blake3::hash(tag.as_bytes());
        let (words, _) = hash.as_bytes().as_chunks();
        Stamp { bytes, inode: 0, times: std::array::from_fn(|at| i64::from_le_bytes(words[at])) }
    }
}

impl ListedFile {
    /// For its bytes as they are. Pages are read through `Footer::open`, which verifies them.
    pub fn open(&self) -> Result<OpenFile> {
        let bytes = self.stamp.bytes;
        let opened = |source| OpenFile { source, position: 0, bytes, checksums: None };
        if let Some(object) = &self.object {
            return Ok(opened(Source::Object(object.clone())));
        }
        let file = File::open(&self.path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => changed(&self.name),
            _ => unreadable(&self.name, error),
        })?;
        let opened = opened(Source::File(Arc::new(file)));
        self.require_unchanged(&opened)?;
        Ok(opened)
    }

    pub fn require_unchanged(&self, opened: &OpenFile) -> Result<()> {
        // Each read of an object has checked its version.
        let Source::File(file) = &opened.source else { return Ok(()) };
        let now = file.metadata().map_err(|error| unreadable(&self.name, error))?;
        if Stamp::from(&now) == self.stamp { Ok(()) } else { Err(changed(&self.name)) }
    }

    /// Whether a column chunk is read in one go, and not page by page.
    pub fn reads_whole(&self, chunk: &ColumnChunkMetaData) -> bool {
        chunk.compressed_size()
            <= if self.object.is_some() { WHOLE_FROM_S3 } else { WHOLE_FROM_DISK }
    }

    pub fn damaged(&self, detail: impl Display) -> Error {
        if let Some(failure) = self.object.as_ref().and_then(|object| object.last_failure()) {
            return failure;
        }
        let cause = format!("{} is damaged or is not Parquet ({detail})", self.name);
        file_error(cause, "restore the file, or move it away")
    }

    /// Runs a Parquet decoder, which can panic on damaged bytes.
    pub fn decode<T>(&self, decode: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
        match catch_unwind(AssertUnwindSafe(decode)) {
            Ok(result) => result.map_err(|error| self.damaged(error)),
            Err(_) => Err(self.damaged("its bytes cannot be decoded")),
        }
    }
}

pub fn changed(name: &str) -> Error {
    let cause = format!("{name} was changed or removed while it was being read");
    file_error(cause, "run the statement again")
}

pub fn unreadable(name: impl Display, error: impl Display) -> Error {
    let next = "check that it exists, is whole and may be read";
    file_error(format!("cannot read {name}: {error}"), next)
}

/// Copies share one descriptor, and each has its own position.
#[derive(Clone)]
pub struct OpenFile {
    source: Source,
    position: u64,
    bytes: u64,
    checksums: Option<Arc<Checksums>>,
}

#[derive(Clone)]
enum Source {
    File(Arc<File>),
    Object(Arc<Object>),
    /// The only bytes that are wanted, with the place of the first.
    Held(u64, Bytes),
}

impl OpenFile {
    /// From here on, each read must be of a page or a page header that matches its checksum.
    pub fn verified_by(self, checksums: Option<Arc<Checksums>>) -> OpenFile {
        OpenFile { checksums, ..self }
    }

    /// Its pages are still verified one by one, so those that are passed over cost nothing.
    pub fn holding(&self, chunk: &ColumnChunkMetaData) -> Result<OpenFile, ParquetError> {
        let (start, length) = chunk.byte_range();
        let source = Source::Held(start, self.unverified(start, length as usize)?);
        let checksums = self.checksums.clone();
        Ok(OpenFile { source, position: start, bytes: start + length, checksums })
    }

    /// Some of the bytes at its position: up to `wanted`, and no further than one checksum reaches.
    fn next_bytes(&self, wanted: usize) -> Result<Bytes, ParquetError> {
        let Some(checksums) = &self.checksums else {
            let left = self.bytes.saturating_sub(self.position);
            return self.get_bytes(self.position, left.min(wanted as u64) as usize);
        };
        let span = checksums.span_at(self.position)?;
        let whole = self.get_bytes(span.start, (span.end - span.start) as usize)?;
        let rest = whole.slice((self.position - span.start) as usize..);
        Ok(rest.slice(..wanted.min(rest.len())))
    }

    fn unverified(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        if start.saturating_add(length as u64) > self.bytes {
            return Err(ParquetError::EOF("the file ends too early".into()));
        }
        match &self.source {
            Source::File(file) => {
                let mut buffer = vec![0; length];
                file.read_exact_at(&mut buffer, start)?;
                Ok(buffer.into())
            }
            Source::Object(object) => Ok(object.read(start, length).map_err(io::Error::other)?),
            Source::Held(first, bytes) => {
                let before = || ParquetError::EOF("a page lies before its column".into());
                let start = start.checked_sub(*first).ok_or_else(before)? as usize;
                Ok(bytes.slice(start..start + length))
            }
        }
    }
}

impl Read for OpenFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.next_bytes(buffer.len()).map_err(io::Error::other)?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.position += bytes.len() as u64;
        Ok(bytes.len())
    }
}

impl Length for OpenFile {
    fn len(&self) -> u64 {
        self.bytes
    }
}

impl ChunkReader for OpenFile {
    type T = BufReader<OpenFile>;

    fn get_read(&self, position: u64) -> Result<Self::T, ParquetError> {
        // Only page headers are read this way.
        Ok(BufReader::with_capacity(512, OpenFile { position, ..self.clone() }))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let bytes = self.unverified(start, length)?;
        if let Some(checksums) = &self.checksums {
            checksums.verify(start, &bytes)?;
        }
        Ok(bytes)
    }
}
