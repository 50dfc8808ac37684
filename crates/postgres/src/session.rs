//! Plans and runs one statement that was found safe.

use std::collections::HashSet;
use std::time::Duration;

use planwright_plan::action::PlanAction;
use planwright_plan::backend::{Analysis, BackendError, RowSink, Session, Variant};
use planwright_plan::facts::{JoinFacts, Portion};
use planwright_plan::graph::RelationId;
use planwright_plan::hint;
use planwright_plan::problem::{Problem, Warning};
use planwright_plan::statement::{Sample, Statement, with_hint};
use planwright_plan::tree::Plan;
use planwright_plan::validate::validate;

use crate::Postgres;
use crate::analysis::Reading;
use crate::analysis::joins::{self, KeyQuery, PLAIN_SCANS};
use crate::client::{Column, Connection, Error, Rows};
use crate::errors::{Setback, Step};
use crate::link::{OWN_LIMIT, Settings, limited};
use crate::survey::{HINT_TABLE, HINTS_ON, first_value};

const FLOAT_TYPES: [u32; 2] = [700, 701];
const PLAN_ONLY: &str = "SUMMARY, FORMAT JSON";
/// Timing each node would slow the plans that handle many rows.
const COUNT_ROWS: &str = "ANALYZE, TIMING OFF, BUFFERS, FORMAT JSON";

pub(crate) struct PostgresSession<'a> {
    server: &'a mut Postgres,
    statement: &'a Statement,
    reading: Reading,
    executions: u32,
    /// Samples that have run without leaving an advisory lock.
    clean_samples: HashSet<Sample>,
    key_queries: Vec<Option<KeyQuery>>,
}

impl<'a> PostgresSession<'a> {
    pub fn new(server: &'a mut Postgres, statement: &'a Statement, reading: Reading) -> Self {
        let (clean_samples, key_queries) = Default::default();
        PostgresSession { server, statement, reading, executions: 0, clean_samples, key_queries }
    }

    fn conditions(&self, variant: &Variant, limit: Duration) -> Conditions {
        let mut settings: Settings = variant.settings.clone().into_iter().collect();
        // The default must be what the application gets, and that ignores the statement's own hint.
        if variant.hint.is_empty() && self.server.hints.as_ref().is_some_and(|it| it.were_off) {
            settings.push((HINTS_ON.to_owned(), "off".to_owned()));
        }
        Conditions { settings, limit, discards_plans: self.reading.caches_plans }
    }

    fn plan(
        &mut self,
        options: &str,
        variant: &Variant,
        sample: &Sample,
        limit: Duration,
    ) -> Result<Option<Plan>, BackendError> {
        let Some(json) = self.explain_text(options, variant, sample, limit)? else {
            return Ok(None);
        };
        let plan = self.reading.names.plan(&self.reading.analysis.graph, &json);
        plan.map(Some).map_err(|problem| BackendError::Rejected { problem, offset: None })
    }

    fn explain_text(
        &mut self,
        options: &str,
        variant: &Variant,
        sample: &Sample,
        limit: Duration,
    ) -> Result<Option<String>, BackendError> {
        let mut sql = format!("EXPLAIN ({options}) {}", variant.sql);
        if !variant.hint.is_empty() {
            sql = with_hint(&sql, &variant.hint);
        }
        let conditions = self.conditions(variant, limit);
        let rows = self.server.link.transaction(|connection| {
            self.executions += u32::from(options == COUNT_ROWS);
            Ok(conditions.run(connection, |db| db.query(&sql, sample))?)
        })?;
        Ok(rows.map(|(rows, _)| rows.into_iter().flatten().flatten().collect()))
    }
}

fn slow_planning() -> BackendError {
    let cause = format!("planning alone took over {} s", OWN_LIMIT.as_secs());
    let problem = Problem::new(cause, "join fewer tables in one statement");
    BackendError::Rejected { problem, offset: None }
}

/// What a variant runs under.
struct Conditions {
    settings: Settings,
    limit: Duration,
    discards_plans: bool,
}

impl Conditions {
    /// A hint also steers the queries inside functions, unless the session has planned them
    /// already. So each run plans them afresh, and leaves none of its plans for the next.
    fn run<T>(
        &self,
        connection: &mut Connection,
        run: impl FnOnce(&mut Connection) -> Result<T, Error>,
    ) -> Result<Option<(T, Duration)>, Error> {
        let discard = |db: &mut Connection| match self.discards_plans {
            true => db.batch("DISCARD PLANS"),
            false => Ok(()),
        };
        discard(connection)?;
        let result = limited(connection, &self.settings, self.limit, run);
        let discarded = discard(connection);
        result.and_then(|run| discarded.map(|()| run))
    }
}

impl Session for PostgresSession<'_> {
    fn analysis(&self) -> &Analysis {
        &self.reading.analysis
    }

    fn steer(&self, action: &PlanAction) -> Result<Variant, Problem> {
        let analysis = self.analysis();
        let valid = validate(action, &analysis.graph)?;
        if let Some(name) =
            action.settings.keys().find(|name| !analysis.settings.contains_key(*name))
        {
            return Err(Problem::new(format!("this server has no setting {name}"), "leave it out"));
        }
        let mut variant = Variant::default();
        match &self.server.hints {
            Some(hints) => variant.hint = hint::compile(valid, hints.dialect)?,
            None if action.is_settings_only() => {
                let settings = action.settings.iter();
                variant.settings.extend(settings.map(|(name, to)| (name.clone(), to.to_string())));
            }
            None => return Err(Problem::new("pg_hint_plan is not loaded", "use settings alone")),
        }
        variant.sql = with_hint(&self.statement.sql, &variant.hint);
        Ok(variant)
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

    fn observe(
        &mut self,
        variant: &Variant,
        sample: &Sample,
        limit: Duration,
    ) -> Result<Option<Plan>, BackendError> {
        self.plan(COUNT_ROWS, variant, sample, limit)
    }

    fn time(
        &mut self,
        variant: &Variant,
        sample: &Sample,
        limit: Duration,
    ) -> Result<Option<Duration>, BackendError> {
        let is_first_run = !self.clean_samples.contains(sample);
        let conditions = self.conditions(variant, limit);
        let run = self.server.link.transaction(|connection| {
            self.executions += 1;
            let run = |connection: &mut Connection| {
                let discard =
                    |db: &mut Connection| db.stream(&variant.sql, sample, &mut Feed(None));
                conditions.run(connection, discard)
            };
            if is_first_run {
                refusing_advisory_locks(connection, run)
            } else {
                Ok(run(connection)?)
            }
        })?;
        self.clean_samples.insert(sample.clone());
        Ok(run.map(|((), elapsed)| elapsed))
    }

    fn fetch(
        &mut self,
        arms: &mut [(&Variant, &mut dyn RowSink)],
        sample: &Sample,
        limit: Duration,
    ) -> Result<usize, BackendError> {
        let exact = |(variant, _): &(&Variant, _)| {
            let mut conditions = self.conditions(variant, limit);
            conditions.settings.push(("extra_float_digits".to_owned(), "3".to_owned()));
            conditions
        };
        let conditions: Vec<Conditions> = arms.iter().map(exact).collect();
        self.server.link.transaction(|connection| {
            for (finished, (variant, sink)) in arms.iter_mut().enumerate() {
                self.executions += 1;
                let mut feed = Feed(Some(&mut **sink));
                let fetch = |db: &mut Connection| db.stream(&variant.sql, sample, &mut feed);
                if conditions[finished].run(connection, fetch)?.is_none() {
                    return Ok(finished);
                }
            }
            Ok(arms.len())
        })
    }

    fn join_facts(&mut self, sample: &Sample) -> Result<JoinFacts, BackendError> {
        let sql = &self.statement.sql;
        let settings = PLAIN_SCANS.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let plain = Variant { sql: with_hint(sql, ""), settings, ..Variant::default() };
        let json = self.explain_text("VERBOSE, FORMAT JSON", &plain, sample, OWN_LIMIT)?;
        let json = json.ok_or_else(slow_planning)?;
        let Reading { names, analysis, caches_plans } = &self.reading;
        let (mut facts, queries) = self.server.link.transaction(|connection| {
            joins::read(connection, names, &analysis.graph, &json)
                .map_err(|error| Setback::in_analysis(error, sql))
        })?;
        // Read by itself, a relation's filters meet rows that the statement may never show them.
        if analysis.volatile || *caches_plans || !self.server.trusted.is_empty() {
            facts.relations.iter_mut().for_each(|relation| relation.identity = None);
        } else {
            self.key_queries = queries;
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
        match read {
            // Such as a table that the role may read only through a view.
            Err(BackendError::Rejected { .. }) => Ok(false),
            read => Ok(read?.is_some()),
        }
    }

    fn deployment_warnings(
        &mut self,
        variant: &Variant,
        sample: &Sample,
    ) -> Result<Vec<Warning>, BackendError> {
        let mut warnings = self.server.warnings().to_vec();
        if self.reading.caches_plans
            && (variant.hint.contains("Set(") || !variant.settings.is_empty())
        {
            let message = "the settings also steer the queries inside the functions that it calls, \
                           and a session keeps those plans for other callers";
            warnings.push(Warning::new("steers_functions", message));
        }
        if self.server.hints.as_ref().is_some_and(|hints| hints.table_is_on) {
            for arm in [variant.clone(), Variant::as_written(self.statement)] {
                let mut deployed = arm.clone();
                deployed.settings.insert(HINT_TABLE.to_owned(), "on".to_owned());
                let measured = self.explain(&arm, sample)?.fingerprint();
                if self.explain(&deployed, sample)?.fingerprint() != measured {
                    let message = "a row in hint_plan.hints steers this statement and overrides any \
                                   hint; both times were measured without the row";
                    warnings.push(Warning::new("hint_table_overrides", message));
                    break;
                }
            }
        }
        Ok(warnings)
    }

    fn executions(&self) -> u32 {
        self.executions
    }
}

/// A session's advisory lock survives rollback, so one that the safety check missed is released.
fn refusing_advisory_locks<T>(
    connection: &mut Connection,
    run: impl FnOnce(&mut Connection) -> Result<T, Error>,
) -> Step<T> {
    let held = "SELECT pg_catalog.count(*) FROM pg_catalog.pg_locks \
                WHERE locktype = 'advisory' AND pid = pg_catalog.pg_backend_pid()";
    let before = first_value(connection, held)?;
    let result = run(connection);
    if !matches!(result, Err(Error::Lost(_))) && first_value(connection, held)? != before {
        connection.batch("SELECT pg_catalog.pg_advisory_unlock_all()")?;
        let cause = "the statement took an advisory lock, which has been released";
        let problem = Problem::new(cause, "tune it without the call that locks");
        return Err(Setback::Final(BackendError::Refused(problem)));
    }
    Ok(result?)
}

/// Hands rows to a sink, or drops them.
struct Feed<'a>(Option<&'a mut dyn RowSink>);

impl Rows for Feed<'_> {
    fn begin(&mut self, columns: &[Column]) {
        if let Some(sink) = &mut self.0 {
            let is_float = |column: &Column| FLOAT_TYPES.contains(&column.type_oid);
            sink.begin(&columns.iter().map(is_float).collect::<Vec<_>>());
        }
    }

    fn row(&mut self, values: &[Option<&[u8]>]) {
        if let Some(sink) = &mut self.0 {
            sink.row(values);
        }
    }
}
