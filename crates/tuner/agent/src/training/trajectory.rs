//! The file of trajectories: one JSON object a line, which only grows.
//!
//! A change to anything serialised here needs a new format number and a fixture.

use std::collections::HashSet;
use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use planwright_base::cut_to;
use planwright_base::files::json::Format;
use planwright_base::files::{FileError, private};
use planwright_base::problem::Problem;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::chat::{Message, Role};
use crate::tools::Attempts;

pub(super) const FORMAT: u32 = 1;
const MAX_LINE_BYTES: u64 = 64 << 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trajectory {
    pub(super) format: u32,
    pub(super) name: String,
    /// The statement's, as in the lock.
    pub(super) key: String,
    /// `search`, or a model's name.
    pub(super) teacher: String,
    pub ending: Ending,
    /// From the proof, or else 1.
    pub(super) speedup: f64,
    #[serde(flatten)]
    pub(super) attempts: Attempts,
    pub(super) tools: Vec<Value>,
    pub(super) messages: Vec<Message>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// Its choice passed the proof.
    Won,
    /// It tried a valid candidate, found nothing faster, and kept the default.
    Kept,
    /// Its choice did not pass the proof, or it passed over a faster plan.
    Unproven,
    /// It had no valid candidate, or did not end by itself.
    Incomplete,
}

impl Trajectory {
    pub fn is_sound(&self) -> bool {
        matches!(self.ending, Ending::Won | Ending::Kept)
    }

    /// One line of JSON for a trainer, which ends with the assistant's last message.
    pub fn transcript(&self) -> String {
        #[derive(Serialize)]
        struct Transcript<'a> {
            name: &'a str,
            speedup: f64,
            tools: &'a [Value],
            messages: &'a [Message],
        }
        let Trajectory { name, speedup, tools, messages, .. } = self;
        let length =
            messages.iter().rposition(|it| it.role == Role::Assistant).map_or(0, |at| at + 1);
        let transcript =
            Transcript { name, speedup: *speedup, tools, messages: &messages[..length] };
        serde_json::to_string(&transcript).unwrap_or_default() + "\n"
    }
}

/// Hands over the trajectories in turn, and gives the length of the lines that are whole.
pub fn read_trajectories<E: From<FileError>>(
    path: &Path,
    mut each: impl FnMut(Trajectory) -> Result<(), E>,
) -> Result<u64, E> {
    let unreadable = |error: io::Error| {
        let problem =
            Problem::new(format!("cannot read it: {error}"), "name a file that record wrote");
        FileError::BadInput(problem.at(path.display()))
    };
    let mut reader = BufReader::new(File::open(path).map_err(unreadable)?);
    let (mut line, mut whole_length) = (Vec::new(), 0);
    for number in 1_u64.. {
        line.clear();
        let length = reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line);
        let length = length.map_err(unreadable)? as u64;
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        let is_too_long = length == MAX_LINE_BYTES && !line.ends_with(b"\n");
        let too_long = || {
            Problem::new("the line is over the limit of 64 MiB", "name a file that record wrote")
        };
        match if is_too_long { Err(too_long()) } else { parse(line) } {
            Ok(trajectory) => each(trajectory)?,
            Err(_) if !is_too_long && is_torn(line) => break,
            Err(_) if !is_too_long && line.trim_ascii().is_empty() => {}
            Err(problem) => {
                return Err(FileError::BadInput(
                    problem.at(format_args!("{}:{number}", path.display())),
                )
                .into());
            }
        }
        whole_length += length;
    }
    Ok(whole_length)
}

/// A kill can tear the last line. Any other text is someone else's, and must not be cut.
fn is_torn(line: &[u8]) -> bool {
    let start = br#"{"format":"#;
    let ends_early = serde_json::from_slice::<Value>(line).is_err_and(|error| error.is_eof());
    !line.ends_with(b"\n") && ends_early && (line.starts_with(start) || start.starts_with(line))
}

fn parse(line: &[u8]) -> Result<Trajectory, Problem> {
    let damaged = |error: serde_json::Error| {
        let cause = format!("this is no trajectory: {}", cut_to(&error.to_string(), 200));
        Problem::new(cause, "name a file that record wrote, or delete the line")
    };
    match serde_json::from_slice::<Format>(line).map_err(damaged)?.format {
        1..=FORMAT => serde_json::from_slice(line).map_err(damaged),
        found => Err(Problem::new(
            format!("the trajectory has format {found}, and this planwright reads up to {FORMAT}"),
            "upgrade planwright",
        )),
    }
}

/// Only one process can have a file open to add to.
pub struct TrajectoryFile {
    path: PathBuf,
    file: File,
    /// The key and the teacher of each trajectory that it had.
    earlier: HashSet<(String, String)>,
}

impl TrajectoryFile {
    pub fn open(path: &Path) -> Result<TrajectoryFile, FileError> {
        let failed = |error| unwritable(path, error);
        path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(failed)?;
        // Trajectories hold users' values.
        let file = private::options().append(true).create(true).open(path).map_err(failed)?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            let cause = format!("another planwright is writing {}", path.display());
            return Err(FileError::Unusable(Problem::new(cause, "wait, or name another file")));
        }
        let mut earlier = HashSet::new();
        let whole_length = read_trajectories(path, |it| {
            earlier.insert((it.key, it.teacher));
            Ok::<_, FileError>(())
        })?;
        file.set_len(whole_length).map_err(failed)?;
        private::close_to_others(&file).map_err(failed)?;
        if !ends_its_line(path, whole_length).map_err(failed)? {
            (&file).write_all(b"\n").map_err(failed)?;
        }
        Ok(TrajectoryFile { path: path.to_owned(), file, earlier })
    }

    pub(super) fn had(&self, key: String, teacher: &str) -> bool {
        self.earlier.contains(&(key, teacher.to_owned()))
    }

    pub(super) fn add(&mut self, trajectory: &Trajectory) -> Result<(), FileError> {
        let mut append = || {
            let mut line = serde_json::to_vec(trajectory)?;
            line.push(b'\n');
            self.file.write_all(&line)?;
            self.file.sync_data()
        };
        append().map_err(|error| unwritable(&self.path, error))
    }
}

fn ends_its_line(path: &Path, length: u64) -> io::Result<bool> {
    let mut last = *b"\n";
    if length > 0 {
        File::open(path)?.read_exact_at(&mut last, length - 1)?;
    }
    Ok(last == *b"\n")
}

fn unwritable(path: &Path, error: io::Error) -> FileError {
    let cause = format!("cannot write {}: {error}", path.display());
    FileError::Unusable(Problem::new(cause, "give --out a file in a folder that can be written"))
}
