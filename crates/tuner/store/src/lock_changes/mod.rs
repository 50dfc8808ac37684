//! The lock's indexes, statistics and settings, and the fixes that need them.

mod merge;

use itertools::Itertools;
use planwright_base::problem::Problem;
use planwright_base::short_hash;
use planwright_model::backend::Environment;
use planwright_model::change::{Change, Definition};
use planwright_model::redact::without_values;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Entry, Lock, ProvenChange};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LockedChange {
    #[serde(flatten)]
    pub proven: ProvenChange,
    /// The same for changes that were proven together.
    pub set: String,
    /// Whether a later run found it in the database. A migration then leaves it out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_made: bool,
    /// Whether its literals come from a captured statement, and so are in the private file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_private: bool,
    /// Present if the private file lacks them.
    #[serde(skip)]
    pub missing_values: Option<Problem>,
    /// Of its definition, and of the fixes that need it.
    checksum: String,
}

impl LockedChange {
    pub fn change(&self) -> &Change {
        &self.proven.change
    }

    pub fn name(&self) -> &str {
        &self.proven.change.name
    }
}

impl Entry {
    pub fn depends_on(&self, change: &Change) -> bool {
        self.needs.iter().any(|it| place(it) == place(change))
    }

    /// Whether the application must send something else than it does, beside the changes.
    pub fn alters_statement(&self) -> bool {
        self.rewrite.is_some() || self.is_steered()
    }

    pub fn names_of_needs(&self) -> Vec<&str> {
        self.needs.iter().map(|it| it.name.as_str()).collect()
    }

    /// Whether this proof ran on a database that had the change. It cannot tell of statistics.
    fn has_seen(&self, change: &Change) -> bool {
        let mut indexes = self.tables.iter().flat_map(|it| &it.indexes);
        let value = self.environment.settings.get(&change.name);
        indexes.any(|it| change.is_index(it))
            || change.setting().is_some_and(|it| Some(&it.value) == value)
    }
}

/// The lock holds one change for each of these. A setting's name is not enough.
fn place(change: &Change) -> (&str, Option<(&Option<String>, &str)>) {
    (&change.name, change.setting().map(|it| (&it.role, it.database.as_str())))
}

/// With `?` for the literals in its expressions.
pub(crate) fn without_literals(change: &Change) -> Change {
    let mut public = change.clone();
    let expressions: Vec<&mut String> = match &mut public.definition {
        Definition::Index(index) => index.keys.iter_mut().chain(&mut index.predicate).collect(),
        Definition::Extended { on, .. } => on.iter_mut().collect(),
        _ => Vec::new(),
    };
    expressions.into_iter().for_each(|it| *it = without_values(it));
    public
}

/// An `ANALYZE` or an extension only serves the changes beside it.
fn stands_alone(change: &Change) -> bool {
    !matches!(change.definition, Definition::Analyze { .. } | Definition::Extension { .. })
}

impl Lock {
    pub fn changes_for(&self, environment: &Environment) -> Vec<&LockedChange> {
        self.changes
            .iter()
            .filter(|it| it.proven.environment.backend == environment.backend)
            .collect()
    }

    pub fn fixes_needing<'a>(&'a self, change: &'a Change) -> impl Iterator<Item = &'a Entry> {
        self.dependent.iter().filter(|fix| fix.depends_on(change))
    }

    pub fn find_change(&self, change: &Change) -> Option<&LockedChange> {
        self.changes.iter().find(|it| place(it.change()) == place(change))
    }

    /// The statement's latest fix that needs changes. It was recommended over `entry`, unless that
    /// was proven after those were made.
    pub fn dependent_beside(&self, entry: &Entry) -> Option<&Entry> {
        let own = self.dependent.iter().filter(|it| it.identity() == entry.identity());
        let precedes = |it: &&Entry| {
            it.evidence.proven_at < entry.evidence.proven_at
                && (self.is_in_place(it) || it.needs.iter().any(|need| entry.has_seen(need)))
        };
        own.filter(|it| !precedes(it)).max_by_key(|it| &it.evidence.proven_at)
    }

    /// The changes that are meant for other statements. Making one says nothing against this fix.
    pub fn changes_apart_from(&self, entry: &Entry) -> Vec<&Change> {
        let is_own = |it: &&Change| self.fixes_needing(it).any(|fix| fix.key == entry.key);
        self.changes.iter().map(LockedChange::change).filter(|it| !is_own(it)).collect()
    }

    /// Why the proof is not for the change as the lock now has it, if it is not.
    pub fn why_unproven(&self, locked: &LockedChange) -> Option<Problem> {
        let mut fixes = self.fixes_needing(locked.change());
        let is_whole = |fix: &Entry| {
            fix.why_edited().is_none() && fix.needs.iter().all(|it| self.find_change(it).is_some())
        };
        let is_repeated = self.find_change(locked.change()).is_some_and(|it| it != locked);
        (locked.checksum != self.checksum(locked) || is_repeated || !fixes.all(is_whole)).then(
            || {
                Problem::new(
                    "it, or a fix that needs it, was edited or removed after its proof",
                    "restore the lock from version control, or tune again",
                )
            },
        )
    }

    fn checksum(&self, locked: &LockedChange) -> String {
        // Captured literals could be guessed from a hash. The private file's checksum covers them.
        let public = locked.is_private.then(|| without_literals(locked.change()));
        let fixes = self.fixes_needing(locked.change()).map(|it| &it.evidence.raced).sorted();
        let (change, fixes) = (public.as_ref().unwrap_or(locked.change()), fixes.collect_vec());
        short_hash([json!([change, locked.proven.proven_at, locked.set, fixes]).to_string()])
    }

    /// Whether its changes were found in the database.
    fn is_in_place(&self, fix: &Entry) -> bool {
        let decisive = fix.needs.iter().filter(|it| stands_alone(it) || fix.needs.len() == 1);
        let mut decisive = decisive.peekable();
        decisive.peek().is_some()
            && decisive.all(|it| self.find_change(it).is_some_and(|it| it.is_made))
    }
}
