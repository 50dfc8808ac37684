//! The facts about a statement's joins, from a verbose plan and the planner's statistics.

pub mod cures;
mod prices;
pub mod statistics;
mod structure;
pub mod subject;

use itertools::Itertools;
use planwright_base::short_hash;
use planwright_model::facts::{IndexFacts, JoinFacts, Key, Portion, RelationFacts};
use planwright_model::work::Prices;
use planwright_plan::graph::JoinGraph;
use planwright_postgres_client::Connection;

use self::statistics::TableStatistics;
use self::structure::{Scanned, Structure};
use self::subject::{NO_CONSTANTS, Subject};
use super::catalog::Table;
use super::explain::{Explained, PlanNames};
use super::{AnalysisError, undoing_settings};

/// Under these, each relation is read by one plain scan that shows all of its filters.
pub const PLAIN_SCANS: [(&str, &str); 5] = [
    ("enable_seqscan", "on"),
    ("enable_indexscan", "off"),
    ("enable_bitmapscan", "off"),
    ("enable_tidscan", "off"),
    ("max_parallel_workers_per_gather", "0"),
];

const SCANNED_PER_ROW_READ: f64 = 20.0;

/// Reads the join keys of one relation. All its text is the server's own rendering.
#[derive(Debug, Clone)]
pub struct KeyQuery {
    select: String,
    filter: String,
    table_rows: f64,
}

impl KeyQuery {
    pub fn sql(&self, portion: Portion) -> String {
        let KeyQuery { select, filter, table_rows } = self;
        // Whole pages are quicker to sample, but a key's rows often share theirs.
        let by_row = *table_rows <= SCANNED_PER_ROW_READ * portion.max_rows as f64;
        let method = if by_row { "bernoulli" } else { "system" };
        let sample = match portion.share < 1.0 {
            true => format!(" TABLESAMPLE pg_catalog.{method} ({:.6})", 100.0 * portion.share),
            false => String::new(),
        };
        format!("{select}{sample} WHERE {filter} LIMIT {}", portion.max_rows)
    }
}

/// `verbose` is the JSON of `EXPLAIN (VERBOSE)` under [`PLAIN_SCANS`]. There is an entry of the
/// list for each relation.
pub fn read(
    conn: &mut Connection,
    names: &PlanNames,
    graph: &JoinGraph,
    verbose: &str,
) -> Result<(JoinFacts, Vec<Option<KeyQuery>>), AnalysisError> {
    let explained = Explained::parse(verbose).map_err(AnalysisError::Refused)?;
    let Structure { relations, conditions, attachments } =
        structure::read(names, graph, &explained);
    let (statistics, hash_bytes) = undoing_settings(conn, |conn| {
        conn.batch("SET LOCAL search_path = pg_catalog, pg_temp; SET LOCAL jit = off")?;
        statistics::load(conn, names.tables.keys())
    })?;
    let (relations, queries) = (relations.iter().enumerate())
        .map(|(id, scanned)| {
            let table = names.table(id);
            relation(scanned, table.and_then(|table| Some((table, statistics.get(&table.oid)?))))
        })
        .unzip();
    let prices = Prices::in_nanoseconds(&prices::PRICES);
    let facts =
        JoinFacts { relations, conditions, attachments, hash_bytes, prices, has_lookups: true };
    Ok((facts, queries))
}

fn relation(
    scanned: &Scanned,
    table: Option<(&Table, &TableStatistics)>,
) -> (RelationFacts, Option<KeyQuery>) {
    let estimated_rows = scanned.estimated_rows.max(1.0);
    let table_rows = table.map_or(0.0, |(table, _)| table.rows as f64).max(estimated_rows);
    let key = |key: &structure::Key| {
        let name = key.expression.column().and_then(|column| column.name());
        let column = table.and_then(|(_, statistics)| statistics.columns.get(&name?));
        Key {
            class: key.class,
            identity: key.expression.with_prefix("r."),
            distinct: column.map_or(table_rows, |column| column.distinct(table_rows)),
            null_share: column.map_or(0.0, |column| column.null_frac),
            cure: table.and_then(|(_, table)| {
                let subject = Subject::of(key.expression, table, NO_CONSTANTS);
                cures::advice(table, subject.and_then(|it| cures::for_key(table, &it)))
            }),
        }
    };
    let mut facts = RelationFacts {
        estimated_rows,
        table_rows,
        filter_terms: scanned.filters.len(),
        keys: scanned.keys.iter().map(key).collect(),
        ..RelationFacts::default()
    };
    let Some((table, statistics)) = table else { return (facts, None) };
    facts.pages = statistics.pages;
    facts.indexes = statistics.indexes.iter().map(|it| index(scanned, statistics, it)).collect();
    let tested = Subject::tested_by(&scanned.filters, statistics, NO_CONSTANTS);
    facts.cure = cures::advice(statistics, cures::for_subjects(statistics, &tested));
    if !scanned.stands_alone {
        return (facts, None);
    }
    let terms = scanned.filters.iter().map(|term| term.with_prefix("r.")).sorted();
    let filter = terms.chain(["true".to_owned()]).join(" AND ");
    facts.identity = Some(short_hash([&table.qualified_name, &filter]));
    let keys = facts.keys.iter().map(|key| &key.identity).join(", ");
    let select = format!("SELECT {keys} FROM {} AS r", table.qualified_name);
    (facts, Some(KeyQuery { select, filter, table_rows }))
}

fn index(scanned: &Scanned, table: &TableStatistics, index: &statistics::Index) -> IndexFacts {
    let column_at = |at: usize| index.columns.get(at).and_then(Option::as_ref);
    let class_at = |at: usize| {
        let is_it = |key: &&structure::Key| {
            let column = key.expression.column().and_then(|column| column.name());
            column.is_some() && column.as_ref() == column_at(at)
        };
        scanned.keys.iter().find(is_it).map(|key| key.class).filter(|_| index.finds_keys)
    };
    let tested = scanned.filters.iter().flat_map(|term| term.references());
    let mut tested = tested.filter_map(|reference| reference.column.name());
    let narrows = match column_at(0) {
        Some(first) => tested.any(|column| column == *first),
        // An expression, which any filter may test.
        None => !scanned.filters.is_empty(),
    };
    let is_held = |needed: &String| index.columns.iter().flatten().contains(needed);
    let first = column_at(0).and_then(|name| table.columns.get(name));
    IndexFacts {
        scatter: first.map_or(1.0, |column| 1.0 - column.correlation.powi(2)),
        name: index.name.clone(),
        class: class_at(0).or(class_at(1).filter(|_| narrows)),
        is_ordered: class_at(0).is_some() && index.is_ordered,
        narrows,
        covers: index.is_ordered && scanned.columns.iter().all(is_held),
    }
}
