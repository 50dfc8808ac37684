//! Whether the hint table or the stash still gives each statement its plan, and what the application got from it.

use itertools::Itertools;
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::backend::{Backend, BackendError};
use planwright_model::hint_table::{Destination, Extent, HintTable, Rows, Slot, Stops};
use planwright_proof::TuneError;
use planwright_proof::staleness::RETUNE;
use planwright_store::{Allowed, Deployment, Entry, Lock};

use super::{Checked, Standing, undo};
use crate::deploy::{Coverage, has_one_sample, open, reaching};

/// Fewer calls say little about a mean.
const MIN_CALLS: u64 = 10;
/// The mean has regressed if it is this multiple of the earlier one, and this much more.
const REGRESSION_FACTOR: f64 = 1.1;
const REGRESSION_MS: f64 = 0.5;

/// One for each entry, with its status still open, and with what its apply was allowed.
pub(super) fn look(
    backend: &mut dyn Backend,
    lock: &Lock,
    entries: &[&Entry],
) -> Result<Vec<(Checked, Allowed)>, TuneError> {
    let mut all = entries.iter().map(|it| (Checked::of(it), Allowed::default())).collect_vec();
    if backend.hint_table().is_some() {
        for destination in Destination::ALL {
            // A row and a record with a rewrite's key are those of the statement's steering.
            let is_steering = |it: &Entry| it.rewrite.is_none() && it.destination() == destination;
            let own = entries.iter().copied().zip(&mut all).filter(|it| is_steering(it.0));
            look_in(backend, (lock, destination), own.collect())?;
        }
    }
    Ok(all)
}

fn look_in(
    backend: &mut dyn Backend,
    (lock, destination): (&Lock, Destination),
    entries: Vec<(&Entry, &mut (Checked, Allowed))>,
) -> Result<(), BackendError> {
    if entries.is_empty() {
        return Ok(());
    }
    let environment = backend.environment().clone();
    let mut table = open(backend, destination)?;
    let rows = table.rows();
    for (entry, (checked, allowed)) in entries {
        // A database that was restored at the same address has other query ids.
        let records = lock.deployments.iter().filter(|it| {
            it.is_of(entry) && it.destination == destination && it.may_be_on(&environment)
        });
        let record = records.max_by_key(|it| {
            (it.has_identity_of(&environment), it.database == environment.database, it.pending)
        });
        if let Some(record) = record {
            // A plan with one sample was only ever applied with the user's consent, which format 2
            // did not record.
            *allowed = record.allowed.or(Allowed { unjudged: has_one_sample(entry), ..*allowed });
        }
        let looked = match &rows {
            Ok(Ok(rows)) if record.is_some() || !rows.is_empty() => {
                at_rows(&mut *table, rows, entry, record, checked)
            }
            Ok(Ok(_)) => Ok(()),
            Err(error) if record.is_some() => Err(error.clone()),
            Err(error) => error.clone().of_statement().map(drop),
            Ok(Err(problem)) => {
                checked.find(Standing::NotApplied, record.map(|_| problem.clone()));
                Ok(())
            }
        };
        if let Err(error) = looked {
            checked
                .find(Standing::Unchecked, [error.of_statement()?.at("its rows were not checked")]);
        }
    }
    Ok(())
}

fn reapply(entry: &Entry) -> String {
    format!("run {} --apply", entry.destination().export())
}

fn at_rows(
    table: &mut dyn HintTable,
    rows: &Rows,
    entry: &Entry,
    record: Option<&Deployment>,
    checked: &mut Checked,
) -> Result<(), BackendError> {
    let (destination, hint) = (entry.destination(), entry.row_text());
    let (undo, reapply, noun) = (undo(destination), reapply(entry), destination.noun());
    let slot = slot_as_written(table, entry)?;
    let recorded = record.iter().flat_map(|it| &it.rows).map(|row| row.key.as_str());
    let keys = recorded.chain(slot.as_ref().map(|it| it.key.as_str())).unique().collect_vec();
    let held = keys.iter().filter_map(|&key| rows.get(key)).collect_vec();
    if record.is_none() && held.is_empty() {
        return Ok(());
    }
    if held.contains(&hint) {
        checked.note_row_in(destination);
    }
    if checked.is_deployed() || record.is_some_and(|it| held.contains(&&it.hint)) {
        let mut tables = table.other_tables(&entry.sql, &entry.tables)?;
        tables.retain(|name| record.is_none_or(|it| !it.other_tables.contains(name)));
        let next = format!("{undo}; if no such statement is sent, {reapply} --allow-other-tables");
        checked.find(Standing::Refused, reaching(&tables).map(|it| Problem::new(it.cause, next)));
    }
    let mut not_applied =
        |cause: &str, next: &str| checked.report(Standing::NotApplied, cause, next);
    if record.is_some_and(|it| it.pending) {
        let cause = "an apply or an undo was cut short, or is still running";
        not_applied(cause, &format!("{reapply}, or {undo}"));
    } else if record.is_some_and(|it| it.hint != *hint && held.contains(&&it.hint)) {
        not_applied(&format!("{noun} holds an earlier plan"), &reapply);
    } else if let Some(other) = held.iter().find(|hints| **hints != hint) {
        let cause = format!("a row that is not ours steers it with {other}");
        not_applied(&cause, &format!("{reapply} --overwrite"));
    } else if record.zip(slot.as_ref()).is_some_and(|(it, slot)| it.row(&slot.key).is_none()) {
        let cause = match destination {
            Destination::HintTable => {
                "its query id has changed, as it does when a table is made anew"
            }
            Destination::Stash => "its query id has changed, or the role reads another stash now",
        };
        not_applied(cause, &format!("run check --race, then {} --apply", destination.export()));
    } else if held.len() < keys.len() {
        let (gone, all) = (keys.len() - held.len(), keys.len());
        not_applied(&format!("{gone} of its {all} rows are gone from {noun}"), &reapply);
    } else if let Some(slot) = &slot
        && !table.steers(&slot.spelling, hint)?
    {
        let cause = "the statement does not get the plan from its row";
        not_applied(cause, "look for a row that comes first");
    }
    let unread = table.needs()?.into_iter().filter(|it| it.stops == Stops::Application);
    checked.find(Standing::NotApplied, unread.map(|it| it.problem()));
    checked.warnings.extend(table.obstacles(&keys)?);
    record.map_or(Ok(()), |record| at_calls(table, entry, record, checked))
}

/// `None` if the statement cannot be planned, which is a finding of its own.
fn slot_as_written(table: &mut dyn HintTable, entry: &Entry) -> Result<Option<Slot>, BackendError> {
    if entry.missing_values.is_some() {
        return Ok(None);
    }
    match table.slots(&entry.statement(), entry.row_text(), Extent::AsWritten) {
        Ok(slots) => Ok(slots.into_iter().next()),
        Err(error) => error.of_statement().map(|_| None),
    }
}

fn at_calls(
    table: &mut dyn HintTable,
    entry: &Entry,
    record: &Deployment,
    checked: &mut Checked,
) -> Result<(), BackendError> {
    let (statement, ids) = (entry.statement(), record.query_ids());
    let usages = table.usages(&statement, &ids)?;
    checked.before_ms = record.before_ms;
    // A text without its literals cannot be matched with the statement's other ids.
    let is_known = !table.is_keyed_on_text() && entry.missing_values.is_none();
    checked.coverage = Coverage::of(&statement, &usages, &ids).filter(|_| is_known);
    checked.warnings.extend(checked.coverage.and_then(Coverage::warning));
    if checked.coverage.is_some_and(|it| it.covered == 0 && it.calls >= MIN_CALLS) {
        let next = format!("{}; if that covers none either, see export --as sql", reapply(entry));
        checked.report(Standing::NotApplied, "none of its calls has the query id of a row", &next);
    }
    let usages = match usages {
        Ok(usages) => usages,
        Err(problem) => {
            let message = problem.at("times cannot be compared").to_string();
            checked.warnings.push(Warning::new(WarningCode::NoStatistics, message));
            return Ok(());
        }
    };
    let rows = record.rows.iter().unique_by(|row| row.query_id);
    let since = rows.filter_map(|row| Some(usages.get(&row.query_id)?.after(row.usage.as_ref())));
    let (calls, total_ms) = since.fold((0, 0.0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    (checked.calls_since, checked.since_ms) =
        (Some(calls), (calls > 0).then(|| total_ms / calls as f64));
    // Our own planning distorts the means.
    let own_runs = table.own_runs_warning();
    let floor_ms = if own_runs.is_some() { entry.evidence.default_ms } else { 0.0 };
    checked.warnings.extend(own_runs);
    if let Some((before, since)) = record.before_ms.map(|it| it.max(floor_ms)).zip(checked.since_ms)
        && calls >= MIN_CALLS
        && since > (REGRESSION_FACTOR * before).max(before + REGRESSION_MS)
    {
        let cause = format!(
            "its {calls} calls since the apply took {since:.2} ms on average, against {before:.2} ms before"
        );
        checked.report(Standing::Regressed, &cause, &format!("capture its values anew; {RETUNE}"));
    }
    Ok(())
}
