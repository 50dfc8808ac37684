//! What tuning needs from a database.

mod session;
mod steering;
mod variant;

use std::collections::BTreeMap;
use std::time::Duration;

use planwright_base::problem::{Problem, Warning};
use planwright_base::secrets::without_passwords;
use planwright_plan::graph::JoinGraph;
use serde::{Deserialize, Serialize};

pub use self::session::{
    Advised, DeployCheck, Planner, Probe, Probes, RowSink, Runner, Sampler, Session, Wanted,
};
pub use self::steering::{Abilities, HintComment, Steering};
pub use self::variant::{Opened, Variant};
use crate::catalog::Catalog;
use crate::change::Change;
use crate::change_state::ChangeState;
use crate::digest::RowOrder;
use crate::hint_table::HintTable;
use crate::semantics::Semantics;
use crate::statement::Statement;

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

impl BackendError {
    /// The problem, if it concerns one statement alone. Any other error ends the command.
    pub fn of_statement(self) -> Result<Problem, BackendError> {
        use BackendError::{Obstructed, Refused, Rejected};
        let (Refused(problem) | Rejected { problem, .. } | Obstructed(problem)) = self else {
            return Err(self);
        };
        Ok(Problem { cause: without_passwords(&problem.cause), ..problem })
    }
}

impl From<Problem> for BackendError {
    fn from(problem: Problem) -> BackendError {
        BackendError::Rejected { problem, offset: None }
    }
}

pub trait Backend: Catalog {
    fn environment(&self) -> &Environment;

    /// Checks that the statement is safe, without running it. This is the only way to a session.
    fn open<'a>(
        &'a mut self,
        statement: &'a Statement,
    ) -> Result<Box<dyn Session + 'a>, BackendError>;

    /// For a statement whose values are [missing](crate::traffic::Values::Missing): the same with
    /// a text that the server accepts, and samples from the tables. To choose among them, it may
    /// run the statement for about `time` in all.
    fn make_up_values(
        &mut self,
        statement: &Statement,
        _time: Duration,
    ) -> Result<Statement, BackendError> {
        Ok(statement.clone())
    }

    /// Reads the tables that [`Analysis::tables`] names, or a sample of each large one.
    fn inspect(&mut self, tables: &[String]) -> Result<Inspection, BackendError>;

    /// The sessions other than this one that are at work now, if the backend can tell.
    fn other_load(&mut self) -> Result<Option<u32>, BackendError> {
        Ok(None)
    }

    /// Why the statement may give other rows to another role, if it may.
    fn why_role_matters(&mut self, _sql: &str) -> Result<Option<String>, BackendError> {
        Ok(None)
    }

    /// As [`Inspect::semantics`](crate::catalog::Inspect::semantics).
    fn semantics(&mut self) -> Option<&mut dyn Semantics> {
        None
    }

    /// Reads only the catalog. An `ANALYZE` counts as made if there was one after `proven_at`.
    fn change_state(
        &mut self,
        _change: &Change,
        _proven_at: &str,
    ) -> Result<ChangeState, BackendError> {
        Err(Problem::new("this database takes no changes", "name a PostgreSQL server").into())
    }

    /// `None` where plans are deployed by the lock alone.
    fn hint_table(&mut self) -> Option<Box<dyn HintTable + '_>> {
        None
    }

    /// As [`Backend::hint_table`], for plan advice.
    fn advice_stash(&mut self) -> Result<Option<Box<dyn HintTable + '_>>, BackendError> {
        Ok(None)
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
    /// The result's, each with the name of its type.
    pub columns: Vec<(String, String)>,
    pub parameter_types: Vec<String>,
    pub tables: Vec<TableFacts>,
    /// Whether steering may also reach queries that the plan does not show, as in a function.
    pub hides_queries: bool,
}

impl Analysis {
    pub fn rows_may_vary(&self) -> bool {
        self.volatile || !self.may_vary.is_empty()
    }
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
