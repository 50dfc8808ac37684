//! The ways in which this server's plans can be steered and deployed, and what each still needs.

use itertools::Itertools;
use planwright_base::problem::{Warning, WarningCode};
use planwright_model::checkup::{Finding, Purpose, Topic};
use planwright_model::hint_table::{HintTable, Need, Stops};

use super::facts::Facts;
use super::{AS_SUPERUSER, Findings};
use crate::Postgres;
use crate::hint_table::{Table, readers};

pub const STEERING: Topic = Topic(Purpose::Tune, "steering");
pub const DEPLOYING: Topic = Topic(Purpose::Export, "deploying");

const STASH: &str = "pg_stash_advice";
const WITHOUT_EITHER: &str = "a role's settings, statistics, indexes and rewrites";

/// A destination, with a topic for each of [`STAGES`].
struct Way {
    noun: &'static str,
    topics: [Topic; 3],
}

const STAGES: [Stops; 3] = [Stops::Reading, Stops::Application, Stops::Writing];
const BY_TABLE: Way = Way {
    noun: "the hint table",
    topics: [export("hint_table"), export("hint_table_readers"), export("hint_table_rights")],
};
const BY_STASH: Way = Way {
    noun: "the advice stash",
    topics: [export("stash"), export("stash_readers"), export("stash_rights")],
};

const fn export(code: &'static str) -> Topic {
    Topic(Purpose::Export, code)
}

/// Where neither works yet, advice is the nearer way, as it comes with the server.
pub fn goes_by_advice(server: &Postgres, facts: &Facts) -> bool {
    server.steering.abilities().advice
        || (server.hints.is_none() && facts.extensions.contains_key(STASH))
}

pub fn steering(server: &mut Postgres, facts: &Facts) -> Findings {
    let by_advice = goes_by_advice(server, facts);
    let found = match (server.hints.is_some(), server.advice.is_some()) {
        (true, true) if by_advice => "plans are steered by plan advice; hints work too",
        (true, true) => "plans are steered by hints; plan advice works too",
        (true, false) => "plans are steered by hints",
        (false, true) => "plans are steered by plan advice, which needs no pg_hint_plan",
        (false, false) if by_advice => {
            let found =
                "plans are steered by planner settings alone, as pg_plan_advice is not loaded";
            let needs = Table::of_stash(server)?.needs()?;
            // The stash's library loads the other.
            let load = needs.into_iter().next().filter(|it| it.setting.is_some());
            return Ok(vec![advising(
                STEERING,
                found,
                "fewer wins are found",
                &Vec::from_iter(&load),
            )]);
        }
        (false, false) => {
            "plans are steered by planner settings alone: hints need pg_hint_plan, and plan advice \
             needs PostgreSQL 19"
        }
    };
    Ok(vec![STEERING.ok(found)])
}

pub fn deploying(server: &mut Postgres, facts: &Facts) -> Findings {
    let (summary, way, needs, doubts) = if goes_by_advice(server, facts) {
        let mut stash = Table::of_stash(server)?;
        let summary = "plan advice is deployed into a stash, or by SET LOCAL in the application";
        (summary, BY_STASH, stash.needs()?, stash.obstacles(&[])?)
    } else if facts.extensions.contains_key("pg_hint_plan") {
        let summary = "hints are deployed into the hint table, or as comments in the application";
        (summary, BY_TABLE, Table::of(server).needs()?, Vec::from_iter(readers(server)?))
    } else {
        return Ok(vec![DEPLOYING.ok(format!(
            "there is neither a hint table nor a stash, so tune offers {WITHOUT_EITHER}; they are \
             deployed by export --as migration, --as patch and --as sql"
        ))]);
    };
    let mut findings = vec![DEPLOYING.ok(format!("{summary}; {WITHOUT_EITHER} need neither"))];
    let is_usable = needs.iter().all(|it| it.stops != Stops::Reading);
    let Facts { role, user, .. } = facts;
    for (stage, topic) in STAGES.into_iter().zip(way.topics) {
        let (met, cost) = match stage {
            Stops::Reading => (
                format!("{} can be used", way.noun),
                "a plan reaches the application only if its code is changed",
            ),
            Stops::Application => (
                format!("sessions of {role} read {}", way.noun),
                "its rows steer none of their statements",
            ),
            Stops::Writing => (
                format!("{user} may change {}", way.noun),
                "export --apply and check --retire fail; export still prints the SQL",
            ),
        };
        let own = needs.iter().filter(|it| it.stops == stage).collect_vec();
        let doubts = doubts.iter().filter(|_| stage == Stops::Application).collect_vec();
        findings.extend(doubts.iter().map(|it| doubting(topic, it)));
        if !own.is_empty() {
            findings.push(advising(topic, &own.iter().map(|it| &it.cause).join("; "), cost, &own));
        } else if is_usable && doubts.is_empty() {
            findings.push(topic.ok(met));
        }
    }
    Ok(findings)
}

fn advising(topic: Topic, found: &str, cost: &str, needs: &[&Need]) -> Finding {
    let sql = needs.iter().flat_map(|it| it.sql.clone()).collect_vec();
    let run = match needs.iter().all(|it| it.is_automatic) {
        true => "export --apply sees to this; or run",
        false => AS_SUPERUSER,
    };
    let next = needs.iter().filter_map(|it| it.next.as_deref()).unique();
    topic
        .warning(found, cost, &next.chain((!sql.is_empty()).then_some(run)).join("; "))
        .with_sql(sql)
}

fn doubting(topic: Topic, Warning { code, message }: &Warning) -> Finding {
    match code {
        WarningCode::HintTablePreload => topic.warning(
            message,
            "its rows may steer none of their statements",
            "log in as that role, and run doctor again",
        ),
        WarningCode::StashNotSaved => topic.warning(
            message,
            "after each restart, export --as advice --apply must be run again",
            "add it to that list, and restart the server",
        ),
        _ => topic.ok(message),
    }
}
