//! The two sources of a workload: `pg_stat_statements`, and the log.

use itertools::Itertools;
use planwright_model::backend::BackendError;
use planwright_model::checkup::{Finding, Purpose, Topic};
use serde::Deserialize;

use super::facts::{Facts, holds};
use super::{AS_SUPERUSER, Findings};
use crate::survey::{BUILT_INS_ONLY, STATEMENT_TRACKING};
use crate::{Postgres, quote};

pub const STATEMENTS: Topic = Topic(Purpose::Capture, "pg_stat_statements");
const ALL_STATS: Topic = Topic(Purpose::Capture, "pg_read_all_stats");
pub const LOGGING: Topic = Topic(Purpose::Capture, "logging");
const LOG_FORM: Topic = Topic(Purpose::Capture, "log_form");

const NAME: &str = "pg_stat_statements";
const PRELOAD: &str = "shared_preload_libraries";
const NO_CALLS: &str = "capture --db has nothing to read, and check cannot show the calls";

#[derive(Deserialize)]
struct View {
    schema: String,
    may_read: bool,
    is_recent: bool,
}

pub fn statements(server: &mut Postgres, facts: &Facts) -> Findings {
    let all_stats = match facts.reads_all_stats {
        true => ALL_STATS.ok(format!("{} sees other roles' statements", facts.user)),
        false => ALL_STATS
            .warning(
                format!("{} does not see other roles' statements", facts.user),
                "capture --db and check miss the application's calls, and its load goes unnoticed",
                AS_SUPERUSER,
            )
            .with_sql([format!("GRANT pg_read_all_stats TO {}", quote::name(&facts.user))]),
    };
    Ok(vec![extension(server, facts)?, all_stats])
}

fn extension(server: &mut Postgres, facts: &Facts) -> Result<Finding, BackendError> {
    let warning =
        |state: &str, next: &str| STATEMENTS.warning(format!("{NAME} {state}"), NO_CALLS, next);
    let mend = |state, sql: Vec<String>| warning(state, AS_SUPERUSER).with_sql(sql);
    if !facts.extensions.contains_key(NAME) {
        let next = "install PostgreSQL's contrib package there, and run doctor again";
        return Ok(warning("is not installed on the server", next));
    }
    // Whoever logs in reads the view, whatever --role says.
    let view = "SELECT nspname AS schema,
                       has_schema_privilege(session_user, n.oid, 'USAGE')
                         AND has_table_privilege(session_user, c.oid, 'SELECT') AS may_read,
                       EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attname = 'toplevel') AS is_recent
                FROM pg_extension e JOIN pg_namespace n ON n.oid = e.extnamespace
                JOIN pg_class c ON (c.relnamespace, c.relname) = (n.oid, e.extname)
                WHERE extname = 'pg_stat_statements'";
    let view = server.link.select::<View>(BUILT_INS_ONLY, view, &[])?.pop();
    let create = view.is_none().then(|| format!("CREATE EXTENSION {NAME}"));
    let Some(tracking) = facts.at_login(STATEMENT_TRACKING) else {
        let list = match facts.libraries_with(PRELOAD, NAME) {
            Some(list) if next_start_preloads_the_same(server)? => Some(list),
            _ => None,
        };
        let next = match (&list, &create) {
            (Some(_), _) => "as a superuser, run this, and then restart the server",
            (None, None) => "add it to shared_preload_libraries, and restart the server",
            (None, Some(_)) => {
                "add it to shared_preload_libraries, restart the server, and as a superuser, run"
            }
        };
        let preload = list.map(|list| format!("ALTER SYSTEM SET {PRELOAD} = {list}"));
        return Ok(warning("is not preloaded", next).with_sql(preload.into_iter().chain(create)));
    };
    Ok(match view {
        None => mend("is not created in this database", Vec::from_iter(create)),
        Some(View { is_recent: false, .. }) => {
            mend("is older than version 1.9", vec![format!("ALTER EXTENSION {NAME} UPDATE")])
        }
        Some(View { may_read: false, schema, .. }) => {
            let (schema, user) = (quote::name(&schema), quote::name(&facts.user));
            let grants = vec![
                format!("GRANT USAGE ON SCHEMA {schema} TO {user}"),
                format!("GRANT SELECT ON {schema}.{NAME}, {schema}.{NAME}_info TO {user}"),
            ];
            mend("may not be read by this user", grants)
        }
        _ if facts.now("compute_query_id") == Some("off") => mend(
            "counts nothing, as compute_query_id is off",
            vec![facts.alter_database("compute_query_id", "auto")],
        ),
        _ if tracking == "none" => mend(
            "counts nothing, as its track is none",
            vec![facts.alter_database(STATEMENT_TRACKING, "top")],
        ),
        _ => STATEMENTS.ok(format!("{NAME} counts calls")),
    })
}

pub fn logging(_: &mut Postgres, facts: &Facts) -> Findings {
    let name = "log_min_duration_statement";
    let logging = match facts.now(name).filter(|&threshold| threshold != "-1") {
        Some("0") => LOGGING.ok("every statement is logged"),
        _ if facts.now("log_statement") == Some("all") => LOGGING.ok("every statement is logged"),
        Some(threshold) => LOGGING.ok(format!("statements slower than {threshold} are logged")),
        None => LOGGING
            .warning(
                "statements are not logged",
                "capture --log has nothing to read, and only a log has the parameters' values",
                "if the log may hold those values, run this as a superuser, and reset it after a few minutes",
            )
            .with_sql([facts.alter_database(name, "0")]),
    };
    Ok([logging].into_iter().chain(log_form(facts)).collect())
}

/// Until a reload, only the files tell of a list that waits for a restart.
fn next_start_preloads_the_same(server: &mut Postgres) -> Result<bool, BackendError> {
    let may_look = "has_table_privilege('pg_file_settings', 'SELECT')
                      AND has_function_privilege('pg_show_all_file_settings()', 'EXECUTE')";
    let is_same = "current_setting('shared_preload_libraries') = coalesce(
                     (SELECT setting FROM pg_file_settings WHERE lower(name) = 'shared_preload_libraries'
                      ORDER BY seqno DESC LIMIT 1), '')";
    Ok(holds(server, may_look)? && holds(server, is_same)?)
}

fn log_form(facts: &Facts) -> Option<Finding> {
    let is_english = |locale: &str| {
        ["", "C", "POSIX"].contains(&locale)
            || ["C.", "en_", "en-", "English"].iter().any(|it| locale.starts_with(it))
    };
    let is_read = |list: &str| ["stderr", "csvlog", "jsonlog"].iter().any(|it| list.contains(it));
    type IsMet = fn(&str) -> bool;
    let needs: [(&str, IsMet, &str); 4] = [
        ("lc_messages", is_english, "'C'"),
        ("log_error_verbosity", |it| it != "terse", "'default'"),
        ("log_parameter_max_length", |it| it != "0", "-1"),
        ("log_destination", is_read, ""),
    ];
    let unmet = needs.into_iter().filter_map(|(name, is_met, better)| {
        let now = facts.now(name).filter(|now| !is_met(now))?;
        let with_stderr = quote::literal(&format!("{now},stderr"));
        let better = if better.is_empty() { &with_stderr } else { better };
        Some((format!("{name} is {now}"), format!("ALTER SYSTEM SET {name} = {better}")))
    });
    let (found, changes): (Vec<String>, Vec<String>) = unmet.unzip();
    let cost = "capture --log cannot read the entries, or their parameters' values";
    (!found.is_empty()).then(|| {
        LOG_FORM
            .warning(found.iter().join(", "), cost, AS_SUPERUSER)
            .with_sql(changes.into_iter().chain(["SELECT pg_reload_conf()".to_owned()]))
    })
}
