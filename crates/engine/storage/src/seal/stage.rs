//! Segments are written in a hidden folder, and one rename makes them part of the table.

use std::fmt::Display;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use planwright_types::{Error, Result};

use crate::file_error;
use crate::listing::{PARQUET, Root};

const STAGE: &str = ".sealing";
const SEAL: &str = "seal-";

/// While it lives, no other seal runs in the folder, so the types that it saw stay true.
pub struct Stage {
    path: PathBuf,
    /// The system releases its lock however the process ends.
    _folder: File,
}

impl Stage {
    pub fn begin(folder: &Path, cancel: &AtomicBool) -> Result<Stage> {
        let failed = |error| unwritable(folder, error);
        fs::create_dir_all(folder).map_err(failed)?;
        let handle = File::open(folder).map_err(failed)?;
        while let Err(error) = handle.try_lock() {
            match error {
                TryLockError::WouldBlock => super::check(cancel)?,
                TryLockError::Error(error) => return Err(failed(error)),
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        let stage = Stage { path: folder.join(STAGE), _folder: handle };
        // Left by a seal that was killed.
        if stage.path.symlink_metadata().is_ok() {
            fs::remove_dir_all(&stage.path).map_err(failed)?;
        }
        fs::create_dir_all(stage.segments()).map_err(failed)?;
        Ok(stage)
    }

    fn segments(&self) -> PathBuf {
        self.path.join("segments")
    }

    pub fn segment(&self, number: usize) -> PathBuf {
        self.segments().join(part_name(number))
    }

    /// A file with these bytes, for an input that cannot be read twice or at any offset.
    pub fn copy(&self, mut input: impl Read) -> io::Result<PathBuf> {
        let (mut file, path) = tempfile::NamedTempFile::new_in(&self.path)?.keep()?;
        io::copy(&mut input, &mut file)?;
        Ok(path)
    }

    pub fn discard(&self, segment: usize) -> Result<()> {
        let path = self.segment(segment);
        fs::remove_file(&path).map_err(|error| unwritable(&path, error))
    }

    /// Publishes the segments that were not discarded, and gives their paths from the folder.
    pub fn commit(self, root: &Root, table: &str, segments: &[usize]) -> Result<Vec<PathBuf>> {
        if segments.is_empty() {
            return Ok(Vec::new());
        }
        let directory = root.0.join(table);
        let exists = directory.symlink_metadata().is_ok();
        let directory = if exists { root.follow(directory, table)?.0 } else { directory };
        let children = if exists { root.children(&directory)? } else { Vec::new() };
        let number =
            |name: &str| name.strip_prefix(SEAL)?.trim_end_matches(PARQUET).parse::<u32>().ok();
        let last = children.iter().filter_map(|(name, _)| number(name)).max().unwrap_or(0);
        let name = format!("{SEAL}{:010}", u64::from(last) + 1);
        // A folder's files are read before its subfolders, so after one of those all must be.
        let (staged, name, paths) = if segments.len() == 1
            && !children.iter().any(|(_, path)| path.is_dir())
        {
            let name = name + PARQUET;
            (self.segment(segments[0]), name.clone(), vec![Path::new(table).join(name)])
        } else {
            let paths =
                segments.iter().map(|&number| Path::new(table).join(&name).join(part_name(number)));
            (self.segments(), name.clone(), paths.collect())
        };
        let publish = || {
            File::open(self.segments())?.sync_all()?;
            if exists {
                return rename(&staged, &directory, &name);
            }
            let whole = self.path.join("table");
            fs::create_dir(&whole)?;
            rename(&staged, &whole, &name)?;
            rename(&whole, &root.0, table)
        };
        publish().map_err(|error| unwritable(&directory, error))?;
        Ok(paths)
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        // If this fails, readers pass it over and the next seal removes it.
        let _ = fs::remove_dir_all(&self.path);
    }
}

fn part_name(number: usize) -> String {
    format!("part-{number:06}{PARQUET}")
}

fn rename(from: &Path, directory: &Path, name: &str) -> io::Result<()> {
    let handle = File::open(directory)?;
    fs::rename(from, directory.join(name))?;
    // The rows are visible by now. To report a failure would invite sealing them twice.
    let _ = handle.sync_all();
    Ok(())
}

pub fn unwritable(path: &Path, error: impl Display) -> Error {
    let cause = format!("cannot write {}: {error}", path.display());
    file_error(cause, "check the folder's permissions and free space")
}
