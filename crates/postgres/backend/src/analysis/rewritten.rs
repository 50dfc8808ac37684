//! Gets the server's rewritten tree of a statement from Parse and Describe, which plan nothing.

use planwright_postgres_client::{Connection, Description};

use super::AnalysisError;
use super::catalog::Server;
use super::tree::{Tree, unreadable};

/// The statement's query and its description. The caller undoes the settings.
pub fn fetch(
    conn: &mut Connection,
    sql: &str,
    server: &Server,
) -> Result<(Tree, Description), AnalysisError> {
    let (dump, description) = dump(conn, sql, server)?;
    match Tree::parse(&dump).map_err(AnalysisError::Refused)? {
        // Only a rule on a writing statement gives several queries, or none.
        Tree::List(mut queries) if queries.len() == 1 && queries[0].is("QUERY") => {
            Ok((queries.remove(0), description))
        }
        _ => Err(AnalysisError::Refused(unreadable())),
    }
}

/// The bytes of `sql` at which the tree's constants are written. The caller undoes the settings.
pub fn constant_offsets(conn: &mut Connection, sql: &str) -> Result<Vec<usize>, AnalysisError> {
    let server = super::catalog::server(conn)?;
    let (dump, _) = dump(conn, sql, &server)?;
    let offset = |constant: &str| {
        constant.split_once(":location")?.1.split_whitespace().next()?.parse().ok()
    };
    Ok(dump.split("{CONST ").skip(1).filter_map(offset).collect())
}

fn dump(
    conn: &mut Connection,
    sql: &str,
    server: &Server,
) -> Result<(String, Description), AnalysisError> {
    // The tree is a LOG message, so it also goes to the server's log unless we may prevent that.
    let may_silence = may_silence_log(server.version);
    conn.batch(&format!(
        "SELECT pg_catalog.set_config('log_min_messages', 'fatal', true) WHERE {may_silence};
         SET LOCAL client_min_messages = log;
         SET LOCAL debug_pretty_print = off;
         SET LOCAL debug_print_rewritten = on"
    ))?;
    let description = conn.describe(sql).map_err(AnalysisError::Statement)?;
    // An extension may run queries of its own while the statement is parsed; they come first.
    let notice = description.notices.iter().rfind(|it| it.message == "rewritten parse tree:");
    let dump = notice.and_then(|notice| notice.detail.as_deref()).unwrap_or_default();
    Ok((unwrap_lines(dump), description))
}

/// The SQL condition under which this role may keep messages out of the server's log.
pub fn may_silence_log(version: u32) -> &'static str {
    match version {
        ..150_000 => "pg_catalog.current_setting('is_superuser')::pg_catalog.bool",
        _ => "pg_catalog.has_parameter_privilege('log_min_messages', 'SET')",
    }
}

/// The server breaks a line in place of a space, or inside a token that fills the whole line.
fn unwrap_lines(dump: &str) -> String {
    const WIDTH: usize = 78;
    let mut text = String::with_capacity(dump.len());
    let mut filled = false;
    for line in dump.split('\n') {
        if !filled || line.starts_with([':', '{', '"']) {
            text.push(' ');
        }
        text.push_str(line);
        filled = line.len() >= WIDTH && !line.contains(' ');
    }
    text
}
