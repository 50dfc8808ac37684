//! What every stored file shares: errors, format numbers, bounded reads and atomic writes.

mod atomic;
mod draft;
pub mod json;
pub mod private;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub use self::atomic::{destination, lands_in, replace_with, write_atomically};
use crate::problem::Problem;
use crate::text;

const MAX_TEXT_BYTES: u64 = 256 << 20;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FileError {
    /// The file is damaged, or is not the one that was meant.
    #[error(transparent)]
    BadInput(Problem),
    /// The file is busy, or the disk refused.
    #[error(transparent)]
    Unusable(Problem),
}

impl FileError {
    pub fn bad_input(cause: impl Into<String>, next: impl Into<String>) -> FileError {
        FileError::BadInput(Problem::new(cause, next))
    }

    pub fn into_problem(self) -> Problem {
        let (FileError::BadInput(problem) | FileError::Unusable(problem)) = self;
        problem
    }

    pub fn io(verb: &str, path: &Path, error: io::Error) -> FileError {
        use io::ErrorKind::{AlreadyExists, IsADirectory, NotADirectory};
        let cause = format!("cannot {verb} {}: {error}", path.display());
        if matches!(error.kind(), AlreadyExists | IsADirectory | NotADirectory) {
            FileError::bad_input(cause, "--lock takes a file, and --out a folder")
        } else {
            let next = "check its permissions and the free space, or choose another path";
            FileError::Unusable(Problem::new(cause, next))
        }
    }
}

pub fn check_format(path: &Path, found: u32, newest: u32) -> Result<(), FileError> {
    if (1..=newest).contains(&found) {
        return Ok(());
    }
    Err(FileError::bad_input(
        format!("{} has format {found}, and this planwright reads up to {newest}", path.display()),
        "upgrade planwright",
    ))
}

pub fn check_size(path: &Path, bytes: u64, max_bytes: u64) -> Result<(), FileError> {
    if bytes <= max_bytes {
        return Ok(());
    }
    let cause = format!("the file is over the limit of {} MiB", max_bytes >> 20);
    let problem = Problem::new(cause, "check that it is the right one");
    Err(FileError::BadInput(problem.at(path.display())))
}

/// Reading a pipe or a device might never end.
pub fn require_regular(path: &Path) -> Result<(), FileError> {
    if !is_stream(path) {
        return Ok(());
    }
    let cause = format!("{} is not a regular file", path.display());
    Err(FileError::bad_input(cause, "check that it is the right one"))
}

/// `None` if there is no such file.
pub fn open_file(path: &Path) -> Result<Option<File>, FileError> {
    require_regular(path)?;
    open(path)
}

fn open(path: &Path) -> Result<Option<File>, FileError> {
    match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some).map_err(|error| FileError::io("read", path, error)),
    }
}

/// `None` if there is no such file. The user names it, so it may be a pipe.
pub fn read_text(path: &Path) -> Result<Option<String>, FileError> {
    open(path)?.map(|file| text_of(file, path, MAX_TEXT_BYTES)).transpose()
}

/// A file in a run's folder. `None` if it is not there.
pub fn read_stored(path: &Path, max_bytes: u64) -> Result<Option<String>, FileError> {
    open_file(path)?.map(|file| text_of(file, path, max_bytes)).transpose()
}

fn text_of(file: File, path: &Path, max_bytes: u64) -> Result<String, FileError> {
    let failed = |error| FileError::io("read", path, error);
    check_size(path, file.metadata().map_err(failed)?.len(), max_bytes)?;
    let mut bytes = Vec::new();
    file.take(max_bytes + 1).read_to_end(&mut bytes).map_err(failed)?;
    check_size(path, bytes.len() as u64, max_bytes)?;
    let decoded = text::decode(&bytes);
    Ok(decoded.map_err(|problem| FileError::BadInput(problem.at(path.display())))?.text)
}

/// The first bytes of a regular file. Anything else has none.
pub fn head(path: &Path, bytes: u64) -> Vec<u8> {
    let mut head = Vec::new();
    if path.is_file() {
        let _ = File::open(path).and_then(|file| file.take(bytes).read_to_end(&mut head));
    }
    head
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A pipe or a device.
pub fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir())
}
