//! Which settings of the application's role an apply makes, and an undo takes back.
//!
//! They have its sessions read every row. So neither is done while someone else's rows are there,
//! which would start or stop steering with ours.

use itertools::Itertools;
use planwright_model::backend::Environment;
use planwright_model::hint_table::{Need, RoleSetting, Rows, Stops};
use planwright_store::Deployment;

/// Of the rows that are as one of the records has them.
pub(super) fn keys_held<'a>(
    records: impl Iterator<Item = &'a Deployment>,
    rows: &Rows,
) -> Vec<&'a str> {
    let keys = records.flat_map(|it| it.rows.iter().map(move |row| (&row.key, &it.hint)));
    keys.filter(|(key, hint)| rows.get(*key) == Some(hint)).map(|it| it.0.as_str()).collect()
}

pub(super) fn sparing_others(mut needs: Vec<Need>, has_other_rows: bool) -> Vec<Need> {
    let is_affected = |it: &&mut Need| it.stops == Stops::Application && it.is_automatic;
    for need in needs.iter_mut().filter(is_affected).filter(|_| has_other_rows) {
        need.is_automatic = false;
        need.next = Some("this also bears on rows that planwright did not write".to_owned());
    }
    needs
}

/// For each new record: those that are made now, and those that an earlier apply made here.
pub(super) fn settings(
    needs: &[Need],
    deployed: &[&Deployment],
    environment: &Environment,
) -> Vec<RoleSetting> {
    let here = deployed.iter().filter(|it| it.database == environment.database);
    let made = needs.iter().filter(|it| it.is_automatic).flat_map(|it| &it.setting);
    here.flat_map(|it| &it.settings).chain(made).unique().cloned().collect()
}
