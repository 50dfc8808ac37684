//! What `planwright.lock` holds: the proven fixes, and what was deployed.

use std::collections::BTreeSet;

use planwright_base::problem::Problem;
use planwright_model::backend::Environment;
use serde::{Deserialize, Serialize};

use crate::entry::identity;
use crate::{Deployment, Entry, LockedChange};

/// Format 2 adds deployments, calibrations, traffic, the evidence of each case, and identities.
/// Format 3 has typed evidence, and keeps values in a private file. Format 4 adds rewrites
/// and changes.
pub(crate) const FORMAT: u32 = 4;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Lock {
    pub(crate) format: u32,
    #[serde(flatten)]
    pub(crate) other: toml::Table,
    /// Each steers a statement's own text.
    #[serde(default, rename = "statement", skip_serializing_if = "Vec::is_empty")]
    pub entries: Vec<Entry>,
    /// Each replaces the text. They are kept apart, so that what deploys hints never sees one.
    #[serde(default, rename = "rewrite", skip_serializing_if = "Vec::is_empty")]
    pub rewrites: Vec<Entry>,
    /// In the order to make them.
    #[serde(default, rename = "change", skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<LockedChange>,
    /// Each needs changes. They too are kept apart, since none is proven without its changes.
    #[serde(default, rename = "fix", skip_serializing_if = "Vec::is_empty")]
    pub dependent: Vec<Entry>,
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
    pub(crate) fn empty() -> Lock {
        let (other, entries, rewrites, changes, dependent, deployments, calibrations) =
            Default::default();
        Lock {
            format: FORMAT,
            other,
            entries,
            rewrites,
            changes,
            dependent,
            deployments,
            calibrations,
        }
    }

    /// The steering, then the rewrites.
    pub fn fixes(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().chain(&self.rewrites)
    }

    /// Also those that need changes.
    pub fn all_fixes(&self) -> impl Iterator<Item = &Entry> {
        self.fixes().chain(&self.dependent)
    }

    /// The list in which a fix that needs no change belongs.
    fn list_for(&mut self, entry: &Entry) -> &mut Vec<Entry> {
        if entry.rewrite.is_some() { &mut self.rewrites } else { &mut self.entries }
    }

    pub fn find(&self, environment: &Environment, key: &str) -> Option<&Entry> {
        find(&self.entries, environment, key)
    }

    /// `key` is that of the text before the rewrite.
    pub fn find_rewrite(&self, environment: &Environment, key: &str) -> Option<&Entry> {
        find(&self.rewrites, environment, key)
    }

    /// The entries for this kind of backend. Where a statement has one for this very role and search
    /// path, its others are left out.
    pub fn entries_for(&self, environment: &Environment) -> Vec<&Entry> {
        applying(&self.entries, environment)
    }

    /// As [`Lock::entries_for`].
    pub fn rewrites_for(&self, environment: &Environment) -> Vec<&Entry> {
        applying(&self.rewrites, environment)
    }

    /// As [`Lock::entries_for`]. A statement may have several, from one run after another.
    pub fn dependent_for(&self, environment: &Environment) -> Vec<&Entry> {
        applying(&self.dependent, environment)
    }

    /// Also those that need changes. All rest on constraints.
    pub fn all_rewrites_for(&self, environment: &Environment) -> Vec<&Entry> {
        let dependent =
            self.dependent_for(environment).into_iter().filter(|it| it.rewrite.is_some());
        self.rewrites_for(environment).into_iter().chain(dependent).collect()
    }

    /// The steering that a rewrite competes with.
    pub fn steering_beside(&self, rewrite: &Entry) -> Option<&Entry> {
        self.find(&rewrite.environment, &rewrite.key)
    }

    /// A misspelt name must not pass for a statement with nothing to do.
    pub fn require_names(&self, names: &[String]) -> Result<(), Problem> {
        let deployed = self.deployments.iter().map(|it| &it.name);
        let changes = self.changes.iter().map(|it| &it.change().name);
        let known =
            BTreeSet::from_iter(self.all_fixes().map(|it| &it.name).chain(deployed).chain(changes));
        let Some(name) = names.iter().find(|name| !known.contains(name)) else { return Ok(()) };
        let next = "planwright export --as sql shows the names";
        Err(Problem::new(format!("the lock has no statement {name}"), next))
    }

    /// A lock without one entry for the backend was most likely meant for another.
    pub fn require_backend(&self, environment: &Environment) -> Result<(), Problem> {
        let has_none = self.all_fixes().all(|it| it.environment.backend != environment.backend);
        let stray = self.all_fixes().next().filter(|_| has_none);
        let Some(theirs) = stray.map(|it| &it.environment.backend) else { return Ok(()) };
        let cause = format!("the lock's plans are for {theirs}, not for {}", environment.backend);
        Err(Problem::new(cause, "name another database, or another lock"))
    }

    pub fn calibration(&self, environment: &Environment) -> Option<&Calibration> {
        self.calibrations.iter().find(|it| it.database == environment.database)
    }

    /// Puts `new`, if there is one, in place of `old`, unless that has been replaced meanwhile.
    pub fn replace(&mut self, old: &Entry, new: Option<Entry>) {
        if !old.needs.is_empty() {
            // It is proven only together with its changes, so nothing renews it alone.
            return self.remove_dependent(old);
        }
        let list = self.list_for(new.as_ref().unwrap_or(old));
        let Some(at) = list.iter().position(|entry| entry == old) else { return };
        match new {
            None => drop(list.remove(at)),
            Some(new) if find(list, &new.environment, &new.key).is_none_or(|it| it == old) => {
                list[at] = Entry { other: old.other.clone(), files: old.files.clone(), ..new };
            }
            Some(_) => {}
        }
    }

    /// Adds a fix, in place of an earlier proof of its kind for the same statement. An earlier
    /// rewrite may be in use, so it stays if its constraints would no longer be watched.
    pub(crate) fn add(&mut self, entry: &Entry) {
        if !entry.needs.is_empty() {
            // It comes with its changes, through `LockFile::merge_changes`.
            return;
        }
        let list = self.list_for(entry);
        match list.iter_mut().find(|old| old.identity() == entry.identity()) {
            Some(old) => {
                // Several files may hold the statement.
                old.files.extend(entry.files.iter().cloned());
                if old.evidence.proven_at <= entry.evidence.proven_at
                    && old.constraints_beyond(entry).is_empty()
                {
                    let (other, files) = (old.other.clone(), old.files.clone());
                    *old = Entry { other, files, ..entry.clone() };
                }
            }
            None => list.push(entry.clone()),
        }
    }
}

fn find<'a>(list: &'a [Entry], environment: &Environment, key: &str) -> Option<&'a Entry> {
    list.iter().find(|entry| entry.identity() == identity(environment, key))
}

fn applying<'a>(list: &'a [Entry], environment: &Environment) -> Vec<&'a Entry> {
    let applies = |entry: &&Entry| {
        entry.environment.backend == environment.backend
            && find(list, environment, &entry.key)
                .is_none_or(|own| own.identity() == entry.identity())
    };
    list.iter().filter(applies).collect()
}
