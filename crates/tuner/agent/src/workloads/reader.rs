//! Runs the generator's own queries, under the same safety check and guards as a workload's.

use std::time::Duration;

use planwright_base::problem::Problem;
use planwright_model::backend::{Backend, BackendError, RowSink, Session, Variant};
use planwright_model::digest::Row;
use planwright_model::statement::Sample;
use planwright_model::workload::split;

pub(super) type Values = Vec<Option<String>>;

/// A query that is refused, fails or times out gives `None`.
pub(super) struct Reader<'a> {
    pub backend: &'a mut dyn Backend,
    pub timeout: Duration,
    /// Why the last one did.
    pub last_problem: Option<Problem>,
}

impl Reader<'_> {
    pub fn rows(&mut self, sql: &str) -> Result<Option<Vec<Values>>, BackendError> {
        self.run(sql, |session, variant, limit| {
            let mut rows = Collected::default();
            let finished = session.fetch(&mut [(variant, &mut rows)], &Sample::new(), limit)?;
            Ok((finished == 1).then_some(rows.0))
        })
    }

    pub fn time(&mut self, sql: &str) -> Result<Option<Duration>, BackendError> {
        self.run(sql, |session, variant, limit| session.time(variant, &Sample::new(), limit))
    }

    fn run<T>(
        &mut self,
        sql: &str,
        work: impl FnOnce(&mut dyn Session, &Variant, Duration) -> Result<Option<T>, BackendError>,
    ) -> Result<Option<T>, BackendError> {
        let Some(statement) = split("generated", "generated", sql).pop() else { return Ok(None) };
        let (variant, limit) = (Variant::as_written(&statement), self.timeout);
        let ended =
            self.backend.open(&statement).and_then(|mut it| work(&mut *it, &variant, limit));
        self.last_problem = Some(match ended {
            Ok(Some(found)) => return Ok(Some(found)),
            Ok(None) => Problem::new("a query hit the timeout", "raise --timeout"),
            Err(
                BackendError::Refused(problem)
                | BackendError::Rejected { problem, .. }
                | BackendError::Obstructed(problem),
            ) => problem,
            Err(fatal) => return Err(fatal),
        });
        Ok(None)
    }
}

#[derive(Default)]
struct Collected(Vec<Values>);

impl RowSink for Collected {
    fn begin(&mut self, _: &[bool]) {
        self.0.clear();
    }

    fn row(&mut self, row: &Row) {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        self.0.push(row.iter().map(|value| value.map(text)).collect());
    }
}
