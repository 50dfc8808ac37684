//! Whether the hint table still gives each statement its plan, and what the application got from it.

use itertools::Itertools;
use planwright_plan::backend::{Backend, BackendError};
use planwright_plan::hint_table::{Extent, HintTable, Obstacle, Rows};
use planwright_plan::problem::{Problem, Warning, WarningCode};
use planwright_store::{Deployment, Entry, Lock};

use super::{Checked, Standing};
use crate::TuneError;
use crate::deploy::Coverage;
use crate::staleness::RETUNE;

const REAPPLY: &str = "run export --as hint-table --apply";
/// Fewer calls say little about a mean.
const LEAST_CALLS: u64 = 10;
/// The mean has regressed if it is this multiple of the earlier one, and this much more.
const REGRESSION: (f64, f64) = (1.1, 0.5);

/// One for each entry, with its status still open.
pub(super) fn look(
    backend: &mut dyn Backend,
    lock: &Lock,
    entries: &[&Entry],
) -> Result<Vec<Checked>, TuneError> {
    let mut all = entries
        .iter()
        .map(|it| Checked { name: it.name.clone(), ..Checked::default() })
        .collect_vec();
    let environment = backend.environment().clone();
    let Some(mut table) = backend.hint_table() else { return Ok(all) };
    let rows = table.rows()?;
    for (entry, checked) in entries.iter().zip(&mut all) {
        // A database that was restored at the same address has other query ids.
        let records =
            lock.deployments.iter().filter(|it| it.is_of(entry) && it.may_be_on(&environment));
        let record = records.max_by_key(|it| {
            (it.has_identity_of(&environment), it.database == environment.database)
        });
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
        // A statement that cannot be planned is found stale for that.
        looked.or_else(|error| TuneError::from(error).of_statement().map(drop))?;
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
    let Some(slot) =
        table.slots(&entry.statement(), &entry.hint, Extent::AsWritten)?.into_iter().next()
    else {
        return Ok(());
    };
    let recorded = record.iter().flat_map(|it| &it.rows).map(|row| row.key.as_str());
    let keys = recorded.chain([slot.key.as_str()]).unique().collect_vec();
    let held = keys.iter().filter_map(|&key| rows.get(key)).collect_vec();
    if record.is_none() && held.is_empty() {
        return Ok(());
    }
    checked.in_hint_table = held.contains(&&entry.hint);
    let problem = if record.is_some_and(|it| it.hint != entry.hint && held.contains(&&it.hint)) {
        Some(Problem::new("the hint table holds an earlier plan", REAPPLY))
    } else if let Some(other) = held.iter().find(|hints| ***hints != entry.hint) {
        Some(Problem::new(
            format!("a row that is not ours steers it with {other}"),
            format!("{REAPPLY} --overwrite"),
        ))
    } else if record.is_some_and(|it| it.row(&slot.key).is_none()) {
        Some(Problem::new(
            "its query id has changed, as it does when a table is made anew",
            "run check --race, then export --as hint-table --apply",
        ))
    } else if held.len() < keys.len() {
        let cause = format!(
            "{} of its {} rows are gone from the hint table",
            keys.len() - held.len(),
            keys.len()
        );
        Some(Problem::new(cause, REAPPLY))
    } else if !table.steers(&slot.spelling, &entry.hint)? {
        Some(Problem::new(
            "the statement does not get the plan from its row",
            "look for a row that comes first",
        ))
    } else {
        None
    };
    checked.find(Standing::NotApplied, problem);
    for obstacle in table.obstacles(&keys)? {
        match obstacle {
            Obstacle::NotRead(problem) => checked.find(Standing::NotApplied, [problem]),
            Obstacle::Possible(warning) => checked.warnings.push(warning),
        }
    }
    record.map_or(Ok(()), |record| at_calls(table, entry, record, checked))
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
    checked.coverage =
        Coverage::of(&statement, &usages, &ids).filter(|_| !table.is_keyed_on_text());
    checked.warnings.extend(checked.coverage.and_then(Coverage::warning));
    if checked.coverage.is_some_and(|it| it.covered == 0 && it.calls >= LEAST_CALLS) {
        let next = format!("{REAPPLY}; if that covers none either, deploy the hint as a comment");
        checked.find(
            Standing::NotApplied,
            [Problem::new("none of its calls has the query id of a row", next)],
        );
    }
    let usages = match usages {
        Ok(usages) => usages,
        Err(problem) => {
            checked.warnings.push(Warning::new(
                WarningCode::NoStatistics,
                problem.at("times cannot be compared").to_string(),
            ));
            return Ok(());
        }
    };
    let rows = record.rows.iter().unique_by(|row| row.query_id);
    let since = rows.filter_map(|row| Some(usages.get(&row.query_id)?.after(row.usage.as_ref())));
    let (calls, total_ms) = since.fold((0, 0.0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    (checked.calls_since, checked.since_ms) =
        (Some(calls), (calls > 0).then(|| total_ms / calls as f64));
    // Our own runs of the winner pull the earlier mean down.
    let floor_ms = if table.counts_own_runs() { entry.evidence.default_ms } else { 0.0 };
    if table.counts_own_runs() {
        let message = "the means include planwright's own runs; GRANT SET ON PARAMETER \
                       pg_stat_statements.track to its user leaves them out";
        checked.warnings.push(Warning::new(WarningCode::OwnRunsCounted, message));
    }
    if let Some((before, since)) = record.before_ms.map(|it| it.max(floor_ms)).zip(checked.since_ms)
        && calls >= LEAST_CALLS
        && since > (REGRESSION.0 * before).max(before + REGRESSION.1)
    {
        let cause = format!(
            "its {calls} calls since the apply took {since:.2} ms on average, against {before:.2} ms before"
        );
        checked.find(
            Standing::Regressed,
            [Problem::new(cause, format!("capture its values anew; {RETUNE}"))],
        );
    }
    Ok(())
}
