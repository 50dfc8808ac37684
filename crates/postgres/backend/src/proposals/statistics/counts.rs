//! True counts that no run has shown. They only read, and share one time limit.

use std::time::{Duration, Instant};

use itertools::Itertools;
use planwright_model::backend::BackendError;

use super::suspects::ratio;
use crate::analysis::Explained;
use crate::analysis::expression::Expression;
use crate::analysis::joins::statistics::TableStatistics;
use crate::link::{NO_JIT, limited};
use crate::session::PostgresSession;
use crate::survey::if_permitted;

const MAX_TIME: Duration = Duration::from_secs(10);
/// A count may need longer than the statement itself, and on a sandbox it disturbs nobody.
const MIN_ON_SANDBOX: Duration = Duration::from_secs(4);
/// Counting stops at this many times the estimate, since the error is plain by then.
const MAX_ERROR: f64 = 1000.0;

pub struct Counter<'a, 's> {
    session: &'a mut PostgresSession<'s>,
    time_left: Duration,
}

impl<'a, 's> Counter<'a, 's> {
    pub fn new(session: &'a mut PostgresSession<'s>, limit: Duration) -> Self {
        let least = if session.server.sandbox.is_some() { MIN_ON_SANDBOX } else { Duration::ZERO };
        Counter { session, time_left: limit.clamp(least, MAX_TIME) }
    }

    /// The rows that pass the filters, over the planner's estimate of them.
    pub fn error(
        &mut self,
        table: &TableStatistics,
        filters: &[Expression],
    ) -> Result<Option<f64>, BackendError> {
        if !self.session.may_evaluate_filters() {
            return Ok(None);
        }
        let filter = filters.iter().map(|term| term.with_prefix("r.")).join(" AND ");
        let rows = format!("SELECT FROM ONLY {} AS r WHERE {filter}", table.name);
        let plan = self.row(&format!("EXPLAIN (FORMAT JSON) {rows}"))?.concat();
        let plan = Explained::parse(&plan).ok();
        let Some(expected) = plan.and_then(|it| it.root()["Plan Rows"].as_f64()) else {
            return Ok(None);
        };
        let most = (expected.max(1.0) * MAX_ERROR) as i64;
        let found =
            self.numbers(&format!("SELECT pg_catalog.count(*) FROM ({rows} LIMIT {most}) s"));
        Ok(found?.first().map(|found| ratio(*found, expected, 1.0)))
    }

    /// The numbers of the column's values and of the table's rows.
    pub fn distinct(
        &mut self,
        table: &TableStatistics,
        column: &str,
    ) -> Result<Option<(f64, f64)>, BackendError> {
        let Some(attribute) = table.attributes.get(column).filter(|_| !table.hides_rows) else {
            return Ok(None);
        };
        let sql = format!(
            "SELECT pg_catalog.count(value), pg_catalog.sum(n) \
             FROM (SELECT r.{}, pg_catalog.count(*) FROM {} AS r GROUP BY 1) s (value, n)",
            attribute.quoted, table.name
        );
        Ok(self.numbers(&sql)?.into_iter().collect_tuple())
    }

    fn numbers(&mut self, sql: &str) -> Result<Vec<f64>, BackendError> {
        self.session.executions += u32::from(!self.time_left.is_zero());
        Ok(self.row(sql)?.iter().filter_map(|it| it.parse().ok()).collect())
    }

    /// Empty if the time ran out, or if the role may read the table only through a view.
    fn row(&mut self, sql: &str) -> Result<Vec<String>, BackendError> {
        if self.time_left.is_zero() {
            return Ok(Vec::new());
        }
        // No one count may take the time of all the others.
        let (start, limit) = (Instant::now(), self.time_left / 2);
        let rows = self.session.server.link.transaction(|db| {
            db.batch(NO_JIT)?;
            Ok(limited(db, &[], limit, |db| db.query(sql, &[]))?)
        });
        self.time_left = self.time_left.saturating_sub(start.elapsed());
        Ok(if_permitted(rows)?.flatten().into_iter().flatten().flatten().flatten().collect())
    }
}
