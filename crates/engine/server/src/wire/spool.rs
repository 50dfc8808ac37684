//! Batches kept in a file without a name, until their client wants them.

use std::fmt::Display;
use std::io::{self, BufReader, BufWriter, Seek, Write};

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use tempfile::SpooledTempFile;

use super::Shared;
use super::error::{PgError, Result};
use super::quota::Reservation;

/// Writing more would itself keep the queue waiting.
const MAX_BYTES: u64 = 1 << 30;
const IN_MEMORY_BYTES: u64 = 32 << 10;

pub struct Spool {
    reader: StreamReader<BufReader<SpooledTempFile>>,
    _reservation: Reservation,
}

struct Limited {
    file: SpooledTempFile,
    reservation: Reservation,
    max_bytes: u64,
}

impl Spool {
    pub fn of(
        server: &Shared,
        schema: &Schema,
        batches: impl Iterator<Item = Result<RecordBatch>>,
    ) -> Result<Spool> {
        let (file, max_bytes) = match &server.limits.spill {
            Some(folder) => {
                std::fs::create_dir_all(folder).map_err(spool_error)?;
                (tempfile::spooled_tempfile_in(IN_MEMORY_BYTES as usize, folder), MAX_BYTES)
            }
            None => (tempfile::spooled_tempfile(usize::MAX), IN_MEMORY_BYTES),
        };
        let limited = BufWriter::new(Limited {
            file,
            reservation: server.disk.empty_reservation(),
            max_bytes,
        });
        let mut writer = StreamWriter::try_new(limited, schema).map_err(spool_error)?;
        for batch in batches {
            writer.write(&batch?).map_err(spool_error)?;
        }
        let Limited { mut file, reservation, .. } =
            writer.into_inner().map_err(spool_error)?.into_inner().map_err(spool_error)?;
        file.rewind().map_err(spool_error)?;
        let reader = StreamReader::try_new_buffered(file, None).map_err(spool_error)?;
        Ok(Spool { reader, _reservation: reservation })
    }

    pub fn read(&mut self) -> Result<Option<RecordBatch>> {
        self.reader.next().transpose().map_err(spool_error)
    }
}

fn spool_error(why: impl Display) -> PgError {
    let why = why.to_string();
    let why = why.trim_start_matches("Io error: ");
    PgError::new(
        "53100",
        format!("the unread rows held up other queries, and cannot be set aside: {why}"),
        "read them faster, select fewer, or allow more spill",
    )
}

impl Write for Limited {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.reservation.bytes() + bytes.len() as u64 > self.max_bytes
            || !self.reservation.grow(bytes.len())
        {
            return Err(io::Error::other("they pass the limit on spill"));
        }
        self.file.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
