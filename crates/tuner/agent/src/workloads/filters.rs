//! Filters that a real row passes.
//!
//! Those on one table all come from the same row, so columns that move together are filtered
//! together, as applications do and planners misjudge.

use itertools::Itertools;
use planwright_model::catalog::{ColumnSchema, TypeFamily};
use rand::Rng;
use rand::seq::IndexedRandom;

const MAX_VALUE_BYTES: usize = 48;
/// In a table this small, even a unique value leaves a fair share of the rows.
const SMALL_TABLE: usize = 100;
const LIST_CHANCE: f64 = 0.15;

/// What follows the column in a condition that `value` passes. `seen` has its values in other rows.
pub(super) fn filter(
    column: &ColumnSchema,
    value: &str,
    seen: &[&str],
    rng: &mut impl Rng,
) -> Option<String> {
    let is_plain =
        |value: &&str| value.len() <= MAX_VALUE_BYTES && !value.contains(char::is_control);
    let written = |value| literal(column, value);
    let distinct = seen.iter().copied().unique().collect_vec();
    let repeats = 4 * distinct.len() <= seen.len();
    match column.family {
        _ if !is_plain(&value) => None,
        TypeFamily::Number | TypeFamily::Time if !repeats || distinct.len() > SMALL_TABLE => {
            Some(format!("{} {}", if rng.random() { "<=" } else { ">=" }, written(value)))
        }
        TypeFamily::Other => None,
        _ if !repeats && seen.len() > SMALL_TABLE => None,
        _ if distinct.len() > 3 && rng.random_bool(LIST_CHANCE) => {
            let others = distinct.choose_multiple(rng, 2).copied().filter(is_plain);
            Some(format!("IN ({})", others.chain([value]).sorted().dedup().map(written).join(", ")))
        }
        _ => Some(format!("= {}", written(value))),
    }
}

pub(super) fn literal(column: &ColumnSchema, value: &str) -> String {
    let digits = value.strip_prefix('-').unwrap_or(value).replacen('.', "", 1);
    let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    match column.family {
        TypeFamily::Number if is_number => value.to_owned(),
        _ => format!("'{}'", value.replace('\'', "''")),
    }
}
