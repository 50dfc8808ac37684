//! The tuner's traits, over [`Scripted`].

use std::rc::Rc;
use std::time::Duration;

use planwright_base::problem::Problem;
use planwright_model::backend::{
    Abilities, Analysis, Backend, BackendError, DeployCheck, Environment, Inspection, Opened,
    Planner, Probe, Probes, RowSink, Runner, Sampler, Session, Steering, Variant,
};
use planwright_model::catalog::{Catalog, ColumnStatistics, Inspect, TableSchema};
use planwright_model::facts::{JoinFacts, Portion};
use planwright_model::fix::Fix;
use planwright_model::statement::{Sample, Statement};
use planwright_plan::graph::RelationId;
use planwright_plan::hint::{Dialect, compile};
use planwright_plan::tree::Plan;
use planwright_plan::validate::ValidAction;

use crate::cardinality::Cardinality;
use crate::facts;
use crate::query::parameter;
use crate::server::{Prepared, Scripted};

type Result<T, E = BackendError> = std::result::Result<T, E>;

struct ScriptedSession<'a> {
    server: &'a mut Scripted,
    texts: Opened<Text>,
    /// Those of the latest facts.
    counts: Rc<Cardinality>,
    executions: u32,
}

struct Text {
    query: usize,
    analysis: Analysis,
}

impl Text {
    /// Only a declared query passes for safe.
    fn check(server: &mut Scripted, sql: &str) -> Result<Text> {
        let query = server.queries.iter().position(|query| query.statement().sql == sql);
        let unknown =
            || BackendError::Refused(Problem::new("the text is not declared", "declare it"));
        let query = query.ok_or_else(unknown)?;
        Ok(Text { query, analysis: facts::analysis(&server.counts(query, 0)) })
    }
}

impl Catalog for Scripted {
    fn tables(&mut self) -> Result<Vec<TableSchema>> {
        Ok(Vec::new())
    }
}

impl Backend for Scripted {
    fn environment(&self) -> &Environment {
        &self.environment
    }

    fn open<'a>(&'a mut self, statement: &'a Statement) -> Result<Box<dyn Session + 'a>> {
        let text = Text::check(self, &statement.sql)?;
        let (counts, texts) = (self.counts(text.query, 0), Opened::new(statement, text));
        Ok(Box::new(ScriptedSession { server: self, texts, counts, executions: 0 }))
    }

    fn inspect(&mut self, _: &[String]) -> Result<Inspection> {
        Ok(Inspection::default())
    }
}

impl Steering for Scripted {
    fn abilities(&self) -> &Abilities {
        &self.abilities
    }

    fn encode(&self, action: ValidAction) -> Result<Variant, Problem> {
        let hint = compile(action, Dialect::PgHintPlan18)?;
        self.actions.borrow_mut().insert(hint.clone(), action.action().clone());
        Ok(Variant { hint, ..Variant::default() })
    }
}

impl ScriptedSession<'_> {
    fn run(
        &mut self,
        verb: &str,
        variant: &Variant,
        sample: &Sample,
        limit: Duration,
    ) -> Result<Option<(Duration, Prepared)>> {
        self.executions += 1;
        let prepared = self.server.prepare(self.texts.of(variant)?.query, variant, sample, true);
        Ok(self.server.run(verb, &prepared, limit)?.map(|time| (time, prepared)))
    }
}

impl Planner for ScriptedSession<'_> {
    fn analysis(&self) -> &Analysis {
        &self.texts.statement().analysis
    }

    fn open(&mut self, fix: &Fix) -> Result<&Analysis> {
        Ok(&self.texts.open(fix, |sql| Text::check(self.server, sql))?.analysis)
    }

    fn open_nested<'a>(&'a mut self, statement: &'a Statement) -> Result<Box<dyn Session + 'a>> {
        self.server.open(statement)
    }

    fn steering(&self) -> &dyn Steering {
        self.server
    }

    fn explain(&mut self, variant: &Variant, sample: &Sample) -> Result<Plan> {
        Ok(self.explain_within(variant, sample, Duration::MAX)?.expect("there is no limit"))
    }

    fn explain_within(
        &mut self,
        variant: &Variant,
        sample: &Sample,
        limit: Duration,
    ) -> Result<Option<Plan>> {
        let plan = self.server.prepare(self.texts.of(variant)?.query, variant, sample, false).plan;
        Ok(self.server.spend(plan.planning_ms, limit).map(|_| plan))
    }
}

impl Runner for ScriptedSession<'_> {
    fn observe(
        &mut self,
        variant: &Variant,
        sample: &Sample,
        limit: Duration,
    ) -> Result<Option<Plan>> {
        Ok(self.run("observe", variant, sample, limit)?.map(|(_, prepared)| prepared.plan))
    }

    fn time(
        &mut self,
        variant: &Variant,
        sample: &Sample,
        limit: Duration,
    ) -> Result<Option<Duration>> {
        Ok(self.run("time", variant, sample, limit)?.map(|(time, _)| time))
    }

    fn fetch(
        &mut self,
        arms: &mut [(&Variant, &mut dyn RowSink)],
        sample: &Sample,
        limit: Duration,
    ) -> Result<usize> {
        for (finished, (variant, sink)) in arms.iter_mut().enumerate() {
            match self.run("fetch", variant, sample, limit)? {
                Some((_, prepared)) => prepared.send_rows(*sink),
                None => return Ok(finished),
            }
        }
        Ok(arms.len())
    }

    /// So that the load of the machine that runs the test stays out of the evidence.
    fn is_local(&self) -> bool {
        false
    }

    fn executions(&self) -> u32 {
        self.executions
    }
}

impl Sampler for ScriptedSession<'_> {
    fn join_facts(&mut self, sample: &Sample) -> Result<JoinFacts> {
        self.counts = self.server.counts(self.texts.statement().query, parameter(sample));
        Ok(facts::join_facts(&self.counts))
    }

    fn read_keys(
        &mut self,
        relation: RelationId,
        portion: Portion,
        limit: Duration,
        sink: &mut dyn RowSink,
    ) -> Result<bool> {
        self.executions += 1;
        Ok(self.server.read_keys(&self.counts, relation, portion, limit, sink))
    }

    fn probes(&mut self, _: &Sample, _: usize) -> Result<Option<Probes>> {
        let probes = self.counts.query.probes.iter().map(|value| Probe {
            values: vec![(0, Some(value.to_string()))],
            what: "a common value".to_owned(),
        });
        Ok(Some(Probes { probes: probes.collect(), ..Probes::default() }))
    }
}

impl Inspect for ScriptedSession<'_> {
    fn schema(&mut self, _: RelationId) -> Result<Option<TableSchema>> {
        Ok(None)
    }

    fn statistics(&mut self, _: RelationId, _: &str) -> Result<Option<ColumnStatistics>> {
        Ok(None)
    }
}

impl DeployCheck for ScriptedSession<'_> {}
