//! Answers questions about tables, under the same role and guards as a statement.

use planwright_model::backend::BackendError;
use planwright_model::catalog::{Catalog, ColumnStatistics, Inspect, TableSchema};
use planwright_plan::graph::RelationId;
use planwright_postgres_client::Connection;

use crate::Postgres;
use crate::analysis::{AnalysisError, schemas};
use crate::errors::AttemptError;
use crate::link::Link;
use crate::session::PostgresSession;

fn ask<T>(
    link: &mut Link,
    question: impl Fn(&mut Connection) -> Result<T, AnalysisError>,
) -> Result<T, BackendError> {
    link.transaction(|connection| {
        // The catalog queries look dear enough to set off a compilation.
        connection.batch("SET LOCAL jit = off")?;
        question(connection).map_err(|error| AttemptError::in_analysis(error, ""))
    })
}

impl Catalog for Postgres {
    fn tables(&mut self) -> Result<Vec<TableSchema>, BackendError> {
        ask(&mut self.link, schemas::all)
    }
}

impl Inspect for PostgresSession<'_> {
    fn schema(&mut self, relation: RelationId) -> Result<Option<TableSchema>, BackendError> {
        ask(&mut self.server.link, |db| {
            schemas::of_relation(db, self.readings.statement(), relation)
        })
    }

    fn statistics(
        &mut self,
        relation: RelationId,
        column: &str,
    ) -> Result<Option<ColumnStatistics>, BackendError> {
        ask(&mut self.server.link, |db| {
            schemas::statistics(db, self.readings.statement(), relation, column)
        })
    }
}
