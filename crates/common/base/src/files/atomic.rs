//! Replaces a file in one step, and tells where such a write would land.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::draft::Draft;
use super::{FileError, folder_of, is_stream};

const MAX_LINKS: usize = 40;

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

/// Whether a write to `file` would land on `place` or under it, by whatever link or mount.
pub fn lands_in(file: &Path, place: &Path) -> bool {
    // A terminal may well be both read and written.
    let identity = |path: &Path| {
        let metadata = path.metadata().ok().filter(|it| it.is_file() || it.is_dir())?;
        Some((metadata.dev(), metadata.ino()))
    };
    let (Ok(target), Some(place)) = (destination(file), identity(place)) else { return false };
    target.ancestors().any(|path| identity(path) == Some(place))
}

/// Readers see the old content or the new, even if the process or the machine dies. A link stays a
/// link. A pipe or a device such as `/dev/stdout` cannot be replaced, so it is written to.
pub fn replace_with<E: From<io::Error>>(
    path: &Path,
    write: impl FnOnce(&File) -> Result<(), E>,
) -> Result<(), E> {
    replace_with_mode(path, None, write)
}

/// Without a `mode`, the file keeps the permissions that it has.
pub(super) fn replace_with_mode<E: From<io::Error>>(
    path: &Path,
    mode: Option<u32>,
    write: impl FnOnce(&File) -> Result<(), E>,
) -> Result<(), E> {
    let file = destination(path)?;
    if is_descriptor(&file) || is_stream(&file) {
        return write(&File::options().append(true).open(file)?);
    }
    let draft = Draft::create(folder_of(&file), mode.unwrap_or(0o666))?;
    if let (None, Ok(old)) = (mode, fs::metadata(&file)) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    write(draft.as_file())?;
    draft.as_file().sync_all()?;
    draft.persist(&file)?;
    // The new name is part of the folder, and is lost in a power cut until that is synced.
    Ok(File::open(folder_of(&file))?.sync_all()?)
}

/// As [`replace_with`], for content that is at hand.
pub fn write_atomically(path: &Path, content: &[u8]) -> Result<(), FileError> {
    match replace_with(path, |mut file| file.write_all(content)) {
        // A reader that has seen enough, such as `head`.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.map_err(|error| FileError::io("write", path, error)),
    }
}

#[cfg(test)]
mod tests {
    use std::fs::Permissions;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_draft_has_its_mode_before_anything_is_written() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("values");
        fs::write(&path, "old").unwrap();
        for (mode, expected) in [(None, 0o664), (Some(0o600), 0o600)] {
            fs::set_permissions(&path, Permissions::from_mode(0o664)).unwrap();
            let write =
                |draft: &File| draft.metadata().map(|it| assert_eq!(it.mode() & 0o777, expected));
            replace_with_mode(&path, mode, write).unwrap();
            assert_eq!(path.metadata().unwrap().mode() & 0o777, expected);
        }
    }

    #[test]
    fn a_failed_write_leaves_the_old_content_and_no_draft() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("result");
        fs::write(&path, "old").unwrap();
        let fail = |mut draft: &File| draft.write_all(b"new").and(Err(io::Error::other("full")));
        assert!(replace_with(&path, fail).is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn a_write_is_followed_through_links() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        fs::create_dir_all(path("db/t")).unwrap();
        fs::create_dir(path("db-results")).unwrap();
        for (target, link) in [("db/t", "table"), ("db/t/new", "dangling"), ("dangling", "twice")] {
            symlink(target, path(link)).unwrap();
        }
        for file in ["db/x", "db-results/../db/x", "table/x", "table/../x", "dangling", "twice"] {
            assert!(lands_in(&path(file), &path("db")), "{file}");
        }
        for file in ["db-results/x", "db/../x"] {
            assert!(!lands_in(&path(file), &path("db")), "{file}");
        }
    }
}
