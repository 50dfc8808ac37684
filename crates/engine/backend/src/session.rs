//! Plans and runs one statement for the tuner.

use std::time::{Duration, Instant};

use arrow::array::{AsArray, RecordBatch};
use planwright_exec::inspect::{self, Moment, PreparedQuery};
use planwright_exec::{Parameter, Query, Rows};
use planwright_model::backend::{
    Analysis, BackendError, DeployCheck, Opened, Planner, RowSink, Runner, Sampler, Steering,
    Variant,
};
use planwright_model::facts::JoinFacts;
use planwright_model::fix::Fix;
use planwright_model::statement::{Sample, Statement};
use planwright_plan::hint::with_hint;
use planwright_plan::tree::{Buffers, Kind, Node, Plan};
use planwright_types::{ErrorKind, Type};

use crate::{EngineBackend, backend_error, facts};

const PLANNING_LIMIT: Duration = Duration::from_secs(30);

pub(crate) struct EngineSession<'a> {
    pub backend: &'a EngineBackend,
    statement: &'a Statement,
    opened: Opened<Analysis>,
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
    pub fn new(backend: &'a EngineBackend, statement: &'a Statement, analysis: Analysis) -> Self {
        let opened = Opened::new(statement, analysis);
        EngineSession { backend, statement, opened, executions: 0, peak_memory: None }
    }

    fn now(&self) -> Moment {
        Moment::now(&self.backend.engine)
    }

    fn query(&self, variant: &Variant, sample: &Sample) -> Result<Query, BackendError> {
        self.opened.of(variant)?;
        Ok(query(&variant.sql, sample).cancel_by(self.backend.cancel.clone()))
    }

    /// Unlike a query, this does not go on without a hint of the tuner's that does not fit.
    fn prepare(
        &self,
        variant: &Variant,
        query: Query,
        moment: Moment,
    ) -> Result<PreparedQuery<'a>, BackendError> {
        if self.backend.cancel.is_cancelled() {
            return Err(BackendError::Interrupted);
        }
        let prepared =
            PreparedQuery::new(&self.backend.engine, query, moment).map_err(backend_error)?;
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
            Err(error)
                if error.kind() == ErrorKind::Cancelled && !self.backend.cancel.is_cancelled() =>
            {
                Ok(false)
            }
            ended => ended.map(|()| true).map_err(backend_error),
        }
    }
}

impl Planner for EngineSession<'_> {
    fn analysis(&self) -> &Analysis {
        self.opened.statement()
    }

    fn open(&mut self, fix: &Fix) -> Result<&Analysis, BackendError> {
        self.opened.open(fix, |sql| self.backend.analyse(sql, &self.statement.samples[0]))
    }

    fn steering(&self) -> &dyn Steering {
        &self.backend.steering
    }

    fn explain(&mut self, variant: &Variant, sample: &Sample) -> Result<Plan, BackendError> {
        let (query, started) = (self.query(variant, sample)?, Instant::now());
        let prepared = self.prepare(variant, query, self.now())?;
        let planning_ms = started.elapsed().as_secs_f64() * 1000.0;
        let plan = Plan { planning_ms, ..prepared.plan().map_err(backend_error)? };
        let Some(program) = &self.backend.program else { return Ok(plan) };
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
}

impl Runner for EngineSession<'_> {
    fn observe(
        &mut self,
        variant: &Variant,
        sample: &Sample,
        limit: Duration,
    ) -> Result<Option<Plan>, BackendError> {
        let query = self.query(variant, sample)?.timeout(limit);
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
        let query = self.query(variant, sample)?.timeout(limit);
        if let Some(program) = &self.backend.program {
            self.executions += 1;
            return Ok(program.time(&variant.sql, sample, limit)?.map(|ran| ran.elapsed));
        }
        let started = Instant::now();
        let prepared = self.prepare(variant, query, self.now())?;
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
            let query = self.query(variant, sample)?.timeout(limit).as_text();
            let prepared = self.prepare(variant, query, moment.clone())?;
            sink.begin(&prepared.types().iter().map(Type::is_float).collect::<Vec<_>>());
            if let Some(program) = &self.backend.program {
                self.executions += 1;
                let Some(ran) = program.fetch(&variant.sql, sample, limit, *sink)? else {
                    return Ok(finished);
                };
                self.peak_memory = ran.peak;
                continue;
            }
            inspect::reset_peak_memory(&self.backend.engine);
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
            self.peak_memory = Some(self.backend.engine.usage().peak_memory as u64);
        }
        Ok(arms.len())
    }

    fn executions(&self) -> u32 {
        self.executions
    }

    fn peak_memory(&self) -> Option<u64> {
        self.peak_memory
    }
}

/// It gives no keys: every plan of the engine reads each relation whole, so one run counts them all.
impl Sampler for EngineSession<'_> {
    fn join_facts(&mut self, sample: &Sample) -> Result<JoinFacts, BackendError> {
        let unhinted = Variant { sql: with_hint(&self.statement.sql, ""), ..Variant::default() };
        let plan = self.explain(&unhinted, sample)?;
        Ok(facts::read(self.analysis(), &plan))
    }
}

/// The engine reads the hint wherever the statement is run.
impl DeployCheck for EngineSession<'_> {}
