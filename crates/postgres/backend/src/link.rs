//! The one way in which a workload reaches the server: a short read-only transaction that is
//! always rolled back, and retried after a transient error.
//!
//! Every setting is local to the transaction, so a pooled connection is handed back as it came.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use itertools::Itertools;
use planwright_base::problem::Problem;
use planwright_model::backend::BackendError;
use planwright_postgres_client::{Connection, Error, Target};
use serde::de::DeserializeOwned;

use crate::advice;
use crate::analysis::select;
use crate::application::Application;
use crate::errors::{Attempt, AttemptError, QUERY_CANCELED};
use crate::survey::HINTS_MODULE;

/// For planwright's own queries.
pub const OWN_LIMIT: Duration = Duration::from_secs(30);
/// How long after its own timeout a server may take to answer.
const GRACE: Duration = Duration::from_secs(5);
const RECONNECT_FOR: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_millis(200);

/// The catalog queries look dear enough to set off a compilation.
pub const NO_JIT: &str = "SET LOCAL jit = off";

pub type Settings = Vec<(String, String)>;

pub struct Link {
    target: Target,
    interrupt: Arc<AtomicBool>,
    connection: Option<Connection>,
    pub address: String,
    /// Made in this order at the start of each transaction.
    pub settings: Settings,
    /// Whether each new connection must load pg_hint_plan.
    pub loads_hints: bool,
    /// The same for pg_plan_advice.
    pub loads_advice: bool,
    /// Whether `pg_stat_statements` adds our planning to the application's times. See [`undo`].
    pub planning_is_counted: bool,
    /// The role whose sessions are matched, if one was named or captured.
    pub application: Option<Application>,
}

impl Link {
    pub fn new(connection: Connection, target: Target, interrupt: Arc<AtomicBool>) -> Link {
        Link {
            address: connection.address().to_owned(),
            connection: Some(connection),
            target,
            interrupt,
            settings: Settings::new(),
            loads_hints: false,
            loads_advice: false,
            planning_is_counted: false,
            application: None,
        }
    }

    /// `body` starts afresh on each attempt, so nothing of a failed one is scored.
    pub fn transaction<T>(
        &mut self,
        body: impl FnMut(&mut Connection) -> Attempt<T>,
    ) -> Result<T, BackendError> {
        self.rolled_back("READ ONLY", body)
    }

    /// It may write, so that each [`Arm`](crate::trials::Arm) can make its changes. An arm turns
    /// read-only before it runs a statement.
    pub fn transaction_on_sandbox<T>(
        &mut self,
        body: impl FnMut(&mut Connection) -> Attempt<T>,
    ) -> Result<T, BackendError> {
        self.rolled_back("READ WRITE", body)
    }

    fn rolled_back<T>(
        &mut self,
        access: &str,
        mut body: impl FnMut(&mut Connection) -> Attempt<T>,
    ) -> Result<T, BackendError> {
        let mut retries = 0;
        loop {
            let mut connection = match self.connection.take() {
                Some(connection) => connection,
                None => self.reconnect()?,
            };
            let result =
                begin(&mut connection, access, &self.settings).and_then(|()| body(&mut connection));
            // Closing the connection rolls back too.
            self.connection = undo(&mut connection, "ROLLBACK").is_ok().then_some(connection);
            match result {
                Ok(value) => return Ok(value),
                Err(AttemptError::Transient { max_retries, .. }) if retries < max_retries => {
                    self.pause(FIRST_PAUSE * 2_u32.pow(retries))?;
                    retries += 1;
                }
                Err(AttemptError::Transient { problem, .. }) => {
                    let cause = format!("{}, in {} attempts", problem.cause, retries + 1);
                    return Err(BackendError::Obstructed(Problem { cause, ..problem }));
                }
                Err(AttemptError::Permanent(error)) => return Err(error),
            }
        }
    }

    /// One query of the catalog, in a transaction that first runs `setup`.
    pub fn select<T: DeserializeOwned>(
        &mut self,
        setup: &str,
        sql: &str,
        parameters: &[String],
    ) -> Result<Vec<T>, BackendError> {
        self.transaction(|db| {
            db.batch(setup)?;
            Ok(select(db, sql, parameters)?)
        })
    }

    /// The next transaction opens a new connection.
    pub fn disconnect(&mut self) {
        self.connection = None;
    }

    /// A connection of its own, outside these rules. The link takes a new one afterwards as well.
    pub fn separate_connection(&mut self) -> Result<Connection, BackendError> {
        self.disconnect();
        self.reconnect()
    }

    fn reconnect(&self) -> Result<Connection, BackendError> {
        let start = Instant::now();
        loop {
            let (problem, transient) = match Connection::open(&self.target, self.interrupt.clone())
            {
                // Times from two servers must not meet in one race.
                Ok(connection) if connection.address() != self.address => {
                    let cause = format!("only {} answers now", connection.address());
                    (Problem::new(cause, "start a new run there"), true)
                }
                Ok(mut connection) => {
                    match self.modules().find(|it| load(&mut connection, it).is_err()) {
                        None => return Ok(connection),
                        Some(module) => (
                            Problem::new(format!("{module} no longer loads"), "check the server"),
                            true,
                        ),
                    }
                }
                Err(error) => (error.problem, error.transient),
            };
            self.pause(FIRST_PAUSE)?;
            if !transient || start.elapsed() > RECONNECT_FOR {
                return Err(BackendError::Unavailable(problem.at("the connection was lost")));
            }
        }
    }

    /// Those that each new connection must load.
    fn modules(&self) -> impl Iterator<Item = &'static str> {
        let hints = self.loads_hints.then_some(HINTS_MODULE);
        hints.into_iter().chain(self.loads_advice.then_some(advice::MODULE))
    }

    fn pause(&self, length: Duration) -> Result<(), BackendError> {
        let end = Instant::now() + length;
        while !self.interrupt.load(Ordering::Relaxed) {
            if Instant::now() >= end {
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Err(BackendError::Interrupted)
    }
}

pub fn load(connection: &mut Connection, module: &'static str) -> Result<(), Error> {
    connection.batch(&format!("LOAD '{module}'"))
}

fn begin(connection: &mut Connection, access: &str, settings: &Settings) -> Attempt<()> {
    connection.set_timeout(Some(OWN_LIMIT + GRACE));
    connection.batch(&format!("BEGIN ISOLATION LEVEL REPEATABLE READ {access}"))?;
    // This query takes the snapshot, after which nothing can make a read-only transaction writable.
    Ok(set_locally(connection, settings, OWN_LIMIT)?)
}

/// Names and values travel as parameters, so they stay text.
pub fn set_locally(
    connection: &mut Connection,
    settings: &[(String, String)],
    limit: Duration,
) -> Result<(), Error> {
    // Zero would mean no limit at all.
    let limit_ms = limit.as_micros().div_ceil(1000).clamp(1, i32::MAX as u128);
    let timeout = ("statement_timeout".to_owned(), limit_ms.to_string());
    let values: Vec<Option<String>> = (settings.iter().cloned().chain([timeout]))
        .flat_map(|(name, value)| [Some(name), Some(value)])
        .collect();
    let call = |n: usize| format!("pg_catalog.set_config(${n}, ${}, true)", n + 1);
    let calls = (1..values.len()).step_by(2).map(call).join(", ");
    connection.query(&format!("SELECT {calls}"), &values).map(drop)
}

/// Keeps the last query out of `pg_stat_statements`, for a role that may not switch that off.
/// A timeout of a few milliseconds can catch the rollback itself.
pub fn undo(connection: &mut Connection, rollback: &str) -> Result<(), Error> {
    connection.set_timeout(Some(OWN_LIMIT));
    match connection.roll_back(rollback) {
        Err(Error::Server(message)) if message.code == QUERY_CANCELED => connection.batch(rollback),
        done => done,
    }
}

/// Calls `run` under a savepoint, with its own settings. `None` if it passed `limit`.
pub fn limited<T>(
    connection: &mut Connection,
    settings: &[(String, String)],
    limit: Duration,
    run: impl FnOnce(&mut Connection) -> Result<T, Error>,
) -> Result<Option<T>, Error> {
    connection.batch("SAVEPOINT planwright")?;
    set_locally(connection, settings, limit)?;
    connection.set_timeout(Some(limit + GRACE));
    let start = Instant::now();
    let result = run(connection);
    let elapsed = start.elapsed();
    if !matches!(result, Err(Error::Lost(_) | Error::Interrupted)) {
        undo(connection, "ROLLBACK TO planwright")?;
    }
    match result {
        // A cancel that comes sooner is someone else's.
        Err(Error::Server(message)) if message.code == QUERY_CANCELED && elapsed >= limit => {
            Ok(None)
        }
        result => result.map(Some),
    }
}
