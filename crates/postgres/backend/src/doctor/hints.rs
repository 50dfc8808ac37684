//! pg_hint_plan.

use planwright_model::checkup::{Finding, Purpose, Topic};

use super::facts::Facts;
use super::ways::goes_by_advice;
use super::{AS_SUPERUSER, Findings};
use crate::survey::HINTS_ON;
use crate::{Postgres, quote};

pub const EXTENSION: Topic = Topic(Purpose::Tune, "pg_hint_plan");

const NAME: &str = "pg_hint_plan";
const PRELOAD: &str = "session_preload_libraries";
const SETTINGS_ONLY: &str = "only planner settings are tried, which finds fewer wins";

pub fn extension(server: &mut Postgres, facts: &Facts) -> Findings {
    if goes_by_advice(server, facts) {
        return Ok(Vec::new());
    }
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
         this{caveat}"
    );
    let list = known.unwrap_or_else(|| quote::literal(NAME));
    EXTENSION.warning(found, cost, &next).with_sql([facts.alter_role(&facts.user, PRELOAD, &list)])
}
