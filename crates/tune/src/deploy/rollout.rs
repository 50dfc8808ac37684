//! Works out the rows for the lock's entries, writes them, and confirms that they take effect.

use std::collections::BTreeMap;

use itertools::Itertools;
use planwright_plan::backend::{Backend, BackendError};
use planwright_plan::hint_table::{Change, Extent, HintTable, Obstacle, Rows, Slot, Usages};
use planwright_plan::problem::{Problem, Warning, WarningCode};
use planwright_store::{DeployedRow, Deployment, Entry, Lock, LockFile, now};
use serde::Serialize;

use super::refusals::{self, Claim};
use super::undo::release;
use super::{Coverage, Request, table_of};
use crate::TuneError;

/// What becomes of one entry.
#[derive(Debug, Default, Serialize)]
pub struct Step {
    pub name: String,
    pub refusal: Option<Problem>,
    pub rows: Vec<StepRow>,
    pub coverage: Option<Coverage>,
    pub warnings: Vec<Warning>,
}

#[derive(Debug, Serialize)]
pub struct StepRow {
    /// As text, since a reader of JSON may round it.
    pub query_id: String,
    pub style: String,
    /// `None` if the row is as it should be already.
    pub sql: Option<String>,
}

#[derive(Default)]
pub struct Rollout {
    pub steps: Vec<Step>,
    /// What holds for all of them.
    pub warnings: Vec<Warning>,
    /// For the rows that an earlier apply wrote, and that are no longer needed.
    pub removals: Vec<String>,
    changes: Vec<Change>,
    /// The records that go, and those that come with their slots.
    old: Vec<Deployment>,
    new: Vec<(Deployment, Vec<Slot>)>,
}

impl Rollout {
    /// Writes nothing.
    pub fn plan(
        backend: &mut dyn Backend,
        lock: &Lock,
        request: &Request,
    ) -> Result<Rollout, TuneError> {
        let environment = backend.environment().clone();
        table_of(backend)?;
        let entries =
            lock.entries_for(&environment).into_iter().filter(|it| request.covers(&it.name));
        let entries: Vec<_> =
            entries.map(|it| refusals::of_proof(backend, it).map(|why| (it, why))).try_collect()?;
        let (mut table, rows) = table_of(backend)?;
        let deployed =
            lock.deployments.iter().filter(|it| it.is_on(&environment, &rows)).collect_vec();
        let (mut rollout, mut claims) = (Rollout::default(), Vec::new());
        for (entry, refusal) in entries {
            match refusal.map_or_else(|| claim(&mut *table, entry, &deployed), |it| Ok(Err(it)))? {
                Ok(claim) => claims.push(claim),
                Err(refusal) => rollout.refuse(entry, refusal),
            }
        }
        let mut wanted = BTreeMap::new();
        for claim in &claims {
            if let Some(refusal) = refusals::of_rows(claim, &claims, (&rows, &deployed), request) {
                rollout.refuse(claim.entry, refusal);
                continue;
            }
            let (statement, ids) =
                (claim.entry.statement(), claim.slots.iter().map(|it| it.query_id).collect_vec());
            let usages = table.usages(&statement, &ids)?;
            let step_row = |slot: &Slot| {
                let (from, to) = (rows.get(&slot.key).cloned(), Some(claim.entry.hint.clone()));
                let change =
                    Some(Change { key: slot.key.clone(), from, to }).filter(|it| it.from != it.to);
                let change =
                    change.filter(|it| wanted.insert(it.key.clone(), it.clone()).is_none());
                let sql = change.map(|change| table.script(&change));
                StepRow {
                    query_id: slot.query_id.to_string(),
                    style: slot.spelling.style.clone(),
                    sql,
                }
            };
            let step_rows = claim.slots.iter().unique_by(|slot| &slot.key).map(step_row).collect();
            let coverage =
                Coverage::of(&statement, &usages, &ids).filter(|_| !table.is_keyed_on_text());
            let own =
                claim.entry.warnings.iter().filter(|it| it.code != WarningCode::HintTableOverrides);
            let warnings = own.cloned().chain(coverage.and_then(Coverage::warning)).collect();
            let name = claim.entry.name.clone();
            rollout.steps.push(Step { name, refusal: None, rows: step_rows, coverage, warnings });
            let uncounted =
                usages.as_ref().err().map(|it| it.clone().at("calls cannot be counted"));
            rollout.warn(
                uncounted
                    .map(|problem| Warning::new(WarningCode::NoStatistics, problem.to_string())),
            );
            let mut record = record(claim, (&rows, &deployed), &usages);
            (record.database, record.identity) =
                (environment.database.clone(), environment.identity.clone());
            // The record of a copy at another address stays, for that copy's undo.
            let replaced = deployed
                .iter()
                .filter(|it| it.is_of(claim.entry) && it.database == environment.database);
            rollout.old.extend(replaced.map(|it| (*it).clone()));
            rollout.new.push((record, claim.slots.clone()));
        }
        let staying = deployed.iter().copied().filter(|it| !rollout.old.contains(it));
        let staying = staying.chain(rollout.new.iter().map(|it| &it.0)).collect_vec();
        let released = release(&rollout.old, &staying, &rows);
        rollout.removals = released.iter().map(|change| table.script(change)).collect();
        rollout.changes = wanted.into_values().chain(released).collect();
        let keys =
            rollout.new.iter().flat_map(|it| &it.1).map(|slot| slot.key.as_str()).collect_vec();
        rollout.warn(table.obstacles(&keys)?.into_iter().map(|obstacle| match obstacle {
            Obstacle::NotRead(problem) => {
                Warning::new(WarningCode::HintTableOff, problem.to_string())
            }
            Obstacle::Possible(warning) => warning,
        }));
        rollout.steps.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(rollout)
    }

    /// If it fails, the table and the lock are as they were, or the error says otherwise.
    pub fn apply(&self, backend: &mut dyn Backend, lock: &LockFile) -> Result<(), TuneError> {
        if self.new.is_empty() {
            return Ok(());
        }
        let (mut table, _) = table_of(backend)?;
        table.require_rights()?;
        let new = self.new.iter().map(|it| it.0.clone()).collect_vec();
        let swap = |out: &[Deployment], into: &[Deployment]| {
            lock.update(|lock| {
                lock.deployments.retain(|it| !out.contains(it));
                lock.deployments.extend_from_slice(into);
            })
        };
        // The record comes first, so that no row of ours is ever without one.
        swap(&self.old, &new)?;
        let failure = match table.write(&self.changes) {
            Err(unknown @ BackendError::Unavailable(_)) => return Err(unknown.into()),
            Err(error) => error,
            Ok(()) => {
                let unconfirmed = |error: BackendError| {
                    let cause = format!("the rows are written, but not confirmed ({error})");
                    BackendError::Unavailable(Problem::new(
                        cause,
                        "run planwright check, or --undo",
                    ))
                };
                let Some(problem) = self.first_unsteered(&mut *table).map_err(unconfirmed)? else {
                    return Ok(());
                };
                table
                    .write(&self.changes.iter().map(Change::inverse).collect_vec())
                    .map_err(unconfirmed)?;
                BackendError::Obstructed(problem.at("the rows were taken out again"))
            }
        };
        swap(&new, &self.old)?;
        Err(failure.into())
    }

    fn first_unsteered(&self, table: &mut dyn HintTable) -> Result<Option<Problem>, BackendError> {
        for (record, slots) in &self.new {
            for Slot { spelling, .. } in slots {
                let cause = format!(
                    "{} ({}) did not get its plan from the table",
                    record.name, spelling.style
                );
                match table.steers(spelling, &record.hint) {
                    Ok(true) => {}
                    Ok(false) => {
                        return Ok(Some(Problem::new(
                            cause,
                            "deploy it as a comment, with export --as sql",
                        )));
                    }
                    Err(error) => {
                        return TuneError::from(error.clone())
                            .of_statement()
                            .map(|it| Some(it.at(cause)))
                            .or(Err(error));
                    }
                }
            }
        }
        Ok(None)
    }

    fn refuse(&mut self, entry: &Entry, refusal: Problem) {
        self.steps.push(Step {
            name: entry.name.clone(),
            refusal: Some(refusal),
            ..Step::default()
        });
    }

    fn warn(&mut self, warnings: impl IntoIterator<Item = Warning>) {
        for warning in warnings {
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
    }
}

fn claim<'a>(
    table: &mut dyn HintTable,
    entry: &'a Entry,
    deployed: &[&Deployment],
) -> Result<Result<Claim<'a>, Problem>, TuneError> {
    // An id that was once needed stays so, even if the server's counters have been reset.
    let mut statement = entry.statement();
    let earlier = deployed.iter().filter(|it| it.is_of(entry)).flat_map(|it| it.query_ids());
    statement.traffic.query_ids.extend(earlier.map(|id| (id, 0)));
    match table.slots(&statement, &entry.hint, Extent::EverySpelling) {
        Ok(slots) => Ok(Ok(Claim { entry, slots })),
        Err(error) => TuneError::from(error).of_statement().map(Err),
    }
}

/// Its database is left empty. What an earlier apply recorded is carried over.
fn record(claim: &Claim, (rows, deployed): (&Rows, &[&Deployment]), usages: &Usages) -> Deployment {
    let Claim { entry, slots } = claim;
    let usage = |id: i64| usages.as_ref().ok()?.get(&id).cloned();
    let row = |slot: &Slot| {
        let (key, query_id, current) = (slot.key.clone(), slot.query_id, rows.get(&slot.key));
        let ours =
            deployed.iter().filter(|it| Some(&it.hint) == current).find_map(|it| it.row(&key));
        // A row that holds our hint already comes from the printed SQL.
        let foreign = current.filter(|hints| **hints != entry.hint).cloned();
        let replaced = ours.map_or(foreign, |row| row.replaced.clone());
        let same = deployed.iter().filter(|it| it.hint == entry.hint && current == Some(&it.hint));
        let same = same.flat_map(|it| &it.rows).find(|row| row.query_id == query_id);
        let usage = same.map_or_else(|| usage(query_id), |row| row.usage.clone());
        DeployedRow { key, query_id, replaced, usage }
    };
    let counted = slots.iter().map(|slot| slot.query_id).unique().filter_map(usage);
    let (calls, total_ms) =
        counted.fold((0, 0.0), |sum, it| (sum.0 + it.calls, sum.1 + it.total_ms));
    let earlier = deployed.iter().find(|it| it.is_of(entry));
    Deployment {
        name: entry.name.clone(),
        key: entry.key.clone(),
        search_path: entry.environment.search_path().to_owned(),
        database: String::new(),
        identity: String::new(),
        hint: entry.hint.clone(),
        applied_at: earlier
            .filter(|it| it.hint == entry.hint)
            .map_or_else(now, |it| it.applied_at.clone()),
        before_ms: earlier.map_or((calls > 0).then(|| total_ms / calls as f64), |it| it.before_ms),
        rows: slots.iter().map(row).collect(),
    }
}
