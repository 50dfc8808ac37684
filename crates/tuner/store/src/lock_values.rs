//! `planwright.lock.private`: the samples and captured literals that the lock leaves out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use planwright_base::files::private::ignore_in_git;
use planwright_base::files::{FileError, folder_of, json};
use planwright_base::problem::{Problem, Warning};
use planwright_base::short_hash;
use planwright_model::change::Change;
use planwright_model::statement::Sample;
use serde::{Deserialize, Serialize};

use crate::lock_changes::without_literals;
use crate::{Entry, Lock};

/// Format 2 adds the text of a captured statement's rewrite, and changes with its literals.
const FORMAT: u32 = 2;
/// Of one statement. Version control can bring an earlier proof back into the lock.
const MAX_EARLIER_PROOFS: usize = 5;
const COPY: &str = "copy that file from where it was tuned, or tune it again";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Values {
    /// By [`proof_id`]. Those of a lock on another branch stay, for when it is checked out again.
    proofs: BTreeMap<String, Withheld>,
    /// By name, which stands for one definition.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    changes: BTreeMap<String, WithheldChange>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct WithheldChange {
    change: Change,
    checksum: String,
}

fn checksum_of(change: &Change) -> String {
    short_hash([serde_json::json!(change).to_string()])
}

/// What one entry leaves out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Withheld {
    /// The same for each proof of one statement.
    statement: String,
    proven_at: String,
    samples: Vec<Sample>,
    warnings: Vec<Warning>,
    captured: Option<Captured>,
    /// The proof is for these values, and no others.
    checksum: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Captured {
    sql: String,
    /// A plan's conditions hold the values, so a short one could be guessed from its hash.
    fingerprint: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rewritten: Option<String>,
}

impl Withheld {
    fn checksum(&self, id: &str) -> String {
        short_hash([serde_json::json!([id, self.samples, self.captured]).to_string()])
    }
}

/// A statement's steering, its rewrite and its fixes with changes come and go apart.
fn place(entry: &Entry) -> impl Iterator<Item = &str> {
    entry
        .identity()
        .into_iter()
        .chain(entry.rewrite.is_some().then_some("rewrite"))
        .chain(entry.names_of_needs())
}

fn statement_id(entry: &Entry) -> String {
    short_hash(place(entry))
}

/// A later proof of the same statement may rest on other values.
fn proof_id(entry: &Entry) -> String {
    short_hash(place(entry).chain([entry.evidence.proven_at.as_str()]))
}

pub(crate) fn path_beside(lock: &Path) -> PathBuf {
    lock.with_added_extension("private")
}

impl Values {
    pub fn read(path: &Path) -> Result<Values, FileError> {
        Ok(json::read(path, FORMAT)?.unwrap_or_default())
    }

    pub fn write(&self, path: &Path) -> Result<(), FileError> {
        if !path.exists() {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let escaped = name.chars().flat_map(|it| match it {
                '*' | '?' | '[' | '\\' => vec!['\\', it],
                _ => vec![it],
            });
            let (folder, pattern) = (folder_of(path), format!("/{}", String::from_iter(escaped)));
            ignore_in_git(folder, &pattern)
                .map_err(|error| FileError::io("write", &folder.join(".gitignore"), error))?;
        }
        json::write_private(path, FORMAT, self)
    }

    /// Takes the entry's values, and gives what anyone may see of it.
    pub fn withhold(&mut self, entry: &Entry) -> Entry {
        let (mut public, statement) = (entry.clone(), entry.statement());
        if entry.missing_values.is_some() {
            return public;
        }
        entry.redact(&mut public.warnings);
        let mut captured = None;
        for (need, shown) in public.needs.iter_mut().zip(entry.public_needs()) {
            if *need != shown {
                *need = self.withhold_change(need);
            }
        }
        public.rewrite = entry.public_rewrite();
        if statement.has_private_values() || public.rewrite != entry.rewrite {
            public.samples.clear();
            if entry.traffic.captured {
                let sql = std::mem::replace(&mut public.sql, statement.public_sql());
                let fingerprint = std::mem::take(&mut public.fingerprint);
                let rewritten = entry.rewrite.as_ref().map(|it| it.sql.clone());
                captured = Some(Captured { sql, fingerprint, rewritten });
            }
        }
        if public != *entry {
            let (id, warnings) = (proof_id(entry), entry.warnings.clone());
            let samples = statement.samples;
            let withheld = Withheld {
                statement: statement_id(entry),
                proven_at: entry.evidence.proven_at.clone(),
                samples,
                warnings,
                captured,
                checksum: String::new(),
            };
            let checksum = withheld.checksum(&id);
            self.proofs.insert(id, Withheld { checksum, ..withheld });
        }
        public
    }

    pub fn withhold_change(&mut self, change: &Change) -> Change {
        let withheld = WithheldChange { change: change.clone(), checksum: checksum_of(change) };
        self.changes.insert(change.name.clone(), withheld);
        without_literals(change)
    }

    pub fn restore_change(&self, change: &mut Change, path: &Path) -> Result<(), Problem> {
        let fits = |it: &&WithheldChange| {
            it.checksum == checksum_of(&it.change) && without_literals(&it.change) == *change
        };
        let Some(withheld) = self.changes.get(&change.name).filter(fits) else {
            let cause = format!("its literals are not in {} as they were proven", path.display());
            return Err(Problem::new(cause, COPY));
        };
        *change = withheld.change.clone();
        Ok(())
    }

    /// Makes an entry of the lock whole, or says why that cannot be done.
    pub fn restore(&self, entry: &mut Entry, path: &Path) -> Result<(), Problem> {
        let (id, shown) = (proof_id(entry), path.display());
        let cause = match self.proofs.get(&id).cloned() {
            Some(withheld) if withheld.checksum == withheld.checksum(&id) => {
                entry.samples = withheld.samples;
                if let Some(Captured { sql, fingerprint, rewritten }) = withheld.captured {
                    (entry.sql, entry.fingerprint) = (sql, fingerprint);
                    entry.rewrite.iter_mut().zip(rewritten).for_each(|(it, sql)| it.sql = sql);
                }
                restore_warnings(entry, withheld.warnings);
                for need in entry.needs.iter_mut().filter(|_| entry.traffic.has_captured_values()) {
                    // Most have no literals. The lock's own copy of a change says if any are missing.
                    drop(self.restore_change(need, path));
                }
                return Ok(());
            }
            Some(_) => format!("its values in {shown} were edited after its proof"),
            None if path.exists() => format!("{shown} lacks the values that it was proven on"),
            None => format!("there is no {shown}, which holds the values that it was proven on"),
        };
        Err(Problem::new(cause, COPY))
    }

    /// Drops the values of statements that have left the lock, and of the others' oldest proofs.
    pub fn forget(&mut self, before: &Lock, after: &Lock) {
        let before_changes = before.changes.iter();
        let [before, staying] =
            [before, after].map(|lock| BTreeSet::from_iter(lock.all_fixes().map(statement_id)));
        let current = BTreeSet::from_iter(after.all_fixes().map(proof_id));
        let earlier = self.proofs.iter().filter(|(id, _)| !current.contains(*id));
        let mut dropped = Vec::new();
        for (statement, proofs) in earlier.into_group_map_by(|(_, it)| it.statement.clone()) {
            let has_left = before.contains(&statement) && !staying.contains(&statement);
            let kept = if has_left { 0 } else { MAX_EARLIER_PROOFS };
            let newest_first = proofs.into_iter().sorted_by_key(|it| it.1.proven_at.clone()).rev();
            dropped.extend(newest_first.skip(kept).map(|it| it.0.clone()));
        }
        for id in dropped {
            self.proofs.remove(&id);
        }
        for gone in before_changes.filter(|it| after.find_change(it.change()).is_none()) {
            self.changes.remove(gone.name());
        }
    }
}

/// The lock says which warnings there are, since someone else may have added one to it.
fn restore_warnings(entry: &mut Entry, whole: Vec<Warning>) {
    let mut redacted = whole.clone();
    entry.redact(&mut redacted);
    for (warning, public) in whole.into_iter().zip(redacted) {
        if let Some(own) = entry.warnings.iter_mut().find(|it| **it == public) {
            *own = warning;
        }
    }
}
