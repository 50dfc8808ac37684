//! Answers questions about tables from the catalog alone, under the same role and guards as a statement.

use planwright_model::backend::BackendError;
use planwright_model::catalog::{Catalog, ColumnStatistics, Inspect, TableSchema};
use planwright_model::change::Change;
use planwright_model::semantics::Semantics;
use planwright_plan::graph::RelationId;

use crate::Postgres;
use crate::analysis::joins::{cures, statistics};
use crate::link::NO_JIT;
use crate::session::PostgresSession;
use crate::survey::BUILT_INS_ONLY;

const SCHEMAS: &str = include_str!("analysis/schemas.sql");

impl Catalog for Postgres {
    fn tables(&mut self) -> Result<Vec<TableSchema>, BackendError> {
        self.link.select(NO_JIT, SCHEMAS, &["0".to_owned()])
    }
}

impl Inspect for PostgresSession<'_> {
    fn semantics(&mut self) -> Option<&mut dyn Semantics> {
        Some(self.server)
    }

    fn missing_statistics(&mut self) -> Result<Vec<Change>, BackendError> {
        let tables = &self.readings.statement().names.tables;
        let (tables, _) = self.server.link.transaction(|db| {
            db.batch(&format!("{BUILT_INS_ONLY}; {NO_JIT}"))?;
            Ok(statistics::load(db, tables.keys())?)
        })?;
        let unknown = tables.values().filter(|it| it.lacks_statistics && it.may_change);
        Ok(unknown.map(cures::analyze).collect())
    }

    fn schema(&mut self, relation: RelationId) -> Result<Option<TableSchema>, BackendError> {
        let Some(table) = self.readings.statement().names.table(relation) else { return Ok(None) };
        Ok(self.server.link.select(NO_JIT, SCHEMAS, &[table.oid.to_string()])?.pop())
    }

    fn statistics(
        &mut self,
        relation: RelationId,
        column: &str,
    ) -> Result<Option<ColumnStatistics>, BackendError> {
        let Some(table) = self.readings.statement().names.table(relation) else { return Ok(None) };
        let parameters = [table.oid.to_string(), column.to_owned(), table.rows.to_string()];
        Ok(self.server.link.select(NO_JIT, include_str!("analysis/column.sql"), &parameters)?.pop())
    }
}
