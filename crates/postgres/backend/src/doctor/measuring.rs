//! What cuts runs short, distorts their times, or lets them leave traces.

use planwright_model::backend::{Backend, BackendError};
use planwright_model::checkup::{Finding, Purpose, Topic};

use super::facts::{Facts, holds};
use super::{AS_SUPERUSER, Findings};
use crate::Postgres;
use crate::analysis::may_silence_log;
use crate::survey::STATEMENT_TRACKING;

pub const LOAD: Topic = Topic(Purpose::Tune, "load");
const TIMEOUTS: Topic = Topic(Purpose::Tune, "timeouts");
const TEMP_FILES: Topic = Topic(Purpose::Tune, "temp_file_limit");
const JIT: Topic = Topic(Purpose::Tune, "jit");
const OVERHEAD: Topic = Topic(Purpose::Tune, "overhead");
const LOG_NOISE: Topic = Topic(Purpose::Tune, "log_noise");
const OWN_RUNS: Topic = Topic(Purpose::Tune, "own_runs");

/// Comparing rows takes two runs in one transaction, each of up to 30 s by default.
const MAX_TRANSACTION_MS: f64 = 60_000.0;
const USUAL_JIT_COST: f64 = 100_000.0;

pub fn examine(server: &mut Postgres, facts: &Facts) -> Findings {
    let always = [timeouts(facts), temp_files(facts), jit(facts), overhead(facts)];
    let traces = [log_noise(server, facts)?, own_runs(server, facts)].into_iter().flatten();
    Ok(always.into_iter().chain(traces).chain([load(server, facts)?]).collect())
}

fn number(value: Option<&str>) -> Option<f64> {
    value?.parse().ok()
}

/// planwright sets the other timeouts itself.
fn timeouts(facts: &Facts) -> Finding {
    let name = "transaction_timeout";
    match number(facts.at_login(name)).filter(|&ms| ms > 0.0 && ms <= MAX_TRANSACTION_MS) {
        None => TIMEOUTS.ok("no timeout of the server's cuts a run short"),
        Some(ms) => TIMEOUTS
            .warning(
                format!("{name} is {ms} ms"),
                "a statement fails if two of its runs take longer than that",
                AS_SUPERUSER,
            )
            .with_sql([facts.alter_role(&facts.user, name, "0")]),
    }
}

fn temp_files(facts: &Facts) -> Finding {
    let name = "temp_file_limit";
    match facts.now(name).filter(|&limit| limit != "-1") {
        Some(limit) => TEMP_FILES.ok(format!("a run may write {limit} of temporary files")),
        None => TEMP_FILES
            .warning(
                format!("{name} is off, and {} may not set it", facts.user),
                "a bad plan can fill the server's disk before its time is up",
                AS_SUPERUSER,
            )
            .with_sql([facts
                .grant_set(name, &facts.user)
                .unwrap_or_else(|| facts.alter_role(&facts.user, name, "'5GB'"))]),
    }
}

fn jit(facts: &Facts) -> Finding {
    let name = "jit_above_cost";
    let is_on = facts.now("jit") == Some("on");
    match number(facts.now(name)).filter(|&cost| is_on && cost >= 0.0) {
        None => JIT.ok("JIT is off"),
        Some(cost) if cost >= USUAL_JIT_COST / 10.0 => {
            JIT.ok(format!("JIT is on above a cost of {cost}, and compiling counts in each time"))
        }
        Some(cost) => JIT
            .warning(
                format!("JIT is on above a cost of only {cost}"),
                "short statements are compiled on every run, which can hide what a plan gains",
                "if the application has another value, give it with --set; or as a superuser, run",
            )
            .with_sql([facts.alter_database(name, &USUAL_JIT_COST.to_string())]),
    }
}

fn overhead(facts: &Facts) -> Finding {
    let cost = "times differ from those of a plain server, and not equally for every plan";
    if facts.now("debug_assertions") == Some("on") {
        return OVERHEAD.warning("the server is built with assertions", cost, "use a plain build");
    }
    let explains = facts.now("auto_explain.log_min_duration").is_some_and(|it| it != "-1");
    let costly = ["debug_parallel_query", "force_parallel_mode"]
        .into_iter()
        .chain(explains.then_some("auto_explain.log_analyze"))
        .filter(|name| facts.now(name).is_some_and(|it| it != "off"));
    match Vec::from_iter(costly).as_slice() {
        [] => OVERHEAD.ok("no debugging setting slows queries down"),
        names => OVERHEAD
            .warning(
                format!("queries run with {}", names.join(" and ")),
                cost,
                "unless the application has the same, run as a superuser",
            )
            .with_sql(names.iter().map(|name| facts.alter_role(&facts.user, name, "off"))),
    }
}

/// For a cost that only the right to make a setting avoids.
fn lacking_right(topic: Topic, facts: &Facts, role: &str, name: &str, cost: &str) -> Finding {
    let grant = facts.grant_set(name, role);
    let next = match grant {
        Some(_) => "if that matters, run as a superuser",
        None => "if that matters, tune as a superuser",
    };
    topic.warning(format!("{role} may not set {name}"), cost, next).with_sql(grant)
}

fn log_noise(server: &mut Postgres, facts: &Facts) -> Result<Option<Finding>, BackendError> {
    let cost = "the safety check writes each statement's parse tree to the server's log, once";
    let finding = || lacking_right(LOG_NOISE, facts, &facts.role, "log_min_messages", cost);
    Ok((!holds(server, may_silence_log(facts.version))?).then(finding))
}

fn own_runs(server: &Postgres, facts: &Facts) -> Option<Finding> {
    let cost = "pg_stat_statements adds planwright's planning to the application's times";
    (server.link.planning_is_counted)
        .then(|| lacking_right(OWN_RUNS, facts, &facts.user, STATEMENT_TRACKING, cost))
}

fn load(server: &mut Postgres, facts: &Facts) -> Result<Finding, BackendError> {
    let sees_all = "pg_has_role('pg_read_all_stats', 'USAGE')";
    Ok(match server.other_load()?.unwrap_or_default() {
        0 if holds(server, sees_all)? => LOAD.ok("no other session is active"),
        0 => LOAD.ok(format!("no other session is active, as far as {} can see", facts.role)),
        active => LOAD.warning(
            format!("other sessions are active: {active} at this moment"),
            "races take longer, and small wins end as inconclusive",
            "use a replica or a quiet hour; planwright calibrate measures the noise",
        ),
    })
}
