//! The server itself, and the way to it.

use planwright_model::backend::{Backend, BackendError};
use planwright_model::checkup::{Finding, Purpose, Topic};
use planwright_model::workload::split;

use super::Findings;
use super::facts::Facts;
use crate::Postgres;

const VERSION: Topic = Topic(Purpose::Tune, "version");
pub const ANALYSIS: Topic = Topic(Purpose::Tune, "analysis");
const POOLER: Topic = Topic(Purpose::Tune, "pooler");
const STANDBY: Topic = Topic(Purpose::Tune, "standby");

const OLDEST: u32 = 14;

pub fn version(server: &Postgres, facts: &Facts) -> Finding {
    let environment = server.environment();
    let number = environment.version.split(' ').next().unwrap_or_default();
    let found = format!("PostgreSQL {number} at {}, as {}", environment.database, facts.role);
    match facts.major() {
        OLDEST.. => VERSION.ok(found),
        _ => VERSION.blocks(found, &format!("use PostgreSQL {OLDEST} or later")),
    }
}

pub fn examine(server: &mut Postgres, facts: &Facts) -> Findings {
    Ok([analysis(server)?, pooler(facts)].into_iter().chain(standby(facts)).collect())
}

/// Takes one statement through the safety check, as `tune` takes each.
fn analysis(server: &mut Postgres) -> Result<Finding, BackendError> {
    for statement in split("doctor", "doctor", "SELECT relname FROM pg_catalog.pg_class") {
        match server.open(&statement).map(drop) {
            Err(BackendError::Refused(problem) | BackendError::Rejected { problem, .. }) => {
                let found = format!("the safety check cannot read a statement: {}", problem.cause);
                return Ok(ANALYSIS.blocks(found, &problem.next));
            }
            other => other?,
        }
    }
    Ok(ANALYSIS.ok("the safety check can read statements"))
}

fn pooler(facts: &Facts) -> Finding {
    match facts.is_pooled {
        false => POOLER.ok("the connection is direct"),
        true => POOLER.warning(
            "the connection goes through a pooler",
            "runs may land on different server connections, which adds noise, and pg_hint_plan \
             must be preloaded",
            "name the server's own host and port with --db, if you can reach them",
        ),
    }
}

fn standby(facts: &Facts) -> Option<Finding> {
    let is_shielded = facts.now("hot_standby_feedback") == Some("on")
        || facts.now("max_standby_streaming_delay") == Some("-1");
    facts.is_standby.then(|| match is_shielded {
        true => STANDBY.ok("this is a standby, and vacuum on its primary does not cancel queries"),
        false => STANDBY
            .warning(
                "this is a standby, and vacuum on its primary may cancel queries",
                "a cancelled run is repeated, and after five more tries its statement fails",
                "if the primary may keep dead rows for as long as a query runs here, run on the \
                 standby, as a superuser",
            )
            .with_sql(
                ["ALTER SYSTEM SET hot_standby_feedback = on", "SELECT pg_reload_conf()"]
                    .map(String::from),
            ),
    })
}
