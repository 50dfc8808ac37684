//! What deploying needs from a database that steers statements by their query ids: from
//! pg_hint_plan's table, or from a stash of plan advice. An entry of either is called a row.

use std::any::Any;
use std::collections::BTreeMap;

use planwright_base::problem::{Problem, Warning};
use serde::{Deserialize, Serialize};

use crate::backend::{BackendError, TableFacts};
use crate::constant::Class;
use crate::pattern::Pattern;
use crate::statement::{Sample, Statement};

/// Where a server looks a statement's steering up.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Destination {
    #[default]
    HintTable,
    Stash,
}

impl Destination {
    pub const ALL: [Destination; 2] = [Destination::HintTable, Destination::Stash];

    pub fn is_hint_table(&self) -> bool {
        *self == Destination::HintTable
    }

    pub fn noun(self) -> &'static str {
        match self {
            Destination::HintTable => "the hint table",
            Destination::Stash => "the stash",
        }
    }

    /// The command that writes there.
    pub fn export(self) -> &'static str {
        match self {
            Destination::HintTable => "export --as hint-table",
            Destination::Stash => "export --as advice",
        }
    }
}

/// What a server lacks before the application can get its plans from a destination.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Need {
    pub cause: String,
    /// What to do, where `sql` is not all of it.
    pub next: Option<String>,
    pub sql: Vec<String>,
    #[serde(skip)]
    pub stops: Stops,
    /// Whether an apply sees to it: the user has the right, and it overrides nobody's choice.
    pub is_automatic: bool,
    /// The one that `sql` makes.
    #[serde(skip)]
    pub setting: Option<RoleSetting>,
}

/// What cannot be done until a need is met.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stops {
    Reading,
    Writing,
    /// The rows can be written, but the application's sessions do not look them up.
    Application,
}

impl Need {
    /// On one line.
    pub fn problem(&self) -> Problem {
        let run =
            (!self.sql.is_empty()).then(|| format!("have a superuser run {}", self.sql.join("; ")));
        Problem::new(
            &self.cause,
            Vec::from_iter(run.into_iter().chain(self.next.clone())).join("; "),
        )
    }
}

/// A setting for one role's sessions on one database, where there was none before.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RoleSetting {
    pub role: String,
    pub name: String,
    /// As the catalog holds it.
    pub value: String,
}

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
    /// The query id as text or, in the older layout, the statement with `?` for its constants. In a
    /// stash it is `STASH/ID`.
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

/// Whether the hint table goes by a statement's text, as it does up to PostgreSQL 16.
pub fn is_keyed_on_text(version: &str) -> bool {
    major_version(version).is_some_and(|major| major < 17)
}

/// Whether a literal stands in a GROUP BY, an ORDER BY or a DISTINCT ON. The server drops an item
/// there that repeats another, and so leaves its literals in a key that is a text.
pub fn key_may_keep_literals(sql: &str) -> bool {
    let pattern = Pattern::of(sql);
    let code = pattern.code();
    // The depth of brackets, and those at which such a list is open.
    let (mut depth, mut lists) = (0_usize, Vec::new());
    let is_listed = (0..code.0.len()).map(|at| {
        let before = at.wrapping_sub(1);
        if code.is(at, ")") || code.ends_sort_keys(at) {
            lists.retain(|it| *it != depth);
        }
        depth = (depth + usize::from(code.is(at, "("))).saturating_sub(code.is(at, ")").into());
        let is_by = code.is(at, "by") && code.is_any(before, &["group", "order", "partition"]);
        if is_by || (code.is(before, "on") && code.is(at.wrapping_sub(2), "distinct")) {
            lists.push(depth);
        }
        !lists.is_empty()
    });
    let is_listed = Vec::from_iter(is_listed);
    pattern.constants.iter().any(|it| it.class != Class::Parameter && is_listed[it.core.start])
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

    /// All that is missing, in the order to mend it.
    fn needs(&mut self) -> Result<Vec<Need>, BackendError>;

    /// What takes back those of the settings that are still as they were made.
    fn resets(&mut self, made: &[RoleSetting]) -> Result<Vec<Need>, BackendError>;

    /// Runs their SQL in one transaction.
    fn meet(&mut self, needs: &[Need]) -> Result<(), BackendError>;

    /// Whether a session that reads these rows would read any others too.
    fn has_rows_besides(&mut self, keys: &[&str]) -> Result<bool, BackendError>;

    /// Why the application's sessions may not get what these rows say, whatever their settings.
    fn obstacles(&mut self, keys: &[&str]) -> Result<Vec<Warning>, BackendError>;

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

    /// The SQL that it runs before it adds a row, and after it has removed the last.
    fn opening_and_closing(&self) -> Option<[String; 2]>;

    /// Waits for other runs, and for any write that a killed one left under way.
    fn lock_for_writing(&mut self) -> Result<WriteLock, BackendError>;

    /// All of the changes or none, and only if each row is as its change expects. After
    /// [`BackendError::Unavailable`], any of them may be made. Later calls use a new connection.
    fn write(&mut self, changes: &[RowChange]) -> Result<(), BackendError>;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_literal_among_the_keys_may_stay() {
        let may = |sql: &str| key_may_keep_literals(&format!("SELECT {sql}"));
        assert!(may("left(a, 1) FROM t GROUP BY left(a, 1)"));
        assert!(may("DISTINCT ON (a / 2) a FROM t") && may("a FROM t ORDER BY (a + 1) DESC"));
        assert!(!may("DISTINCT ON (a) a + 1 FROM (SELECT a FROM t ORDER BY a) s WHERE a = 1"));
        assert!(!may("a FROM t GROUP BY 1, a + $1 HAVING count(*) > 1 ORDER BY 1 LIMIT 5"));
    }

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
