//! The roles that a backend plays for one statement. A call that passes its limit gives `None`.

use std::collections::BTreeSet;
use std::time::Duration;

use planwright_base::problem::{Problem, Warning};
use planwright_plan::advice::Item;
use planwright_plan::graph::{JoinGraph, RelationId};
use planwright_plan::tree::Plan;

use super::{Analysis, BackendError, Steering, Variant};
use crate::catalog::Inspect;
use crate::change::{Proposal, TableName};
use crate::digest::Row;
use crate::facts::{JoinFacts, Portion};
use crate::fix::{Fix, Kinds};
use crate::statement::{Sample, Statement};

/// One safe statement on one database, with the fixes that have been opened for it.
pub trait Session: Planner + Runner + Sampler + Inspect + DeployCheck {}

impl<T: Planner + Runner + Sampler + Inspect + DeployCheck> Session for T {}

/// Runs nothing.
pub trait Planner {
    /// Of the statement as it is written.
    fn analysis(&self) -> &Analysis;

    /// Checks that the fix's own text is safe, as [`Backend::open`](super::Backend::open) did for
    /// the statement. A session plans and runs no other text: see [`Opened`](super::Opened).
    fn open(&mut self, fix: &Fix) -> Result<&Analysis, BackendError>;

    /// As [`Backend::open`](super::Backend::open), for a rewrite that gets a search of its own.
    fn open_nested<'a>(
        &'a mut self,
        _statement: &'a Statement,
    ) -> Result<Box<dyn Session + 'a>, BackendError> {
        Err(Problem::new("this database takes no rewrites", "steer the statement's text").into())
    }

    fn steering(&self) -> &dyn Steering;

    /// As the steering's own `steer`. A backend may first have to plan the fix's text, to learn
    /// how its relations are named.
    fn steer(
        &mut self,
        fix: &Fix,
        graph: &JoinGraph,
        _sample: &Sample,
    ) -> Result<Variant, BackendError> {
        Ok(self.steering().steer(fix, graph)?)
    }

    /// `None` where there is no plan advice.
    fn explain_advice(
        &mut self,
        _variant: &Variant,
        _sample: &Sample,
    ) -> Result<Option<Advised>, BackendError> {
        Ok(None)
    }

    fn explain(&mut self, variant: &Variant, sample: &Sample) -> Result<Plan, BackendError>;

    /// As [`Planner::explain`], for a variant whose planning may take long.
    fn explain_within(
        &mut self,
        variant: &Variant,
        sample: &Sample,
        limit: Duration,
    ) -> Result<Option<Plan>, BackendError>;

    /// Whether the variant, once prepared, would come to use one plan for all values. `None` if the
    /// statement can have no such plan.
    fn turns_generic(&mut self, _variant: &Variant) -> Result<Option<bool>, BackendError> {
        Ok(None)
    }
}

/// A plan, with what plan advice says of it.
#[derive(Debug, Clone)]
pub struct Advised {
    pub plan: Plan,
    /// The advice that pins all of it.
    pub generated: Vec<Item>,
    /// Whether it follows every item of the variant's own advice.
    pub is_obeyed: bool,
}

pub trait Runner {
    /// Runs with counters on, which costs time, so it is no measurement.
    fn observe(
        &mut self,
        variant: &Variant,
        sample: &Sample,
        limit: Duration,
    ) -> Result<Option<Plan>, BackendError>;

    /// As [`Runner::observe`], and times each node if the backend can. That costs still more time.
    fn profile(
        &mut self,
        variant: &Variant,
        sample: &Sample,
        limit: Duration,
    ) -> Result<Option<Plan>, BackendError> {
        self.observe(variant, sample, limit)
    }

    /// Runs the exact text as a client would, from sending it to its last row.
    fn time(
        &mut self,
        variant: &Variant,
        sample: &Sample,
        limit: Duration,
    ) -> Result<Option<Duration>, BackendError>;

    /// Streams each variant's rows to its sink, all from one snapshot. Stops at the first that passes
    /// the limit, and gives the number that finished.
    fn fetch(
        &mut self,
        arms: &mut [(&Variant, &mut dyn RowSink)],
        sample: &Sample,
        limit: Duration,
    ) -> Result<usize, BackendError>;

    /// Every run of the statement or of a part of it so far, retries included.
    fn executions(&self) -> u32;

    /// Has the next call open a new connection. False if the backend has no connections.
    fn reconnect(&mut self) -> bool {
        false
    }

    /// As [`Backend::other_load`](super::Backend::other_load).
    fn other_sessions(&mut self) -> Result<Option<u32>, BackendError> {
        Ok(None)
    }

    /// Whether the statement runs on this machine.
    fn is_local(&self) -> bool {
        true
    }

    /// The bytes that the latest [`Runner::fetch`] held at most, if the backend can tell.
    fn peak_memory(&self) -> Option<u64> {
        None
    }
}

/// Reads the data behind the statement, for true row counts and for other values to try.
pub trait Sampler {
    /// Runs nothing.
    fn join_facts(&mut self, sample: &Sample) -> Result<JoinFacts, BackendError>;

    /// Streams the keys of the rows that pass a relation's filters, as the last
    /// [`Sampler::join_facts`] gave them. False if that cannot be done within the limit.
    fn read_keys(
        &mut self,
        _relation: RelationId,
        _portion: Portion,
        _limit: Duration,
        _sink: &mut dyn RowSink,
    ) -> Result<bool, BackendError> {
        Ok(false)
    }

    /// Other values for the parameters from `first` on, taken from what they are compared with.
    /// `None` leaves that to the tuner, which goes by the text and [`Inspect::statistics`].
    fn probes(&mut self, _sample: &Sample, _first: usize) -> Result<Option<Probes>, BackendError> {
        Ok(None)
    }

    /// The changes that may save what the variant's plan wastes, the likeliest first.
    fn proposals(
        &mut self,
        _variant: &Variant,
        _sample: &Sample,
        _wanted: Wanted,
    ) -> Result<Vec<Proposal>, BackendError> {
        Ok(Vec::new())
    }

    /// Those to which a change may alter the statement's plans. `None` if that may be any table.
    fn tables_read(&mut self) -> Result<Option<BTreeSet<TableName>>, BackendError> {
        Ok(None)
    }
}

/// Which changes to propose.
#[derive(Debug, Clone, Copy)]
pub struct Wanted {
    pub kinds: Kinds,
    /// The memory for one sort, in bytes, that a setting may raise the limit to. Without it, none takes more.
    pub max_work_memory: Option<u64>,
    /// For a run that shows what the plan wastes. Without one, the planner's estimates must do.
    pub limit: Option<Duration>,
}

/// How the application's sessions would treat a variant. By default, just as this one does.
pub trait DeployCheck {
    /// Whether the hint table or a stash gives the variant another plan than it gets in this session.
    fn is_overridden(
        &mut self,
        _variant: &Variant,
        _sample: &Sample,
    ) -> Result<bool, BackendError> {
        Ok(false)
    }

    /// What would keep the variant from getting its plan once it is deployed.
    fn deployment_warnings(
        &mut self,
        _variant: &Variant,
        _sample: &Sample,
    ) -> Result<Vec<Warning>, BackendError> {
        Ok(Vec::new())
    }
}

pub trait RowSink {
    /// Starts a result, dropping any rows of an attempt that failed.
    fn begin(&mut self, float_columns: &[bool]);

    /// Floats come as text that parses back to the same value.
    fn row(&mut self, row: &Row);
}

/// A parameter that has no probe, and is not inert, cannot be judged.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Probes {
    pub probes: Vec<Probe>,
    /// The parameters that choose no rows, such as one that is only returned. 0 is `$1`.
    pub inert: Vec<usize>,
    /// Those for which the riskiest values could not be looked up. They count as not judged.
    pub unread: Vec<usize>,
}

/// Values for some of the parameters, which no sample may have tried.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Probe {
    /// Each with its parameter, where 0 is `$1`.
    pub values: Vec<(usize, Option<String>)>,
    /// Such as "the most common value of orders.shop". It quotes no value.
    pub what: String,
}
