//! Shares the workload's time among its statements, by the seconds that each is expected to save.
//!
//! Nothing tells beforehand which default plans are bad, so that is a fixed share of their time.

use std::time::{Duration, Instant};

use planwright_plan::backend::{Backend, BackendError, Variant};
use planwright_plan::statement::Statement;

use crate::Options;
use crate::options::{Deadlines, from_ms, ms};

/// A search and its proof take about this many runs of the default, and this much beside.
const RUNS_NEEDED: f64 = 50.0;
const FIXED_MS: f64 = 1000.0;
/// No proof takes less.
const RUNS_AT_LEAST: f64 = 12.0;
/// The share of the time that goes into a first look at every statement.
const SURVEY_SHARE: f64 = 0.05;
/// How much longer a statement is taken to run than its first look lasted.
const UNSEEN: f64 = 3.0;

/// The first look at a statement.
#[derive(Default)]
pub(crate) struct Glance {
    pub default_ms: f64,
    pub executions: u32,
    /// What must not be run into a second time.
    pub setback: Option<BackendError>,
}

impl Glance {
    /// `waiting` statements share the time.
    pub fn at(
        backend: &mut dyn Backend,
        statement: &Statement,
        waiting: usize,
        options: Options,
    ) -> Result<Glance, BackendError> {
        let mut glance = Glance::default();
        // There is nothing to share if each could run into the timeout again and again.
        let is_plenty = ms(options.time) >= waiting as f64 * RUNS_AT_LEAST * ms(options.timeout);
        if waiting == 1 || is_plenty || statement.defect.is_some() {
            return Ok(glance);
        }
        let runs = (waiting * statement.samples.len()).max(1) as f64;
        let limit = options.time.mul_f64(SURVEY_SHARE / runs).min(options.timeout);
        let variant = Variant::as_written(statement);
        let looked = backend.open(statement).and_then(|mut session| {
            let ended = statement.samples.iter().try_for_each(|sample| {
                let time = session.time(&variant, sample, limit)?;
                glance.default_ms += time.map_or(UNSEEN * ms(limit), ms);
                Ok(())
            });
            glance.executions = session.executions();
            ended
        });
        match looked {
            // The statement's own turn words the error better.
            Ok(()) | Err(BackendError::Rejected { .. }) => {}
            Err(error @ (BackendError::Refused(_) | BackendError::Obstructed(_))) => {
                glance.setback = Some(error);
            }
            Err(fatal) => return Err(fatal),
        }
        Ok(glance)
    }
}

pub(crate) struct Schedule {
    end: Instant,
    /// Each statement's place in the workload and the time that it needs, the next one last.
    waiting: Vec<(usize, f64)>,
    needed_ms: f64,
}

impl Schedule {
    /// Keeps the order of `defaults_ms` if there is time for all. If not, the slowest come first,
    /// but for those that are too slow to be proven at all.
    pub fn new(mut defaults_ms: Vec<(usize, f64)>, end: Instant) -> Schedule {
        let left = ms(end.saturating_duration_since(Instant::now()));
        let need = |default_ms: f64| RUNS_NEEDED * default_ms + FIXED_MS;
        let needed_ms = defaults_ms.iter().map(|(_, ms)| need(*ms)).sum();
        if needed_ms > left {
            let worth = |ms: f64| if RUNS_AT_LEAST * ms < left { ms } else { -ms };
            defaults_ms.sort_by(|a, b| worth(b.1).total_cmp(&worth(a.1)));
        }
        let waiting = defaults_ms.into_iter().rev().map(|(at, ms)| (at, need(ms))).collect();
        Schedule { end, waiting, needed_ms }
    }

    fn share(&mut self, need: f64, left: Duration) -> Duration {
        let fair = ms(left) * need / self.needed_ms.max(need);
        self.needed_ms -= need;
        // Too little time for a proof is worth nothing, so a short share is topped up.
        from_ms(fair.max(need)).min(left)
    }
}

impl Iterator for Schedule {
    type Item = (usize, Deadlines);

    /// The search gets half of the statement's share. The proof takes what it needs.
    fn next(&mut self) -> Option<(usize, Deadlines)> {
        let ((at, need), now) = (self.waiting.pop()?, Instant::now());
        let share = self.share(need, self.end.saturating_duration_since(now));
        Some((at, Deadlines { search: now + share / 2, workload: self.end }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schedule(seconds: u64) -> Schedule {
        let defaults_ms = [10.0, 2000.0, 100.0, 50_000.0].into_iter().enumerate().collect();
        Schedule::new(defaults_ms, Instant::now() + Duration::from_secs(seconds))
    }

    #[test]
    fn scarce_time_goes_to_the_slowest_statement_that_can_be_proven() {
        let order = |seconds| schedule(seconds).map(|(at, _)| at).collect::<Vec<_>>();
        assert_eq!(order(10_000), [0, 1, 2, 3]);
        assert_eq!(order(1000), [3, 1, 2, 0]);
        assert_eq!(order(100), [1, 2, 0, 3]);
    }

    #[test]
    fn a_slower_statement_gets_a_larger_share() {
        let hour = Duration::from_secs(3600);
        let [quick, slow] = [1500.0, 101_000.0].map(|need| schedule(3600).share(need, hour));
        assert!(quick >= from_ms(1500.0) && slow > 50 * quick && slow < hour);
    }
}
