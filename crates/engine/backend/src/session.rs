//! Plans and runs one statement for the tuner.

use std::time::{Duration, Instant};

use arrow::array::{AsArray, RecordBatch};
use planwright_base::problem::{Problem, Warning};
use planwright_exec::inspect::{self, Moment, PreparedQuery};
use planwright_exec::{Cancel, Engine, Parameter, Query, Rows};
use planwright_model::backend::{Analysis, BackendError, RowSink, Session, Variant};
use planwright_model::facts::{JoinFacts, Portion};
use planwright_model::statement::{Sample, Statement};
use planwright_plan::action::PlanAction;
use planwright_plan::graph::RelationId;
use planwright_plan::hint::{self, Dialect, with_hint};
use planwright_plan::tree::{Buffers, Kind, Node, Plan};
use planwright_plan::validate::validate;
use planwright_types::{ErrorKind, Type};

use crate::program::Program;
use crate::{backend_error, facts};

const PLANNING_LIMIT: Duration = Duration::from_secs(30);

pub(crate) struct EngineSession<'a> {
    pub engine: &'a Engine,
    pub cancel: &'a Cancel,
    program: Option<&'a Program>,
    statement: &'a Statement,
    analysis: Analysis,
    executions: u32,
    peak_memory: Option<u64>,
}

pub(crate) fn query(sql: &str, sample: &Sample) -> Query {
    sample
        .iter()
        .map(|value| value.clone().map(Parameter::Untyped))
        .fold(Query::new(sql), Query::parameter)
}

impl<'a> EngineSession<'a> {
    pub fn new(
        engine: &'a Engine,
        cancel: &'a Cancel,
        program: Option<&'a Program>,
        statement: &'a Statement,
        analysis: Analysis,
    ) -> Self {
        EngineSession {
            engine,
            cancel,
            program,
            statement,
            analysis,
            executions: 0,
            peak_memory: None,
        }
    }

    fn now(&self) -> Moment {
        inspect::now(self.engine)
    }

    fn limited(&self, variant: &Variant, sample: &Sample, limit: Duration) -> Query {
        query(&variant.sql, sample).cancel_by(self.cancel.clone()).timeout(limit)
    }

    /// Unlike a query, this does not go on without a hint of the tuner's that does not fit.
    fn prepare(
        &self,
        variant: &Variant,
        query: Query,
        moment: Moment,
    ) -> Result<PreparedQuery<'a>, BackendError> {
        if self.cancel.is_cancelled() {
            return Err(BackendError::Interrupted);
        }
        let prepared = PreparedQuery::new(self.engine, query, moment).map_err(backend_error)?;
        match prepared.hint_error() {
            Some(error) if !variant.hint.is_empty() => Err(backend_error(error.clone())),
            _ => Ok(prepared),
        }
    }

    /// False if the run passed its timeout.
    fn drain(
        &mut self,
        rows: Rows,
        mut each: impl FnMut(RecordBatch),
    ) -> Result<bool, BackendError> {
        self.executions += 1;
        match rows.into_iter().try_for_each(|batch| batch.map(&mut each)) {
            Err(error) if error.kind() == ErrorKind::Cancelled && !self.cancel.is_cancelled() => {
                Ok(false)
            }
            ended => ended.map(|()| true).map_err(backend_error),
        }
    }
}

impl Session for EngineSession<'_> {
    fn analysis(&self) -> &Analysis {
        &self.analysis
    }

    fn steer(&self, action: &PlanAction) -> Result<Variant, Problem> {
        let hint = hint::compile(validate(action, &self.analysis.graph)?, Dialect::Engine)?;
        Ok(Variant { sql: with_hint(&self.statement.sql, &hint), hint, ..Variant::default() })
    }

    fn explain(&mut self, variant: &Variant, sample: &Sample) -> Result<Plan, BackendError> {
        let started = Instant::now();
        let prepared = self.prepare(variant, query(&variant.sql, sample), self.now())?;
        let planning_ms = started.elapsed().as_secs_f64() * 1000.0;
        let plan = Plan { planning_ms, ..prepared.plan().map_err(backend_error)? };
        let Some(program) = self.program else { return Ok(plan) };
        // Another release's plan can only be had as text.
        let label = program.explain(&variant.sql, sample, PLANNING_LIMIT)?.unwrap_or_default();
        let (kind, inputs, subplans) = (Kind::Other, Vec::new(), Vec::new());
        Ok(Plan { root: Node { kind, label, inputs, subplans, ..plan.root }, ..plan })
    }

    /// The engine's planning is bounded, so it is judged when it has ended.
    fn explain_within(
        &mut self,
        variant: &Variant,
        sample: &Sample,
        limit: Duration,
    ) -> Result<Option<Plan>, BackendError> {
        let plan = self.explain(variant, sample)?;
        Ok((plan.planning_ms <= limit.as_secs_f64() * 1000.0).then_some(plan))
    }

    fn observe(
        &mut self,
        variant: &Variant,
        sample: &Sample,
        limit: Duration,
    ) -> Result<Option<Plan>, BackendError> {
        let query = self.limited(variant, sample, limit);
        let prepared = self.prepare(variant, query, self.now())?.counting_rows();
        if !self.drain(prepared.run(Instant::now()), drop)? {
            return Ok(None);
        }
        // The engine has no cache of pages, so there is nothing to settle.
        let buffers = Some(Buffers { hits: 0, reads: 0 });
        Ok(Some(Plan { buffers, ..prepared.plan().map_err(backend_error)? }))
    }

    fn time(
        &mut self,
        variant: &Variant,
        sample: &Sample,
        limit: Duration,
    ) -> Result<Option<Duration>, BackendError> {
        if let Some(program) = self.program {
            self.executions += 1;
            return Ok(program.time(&variant.sql, sample, limit)?.map(|ran| ran.elapsed));
        }
        let started = Instant::now();
        let prepared = self.prepare(variant, self.limited(variant, sample, limit), self.now())?;
        Ok(self.drain(prepared.run(started), drop)?.then(|| started.elapsed()))
    }

    fn fetch(
        &mut self,
        arms: &mut [(&Variant, &mut dyn RowSink)],
        sample: &Sample,
        limit: Duration,
    ) -> Result<usize, BackendError> {
        let moment = self.now();
        for (finished, (variant, sink)) in arms.iter_mut().enumerate() {
            let query = self.limited(variant, sample, limit).as_text();
            let prepared = self.prepare(variant, query, moment.clone())?;
            sink.begin(&prepared.types().iter().map(Type::is_float).collect::<Vec<_>>());
            if let Some(program) = self.program {
                self.executions += 1;
                let Some(ran) = program.fetch(&variant.sql, sample, limit, *sink)? else {
                    return Ok(finished);
                };
                self.peak_memory = ran.peak;
                continue;
            }
            inspect::reset_peak_memory(self.engine);
            let rows = prepared.run(Instant::now());
            let feed = |batch: RecordBatch| {
                let mut columns: Vec<_> =
                    batch.columns().iter().map(|it| it.as_string::<i32>().iter()).collect();
                let mut row = Vec::new();
                for _ in 0..batch.num_rows() {
                    row.clear();
                    row.extend(
                        columns.iter_mut().map(|column| column.next().flatten().map(str::as_bytes)),
                    );
                    sink.row(&row);
                }
            };
            if !self.drain(rows, feed)? {
                return Ok(finished);
            }
            self.peak_memory = Some(self.engine.usage().peak_memory as u64);
        }
        Ok(arms.len())
    }

    fn join_facts(&mut self, sample: &Sample) -> Result<JoinFacts, BackendError> {
        let unhinted = Variant { sql: with_hint(&self.statement.sql, ""), ..Variant::default() };
        let plan = self.explain(&unhinted, sample)?;
        Ok(facts::read(&self.analysis, &plan))
    }

    /// Every plan of the engine reads each relation whole, so one run counts them all.
    fn read_keys(
        &mut self,
        _: RelationId,
        _: Portion,
        _: Duration,
        _: &mut dyn RowSink,
    ) -> Result<bool, BackendError> {
        Ok(false)
    }

    /// The engine reads the hint wherever the statement is run.
    fn deployment_warnings(
        &mut self,
        _: &Variant,
        _: &Sample,
    ) -> Result<Vec<Warning>, BackendError> {
        Ok(Vec::new())
    }

    fn peak_memory(&self) -> Option<u64> {
        self.peak_memory
    }

    fn executions(&self) -> u32 {
        self.executions
    }
}
