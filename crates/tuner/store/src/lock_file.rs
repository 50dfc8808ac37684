//! Reads and writes `planwright.lock`, as sorted TOML.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use planwright_base::files::json::Format;
use planwright_base::files::{
    FileError, check_format, folder_of, is_stream, read_text, write_atomically,
};
use planwright_base::problem::{Problem, line_at};
use planwright_base::typos;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;

use crate::lock::FORMAT;
use crate::lock_values::{self, Values};
use crate::{Entry, Lock, migrate};

/// The lock that a command takes unless it is given another.
pub const DEFAULT_LOCK: &str = "planwright.lock";

const HEADER: &str = "# Plans that planwright proved faster. Comments added here are not kept.\n";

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

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// `None` if there is no such file.
    pub fn read(&self) -> Result<Option<Lock>, FileError> {
        // A writer changes two files.
        let _guard = File::open(folder_of(&self.path)).inspect(|folder| drop(folder.lock_shared()));
        self.read_with(&Values::read(&self.values_path()))
    }

    /// For a command that has nothing to do without a lock.
    pub fn require(&self) -> Result<Lock, FileError> {
        self.read()?.ok_or_else(|| {
            let next = "run planwright tune first, or name the lock with --lock";
            FileError::bad_input(format!("there is no {}", self.path.display()), next)
        })
    }

    /// With no link in it.
    pub fn folder(&self) -> PathBuf {
        let folder = folder_of(&self.path);
        fs::canonicalize(folder).unwrap_or_else(|_| folder.to_owned())
    }

    /// As [`Entry::files`] has it, so that it holds in any checkout. `None` for a pipe.
    pub fn path_to(&self, file: &Path) -> Option<String> {
        let (folder, file) =
            (self.folder(), fs::canonicalize(file).ok().filter(|it| it.is_file())?);
        let mut ancestors = folder.ancestors().enumerate();
        let (up, rest) = ancestors.find_map(|(up, it)| Some((up, file.strip_prefix(it).ok()?)))?;
        Some("../".repeat(up) + rest.to_str()?)
    }

    /// Where the samples and the captured literals are.
    pub fn values_path(&self) -> PathBuf {
        lock_values::path_beside(&self.path)
    }

    /// A private file that cannot be read costs only the entries that need it.
    fn read_with(&self, values: &Result<Values, FileError>) -> Result<Option<Lock>, FileError> {
        let Some(text) = read_text(&self.path)? else { return Ok(None) };
        let (mut lock, path) = (self.parse(&text)?, self.values_path());
        let is_whole = lock.format < 3;
        let fixes = lock.entries.iter_mut().chain(&mut lock.rewrites).chain(&mut lock.dependent);
        for entry in fixes.filter(|it| !is_whole || it.samples.is_empty()) {
            let restored = match values {
                Ok(values) => values.restore(entry, &path),
                Err(error) => Err(error.clone().into_problem()),
            };
            entry.missing_values = restored.err().filter(|_| entry.samples.is_empty());
        }
        for locked in lock.changes.iter_mut().filter(|it| it.is_private) {
            let values = values.as_ref().map_err(|error| error.clone().into_problem());
            let restored =
                values.and_then(|it| it.restore_change(&mut locked.proven.change, &path));
            locked.missing_values = restored.err();
        }
        Ok(Some(lock))
    }

    /// Reads the lock, creating it if need be, so that a bad path shows before the work is done.
    pub fn prepare(&self) -> Result<Lock, FileError> {
        let (lock, values) = self.update_with_values(|_| {})?;
        values.map(|_| lock)
    }

    /// Adds each entry, in place of an earlier proof for the same statement.
    pub fn merge<'a>(&self, new: impl IntoIterator<Item = &'a Entry>) -> Result<(), FileError> {
        self.update(|lock| new.into_iter().for_each(|entry| lock.add(entry))).map(drop)
    }

    /// Reads, changes and writes the lock while no other process can.
    pub fn update(&self, change: impl FnOnce(&mut Lock)) -> Result<Lock, FileError> {
        Ok(self.update_with_values(change)?.0)
    }

    /// Also gives the private file as it was found.
    fn update_with_values(
        &self,
        change: impl FnOnce(&mut Lock),
    ) -> Result<(Lock, Result<Values, FileError>), FileError> {
        // Writing would put a file in the place of a pipe, or of /dev/null.
        if is_stream(&self.path) {
            let cause = format!("{} is a pipe or a device", self.path.display());
            return Err(FileError::bad_input(cause, "--lock takes a file"));
        }
        // The file is replaced on each write, so concurrent runs take turns on its folder.
        let folder = folder_of(&self.path);
        let _guard = fs::create_dir_all(folder)
            .and_then(|()| File::open(folder))
            .inspect(|folder| drop(folder.lock()))
            .map_err(|error| FileError::io("open", folder, error))?;
        let values = Values::read(&self.values_path());
        let before = self.read_with(&values)?;
        let mut lock = Lock { format: FORMAT, ..before.clone().unwrap_or_else(Lock::empty) };
        change(&mut lock);
        if before.as_ref() != Some(&lock) {
            for list in [&mut lock.entries, &mut lock.rewrites, &mut lock.dependent] {
                list.sort_by(|a, b| (&a.name, a.identity()).cmp(&(&b.name, b.identity())));
            }
            lock.deployments.sort_by(|a, b| (&a.name, &a.database).cmp(&(&b.name, &b.database)));
            self.write(&lock, &before.unwrap_or_else(Lock::empty), &values)?;
        }
        Ok((lock, values))
    }

    /// New values are written before the lock and old ones dropped after it, so that a kill leaves
    /// no entry without its own.
    fn write(
        &self,
        lock: &Lock,
        old: &Lock,
        stored: &Result<Values, FileError>,
    ) -> Result<(), FileError> {
        let before = stored.clone().unwrap_or_default();
        let mut values = before.clone();
        let [entries, rewrites, dependent] = [&lock.entries, &lock.rewrites, &lock.dependent]
            .map(|list| list.iter().map(|entry| values.withhold(entry)).collect());
        let mut changes = lock.changes.clone();
        for locked in changes.iter_mut().filter(|it| it.is_private && it.missing_values.is_none()) {
            locked.proven.change = values.withhold_change(locked.change());
        }
        let text = toml::to_string(&Lock { entries, rewrites, changes, dependent, ..lock.clone() })
            .map_err(|error| FileError::io("write", &self.path, std::io::Error::other(error)))?;
        if values != before {
            // A file that could not be read is not replaced.
            stored.as_ref().map_err(FileError::clone)?;
            values.write(&self.values_path())?;
        }
        write_atomically(&self.path, format!("{HEADER}{text}").as_bytes())?;
        let mut kept = values.clone();
        kept.forget(old, lock);
        if kept != values { kept.write(&self.values_path()) } else { Ok(()) }
    }

    fn parse(&self, text: &str) -> Result<Lock, FileError> {
        #[derive(Deserialize)]
        struct Places {
            #[serde(default)]
            statement: Vec<Spanned<toml::Table>>,
            #[serde(default)]
            rewrite: Vec<Spanned<toml::Table>>,
            #[serde(default)]
            fix: Vec<Spanned<toml::Table>>,
        }
        if text.trim().is_empty() {
            return Ok(Lock::empty());
        }
        check_format(&self.path, self.decode::<Format>(text)?.format, FORMAT)?;
        let mut lock: Lock = self.decode(text)?;
        if lock.format < 3 {
            migrate::lock(&mut lock);
        }
        let tables = ["statement", "rewrite", "change", "fix", "deployment", "calibration"];
        if let Some((key, cause)) = misspelt(&lock.other, &tables) {
            return Err(self.damaged(text, text.find(&format!("[{key}]")).unwrap_or(0), &cause));
        }
        let mut seen = BTreeSet::new();
        for (index, entry) in lock.all_fixes().enumerate() {
            let is_rewrite = index >= lock.entries.len();
            let is_dependent = index >= lock.entries.len() + lock.rewrites.len();
            let misplaced = if is_dependent == entry.needs.is_empty() {
                Some("only a [[fix]] has needs, and each has".to_owned())
            } else {
                (!is_dependent && is_rewrite != entry.rewrite.is_some()).then(|| {
                    "each [[rewrite]] has a replacement, and no [[statement]] has".to_owned()
                })
            };
            let repeated = !seen.insert((is_rewrite, entry.identity(), entry.names_of_needs()));
            let repeated = repeated.then(|| "an earlier entry has the same key".to_owned());
            let typo = misspelt(&entry.other, &["settings", "warnings", "traffic", "tables"]);
            let fault = misplaced.or(entry.check().err()).or(repeated).or(typo.map(|it| it.1));
            if let Some(cause) = fault {
                let Places { statement, rewrite, fix } = self.decode(text)?;
                let place = statement.iter().chain(&rewrite).chain(&fix).nth(index);
                let start = place.map_or(0, |it| it.span().start);
                return Err(self.damaged(text, start, &format!("{}: {cause}", entry.name)));
            }
        }
        Ok(lock)
    }

    fn decode<T: DeserializeOwned>(&self, text: &str) -> Result<T, FileError> {
        toml::from_str(text).map_err(|error| {
            let start = error.span().map_or(0, |span| span.start);
            let conflict = text.get(start..).is_some_and(|rest| rest.contains("\n>>>>>>> "));
            let typo = typos::in_toml(text, start, error.message()).map(|it| it.cause);
            let cause = if conflict { "it holds a merge conflict" } else { error.message() };
            self.damaged(text, start, typo.as_deref().filter(|_| !conflict).unwrap_or(cause.trim()))
        })
    }

    fn damaged(&self, text: &str, offset: usize, cause: &str) -> FileError {
        let problem = Problem::new(
            format!("the lock is damaged: {cause}"),
            "mend it, restore it from version control, or name another file with --lock",
        );
        let place = format!("{}:{}", self.path.display(), line_at(text, offset));
        FileError::BadInput(problem.at(place))
    }
}

/// Unknown keys are kept as notes, so a typo in an optional one would drop what it holds.
fn misspelt<'a>(unknown: &'a toml::Table, optional: &[&str]) -> Option<(&'a String, String)> {
    unknown.iter().filter(|(_, value)| value.is_table() || value.is_array()).find_map(|(key, _)| {
        let meant = optional.iter().find(|meant| typos::is_typo(key, meant))?;
        Some((key, format!("`{key}` looks like a misspelling of `{meant}`")))
    })
}
