//! Reads `pg_stat_statements`, which has each statement's time and calls but none of its values.

use std::time::Duration;

use itertools::Itertools;
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::backend::BackendError;
use planwright_postgres_client::{Column, Connection, Error, Rows};
use serde::Deserialize;

use super::ranking::Ranking;
use super::statement::{prepared, squashed_lists};
use super::{Call, Capture, Filter, LeftOut, OWN_START, Sender, Work, id_collisions};

/// For a server that does not answer even when its own timeout has passed.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(35);
const SURVEY: &str = "
    SELECT pg_catalog.current_database(), pg_catalog.quote_ident(current_user),
           (SELECT pg_catalog.quote_ident(n.nspname)
            FROM pg_catalog.pg_extension e JOIN pg_catalog.pg_namespace n ON n.oid = e.extnamespace
            WHERE e.extname = 'pg_stat_statements')";
/// How the name starts of each statement that planwright prepares.
const OWN_PREPARED: &str = "planwright_";
const HIDDEN_TEXT: &str = "<insufficient privilege>";
const PRELOAD: &str = "add pg_stat_statements to shared_preload_libraries and restart the server";
const FROM_LOG: &str = "Or take the workload from a log, with planwright capture --log";

/// The columns of every version of the view, as JSON.
#[derive(Deserialize)]
struct Row {
    database: Option<String>,
    role: Option<String>,
    query: Option<String>,
    queryid: Option<i64>,
    toplevel: Option<bool>,
    calls: u64,
    #[serde(alias = "total_time")]
    total_exec_time: f64,
    #[serde(default)]
    total_plan_time: f64,
    rows: u64,
    shared_blks_hit: u64,
    shared_blks_read: u64,
}

/// Keeps the statements of the connection's database, unless the filter names others.
pub fn read_statistics(
    connection: &mut Connection,
    filter: &Filter,
    top: usize,
) -> Result<Capture, BackendError> {
    connection.set_timeout(Some(CLIENT_TIMEOUT));
    connection.batch("BEGIN READ ONLY").map_err(failed)?;
    // The setting is local to the transaction, so a pooled connection is handed back as it came.
    let timeout = ["statement_timeout", "30s"].map(|it| Some(it.to_owned()));
    connection.query(OWN_START, &timeout).map_err(failed)?;
    let found = read(connection, filter)
        .and_then(|read| Ok((read, id_collisions::relations(connection).map_err(failed)?)));
    // If this fails, closing the connection rolls back.
    let _ = connection.batch("ROLLBACK");
    let ((ranking, role), relations) = found?;
    let mut capture = ranking.finish(top);
    id_collisions::mark(&mut capture, &relations);
    if let Some(calls) = capture.left_out.get(&LeftOut::Hidden) {
        let problem = Problem::new(
            format!(
                "pg_stat_statements hides the text of {calls} calls by other roles from {role}"
            ),
            format!("as a superuser, run: GRANT pg_read_all_stats TO {role}"),
        );
        if capture.queries.is_empty() {
            return Err(BackendError::Refused(problem));
        }
        capture.warnings.insert(0, Warning::new(WarningCode::HiddenText, problem.to_string()));
    }
    Ok(capture)
}

fn failed(error: Error) -> BackendError {
    match error {
        Error::Interrupted => BackendError::Interrupted,
        _ => BackendError::Unavailable(Problem::new(
            format!("cannot read the statistics: {error}"),
            "look in the server's log and run the command again, or use planwright capture --log",
        )),
    }
}

/// With the quoted name of the role that read it.
fn read(connection: &mut Connection, filter: &Filter) -> Result<(Ranking, String), BackendError> {
    let refuse = |cause, next| BackendError::Refused(Problem::new(cause, next));
    let survey =
        connection.query(SURVEY, &[]).map_err(failed)?.into_iter().flatten().collect_tuple();
    let Some((Some(database), Some(role), Some(schema))) = survey else {
        return Err(refuse(
            "this database does not have the extension pg_stat_statements".to_owned(),
            format!(
                "as a superuser, run CREATE EXTENSION pg_stat_statements; if the server does not \
                 load it yet, {PRELOAD}. {FROM_LOG}"
            ),
        ));
    };
    let mut filter = filter.clone();
    if filter.databases.is_empty() {
        filter.databases.push(database);
    }
    let sql = format!(
        "SELECT pg_catalog.to_json(found) FROM (
           SELECT s.*, d.datname AS database, r.rolname AS role
           FROM {schema}.pg_stat_statements s
           LEFT JOIN pg_catalog.pg_database d ON d.oid = s.dbid
           LEFT JOIN pg_catalog.pg_roles r ON r.oid = s.userid
           ORDER BY s.calls DESC, s.queryid) AS found"
    );
    let mut reader = Reader { ranking: Ranking::new(filter.clone()), filter, odd_row: None };
    match connection.stream(&sql, &[], &mut reader) {
        Err(Error::Server(error)) if error.code == "55000" => {
            return Err(refuse(error.message, format!("{PRELOAD}. {FROM_LOG}")));
        }
        Err(Error::Server(error)) if error.code == "42501" => {
            let next = format!(
                "as a superuser, run: GRANT USAGE ON SCHEMA {schema} TO {role}; \
                 GRANT SELECT ON {schema}.pg_stat_statements TO {role}; \
                 GRANT pg_read_all_stats TO {role}"
            );
            return Err(refuse(error.message, next));
        }
        streamed => streamed.map_err(failed)?,
    }
    match reader.odd_row {
        None => Ok((reader.ranking, role)),
        Some(error) => Err(refuse(
            format!("pg_stat_statements has a layout that planwright does not know: {error}"),
            "run ALTER EXTENSION pg_stat_statements UPDATE, or use planwright capture --log"
                .to_owned(),
        )),
    }
}

struct Reader {
    ranking: Ranking,
    filter: Filter,
    odd_row: Option<serde_json::Error>,
}

impl Rows for Reader {
    fn begin(&mut self, _: &[Column]) {}

    fn row(&mut self, values: &[Option<&[u8]>]) {
        let json = String::from_utf8_lossy(values.first().copied().flatten().unwrap_or_default());
        match serde_json::from_str(&json) {
            Ok(row) => self.add(row),
            Err(error) => self.odd_row = Some(error),
        }
    }
}

impl Reader {
    fn add(&mut self, row: Row) {
        let text = row.query.as_deref().unwrap_or_default();
        // The calls of a PREPARE are those of its EXECUTE.
        let declared = prepared::declared(text);
        let is_own = declared.as_ref().is_some_and(|it| it.0.starts_with(OWN_PREPARED));
        let sql = declared.map_or(text, |it| it.1);
        let expanded = squashed_lists::expanded(sql);
        let call = Call {
            has_squashed_list: expanded.is_some(),
            sql: expanded.unwrap_or_else(|| sql.to_owned()),
            count: row.calls,
            ms: Some(row.total_exec_time + row.total_plan_time),
            work: Some(Work {
                rows: row.rows,
                pages: row.shared_blks_hit.saturating_add(row.shared_blks_read),
            }),
            query_id: row.queryid,
            // A database or role that has been dropped has no name.
            sender: Sender {
                database: Some(row.database.unwrap_or_default()),
                user: Some(row.role.unwrap_or_default()),
                application: None,
            },
            is_normalized: true,
            ..Call::default()
        };
        let verdict = self.filter.check(&call.sender).and(match text {
            // Their time is part of their caller's.
            _ if row.toplevel == Some(false) => Err(LeftOut::Nested),
            _ if is_own => Err(LeftOut::Own),
            HIDDEN_TEXT => Err(LeftOut::Hidden),
            "" => Err(LeftOut::Unreadable),
            _ => Ok(()),
        });
        match verdict {
            Ok(()) => self.ranking.add(call),
            Err(LeftOut::Nested) => {
                self.ranking.leave_out(&Call { ms: None, ..call }, LeftOut::Nested)
            }
            Err(reason) => self.ranking.leave_out(&call, reason),
        }
    }
}
