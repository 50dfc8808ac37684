//! Puts the lock's plans into a hint table or a stash, and takes them out again. Chooses a migration's changes.

mod apply;
mod intent;
pub mod migration;
mod record;
mod refusals;
mod rollout;
mod rules;
mod setup;
mod undo;

use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::backend::{Backend, BackendError, Environment};
use planwright_model::hint_table::{Destination, HintTable, Rows, Usages};
use planwright_model::statement::Statement;
use planwright_store::{Allowed, Deployment, Lock};
use serde::Serialize;

pub(crate) use self::refusals::reaching;
pub use self::refusals::without_server;
pub use self::rollout::{Rollout, Step, StepRow};
pub(crate) use self::rules::has_one_sample;
pub use self::rules::{Form, Rules};
pub use self::undo::Undo;

#[derive(Debug, Clone, Default)]
pub struct Request {
    pub destination: Destination,
    /// The statements' names. Empty for all.
    pub only: Vec<String>,
    pub allowed: Allowed,
    /// Whether a row may also reach tables that its plan was not proven on.
    pub allow_other_tables: bool,
    /// Whether a row that the lock has no record of may be changed.
    pub overwrite: bool,
}

impl Request {
    pub fn covers(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|it| it == name)
    }
}

/// The application's calls that reach a row, out of all of the statement's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Coverage {
    pub covered: u64,
    pub calls: u64,
}

impl Coverage {
    /// From the server's counters, or else from the capture, if its ids are this database's.
    pub(crate) fn of(statement: &Statement, usages: &Usages, ids: &[i64]) -> Option<Coverage> {
        let count = |calls: Vec<(i64, u64)>| {
            let covered = calls.iter().filter(|it| ids.contains(&it.0));
            let add = |sum: u64, it: &(i64, u64)| sum.saturating_add(it.1);
            Coverage { covered: covered.fold(0, add), calls: calls.iter().fold(0, add) }
        };
        let counted =
            count(usages.iter().flatten().map(|(id, usage)| (*id, usage.calls)).collect());
        let captured = Some(count(statement.traffic.query_ids.clone())).filter(|it| it.covered > 0);
        Some(counted).filter(|it| it.calls > 0).or(captured)
    }

    pub(crate) fn warning(self) -> Option<Warning> {
        const GOOD: f64 = 0.95;
        let message = format!(
            "its rows cover {:.0}% of its calls; the others read another schema, have lists of a length \
             that was not raced, or are sent in a way that needs the hint as a comment",
            (100.0 * self.share()).floor()
        );
        (self.share() < GOOD).then(|| Warning::new(WarningCode::LowCoverage, message))
    }

    pub fn share(self) -> f64 {
        self.covered as f64 / self.calls as f64
    }
}

pub fn open<'a>(
    backend: &'a mut dyn Backend,
    destination: Destination,
) -> Result<Box<dyn HintTable + 'a>, BackendError> {
    let table = match destination {
        Destination::HintTable => backend.hint_table(),
        Destination::Stash => backend.advice_stash()?,
    };
    let none =
        Problem::new("the engine has no hint table", "give it the lock, as in query --lock FILE");
    table.ok_or(BackendError::Refused(none))
}

fn table_of<'a>(
    backend: &'a mut dyn Backend,
    destination: Destination,
) -> Result<(Box<dyn HintTable + 'a>, Rows), BackendError> {
    let mut table = open(backend, destination)?;
    let rows = table.rows()?.map_err(BackendError::Obstructed)?;
    Ok((table, rows))
}

/// The lock's records of these rows.
fn deployed<'a>(
    lock: &'a Lock,
    (environment, destination): (&Environment, Destination),
    rows: &Rows,
) -> Vec<&'a Deployment> {
    let is_here = |it: &&Deployment| it.destination == destination && it.is_on(environment, rows);
    lock.deployments.iter().filter(is_here).collect()
}
