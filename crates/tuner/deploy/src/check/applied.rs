//! Whether the hint table still gives each statement its plan, and what the application got from it.

use itertools::Itertools;
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::backend::{Backend, BackendError};
use planwright_model::hint_table::{Extent, HintTable, Obstacle, Rows, Slot};
use planwright_proof::TuneError;
use planwright_proof::staleness::RETUNE;
use planwright_store::{Allowed, Deployment, Entry, Lock};

use super::{Checked, Standing, UNDO};
use crate::deploy::{Coverage, has_one_sample, reaching};

const REAPPLY: &str = "run export --as hint-table --apply";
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
    let environment = backend.environment().clone();
    let Some(mut table) = backend.hint_table() else { return Ok(all) };
    let rows = table.rows()?;
    // A row and a record with a rewrite's key are those of the statement's steering.
    let steering = entries.iter().zip(&mut all).filter(|(entry, _)| entry.rewrite.is_none());
    for (entry, (checked, allowed)) in steering {
        // A database that was restored at the same address has other query ids.
        let records =
            lock.deployments.iter().filter(|it| it.is_of(entry) && it.may_be_on(&environment));
        let record = records.max_by_key(|it| {
            (it.has_identity_of(&environment), it.database == environment.database, it.pending)
        });
        if let Some(record) = record {
            // A plan with one sample was only ever applied with the user's consent, which format 2
            // did not record.
            *allowed = record.allowed.or(Allowed { unjudged: has_one_sample(entry), ..*allowed });
        }
        let looked = match &rows {
            Ok(rows) if record.is_some() || !rows.is_empty() => {
                at_rows(&mut *table, rows, entry, record, checked)
            }
            Ok(_) => Ok(()),
            Err(problem) => {
                checked.find(Standing::NotApplied, record.map(|_| problem.clone()));
                Ok(())
            }
        };
        if let Err(error) = looked {
            checked
                .find(Standing::Unchecked, [error.of_statement()?.at("its rows were not checked")]);
        }
    }
    Ok(all)
}

fn at_rows(
    table: &mut dyn HintTable,
    rows: &Rows,
    entry: &Entry,
    record: Option<&Deployment>,
    checked: &mut Checked,
) -> Result<(), BackendError> {
    let slot = slot_as_written(table, entry)?;
    let recorded = record.iter().flat_map(|it| &it.rows).map(|row| row.key.as_str());
    let keys = recorded.chain(slot.as_ref().map(|it| it.key.as_str())).unique().collect_vec();
    let held = keys.iter().filter_map(|&key| rows.get(key)).collect_vec();
    if record.is_none() && held.is_empty() {
        return Ok(());
    }
    checked.in_hint_table = held.contains(&&entry.hint);
    if checked.in_hint_table || record.is_some_and(|it| held.contains(&&it.hint)) {
        let mut tables = table.other_tables(&entry.sql, &entry.tables)?;
        tables.retain(|name| record.is_none_or(|it| !it.other_tables.contains(name)));
        let next = format!("{UNDO}; if no such statement is sent, {REAPPLY} --allow-other-tables");
        checked.find(Standing::Refused, reaching(&tables).map(|it| Problem::new(it.cause, next)));
    }
    let mut not_applied =
        |cause: &str, next: &str| checked.report(Standing::NotApplied, cause, next);
    if record.is_some_and(|it| it.pending) {
        let cause = "an apply or an undo was cut short, or is still running";
        not_applied(cause, &format!("{REAPPLY}, or {UNDO}"));
    } else if record.is_some_and(|it| it.hint != entry.hint && held.contains(&&it.hint)) {
        not_applied("the hint table holds an earlier plan", REAPPLY);
    } else if let Some(other) = held.iter().find(|hints| ***hints != entry.hint) {
        let cause = format!("a row that is not ours steers it with {other}");
        not_applied(&cause, &format!("{REAPPLY} --overwrite"));
    } else if record.zip(slot.as_ref()).is_some_and(|(it, slot)| it.row(&slot.key).is_none()) {
        let cause = "its query id has changed, as it does when a table is made anew";
        not_applied(cause, "run check --race, then export --as hint-table --apply");
    } else if held.len() < keys.len() {
        let (gone, all) = (keys.len() - held.len(), keys.len());
        not_applied(&format!("{gone} of its {all} rows are gone from the hint table"), REAPPLY);
    } else if let Some(slot) = &slot
        && !table.steers(&slot.spelling, &entry.hint)?
    {
        let cause = "the statement does not get the plan from its row";
        not_applied(cause, "look for a row that comes first");
    }
    for obstacle in table.obstacles(&keys)? {
        match obstacle {
            Obstacle::NotRead(problem) => checked.find(Standing::NotApplied, [problem]),
            Obstacle::Possible(warning) => checked.warnings.push(warning),
        }
    }
    record.map_or(Ok(()), |record| at_calls(table, entry, record, checked))
}

/// `None` if the statement cannot be planned, which is a finding of its own.
fn slot_as_written(table: &mut dyn HintTable, entry: &Entry) -> Result<Option<Slot>, BackendError> {
    if entry.missing_values.is_some() {
        return Ok(None);
    }
    match table.slots(&entry.statement(), &entry.hint, Extent::AsWritten) {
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
        let next = format!("{REAPPLY}; if that covers none either, deploy the hint as a comment");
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
    // Our own runs of the winner pull the earlier mean down.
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
