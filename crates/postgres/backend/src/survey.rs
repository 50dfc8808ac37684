//! Finds out what a server is and permits, once, before any statement is tuned.

use std::collections::BTreeMap;

use itertools::Itertools;
use planwright_base::problem::{Warning, WarningCode};
use planwright_model::backend::{BackendError, Environment};
use planwright_plan::hint::{self, Dialect};
use planwright_plan::settings::allowed_names;
use planwright_postgres_client::{Connection, Error};

use crate::errors::Attempt;
use crate::link::{Link, OWN_LIMIT, Settings, limited, load};

pub(crate) const HINTS_MODULE: &str = "pg_hint_plan";
pub(crate) const HINT_TABLE: &str = "pg_hint_plan.enable_hint_table";
pub(crate) const STATEMENT_TRACKING: &str = "pg_stat_statements.track";
const PLANNING_TRACKING: &str = "pg_stat_statements.track_planning";
pub(crate) const HINTS_ON: &str = "pg_hint_plan.enable_hint";
/// No object of the user's can then stand in for a built-in.
pub(crate) const BUILT_INS_ONLY: &str = "SET LOCAL search_path = pg_catalog, pg_temp";

/// Settings that bear on a plan or its speed, besides those that an action may change.
pub(crate) const ALSO_RECORDED: [&str; 9] = [
    "constraint_exclusion",
    "effective_cache_size",
    "hash_mem_multiplier",
    "jit_above_cost",
    "plan_cache_mode",
    "row_security",
    "search_path",
    "shared_buffers",
    "work_mem",
];

const HOW_TO_GET_HINTS: &str = "pg_hint_plan is not loaded, so only planner settings are tried. \
    To get it, install the package and preload it; planwright doctor --db DB prints the steps \
    for this server.";

pub(crate) struct Hints {
    pub dialect: Dialect,
    pub misplaces_memoize: bool,
    /// Whether the application's sessions read the hint table, whose rows override a comment.
    pub table_is_on: bool,
    /// Whether those sessions have the extension, but ignore hints.
    pub were_off: bool,
}

pub(crate) struct Setting {
    pub value: String,
    is_built_in: bool,
}

pub(crate) fn read_settings(connection: &mut Connection) -> Attempt<BTreeMap<String, Setting>> {
    // Only pg_settings tells a loaded extension's setting from a made-up one.
    let sql = "SELECT name, pg_catalog.current_setting(name), setting = boot_val \
               FROM pg_catalog.pg_settings";
    let rows = connection.query(sql, &[])?.into_iter().filter_map(|row| {
        let (name, value, is_built_in) = row.into_iter().collect_tuple()?;
        Some((name?, Setting { value: value?, is_built_in: is_built_in.as_deref() == Some("t") }))
    });
    Ok(rows.collect())
}

pub(crate) fn first_value(connection: &mut Connection, sql: &str) -> Result<String, Error> {
    Ok(connection.query(sql, &[])?.into_iter().flatten().flatten().next().unwrap_or_default())
}

/// `None` where the server turns `attempt` down.
pub(crate) fn if_permitted<T>(attempt: Result<T, BackendError>) -> Result<Option<T>, BackendError> {
    match attempt {
        Err(BackendError::Rejected { .. }) => Ok(None),
        other => other.map(Some),
    }
}

fn setting(name: &str, value: &str) -> (String, String) {
    (name.to_owned(), value.to_owned())
}

/// Adds the limits that keep a bad plan from hurting the server, where this role may set them.
pub(crate) fn add_guards(link: &mut Link) -> Result<(), BackendError> {
    link.settings.push(setting("lock_timeout", "1s"));
    link.settings.push(setting("idle_in_transaction_session_timeout", "30s"));
    let current = link.transaction(read_settings)?;
    for (name, unlimited, limit) in [
        ("temp_file_limit", "-1", "5GB"),
        // Ends a query soon after planwright is killed.
        ("client_connection_check_interval", "0", "1s"),
        // Our runs must not pass for the application's.
        (STATEMENT_TRACKING, "top", "none"),
        (STATEMENT_TRACKING, "all", "none"),
    ] {
        if current.get(name).is_some_and(|now| now.value == unlimited) {
            let guard = [setting(name, limit)];
            let set = link.transaction(|db| Ok(limited(db, &guard, OWN_LIMIT, |_| Ok(()))?));
            link.settings.extend(if_permitted(set)?.map(|_| setting(name, limit)));
        }
    }
    let is = |name: &str, value: &str| current.get(name).is_some_and(|now| now.value == value);
    link.planning_is_counted = is(PLANNING_TRACKING, "on")
        && !is(STATEMENT_TRACKING, "none")
        && link.settings.iter().all(|it| it.0 != STATEMENT_TRACKING);
    Ok(())
}

/// `None` if hints do not work here.
pub(crate) fn enable_hints(
    link: &mut Link,
    warnings: &mut Vec<Warning>,
) -> Result<Option<Hints>, BackendError> {
    let mut current = link.transaction(read_settings)?;
    if !current.contains_key(HINTS_ON)
        && if_permitted(link.transaction(|db| load_unless_pooled(db, HINTS_MODULE)))? == Some(true)
    {
        link.loads_hints = true;
        current = link.transaction(read_settings)?;
    }
    let is_on = |name: &str| current.get(name).is_some_and(|now| now.value == "on");
    if current.contains_key(HINTS_ON) {
        link.settings.extend([
            setting(HINTS_ON, "on"),
            setting(HINT_TABLE, "off"),
            setting("pg_hint_plan.debug_print", "off"),
        ]);
    }
    if !current.contains_key(HINTS_ON) || if_permitted(link.transaction(obeys_hints))? != Some(true)
    {
        warnings.push(Warning::new(WarningCode::NoPgHintPlan, HOW_TO_GET_HINTS));
        return Ok(None);
    }
    if link.loads_hints || !is_on(HINTS_ON) {
        let message = "pg_hint_plan was switched on for this run alone. The application's hints \
                       take effect once its role has session_preload_libraries = 'pg_hint_plan' \
                       and pg_hint_plan.enable_hint = on.";
        warnings.push(Warning::new(WarningCode::HintsNotEnabled, message));
    }
    let version = current.get("server_version_num").and_then(|now| now.value.parse().ok());
    let is_18 = version.is_some_and(|version: u32| version >= 180_000);
    let dialect = if is_18 { Dialect::PgHintPlan18 } else { Dialect::PgHintPlan17 };
    let release = "SELECT default_version FROM pg_catalog.pg_available_extensions \
                   WHERE name OPERATOR(pg_catalog.=) 'pg_hint_plan'";
    let release = if_permitted(link.transaction(|db| Ok(first_value(db, release)?)))?;
    let misplaces_memoize = hint::misplaces_memoize(&release.unwrap_or_default());
    Ok(Some(Hints {
        dialect,
        misplaces_memoize,
        table_is_on: is_on(HINT_TABLE),
        were_off: !is_on(HINTS_ON),
    }))
}

/// A pooler announces a process id of its own making.
pub(crate) fn is_direct(connection: &mut Connection) -> Attempt<bool> {
    let pid = first_value(connection, "SELECT pg_catalog.pg_backend_pid()")?;
    Ok(pid == connection.announced_pid().to_string())
}

/// A loaded library would stay on a pooler's connection, for other clients to get.
pub(crate) fn load_unless_pooled(
    connection: &mut Connection,
    module: &'static str,
) -> Attempt<bool> {
    let is_direct = is_direct(connection)?;
    if is_direct {
        load(connection, module)?;
    }
    Ok(is_direct)
}

fn obeys_hints(connection: &mut Connection) -> Attempt<bool> {
    let mut plan = |hint: &str| {
        let probe = "EXPLAIN SELECT relname FROM pg_catalog.pg_class c WHERE oid = 1259";
        first_value(connection, &format!("/*+ {hint}(c) */ {probe}"))
    };
    Ok(plan("SeqScan")?.contains("Seq Scan") && plan("IndexScan")?.contains("Index Scan"))
}

/// The environment, and the value of each setting that an action can change here.
pub(crate) fn environment(
    link: &mut Link,
    users_settings: Settings,
) -> Result<(Environment, BTreeMap<String, String>), BackendError> {
    let (current, role) =
        link.transaction(|db| Ok((read_settings(db)?, first_value(db, "SELECT current_user")?)))?;
    let identity = "SELECT pg_catalog.concat(system_identifier, '/', oid)
                    FROM pg_catalog.pg_control_system(), pg_catalog.pg_database
                    WHERE datname = pg_catalog.current_database()";
    let identity = if_permitted(link.transaction(|db| Ok(first_value(db, identity)?)))?;
    let named = |name: &str| Some((name.to_owned(), current.get(name)?));
    let value = |(name, now): (String, &Setting)| (name, now.value.clone());
    let changed = allowed_names().chain(ALSO_RECORDED).filter_map(named);
    let changed = changed.filter(|(_, now)| !now.is_built_in).map(value);
    let environment = Environment {
        backend: "postgres".to_owned(),
        database: link.address.clone(),
        identity: identity.unwrap_or_default(),
        version: current.get("server_version").map(|now| now.value.clone()).unwrap_or_default(),
        role,
        settings: changed.chain(users_settings).collect(),
    };
    Ok((environment, allowed_names().filter_map(named).map(value).collect()))
}
