//! Plans and runs one statement and its fixes, each of which was found safe.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::backend::{
    Advised, Analysis, Backend, BackendError, DeployCheck, Opened, Planner, Probes, RowSink,
    Runner, Sampler, Session, Steering, Variant, Wanted,
};
use planwright_model::change::{Change, Proposal, TableName};
use planwright_model::facts::{JoinFacts, Portion};
use planwright_model::fix::Fix;
use planwright_model::statement::{Sample, Statement};
use planwright_model::traffic::Sent;
use planwright_plan::graph::{JoinGraph, RelationId};
use planwright_plan::tree::Plan;
use planwright_postgres_client::Connection;

use crate::advice::{self, Addresses, STASH_NAME};
use crate::analysis::joins::{self, KeyQuery, PLAIN_SCANS};
use crate::analysis::{Reading, probes};
use crate::link::{NO_JIT, OWN_LIMIT, Settings, limited};
use crate::prepared::{ALWAYS_CUSTOM, PLAN_CACHE_MODE};
use crate::run::{Feed, Run, refusing_advisory_locks};
use crate::steering::PlanAdvice;
use crate::survey::{HINT_TABLE, HINTS_ON, if_permitted};
use crate::{Postgres, load, proposals};

const PRUNING: &str = "enable_partition_pruning";
const PLAN_ONLY: &str = "SUMMARY, FORMAT JSON";
/// Timing each node would slow the plans that handle many rows.
const COUNT_ROWS: &str = "ANALYZE, TIMING OFF, BUFFERS, FORMAT JSON";
const TIME_NODES: &str = "ANALYZE, BUFFERS, FORMAT JSON";

pub(crate) struct PostgresSession<'a> {
    pub server: &'a mut Postgres,
    pub statement: &'a Statement,
    pub readings: Opened<Reading>,
    pub executions: u32,
    /// Each text's position, with the samples on which it has run without leaving an advisory lock.
    clean_samples: HashSet<(usize, Sample)>,
    key_queries: Vec<Option<KeyQuery>>,
    /// By each text's position, once an action has needed them.
    addresses: HashMap<usize, Addresses>,
}

impl<'a> PostgresSession<'a> {
    pub fn new(server: &'a mut Postgres, statement: &'a Statement, reading: Reading) -> Self {
        let (clean_samples, key_queries, addresses) = Default::default();
        let readings = Opened::new(statement, reading);
        PostgresSession {
            server,
            statement,
            readings,
            executions: 0,
            clean_samples,
            key_queries,
            addresses,
        }
    }

    fn run<'v>(&self, variant: &'v Variant, limit: Duration) -> Result<Run<'v>, BackendError> {
        let discards_plans = self.readings.of(variant)?.analysis.hides_queries;
        let is_setting = |change: &Change| change.setting().is_some();
        if self.server.sandbox.is_none() && !variant.changes.iter().all(is_setting) {
            return Err(Problem::new("this database is only read", "name a --sandbox").into());
        }
        let arm =
            self.server.sandbox.as_ref().map(|it| it.arm(&self.statement.sql, &variant.changes));
        let changed = variant.changes.iter().filter_map(Change::as_setting);
        let mut settings: Settings = changed.chain(variant.settings.clone()).collect();
        // The default must be what the application gets, and that ignores the statement's own hint.
        if variant.hint.is_empty() && self.server.hints.as_ref().is_some_and(|it| it.were_off) {
            settings.push((HINTS_ON.to_owned(), "off".to_owned()));
        }
        // We bind the values, so a server that forces generic plans would give us one, but not the client.
        let mode = self.server.environment().settings.get(PLAN_CACHE_MODE);
        if self.statement.traffic.sent == Sent::Literals && mode.is_some() {
            settings.push((PLAN_CACHE_MODE.to_owned(), ALWAYS_CUSTOM.to_owned()));
        }
        if variant.single_process {
            settings.push(("max_parallel_workers".to_owned(), "0".to_owned()));
        }
        Ok(Run { variant, settings, limit, discards_plans, arm })
    }

    fn plan(
        &mut self,
        options: &str,
        variant: &Variant,
        sample: &Sample,
        limit: Duration,
    ) -> Result<Option<Plan>, BackendError> {
        let json = self.explain_text(options, variant, sample, limit)?;
        json.map(|json| self.read_plan(variant, &json)).transpose()
    }

    pub fn read_plan(&self, variant: &Variant, json: &str) -> Result<Plan, BackendError> {
        let Reading { names, analysis } = self.readings.of(variant)?;
        let plan = names.plan(&analysis.graph, json)?;
        // A generic plan is made once, so no call pays for it.
        Ok(if variant.generic { Plan { planning_ms: 0.0, ..plan } } else { plan })
    }

    pub fn explain_text(
        &mut self,
        options: &str,
        variant: &Variant,
        sample: &Sample,
        limit: Duration,
    ) -> Result<Option<String>, BackendError> {
        let run = self.run(variant, limit)?;
        self.server.running(|connection| {
            self.executions += u32::from(options.starts_with("ANALYZE"));
            let explain = |db: &mut Connection| run.explain(db, options, sample);
            // A profile may be the statement's first run.
            match options == TIME_NODES {
                true => refusing_advisory_locks(connection, explain),
                false => Ok(explain(connection)?),
            }
        })
    }

    /// The unhinted plan in which each relation is read by one scan that shows all of its filters.
    pub fn plain_plan(&mut self, sample: &Sample, generic: bool) -> Result<String, BackendError> {
        // Pruning would take the partitions, and their filters, out of a generic plan.
        let settings = PLAIN_SCANS.into_iter().chain(generic.then_some((PRUNING, "off")));
        let settings = settings.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        let plain =
            Variant { settings, generic, ..Variant::default() }.for_statement(self.statement);
        self.explain_text("VERBOSE, FORMAT JSON", &plain, sample, OWN_LIMIT)?
            .ok_or_else(slow_planning)
    }

    /// Evaluated by itself, a filter meets rows that the statement may never show it.
    pub fn may_evaluate_filters(&self) -> bool {
        let analysis = self.analysis();
        !analysis.volatile && !analysis.hides_queries && self.server.trusted.is_empty()
    }
}

pub(crate) fn slow_planning() -> BackendError {
    let cause = format!("planning alone took over {} s", OWN_LIMIT.as_secs());
    Problem::new(cause, "join fewer tables in one statement").into()
}

impl Planner for PostgresSession<'_> {
    fn analysis(&self) -> &Analysis {
        &self.readings.statement().analysis
    }

    fn open(&mut self, fix: &Fix) -> Result<&Analysis, BackendError> {
        Ok(&self.readings.open(fix, |sql| self.server.read(sql))?.analysis)
    }

    fn open_nested<'a>(
        &'a mut self,
        statement: &'a Statement,
    ) -> Result<Box<dyn Session + 'a>, BackendError> {
        self.server.open(statement)
    }

    fn steering(&self) -> &dyn Steering {
        &*self.server.steering
    }

    fn steer(
        &mut self,
        fix: &Fix,
        graph: &JoinGraph,
        sample: &Sample,
    ) -> Result<Variant, BackendError> {
        let abilities = self.steering().abilities().clone();
        if !abilities.advice || fix.action.is_settings_only() {
            return Ok(self.steering().steer(fix, graph)?);
        }
        let unsteered = Variant { sql: fix.sql.clone(), ..Variant::default() };
        let text = self.readings.position(&unsteered)?;
        if !self.addresses.contains_key(&text) {
            let addresses = advice::addresses(self, &unsteered, sample)?;
            self.addresses.insert(text, addresses);
        }
        let steering: &dyn Steering =
            &PlanAdvice { abilities, addresses: self.addresses.get(&text) };
        Ok(steering.steer(fix, graph)?)
    }

    fn explain_advice(
        &mut self,
        variant: &Variant,
        sample: &Sample,
    ) -> Result<Option<Advised>, BackendError> {
        self.server.advice.is_some().then(|| advice::explain(self, variant, sample)).transpose()
    }

    fn explain(&mut self, variant: &Variant, sample: &Sample) -> Result<Plan, BackendError> {
        self.plan(PLAN_ONLY, variant, sample, OWN_LIMIT)?.ok_or_else(slow_planning)
    }

    fn explain_within(
        &mut self,
        variant: &Variant,
        sample: &Sample,
        limit: Duration,
    ) -> Result<Option<Plan>, BackendError> {
        self.plan(PLAN_ONLY, variant, sample, limit)
    }

    fn turns_generic(&mut self, variant: &Variant) -> Result<Option<bool>, BackendError> {
        let mode = self.server.environment().settings.get(PLAN_CACHE_MODE);
        let is_always_custom = !self.statement.traffic.sent.can_get_generic_plan()
            || mode.is_some_and(|it| it == ALWAYS_CUSTOM);
        if !self.statement.has_parameters() || is_always_custom {
            return Ok(None);
        }
        let (run, samples) = (self.run(variant, OWN_LIMIT)?, &self.statement.samples);
        let turns = self.server.running(|db| Ok(run.turns_generic(db, samples)?))?;
        turns.map(Some).ok_or_else(slow_planning)
    }
}

impl Runner for PostgresSession<'_> {
    fn observe(
        &mut self,
        variant: &Variant,
        sample: &Sample,
        limit: Duration,
    ) -> Result<Option<Plan>, BackendError> {
        self.plan(COUNT_ROWS, variant, sample, limit)
    }

    fn profile(
        &mut self,
        variant: &Variant,
        sample: &Sample,
        limit: Duration,
    ) -> Result<Option<Plan>, BackendError> {
        self.plan(TIME_NODES, variant, sample, limit)
    }

    fn time(
        &mut self,
        variant: &Variant,
        sample: &Sample,
        limit: Duration,
    ) -> Result<Option<Duration>, BackendError> {
        let case = (self.readings.position(variant)?, sample.clone());
        let is_first_run = !self.clean_samples.contains(&case);
        let run = self.run(variant, limit)?;
        let elapsed = self.server.running(|connection| {
            self.executions += 1;
            let run = |db: &mut Connection| run.stream(db, sample, &mut Feed(None));
            if is_first_run {
                refusing_advisory_locks(connection, run)
            } else {
                Ok(run(connection)?)
            }
        })?;
        self.clean_samples.insert(case);
        Ok(elapsed)
    }

    fn fetch(
        &mut self,
        arms: &mut [(&Variant, &mut dyn RowSink)],
        sample: &Sample,
        limit: Duration,
    ) -> Result<usize, BackendError> {
        let mut runs: Vec<Run> =
            arms.iter().map(|&(variant, _)| self.run(variant, limit)).collect::<Result<_, _>>()?;
        runs.iter_mut()
            .for_each(|run| run.settings.push(("extra_float_digits".into(), "3".into())));
        self.server.running(|connection| {
            for (finished, (run, (_, sink))) in runs.iter().zip(arms.iter_mut()).enumerate() {
                self.executions += 1;
                let fetch =
                    |db: &mut Connection| run.stream(db, sample, &mut Feed(Some(&mut **sink)));
                if refusing_advisory_locks(connection, fetch)?.is_none() {
                    return Ok(finished);
                }
            }
            Ok(arms.len())
        })
    }

    fn executions(&self) -> u32 {
        self.executions
    }

    fn reconnect(&mut self) -> bool {
        self.server.link.disconnect();
        true
    }

    fn other_sessions(&mut self) -> Result<Option<u32>, BackendError> {
        self.server.other_load()
    }

    fn is_local(&self) -> bool {
        load::is_local(&self.server.link.address)
    }
}

impl Sampler for PostgresSession<'_> {
    fn join_facts(&mut self, sample: &Sample) -> Result<JoinFacts, BackendError> {
        let json = self.plain_plan(sample, false)?;
        let Reading { names, analysis } = self.readings.statement();
        let read = |db: &mut Connection| Ok(joins::read(db, names, &analysis.graph, &json)?);
        let (mut facts, queries) = self.server.link.transaction(read)?;
        if self.may_evaluate_filters() {
            self.key_queries = queries;
        } else {
            facts.relations.iter_mut().for_each(|relation| relation.identity = None);
        }
        Ok(facts)
    }

    fn read_keys(
        &mut self,
        relation: RelationId,
        portion: Portion,
        limit: Duration,
        sink: &mut dyn RowSink,
    ) -> Result<bool, BackendError> {
        let Some(Some(query)) = self.key_queries.get(relation) else { return Ok(false) };
        let sql = query.sql(portion);
        let read = self.server.link.transaction(|connection| {
            self.executions += 1;
            let mut feed = Feed(Some(&mut *sink));
            Ok(limited(connection, &[], limit, |db| db.stream(&sql, &[], &mut feed))?)
        });
        // The role may be allowed to read the table only through a view.
        Ok(if_permitted(read)?.flatten().is_some())
    }

    fn probes(&mut self, sample: &Sample, first: usize) -> Result<Option<Probes>, BackendError> {
        let generic_plan = &self.plain_plan(sample, true)?;
        let (types, may_evaluate) =
            (&self.readings.statement().analysis.parameter_types, self.may_evaluate_filters());
        let wanted = probes::Wanted { generic_plan, types, sample, first, may_evaluate };
        let mut probes = self.server.link.transaction(|db| Ok(probes::read(db, &wanted)?))?;
        // A function in the select list may choose rows by its arguments.
        if self.analysis().hides_queries {
            probes.inert.clear();
        }
        Ok(Some(probes))
    }

    fn proposals(
        &mut self,
        variant: &Variant,
        sample: &Sample,
        wanted: Wanted,
    ) -> Result<Vec<Proposal>, BackendError> {
        proposals::propose(self, variant, sample, wanted)
    }

    fn tables_read(&mut self) -> Result<Option<BTreeSet<TableName>>, BackendError> {
        let analysis = self.analysis();
        if analysis.hides_queries {
            return Ok(None);
        }
        let names = Vec::from_iter(analysis.tables.iter().map(|it| &it.name));
        let names = serde_json::json!(names).to_string();
        let found = self.server.link.select(NO_JIT, include_str!("families.sql"), &[names])?;
        Ok(Some(BTreeSet::from_iter(found)))
    }
}

impl DeployCheck for PostgresSession<'_> {
    fn is_overridden(&mut self, variant: &Variant, sample: &Sample) -> Result<bool, BackendError> {
        let Postgres { hints, advice, .. } = &*self.server;
        let mut deployed = variant.clone();
        let table = hints.as_ref().filter(|it| it.table_is_on).map(|_| (HINT_TABLE, "on".into()));
        let stash =
            advice.as_ref().and_then(|it| it.stash_name.clone()).filter(|it| !it.is_empty());
        let sources = table.into_iter().chain(stash.map(|name| (STASH_NAME, name)));
        deployed.settings.extend(sources.map(|(name, value)| (name.to_owned(), value)));
        if deployed == *variant {
            return Ok(false);
        }
        let measured = self.explain(variant, sample)?.fingerprint();
        Ok(self.explain(&deployed, sample)?.fingerprint() != measured)
    }

    fn deployment_warnings(
        &mut self,
        variant: &Variant,
        sample: &Sample,
    ) -> Result<Vec<Warning>, BackendError> {
        let is_steered = !variant.hint.is_empty() || !variant.settings.is_empty();
        // A rewrite by itself needs no hints, and no row of the hint table is keyed on its text.
        if self.readings.position(variant)? > 0 && !is_steered {
            return Ok(Vec::new());
        }
        let mut warnings = self.server.warnings_for(variant).to_vec();
        if self.readings.of(variant)?.analysis.hides_queries
            && (variant.hint.contains("Set(") || !variant.settings.is_empty())
        {
            let message = "the settings also steer the queries inside the functions that it calls, \
                           and a session keeps those plans for other callers";
            warnings.push(Warning::new(WarningCode::SteersFunctions, message));
        }
        if self.is_overridden(variant, sample)?
            || self.is_overridden(&Variant::as_written(self.statement), sample)?
        {
            let message = if self.steering().abilities().advice {
                "stashed advice steers this statement and overrides a session's own; \
                 both times were measured without the stash"
            } else {
                "a row in hint_plan.hints steers this statement and overrides any hint; \
                 both times were measured without the row"
            };
            warnings.push(Warning::new(WarningCode::HintTableOverrides, message));
        }
        Ok(warnings)
    }
}
