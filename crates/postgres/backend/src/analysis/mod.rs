//! What can be learnt about a statement without planning or running it.
//!
//! Nothing here parses a query. The server hands over its own rewritten tree, in which names, views
//! and row security are already resolved.

mod catalog;
mod code;
mod command;
mod determinism;
pub(crate) mod explain;
mod graph;
pub(crate) mod joins;
pub(crate) mod probes;
mod query;
mod rewritten;
mod safety;
mod scope;
mod semantics;
pub(crate) mod tree;

use std::sync::Arc;

use planwright_base::problem::Problem;
use planwright_model::backend::Analysis;
use planwright_postgres_client::{Connection, Description, Error};

use self::catalog::Catalog;
pub(crate) use self::catalog::{Only, oid_array, select};
pub use self::command::refuse_by_text;
pub use self::explain::PlanNames;
pub(crate) use self::explain::{Explained, children, expression};
pub(crate) use self::graph::layout;
pub(crate) use self::rewritten::{constant_offsets, may_silence_log};
pub(crate) use self::safety::writes::{Reach, check_write};
pub(crate) use self::tree::Tree;

#[derive(Debug)]
pub enum AnalysisError {
    Refused(Problem),
    /// From describing the user's text.
    Statement(Error),
    /// From our own queries.
    Catalog(Error),
}

impl From<Error> for AnalysisError {
    fn from(error: Error) -> AnalysisError {
        AnalysisError::Catalog(error)
    }
}

#[derive(Debug, Clone)]
pub struct Reading {
    pub analysis: Analysis,
    pub names: Arc<PlanNames>,
}

/// Reads the statement, or refuses it if it may write, lock or have any other side effect.
///
/// The caller opens a READ ONLY transaction with the role and `search_path` set, and rolls it back
/// afterwards. `trusted` names the functions and foreign tables to accept although nothing shows
/// them to be harmless.
pub fn read(
    conn: &mut Connection,
    sql: &str,
    trusted: &[String],
) -> Result<Reading, AnalysisError> {
    refuse_by_text(sql).map_err(AnalysisError::Refused)?;
    let server = catalog::server(conn)?;
    in_catalog(conn, |conn| safety::check_literals(conn, sql, &server.scope, trusted))?;
    let (query, described) = undoing_settings(conn, |conn| rewritten::fetch(conn, sql, &server))?;
    in_catalog(conn, |conn| {
        let found = safety::check(conn, &query, &server.scope, trusted)?;
        let catalog = Catalog::load(conn, &query, server.version)?;
        let (graph, layout) = graph::build(&query, &catalog);
        let (order, mut may_vary) = determinism::read(&query, &catalog);
        may_vary.extend(determinism::in_functions(conn, &server, &found.functions)?);
        let volatile = !found.volatile.is_empty();
        may_vary.splice(..0, found.volatile);
        let (names, types): (Vec<_>, Vec<_>) =
            described.columns.into_iter().map(|it| (it.name, it.type_oid)).unzip();
        let analysis = Analysis {
            graph,
            order,
            may_vary,
            volatile,
            columns: names.into_iter().zip(catalog::type_names(conn, &types)?).collect(),
            parameter_types: catalog::type_names(conn, &described.parameter_types)?,
            tables: catalog.table_facts(),
            hides_queries: found.caches_plans,
        };
        let names = Arc::new(PlanNames { layout, tables: catalog.tables });
        Ok(Reading { analysis, names })
    })
}

/// The types that the server gives a text's parameters, or its error. Nothing is planned or run.
pub(crate) fn parameter_types(
    conn: &mut Connection,
    sql: &str,
    trusted: &[String],
) -> Result<Vec<String>, AnalysisError> {
    refuse_by_text(sql).map_err(AnalysisError::Refused)?;
    let server = catalog::server(conn)?;
    in_catalog(conn, |conn| safety::check_literals(conn, sql, &server.scope, trusted))?;
    let described =
        undoing_settings(conn, |conn| conn.describe(sql).map_err(AnalysisError::Statement))?;
    in_catalog(conn, |conn| catalog::type_names(conn, &described.parameter_types))
}

/// The server's tree of a query of our own, which is neither planned nor run.
pub(crate) fn parsed(
    conn: &mut Connection,
    sql: &str,
) -> Result<(Tree, Description), AnalysisError> {
    let server = catalog::server(conn)?;
    undoing_settings(conn, |conn| rewritten::fetch(conn, sql, &server))
}

/// No object of the user's can stand in for a built-in, and definitions read the same in every
/// session.
pub(crate) fn in_catalog<T>(
    conn: &mut Connection,
    work: impl FnOnce(&mut Connection) -> Result<T, AnalysisError>,
) -> Result<T, AnalysisError> {
    undoing_settings(conn, |conn| {
        conn.batch(
            "SET LOCAL search_path = pg_catalog, pg_temp; SET LOCAL jit = off;
             SET LOCAL TimeZone = UTC; SET LOCAL DateStyle = ISO;
             SET LOCAL standard_conforming_strings = on",
        )?;
        work(conn)
    })
}

fn undoing_settings<T>(
    conn: &mut Connection,
    work: impl FnOnce(&mut Connection) -> Result<T, AnalysisError>,
) -> Result<T, AnalysisError> {
    conn.batch("SAVEPOINT planwright_analysis")?;
    let outcome = work(conn);
    let undone = conn.batch("ROLLBACK TO planwright_analysis; RELEASE planwright_analysis");
    let value = outcome?;
    undone?;
    Ok(value)
}
