//! Answers questions about the folder's tables. It has no indexes, keys or stored histograms.

use std::cmp::Reverse;

use arrow::array::AsArray;
use planwright_exec::inspect::{self, quoted};
use planwright_exec::{Engine, Query};
use planwright_model::backend::{BackendError, Planner};
use planwright_model::catalog::{
    Catalog, ColumnSchema, ColumnStatistics, Inspect, TableSchema, TypeFamily,
};
use planwright_plan::graph::RelationId;
use planwright_types::table::TableInfo;
use planwright_types::{Result, Type};

use crate::session::EngineSession;
use crate::{EngineBackend, backend_error};

/// Statistics come from this many of a table's first rows.
const SAMPLE_ROWS: usize = 100_000;
const MAX_COMMON: usize = 10;

impl Catalog for EngineBackend {
    fn tables(&mut self) -> Result<Vec<TableSchema>, BackendError> {
        let names = self.engine.names().map_err(backend_error)?;
        // A damaged table says so when a statement uses it.
        Ok(names.iter().filter_map(|name| find(&self.engine, name, schema).ok()?).collect())
    }
}

impl EngineSession<'_> {
    fn table_name(&self, relation: RelationId) -> Option<&str> {
        Some(&self.analysis().graph.relations.get(relation)?.table.as_ref()?.name)
    }
}

impl Inspect for EngineSession<'_> {
    fn schema(&mut self, relation: RelationId) -> Result<Option<TableSchema>, BackendError> {
        let Some(name) = self.table_name(relation) else { return Ok(None) };
        find(&self.backend.engine, name, schema).map_err(backend_error)
    }

    fn statistics(
        &mut self,
        relation: RelationId,
        column: &str,
    ) -> Result<Option<ColumnStatistics>, BackendError> {
        let Some(table) = self.table_name(relation) else { return Ok(None) };
        let sql = format!(
            "SELECT v, count(*) FROM (SELECT {} AS v FROM {} LIMIT {SAMPLE_ROWS}) s \
             GROUP BY v ORDER BY v",
            quoted(column),
            quoted(table)
        );
        let query = Query::new(sql).as_text().cancel_by(self.backend.cancel.clone());
        let mut statistics =
            summarize(value_counts(&self.backend.engine, query).map_err(backend_error)?);
        let stated = |info: &TableInfo| info.columns.iter().find(|it| it.name == column)?.distinct;
        if let Some(distinct) =
            find(&self.backend.engine, table, stated).map_err(backend_error)?.flatten()
        {
            statistics.distinct = statistics.distinct.max(distinct);
        }
        Ok(Some(statistics))
    }
}

fn find<T>(engine: &Engine, name: &str, read: impl Fn(&TableInfo) -> T) -> Result<Option<T>> {
    Ok(inspect::table(engine, name)?.map(|table| read(&table.info)))
}

fn schema(info: &TableInfo) -> TableSchema {
    let columns = info.columns.iter().filter_map(|column| {
        let ty = column.ty.as_ref().ok()?;
        let (name, sql_name) = (column.name.clone(), quoted(&column.name));
        Some(ColumnSchema { name, sql_name, type_name: ty.to_string(), family: family(ty) })
    });
    TableSchema {
        name: info.name.clone(),
        sql_name: quoted(&info.name),
        rows: info.rows as f64,
        bytes: info.rows as f64 * info.columns.iter().map(|column| column.bytes).sum::<f64>(),
        columns: columns.collect(),
        ..TableSchema::default()
    }
}

fn family(ty: &Type) -> TypeFamily {
    match ty {
        Type::Varchar | Type::Boolean => TypeFamily::Label,
        Type::Date | Type::Time | Type::Timestamp | Type::TimestampTz => TypeFamily::Time,
        _ if ty.is_numeric() && !ty.is_float() => TypeFamily::Number,
        _ => TypeFamily::Other,
    }
}

fn value_counts(engine: &Engine, query: Query) -> Result<Vec<(Option<String>, u64)>> {
    let mut counts = Vec::new();
    for batch in engine.query(query)? {
        let batch = batch?;
        let [values, times] = [0, 1].map(|at| batch.column(at).as_string::<i32>().iter());
        counts.extend(values.zip(times).map(|(value, times)| {
            (value.map(str::to_owned), times.and_then(|it| it.parse().ok()).unwrap_or(0))
        }));
    }
    Ok(counts)
}

/// `counts` is in the order of its values.
fn summarize(counts: Vec<(Option<String>, u64)>) -> ColumnStatistics {
    let rows = counts.iter().map(|(_, times)| times).sum::<u64>().max(1) as f64;
    let nulls: u64 = counts.iter().filter(|it| it.0.is_none()).map(|it| it.1).sum();
    let mut values: Vec<(String, u64)> =
        counts.into_iter().filter_map(|(value, times)| Some((value?, times))).collect();
    let range = values.first().zip(values.last()).map(|(a, b)| (a.0.clone(), b.0.clone()));
    let distinct = values.len() as f64;
    values.sort_by_key(|(_, times)| Reverse(*times));
    let common = values.into_iter().take(MAX_COMMON).filter(|(_, times)| *times > 1);
    ColumnStatistics {
        null_share: nulls as f64 / rows,
        distinct,
        correlation: None,
        range,
        common: common.map(|(value, times)| (value, times as f64 / rows)).collect(),
    }
}
