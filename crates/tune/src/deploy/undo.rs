//! Takes our rows out of the hint table, and puts back what they replaced.

use itertools::Itertools;
use planwright_plan::backend::Backend;
use planwright_plan::hint_table::{Change, Extent, Rows};
use planwright_plan::problem::{Warning, WarningCode};
use planwright_store::{Deployment, Lock, LockFile};

use super::{Request, table_of};
use crate::TuneError;

#[derive(Default)]
pub struct Undo {
    /// Of the statements that lose their plan.
    pub names: Vec<String>,
    pub script: Vec<String>,
    pub warnings: Vec<Warning>,
    changes: Vec<Change>,
    records: Vec<Deployment>,
}

/// The changes that give up the rows of `leaving`, but for those that are still needed, or that
/// someone has changed.
pub(super) fn release(leaving: &[Deployment], staying: &[&Deployment], rows: &Rows) -> Vec<Change> {
    let changes = leaving.iter().flat_map(|record| {
        let ours = record.rows.iter().filter(|row| rows.get(&row.key) == Some(&record.hint));
        ours.map(|row| Change {
            key: row.key.clone(),
            from: Some(record.hint.clone()),
            to: row.replaced.clone(),
        })
    });
    let is_free = |change: &Change| staying.iter().all(|record| record.row(&change.key).is_none());
    changes.filter(|it| it.from != it.to && is_free(it)).unique_by(|it| it.key.clone()).collect()
}

impl Undo {
    /// Writes nothing.
    pub fn plan(
        backend: &mut dyn Backend,
        lock: &Lock,
        request: &Request,
    ) -> Result<Undo, TuneError> {
        let mut undo = Undo::of_records(backend, lock, |record| request.covers(&record.name))?;
        let environment = backend.environment().clone();
        let (mut table, rows) = table_of(backend)?;
        // Such as the rows of printed SQL that was run by hand.
        let deployed =
            lock.deployments.iter().filter(|it| it.is_on(&environment, &rows)).collect_vec();
        for entry in lock.entries_for(&environment) {
            let is_unrecorded =
                request.covers(&entry.name) && !deployed.iter().any(|it| it.is_of(entry));
            if !is_unrecorded || !rows.values().contains(&entry.hint) {
                continue;
            }
            let slots = match table.slots(&entry.statement(), &entry.hint, Extent::EverySpelling) {
                Ok(slots) => slots,
                Err(error) => TuneError::from(error).of_statement().map(|_| Vec::new())?,
            };
            let keys = slots
                .into_iter()
                .map(|slot| slot.key)
                .filter(|key| rows.get(key) == Some(&entry.hint));
            let is_free = |key: &String| {
                deployed.iter().all(|it| it.row(key).is_none())
                    && undo.changes.iter().all(|it| it.key != *key)
            };
            let changes = keys.filter(is_free).map(|key| Change {
                key,
                from: Some(entry.hint.clone()),
                to: None,
            });
            match changes.collect_vec() {
                changes if changes.is_empty() => {}
                changes if request.overwrite => {
                    undo.changes.extend(changes);
                    undo.names.push(entry.name.clone());
                }
                _ => undo.warnings.push(Warning::new(
                    WarningCode::NotOurs,
                    format!("{}: rows hold its hint, but the lock has no record of them; --overwrite deletes them", entry.name),
                )),
            }
        }
        undo.script = undo.changes.iter().map(|change| table.script(change)).collect();
        Ok(undo)
    }

    pub(crate) fn of_records(
        backend: &mut dyn Backend,
        lock: &Lock,
        leaves: impl Fn(&Deployment) -> bool,
    ) -> Result<Undo, TuneError> {
        let environment = backend.environment().clone();
        let (_, rows) = table_of(backend)?;
        let deployed = lock.deployments.iter().filter(|it| it.is_on(&environment, &rows));
        let (records, staying): (Vec<_>, Vec<_>) = deployed.partition(|it| leaves(it));
        let records = records.into_iter().cloned().collect_vec();
        let is_edited = |record: &&Deployment| {
            record.rows.iter().any(|row| {
                rows.get(&row.key)
                    .is_some_and(|it| *it != record.hint && Some(it) != row.replaced.as_ref())
            })
        };
        let warnings = records.iter().filter(is_edited).map(|record| {
            Warning::new(
                WarningCode::NotOurs,
                format!(
                    "{}: someone has changed one of its rows, which is left as it is",
                    record.name
                ),
            )
        });
        // A physical copy has the same identity, and undoing it must not lose the original's record.
        let (own, others): (Vec<_>, Vec<_>) =
            records.iter().cloned().partition(|it| it.database == environment.database);
        let kept = others.iter().map(|Deployment { name, database, .. }| {
            let message = format!("{name}: the lock keeps its record for {database}, until it is undone at that address");
            Warning::new(WarningCode::RecordKept, message)
        });
        Ok(Undo {
            names: records.iter().map(|record| record.name.clone()).unique().collect(),
            script: Vec::new(),
            warnings: warnings.chain(kept).collect(),
            changes: release(&records, &staying, &rows),
            records: own,
        })
    }

    pub fn apply(&self, backend: &mut dyn Backend, lock: &LockFile) -> Result<(), TuneError> {
        if !self.changes.is_empty() {
            let (mut table, _) = table_of(backend)?;
            table.require_rights()?;
            table.write(&self.changes)?;
        }
        lock.update(|lock| lock.deployments.retain(|it| !self.records.contains(it)))?;
        Ok(())
    }
}
