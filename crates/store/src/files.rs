//! What every stored file shares: atomic writes, format numbers and errors.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::SystemTime;

use planwright_plan::problem::Problem;
use planwright_plan::text;

const MAX_TEXT_BYTES: u64 = 256 << 20;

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

/// `None` if there is no such file.
pub(crate) fn read_text(path: &Path) -> Result<Option<String>, StoreError> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(StoreError::io("read", path, error)),
        Ok(_) => {}
    }
    let decoded = if bytes.len() as u64 > MAX_TEXT_BYTES {
        Err(Problem::new("the file is over the limit of 256 MiB", "check that it is the right one"))
    } else {
        text::decode(&bytes)
    };
    decoded
        .map(|decoded| Some(decoded.text))
        .map_err(|problem| StoreError::BadInput(problem.at(path.display())))
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Readers see the old content or the new, even if the process or the machine dies.
pub fn write_atomically(path: &Path, content: &[u8]) -> Result<(), StoreError> {
    let write = || {
        let mut draft = tempfile::Builder::new()
            .prefix(".planwright-")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder_of(path))?;
        if let Ok(old) = fs::metadata(path) {
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.write_all(content)?;
        draft.as_file().sync_all()?;
        draft.persist(path)?;
        Ok(())
    };
    write().map_err(|error| StoreError::io("write", path, error))
}
