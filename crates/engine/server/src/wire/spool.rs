//! Batches kept in a file without a name, until their client wants them.

use std::fmt::Display;
use std::io::{self, BufReader, BufWriter, Seek, Write};

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use tempfile::SpooledTempFile;

use super::Shared;
use super::fault::{Fault, Result};
use super::quota::Share;

/// Writing more would itself keep the queue waiting.
const MAX_BYTES: u64 = 1 << 30;
const IN_MEMORY_BYTES: u64 = 32 << 10;

pub struct Spool {
    reader: StreamReader<BufReader<SpooledTempFile>>,
    _share: Share,
}

struct Limited {
    file: SpooledTempFile,
    share: Share,
    most: u64,
}

impl Spool {
    pub fn of(
        server: &Shared,
        schema: &Schema,
        batches: impl Iterator<Item = Result<RecordBatch>>,
    ) -> Result<Spool> {
        let (file, most) = match &server.limits.spill {
            Some(folder) => {
                std::fs::create_dir_all(folder).map_err(unkept)?;
                (tempfile::spooled_tempfile_in(IN_MEMORY_BYTES as usize, folder), MAX_BYTES)
            }
            None => (tempfile::spooled_tempfile(usize::MAX), IN_MEMORY_BYTES),
        };
        let limited = BufWriter::new(Limited { file, share: server.disk.nothing(), most });
        let mut writer = StreamWriter::try_new(limited, schema).map_err(unkept)?;
        for batch in batches {
            writer.write(&batch?).map_err(unkept)?;
        }
        let Limited { mut file, share, .. } =
            writer.into_inner().map_err(unkept)?.into_inner().map_err(unkept)?;
        file.rewind().map_err(unkept)?;
        let reader = StreamReader::try_new_buffered(file, None).map_err(unkept)?;
        Ok(Spool { reader, _share: share })
    }

    pub fn read(&mut self) -> Result<Option<RecordBatch>> {
        self.reader.next().transpose().map_err(unkept)
    }
}

fn unkept(why: impl Display) -> Fault {
    let why = why.to_string();
    let why = why.trim_start_matches("Io error: ");
    Fault::new(
        "53100",
        format!("the unread rows held up other queries, and cannot be set aside: {why}"),
        "read them faster, select fewer, or allow more spill",
    )
}

impl Write for Limited {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.share.bytes() + bytes.len() as u64 > self.most || !self.share.grow(bytes.len()) {
            return Err(io::Error::other("they pass the limit on spill"));
        }
        self.file.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
