//! A file that has no name until it is whole, so that not even a kill leaves part of it behind.

use std::fs::{File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nix::fcntl::{AT_FDCWD, AtFlags, OFlag};
use nix::unistd::linkat;
use tempfile::{Builder, NamedTempFile};

use super::folder_of;

const PREFIX: &str = ".planwright-";

pub(super) enum Draft {
    Unnamed(File),
    /// On a file system without `O_TMPFILE`, such as NFS, or where `/proc` is not mounted.
    Named(NamedTempFile),
}

impl Draft {
    /// The umask applies to `mode`.
    pub fn create(folder: &Path, mode: u32) -> io::Result<Draft> {
        let unnamed = File::options()
            .write(true)
            .mode(mode)
            .custom_flags(OFlag::O_TMPFILE.bits())
            .open(folder);
        if let Some(file) = unnamed.ok().filter(|file| descriptor(file).exists()) {
            return Ok(Draft::Unnamed(file));
        }
        let permissions = Permissions::from_mode(mode);
        Builder::new().prefix(PREFIX).permissions(permissions).tempfile_in(folder).map(Draft::Named)
    }

    pub fn as_file(&self) -> &File {
        match self {
            Draft::Unnamed(file) => file,
            Draft::Named(named) => named.as_file(),
        }
    }

    /// Gives it its name, in place of any file that has it.
    pub fn persist(self, path: &Path) -> io::Result<()> {
        let file = match self {
            Draft::Unnamed(file) => file,
            Draft::Named(named) => return Ok(named.persist(path).map(drop)?),
        };
        let link = |name: &Path| -> io::Result<()> {
            Ok(linkat(AT_FDCWD, &descriptor(&file), AT_FDCWD, name, AtFlags::AT_SYMLINK_FOLLOW)?)
        };
        match link(path) {
            // Only a rename replaces a file, so it has another name between these two calls.
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                Ok(Builder::new().prefix(PREFIX).make_in(folder_of(path), link)?.persist(path)?)
            }
            linked => linked,
        }
    }
}

fn descriptor(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}
