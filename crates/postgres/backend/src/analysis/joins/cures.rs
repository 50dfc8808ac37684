//! The changes to a table's statistics that may mend an estimate. Each needs an ANALYZE after it.

use itertools::Itertools;
use planwright_model::change::{Change, Definition};

use super::statistics::{Attribute, TableStatistics};
use super::subject::Subject;

/// The most that one statistics object takes.
const MAX_COLUMNS: usize = 8;
const MAX_TARGET: i32 = 10_000;
/// ANALYZE then reads this many times the rows.
const TARGET_STEP: i32 = 10;
/// ANALYZE's own count is seldom closer.
const MIN_DISTINCT_ERROR: f64 = 2.0;
/// What the planner takes for a column without statistics.
const DEFAULT_DISTINCT: f64 = 200.0;
/// A column with more values than this is taken to name things that the table keeps gaining.
const MAX_FIXED_VALUES: f64 = 1000.0;

/// For the rows that pass tests of all these.
pub fn for_subjects(table: &TableStatistics, subjects: &[Subject]) -> Option<Change> {
    match subjects {
        [Subject::Column(name)] => target(table, table.attributes.get(name)?),
        _ => extended(table, subjects),
    }
}

/// For a join or a grouping. A longer list of common values helps only if the list is full.
pub fn for_key(table: &TableStatistics, key: &Subject) -> Option<Change> {
    let Subject::Column(name) = key else { return extended(table, std::slice::from_ref(key)) };
    let attribute = table.attributes.get(name)?;
    let is_full = table.columns.get(name)?.common_values >= target_in_force(table, attribute);
    target(table, attribute).filter(|_| is_full)
}

/// Given the true numbers of a column's values and of the table's rows.
pub fn distinct(table: &TableStatistics, column: &str, values: f64, rows: f64) -> Option<Change> {
    let believed = table.columns.get(column).map_or(DEFAULT_DISTINCT, |it| it.distinct(rows));
    if values < 1.0 || (values / believed).max(believed / values) < MIN_DISTINCT_ERROR {
        return None;
    }
    // Two digits, so that the same change is proposed while rows come and go.
    let number = if values > MAX_FIXED_VALUES { -values / rows } else { values };
    let value = format!("{number:.1e}").parse::<f64>().ok()?.to_string();
    let option = if table.is_parent { "n_distinct_inherited" } else { "n_distinct" }.to_owned();
    let attribute = table.attributes.get(column)?;
    let (column, before) = (attribute.quoted.clone(), attribute.options.get(&option).cloned());
    let table = table.name.clone();
    Some(Change::named(Definition::Distinct { table, column, option, value, before }))
}

pub fn analyze(table: &TableStatistics) -> Change {
    Change::named(Definition::Analyze { table: table.name.clone() })
}

/// The commands to print where the cure is not tried.
pub fn advice(table: &TableStatistics, cure: Option<Change>) -> Option<String> {
    let is_extended = |it: &Change| matches!(it.definition, Definition::Extended { .. });
    let cure = cure.filter(|it| !table.is_stale || is_extended(it));
    if !table.may_change || (cure.is_none() && !table.is_stale) {
        return None;
    }
    let note = (table.is_parent && cure.is_some()).then_some("-- and the same on each partition");
    let commands = cure.into_iter().chain([analyze(table)]).map(|it| it.sql() + ";");
    Some(commands.chain(note.map(String::from)).join(" "))
}

fn target_in_force(table: &TableStatistics, attribute: &Attribute) -> i32 {
    if attribute.target < 0 { table.default_target } else { attribute.target }
}

/// On a parent it would overwrite each partition's own target, which no undo could bring back.
fn target(table: &TableStatistics, attribute: &Attribute) -> Option<Change> {
    let now = target_in_force(table, attribute);
    let target = (now * TARGET_STEP).max(table.default_target).min(MAX_TARGET);
    (target > now && !table.is_parent).then(|| {
        let (column, before) = (attribute.quoted.clone(), attribute.target);
        Change::named(Definition::Target { table: table.name.clone(), column, target, before })
    })
}

fn extended(table: &TableStatistics, subjects: &[Subject]) -> Option<Change> {
    let sql = subjects.iter().filter_map(|subject| match subject {
        Subject::Column(name) => {
            table.attributes.get(name).filter(|it| it.is_sortable).map(|it| it.quoted.clone())
        }
        Subject::Expression(sql) => Some(sql.clone()),
    });
    // Sorted, so that each statement with these columns asks for the same object.
    let on = sql.unique().take(MAX_COLUMNS).sorted().collect_vec();
    let is_valid = on.len() > 1 || on.iter().any(|it| it.starts_with('('));
    let exists = table.extended.iter().any(|held| on.iter().all(|it| held.contains(it)));
    (is_valid && !exists)
        .then(|| Change::named(Definition::Extended { table: table.name.clone(), on }))
}
