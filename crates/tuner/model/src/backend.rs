//! What tuning needs from a database.

use std::collections::BTreeMap;
use std::time::Duration;

use planwright_base::problem::{Problem, Warning};
use planwright_plan::action::PlanAction;
use planwright_plan::graph::{JoinGraph, RelationId};
use planwright_plan::tree::Plan;
use serde::{Deserialize, Serialize};

use crate::catalog::{Catalog, Inspect};
use crate::digest::{Row, RowOrder};
use crate::facts::{JoinFacts, Portion};
use crate::hint_table::HintTable;
use crate::statement::{Sample, Statement};

/// A backend retries what is worth retrying, so each of these is final.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BackendError {
    /// The statement is not safe to run. Go on with the next.
    #[error(transparent)]
    Refused(Problem),
    /// The statement, or this plan of it, raised an error, perhaps at a byte of its text.
    #[error("{problem}")]
    Rejected { problem: Problem, offset: Option<usize> },
    /// The statement may be sound, but the server kept it from finishing.
    #[error(transparent)]
    Obstructed(Problem),
    /// The database cannot be reached. Stop.
    #[error(transparent)]
    Unavailable(Problem),
    #[error("interrupted")]
    Interrupted,
}

pub trait Backend: Catalog {
    fn environment(&self) -> &Environment;

    /// Checks that the statement is safe, without running it. This is the only way to a session.
    fn open<'a>(
        &'a mut self,
        statement: &'a Statement,
    ) -> Result<Box<dyn Session + 'a>, BackendError>;

    /// Reads the tables that [`Analysis::tables`] names, or a sample of each large one.
    fn inspect(&mut self, tables: &[String]) -> Result<Inspection, BackendError>;

    /// The sessions other than this one that are at work now, if the backend can tell.
    fn other_load(&mut self) -> Result<Option<u32>, BackendError> {
        Ok(None)
    }

    /// `None` where plans are deployed by the lock alone.
    fn hint_table(&mut self) -> Option<Box<dyn HintTable + '_>> {
        None
    }
}

/// One safe statement on one database. A run that passes its limit gives `None`.
pub trait Session: Inspect {
    fn analysis(&self) -> &Analysis;

    /// Validates the action, and turns it into what will be deployed.
    fn steer(&self, action: &PlanAction) -> Result<Variant, Problem>;

    /// Plans without running.
    fn explain(&mut self, variant: &Variant, sample: &Sample) -> Result<Plan, BackendError>;

    /// As [`Session::explain`], for a variant whose planning may take long.
    fn explain_within(
        &mut self,
        variant: &Variant,
        sample: &Sample,
        limit: Duration,
    ) -> Result<Option<Plan>, BackendError>;

    /// Runs with counters on, which costs time, so it is no measurement.
    fn observe(
        &mut self,
        variant: &Variant,
        sample: &Sample,
        limit: Duration,
    ) -> Result<Option<Plan>, BackendError>;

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

    /// Runs nothing.
    fn join_facts(&mut self, sample: &Sample) -> Result<JoinFacts, BackendError>;

    /// Streams the keys of the rows that pass a relation's filters, as the last
    /// [`Session::join_facts`] gave them. False if that cannot be done within the limit.
    fn read_keys(
        &mut self,
        relation: RelationId,
        portion: Portion,
        limit: Duration,
        sink: &mut dyn RowSink,
    ) -> Result<bool, BackendError>;

    /// Whether a row of the hint table gives the variant another plan than it gets in this session.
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
        variant: &Variant,
        sample: &Sample,
    ) -> Result<Vec<Warning>, BackendError>;

    /// Whether the variant, once prepared, would come to use one plan for all values. `None` if the
    /// statement can have no such plan.
    fn turns_generic(&mut self, _variant: &Variant) -> Result<Option<bool>, BackendError> {
        Ok(None)
    }

    /// Whether a hint may also reach queries that the plan does not show, as in a function.
    fn hides_queries(&self) -> bool {
        false
    }

    /// Other values for the parameters from `first` on, taken from what they are compared with.
    /// `None` leaves that to the tuner, which goes by the text and [`Inspect::statistics`].
    fn probes(&mut self, _sample: &Sample, _first: usize) -> Result<Option<Probes>, BackendError> {
        Ok(None)
    }

    /// Has the next call open a new connection. False if the backend has no connections.
    fn reconnect(&mut self) -> bool {
        false
    }

    /// As [`Backend::other_load`].
    fn other_sessions(&mut self) -> Result<Option<u32>, BackendError> {
        Ok(None)
    }

    /// Whether the statement runs on this machine.
    fn is_local(&self) -> bool {
        true
    }

    /// The bytes that the latest [`Session::fetch`] held at most, if the backend can tell.
    fn peak_memory(&self) -> Option<u64> {
        None
    }

    /// Every run of the statement or of a part of it so far, retries included.
    fn executions(&self) -> u32;
}

pub trait RowSink {
    /// Starts a result, dropping any rows of an attempt that failed.
    fn begin(&mut self, float_columns: &[bool]);

    /// Floats come as text that parses back to the same value.
    fn row(&mut self, row: &Row);
}

/// The statement as it is sent: its text, and what to `SET LOCAL` first.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Variant {
    pub sql: String,
    /// The hint that an action put into `sql`, without comment marks.
    pub hint: String,
    pub settings: BTreeMap<String, String>,
    /// Whether it is prepared, and planned once for all values.
    pub generic: bool,
}

impl Variant {
    pub fn with_generic(&self, generic: bool) -> Variant {
        Variant { generic, ..self.clone() }
    }

    pub fn as_written(statement: &Statement) -> Variant {
        Variant { sql: statement.sql.clone(), ..Variant::default() }
    }
}

/// Where plans are proven. A change in any of this makes a locked plan stale.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Environment {
    /// The kind of backend: `postgres`.
    pub backend: String,
    /// Names the database, without a password.
    pub database: String,
    /// The same at any address, and on a replica or a physical copy. Empty if it is not known.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub identity: String,
    pub version: String,
    pub role: String,
    /// The settings that bear on plans, where they are not the built-in default.
    pub settings: BTreeMap<String, String>,
}

impl Environment {
    /// Whether this is the database with that identity or, failing one, at that address.
    pub fn is_at(&self, database: &str, identity: &str) -> bool {
        match self.identity.is_empty() || identity.is_empty() {
            true => self.database == database,
            false => self.identity == identity,
        }
    }

    pub fn search_path(&self) -> &str {
        self.settings.get("search_path").map_or("", String::as_str)
    }
}

/// A parameter that has no probe, and is not inert, cannot be judged.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Probes {
    pub probes: Vec<Probe>,
    /// The parameters that choose no rows, such as one that is only returned. 0 is `$1`.
    pub inert: Vec<usize>,
    /// Those whose likeliest harm could not be looked up, so that their probes do not clear them.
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

/// What a database really is, beside its [`Environment`].
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Inspection {
    /// Tells a running server or program from every other, its replicas included.
    pub instance: String,
    /// A fingerprint of each table's data.
    pub data: BTreeMap<String, String>,
    /// The version of each collation in use, as its library gives it.
    pub collations: BTreeMap<String, String>,
    pub warnings: Vec<Warning>,
}

/// What a backend learns from a statement and its catalog, without running it.
#[derive(Debug, Clone, PartialEq)]
pub struct Analysis {
    pub graph: JoinGraph,
    pub order: RowOrder,
    /// Each reason why two correct plans may give different rows, with its cure.
    pub may_vary: Vec<String>,
    /// Whether even one plan may differ from itself, as with `random()`.
    pub volatile: bool,
    pub parameter_types: Vec<String>,
    pub tables: Vec<TableFacts>,
    /// The planner settings that an action can change on this backend, with their current values.
    pub settings: BTreeMap<String, String>,
}

/// A table or view that a plan rests on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableFacts {
    pub name: String,
    /// The planner's estimate.
    pub rows: i64,
    /// A hash of the columns and, for a view, its query.
    pub definition: String,
    pub indexes: Vec<String>,
}
