//! Shares the workload's time among its statements, by the seconds that each is expected to save.
//!
//! Nothing tells beforehand which default plans are bad, so that is a fixed share of their time.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use planwright_model::backend::{Backend, BackendError, Variant};
use planwright_model::clock::Clock;
use planwright_model::statement::Statement;
use planwright_proof::Options;
use planwright_proof::options::{Deadlines, from_ms, ms};

/// A search and its proof take about this many runs of the default, and this much beside.
const RUNS_NEEDED: f64 = 50.0;
const FIXED_MS: f64 = 1000.0;
/// They never take less.
const RUNS_AT_LEAST: f64 = 24.0;
/// The share of the time that goes into a first look at every statement.
const SURVEY_SHARE: f64 = 0.05;
/// How much longer a statement is taken to run than a look that was cut off.
const UNSEEN: f64 = 3.0;

/// The first look at a statement.
#[derive(Default)]
pub(crate) struct Glance {
    pub default_ms: f64,
    was_cut_off: bool,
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
        if waiting > 1 && !is_plenty && statement.defect.is_none() {
            let allowed = options.time.mul_f64(SURVEY_SHARE / waiting as f64);
            glance.look(backend, statement, allowed.min(options.timeout))?;
        }
        Ok(glance)
    }

    /// Whether the time left is enough for a proof. It looks again where the first look cannot tell.
    pub fn is_provable(
        &mut self,
        backend: &mut dyn Backend,
        statement: &Statement,
        (left, timeout): (Duration, Duration),
    ) -> Result<bool, BackendError> {
        let longest = left.div_f64(RUNS_AT_LEAST);
        if self.was_cut_off && longest < timeout && self.default_ms < UNSEEN * ms(longest) {
            self.look(backend, statement, longest)?;
        }
        Ok(self.default_ms.min(ms(timeout)) <= ms(longest))
    }

    /// `allowed` is for all of the samples together.
    fn look(
        &mut self,
        backend: &mut dyn Backend,
        statement: &Statement,
        allowed: Duration,
    ) -> Result<(), BackendError> {
        (self.default_ms, self.was_cut_off) = (0.0, false);
        let variant = Variant::as_written(statement);
        let looked = backend.open(statement).and_then(|mut session| {
            let mut ended = Ok(());
            for sample in &statement.samples {
                let limit = allowed.saturating_sub(from_ms(self.default_ms));
                match session.time(&variant, sample, limit) {
                    Ok(Some(time)) => self.default_ms += ms(time),
                    Ok(None) => (self.default_ms, self.was_cut_off) = (UNSEEN * ms(allowed), true),
                    Err(error) => ended = Err(error),
                }
                if self.was_cut_off || ended.is_err() {
                    break;
                }
            }
            self.executions += session.executions();
            ended
        });
        match looked {
            // The statement's own turn words the error better.
            Ok(()) | Err(BackendError::Rejected { .. }) => {}
            Err(error @ (BackendError::Refused(_) | BackendError::Obstructed(_))) => {
                self.setback = Some(error);
            }
            Err(fatal) => return Err(fatal),
        }
        Ok(())
    }
}

/// A statement that waits for its turn.
#[derive(Clone, Copy)]
pub(crate) struct Waiting {
    /// Its place in the workload.
    pub at: usize,
    pub default_ms: f64,
    /// How often the application runs it.
    pub weight: f64,
    pub was_put_off: bool,
}

impl Waiting {
    fn needed_ms(&self) -> f64 {
        RUNS_NEEDED * self.default_ms + FIXED_MS
    }

    fn worth(&self) -> f64 {
        self.weight * (self.default_ms + FIXED_MS / RUNS_NEEDED)
    }
}

pub(crate) struct Schedule {
    end: Instant,
    clock: &'static dyn Clock,
    waiting: VecDeque<Waiting>,
    /// Of the worth and the needs of those that wait.
    sums: [f64; 2],
}

impl Schedule {
    /// Keeps the order if there is time for all. If not, those that cost the application most come first.
    pub fn new(mut waiting: Vec<Waiting>, end: Instant, clock: &'static dyn Clock) -> Schedule {
        let left = ms(clock.until(end));
        if waiting.iter().map(Waiting::needed_ms).sum::<f64>() > left {
            let cost = |it: &Waiting| it.weight * it.default_ms;
            waiting.sort_by(|a, b| cost(b).total_cmp(&cost(a)));
        }
        let sums = [Waiting::worth, Waiting::needed_ms].map(|of| waiting.iter().map(of).sum());
        Schedule { end, clock, sums, waiting: waiting.into() }
    }

    /// Sends the statement to the back, unless it has been there or is the last.
    pub fn put_off(&mut self, turn: Waiting) -> bool {
        let can_wait = !turn.was_put_off && !self.waiting.is_empty();
        if can_wait {
            self.sums = [self.sums[0] + turn.worth(), self.sums[1] + turn.needed_ms()];
            self.waiting.push_back(Waiting { was_put_off: true, ..turn });
        }
        can_wait
    }

    fn share(&mut self, turn: &Waiting, left: Duration) -> Duration {
        // Half is shared without regard to calls, so that a rare statement is not left with nothing.
        let parts = [turn.worth(), turn.needed_ms()].into_iter().zip(&mut self.sums);
        let parts = parts.map(|(own, sum)| {
            own / std::mem::replace(sum, *sum - own).max(own).max(f64::MIN_POSITIVE)
        });
        let fair = ms(left) * parts.sum::<f64>() / 2.0;
        // Too little time for a proof is worth nothing, so a short share is topped up.
        from_ms(fair.max(turn.needed_ms())).min(left)
    }
}

impl Iterator for Schedule {
    type Item = (Waiting, Deadlines);

    /// The search gets half of the statement's share. The proof takes what it needs.
    fn next(&mut self) -> Option<(Waiting, Deadlines)> {
        let (turn, now) = (self.waiting.pop_front()?, self.clock.now());
        let share = self.share(&turn, self.end.saturating_duration_since(now));
        Some((turn, Deadlines { search: now + share / 2, workload: self.end, clock: self.clock }))
    }
}

#[cfg(test)]
mod tests {
    use planwright_model::clock::SystemClock;

    use super::*;

    fn waiting(at: usize, default_ms: f64, weight: f64) -> Waiting {
        Waiting { at, default_ms, weight, was_put_off: false }
    }

    fn schedule(seconds: u64, first_weight: f64) -> Schedule {
        let all = [waiting(0, 10.0, first_weight), waiting(1, 2000.0, 1.0), waiting(2, 100.0, 1.0)];
        Schedule::new(all.into(), Instant::now() + Duration::from_secs(seconds), &SystemClock)
    }

    fn order(schedule: Schedule) -> Vec<usize> {
        schedule.map(|(turn, _)| turn.at).collect()
    }

    #[test]
    fn scarce_time_goes_to_what_costs_the_application_most() {
        assert_eq!(order(schedule(1000, 1.0)), [0, 1, 2]);
        assert_eq!(order(schedule(100, 1.0)), [1, 2, 0]);
        assert_eq!(order(schedule(100, 1000.0)), [0, 1, 2]);
    }

    #[test]
    fn a_statement_is_put_off_once() {
        let mut schedule = schedule(100, 1.0);
        let (first, _) = schedule.next().unwrap();
        assert!(schedule.put_off(first));
        assert!(!schedule.put_off(Waiting { was_put_off: true, ..first }));
        assert_eq!(order(schedule), [2, 0, 1]);
    }

    #[test]
    fn a_slower_statement_gets_a_larger_share() {
        let hour = Duration::from_secs(3600);
        let share = |default_ms| schedule(3600, 1.0).share(&waiting(0, default_ms, 1.0), hour);
        assert!(share(2000.0) > 50 * share(10.0) && share(2000.0) < hour);
    }
}
