//! Settings for the application's role or the database. Each has one value for the whole workload.

use std::collections::BTreeMap;

use itertools::Itertools;
use planwright_model::backend::BackendError;
use planwright_model::change::{Change, Definition, Proposal, Setting};
use planwright_model::text::array_value;
use planwright_plan::settings::Knob;
use serde::Deserialize;
use serde_json::Value;

use super::Seen;
use crate::Postgres;
use crate::analysis::explain::{children, node_type};
use crate::link::Link;
use crate::session::PostgresSession;
use crate::survey::BUILT_INS_ONLY;

const JIT: &str = Knob::Jit.name();
const PAGE_COST: &str = Knob::RandomPageCost.name();
const COLLAPSE_LIMITS: [&str; 2] = [Knob::JoinCollapseLimit.name(), Knob::FromCollapseLimit.name()];
const GEQO: &str = Knob::GeneticSearch.name();
const GEQO_THRESHOLD: &str = Knob::GeneticThreshold.name();
const WORK_MEM: &str = "work_mem";
const HASH_MULTIPLIER: &str = "hash_mem_multiplier";
const CONNECTIONS: &str = "max_connections";

/// The usual advice for SSDs and cached data.
const SSD_PAGE_COST: f64 = 1.1;
/// Twice the default. An exhaustive search of more tables can take seconds.
const COLLAPSE_LIMIT: f64 = 16.0;
const MAX_WORK_MEM_KB: u64 = i32::MAX as u64;

/// Where a setting would be made, and what holds there now.
#[derive(Clone, Deserialize)]
pub(crate) struct Scope {
    role: Option<String>,
    database: String,
    settings: BTreeMap<String, Current>,
}

#[derive(Clone, Deserialize)]
struct Current {
    /// In the setting's own unit.
    value: String,
    before: Option<String>,
    /// By `--set`, the connection's options or a role's own value.
    is_overridden: bool,
}

struct Idea {
    values: Vec<(&'static str, String)>,
    why: String,
    caveat: String,
    /// A guess, since no plan shows what a setting would save.
    promise: f64,
}

impl Postgres {
    /// Has a sandbox propose its settings for `database`. Without this it proposes none, since its
    /// own name and stored settings are not the application's.
    pub fn stand_in_for(&mut self, database: &mut Postgres) -> Result<(), BackendError> {
        self.stands_in_for = Scope::read(&mut database.link)?;
        Ok(())
    }
}

pub(super) fn propose(
    session: &mut PostgresSession,
    seen: &Seen,
) -> Result<Vec<Proposal>, BackendError> {
    let scope = match session.server.stands_in_for.clone() {
        None if session.server.sandbox.is_none() => Scope::read(&mut session.server.link)?,
        scope => scope,
    };
    let Some(scope) = scope else { return Ok(Vec::new()) };
    let relations = &session.readings.of(seen.variant)?.analysis.graph.relations;
    let joined = relations.iter().counts_by(|it| it.block).into_values().max().unwrap_or(0);
    let root = &seen.explained[0]["Plan"];
    let memory = seen.wanted.max_work_memory.and_then(|bytes| work_memory(&scope, root, bytes));
    let ideas = (jit(seen).into_iter())
        .chain(collapse_limits(&scope, joined as f64))
        .chain(memory)
        .chain(page_cost(&scope, root));
    Ok(ideas.filter_map(|idea| scope.proposal(idea, seen)).collect())
}

impl Scope {
    fn read(link: &mut Link) -> Result<Option<Scope>, BackendError> {
        let names = [JIT, PAGE_COST, GEQO, GEQO_THRESHOLD, WORK_MEM, HASH_MULTIPLIER, CONNECTIONS];
        let names = array_value(names.into_iter().chain(COLLAPSE_LIMITS).map(Some));
        let adopted = link.application.iter().flat_map(|it| &it.adopted).map(Some);
        let parameters = [names, link.application_role(), array_value(adopted)];
        Ok(link.select(BUILT_INS_ONLY, include_str!("settings.sql"), &parameters)?.pop())
    }

    /// Not a number if the server lacks the setting, so that no comparison holds.
    fn number(&self, name: &str) -> f64 {
        self.settings.get(name).and_then(|it| it.value.parse().ok()).unwrap_or(f64::NAN)
    }

    fn proposal(&self, idea: Idea, seen: &Seen) -> Option<Proposal> {
        let change = |(name, value): (&str, String)| {
            let current = self.settings.get(name).filter(|it| !it.is_overridden)?;
            let (role, database) = (self.role.clone(), self.database.clone());
            let (before, takes_memory) = (current.before.clone(), name == WORK_MEM);
            let setting = Setting { role, database, value, before, takes_memory };
            Some(Change { name: name.to_owned(), definition: Definition::Setting(setting) })
        };
        let changes: Vec<Change> = idea.values.into_iter().map(change).collect::<Option<_>>()?;
        let reach = match &self.role {
            Some(role) => format!("it reaches only new sessions that log in as {role}"),
            None => format!("it reaches every role's new sessions in {}", self.database),
        };
        let Idea { why, caveat, promise, .. } = idea;
        let is_new = changes.iter().any(|it| !seen.variant.changes.contains(it));
        is_new.then(|| Proposal { changes, why, caveats: vec![caveat, reach], promise })
    }
}

fn any_node(node: &Value, holds: &impl Fn(&Value) -> bool) -> bool {
    holds(node) || children(node).iter().any(|child| any_node(child, holds))
}

fn jit(seen: &Seen) -> Option<Idea> {
    seen.explained[0]["JIT"].is_object().then(|| Idea {
        values: vec![(JIT, "off".to_owned())],
        why: "the plan is compiled anew for each call".to_owned(),
        caveat: "a long analytic statement outside the workload may get slower".to_owned(),
        promise: 0.6,
    })
}

fn page_cost(scope: &Scope, root: &Value) -> Option<Idea> {
    let avoids_lookups = |node: &Value| matches!(node_type(node), "Seq Scan" | "Bitmap Heap Scan");
    (scope.number(PAGE_COST) > SSD_PAGE_COST && any_node(root, &avoids_lookups)).then(|| Idea {
        values: vec![(PAGE_COST, SSD_PAGE_COST.to_string())],
        why: "the planner may shun an index because it prices a page as on a spinning disk".into(),
        caveat: "it suits data that is cached or on SSDs".to_owned(),
        promise: 0.3,
    })
}

/// From `geqo_threshold` tables on, a higher limit leads to the genetic search, which may do no
/// better. So a second idea raises the threshold too.
fn collapse_limits(scope: &Scope, joined: f64) -> Vec<Idea> {
    let low = COLLAPSE_LIMITS.into_iter().filter(|it| scope.number(it) < COLLAPSE_LIMIT);
    let limits = low.map(|name| (name, COLLAPSE_LIMIT.to_string())).collect_vec();
    if !limits.iter().any(|(name, _)| joined > scope.number(name)) {
        return Vec::new();
    }
    let idea = |values, promise| Idea {
        values,
        why: format!("it joins {joined} tables, more than the planner may reorder"),
        caveat: "statements with many joins take longer to plan".to_owned(),
        promise,
    };
    let is_genetic = scope.settings.get(GEQO).is_some_and(|it| it.value == "on")
        && (scope.number(GEQO_THRESHOLD)..=COLLAPSE_LIMIT).contains(&joined);
    let threshold = (GEQO_THRESHOLD, (COLLAPSE_LIMIT + 1.0).to_string());
    let exhaustive = is_genetic.then(|| idea([&limits[..], &[threshold]].concat(), 0.4));
    [idea(limits, 0.5)].into_iter().chain(exhaustive).collect()
}

fn work_memory(scope: &Scope, root: &Value, max_bytes: u64) -> Option<Idea> {
    let (kilobytes, now) = ((max_bytes / 1024).min(MAX_WORK_MEM_KB), scope.number(WORK_MEM));
    let is_short = any_node(root, &|node| lacks_memory(node, now * 1024.0));
    (kilobytes as f64 > now && is_short).then(|| {
        let hashed = (kilobytes as f64 * scope.number(HASH_MULTIPLIER)) as u64;
        let connections = scope.number(CONNECTIONS) as u64;
        let caveat = format!(
            "each sort may take {} and each hash table {} ({HASH_MULTIPLIER}), in each parallel \
             worker too; one hash table in each of {connections} connections would take {}",
            size(kilobytes),
            size(hashed),
            size(hashed.saturating_mul(connections)),
        );
        let why = "a sort, hash table or bitmap does not fit in work_mem".to_owned();
        Idea { values: vec![(WORK_MEM, size(kilobytes))], why, caveat, promise: 0.5 }
    })
}

fn lacks_memory(node: &Value, work_bytes: f64) -> bool {
    let number = |field: &str| node[field].as_f64().unwrap_or(0.0);
    // A subquery that uses nothing from outside is hashed if it fits, and else read again and again.
    let is_unhashed = node["Parent Relationship"] == "SubPlan" && node_type(node) == "Materialize";
    let should_spill = !node["Actual Loops"].is_number()
        && matches!(node_type(node), "Sort" | "Hash")
        && number("Plan Rows") * number("Plan Width") > work_bytes;
    let spills = ["Temp Written Blocks", "Lossy Heap Blocks", "Planned Partitions"];
    is_unhashed || should_spill || spills.into_iter().any(|field| number(field) > 0.0)
}

/// As PostgreSQL writes it.
fn size(kilobytes: u64) -> String {
    match kilobytes {
        _ if kilobytes.is_multiple_of(1 << 20) => format!("{}GB", kilobytes >> 20),
        _ if kilobytes.is_multiple_of(1 << 10) => format!("{}MB", kilobytes >> 10),
        _ => format!("{kilobytes}kB"),
    }
}
