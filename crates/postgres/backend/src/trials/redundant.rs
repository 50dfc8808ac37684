//! Finds the existing indexes whose work a new one does.
//!
//! One is redundant if its keys start the new one's, compared and ordered alike, for the same rows,
//! and the new one has its included columns too. An index that has a further job is never named.

use planwright_model::backend::BackendError;
use planwright_model::change::Change;
use serde_json::json;

use super::arm::qualified;
use crate::analysis::Only;
use crate::link::{Link, NO_JIT};
use crate::survey::BUILT_INS_ONLY;

/// Their names, with the schema. `index` is one of the trials that are `built`.
pub(super) fn makes_redundant(
    link: &mut Link,
    built: &[Change],
    index: &Change,
) -> Result<Vec<String>, BackendError> {
    let Some(name) = qualified(index) else { return Ok(Vec::new()) };
    let trials = json!(Vec::from_iter(built.iter().filter_map(qualified))).to_string();
    let setup = format!("{BUILT_INS_ONLY}; {NO_JIT}");
    let found: Vec<Only<String>> =
        link.select(&setup, include_str!("redundant.sql"), &[name, trials])?;
    Ok(found.into_iter().map(|it| it.value).collect())
}
