//! The two tools that read the catalog.

use itertools::Itertools;
use planwright_base::cut_to;
use planwright_base::problem::Problem;
use planwright_base::secrets::holds_a_secret;
use planwright_model::catalog::{ColumnSchema, ColumnStatistics, IndexSchema, TableSchema};
use planwright_model::redact::without_values;
use planwright_plan::graph::RelationId;
use planwright_search::driven::DrivenEpisode;

use super::definitions::{ColumnsArguments, MAX_COLUMNS};
use super::{Disclosure, Refusal};

const COMMON_VALUES: usize = 4;
const VALUE_CHARACTERS: usize = 40;

pub(super) fn inspect_relation(
    episode: &mut DrivenEpisode,
    alias: &str,
) -> Result<String, Refusal> {
    let (id, table) = find(episode, alias)?;
    let graph = episode.graph();
    let joined = graph.names(&graph.neighbours(&[id].into()));
    let columns = table.columns.iter().map(|it| format!("{} {}", it.name, it.type_name));
    let list = |items: Vec<String>| if items.is_empty() { "none".into() } else { items.join(", ") };
    Ok(format!(
        "{}: {:.0} rows, {:.1} MB\nColumns: {}\nIndexes: {}\nJoins: {}",
        table.name,
        table.rows,
        table.bytes / f64::from(1 << 20),
        list(columns.collect()),
        list(table.indexes.iter().map(index).collect()),
        list(joined),
    ))
}

pub(super) fn get_column_stats(
    episode: &mut DrivenEpisode,
    ColumnsArguments { relation, columns }: ColumnsArguments,
    disclosure: &Disclosure,
) -> Result<String, Refusal> {
    if !(1..=MAX_COLUMNS).contains(&columns.len()) {
        let cause = format!("{} columns are named", columns.len());
        return Err(Problem::new(cause, format!("name 1 to {MAX_COLUMNS}")).into());
    }
    let (id, table) = find(episode, &relation)?;
    let columns: Vec<&ColumnSchema> =
        columns.iter().map(|name| column(&table, &relation, name)).try_collect()?;
    let mut lines = Vec::new();
    for ColumnSchema { name, .. } in columns {
        let is_shown = disclosure.shows_values_of(id, name);
        lines.push(match episode.inspect().statistics(id, name)? {
            Some(found) => format!("{name}: {}", statistics(&found, is_shown)),
            None => format!("{name}: no statistics"),
        });
    }
    Ok(lines.join("\n"))
}

fn find(episode: &mut DrivenEpisode, alias: &str) -> Result<(RelationId, TableSchema), Refusal> {
    let graph = episode.graph();
    let tables = graph.relations.iter().filter(|it| it.table.is_some()).map(|it| &it.name);
    let next = match tables.collect_vec() {
        names if names.is_empty() => "it reads no table".to_owned(),
        names => format!("use one of {}", names.iter().join(", ")),
    };
    let Some(id) = graph.find(alias) else {
        return Err(Problem::new(format!("the statement has no alias {alias}"), next).into());
    };
    let table = episode.inspect().schema(id)?;
    Ok((id, table.ok_or_else(|| Problem::new(format!("{alias} is not a table"), next))?))
}

fn column<'a>(
    table: &'a TableSchema,
    alias: &str,
    name: &str,
) -> Result<&'a ColumnSchema, Problem> {
    let exact = table.columns.iter().find(|it| it.name == name || it.sql_name == name);
    exact.or_else(|| table.columns.iter().find(|it| it.name.eq_ignore_ascii_case(name))).ok_or_else(
        || {
            let known = table.columns.iter().map(|it| &it.name).join(", ");
            Problem::new(format!("{alias} has no column {name}"), format!("use one of {known}"))
        },
    )
}

fn index(index: &IndexSchema) -> String {
    let unique = if index.is_unique { " unique" } else { "" };
    let partial = if index.is_partial { " partial" } else { "" };
    format!("{}({}){unique}{partial}", index.name, without_values(&index.keys.join(", ")))
}

fn statistics(found: &ColumnStatistics, is_shown: bool) -> String {
    let ends = found.range.iter().flat_map(|(min, max)| [min, max]);
    let mut values = ends.chain(found.common.iter().map(|(value, _)| value));
    let withhold_values = !is_shown || values.any(|value| holds_a_secret(value));
    let percent = |share: f64| format!("{:.1}%", 100.0 * share);
    let shown = |value: &str| format!("{:?}", cut_to(value, VALUE_CHARACTERS));
    let mut parts = vec![format!("{:.0} distinct", found.distinct)];
    parts.extend((found.null_share > 0.0).then(|| format!("{} null", percent(found.null_share))));
    parts.extend(found.correlation.map(|it| format!("correlation {it:.2}")));
    if let Some((min, max)) = found.range.as_ref().filter(|_| !withhold_values) {
        parts.push(format!("from {} to {}", shown(min), shown(max)));
    }
    if !found.common.is_empty() {
        let common = found.common.iter().take(COMMON_VALUES).map(|(value, share)| {
            if withhold_values { percent(*share) } else { shown(value) + " " + &percent(*share) }
        });
        parts.push(format!("most common {}", common.format(", ")));
    }
    parts.extend(withhold_values.then(|| "values withheld".to_owned()));
    parts.join("; ")
}
