//! What every stored file shares: atomic writes, format numbers and errors.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use planwright_base::problem::Problem;
use planwright_base::text;

use crate::draft::Draft;

const MAX_TEXT_BYTES: u64 = 256 << 20;
const MAX_LINKS: usize = 40;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    /// The file is damaged, or is not the one that was meant.
    #[error(transparent)]
    BadInput(Problem),
    /// The file is busy, or the disk refused.
    #[error(transparent)]
    Unusable(Problem),
}

impl StoreError {
    pub(crate) fn io(verb: &str, path: &Path, error: io::Error) -> StoreError {
        use io::ErrorKind::{AlreadyExists, IsADirectory, NotADirectory};
        let cause = format!("cannot {verb} {}: {error}", path.display());
        if matches!(error.kind(), AlreadyExists | IsADirectory | NotADirectory) {
            StoreError::BadInput(Problem::new(cause, "--lock takes a file, and --out a folder"))
        } else {
            let next = "check its permissions and the free space, or choose another path";
            StoreError::Unusable(Problem::new(cause, next))
        }
    }
}

/// The time in UTC, to the second, as RFC 3339 writes it.
pub fn now() -> String {
    humantime::format_rfc3339_seconds(SystemTime::now()).to_string()
}

pub(crate) fn check_format(path: &Path, found: u32, newest: u32) -> Result<(), StoreError> {
    if (1..=newest).contains(&found) {
        return Ok(());
    }
    Err(StoreError::BadInput(Problem::new(
        format!("{} has format {found}, and this planwright reads up to {newest}", path.display()),
        "upgrade planwright",
    )))
}

pub(crate) fn check_size(path: &Path, bytes: u64, most_bytes: u64) -> Result<(), StoreError> {
    if bytes <= most_bytes {
        return Ok(());
    }
    let cause = format!("the file is over the limit of {} MiB", most_bytes >> 20);
    let problem = Problem::new(cause, "check that it is the right one");
    Err(StoreError::BadInput(problem.at(path.display())))
}

/// Reading a pipe or a device might never end.
pub(crate) fn require_regular(path: &Path) -> Result<(), StoreError> {
    if !is_stream(path) {
        return Ok(());
    }
    let cause = format!("{} is not a regular file", path.display());
    Err(StoreError::BadInput(Problem::new(cause, "check that it is the right one")))
}

/// `None` if there is no such file.
pub(crate) fn open_file(path: &Path) -> Result<Option<File>, StoreError> {
    require_regular(path)?;
    open(path)
}

fn open(path: &Path) -> Result<Option<File>, StoreError> {
    match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some).map_err(|error| StoreError::io("read", path, error)),
    }
}

/// `None` if there is no such file. The user names it, so it may be a pipe.
pub(crate) fn read_text(path: &Path) -> Result<Option<String>, StoreError> {
    open(path)?.map(|file| text_of(file, path, MAX_TEXT_BYTES)).transpose()
}

/// A file in a run's folder. `None` if it is not there.
pub(crate) fn read_stored(path: &Path, most_bytes: u64) -> Result<Option<String>, StoreError> {
    open_file(path)?.map(|file| text_of(file, path, most_bytes)).transpose()
}

fn text_of(file: File, path: &Path, most_bytes: u64) -> Result<String, StoreError> {
    let failed = |error| StoreError::io("read", path, error);
    check_size(path, file.metadata().map_err(failed)?.len(), most_bytes)?;
    let mut bytes = Vec::new();
    file.take(most_bytes + 1).read_to_end(&mut bytes).map_err(failed)?;
    check_size(path, bytes.len() as u64, most_bytes)?;
    let decoded = text::decode(&bytes);
    Ok(decoded.map_err(|problem| StoreError::BadInput(problem.at(path.display())))?.text)
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir())
}

/// Such as `/dev/stdout` leads to. It stands for a file that is open, whatever its name is now.
fn is_descriptor(path: &Path) -> bool {
    path.starts_with("/proc") || path.starts_with("/dev/fd")
}

/// Where a write to `path` lands, after all links. The file need not be there yet.
pub fn destination(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let name = path.file_name().ok_or(io::ErrorKind::IsADirectory)?;
        let folder = folder_of(&path).canonicalize()?;
        let file = folder.join(name);
        match fs::read_link(&file) {
            Ok(target) if !is_descriptor(&file) => path = folder.join(target),
            _ => return Ok(file),
        }
    }
    Err(io::Error::other("it is a loop of links"))
}

/// Readers see the old content or the new, even if the process or the machine dies. A link stays a
/// link. A pipe or a device such as `/dev/stdout` cannot be replaced, so it is written to.
pub fn replace_with<E: From<io::Error>>(
    path: &Path,
    write: impl FnOnce(&File) -> Result<(), E>,
) -> Result<(), E> {
    let file = destination(path)?;
    if is_descriptor(&file) || is_stream(&file) {
        return write(&File::options().append(true).open(file)?);
    }
    let draft = Draft::create(folder_of(&file), 0o666)?;
    if let Ok(old) = fs::metadata(&file) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    write(draft.as_file())?;
    draft.as_file().sync_all()?;
    draft.persist(&file)?;
    // The new name is part of the folder, and is lost in a power cut until that is synced.
    Ok(File::open(folder_of(&file))?.sync_all()?)
}

/// As [`replace_with`], for content that is at hand.
pub fn write_atomically(path: &Path, content: &[u8]) -> Result<(), StoreError> {
    match replace_with(path, |mut file| file.write_all(content)) {
        // A reader that has seen enough, such as `head`.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.map_err(|error| StoreError::io("write", path, error)),
    }
}
