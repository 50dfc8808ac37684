//! What is particular to pg_hint_plan's table: its rows, its rights, and who reads it.

use itertools::Itertools;
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::backend::BackendError;
use planwright_model::hint_table::{Need, Rows, Stops};
use serde::Deserialize;
use serde_json::json;

use super::layout::Layout;
use super::logins::{Logins, Module, is_on};
use super::needs::{Setup, need, without_sql};
use crate::analysis::Only;
use crate::survey::{BUILT_INS_ONLY, HINT_TABLE, HINTS_MODULE, HINTS_ON};
use crate::{Postgres, quote};

pub const MODULE: Module = Module { name: HINTS_MODULE, switch: HINT_TABLE };

#[derive(Default, Deserialize)]
struct State {
    has_layout: bool,
    role_reads: bool,
    user_writes: bool,
}

pub fn setup<'a>(server: &Postgres, logins: &'a Logins) -> Setup<'a> {
    let is_loaded = logins.own.contains_key(HINT_TABLE);
    Setup { logins, module: MODULE, is_preloaded: is_loaded && !server.link.loads_hints, is_loaded }
}

pub fn rows(server: &mut Postgres, layout: Layout) -> Result<Result<Rows, Problem>, BackendError> {
    if let Some(need) = needs(server, layout)?.iter().find(|it| it.stops == Stops::Reading) {
        return Ok(Err(need.problem()));
    }
    let sql = format!(
        "SELECT {}, hints FROM hint_plan.hints WHERE application_name = ''",
        layout.column()
    );
    let rows = server.link.transaction(|db| Ok(db.query(&sql, &[])?))?.into_iter();
    Ok(Ok(rows.filter_map(|row| row.into_iter().flatten().collect_tuple()).collect()))
}

pub fn needs(server: &mut Postgres, layout: Layout) -> Result<Vec<Need>, BackendError> {
    let logins = &Logins::read(server, MODULE, "")?;
    let setup = setup(server, logins);
    if !logins.is_installed {
        let next = "install it there; planwright doctor says what this server offers without it";
        return Ok(vec![without_sql(
            Stops::Reading,
            "pg_hint_plan is not installed on the server",
            next,
        )]);
    }
    let mut needs = setup.for_reading("");
    if setup.is_loaded && server.hints.is_none() {
        needs.push(without_sql(
            Stops::Reading,
            "a trial hint had no effect",
            "run planwright doctor",
        ));
    }
    let state = state(server, layout)?;
    let grant = |rights: &[&str], role| {
        rights.iter().map(|it| format!("GRANT {it} TO {}", quote::name(role))).collect_vec()
    };
    if state.as_ref().is_some_and(|it| !it.has_layout) {
        let next = "save its rows, then run ALTER EXTENSION pg_hint_plan UPDATE, which drops them";
        needs.push(without_sql(
            Stops::Reading,
            "the hint table has the layout of another version",
            next,
        ));
    } else if state.as_ref().is_some_and(|it| !it.role_reads) {
        let grants =
            grant(&["USAGE ON SCHEMA hint_plan", "SELECT ON hint_plan.hints"], &logins.role);
        needs.push(need(Stops::Reading, "this role may not read the hint table", grants));
    }
    if logins.is_standby {
        let cause = "this server is a standby, which takes no writes";
        needs.push(without_sql(Stops::Writing, cause, "name its primary with --db"));
    } else if !logins.is_superuser && !state.unwrap_or_default().user_writes {
        // The undo needs all three.
        let mut rights = vec!["INSERT, UPDATE, DELETE ON hint_plan.hints"];
        rights.extend(
            (layout == Layout::ByText).then_some("USAGE ON SEQUENCE hint_plan.hints_id_seq"),
        );
        let cause = "this user may not change hint_plan.hints";
        needs.push(need(Stops::Writing, cause, grant(&rights, &logins.user)));
    }
    if other_readers(logins).is_empty() {
        needs.extend(setup.for_loading());
        let role = &logins.role;
        if logins.at_login(role, HINTS_ON).is_some_and(|it| !it.is_empty() && !is_on(it)) {
            let cause = format!("sessions of {role} ignore hints");
            needs.push(setup.for_setting(cause, (HINTS_ON, "on"), false));
        }
        if !reads(logins) {
            let cause = format!("sessions of {role} do not read the hint table");
            needs.push(setup.for_setting(cause, (HINT_TABLE, "on"), setup.is_loaded));
        }
    }
    Ok(needs)
}

/// `None` if there is no table.
fn state(server: &mut Postgres, layout: Layout) -> Result<Option<State>, BackendError> {
    let sql = "
        SELECT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attname = $1) AS has_layout,
               has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') AS role_reads,
               (SELECT bool_and(has_table_privilege(session_user, c.oid, it))
                FROM unnest('{INSERT,UPDATE,DELETE}'::text[]) AS it)
               AND ($1 = 'query_id' OR
                    (SELECT bool_and(has_sequence_privilege(session_user, oid, 'USAGE')) IS NOT FALSE
                     FROM pg_class WHERE (relnamespace, relname) = (n.oid, 'hints_id_seq'))) AS user_writes
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE nspname = 'hint_plan' AND relname = 'hints'";
    Ok(server.link.select(BUILT_INS_ONLY, sql, &[layout.column().to_owned()])?.pop())
}

fn reads(logins: &Logins) -> bool {
    logins.at_login(&logins.role, HINT_TABLE).is_some_and(is_on)
}

/// Where others read the table, an administrator who does not is unlikely to be the application.
fn other_readers(logins: &Logins) -> Vec<&String> {
    let named = logins.made.iter().filter_map(|it| it.role.as_ref()).unique();
    let is_reader =
        |role: &&String| logins.made_for(role, HINT_TABLE).is_some_and(|it| is_on(&it.value));
    named.filter(is_reader).filter(|_| logins.role_administers && !reads(logins)).collect()
}

/// What is uncertain about the sessions that read the table.
pub fn readers(server: &mut Postgres) -> Result<Option<Warning>, BackendError> {
    let logins = Logins::read(server, MODULE, "")?;
    Ok(match &other_readers(&logins)[..] {
        [] => {
            setup(server, &logins).doubt().map(|it| Warning::new(WarningCode::HintTablePreload, it))
        }
        others => {
            let message =
                format!("only sessions of {} read the hint table", others.iter().join(", "));
            Some(Warning::new(WarningCode::HintTableReaders, message))
        }
    })
}

pub fn obstacles(
    server: &mut Postgres,
    layout: Layout,
    keys: &[&str],
) -> Result<Vec<Warning>, BackendError> {
    let shadows = applications(server, layout, keys, "application_name <> '' AND is_listed")?;
    let shadows = shadows.into_iter().map(|name| {
        let message = format!("the application {name} has a row of its own, which comes first");
        Warning::new(WarningCode::Shadowed, message)
    });
    let exact_text = (layout == Layout::ByText && !keys.is_empty()).then(|| {
        let message = "this version finds a row by the exact text, so a call with other white space or comments \
                       around it is not steered, and coverage is unknown; watch the means that check shows";
        Warning::new(WarningCode::ExactText, message)
    });
    Ok(readers(server)?.into_iter().chain(shadows).chain(exact_text).collect())
}

pub fn has_rows_besides(
    server: &mut Postgres,
    layout: Layout,
    keys: &[&str],
) -> Result<bool, BackendError> {
    Ok(!applications(server, layout, keys, "application_name <> '' OR NOT is_listed")?.is_empty())
}

/// Of the rows that meet `condition`, in which `is_listed` says whether `keys` has the row's.
fn applications(
    server: &mut Postgres,
    layout: Layout,
    keys: &[&str],
    condition: &str,
) -> Result<Vec<String>, BackendError> {
    let sql = format!(
        "SELECT DISTINCT application_name AS value FROM hint_plan.hints,
         LATERAL (SELECT {}::text IN (SELECT json_array_elements_text($1::json)) AS is_listed) AS test
         WHERE {condition}",
        layout.column()
    );
    let found = server.link.select(BUILT_INS_ONLY, &sql, &[json!(keys).to_string()])?;
    Ok(found.into_iter().map(|Only { value }| value).collect())
}
