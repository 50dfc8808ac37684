//! Keeps the lock true to the hint table or the stash, wherever a run is killed.
//!
//! The two cannot change in one transaction. So the lock first holds both the records that were there
//! and, marked as pending, those that are changing. Whichever rows the table then has, a record names
//! them and what they replaced, and the next apply or undo goes by the table.

use planwright_model::backend::{Backend, BackendError};
use planwright_model::hint_table::{Destination, HintTable, RowChange, Stops, WriteLock};
use planwright_proof::TuneError;
use planwright_store::{Deployment, Lock, LockFile};

use super::table_of;

/// The lock as it is once no other run is changing the table.
pub(super) fn lock_for_writing(
    backend: &mut dyn Backend,
    destination: Destination,
    file: &LockFile,
) -> Result<(WriteLock, Lock), TuneError> {
    let mut table = table_of(backend, destination)?.0;
    if let Some(need) = table.needs()?.iter().find(|it| it.stops == Stops::Writing) {
        return Err(BackendError::Obstructed(need.problem()).into());
    }
    let held = table.lock_for_writing()?;
    Ok((held, file.update(|_| {})?))
}

#[must_use]
pub(super) struct Intent<'a> {
    file: &'a LockFile,
    /// The pending records that this run added, and the records that they stand for.
    added: Vec<Deployment>,
    replaced: Vec<Deployment>,
    pending: Vec<Deployment>,
}

impl<'a> Intent<'a> {
    /// Marks the `changing` records as pending, then writes. If the write surely failed, the lock is
    /// put back.
    pub fn write(
        (table, file): (&mut dyn HintTable, &'a LockFile),
        changing: &[Deployment],
        changes: &[RowChange],
    ) -> Result<Intent<'a>, TuneError> {
        let pending = Vec::from_iter(changing.iter().map(|it| it.with_pending(true)));
        let mut intent = Intent { file, added: Vec::new(), replaced: Vec::new(), pending };
        file.update(|Lock { deployments, .. }| {
            intent.replaced =
                deployments.extract_if(.., |it| !it.pending && changing.contains(it)).collect();
            intent
                .added
                .extend(intent.pending.iter().filter(|it| !deployments.contains(it)).cloned());
            deployments.extend_from_slice(&intent.added);
        })?;
        match table.write(changes) {
            Ok(()) => Ok(intent),
            Err(unknown @ BackendError::Unavailable(_)) => Err(unknown.into()),
            Err(error) => intent.withdraw().and(Err(error.into())),
        }
    }

    /// The table is as it was.
    pub fn withdraw(self) -> Result<(), TuneError> {
        swap(self.file, &self.added, &self.replaced)
    }

    /// The table has changed: the `old` records go with the pending ones, and the `new` ones come.
    pub fn settle(self, old: &[Deployment], new: &[Deployment]) -> Result<(), TuneError> {
        swap(self.file, &[old, &self.pending].concat(), new)
    }
}

fn swap(file: &LockFile, out: &[Deployment], into: &[Deployment]) -> Result<(), TuneError> {
    file.update(|lock| {
        lock.deployments.retain(|it| !out.contains(it));
        lock.deployments.extend_from_slice(into);
    })?;
    Ok(())
}
