//! Files that hold values from someone's data. Only their owner may read them, and git skips them.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use tempfile::TempDir;

use super::atomic::replace_with_mode;
use super::{FileError, folder_of};

const FILE_MODE: u32 = 0o600;
const FOLDER_MODE: u32 = 0o700;

/// As [`write_atomically`](super::write_atomically), with mode 0600 whatever the file had before.
pub fn write(path: &Path, content: &[u8]) -> Result<(), FileError> {
    let written = replace_with_mode(path, Some(FILE_MODE), |mut file| {
        // `/dev/stdout` may lead to a file, which is written in place.
        close_to_others(file)?;
        file.write_all(content)
    });
    written.map_err(|error| FileError::io("write", path, error))
}

/// A file that these options create is private.
pub fn options() -> OpenOptions {
    File::options().mode(FILE_MODE).clone()
}

/// A private folder in `parent`, which is removed when it is dropped.
pub fn temporary_folder(parent: &Path, prefix: &str) -> io::Result<TempDir> {
    let permissions = Permissions::from_mode(FOLDER_MODE);
    tempfile::Builder::new().prefix(prefix).permissions(permissions).tempdir_in(parent)
}

/// A pipe or a terminal stays as it is.
pub fn close_to_others(file: &File) -> io::Result<()> {
    let found = file.metadata()?;
    let mode = if found.is_dir() { FOLDER_MODE } else { FILE_MODE };
    let is_open = (found.is_file() || found.is_dir()) && found.permissions().mode() & 0o077 != 0;
    if is_open { file.set_permissions(Permissions::from_mode(mode)) } else { Ok(()) }
}

/// A folder that is there already may hold other things, so git skips only the `own` patterns in it.
pub fn create_folder(folder: &Path, own: &[String]) -> io::Result<()> {
    fs::create_dir_all(folder_of(folder))?;
    match DirBuilder::new().mode(FOLDER_MODE).create(folder) {
        Err(_) if folder.is_dir() => own.iter().try_for_each(|it| ignore_in_git(folder, it)),
        created => created.and_then(|()| ignore_in_git(folder, "*")),
    }
}

/// Adds `pattern` to the folder's `.gitignore`, if the folder is in a work tree.
pub fn ignore_in_git(folder: &Path, pattern: &str) -> io::Result<()> {
    if !folder.canonicalize()?.ancestors().any(|it| it.join(".git").exists()) {
        return Ok(());
    }
    let path = folder.join(".gitignore");
    let mut file = File::options().read(true).append(true).create(true).open(path)?;
    let mut bytes = Vec::new();
    io::Read::read_to_end(&mut file, &mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    if text.lines().any(|line| line == pattern || line == "*") {
        return Ok(());
    }
    let line_end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    file.write_all(format!("{line_end}{pattern}\n").as_bytes())
}
