//! What deploying needs from a database that keeps hints in a table.

use std::any::Any;
use std::collections::BTreeMap;

use planwright_base::problem::{Problem, Warning};
use serde::{Deserialize, Serialize};

use crate::backend::{BackendError, TableFacts};
use crate::statement::{Sample, Statement};

/// One way in which a client may send a statement.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Spelling {
    pub sql: String,
    /// The type that the client gives each parameter, or `unknown`.
    pub types: Vec<String>,
    pub values: Sample,
    /// In words, such as "bigint, literal".
    pub style: String,
}

/// The row that a spelling reads.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Slot {
    /// The query id as text or, in the older layout, the statement with `?` for its constants.
    pub key: String,
    pub query_id: i64,
    pub spelling: Spelling,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    AsWritten,
    /// Also the usual ways to bind it, and any other that the traffic shows.
    EveryBinding,
    /// Also the other lengths of its IN lists that the traffic shows.
    EveryListLength,
}

/// Whether one query id stands for every list of two items or more, as it does from PostgreSQL 18.
pub fn merges_lists(version: &str) -> bool {
    major_version(version).is_some_and(|major| major >= 18)
}

pub fn major_version(version: &str) -> Option<u32> {
    version.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// Until it is dropped or the process ends, no other planwright changes the table.
pub type WriteLock = Box<dyn Any>;

/// A row's hints before and after. `None` is no row.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RowChange {
    pub key: String,
    pub from: Option<String>,
    pub to: Option<String>,
}

impl RowChange {
    pub fn inverse(&self) -> RowChange {
        RowChange { key: self.key.clone(), from: self.to.clone(), to: self.from.clone() }
    }
}

/// The server's counters for one query id.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// When they were last reset.
    pub since: String,
    pub calls: u64,
    pub total_ms: f64,
}

impl Usage {
    /// The calls and the time that came after `earlier`, or else after a later reset.
    pub fn after(&self, earlier: Option<&Usage>) -> (u64, f64) {
        let continues = |it: &&Usage| {
            it.since == self.since && it.calls <= self.calls && it.total_ms <= self.total_ms
        };
        let (calls, total_ms) =
            earlier.filter(continues).map_or((0, 0.0), |it| (it.calls, it.total_ms));
        (self.calls - calls, self.total_ms - total_ms)
    }
}

/// The counters by query id, or why there are none.
pub type Usages = Result<BTreeMap<i64, Usage>, Problem>;

/// The hints that apply to every application, by key.
pub type Rows = BTreeMap<String, String>;

pub trait HintTable {
    /// The inner error says how to get a table that works.
    fn rows(&mut self) -> Result<Result<Rows, Problem>, BackendError>;

    /// Why the application's sessions may not get what these rows say.
    fn obstacles(&mut self, keys: &[&str]) -> Result<Vec<Obstacle>, BackendError>;

    /// The tables besides `proven` that a statement with the same key can read.
    fn other_tables(
        &mut self,
        sql: &str,
        proven: &[TableFacts],
    ) -> Result<Vec<String>, BackendError>;

    /// The rows that the statement needs, the one for its own text first. A spelling gets a row only
    /// if it has the two plans that were raced.
    fn slots(
        &mut self,
        statement: &Statement,
        hint: &str,
        extent: Extent,
    ) -> Result<Vec<Slot>, BackendError>;

    /// Whether the spelling, untouched, gets the hint's plan from the table.
    fn steers(&mut self, spelling: &Spelling, hint: &str) -> Result<bool, BackendError>;

    /// For these ids, and for every other that the statement is seen under.
    fn usages(&mut self, statement: &Statement, ids: &[i64]) -> Result<Usages, BackendError>;

    /// If so, a call can have a row's query id and still not match the row.
    fn is_keyed_on_text(&self) -> bool;

    /// `None` unless planwright's runs of a statement are among its usages.
    fn own_runs_warning(&self) -> Option<Warning>;

    /// The SQL that [`HintTable::write`] runs for the change.
    fn script(&self, change: &RowChange) -> String;

    /// Fails, and names what to grant, if [`HintTable::write`] is not allowed.
    fn require_rights(&mut self) -> Result<(), BackendError>;

    /// Requires the rights, then waits for other runs, and for any write that a killed one left
    /// under way.
    fn lock_for_writing(&mut self) -> Result<WriteLock, BackendError>;

    /// All of the changes or none, and only if each row is as its change expects. Later calls use a
    /// new connection.
    fn write(&mut self, changes: &[RowChange]) -> Result<(), BackendError>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Obstacle {
    /// The application's sessions do not read the table unless they ask to.
    NotRead(Problem),
    /// Some sessions may not get the rows' hints.
    Possible(Warning),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counters_start_again_at_a_reset() {
        let usage = |since: &str, calls, total_ms| Usage { since: since.into(), calls, total_ms };
        let earlier = usage("may", 10, 100.0);
        assert_eq!(usage("may", 15, 110.0).after(Some(&earlier)), (5, 10.0));
        assert_eq!(usage("june", 15, 110.0).after(Some(&earlier)), (15, 110.0));
        // An older server does not date the reset of one statement.
        assert_eq!(usage("may", 4, 110.0).after(Some(&earlier)), (4, 110.0));
        assert_eq!(usage("may", 50, 20.0).after(Some(&earlier)), (50, 20.0));
    }
}
