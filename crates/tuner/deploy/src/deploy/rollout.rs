//! Works out the rows for the lock's entries, writes them, and confirms that they take effect.

use std::collections::BTreeMap;

use itertools::Itertools;
use planwright_base::now;
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::backend::{Backend, BackendError, Environment};
use planwright_model::hint_table::{Extent, HintTable, Obstacle, RowChange, Rows, Slot, Usages};
use planwright_proof::TuneError;
use planwright_store::{Allowed, DeployedRow, Deployment, Entry, Lock, LockFile};
use serde::Serialize;

use super::intent::{Intent, lock_for_writing};
use super::refusals::{self, Claim};
use super::undo::release;
use super::{Coverage, Form, Request, Rules, table_of};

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
    changes: Vec<RowChange>,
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
        let mut entries = lock.entries_for(&environment);
        entries.retain(|entry| request.covers(&entry.name));
        let rules = Rules::among(&entries);
        let judge = |entry| match rules.refusal(entry, Form::HintTable, request.allowed) {
            None => refusals::of_proof(backend, lock, entry).map(|refusal| (entry, refusal)),
            refusal => Ok((entry, refusal)),
        };
        let entries: Vec<_> = entries.into_iter().map(judge).try_collect()?;
        let (mut table, rows) = table_of(backend)?;
        let deployed =
            lock.deployments.iter().filter(|it| it.is_on(&environment, &rows)).collect_vec();
        let (mut rollout, mut claims) = (Rollout::default(), Vec::new());
        for (entry, refusal) in entries {
            match refusal
                .map_or_else(|| claim(&mut *table, entry, &deployed, request), |it| Ok(Err(it)))?
            {
                Ok(claim) => claims.push(claim),
                Err(refusal) => rollout.refuse(entry, refusal, &deployed),
            }
        }
        let mut wanted = BTreeMap::new();
        for claim in &claims {
            if let Some(refusal) = refusals::of_rows(claim, &claims, (&rows, &deployed), request) {
                rollout.refuse(claim.entry, refusal, &deployed);
                continue;
            }
            let (statement, ids) =
                (claim.entry.statement(), claim.slots.iter().map(|it| it.query_id).collect_vec());
            let usages = table.usages(&statement, &ids)?;
            let step_row = |slot: &Slot| {
                let (from, to) = (rows.get(&slot.key).cloned(), Some(claim.entry.hint.clone()));
                let change = RowChange { key: slot.key.clone(), from, to };
                let is_new = change.from != change.to
                    && wanted.insert(slot.key.clone(), change.clone()).is_none();
                let (query_id, style) = (slot.query_id.to_string(), slot.spelling.style.clone());
                StepRow { query_id, style, sql: is_new.then(|| table.script(&change)) }
            };
            let step_rows = claim.slots.iter().unique_by(|slot| &slot.key).map(step_row).collect();
            let coverage =
                Coverage::of(&statement, &usages, &ids).filter(|_| !table.is_keyed_on_text());
            let own = claim.entry.public_warnings(true).into_iter();
            let own = own.filter(|it| it.code != WarningCode::HintTableOverrides);
            let warnings = own.chain(coverage.and_then(Coverage::warning)).collect();
            let name = claim.entry.name.clone();
            rollout.steps.push(Step { name, refusal: None, rows: step_rows, coverage, warnings });
            if let Err(problem) = &usages {
                let message = problem.clone().at("calls cannot be counted").to_string();
                rollout.warnings.push(Warning::new(WarningCode::NoStatistics, message));
            }
            let record =
                record(claim, (&rows, &deployed), &usages, (&environment, request.allowed));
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
        rollout.warnings.dedup();
        for obstacle in table.obstacles(&keys)? {
            rollout.warnings.push(match obstacle {
                Obstacle::NotRead(why) => Warning::new(WarningCode::HintTableOff, why.to_string()),
                Obstacle::Possible(warning) => warning,
            });
        }
        rollout.steps.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(rollout)
    }

    /// Plans and writes. If it fails, the table and the lock are as they were, or the error says
    /// otherwise.
    pub fn apply(
        backend: &mut dyn Backend,
        file: &LockFile,
        request: &Request,
    ) -> Result<Rollout, TuneError> {
        let (_held, lock) = lock_for_writing(backend, file)?;
        let rollout = Rollout::plan(backend, &lock, request)?;
        if !rollout.new.is_empty() {
            rollout.write(&mut *table_of(backend)?.0, file)?;
        }
        Ok(rollout)
    }

    fn write(&self, table: &mut dyn HintTable, file: &LockFile) -> Result<(), TuneError> {
        let new = self.new.iter().map(|it| it.0.clone()).collect_vec();
        let intent = Intent::write((table, file), &new, &self.changes)?;
        let unconfirmed = |error: BackendError| {
            let cause = format!("the rows are written, but not confirmed ({error})");
            let next = "run this command again, or export --undo --apply";
            BackendError::Unavailable(Problem::new(cause, next))
        };
        let Some(problem) = self.first_unsteered(table).map_err(unconfirmed)? else {
            return intent.settle(&self.old, &new);
        };
        table
            .write(&self.changes.iter().map(RowChange::inverse).collect_vec())
            .map_err(unconfirmed)?;
        intent.withdraw()?;
        Err(BackendError::Obstructed(match self.old.iter().any(|record| record.pending) {
            false => problem.at("the rows were taken out again"),
            true => Problem::new(problem.cause, "take them out with export --undo --apply")
                .at("any rows of the run that was cut short are still there"),
        })
        .into())
    }

    fn first_unsteered(&self, table: &mut dyn HintTable) -> Result<Option<Problem>, BackendError> {
        for (record, slots) in &self.new {
            for Slot { spelling, .. } in slots {
                let (name, style) = (&record.name, &spelling.style);
                let cause = format!("{name} ({style}) did not get its plan from the table");
                let next = "deploy it as a comment, with export --as sql";
                match table.steers(spelling, &record.hint) {
                    Ok(true) => {}
                    Ok(false) => return Ok(Some(Problem::new(cause, next))),
                    Err(error) => return Ok(Some(error.of_statement()?.at(cause))),
                }
            }
        }
        Ok(None)
    }

    fn refuse(&mut self, entry: &Entry, refusal: Problem, deployed: &[&Deployment]) {
        let kept = deployed.iter().any(|record| record.is_of(entry)).then(|| {
            let message = "the rows of an earlier apply stay in the table; --undo takes them out";
            Warning::new(WarningCode::RecordKept, message)
        });
        let (name, warnings) = (entry.name.clone(), Vec::from_iter(kept));
        self.steps.push(Step { name, refusal: Some(refusal), warnings, ..Step::default() });
    }
}

fn claim<'a>(
    table: &mut dyn HintTable,
    entry: &'a Entry,
    deployed: &[&Deployment],
    request: &Request,
) -> Result<Result<Claim<'a>, Problem>, TuneError> {
    if let Some(refusal) = refusals::of_text_key(entry).filter(|_| table.is_keyed_on_text()) {
        return Ok(Err(refusal));
    }
    let other_tables = table.other_tables(&entry.sql, &entry.tables)?;
    if let Some(refusal) = refusals::reaching(&other_tables).filter(|_| !request.allow_other_tables)
    {
        return Ok(Err(refusal));
    }
    let extent =
        if request.allowed.unjudged { Extent::EveryListLength } else { Extent::EveryBinding };
    // An id that was once needed stays so, even if the server's counters have been reset.
    let mut statement = entry.statement();
    let earlier = deployed.iter().filter(|it| it.is_of(entry)).flat_map(|it| it.query_ids());
    statement.traffic.query_ids.extend(earlier.map(|id| (id, 0)));
    match table.slots(&statement, &entry.hint, extent) {
        Ok(slots) => Ok(Ok(Claim { entry, slots, other_tables })),
        Err(error) => Ok(Err(error.of_statement()?)),
    }
}

/// What an earlier apply recorded is carried over.
fn record(
    claim: &Claim,
    (rows, deployed): (&Rows, &[&Deployment]),
    usages: &Usages,
    (environment, allowed): (&Environment, Allowed),
) -> Deployment {
    let Claim { entry, slots, other_tables } = claim;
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
    let earlier = deployed.iter().filter(|it| it.is_of(entry)).min_by_key(|it| it.pending);
    Deployment {
        name: entry.name.clone(),
        key: entry.key.clone(),
        search_path: entry.environment.search_path().to_owned(),
        database: environment.database.clone(),
        identity: environment.identity.clone(),
        hint: entry.hint.clone(),
        applied_at: earlier
            .filter(|it| it.hint == entry.hint)
            .map_or_else(now, |it| it.applied_at.clone()),
        before_ms: earlier.map_or((calls > 0).then(|| total_ms / calls as f64), |it| it.before_ms),
        pending: false,
        other_tables: other_tables.clone(),
        allowed,
        rows: slots.iter().map(row).collect(),
    }
}
