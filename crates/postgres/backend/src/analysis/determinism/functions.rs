//! Why the functions that a statement calls may give other results under another plan.
//!
//! A hint also steers the queries inside them, so each of those is read as the statement is.

use std::collections::{BTreeMap, BTreeSet};

use planwright_postgres_client::{Connection, Error};

use super::bodies::{self, Function, Query};
use super::closure::Dependencies;
use crate::analysis::catalog::{Catalog, Server, select};
use crate::analysis::scope::Scope;
use crate::analysis::tree::Oid;
use crate::analysis::{AnalysisError, rewritten, undoing_settings};

/// The classes of the error codes that blame the text, and not a lock or a timeout.
const TEXT_ERRORS: [&str; 5] = ["0A", "22", "23", "3F", "42"];

/// The functions must have passed the safety check.
pub fn in_functions(
    conn: &mut Connection,
    server: &Server,
    functions: &BTreeMap<Oid, Scope>,
) -> Result<BTreeSet<String>, AnalysisError> {
    let mut found = BTreeSet::new();
    for (oid, scope) in functions {
        for function in select::<Function>(conn, include_str!("function.sql"), &[oid.to_string()])?
        {
            let Function { schema, name, .. } = &function;
            for query in bodies::queries(&function) {
                let reasons = reasons(conn, server, scope, &query)?.into_iter();
                found.extend(reasons.map(|reason| format!("in {schema}.{name}(), {reason}")));
            }
        }
    }
    Ok(found)
}

fn reasons(
    conn: &mut Connection,
    server: &Server,
    scope: &Scope,
    query: &Query,
) -> Result<Vec<String>, AnalysisError> {
    let parsed = undoing_settings(conn, |conn| {
        let path = [Some(scope.search_path.clone())];
        conn.query("SELECT pg_catalog.set_config('search_path', $1, true)", &path)?;
        rewritten::fetch(conn, &query.sql, server)
    });
    let tree = match parsed {
        Ok((tree, _)) => tree,
        Err(AnalysisError::Statement(Error::Server(error)))
            if TEXT_ERRORS.iter().any(|it| error.code.starts_with(it)) =>
        {
            return Ok(vec![
                "a query cannot be read apart from the function, so nothing shows that its rows are \
                 fixed; give the variables in it plain types"
                    .to_owned(),
            ]);
        }
        // Its position is not one in the user's text.
        Err(AnalysisError::Statement(error)) => return Err(error.into()),
        Err(other) => return Err(other),
    };
    let catalog = Catalog::load(conn, &tree, server.version)?;
    let own = &tree["rtable"].item(2)["subquery"];
    Ok(super::reasons(&Dependencies::of(&tree, &catalog), own, query.order_matters))
}
