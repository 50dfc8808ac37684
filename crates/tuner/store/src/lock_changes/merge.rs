//! What a new recommendation adds to the lock, and what it replaces.

use itertools::Itertools;
use planwright_base::files::FileError;
use planwright_base::short_hash;
use planwright_model::change::Change;

use super::{LockedChange, place, stands_alone, without_literals};
use crate::patch::patched_file;
use crate::{Entry, Lock, LockFile, ProvenChange, RewriteIndex};

impl Lock {
    /// Renews the checksums after `edit`, but for those that did not fit before it.
    fn edit_changes(&mut self, edit: impl FnOnce(&mut Lock)) {
        let edited = self.changes.iter().filter(|it| it.checksum != self.checksum(it));
        let edited = edited.map(|it| it.checksum.clone()).collect_vec();
        edit(self);
        for at in 0..self.changes.len() {
            let locked = &self.changes[at];
            if !edited.contains(&locked.checksum) {
                self.changes[at].checksum = self.checksum(locked);
            }
        }
        self.changes.sort_by_key(|it| (it.change().stage(), it.name().to_owned()));
    }

    /// Also drops each change that was never made, and that only these fixes needed.
    fn drop_dependent(&mut self, is_dropped: impl Fn(&Entry) -> bool) {
        let dropped = self.dependent.extract_if(.., |fix| is_dropped(fix)).collect_vec();
        self.changes.retain(|locked| {
            let needs = |fix: &Entry| fix.depends_on(locked.change());
            (locked.is_made && stands_alone(locked.change()))
                || self.dependent.iter().any(needs)
                || !dropped.iter().any(needs)
        });
        for locked in &mut self.changes {
            let change = &locked.proven.change;
            let names = |fixes: &[Entry]| {
                fixes
                    .iter()
                    .filter(|it| it.depends_on(change))
                    .map(|it| it.name.clone())
                    .collect_vec()
            };
            let (gone, staying) = (names(&dropped), names(&self.dependent));
            locked.proven.statements.retain(|it| staying.contains(it) || !gone.contains(it));
        }
    }

    pub(crate) fn remove_dependent(&mut self, fix: &Entry) {
        self.edit_changes(|lock| lock.drop_dependent(|it| it == fix));
    }

    /// The rewrites that a file holds. Their constraints must stay watched.
    fn patched(&self, file: &LockFile) -> Vec<Entry> {
        let rewrites = self.dependent.iter().filter(|it| it.rewrite.is_some());
        let index = RewriteIndex::of(&rewrites.clone().chain(&self.rewrites).collect_vec());
        rewrites.filter(|it| patched_file(it, &index, file).is_some()).cloned().collect()
    }

    fn add_changes(&mut self, changes: &[ProvenChange], fixes: &[&Entry], patched: &[Entry]) {
        let is_new = |old: &Change| changes.iter().any(|it| place(&it.change) == place(old));
        for locked in &mut self.changes {
            locked.is_made |= fixes.iter().any(|fix| fix.has_seen(locked.change()));
        }
        // A setting's new value replaces the old one, and so what was proven with that.
        let is_outdated = |old: &Change| {
            let differs = |new: &Change| without_literals(new) != without_literals(old);
            changes.iter().any(|new| place(&new.change) == place(old) && differs(&new.change))
        };
        let is_replaced = |old: &&Entry| {
            let mut rivals = fixes.iter().filter(|new| new.identity() == old.identity()).peekable();
            let is_unused = !self.is_in_place(old) && !patched.contains(old);
            (rivals.peek().is_some() && is_unused)
                || rivals.any(|new| new.names_of_needs() == old.names_of_needs())
                || (old.rewrite.is_none() && old.needs.iter().any(is_outdated))
        };
        let replaced = self.dependent.iter().filter(is_replaced).cloned().collect_vec();
        self.drop_dependent(|fix| replaced.contains(fix));
        for &fix in fixes {
            let is_same = |it: &Entry| {
                it.identity() == fix.identity() && it.names_of_needs() == fix.names_of_needs()
            };
            let mut new = fix.clone();
            if let Some(old) = replaced.iter().find(|it| is_same(it)) {
                if patched.contains(old) && !old.constraints_beyond(fix).is_empty() {
                    new = old.clone();
                }
                new.other.clone_from(&old.other);
                new.files.extend(old.files.iter().chain(&fix.files).cloned());
            }
            match self.dependent.iter_mut().find(|it| is_same(it)) {
                // Several files may hold the statement.
                Some(copy) => copy.files.extend(new.files),
                None => self.dependent.push(new),
            }
        }

        self.changes.retain(|old| !is_new(old.change()));
        let set = short_hash(changes.iter().flat_map(|it| [&it.change.name, &it.proven_at]));
        for mut proven in changes.iter().cloned() {
            let needing = self.fixes_needing(&proven.change).collect_vec();
            let is_private = without_literals(&proven.change) != proven.change
                && (needing.is_empty()
                    || needing.iter().any(|it| it.traffic.has_captured_values()));
            let names = needing.iter().map(|it| &it.name);
            proven.statements = proven.statements.iter().chain(names).unique().cloned().collect();
            let (set, checksum) = (set.clone(), NEW.to_owned());
            let (is_made, missing_values) = (false, None);
            self.changes.push(LockedChange {
                proven,
                set,
                is_made,
                is_private,
                missing_values,
                checksum,
            });
        }
    }
}

/// Stands for a checksum until [`Lock::edit_changes`] works it out.
const NEW: &str = "new";

impl LockFile {
    /// Adds a recommended set, and the fixes that need it. A statement's earlier fix gives way,
    /// unless its changes were made or a file holds its text. A change goes with the last fix that
    /// needs it, unless it was made.
    ///
    /// The fixes' `tables` show which indexes were made, so they must list no trial index.
    pub fn merge_changes(
        &self,
        changes: &[ProvenChange],
        fixes: &[&Entry],
    ) -> Result<(), FileError> {
        let is_covered = |fix: &&Entry| {
            let is_given = |need: &Change| changes.iter().any(|it| it.change == *need);
            !fix.needs.is_empty() && fix.needs.iter().all(is_given)
        };
        let fixes = fixes.iter().copied().filter(is_covered).collect_vec();
        let merge = |lock: &mut Lock| lock.add_changes(changes, &fixes, &lock.patched(self));
        self.update(|lock| lock.edit_changes(merge)).map(drop)
    }

    /// Notes which of the lock's changes the database has. Call it before a run looks for new ones,
    /// since [`LockFile::merge_changes`] cannot tell by itself whether statistics were made.
    pub fn note_made(&self, states: &[(&Change, bool)]) -> Result<Lock, FileError> {
        self.update(|lock| {
            for locked in &mut lock.changes {
                let state = states.iter().find(|it| it.0 == locked.change());
                locked.is_made = state.map_or(locked.is_made, |it| it.1);
            }
        })
    }

    /// Takes out changes that are no longer recommended, with the fixes that need them. One stays
    /// if it was made, or if a file holds a rewrite that needs it.
    pub fn withdraw_changes(&self, changes: &[&Change]) -> Result<Lock, FileError> {
        self.update(|lock| {
            let patched = lock.patched(self);
            let may_go = |change: &&&Change| {
                lock.find_change(change).is_some_and(|it| it.change() == **change && !it.is_made)
                    && !patched.iter().any(|fix| fix.depends_on(change))
            };
            let going = changes.iter().filter(may_go).copied().collect_vec();
            lock.edit_changes(|lock| {
                lock.drop_dependent(|fix| going.iter().any(|it| fix.depends_on(it)));
                lock.changes.retain(|it| !going.contains(&it.change()));
            });
        })
    }
}
