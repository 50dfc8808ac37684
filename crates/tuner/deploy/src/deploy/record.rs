//! Makes the lock's record of an entry's rows.

use itertools::Itertools;
use planwright_base::now;
use planwright_model::backend::Environment;
use planwright_model::hint_table::{Rows, Slot, Usages};
use planwright_store::{Allowed, DeployedRow, Deployment};

use super::refusals::Claim;

/// What an earlier apply recorded is carried over.
pub(super) fn record(
    claim: &Claim,
    (rows, deployed): (&Rows, &[&Deployment]),
    usages: &Usages,
    (environment, allowed): (&Environment, Allowed),
) -> Deployment {
    let Claim { entry, slots, other_tables } = claim;
    let hint = entry.row_text();
    let usage = |id: i64| usages.as_ref().ok()?.get(&id).cloned();
    let row = |slot: &Slot| {
        let (key, query_id, current) = (slot.key.clone(), slot.query_id, rows.get(&slot.key));
        let ours =
            deployed.iter().filter(|it| Some(&it.hint) == current).find_map(|it| it.row(&key));
        // A row that holds our hint already comes from the printed SQL.
        let foreign = current.filter(|hints| *hints != hint).cloned();
        let replaced = ours.map_or(foreign, |row| row.replaced.clone());
        let same = deployed.iter().filter(|it| it.hint == *hint && current == Some(&it.hint));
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
        destination: entry.destination(),
        hint: hint.clone(),
        applied_at: earlier
            .filter(|it| it.hint == *hint)
            .map_or_else(now, |it| it.applied_at.clone()),
        before_ms: earlier.map_or((calls > 0).then(|| total_ms / calls as f64), |it| it.before_ms),
        pending: false,
        other_tables: other_tables.clone(),
        allowed,
        settings: Vec::new(),
        rows: slots.iter().map(row).collect(),
    }
}
