//! Puts the lock's plans into a hint table, and takes them out again.

mod refusals;
mod rollout;
mod undo;

use planwright_plan::backend::{Backend, BackendError};
use planwright_plan::constant::Class;
use planwright_plan::hint_table::{HintTable, Rows, Usages};
use planwright_plan::pattern::Pattern;
use planwright_plan::problem::{Problem, Warning, WarningCode};
use planwright_plan::statement::Statement;
use planwright_store::Entry;
use serde::Serialize;

pub use self::refusals::unfit_for_table;
pub use self::rollout::{Rollout, Step, StepRow};
pub use self::undo::Undo;

#[derive(Debug, Clone, Default)]
pub struct Request {
    /// The statements' names. Empty for all.
    pub only: Vec<String>,
    pub allow_single_sample: bool,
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
            let sum = |all: bool| {
                calls
                    .iter()
                    .filter(|it| all || ids.contains(&it.0))
                    .map(|it| it.1)
                    .fold(0, u64::saturating_add)
            };
            Coverage { covered: sum(false), calls: sum(true) }
        };
        let counted =
            count(usages.iter().flatten().map(|(id, usage)| (*id, usage.calls)).collect());
        let captured = Some(count(statement.traffic.query_ids.clone())).filter(|it| it.covered > 0);
        Some(counted).filter(|it| it.calls > 0).or(captured)
    }

    pub(crate) fn warning(self) -> Option<Warning> {
        const GOOD: f64 = 0.95;
        let message = format!(
            "its rows cover {:.0}% of its calls; the others read another schema, or are sent in a way that \
             --apply has not found, and that needs the hint as a comment",
            (100.0 * self.share()).floor()
        );
        (self.share() < GOOD).then(|| Warning::new(WarningCode::LowCoverage, message))
    }

    pub fn share(self) -> f64 {
        self.covered as f64 / self.calls as f64
    }
}

fn table_of<'a>(
    backend: &'a mut dyn Backend,
) -> Result<(Box<dyn HintTable + 'a>, Rows), BackendError> {
    let none =
        Problem::new("the engine has no hint table", "give it the lock, as in query --lock FILE");
    let mut table = backend.hint_table().ok_or(BackendError::Refused(none))?;
    let rows = table.rows()?.map_err(BackendError::Obstructed)?;
    Ok((table, rows))
}

/// Whether a row would steer the statement for values other than the one set that was proven.
pub fn rests_on_one_sample(entry: &Entry) -> bool {
    entry.samples.len() < 2 && !literals(entry).is_empty()
}

/// Parameters count, as they are written.
fn literals(entry: &Entry) -> Vec<&str> {
    let pattern = Pattern::of(&entry.sql);
    let constants = pattern.constants.iter().filter(|it| it.class != Class::Null);
    constants.map(|it| &entry.sql[pattern.code().bytes(&it.core)]).collect()
}
