//! `planwright.lock`: the proven plans, as sorted TOML.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use planwright_plan::backend::Environment;
use planwright_plan::problem::{Problem, line_at};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::Entry;
use crate::entry::identity;
use crate::files::{StoreError, check_format, folder_of, read_text, write_atomically};

const FORMAT: u32 = 1;
const HEADER: &str = "# Plans that planwright proved faster. Comments added here are not kept.\n";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Lock {
    format: u32,
    #[serde(flatten)]
    other: toml::Table,
    #[serde(default, rename = "statement", skip_serializing_if = "Vec::is_empty")]
    pub entries: Vec<Entry>,
}

impl Lock {
    fn empty() -> Lock {
        Lock { format: FORMAT, other: toml::Table::new(), entries: Vec::new() }
    }

    pub fn find(&self, environment: &Environment, key: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.identity() == identity(environment, key))
    }
}

#[derive(Debug, Clone)]
pub struct LockFile {
    path: PathBuf,
}

impl LockFile {
    pub fn at(path: &Path) -> LockFile {
        // Replacing a link would cut it loose from the file that others read.
        let linked = path.is_symlink().then(|| fs::canonicalize(path).ok()).flatten();
        LockFile { path: linked.unwrap_or_else(|| path.to_owned()) }
    }

    /// `None` if there is no such file.
    pub fn read(&self) -> Result<Option<Lock>, StoreError> {
        read_text(&self.path)?.map(|text| self.parse(&text)).transpose()
    }

    /// Reads the lock, creating it if need be, so that a bad path shows before the work is done.
    pub fn prepare(&self) -> Result<Lock, StoreError> {
        self.update(|_| {})
    }

    /// Adds each entry, in place of an earlier proof for the same statement.
    pub fn merge<'a>(&self, new: impl IntoIterator<Item = &'a Entry>) -> Result<(), StoreError> {
        self.update(|entries| {
            for entry in new {
                match entries.iter_mut().find(|old| old.identity() == entry.identity()) {
                    Some(old) if old.evidence.proven_at > entry.evidence.proven_at => {}
                    Some(old) => *old = Entry { other: old.other.clone(), ..entry.clone() },
                    None => entries.push(entry.clone()),
                }
            }
        })
        .map(drop)
    }

    fn update(&self, change: impl FnOnce(&mut Vec<Entry>)) -> Result<Lock, StoreError> {
        // The file is replaced on each write, so concurrent runs take turns on its folder.
        let folder = folder_of(&self.path);
        let _turn = fs::create_dir_all(folder)
            .and_then(|()| File::open(folder))
            .inspect(|turn| drop(turn.lock()))
            .map_err(|error| StoreError::io("open", folder, error))?;
        let before = self.read()?;
        let mut lock = before.clone().unwrap_or_else(Lock::empty);
        change(&mut lock.entries);
        if before.as_ref() != Some(&lock) {
            lock.entries.sort_by(|a, b| (&a.name, a.identity()).cmp(&(&b.name, b.identity())));
            let text = toml::to_string(&lock).map_err(|error| {
                StoreError::io("write", &self.path, std::io::Error::other(error))
            })?;
            write_atomically(&self.path, format!("{HEADER}{text}").as_bytes())?;
        }
        Ok(lock)
    }

    fn parse(&self, text: &str) -> Result<Lock, StoreError> {
        #[derive(Deserialize)]
        struct Format {
            format: u32,
        }
        #[derive(Deserialize)]
        struct Places {
            #[serde(default)]
            statement: Vec<Spanned<toml::Table>>,
        }
        if text.trim().is_empty() {
            return Ok(Lock::empty());
        }
        check_format(&self.path, self.decode::<Format>(text)?.format, FORMAT)?;
        let lock: Lock = self.decode(text)?;
        let mut seen = BTreeSet::new();
        for (index, entry) in lock.entries.iter().enumerate() {
            let repeated = !seen.insert(entry.identity());
            let repeated = repeated.then(|| "an earlier entry has the same key".to_owned());
            if let Some(cause) = entry.check().err().or(repeated) {
                let start = self.decode::<Places>(text)?.statement[index].span().start;
                return Err(self.damaged(text, start, &format!("{}: {cause}", entry.name)));
            }
        }
        Ok(lock)
    }

    fn decode<T: DeserializeOwned>(&self, text: &str) -> Result<T, StoreError> {
        toml::from_str(text).map_err(|error| {
            let start = error.span().map_or(0, |span| span.start);
            let conflict = text.get(start..).is_some_and(|rest| rest.contains("\n>>>>>>> "));
            let cause = if conflict { "it holds a merge conflict" } else { error.message() };
            self.damaged(text, start, cause.trim())
        })
    }

    fn damaged(&self, text: &str, offset: usize, cause: &str) -> StoreError {
        let problem = Problem::new(
            format!("the lock is damaged: {cause}"),
            "mend it, restore it from version control, or name another file with --lock",
        );
        let place = format!("{}:{}", self.path.display(), line_at(text, offset));
        StoreError::BadInput(problem.at(place))
    }
}
