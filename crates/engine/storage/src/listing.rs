//! Finds the files of tables and views, without leaving the folder.

use std::collections::HashSet;
use std::fs::{self, File, Metadata};
use std::path::{Path, PathBuf};

use planwright_base::text;
use planwright_types::{Error, ErrorKind, Result};

use crate::file::{ListedFile, unreadable};
use crate::invalid;

pub const VIEWS: &str = "views";
pub const PARQUET: &str = ".parquet";
/// Room for the longest view in UTF-16.
const MAX_TEXT_MEBIBYTES: u64 = 4;
const MAX_DEPTH: usize = 64;

/// The folder's canonical path.
pub struct Root(pub PathBuf);

impl Root {
    /// What `directory` holds, less what is hidden, in order of name.
    pub fn children(&self, directory: &Path) -> Result<Vec<(String, PathBuf)>> {
        let failed = |error| unreadable(directory.display(), error);
        let mut children = Vec::new();
        for entry in fs::read_dir(directory).map_err(failed)? {
            let entry = entry.map_err(failed)?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if !is_hidden(&name, || entry.path().is_dir()) {
                children.push((name, entry.path()));
            }
        }
        children.sort();
        Ok(children)
    }

    /// Where `path` leads. Its parent is canonical, and so is the result.
    pub fn follow(&self, path: PathBuf, name: &str) -> Result<(PathBuf, Metadata)> {
        let failed = |error| unreadable(name, error);
        let metadata = fs::symlink_metadata(&path).map_err(failed)?;
        if !metadata.is_symlink() {
            return Ok((path, metadata));
        }
        let target = path.canonicalize().map_err(failed)?;
        if !target.starts_with(&self.0) {
            let cause = format!("{name} is a link that leads outside the folder");
            return Err(Error::new(ErrorKind::Forbidden, cause, "put a copy in its place"));
        }
        let metadata = fs::metadata(&target).map_err(failed)?;
        Ok((target, metadata))
    }

    /// The text of a file that people edit.
    pub fn read_text(&self, path: PathBuf, name: &str) -> Result<String> {
        let (path, metadata) = self.follow(path, name)?;
        if !metadata.is_file() {
            return Err(unreadable(name, "it is not a regular file"));
        }
        let file = File::open(path).map_err(|error| unreadable(name, error))?;
        Ok(text::read(Ok(file), MAX_TEXT_MEBIBYTES).map_err(|it| invalid(it.at(name)))?.text)
    }

    /// The Parquet files at or under one of the folder's children, in DuckDB's order.
    /// The search ends once it has `enough`.
    pub fn segments(&self, name: &str, path: PathBuf, enough: usize) -> Result<Vec<ListedFile>> {
        let mut files = Vec::new();
        let mut top: Option<PathBuf> = None;
        let mut visited = HashSet::new();
        let mut pending = vec![(name.to_owned(), path)];
        while let Some((name, path)) = pending.pop().filter(|_| files.len() < enough) {
            if !name.ends_with(PARQUET) && !path.is_dir() {
                continue;
            }
            let (target, metadata) = self.follow(path.clone(), &name)?;
            if metadata.is_file() {
                files.push(ListedFile {
                    path: target,
                    name,
                    stamp: (&metadata).into(),
                    object: None,
                });
                continue;
            } else if !metadata.is_dir() {
                return Err(unreadable(name, "it is not a regular file"));
            }
            if name.matches('/').count() > MAX_DEPTH {
                let cause = format!("{name} is over the limit of {MAX_DEPTH} folders deep");
                return Err(Error::invalid(cause, "move its files up"));
            }
            // A link into the table, or to a folder above it, would give the same rows again.
            let repeats = |top: &PathBuf| target.starts_with(top) || top.starts_with(&target);
            if (target != path && top.as_ref().is_some_and(repeats))
                || !visited.insert(target.clone())
            {
                continue;
            }
            let children = self.children(&target)?.into_iter();
            pending.extend(children.map(|(child, path)| (format!("{name}/{child}"), path)));
            top.get_or_insert(target);
        }
        sort_as_duckdb(&mut files);
        Ok(files)
    }
}

/// A partition's key may begin with an underscore.
pub fn is_hidden(name: &str, is_folder: impl FnOnce() -> bool) -> bool {
    name.starts_with('.') || (name.starts_with('_') && !(name.contains('=') && is_folder()))
}

/// DuckDB lists one folder at a time, in order of path. It lists ahead until it has two files,
/// and sorts those first ones by their whole paths.
pub fn sort_as_duckdb(files: &mut [ListedFile]) {
    fn place(file: &ListedFile) -> (&str, &str) {
        file.name.rsplit_once('/').unwrap_or(("", &file.name))
    }
    files.sort_by(|left, right| place(left).cmp(&place(right)));
    if let Some(second) = files.get(1) {
        let first_ones = files.partition_point(|file| place(file).0 <= place(second).0);
        files[..first_ones].sort_by(|left, right| left.name.cmp(&right.name));
    }
}
