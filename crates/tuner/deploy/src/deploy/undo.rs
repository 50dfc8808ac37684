//! Takes our rows out of the hint table or the stash, and puts back what they replaced.

use itertools::Itertools;
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::backend::{Backend, BackendError};
use planwright_model::hint_table::{Destination, Extent, Need, RowChange, Rows};
use planwright_proof::TuneError;
use planwright_store::{DeployedRow, Deployment, Entry, Lock, LockFile};

use super::intent::{Intent, lock_for_writing};
use super::{Request, deployed, open, setup, table_of};

#[derive(Default)]
pub struct Undo {
    /// Of the statements that lose their plan.
    pub names: Vec<String>,
    pub script: Vec<String>,
    pub warnings: Vec<Warning>,
    /// They take back the settings that an apply made.
    pub resets: Vec<Need>,
    destination: Destination,
    changes: Vec<RowChange>,
    records: Vec<Deployment>,
}

/// The changes that give up the rows of `leaving`, but for those that are still needed, or that
/// someone has changed.
pub(super) fn release(
    leaving: &[Deployment],
    staying: &[&Deployment],
    rows: &Rows,
) -> Vec<RowChange> {
    let changes = leaving.iter().flat_map(|record| {
        let ours = record.rows.iter().filter(|row| rows.get(&row.key) == Some(&record.hint));
        ours.map(|row| RowChange {
            key: row.key.clone(),
            from: Some(record.hint.clone()),
            to: row.replaced.clone(),
        })
    });
    let is_free =
        |change: &RowChange| staying.iter().all(|record| record.row(&change.key).is_none());
    changes.filter(|it| it.from != it.to && is_free(it)).unique_by(|it| it.key.clone()).collect()
}

impl Undo {
    /// Writes nothing.
    pub fn plan(
        backend: &mut dyn Backend,
        lock: &Lock,
        request: &Request,
    ) -> Result<Undo, TuneError> {
        let destination = request.destination;
        let mut undo =
            Undo::of_records(backend, (lock, destination), |record| request.covers(&record.name))?;
        let environment = backend.environment().clone();
        let (mut table, rows) = table_of(backend, destination)?;
        // Such as the rows of printed SQL that was run by hand.
        let deployed = deployed(lock, (&environment, destination), &rows);
        for entry in lock.entries_for(&environment) {
            let hint = entry.row_text();
            let is_unrecorded =
                request.covers(&entry.name) && !deployed.iter().any(|it| it.is_of(entry));
            if !is_unrecorded || !rows.values().contains(hint) {
                continue;
            }
            if let Some(missing) = &entry.missing_values {
                let message = format!(
                    "rows that the lock has no record of may hold its hint, and were not looked for: {missing}"
                );
                undo.warnings.push(warning(WarningCode::NotChecked, &entry.name, &message));
                continue;
            }
            let slots = table.slots(&entry.statement(), hint, Extent::EveryListLength);
            let slots = slots.or_else(|error| error.of_statement().map(|_| Vec::new()))?;
            let is_free = |key: &String| {
                rows.get(key) == Some(hint)
                    && deployed.iter().all(|it| it.row(key).is_none())
                    && undo.changes.iter().all(|it| it.key != *key)
            };
            let keys = slots.into_iter().map(|slot| slot.key).filter(is_free).collect_vec();
            if keys.is_empty() {
                continue;
            } else if request.overwrite {
                let deletion = |key| RowChange { key, from: Some(hint.clone()), to: None };
                undo.changes.extend(keys.into_iter().map(deletion));
                undo.names.push(entry.name.clone());
            } else {
                let message = "rows hold its hint, but the lock has no record of them; --overwrite deletes them";
                undo.warnings.push(warning(WarningCode::NotOurs, &entry.name, message));
            }
        }
        undo.script = undo.changes.iter().map(|change| table.script(change)).collect();
        let closing = table.opening_and_closing().filter(|_| !undo.changes.is_empty());
        undo.script.extend(closing.map(|[_, it]| it));
        undo.script.extend(undo.resets.iter().flat_map(|it| it.sql.clone()));
        let elsewhere = lock.deployments.iter().filter(|it| it.destination != destination);
        for record in elsewhere.filter(|it| it.may_be_on(&environment) && request.covers(&it.name))
        {
            let (noun, export) = (record.destination.noun(), record.destination.export());
            let message = format!("its rows in {noun} stay; {export} --undo takes them out");
            undo.warnings.push(warning(WarningCode::RecordKept, &record.name, &message));
        }
        Ok(undo)
    }

    fn of_records(
        backend: &mut dyn Backend,
        (lock, destination): (&Lock, Destination),
        leaves: impl Fn(&Deployment) -> bool,
    ) -> Result<Undo, TuneError> {
        let environment = backend.environment().clone();
        let (mut table, rows) = table_of(backend, destination)?;
        let deployed = deployed(lock, (&environment, destination), &rows).into_iter();
        let (records, staying): (Vec<_>, Vec<_>) = deployed.partition(|it| leaves(it));
        let records = records.into_iter().cloned().collect_vec();
        // After a kill, a row may have an earlier record and a pending one.
        let is_known = |key: &str, hints: &String| {
            let mut own = records.iter().filter_map(|record| Some((record, record.row(key)?)));
            own.any(|(record, row)| *hints == record.hint || Some(hints) == row.replaced.as_ref())
        };
        let is_edited =
            |row: &DeployedRow| rows.get(&row.key).is_some_and(|it| !is_known(&row.key, it));
        let edited = records.iter().filter(|record| record.rows.iter().any(is_edited));
        let message = "someone has changed one of its rows, which is left as it is";
        let warnings = edited.map(|record| warning(WarningCode::NotOurs, &record.name, message));
        // A physical copy has the same identity, and undoing it must not lose the original's record.
        let (own, others): (Vec<_>, Vec<_>) =
            records.iter().cloned().partition(|it| it.database == environment.database);
        let kept = others.iter().map(|Deployment { name, database, .. }| {
            let message = format!(
                "the lock keeps its record for {database}, until it is undone at that address"
            );
            warning(WarningCode::RecordKept, name, &message)
        });
        let changes = release(&records, &staying, &rows);
        let is_needed = |setting| staying.iter().any(|it| it.settings.contains(setting));
        let made = own.iter().flat_map(|it| &it.settings).filter(|it| !is_needed(*it));
        let mut resets = table.resets(&made.unique().cloned().collect_vec())?;
        if !resets.is_empty() {
            let ours = setup::keys_held(records.iter().chain(staying), &rows);
            resets = setup::sparing_others(resets, table.has_rows_besides(&ours)?);
        }
        let (resets, left): (Vec<_>, Vec<_>) = resets.into_iter().partition(|it| it.is_automatic);
        let left =
            left.iter().map(|it| Warning::new(WarningCode::SettingKept, it.problem().to_string()));
        Ok(Undo {
            names: records.iter().map(|record| record.name.clone()).unique().collect(),
            script: Vec::new(),
            warnings: warnings.chain(kept).chain(left).collect(),
            resets,
            destination,
            changes,
            records: own,
        })
    }

    /// Plans and writes.
    pub fn apply(
        backend: &mut dyn Backend,
        file: &LockFile,
        request: &Request,
    ) -> Result<Undo, TuneError> {
        let (_held, lock) = lock_for_writing(backend, request.destination, file)?;
        let undo = Undo::plan(backend, &lock, request)?;
        undo.write(backend, file).map(|()| undo)
    }

    /// Takes out the recorded rows of one entry.
    pub(crate) fn retire(
        backend: &mut dyn Backend,
        file: &LockFile,
        (entry, destination): (&Entry, Destination),
    ) -> Result<(), TuneError> {
        let (_held, lock) = lock_for_writing(backend, destination, file)?;
        Undo::of_records(backend, (&lock, destination), |record| record.is_of(entry))?
            .write(backend, file)
    }

    fn write(&self, backend: &mut dyn Backend, file: &LockFile) -> Result<(), TuneError> {
        let mut table = open(backend, self.destination)?;
        let intent = Intent::write((&mut *table, file), &self.records, &self.changes)?;
        table.meet(&self.resets).map_err(|error| {
            let cause = format!("the rows are out, but the role's settings may be left ({error})");
            BackendError::Unavailable(Problem::new(cause, "run this command again"))
        })?;
        intent.settle(&[], &[])
    }
}

fn warning(code: WarningCode, statement: &str, message: &str) -> Warning {
    Warning::new(code, format!("{statement}: {message}"))
}
