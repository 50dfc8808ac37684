//! Tables and their columns' statistics, from the catalog alone.

use planwright_model::catalog::{ColumnStatistics, TableSchema};
use planwright_plan::graph::RelationId;
use planwright_postgres_client::Connection;

use super::catalog::{Table, select};
use super::graph::layout::Source;
use super::{AnalysisError, Reading};

const SCHEMAS: &str = include_str!("schemas.sql");

pub fn all(conn: &mut Connection) -> Result<Vec<TableSchema>, AnalysisError> {
    select(conn, SCHEMAS, &["0".to_owned()])
}

pub fn of_relation(
    conn: &mut Connection,
    reading: &Reading,
    relation: RelationId,
) -> Result<Option<TableSchema>, AnalysisError> {
    let Some(table) = table(reading, relation) else { return Ok(None) };
    Ok(select(conn, SCHEMAS, &[table.oid.to_string()])?.pop())
}

pub fn statistics(
    conn: &mut Connection,
    reading: &Reading,
    relation: RelationId,
    column: &str,
) -> Result<Option<ColumnStatistics>, AnalysisError> {
    let Some(table) = table(reading, relation) else { return Ok(None) };
    let parameters = [table.oid.to_string(), column.to_owned(), table.rows.to_string()];
    Ok(select(conn, include_str!("column.sql"), &parameters)?.pop())
}

fn table(reading: &Reading, relation: RelationId) -> Option<&Table> {
    match reading.names.layout.origins.get(relation)?.source {
        Source::Table(oid) => reading.names.tables.get(&oid),
        _ => None,
    }
}
