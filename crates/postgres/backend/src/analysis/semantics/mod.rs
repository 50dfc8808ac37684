//! Answers the rewriter's questions from the catalog, and from Parse and Describe.

mod meaning;

use itertools::Itertools;
use planwright_model::backend::BackendError;
use planwright_model::semantics::{Description, Function, Semantics, Table, Type};
use planwright_postgres_client::Connection;
use serde::de::DeserializeOwned;

use super::{AnalysisError, Only, catalog, in_catalog, rewritten, select};
use crate::Postgres;

/// Gives a `Type` for the columns `type`, `modifier` and `collation_id` of the row `typed`.
const TYPE: &str = include_str!("type.sql");

impl Semantics for Postgres {
    fn table(&mut self, name: &str) -> Result<Option<Table>, BackendError> {
        let oid = "SELECT pg_catalog.to_regclass($1)::pg_catalog.oid::pg_catalog.text AS value";
        self.look_up(oid, name, &include_str!("table.sql").replace(":type", TYPE))
    }

    fn function(&mut self, name: &str) -> Result<Option<Function>, BackendError> {
        self.look_up(include_str!("overloads.sql"), name, include_str!("function.sql"))
    }

    fn describe(&mut self, sql: &str) -> Result<Option<Description>, BackendError> {
        self.unless_rejected(|conn| {
            let found = conn.describe(sql).map_err(AnalysisError::Statement)?;
            let columns = found.columns.iter().map(|it| (it.type_oid, it.modifier));
            let parameters = found.parameter_types.iter().map(|&oid| (oid, -1));
            let mut types = types(conn, columns.chain(parameters))?;
            let parameters = types.split_off(found.columns.len().min(types.len()));
            let names = found.columns.into_iter().map(|it| it.name);
            Ok(Description { columns: names.zip(types).collect(), parameters })
        })
    }

    fn meaning(&mut self, sql: &str) -> Result<Option<String>, BackendError> {
        self.unless_rejected(|conn| {
            let server = catalog::server(conn)?;
            Ok(meaning::hash(&rewritten::fetch(conn, sql, &server)?.0))
        })
    }

    fn has_standard_operators(&mut self) -> Result<bool, BackendError> {
        let visible = "SELECT pg_catalog.current_schemas(true)::pg_catalog.text AS value
            WHERE $1::pg_catalog.text IS NOT NULL";
        let found: Option<Only<bool>> = self.look_up(visible, "", include_str!("operators.sql"))?;
        Ok(found.is_some_and(|it| it.value))
    }
}

impl Postgres {
    /// `resolve` runs under the user's search path, and its one value is the parameter of `read`.
    fn look_up<T: DeserializeOwned>(
        &mut self,
        resolve: &str,
        name: &str,
        read: &str,
    ) -> Result<Option<T>, BackendError> {
        let found = self.unless_rejected(|conn| {
            let found: Vec<Only<Option<String>>> = select(conn, resolve, &[name.to_owned()])?;
            let Some(key) = found.into_iter().find_map(|it| it.value) else { return Ok(None) };
            Ok(in_catalog(conn, |conn| select(conn, read, &[key]))?.pop())
        });
        Ok(found?.flatten())
    }

    fn unless_rejected<T>(
        &mut self,
        mut work: impl FnMut(&mut Connection) -> Result<T, AnalysisError>,
    ) -> Result<Option<T>, BackendError> {
        match self.link.transaction(|conn| Ok(work(conn)?)) {
            Err(BackendError::Rejected { .. } | BackendError::Refused(_)) => Ok(None),
            other => other.map(Some),
        }
    }
}

fn types(
    conn: &mut Connection,
    wanted: impl Iterator<Item = (u32, i32)>,
) -> Result<Vec<Type>, AnalysisError> {
    let (oids, modifiers): (Vec<u32>, Vec<i32>) = wanted.unzip();
    let sql = format!(
        "SELECT ({TYPE}) AS value FROM (
           SELECT *, 0::oid AS collation_id FROM ROWS FROM (unnest($1::oid[]), unnest($2::int4[]))
           WITH ORDINALITY AS given (type, modifier, place)) AS typed ORDER BY place"
    );
    let arrays = [oids.iter().join(","), modifiers.iter().join(",")].map(|it| format!("{{{it}}}"));
    let types: Vec<Only<Type>> = in_catalog(conn, |conn| select(conn, &sql, &arrays))?;
    Ok(types.into_iter().map(|it| it.value).collect())
}
