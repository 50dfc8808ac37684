//! Finds the queries whose figures in `pg_stat_statements` may be those of several tables.
//!
//! From PostgreSQL 18 a query id hashes a table's alias, or its bare name, and not the table. So
//! `a.orders` and `b.orders` have one row, as have `orders o` and `old_orders o`, and that row has
//! the text of whichever ran first. Nothing in the view tells their calls apart.

use itertools::Itertools;
use planwright_base::problem::{Warning, WarningCode};
use planwright_model::pattern::Pattern;
use planwright_postgres_client::{Connection, Error};

use super::Capture;
use super::statement::tables::tables;

const MAX_NAMED: usize = 5;
const RELATIONS: &str = "
    SELECT n.nspname AS schema, c.relname AS name,
           (SELECT pg_catalog.sum(pg_catalog.hashtextextended(a.attname, a.attnum))::pg_catalog.text
            FROM pg_catalog.pg_attribute a
            WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped) AS columns
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE pg_catalog.current_setting('server_version_num')::pg_catalog.int4 >= 180000
      AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
      AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
    ORDER BY 1, 2";

pub struct Relation {
    schema: String,
    name: String,
    /// A hash of their names and places.
    columns: Option<String>,
}

/// None before PostgreSQL 18.
pub fn relations(connection: &mut Connection) -> Result<Vec<Relation>, Error> {
    let relation = |row: Vec<Option<String>>| {
        let (schema, name, columns) = row.into_iter().collect_tuple()?;
        Some(Relation { schema: schema?, name: name?, columns })
    };
    Ok(connection.query(RELATIONS, &[])?.into_iter().filter_map(relation).collect())
}

pub fn mark(capture: &mut Capture, relations: &[Relation]) {
    let by_name = relations.iter().into_group_map_by(|it| it.name.as_str());
    let by_columns = relations.iter().into_group_map_by(|it| &it.columns);
    let mut marked = 0;
    for query in &mut capture.queries {
        let pattern = Pattern::of(&query.sql);
        let colliding = tables(pattern.code()).into_iter().find_map(|table| {
            let same_name = by_name.get(table.name.as_str())?;
            let is_meant =
                |it: &&&Relation| table.schema.as_ref().is_none_or(|own| *own == it.schema);
            let copies = same_name.iter().find(is_meant).filter(|_| table.has_alias);
            let copies = copies.into_iter().flat_map(|it| &by_columns[&it.columns]);
            let names =
                same_name.iter().chain(copies).map(|it| format!("{}.{}", it.schema, it.name));
            let names = names.unique().take(MAX_NAMED + 1).collect_vec();
            (names.len() > 1).then_some(names)
        });
        if let Some(names) = colliding {
            let more = if names.len() > MAX_NAMED { " and others" } else { "" };
            query.notes.push(format!(
                "the calls and the time are those of {}{more} together, which share a query id",
                names.iter().take(MAX_NAMED).join(", ")
            ));
            // The id would tie this text to the other tables' calls.
            query.query_ids.clear();
            marked += 1;
        }
    }
    if marked > 0 {
        let message = format!(
            "for {marked} of the queries, pg_stat_statements adds up the calls on several schemas \
             or tables and keeps the text of the first; each file names them. Capture from --log \
             to tell them apart"
        );
        capture.warnings.push(Warning::new(WarningCode::SharedQueryId, message));
    }
}
