//! Which of the lock's changes a migration holds.

use itertools::Itertools;
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::backend::{Backend, BackendError};
use planwright_model::change::{Change, Definition};
use planwright_model::change_state::{ChangeState, Presence};
use planwright_proof::TuneError;
use planwright_store::{Entry, Lock, LockFile, LockedChange};

use super::Request;

/// Those that are named, or that a named statement needs. With no names, those not known to be made,
/// since this migration's undo would take back an earlier one.
pub fn chosen<'a>(lock: &'a Lock, request: &Request) -> Vec<&'a LockedChange> {
    let is_chosen = |locked: &&LockedChange| match request.only.is_empty() {
        true => !locked.is_made,
        false => is_named(locked, request) || serves_named_index(lock, locked.change(), request),
    };
    lock.changes.iter().filter(is_chosen).collect()
}

pub(crate) fn is_named(locked: &LockedChange, request: &Request) -> bool {
    request.covers(locked.name()) || locked.proven.statements.iter().any(|it| request.covers(it))
}

fn serves_named_index(lock: &Lock, change: &Change, request: &Request) -> bool {
    let mut beside = lock.fixes_needing(change).flat_map(|fix| &fix.needs);
    matches!(change.definition, Definition::Extension { .. })
        && beside.any(|it| it.index().is_some() && request.covers(&it.name))
}

/// Why no migration may hold the change.
pub fn refusal(lock: &Lock, locked: &LockedChange) -> Option<Problem> {
    locked.missing_values.clone().or_else(|| lock.why_unproven(locked))
}

/// What the proofs do not cover, if these are made and no others.
pub fn warnings(lock: &Lock, changes: &[&LockedChange]) -> Vec<Warning> {
    let sets = changes.iter().map(|it| &it.set).unique().collect_vec();
    let is_left_out =
        |it: &&LockedChange| sets.contains(&&it.set) && !it.is_made && !changes.contains(it);
    let left_out = lock.changes.iter().filter(is_left_out).map(LockedChange::name).join(", ");
    let apart = (sets.len() > 1).then(|| {
        "these changes come from several runs, and were not proven together; tune all their statements in one run".to_owned()
    });
    let partial = (!left_out.is_empty())
        .then(|| format!("these changes were proven together with {left_out}, and not without"));
    apart
        .into_iter()
        .chain(partial)
        .map(|it| Warning::new(WarningCode::NotProvenTogether, it))
        .collect()
}

/// A catalog that cannot be read is no reason to stop.
pub fn state_of(
    backend: &mut dyn Backend,
    locked: &LockedChange,
) -> Result<ChangeState, BackendError> {
    backend.change_state(locked.change(), &locked.proven.proven_at).or_else(|error| {
        let presence = Presence::Unknown(error.of_statement()?.cause);
        Ok(ChangeState { presence, ..ChangeState::default() })
    })
}

/// The names of the changes that the fix needs, and that the database is known to lack.
pub fn lacking<'a>(
    backend: &mut dyn Backend,
    lock: &Lock,
    fix: &'a Entry,
) -> Result<Vec<&'a str>, BackendError> {
    let mut names = Vec::new();
    for need in &fix.needs {
        let state = lock.find_change(need).map(|it| state_of(backend, it)).transpose()?;
        names.extend((!state.is_some_and(|it| it.may_be_made())).then_some(need.name.as_str()));
    }
    Ok(names)
}

/// Notes in the lock which of its changes the database has, so that a new run does not replace them.
pub fn note_made(backend: &mut dyn Backend, file: &LockFile) -> Result<(), TuneError> {
    let Some(lock) = file.read()? else { return Ok(()) };
    let mut states = Vec::new();
    for locked in lock.changes_for(backend.environment()) {
        let meant = &locked.proven.environment;
        if backend.environment().is_at(&meant.database, &meant.identity) {
            match state_of(backend, locked)?.presence {
                Presence::Unknown(_) => {}
                presence => states.push((locked.change(), presence == Presence::Made)),
            }
        }
    }
    if !states.is_empty() {
        file.note_made(&states)?;
    }
    Ok(())
}
