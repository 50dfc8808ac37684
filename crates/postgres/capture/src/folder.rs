//! Puts captured queries into a folder, and loses nothing that is there.
//!
//! A query's earlier file is replaced only if it is exactly as a capture wrote it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use planwright_base::files::private;
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_base::text;
use planwright_model::{workload, write};
use serde::Serialize;

use super::{Capture, Query, file_text};

const MAX_BYTES_READ: u64 = 16 << 20;
/// As a pattern for git: a rank, a table's name and a hash. The extension follows.
const CAPTURED_FILES: &str =
    "/[0-9][0-9][0-9]*-*_[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]*";

pub struct Folder {
    path: PathBuf,
    /// Of the files that count.
    extension: &'static str,
}

#[derive(Debug)]
pub struct Placed {
    pub file: PathBuf,
    pub placement: Placement,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Placement {
    Written,
    /// The folder had the query in a file that was edited, or that has samples where this has none.
    Kept,
}

#[derive(Clone)]
struct Earlier {
    file: PathBuf,
    is_as_captured: bool,
    has_values: bool,
}

impl Folder {
    /// Creates nothing yet, but finds a file in the way before a long log is read.
    pub fn open(path: &Path) -> Result<Folder, Problem> {
        let folder = Folder { path: path.to_owned(), extension: "sql" };
        match fs::read_dir(path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(folder.problem(error)),
            _ => Ok(folder),
        }
    }

    /// One result for each of the capture's queries. Adds to its warnings.
    pub fn write(&self, capture: &mut Capture) -> Result<Vec<Placed>, Problem> {
        let (placed, files) = self.place_all(&capture.queries).map_err(|it| self.problem(it))?;
        let ours: BTreeSet<&PathBuf> = placed.iter().map(|it| &it.file).collect();
        let others = files.iter().filter(|file| !ours.contains(file) && file.exists()).count();
        let kept = placed.iter().filter(|it| it.placement == Placement::Kept).count();
        if kept > 0 {
            let message = format!(
                "{kept} of the queries keep their earlier file, with its figures, because it was \
                 edited or has samples; delete it to capture that query anew"
            );
            capture.warnings.push(Warning::new(WarningCode::FilesKept, message));
        }
        if others > 0 {
            let message = format!(
                "{others} of the .sql files in {} are not from this capture; tune reads them too",
                self.path.display()
            );
            capture.warnings.push(Warning::new(WarningCode::OtherFiles, message));
        }
        Ok(placed)
    }

    /// One result for each of the capture's writes. They go where no query is looked for.
    pub fn keep_writes(&self, capture: &Capture) -> Result<Vec<Placed>, Problem> {
        if capture.writes.is_empty() {
            return Ok(Vec::new());
        }
        let folder = Folder { path: self.path.join(write::FOLDER), extension: write::EXTENSION };
        let placed = folder.place_all(&capture.writes).map_err(|error| folder.problem(error))?;
        Ok(placed.0)
    }

    /// Also gives the files that were there before.
    fn place_all(&self, queries: &[Query]) -> io::Result<(Vec<Placed>, BTreeSet<PathBuf>)> {
        let extension = self.extension;
        private::create_folder(&self.path, &[format!("{CAPTURED_FILES}.{extension}")])?;
        let files = self.files()?;
        let mut earlier: BTreeMap<String, Vec<Earlier>> = BTreeMap::new();
        for (name, found) in files.iter().flat_map(|file| queries_in(file)) {
            earlier.entry(name).or_default().push(found);
        }
        let digits = queries.len().to_string().len().max(3);
        let mut placed = Vec::new();
        for (rank, query) in (1..).zip(queries) {
            let file = self.path.join(format!("{rank:0digits$}-{}.{extension}", query.name));
            let earlier = earlier.get(&query.name).map_or(&[][..], Vec::as_slice);
            placed.push(self.place(query, file, earlier)?);
        }
        Ok((placed, files))
    }

    fn files(&self) -> io::Result<BTreeSet<PathBuf>> {
        let counts = |path: &PathBuf| {
            path.extension().is_some_and(|it| it.eq_ignore_ascii_case(self.extension))
        };
        let paths = fs::read_dir(&self.path)?.map(|entry| Ok(entry?.path()));
        paths.filter(|path| path.as_ref().map_or(true, counts)).collect()
    }

    fn place(&self, query: &Query, file: PathBuf, earlier: &[Earlier]) -> io::Result<Placed> {
        let must_stay = |it: &&Earlier| !it.is_as_captured || (it.has_values && query.needs_values);
        if let Some(kept) = earlier.iter().find(must_stay) {
            return Ok(Placed { file: kept.file.clone(), placement: Placement::Kept });
        }
        // Temporary files are private from the start.
        let mut draft = tempfile::Builder::new().prefix(".planwright-").tempfile_in(&self.path)?;
        draft.write_all(file_text::render(query).as_bytes())?;
        if earlier.iter().any(|it| it.file == file) {
            draft.persist(&file)?;
        } else {
            draft.persist_noclobber(&file)?;
        }
        for outdated in earlier.iter().filter(|it| it.file != file) {
            fs::remove_file(&outdated.file)?;
        }
        Ok(Placed { file, placement: Placement::Written })
    }

    fn problem(&self, error: io::Error) -> Problem {
        Problem::new(
            format!("cannot write to {}: {error}", self.path.display()),
            "give --out a folder that you may write to, on a disk with room",
        )
    }
}

/// A file that was edited stands for the query in its own name too, whatever it now holds.
fn queries_in(file: &Path) -> BTreeMap<String, Earlier> {
    let mut bytes = Vec::new();
    let is_read = file.is_file()
        && File::open(file).and_then(|it| it.take(MAX_BYTES_READ).read_to_end(&mut bytes)).is_ok();
    let text = text::decode(&bytes).map(|decoded| decoded.text).unwrap_or_default();
    let statements = workload::split("", "", &text);
    let found = Earlier {
        file: file.to_owned(),
        is_as_captured: is_read && !file.is_symlink() && file_text::is_as_captured(&text),
        has_values: statements.iter().all(|statement| statement.defect.is_none()),
    };
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let in_file_name =
        stem.split_once('-').filter(|_| !found.is_as_captured).map(|it| it.1.to_owned());
    let names = statements.into_iter().map(|statement| statement.name).chain(in_file_name);
    names.map(|name| (name, found.clone())).collect()
}
