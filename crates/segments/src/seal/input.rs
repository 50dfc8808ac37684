//! Tells an input's format from its bytes, and undoes gzip and text encodings.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flate2::read::MultiGzDecoder;
use planwright_plan::text::{self, LineDecoder};
use planwright_plan::typos;
use planwright_values::{Error, ErrorKind, Result};

use super::chunk::{Chunk, Chunks, Finished};
use super::options::SealOptions;
use super::stage::Stage;
use super::{csv, json};
use crate::file::{Listed, unreadable};
use crate::footer::Footers;
use crate::{Table, invalid};

pub const HEAD_BYTES: u64 = 1 << 16;
const RECORD_BYTES: usize = 128 << 20;

pub enum Input {
    Text(Text),
    /// As a table of one segment, named after the file.
    Parquet(Arc<Table>),
}

pub struct Text {
    pub name: String,
    path: PathBuf,
}

impl Input {
    pub fn open(path: &Path, stage: &Stage, footers: &Arc<Footers>) -> Result<Input> {
        let name = path.display().to_string();
        let failed = |error| unreadable(&name, error);
        let metadata = fs::metadata(path).map_err(failed)?;
        if metadata.is_dir() {
            return Err(Error::invalid(format!("{name} is a folder"), "name the files in it"));
        } else if metadata.file_type().is_char_device() || metadata.file_type().is_block_device() {
            return Err(Error::invalid(format!("{name} is a device"), "name a file or a pipe"));
        }
        let mut path = path.to_owned();
        if !metadata.is_file() {
            path = File::open(path).and_then(|pipe| stage.copy(pipe)).map_err(failed)?;
        }
        let (is_gzip, bytes) = gunzip(&path).map_err(failed)?;
        let (head, bytes) = peek(bytes).map_err(failed)?;
        let has_magic = head.starts_with(b"PAR1") && head.contains(&0);
        if !has_magic && !name.to_ascii_lowercase().ends_with(".parquet") {
            return Ok(Input::Text(Text { name, path }));
        }
        if is_gzip {
            path = stage.copy(bytes).map_err(failed)?;
        }
        let stamp = (&fs::metadata(&path).map_err(failed)?).into();
        let file = Listed { path, name: name.clone(), stamp, object: None };
        Ok(Input::Parquet(Arc::new(Table::open(&name, vec![file], false, footers)?)))
    }

    pub fn name(&self) -> &str {
        match self {
            Input::Text(text) => &text.name,
            Input::Parquet(table) => &table.info.name,
        }
    }
}

impl Text {
    /// Hands over the rows, and returns the names of the columns.
    pub fn read(
        &self,
        options: &SealOptions,
        consume: &mut dyn FnMut(Chunk) -> Result<()>,
    ) -> Result<Finished> {
        let mut chunks = Chunks::new(consume);
        let name = self.name.to_ascii_lowercase();
        let extension = name.trim_end_matches(".gz").rsplit_once('.').map_or("", |it| it.1);
        let read = || {
            let (start, bytes) =
                gunzip(&self.path).and_then(|it| peek(it.1)).map_err(cannot_read)?;
            text::require_readable(&start).map_err(invalid)?;
            let unicode = Box::new(text::without_utf16(&start, bytes));
            let (head, bytes) = peek(unicode).map_err(cannot_read)?;
            let source = Source::new(bytes);
            let mut marks = head.iter().filter(|byte| !byte.is_ascii_whitespace());
            match (extension, marks.next(), marks.next()) {
                (_, None, _) if head.len() < HEAD_BYTES as usize => {
                    return Err(Error::new(ErrorKind::File, "the file is empty", "leave it out"));
                }
                _ if head.starts_with(b"```") => return Err(invalid(typos::code_fence())),
                ("json" | "jsonl" | "ndjson", ..)
                | (_, Some(b'{'), Some(b'"'))
                | (_, Some(b'['), Some(b'{')) => {
                    json::read(source, &mut chunks)?;
                }
                _ => csv::read(source, &head, extension == "tsv", options, &mut chunks)?,
            }
            chunks.finish()
        };
        read().map_err(|error: Error| error.at(&self.name))
    }
}

fn gunzip(path: &Path) -> io::Result<(bool, Box<dyn Read>)> {
    let (head, bytes) = peek(Box::new(File::open(path)?))?;
    let is_gzip = head.starts_with(&[0x1f, 0x8b]);
    Ok((is_gzip, if is_gzip { Box::new(MultiGzDecoder::new(bytes)) } else { bytes }))
}

/// The first bytes, and a reader that still gives them.
fn peek(mut bytes: Box<dyn Read>) -> io::Result<(Vec<u8>, Box<dyn Read>)> {
    let mut head = Vec::new();
    bytes.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(io::Cursor::new(head).chain(bytes))))
}

fn cannot_read(error: io::Error) -> Error {
    unreadable("it", error)
}

pub struct Source {
    bytes: BufReader<Box<dyn Read>>,
    decoder: LineDecoder,
}

impl Source {
    pub fn new(bytes: Box<dyn Read>) -> Source {
        Source { bytes: BufReader::with_capacity(1 << 16, bytes), decoder: LineDecoder::default() }
    }

    pub fn decode<'a>(&mut self, bytes: &'a [u8], line: u64) -> Result<Cow<'a, str>> {
        self.decoder.decode(bytes, line).map_err(invalid)
    }

    /// On what was read so far.
    pub fn note(&self) -> Option<String> {
        self.decoder.has_guessed().then(|| "it is not UTF-8, and was read as Windows-1252".into())
    }

    /// Appends bytes until `end`, which is shown them a block at a time, says how many are left
    /// to take. False if the input ended first.
    pub fn read_record(
        &mut self,
        record: &mut Vec<u8>,
        line: u64,
        mut end: impl FnMut(&[u8]) -> Option<usize>,
    ) -> Result<bool> {
        loop {
            let block = self
                .bytes
                .fill_buf()
                .map_err(|error| cannot_read(error).at(format!("line {line}")))?;
            if block.is_empty() {
                return Ok(false);
            }
            let found = end(block);
            let length = found.unwrap_or(block.len());
            record.extend_from_slice(&block[..length]);
            self.bytes.consume(length);
            require_short(record.len(), line)?;
            if found.is_some() {
                return Ok(true);
            }
        }
    }
}

pub fn require_short(bytes: usize, line: u64) -> Result<()> {
    if bytes <= RECORD_BYTES {
        return Ok(());
    }
    let cause = format!("line {line}: the row is longer than {} MB", RECORD_BYTES >> 20);
    Err(Error::invalid(cause, "look there for a quote or a bracket that is not closed"))
}
