//! Works out the rows for the lock's entries.

use std::collections::BTreeMap;

use itertools::Itertools;
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::backend::Backend;
use planwright_model::hint_table::{Extent, HintTable, Need, RowChange, Rows, Slot, Stops};
use planwright_proof::TuneError;
use planwright_store::{Deployment, Entry, Lock};
use serde::Serialize;

use super::record::record;
use super::refusals::{self, Claim};
use super::rules::worded_for;
use super::undo::release;
use super::{Coverage, Form, Request, Rules, deployed, open, setup, table_of};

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
    /// What the server lacks. An apply has seen to those that are automatic, unless it `is_stopped`.
    pub needs: Vec<Need>,
    /// Whether a need kept it from going on. The steps are then only the refusals found so far.
    pub is_stopped: bool,
    /// SQL that comes before the rows.
    pub opening: Option<String>,
    pub(super) changes: Vec<RowChange>,
    /// The records that go, and those that come with their slots.
    pub(super) old: Vec<Deployment>,
    pub(super) new: Vec<(Deployment, Vec<Slot>)>,
}

/// The entries that did not get their plans from their rows, by key.
pub(super) type Unconfirmed = BTreeMap<String, Problem>;

impl Rollout {
    /// Writes nothing.
    pub fn plan(
        backend: &mut dyn Backend,
        lock: &Lock,
        request: &Request,
    ) -> Result<Rollout, TuneError> {
        match Rollout::stopped(backend, lock, request, Stops::Reading)? {
            Some(stopped) => Ok(stopped),
            None => Rollout::without(&Unconfirmed::new(), backend, lock, request),
        }
    }

    /// Present if the rules refuse every entry, or only someone else can meet a need up to `stage`.
    pub(super) fn stopped(
        backend: &mut dyn Backend,
        lock: &Lock,
        request: &Request,
        stage: Stops,
    ) -> Result<Option<Rollout>, TuneError> {
        let (environment, mut rollout) = (backend.environment().clone(), Rollout::default());
        let deployed = deployed(lock, (&environment, request.destination), &Rows::new());
        let entries = by_rules(backend, lock, request);
        if entries.iter().any(|(_, refusal)| refusal.is_none()) {
            rollout.needs = open(backend, request.destination)?.needs()?;
            rollout.is_stopped =
                rollout.needs.iter().any(|it| it.stops <= stage && !it.is_automatic);
            if !rollout.is_stopped {
                return Ok(None);
            }
        }
        for (entry, refusal) in entries {
            refusal.into_iter().for_each(|refusal| rollout.refuse(entry, refusal, &deployed));
        }
        Ok(Some(rollout))
    }

    pub(super) fn without(
        unconfirmed: &Unconfirmed,
        backend: &mut dyn Backend,
        lock: &Lock,
        request: &Request,
    ) -> Result<Rollout, TuneError> {
        let environment = backend.environment().clone();
        let mut entries = by_rules(backend, lock, request);
        for (entry, refusal) in entries.iter_mut().filter(|it| it.1.is_none()) {
            *refusal = match unconfirmed.get(&entry.key) {
                Some(problem) => Some(problem.clone()),
                None => refusals::of_proof(backend, lock, entry)?,
            };
        }
        let needs = open(backend, request.destination)?.needs()?;
        let exists = needs.iter().all(|it| it.stops != Stops::Reading);
        let (mut table, rows) = match exists {
            true => table_of(backend, request.destination)?,
            false => (open(backend, request.destination)?, Rows::new()),
        };
        let deployed = deployed(lock, (&environment, request.destination), &rows);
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
                let (from, to) =
                    (rows.get(&slot.key).cloned(), Some(claim.entry.row_text().clone()));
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
            // What the server lacks is said once, as it is now.
            let outdated = [WarningCode::HintTableOverrides, WarningCode::HintsNotEnabled];
            let own = own.filter(|it| !outdated.contains(&it.code));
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
        if exists {
            rollout.warnings.extend(table.obstacles(&keys)?);
        }
        let adds_rows = rollout.changes.iter().any(|change| change.from.is_none());
        rollout.opening = table.opening_and_closing().filter(|_| adds_rows).map(|[it, _]| it);
        if !rollout.new.is_empty() {
            let new = rollout.new.iter().map(|it| &it.0);
            let own = setup::keys_held(deployed.iter().copied().chain(new), &rows);
            let has_others = exists && table.has_rows_besides(&own)?;
            rollout.needs = setup::sparing_others(needs, has_others);
            let settings = setup::settings(&rollout.needs, &deployed, &environment);
            rollout.new.iter_mut().for_each(|it| it.0.settings.clone_from(&settings));
        }
        rollout.steps.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(rollout)
    }

    fn refuse(&mut self, entry: &Entry, refusal: Problem, deployed: &[&Deployment]) {
        let kept = deployed.iter().any(|record| record.is_of(entry)).then(|| {
            let message = "the rows of an earlier apply stay; --undo takes them out";
            Warning::new(WarningCode::RecordKept, message)
        });
        let (name, warnings) = (entry.name.clone(), Vec::from_iter(kept));
        self.steps.push(Step {
            name,
            refusal: Some(worded_for(entry, refusal)),
            warnings,
            ..Step::default()
        });
    }
}

/// The entries that are asked for, each with the rules' refusal.
fn by_rules<'a>(
    backend: &dyn Backend,
    lock: &'a Lock,
    request: &Request,
) -> Vec<(&'a Entry, Option<Problem>)> {
    let mut entries = lock.entries_for(backend.environment());
    entries.retain(|entry| request.covers(&entry.name));
    let (rules, form) = (Rules::among(&entries), Form::of(request.destination));
    entries.into_iter().map(|it| (it, rules.refusal(it, form, request.allowed))).collect()
}

fn claim<'a>(
    table: &mut dyn HintTable,
    entry: &'a Entry,
    deployed: &[&Deployment],
    request: &Request,
) -> Result<Result<Claim<'a>, Problem>, TuneError> {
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
    let slots = match table.slots(&statement, entry.row_text(), extent) {
        Ok(slots) => slots,
        Err(error) => return Ok(Err(error.of_statement()?)),
    };
    let refusal = table.is_keyed_on_text().then(|| refusals::of_text_keys(entry, &slots));
    Ok(refusal.flatten().map_or(Ok(Claim { entry, slots, other_tables }), Err))
}
