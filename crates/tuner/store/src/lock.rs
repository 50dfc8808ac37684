//! `planwright.lock`: the proven plans, as sorted TOML.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use planwright_base::files::json::Format;
use planwright_base::files::{
    FileError, check_format, folder_of, is_stream, read_text, write_atomically,
};
use planwright_base::problem::{Problem, line_at};
use planwright_base::typos;
use planwright_model::backend::Environment;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::entry::identity;
use crate::lock_values::{self, Values};
use crate::{Deployment, Entry, migrate};

/// Format 2 adds deployments, calibrations, traffic, the evidence of each case, and identities.
/// Format 3 has typed evidence, and keeps values in a private file.
const FORMAT: u32 = 3;
const HEADER: &str = "# Plans that planwright proved faster. Comments added here are not kept.\n";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Lock {
    format: u32,
    #[serde(flatten)]
    other: toml::Table,
    #[serde(default, rename = "statement", skip_serializing_if = "Vec::is_empty")]
    pub entries: Vec<Entry>,
    #[serde(default, rename = "deployment", skip_serializing_if = "Vec::is_empty")]
    pub deployments: Vec<Deployment>,
    #[serde(default, rename = "calibration", skip_serializing_if = "Vec::is_empty")]
    pub calibrations: Vec<Calibration>,
}

/// How noisy a server's times were found to be.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// The address, since a replica has noise of its own.
    pub database: String,
    pub measured_at: String,
    pub mean_noop_error_rate: f64,
    pub p90_noop_error_rate: f64,
}

impl Lock {
    fn empty() -> Lock {
        let (other, entries, deployments, calibrations) = Default::default();
        Lock { format: FORMAT, other, entries, deployments, calibrations }
    }

    pub fn find(&self, environment: &Environment, key: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.identity() == identity(environment, key))
    }

    /// The entries for this kind of backend. Where a statement has one for this very role and search
    /// path, its others are left out.
    pub fn entries_for(&self, environment: &Environment) -> Vec<&Entry> {
        let applies = |entry: &&Entry| {
            entry.environment.backend == environment.backend
                && self.find(environment, &entry.key).is_none_or(|own| std::ptr::eq(own, *entry))
        };
        self.entries.iter().filter(applies).collect()
    }

    /// A misspelt name must not pass for a statement with nothing to do.
    pub fn require_names(&self, names: &[String]) -> Result<(), Problem> {
        let deployed = self.deployments.iter().map(|it| &it.name);
        let known = BTreeSet::from_iter(self.entries.iter().map(|it| &it.name).chain(deployed));
        let Some(name) = names.iter().find(|name| !known.contains(name)) else { return Ok(()) };
        let next = "planwright export --as sql shows the names";
        Err(Problem::new(format!("the lock has no statement {name}"), next))
    }

    /// A lock without one entry for the backend was most likely meant for another.
    pub fn require_backend(&self, environment: &Environment) -> Result<(), Problem> {
        let stray = self.entries.first().filter(|_| self.entries_for(environment).is_empty());
        let Some(theirs) = stray.map(|it| &it.environment.backend) else { return Ok(()) };
        let cause = format!("the lock's plans are for {theirs}, not for {}", environment.backend);
        Err(Problem::new(cause, "name another database, or another lock"))
    }

    pub fn calibration(&self, environment: &Environment) -> Option<&Calibration> {
        self.calibrations.iter().find(|it| it.database == environment.database)
    }

    /// Puts `new`, if there is one, in place of `old`, unless that has been replaced meanwhile.
    pub fn replace(&mut self, old: &Entry, new: Option<Entry>) {
        let Some(at) = self.entries.iter().position(|entry| entry == old) else { return };
        match new {
            None => drop(self.entries.remove(at)),
            Some(new) if self.find(&new.environment, &new.key).is_none_or(|it| it == old) => {
                self.entries[at] = Entry { other: old.other.clone(), ..new };
            }
            Some(_) => {}
        }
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

    /// Where the samples and the captured literals are.
    pub fn values_path(&self) -> PathBuf {
        lock_values::path_beside(&self.path)
    }

    /// A private file that cannot be read costs only the entries that need it.
    fn read_with(&self, values: &Result<Values, FileError>) -> Result<Option<Lock>, FileError> {
        let Some(text) = read_text(&self.path)? else { return Ok(None) };
        let (mut lock, path) = (self.parse(&text)?, self.values_path());
        let is_whole = lock.format < 3;
        for entry in lock.entries.iter_mut().filter(|it| !is_whole || it.samples.is_empty()) {
            let restored = match values {
                Ok(values) => values.restore(entry, &path),
                Err(error) => Err(error.clone().into_problem()),
            };
            entry.missing_values = restored.err().filter(|_| entry.samples.is_empty());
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
        self.update(|Lock { entries, .. }| {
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
            lock.entries.sort_by(|a, b| (&a.name, a.identity()).cmp(&(&b.name, b.identity())));
            lock.deployments.sort_by(|a, b| (&a.name, &a.database).cmp(&(&b.name, &b.database)));
            self.write(&lock, before.as_ref().map_or(&[], |it| &it.entries), &values)?;
        }
        Ok((lock, values))
    }

    /// New values are written before the lock and old ones dropped after it, so that a kill leaves
    /// no entry without its own.
    fn write(
        &self,
        lock: &Lock,
        old_entries: &[Entry],
        stored: &Result<Values, FileError>,
    ) -> Result<(), FileError> {
        let before = stored.clone().unwrap_or_default();
        let mut values = before.clone();
        let entries = lock.entries.iter().map(|entry| values.withhold(entry)).collect();
        let text = toml::to_string(&Lock { entries, ..lock.clone() })
            .map_err(|error| FileError::io("write", &self.path, std::io::Error::other(error)))?;
        if values != before {
            // A file that could not be read is not replaced.
            stored.as_ref().map_err(FileError::clone)?;
            values.write(&self.values_path())?;
        }
        write_atomically(&self.path, format!("{HEADER}{text}").as_bytes())?;
        let mut kept = values.clone();
        kept.forget(old_entries, &lock.entries);
        if kept != values { kept.write(&self.values_path()) } else { Ok(()) }
    }

    fn parse(&self, text: &str) -> Result<Lock, FileError> {
        #[derive(Deserialize)]
        struct Places {
            #[serde(default)]
            statement: Vec<Spanned<toml::Table>>,
        }
        if text.trim().is_empty() {
            return Ok(Lock::empty());
        }
        check_format(&self.path, self.decode::<Format>(text)?.format, FORMAT)?;
        let mut lock: Lock = self.decode(text)?;
        if lock.format < 3 {
            migrate::lock(&mut lock);
        }
        if let Some((key, cause)) =
            misspelt(&lock.other, &["statement", "deployment", "calibration"])
        {
            return Err(self.damaged(text, text.find(&format!("[{key}]")).unwrap_or(0), &cause));
        }
        let mut seen = BTreeSet::new();
        for (index, entry) in lock.entries.iter().enumerate() {
            let repeated = !seen.insert(entry.identity());
            let repeated = repeated.then(|| "an earlier entry has the same key".to_owned());
            let typo = misspelt(&entry.other, &["settings", "warnings", "traffic", "tables"]);
            if let Some(cause) = entry.check().err().or(repeated).or(typo.map(|it| it.1)) {
                let start = self.decode::<Places>(text)?.statement[index].span().start;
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
