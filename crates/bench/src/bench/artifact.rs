//! A build's product: a file, or a folder with exclusions.

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobSet};
use planwright_base::problem::Problem;
use walkdir::{DirEntry, WalkDir};

#[derive(Debug, Clone)]
pub struct Artifact {
    pub path: PathBuf,
    exclude: GlobSet,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Contents {
    pub digest: String,
    pub bytes: u64,
}

impl Artifact {
    /// A pattern is matched against each name, and each path below the folder.
    pub fn new(path: PathBuf, exclude: &[String]) -> Result<Artifact, Problem> {
        let globs: Result<Vec<Glob>, _> =
            exclude.iter().map(|pattern| Glob::new(pattern.trim_end_matches('/'))).collect();
        let exclude = globs.and_then(GlobSet::new).map_err(|error| {
            Problem::new(error.to_string(), "write a pattern such as \"*.o\" or \"cache\"")
        })?;
        Ok(Artifact { path, exclude })
    }

    /// Links are followed, because what they lead to is what runs.
    pub fn contents(&self) -> io::Result<Contents> {
        let below = |entry: &DirEntry| {
            entry.path().strip_prefix(&self.path).unwrap_or(entry.path()).to_owned()
        };
        let is_in = |entry: &DirEntry| {
            entry.depth() == 0
                || !self.exclude.is_match(entry.file_name()) && !self.exclude.is_match(below(entry))
        };
        let (mut all, mut bytes) = (blake3::Hasher::new(), 0);
        let walk = WalkDir::new(&self.path).follow_links(true).sort_by_file_name();
        for entry in walk.into_iter().filter_entry(is_in) {
            let entry = entry?;
            if entry.file_type().is_file() {
                let mut one = blake3::Hasher::new();
                bytes += one.update_reader(File::open(entry.path())?)?.count();
                all.update(below(&entry).as_os_str().as_bytes());
                all.update(b"\0").update(one.finalize().as_bytes());
            }
        }
        Ok(Contents { digest: all.finalize().to_hex().to_string(), bytes })
    }

    /// Removes from a build's own `folder` all that is not this artifact, or behind a link of it.
    pub fn purge_around(&self, folder: &Path) -> io::Result<()> {
        let links =
            WalkDir::new(&self.path).into_iter().flatten().filter(DirEntry::path_is_symlink);
        let folder_itself = folder.canonicalize()?;
        let behind = links.map(DirEntry::into_path).chain([self.path.clone()]).filter_map(|path| {
            Some(folder.join(path.canonicalize().ok()?.strip_prefix(&folder_itself).ok()?))
        });
        let kept: Vec<PathBuf> = behind.chain([self.path.clone()]).collect();
        for entry in WalkDir::new(folder).min_depth(1).contents_first(true) {
            let entry = entry?;
            let path = entry.path();
            if !kept.iter().any(|kept| kept.starts_with(path) || path.starts_with(kept)) {
                let remove =
                    if entry.file_type().is_dir() { fs::remove_dir } else { fs::remove_file };
                remove(path)?;
            }
        }
        Ok(())
    }
}
