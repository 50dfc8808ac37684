//! A patch that puts rewritten statements into a workload's files.

mod script;
mod unified;

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use planwright_base::problem::Problem;
use planwright_model::statement::statement_key;

use self::script::Script;
use crate::{Entry, LockFile, RewriteIndex, workload};

pub struct Patch {
    /// In the files' own encodings.
    pub diff: Vec<u8>,
    /// Where its paths start, if that is not the current folder.
    pub folder: Option<PathBuf>,
    /// Whether it may quote a captured statement.
    pub is_private: bool,
    /// One for each rewrite.
    pub placements: Vec<Placement>,
}

#[derive(Debug, Clone, Default)]
pub struct Placement {
    pub is_patched: bool,
    /// Whether a file holds the new text already.
    pub was_patched: bool,
    /// Why it is missing from the patch, or from one file's part of it.
    pub problem: Option<Problem>,
}

impl Patch {
    /// With no `workload`, it goes by the files that the lock names.
    pub fn of(
        rewrites: &[&Entry],
        lock: &LockFile,
        workload: &[PathBuf],
    ) -> Result<Patch, Problem> {
        let named: Vec<PathBuf> =
            workload.iter().map(|it| workload::files_of(it)).flatten_ok().try_collect()?;
        let files = match workload {
            [] => regular(rewrites.iter().flat_map(|entry| recorded_files(entry, lock))),
            _ => regular(named),
        };
        let mut patcher = Patcher::new(rewrites);
        let changed = Vec::from_iter(files.iter().filter_map(|path| patcher.file(path)));
        let here = fs::canonicalize(".").unwrap_or_default();
        // Neither `git apply` nor `patch` takes a path with `..` in it.
        let holds_all = |it: &&Path| changed.iter().all(|(script, _)| script.path.starts_with(it));
        let lock_folder = lock.folder();
        let root = [here.as_path()].into_iter().chain(lock_folder.ancestors()).find(holds_all);
        let root = root.unwrap_or(Path::new("/"));
        let diff = changed.iter().flat_map(|(script, new)| {
            unified::diff(
                script.path.strip_prefix(root).unwrap_or(&script.path),
                &script.bytes,
                new,
            )
        });
        let mut statements = changed.iter().flat_map(|(script, _)| &script.statements);
        Ok(Patch {
            diff: diff.collect(),
            folder: (root != here).then(|| root.to_owned()),
            is_private: statements.any(|it| it.traffic.captured),
            placements: rewrites.iter().map(|it| patcher.placement(it, workload)).collect(),
        })
    }
}

/// One of the files that the lock names for the rewrite, if it holds the new text.
pub fn patched_file(rewrite: &Entry, index: &RewriteIndex, lock: &LockFile) -> Option<PathBuf> {
    regular(recorded_files(rewrite, lock)).into_iter().find(|path| {
        let statements = Script::read(path).into_iter().flat_map(|it| it.statements);
        statements.flat_map(|it| index.applied(&it)).any(|it| it.identity() == rewrite.identity())
    })
}

fn recorded_files(entry: &Entry, lock: &LockFile) -> Vec<PathBuf> {
    entry.files.iter().map(|file| lock.folder().join(file)).collect()
}

/// Each once, and not through a link, which a patch would replace.
fn regular(paths: impl IntoIterator<Item = PathBuf>) -> BTreeSet<PathBuf> {
    paths.into_iter().flat_map(fs::canonicalize).filter(|it| it.is_file()).collect()
}

struct Patcher<'a> {
    /// By the key of the old text with its literals, which a captured entry's own key leaves out.
    by_text: HashMap<String, Vec<&'a Entry>>,
    index: RewriteIndex<'a>,
    /// By the same key.
    placements: HashMap<String, Placement>,
    unreadable: Option<Problem>,
}

impl<'a> Patcher<'a> {
    fn new(rewrites: &[&'a Entry]) -> Patcher<'a> {
        let by_text = rewrites.iter().copied().into_group_map_by(|it| statement_key(&it.sql));
        let index = RewriteIndex::of(rewrites);
        Patcher { by_text, index, placements: HashMap::new(), unreadable: None }
    }

    fn place(&mut self, entry: &Entry) -> &mut Placement {
        self.placements.entry(statement_key(&entry.sql)).or_default()
    }

    /// Gives the file and its new bytes, if it changes.
    fn file(&mut self, path: &Path) -> Option<(Script, Vec<u8>)> {
        let script =
            Script::read(path).map_err(|it| self.unreadable = Some(it.at(path.display()))).ok()?;
        let mut fixes = Vec::new();
        for statement in &script.statements {
            for entry in self.index.applied(statement) {
                self.place(entry).was_patched = true;
            }
            fixes.push(self.rewrite_of(&statement.sql));
        }
        fixes.iter().flatten().next()?;
        let new = script.with(&fixes).map_err(|problem| problem.at(path.display()));
        for entry in fixes.into_iter().flatten() {
            match &new {
                Ok(_) => self.place(entry).is_patched = true,
                Err(problem) => self.place(entry).problem = Some(problem.clone()),
            }
        }
        Some((script, new.ok()?))
    }

    fn rewrite_of(&mut self, sql: &str) -> Option<&'a Entry> {
        let all = self.by_text.get(&statement_key(sql))?;
        let first = all[0];
        if all.iter().map(|it| it.tuned_sql()).all_equal() {
            return Some(first);
        }
        self.place(first).problem = Some(Problem::new(
            "the lock has several rewrites of its text, as for other roles or search paths",
            "name one with --only, or tune each into a lock of its own",
        ));
        None
    }

    fn placement(&mut self, entry: &Entry, workload: &[PathBuf]) -> Placement {
        let mut placement = self.place(entry).clone();
        if !placement.is_patched && !placement.was_patched && placement.problem.is_none() {
            let files = entry.files.iter().join(", ");
            let cause = match (workload, files.as_str()) {
                ([], "") => "it was not read from a file".to_owned(),
                ([], files) => format!("it is no longer in {files}, as it was tuned"),
                _ => "it is not in that workload, as it was tuned".to_owned(),
            };
            let unreadable = self.unreadable.as_ref().map(|it| format!(" ({})", it.cause));
            let next = "name the file that holds it, as in export --as patch FILE; if it was \
                        edited, tune it again; export --as sql prints the new text";
            placement.problem = Some(Problem::new(cause + &unreadable.unwrap_or_default(), next));
        }
        placement
    }
}
