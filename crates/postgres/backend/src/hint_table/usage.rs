//! The application's calls, as `pg_stat_statements` counts them.

use std::collections::BTreeMap;

use planwright_base::problem::Problem;
use planwright_model::backend::BackendError;
use planwright_model::hint_table::Usage;
use planwright_model::pattern::{pattern_key, value_lists};
use serde::Deserialize;

use crate::analysis::{Only, select};
use crate::link::Link;

/// One query id, over all roles.
pub struct Seen {
    pub pattern: String,
    pub list_lengths: Vec<usize>,
    pub usage: Usage,
}

#[derive(Deserialize)]
struct Row {
    /// `None` if it is another role's, and this one may not see it.
    queryid: Option<i64>,
    query: Option<String>,
    calls: u64,
    total_ms: f64,
    since: String,
}

pub fn read(link: &mut Link) -> Result<Result<BTreeMap<i64, Seen>, Problem>, BackendError> {
    let rows = link.transaction(|db| {
        // The user who logged in may see more than the application's role.
        db.batch("SET LOCAL role = NONE; SET LOCAL TimeZone = UTC; SET LOCAL search_path = pg_catalog, pg_temp")?;
        let schema = "SELECT extnamespace::regnamespace AS value FROM pg_extension WHERE extname = 'pg_stat_statements'";
        let Some(Only::<String> { value: schema }) = select(db, schema, &[])?.pop() else {
            return Ok(None);
        };
        // Only newer versions date each row.
        let sql = format!(
            "SELECT queryid, min(query) AS query, sum(calls) AS calls,
                    sum(total_exec_time + total_plan_time) AS total_ms,
                    coalesce(min(to_jsonb(s) ->> 'stats_since'), min(stats_reset)::text, '') AS since
             FROM {schema}.pg_stat_statements s, {schema}.pg_stat_statements_info
             WHERE toplevel AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
             GROUP BY queryid"
        );
        Ok(Some(select::<Row>(db, &sql, &[])?))
    });
    let missing = |cause: &str, next: &str| Ok(Err(Problem::new(cause, next)));
    let rows = match rows {
        Ok(Some(rows)) => rows,
        Ok(None) => {
            let next = "CREATE EXTENSION pg_stat_statements";
            return missing("pg_stat_statements is not installed", next);
        }
        Err(BackendError::Rejected { problem, .. }) => {
            let next = "add pg_stat_statements to shared_preload_libraries, and ALTER EXTENSION it to 1.9 or later";
            return missing(&problem.cause, next);
        }
        Err(error) => return Err(error),
    };
    if rows.iter().any(|row| row.queryid.is_none()) {
        let next = "GRANT pg_read_all_stats to this user";
        return missing("pg_stat_statements hides other roles' calls", next);
    }
    let seen = |Row { queryid, query, calls, total_ms, since }| {
        let query = query.unwrap_or_default();
        let list_lengths = value_lists(&query).iter().map(Vec::len).collect();
        let usage = Usage { since, calls, total_ms };
        Some((queryid?, Seen { pattern: pattern_key(&query), list_lengths, usage }))
    };
    Ok(Ok(rows.into_iter().filter_map(seen).collect()))
}
