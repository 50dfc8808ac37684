//! The commands that would probably mend an estimate. They are only ever printed.

use itertools::Itertools;
use planwright_base::short_hash;

use super::statistics::{Column, TableStatistics};
use crate::analysis::catalog::Table;
use crate::analysis::explain::expression::Expression;

/// The most that one statistics object takes.
const MAX_COLUMNS: usize = 8;

pub fn for_filters(
    table: &Table,
    statistics: &TableStatistics,
    filters: &[Expression],
) -> Option<String> {
    let tested = filters.iter().map(|term| term.tested()).filter(|it| !it.references().is_empty());
    let subjects = tested.unique_by(|it| subject(*it)).take(MAX_COLUMNS).collect_vec();
    match subjects[..] {
        [] | [_] if statistics.is_stale => Some(analyze(table)),
        [] => None,
        [only] if only.column().is_some() => Some(finer(table, &subject(only))),
        _ => Some(extended(table, &subjects)),
    }
}

/// A longer list of common values helps only where values repeat.
pub fn for_key(
    table: &Table,
    statistics: &TableStatistics,
    key: Expression,
    column: Option<&Column>,
) -> Option<String> {
    let repeats = column.is_some_and(|it| it.n_distinct > (it.null_frac - 1.0) / 2.0);
    match key.column() {
        _ if statistics.is_stale => Some(analyze(table)),
        Some(column) => repeats.then(|| finer(table, column.text)),
        None => Some(extended(table, &[key])),
    }
}

fn subject(tested: Expression) -> String {
    tested.column().map_or_else(|| format!("({})", tested.with_prefix("")), |it| it.text.to_owned())
}

fn analyze(table: &Table) -> String {
    format!("ANALYZE {};", table.qualified_name)
}

fn finer(table: &Table, column: &str) -> String {
    let name = &table.qualified_name;
    format!("ALTER TABLE {name} ALTER {column} SET STATISTICS 10000; {}", analyze(table))
}

fn extended(table: &Table, tested: &[Expression]) -> String {
    let (on, name) = (tested.iter().map(|it| subject(*it)).join(", "), &table.qualified_name);
    let id = &short_hash([name, &on])[..8];
    let command = format!("CREATE STATISTICS stats_{id} ON {on} FROM {name}; {}", analyze(table));
    match table.descendants.is_empty() {
        true => command,
        false => command + " -- and the same on each partition",
    }
}
