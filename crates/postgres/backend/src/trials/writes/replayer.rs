//! Runs writes on the sandbox, in transactions that are always rolled back.

use std::time::{Duration, Instant};

use planwright_model::statement::Sample;
use planwright_postgres_client::{Connection, Error};
use serde_json::Value;

use super::table::Table;
use crate::analysis::{AnalysisError, Reach, check_write, children, oid_array};
use crate::errors::QUERY_CANCELED;
use crate::link::{OWN_LIMIT, Settings, set_locally, undo};

/// A rolled-back row stays in the table as a dead one, so a write of more is not replayed.
const MAX_ROWS: f64 = 500.0;

/// NULL if the server keeps no counts.
const ROWS_ADDED: &str = "
    SELECT pg_catalog.sum(pg_catalog.pg_stat_get_xact_tuples_inserted(member)
                          OPERATOR(pg_catalog.+) pg_catalog.pg_stat_get_xact_tuples_updated(member))
    FROM pg_catalog.unnest($1::pg_catalog.oid[]) AS member
    WHERE pg_catalog.current_setting('track_counts')::pg_catalog.bool";

/// A write, and what it takes to run it.
#[derive(Clone, Default)]
pub struct Replay {
    pub sql: String,
    pub samples: Vec<Sample>,
    /// Our own DDL, to run first.
    pub setup: String,
    /// Statements that take out the rows that are in its way.
    pub removals: Vec<(String, Sample)>,
    /// Otherwise it runs as the user that built the index, who may write to the table.
    pub has_role: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arm {
    WithoutIndex,
    WithIndex,
}

/// Why a write gave no time.
pub enum Failure {
    /// It is unsafe, or too large.
    Declined,
    OutOfTime,
    /// It fails with the index alone, with this SQLSTATE.
    Broken(String),
    Database(Error),
}

impl Failure {
    /// For a write that has just worked without the index.
    pub fn with_index(self) -> Failure {
        // A bad value, a key that is too large, or an error that a function raised.
        let is_lasting = |code: &str| ["22", "54", "P0"].iter().any(|it| code.starts_with(it));
        match self {
            Failure::Database(Error::Server(message)) if is_lasting(&message.code) => {
                Failure::Broken(message.code)
            }
            other => other,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        match error {
            Error::Server(message) if message.code == QUERY_CANCELED => Failure::OutOfTime,
            error => Failure::Database(error),
        }
    }
}

impl From<AnalysisError> for Failure {
    fn from(error: AnalysisError) -> Failure {
        match error {
            AnalysisError::Refused(_) => Failure::Declined,
            AnalysisError::Statement(error) | AnalysisError::Catalog(error) => error.into(),
        }
    }
}

/// What one call did.
pub struct Effect {
    /// In any table.
    pub rows: f64,
    /// Whether it inserted or updated a row of the index's table.
    pub adds_rows: bool,
}

pub struct Replayer<'a> {
    pub connection: Connection,
    pub table: &'a Table,
    /// The application's, but for its role.
    pub settings: Settings,
    pub role: Settings,
    pub drop_others: String,
    pub drop_own: String,
    pub deadline: Instant,
}

impl Replayer<'_> {
    /// The safety check, which a write and each of its removals must pass before they run.
    pub fn check(&mut self, replay: &Replay, sql: &str) -> Result<Reach, Failure> {
        self.rolled_back(&replay.setup, replay.has_role, |it| {
            Ok(check_write(&mut it.connection, sql)?)
        })
    }

    /// For our own query, of a table that has passed the check.
    pub fn read(&mut self, sql: &str, values: &[Option<String>]) -> Result<Vec<Sample>, Failure> {
        self.rolled_back("", false, |it| it.query(sql, values))
    }

    /// Runs one call without the index.
    pub fn probe(&mut self, replay: &Replay, sample: &Sample) -> Result<Effect, Failure> {
        self.in_arm(Arm::WithoutIndex, replay, |it| {
            let few = |rows| if rows <= MAX_ROWS { Ok(rows) } else { Err(Failure::Declined) };
            few(rows_written(&it.explain("", &replay.sql, sample)?["Plan"], "Plan Rows"))?;
            let before = it.rows_added()?;
            let ran = it.run(&replay.sql, sample)?;
            let rows = rows_written(&ran["Plan"], "Actual Rows");
            let added = it.rows_added()?.zip(before).map_or(rows, |(after, before)| after - before);
            Ok(Effect { rows: few(rows.max(added))?, adds_rows: added > 0.0 })
        })
    }

    pub fn changes_plan(&mut self, replay: &Replay) -> Result<bool, Failure> {
        let mut plans = |arm| {
            self.in_arm(arm, replay, |it| {
                let plan =
                    |sample| Ok(it.explain("COSTS OFF,", &replay.sql, sample)?["Plan"].take());
                replay.samples.iter().map(plan).collect::<Result<Vec<Value>, Failure>>()
            })
        };
        Ok(plans(Arm::WithoutIndex)? != plans(Arm::WithIndex)?)
    }

    /// The mean time of its samples. The server's clock is read, since an index adds less to a call
    /// than the network's noise does.
    pub fn time(&mut self, arm: Arm, replay: &Replay, rehearses: bool) -> Result<f64, Failure> {
        self.in_arm(arm, replay, |it| {
            it.connection.batch("SAVEPOINT planwright")?;
            let mut total_ms = 0.0;
            for sample in &replay.samples {
                // Dropping an index has emptied the table's caches. Planning fills most of them.
                match rehearses {
                    true => it.run(&replay.sql, sample)?,
                    false => it.explain("", &replay.sql, sample)?,
                };
                it.connection.batch("ROLLBACK TO planwright")?;
                let ran = it.run(&replay.sql, sample)?;
                it.connection.batch("ROLLBACK TO planwright")?;
                for part in ["Planning Time", "Execution Time"] {
                    total_ms += ran[part].as_f64().ok_or(Failure::Declined)?;
                }
            }
            Ok(total_ms / replay.samples.len() as f64)
        })
    }

    fn in_arm<T>(
        &mut self,
        arm: Arm,
        replay: &Replay,
        work: impl FnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let own = if arm == Arm::WithIndex { &self.table.defer_nothing } else { &self.drop_own };
        let setup = [self.drop_others.as_str(), own, &replay.setup].concat();
        self.rolled_back(&setup, replay.has_role, |it| {
            for (sql, values) in &replay.removals {
                it.query(sql, values)?;
            }
            work(it)
        })
    }

    fn rolled_back<T>(
        &mut self,
        setup: &str,
        has_role: bool,
        work: impl FnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let left = self.time_left()?;
        self.connection.set_timeout(Some(left + OWN_LIMIT));
        let result = self.begin(setup, has_role, left).map_err(Failure::from);
        let result = result.and_then(|()| work(self));
        // Nothing more may run in a transaction that did not end. Closing the connection ends it.
        match undo(&mut self.connection, "ROLLBACK") {
            Err(Error::Server(message)) => Err(Error::Lost(message.message).into()),
            undone => undone.map_err(Failure::from).and(result),
        }
    }

    fn begin(&mut self, setup: &str, has_role: bool, limit: Duration) -> Result<(), Error> {
        self.connection.batch("BEGIN READ WRITE")?;
        set_locally(&mut self.connection, &self.settings, limit)?;
        self.connection.batch(setup)?;
        set_locally(&mut self.connection, if has_role { &self.role } else { &[] }, limit)
    }

    fn time_left(&self) -> Result<Duration, Failure> {
        self.deadline.checked_duration_since(Instant::now()).ok_or(Failure::OutOfTime)
    }

    fn query(&mut self, sql: &str, values: &[Option<String>]) -> Result<Vec<Sample>, Failure> {
        let left = self.time_left()?;
        set_locally(&mut self.connection, &[], left)?;
        Ok(self.connection.query(sql, values)?)
    }

    fn run(&mut self, sql: &str, sample: &Sample) -> Result<Value, Failure> {
        self.explain("ANALYZE, TIMING OFF,", sql, sample)
    }

    fn explain(&mut self, options: &str, sql: &str, sample: &Sample) -> Result<Value, Failure> {
        let rows = self.query(&format!("EXPLAIN ({options} FORMAT JSON) {sql}"), sample)?;
        let json: String = rows.into_iter().flatten().flatten().collect();
        let mut explained: Vec<Value> = serde_json::from_str(&json).unwrap_or_default();
        explained.pop().ok_or(Failure::Declined)
    }

    fn rows_added(&mut self) -> Result<Option<f64>, Failure> {
        let rows = self.query(ROWS_ADDED, &[Some(oid_array(&self.table.members))])?;
        Ok(rows.into_iter().flatten().flatten().next().and_then(|it| it.parse().ok()))
    }
}

/// The rows that go into the plan's writing nodes.
fn rows_written(node: &Value, field: &str) -> f64 {
    let is_input = |child: &Value| {
        node["Node Type"] == "ModifyTable" && child["Parent Relationship"] == "Outer"
    };
    let own = |child: &Value| child[field].as_f64().filter(|_| is_input(child)).unwrap_or(0.0);
    children(node).iter().map(|child| own(child) + rows_written(child, field)).sum()
}
