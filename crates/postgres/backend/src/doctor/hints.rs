//! pg_hint_plan, and its table.

use planwright_base::problem::WarningCode;
use planwright_model::backend::{Backend, BackendError};
use planwright_model::checkup::{Finding, Purpose, Topic};
use planwright_model::hint_table::{HintTable, Obstacle};

use super::facts::{Extension, Facts, holds};
use super::{AS_SUPERUSER, Findings};
use crate::hint_table::{Layout, Table, readers};
use crate::survey::{HINT_TABLE, HINTS_ON};
use crate::{Postgres, quote};

pub const EXTENSION: Topic = Topic(Purpose::Tune, "pg_hint_plan");
pub const TABLE: Topic = Topic(Purpose::Export, "hint_table");
const READERS: Topic = Topic(Purpose::Export, "hint_table_readers");
const RIGHTS: Topic = Topic(Purpose::Export, "hint_table_rights");

const NAME: &str = "pg_hint_plan";
const PRELOAD: &str = "session_preload_libraries";
const SETTINGS_ONLY: &str = "only planner settings are tried, which finds fewer wins";
const COMMENTS_ONLY: &str = "a plan reaches the application only if its SQL is changed";

pub fn extension(server: &mut Postgres, facts: &Facts) -> Findings {
    let files = facts.extensions.get(NAME);
    let name = files.map_or(NAME.to_owned(), |it| format!("{NAME} {}", it.newest));
    let ignored = "tuning works, but this user's own sessions ignore hints";
    let finding = match &server.hints {
        Some(_) if server.link.loads_hints => {
            preload(facts, format!("{name} is not preloaded, so planwright loads it"), ignored)
        }
        Some(hints) if hints.were_off => EXTENSION
            .warning(format!("{name} is loaded, but switched off"), ignored, AS_SUPERUSER)
            .with_sql([facts.alter_role(&facts.user, HINTS_ON, "on")]),
        Some(_) => EXTENSION.ok(format!("{name} is loaded, and obeys hints")),
        None if facts.now(HINTS_ON).is_some() => EXTENSION.warning(
            format!("{name} is loaded, but a trial hint had no effect"),
            SETTINGS_ONLY,
            "check that no proxy strips comments, and no other extension replaces the planner",
        ),
        None if files.is_some() => {
            let why = if facts.is_pooled { "a pooled connection" } else { "this user" };
            let found = format!("{name} is not preloaded, and {why} may not LOAD it");
            preload(facts, found, SETTINGS_ONLY)
        }
        None => EXTENSION.warning(
            format!("{NAME} is not installed on the server"),
            SETTINGS_ONLY,
            &format!(
                "install it there (on Debian, the package postgresql-{}-pg-hint-plan; on a managed \
                 server, the provider's flag for it), and run doctor again",
                facts.major()
            ),
        ),
    };
    Ok(vec![finding])
}

fn preload(facts: &Facts, found: String, cost: &str) -> Finding {
    let known = facts.libraries_with(PRELOAD, NAME);
    let caveat = match known {
        Some(_) => "",
        None => " (adding any library that this setting names already)",
    };
    let next = format!(
        "on a managed server, add it to shared_preload_libraries; elsewhere, as a superuser, run \
         this{caveat}, and the same for the application's role"
    );
    let list = known.unwrap_or_else(|| quote::literal(NAME));
    EXTENSION.warning(found, cost, &next).with_sql([facts.alter_role(&facts.user, PRELOAD, &list)])
}

pub fn table(server: &mut Postgres, facts: &Facts) -> Findings {
    if let Some(finding) = defect(server, facts)? {
        return Ok(vec![finding]);
    }
    Ok(vec![TABLE.ok("the hint table is there"), is_read(server, facts)?, rights(server, facts)?])
}

fn defect(server: &mut Postgres, facts: &Facts) -> Result<Option<Finding>, BackendError> {
    let warning = |found: &str, next: &str| TABLE.warning(found, COMMENTS_ONLY, next);
    let mend = |found, sql: Vec<String>| Ok(Some(warning(found, AS_SUPERUSER).with_sql(sql)));
    if server.hints.is_none() {
        let next = "mend that as said above, and run doctor again";
        return Ok(Some(warning("the hint table needs pg_hint_plan", next)));
    }
    if let Some(Extension { created: None, .. }) = facts.extensions.get(NAME) {
        return mend("there is no hint table", vec![format!("CREATE EXTENSION {NAME}")]);
    }
    if facts.now("compute_query_id") == Some("off") {
        let found = "the hint table needs query ids, and compute_query_id is off";
        return mend(found, vec![facts.alter_database("compute_query_id", "auto")]);
    }
    let access = "SELECT coalesce(bool_and(has_schema_privilege(n.oid, 'USAGE')
                                           AND has_table_privilege(c.oid, 'SELECT')), true)
                  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
                  WHERE nspname = 'hint_plan' AND relname = 'hints'";
    if !holds(server, access)? {
        let grant = |right| format!("GRANT {right} TO {}", quote::name(&facts.role));
        let grants = ["USAGE ON SCHEMA hint_plan", "SELECT ON hint_plan.hints"].map(grant);
        return mend("this role may not read the hint table", grants.into());
    }
    // What is left has no cure that can be run without thought: an update drops the rows.
    Ok(Table::of(server).rows()?.err().map(|problem| warning(&problem.cause, &problem.next)))
}

fn is_read(server: &mut Postgres, facts: &Facts) -> Result<Finding, BackendError> {
    Ok(match readers(server)? {
        None => READERS.ok(format!("sessions of {} read the hint table", facts.role)),
        Some(Obstacle::Possible(unsure)) if unsure.code == WarningCode::HintTablePreload => READERS
            .warning(
                unsure.message,
                "its rows may steer none of their statements",
                "log in as that role, and run doctor again",
            ),
        Some(Obstacle::Possible(others)) => READERS.ok(others.message),
        Some(Obstacle::NotRead(problem)) => READERS
            .warning(
                problem.cause,
                "its rows steer none of their statements",
                "give the application's role with --role; if this is it, see that it preloads \
                 pg_hint_plan, and as a superuser, run",
            )
            .with_sql([facts.alter_role(&facts.role, HINT_TABLE, "on")]),
    })
}

fn rights(server: &mut Postgres, facts: &Facts) -> Result<Finding, BackendError> {
    let problem = match Table::of(server).require_rights() {
        Ok(()) => return Ok(RIGHTS.ok(format!("{} may change the hint table", facts.user))),
        Err(BackendError::Obstructed(problem)) => problem,
        Err(error) => return Err(error),
    };
    let cost = "export --apply and check --retire fail; export still prints the SQL";
    if facts.is_standby {
        return Ok(RIGHTS.warning(problem.cause, cost, &problem.next));
    }
    let layout = Layout::of_version(&server.environment().version);
    let sequence = (layout == Layout::ByText).then_some("USAGE ON SEQUENCE hint_plan.hints_id_seq");
    let rights = ["INSERT, UPDATE, DELETE ON hint_plan.hints"].into_iter().chain(sequence);
    let grants = rights.map(|right| format!("GRANT {right} TO {}", quote::name(&facts.user)));
    Ok(RIGHTS.warning(problem.cause, cost, AS_SUPERUSER).with_sql(grants))
}
