//! One run of a variant, inside a transaction that is already open.

use std::time::{Duration, Instant};

use planwright_base::problem::Problem;
use planwright_model::backend::{BackendError, RowSink, Variant};
use planwright_model::statement::Sample;
use planwright_plan::hint::with_hint;
use planwright_postgres_client::{Column, Connection, Error, Rows};

use crate::errors::{Attempt, AttemptError};
use crate::link::{OWN_LIMIT, Settings, limited};
use crate::prepared::{ALWAYS_GENERIC, PLAN_CACHE_MODE, Prepared, Source};
use crate::survey::first_value;
use crate::trials::Arm;

const FLOAT_TYPES: [u32; 2] = [700, 701];
/// The server first considers a generic plan after this many custom ones.
const CUSTOM_PLANS: usize = 5;

/// Each method gives `None` if the run passed the limit.
pub(crate) struct Run<'a> {
    pub variant: &'a Variant,
    pub settings: Settings,
    pub limit: Duration,
    pub discards_plans: bool,
    /// Present on a sandbox.
    pub arm: Option<Arm>,
}

impl Run<'_> {
    pub fn explain(
        &self,
        connection: &mut Connection,
        options: &str,
        sample: &Sample,
    ) -> Result<Option<String>, Error> {
        if self.variant.generic {
            return self.prepared(connection, sample, |db, it| it.explain(db, options, sample));
        }
        let mut sql = format!("EXPLAIN ({options}) {}", self.variant.sql);
        if !self.variant.hint.is_empty() {
            sql = with_hint(&sql, &self.variant.hint);
        }
        let rows = self.limited(connection, sample, |db| db.query(&sql, sample))?;
        Ok(rows.map(|rows| rows.into_iter().flatten().flatten().collect()))
    }

    /// Gives the time from sending the statement to its last row. A generic plan is made beforehand.
    pub fn stream(
        &self,
        connection: &mut Connection,
        sample: &Sample,
        feed: &mut Feed,
    ) -> Result<Option<Duration>, Error> {
        let Variant { sql, generic, .. } = self.variant;
        self.limited(connection, sample, |db| {
            // `EXECUTE` would do too, but `pg_stat_statements` would count it as the application's.
            generic.then(|| db.plan(sql, sample)).transpose()?;
            let start = Instant::now();
            match generic {
                true => db.stream_planned(sample, feed)?,
                false => db.stream(sql, sample, feed)?,
            }
            Ok(start.elapsed())
        })
    }

    /// Plans as an application's first calls would, and runs nothing.
    pub fn turns_generic(
        &self,
        connection: &mut Connection,
        samples: &[Sample],
    ) -> Result<Option<bool>, Error> {
        self.prepared(connection, &samples[0], |db, prepared| {
            for sample in samples.iter().cycle().take(samples.len().max(CUSTOM_PLANS) + 1) {
                prepared.explain(db, "COSTS OFF", sample)?;
            }
            prepared.has_used_generic_plan(db)
        })
    }

    fn prepared<T>(
        &self,
        connection: &mut Connection,
        sample: &Sample,
        run: impl FnOnce(&mut Connection, &Prepared) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        let Variant { sql, hint, .. } = self.variant;
        let source = Source { sql, hint, types: &[], is_verbatim: false };
        Prepared::with(connection, source, |db, prepared| {
            self.limited(db, sample, |db| run(db, prepared))
        })
    }

    fn limited<T>(
        &self,
        connection: &mut Connection,
        sample: &Sample,
        run: impl FnOnce(&mut Connection) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        let Some(arm) = &self.arm else { return self.with_fresh_plans(connection, run) };
        arm.with(connection, |db| {
            // An arm's changes empty the catalog caches, and no timed run must pay to fill them.
            let plan = format!("EXPLAIN {}", self.variant.sql);
            limited(db, &self.settings, OWN_LIMIT, |db| db.query(&plan, sample))?;
            self.with_fresh_plans(db, run)
        })
    }

    /// A hint also steers the queries inside functions, unless the session has planned them
    /// already. So each run plans them afresh, and leaves none of its plans for the next.
    fn with_fresh_plans<T>(
        &self,
        connection: &mut Connection,
        run: impl FnOnce(&mut Connection) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        let discard = |db: &mut Connection| match self.discards_plans {
            true => db.batch("DISCARD PLANS"),
            false => Ok(()),
        };
        let mut settings = self.settings.clone();
        settings
            .extend(self.variant.generic.then(|| (PLAN_CACHE_MODE.into(), ALWAYS_GENERIC.into())));
        discard(connection)?;
        let result = limited(connection, &settings, self.limit, run);
        let discarded = discard(connection);
        result.and_then(|run| discarded.map(|()| run))
    }
}

/// A session's advisory lock survives rollback, so one that the safety check missed is released.
pub(crate) fn refusing_advisory_locks<T>(
    connection: &mut Connection,
    run: impl FnOnce(&mut Connection) -> Result<T, Error>,
) -> Attempt<T> {
    let held = "SELECT pg_catalog.count(*) FROM pg_catalog.pg_locks \
                WHERE locktype = 'advisory' AND pid = pg_catalog.pg_backend_pid()";
    let before = first_value(connection, held)?;
    let result = run(connection);
    if !matches!(result, Err(Error::Lost(_))) && first_value(connection, held)? != before {
        connection.batch("SELECT pg_catalog.pg_advisory_unlock_all()")?;
        let cause = "the statement took an advisory lock, which has been released";
        let problem = Problem::new(cause, "tune it without the call that locks");
        return Err(AttemptError::Permanent(BackendError::Refused(problem)));
    }
    Ok(result?)
}

/// Hands rows to a sink, or drops them.
pub(crate) struct Feed<'a>(pub Option<&'a mut dyn RowSink>);

impl Rows for Feed<'_> {
    fn begin(&mut self, columns: &[Column]) {
        if let Some(sink) = &mut self.0 {
            let is_float = |column: &Column| FLOAT_TYPES.contains(&column.type_oid);
            sink.begin(&columns.iter().map(is_float).collect::<Vec<_>>());
        }
    }

    fn row(&mut self, values: &[Option<&[u8]>]) {
        if let Some(sink) = &mut self.0 {
            sink.row(values);
        }
    }
}
