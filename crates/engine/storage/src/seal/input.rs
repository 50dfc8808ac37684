//! A file to seal. Tells its format from its bytes, and undoes gzip.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use flate2::read::MultiGzDecoder;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::FooterTail;
use planwright_base::text::{self, Encoding};
use planwright_base::typos;
use planwright_types::cast::cast;
use planwright_types::{Error, Result, Type, Value};

use super::budget::Budget;
use super::chunk::{Chunk, Chunks, ReadSummary};
use super::source::{NAME_THE_ENCODING, Source};
use super::stage::Stage;
use super::{Job, csv, json};
use crate::file::{ListedFile, unreadable};
use crate::footer::Footers;
use crate::partitions::Partition;
use crate::{Table, file_error, in_utc, invalid};

pub const HEAD_BYTES: u64 = 1 << 16;

pub struct Input {
    pub file: ListedFile,
    pub is_parquet: bool,
    /// From the folders named `key=value` on its path. Its rows do not hold these themselves.
    pub partitions: Vec<(String, Option<String>)>,
    /// Of a text that is not Unicode.
    encoding: Option<&'static Encoding>,
    /// Of a text's rows, so many are data.
    rows_wanted: u64,
}

impl Input {
    pub fn open(path: &Path, stage: &Stage, job: &Job) -> Result<Input> {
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
        let is_parquet = has_magic || name.to_ascii_lowercase().ends_with(".parquet");
        let mut text = None;
        if !is_parquet {
            text = Some(bytes);
        } else if is_gzip {
            path = stage.copy(bytes).map_err(failed)?;
        }
        let stamp = (&fs::metadata(&path).map_err(failed)?).into();
        let encoding = text.map_or(Ok(None), |bytes| encoding(&head, bytes, job));
        super::check(job.cancel)?;
        let encoding = encoding.map_err(|error| error.at(&name))?;
        let file = ListedFile { path, name, stamp, object: None };
        let partitions = partitions(&file)?;
        let mut input = Input { file, is_parquet, partitions, encoding, rows_wanted: u64::MAX };
        if !is_parquet && job.options.skip_last > 0 {
            input.rows_wanted = 0;
            let rows = input.read(job, &mut |_| Ok(()))?.rows_seen;
            input.rows_wanted = rows.saturating_sub(job.options.skip_last);
        }
        Ok(input)
    }

    pub fn name(&self) -> &str {
        &self.file.name
    }

    /// Parquet, as a table of one segment that is named after the file.
    pub fn table(&self, footers: &Arc<Footers>, budget: Budget) -> Result<Arc<Table>> {
        require_small_footer(&self.file, budget)?;
        let table = Table::open(self.name(), vec![self.file.clone()], false, footers)?;
        budget.require_columns(table.info.columns.len()).map_err(|it| it.at(self.name()))?;
        Ok(Arc::new(table))
    }

    /// Hands over the rows of a text.
    pub fn read(
        &self,
        job: &Job,
        consume: &mut dyn FnMut(Chunk) -> Result<()>,
    ) -> Result<ReadSummary> {
        let mut checked = |chunk: Chunk| super::check(job.cancel).and_then(|()| consume(chunk));
        let mut chunks = Chunks::new(job.options, job.budget, self.rows_wanted, &mut checked);
        let name = self.name().to_ascii_lowercase();
        let extension = name.trim_end_matches(".gz").rsplit_once('.').map_or("", |it| it.1);
        let read = || {
            let (head, bytes) = gunzip(&self.file.path)
                .and_then(|(_, bytes)| peek(Box::new(text::decoder(bytes, self.encoding))))
                .map_err(cannot_read)?;
            let source = Source::new(bytes, job.budget, self.encoding.is_some());
            let mut marks = head.iter().filter(|byte| !byte.is_ascii_whitespace());
            match (extension, marks.next(), marks.next()) {
                (_, None, _) if head.len() < HEAD_BYTES as usize => {
                    return Err(file_error("the file is empty", "leave it out"));
                }
                _ if head.starts_with(b"```") => return Err(invalid(typos::code_fence())),
                ("jsonl" | "ndjson", ..) => json::read(source, true, &mut chunks)?,
                ("json", ..) | (_, Some(b'{'), Some(b'"')) | (_, Some(b'['), Some(b'{')) => {
                    json::read(source, false, &mut chunks)?;
                }
                _ => csv::read(source, &head, extension == "tsv", &mut chunks)?,
            }
            self.require_unchanged()?;
            if self.encoding.is_some() && job.options.encoding.is_none() {
                let note =
                    "it is not UTF-8, and was read as Windows-1252; --encoding names another";
                chunks.read.notes.push(note.into());
            }
            chunks.finish()
        };
        read().map_err(|error: Error| error.at(self.name()))
    }

    /// It is read more than once, and its digest must be of the rows that are sealed.
    fn require_unchanged(&self) -> Result<()> {
        let now = fs::metadata(&self.file.path).map_err(cannot_read)?;
        if self.file.stamp == (&now).into() { Ok(()) } else { Err(changed()) }
    }
}

/// The one that `--encoding` names, or else the one that all of `bytes` show.
fn encoding(head: &[u8], bytes: impl Read, job: &Job) -> Result<Option<&'static Encoding>> {
    text::refuse_archive(head).map_err(invalid)?;
    let Some(label) = &job.options.encoding else {
        let bytes = UntilCancelled { bytes, cancel: job.cancel };
        return text::detect(bytes, Some(NAME_THE_ENCODING)).map_err(cannot_read)?.map_err(invalid);
    };
    let unknown = || Error::invalid(format!("there is no encoding {label}"), NAME_THE_ENCODING);
    Encoding::for_label_no_replacement(label.as_bytes()).map(Some).ok_or_else(unknown)
}

struct UntilCancelled<'a, R> {
    bytes: R,
    cancel: &'a AtomicBool,
}

impl<R: Read> Read for UntilCancelled<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.cancel.load(Ordering::Relaxed) { Ok(0) } else { self.bytes.read(buffer) }
    }
}

pub fn changed() -> Error {
    let next = "wait until it is written, and seal it again";
    file_error("it changed while it was being sealed", next)
}

fn partitions(file: &ListedFile) -> Result<Vec<(String, Option<String>)>> {
    // The first folder of a name is taken for the table's own.
    let files = [ListedFile { name: format!("/{}", file.name), ..file.clone() }];
    let pair = |partition: &Partition| {
        let text = partition.value_for(&files[0]).map(|Value { ty, array }| {
            let array = cast(array, ty, &Type::Varchar, false, &in_utc())?;
            Ok::<_, Error>(Value { ty: Type::Varchar, array }.as_text().map(str::to_owned))
        });
        Ok((partition.name.clone(), text.transpose()?.flatten()))
    };
    Partition::all_of(&files)?.iter().map(pair).collect()
}

/// What is wrong with a file whose footer cannot be found is said when it is opened.
pub fn require_small_footer(file: &ListedFile, budget: Budget) -> Result<()> {
    let stored_bytes = || {
        let (mut tail, bytes) = ([0; FOOTER_SIZE], file.stamp.bytes);
        let start = bytes.checked_sub(FOOTER_SIZE as u64)?;
        File::open(&file.path).ok()?.read_exact_at(&mut tail, start).ok()?;
        Some(FooterTail::try_new(&tail).ok()?.metadata_length() as u64).filter(|it| *it < bytes)
    };
    if budget.require_footer(file.stamp.bytes, &file.name).is_ok() {
        return Ok(());
    }
    budget.require_footer(stored_bytes().unwrap_or(0), &file.name)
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

pub fn cannot_read(error: io::Error) -> Error {
    unreadable("it", error)
}
