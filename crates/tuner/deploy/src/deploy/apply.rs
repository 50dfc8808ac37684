//! Writes a rollout's rows, confirms that they take effect, and only then has the application read them.

use itertools::Itertools;
use planwright_base::problem::Problem;
use planwright_model::backend::{Backend, BackendError};
use planwright_model::hint_table::{HintTable, Need, RowChange, Slot, Stops};
use planwright_proof::TuneError;
use planwright_store::LockFile;

use super::intent::{Intent, lock_for_writing};
use super::rollout::Unconfirmed;
use super::{Request, Rollout, open};

impl Rollout {
    /// Plans and writes. If it fails, the rows, the settings and the lock are as they were, or the
    /// error says otherwise.
    pub fn apply(
        backend: &mut dyn Backend,
        file: &LockFile,
        request: &Request,
    ) -> Result<Rollout, TuneError> {
        let (lock, destination) = (file.require()?, request.destination);
        if let Some(stopped) = Rollout::stopped(backend, &lock, request, Stops::Writing)? {
            return Ok(stopped);
        }
        let mut unconfirmed = Unconfirmed::new();
        let creation = automatic(&open(backend, destination)?.needs()?, Stops::Reading);
        if !creation.is_empty() {
            let rollout = Rollout::without(&unconfirmed, backend, &lock, request)?;
            if rollout.new.is_empty() {
                return Ok(rollout);
            }
            open(backend, destination)?.meet(&creation)?;
        }
        let (_held, lock) = lock_for_writing(backend, destination, file)?;
        loop {
            let mut rollout = Rollout::without(&unconfirmed, backend, &lock, request)?;
            if !rollout.new.is_empty() {
                let failed = rollout.write(&mut *open(backend, destination)?, file)?;
                if !failed.is_empty() {
                    // One statement's failure must not cost the others their plans.
                    unconfirmed.extend(failed);
                    continue;
                }
            }
            if !automatic(&rollout.needs, Stops::Application).is_empty() {
                // A new session shows whether the settings took.
                let mut left = open(backend, destination)?.needs()?;
                left.retain(|it| {
                    rollout.needs.iter().all(|old| old.is_automatic || old.sql != it.sql)
                });
                rollout.needs.extend(left.into_iter().map(|it| Need { is_automatic: false, ..it }));
            }
            rollout.needs.splice(0..0, creation);
            return Ok(rollout);
        }
    }

    /// Unless what it gives is empty, all is as it was, and some other entry is worth another try.
    fn write(&self, table: &mut dyn HintTable, file: &LockFile) -> Result<Unconfirmed, TuneError> {
        let new = self.new.iter().map(|it| it.0.clone()).collect_vec();
        let intent = Intent::write((table, file), &new, &self.changes)?;
        let unknown = |error: BackendError| {
            let cause = format!("the rows are written, but not confirmed ({error})");
            let next = "run this command again, or export --undo --apply";
            BackendError::Unavailable(Problem::new(cause, next))
        };
        let failed = self.unsteered(table).map_err(unknown)?;
        let problem = match failed.values().next() {
            Some(problem) => problem.clone(),
            None => match table.meet(&automatic(&self.needs, Stops::Application)) {
                Ok(()) => return intent.settle(&self.old, &new).map(|()| failed),
                Err(error) => error.of_statement().map_err(unknown)?,
            },
        };
        table.write(&self.changes.iter().map(RowChange::inverse).collect_vec()).map_err(unknown)?;
        intent.withdraw()?;
        let problem = if self.old.iter().any(|record| record.pending) {
            Problem::new(problem.cause, "take them out with export --undo --apply")
                .at("any rows of the run that was cut short are still there")
        } else if (1..new.len()).contains(&failed.len()) {
            return Ok(failed);
        } else {
            problem.at("the rows were taken out again")
        };
        Err(BackendError::Obstructed(problem).into())
    }

    fn unsteered(&self, table: &mut dyn HintTable) -> Result<Unconfirmed, BackendError> {
        let mut failed = Unconfirmed::new();
        for (record, slots) in &self.new {
            for Slot { spelling, .. } in slots {
                let (name, style, noun) =
                    (&record.name, &spelling.style, record.destination.noun());
                let cause = format!("{name} ({style}) did not get its plan from {noun}");
                let problem = match table.steers(spelling, &record.hint) {
                    Ok(true) => continue,
                    Ok(false) => {
                        Problem::new(cause, "deploy it in the application, with export --as sql")
                    }
                    Err(error) => error.of_statement()?.at(cause),
                };
                failed.insert(record.key.clone(), problem);
                break;
            }
        }
        Ok(failed)
    }
}

fn automatic(needs: &[Need], stage: Stops) -> Vec<Need> {
    needs.iter().filter(|it| it.is_automatic && it.stops == stage).cloned().collect()
}
