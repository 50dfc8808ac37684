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

/// A search and its proof take about this many runs of the default, and this much beside. Guesses.
const RUNS_NEEDED: f64 = 50.0;
const FIXED_MS: f64 = 1000.0;
/// They never take less: a race alone has sixteen runs, and the rows and the warm-up come first.
const RUNS_AT_LEAST: f64 = 24.0;
/// The share of the time that goes into a first run of every statement. A guess.
const SURVEY_SHARE: f64 = 0.05;
/// A first run that was cut off is taken to need this multiple of its limit. A guess.
const CUT_OFF_FACTOR: f64 = 3.0;
/// Of a statement's time, the share for its search. The proof takes what it needs.
const SEARCH_SHARE: f64 = 0.5;
/// The share of the time that goes by calls. The rest ignores them, so that a rare statement gets some.
const CALLS_SHARE: f64 = 0.5;

/// A short run of a statement's default plan, to schedule it by.
#[derive(Default)]
pub(crate) struct FirstRun {
    pub default_ms: f64,
    was_cut_off: bool,
    pub executions: u32,
    /// One that a second run would only repeat.
    pub error: Option<BackendError>,
}

impl FirstRun {
    /// `waiting` statements share the time.
    pub fn take(
        backend: &mut dyn Backend,
        statement: &Statement,
        waiting: usize,
        options: Options,
    ) -> Result<FirstRun, BackendError> {
        let mut first_run = FirstRun::default();
        // There is nothing to share if each could run into the timeout again and again.
        let is_ample = ms(options.time) >= waiting as f64 * RUNS_AT_LEAST * ms(options.timeout);
        if waiting > 1 && !is_ample && statement.defect.is_none() {
            let allowed = options.time.mul_f64(SURVEY_SHARE / waiting as f64);
            first_run.run(backend, statement, allowed.min(options.timeout))?;
        }
        Ok(first_run)
    }

    /// Whether the time left is enough for a proof. Runs again if the first run was cut off too soon.
    pub fn is_provable(
        &mut self,
        backend: &mut dyn Backend,
        statement: &Statement,
        left: Duration,
        timeout: Duration,
    ) -> Result<bool, BackendError> {
        let longest = left.div_f64(RUNS_AT_LEAST);
        if self.was_cut_off && longest < timeout && self.default_ms < CUT_OFF_FACTOR * ms(longest) {
            self.run(backend, statement, longest)?;
        }
        Ok(self.default_ms.min(ms(timeout)) <= ms(longest))
    }

    /// `allowed` is for all of the samples together.
    fn run(
        &mut self,
        backend: &mut dyn Backend,
        statement: &Statement,
        allowed: Duration,
    ) -> Result<(), BackendError> {
        (self.default_ms, self.was_cut_off) = (0.0, false);
        let variant = Variant::as_written(statement);
        let ran = backend.open(statement).and_then(|mut session| {
            let mut run_samples = || {
                for sample in &statement.samples {
                    let limit = allowed.saturating_sub(from_ms(self.default_ms));
                    let Some(time) = session.time(&variant, sample, limit)? else {
                        (self.default_ms, self.was_cut_off) = (CUT_OFF_FACTOR * ms(allowed), true);
                        break;
                    };
                    self.default_ms += ms(time);
                }
                Ok(())
            };
            let ended = run_samples();
            self.executions += session.executions();
            ended
        });
        match ran {
            // The statement's own turn words the error better.
            Ok(()) | Err(BackendError::Rejected { .. }) => {}
            Err(error @ (BackendError::Refused(_) | BackendError::Obstructed(_))) => {
                self.error = Some(error);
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
    pub was_deferred: bool,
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
    /// Both are sums over those that wait.
    worth: f64,
    needed_ms: f64,
    /// No statement's need counts for more.
    max_need_ms: f64,
    /// Whether a statement keeps to its fair share, and proves only what that has room for.
    has_turns: bool,
}

impl Schedule {
    /// Keeps the order if there is time for all. If not, those that cost the application most come first.
    pub fn new(mut waiting: Vec<Waiting>, end: Instant, clock: &'static dyn Clock) -> Schedule {
        let left = ms(clock.until(end));
        if waiting.iter().map(Waiting::needed_ms).sum::<f64>() > left {
            let cost = |it: &Waiting| it.weight * it.default_ms;
            waiting.sort_by(|a, b| cost(b).total_cmp(&cost(a)));
        }
        let [worth, needed_ms] =
            [Waiting::worth, Waiting::needed_ms].map(|of| waiting.iter().map(of).sum());
        let (waiting, max_need_ms) = (waiting.into(), f64::INFINITY);
        Schedule { end, clock, worth, needed_ms, max_need_ms, waiting, has_turns: false }
    }

    /// A rewrite can gain much in little time, so where those are sought, each statement gets a turn.
    /// Slow statements must then leave time for the quick ones, which come last.
    pub fn with_turns(mut self, has_turns: bool) -> Schedule {
        if has_turns {
            self.max_need_ms = ms(self.clock.until(self.end)) / self.waiting.len().max(1) as f64;
            self.needed_ms = self.waiting.iter().map(|it| self.need_ms(it)).sum();
        }
        Schedule { has_turns, ..self }
    }

    fn need_ms(&self, turn: &Waiting) -> f64 {
        turn.needed_ms().min(self.max_need_ms)
    }

    /// Sends the statement to the back, unless it has been there or is the last.
    pub fn defer(&mut self, turn: Waiting) -> bool {
        let can_wait = !turn.was_deferred && !self.waiting.is_empty();
        if can_wait {
            self.worth += turn.worth();
            self.needed_ms += self.need_ms(&turn);
            self.waiting.push_back(Waiting { was_deferred: true, ..turn });
        }
        can_wait
    }

    fn share(&mut self, turn: &Waiting, left: Duration) -> Duration {
        let take = |own: f64, sum: &mut f64| {
            own / std::mem::replace(sum, *sum - own).max(own).max(f64::MIN_POSITIVE)
        };
        let by_calls = CALLS_SHARE * take(turn.worth(), &mut self.worth);
        let by_need = (1.0 - CALLS_SHARE) * take(self.need_ms(turn), &mut self.needed_ms);
        let fair = ms(left) * (by_calls + by_need);
        // Too little time for a proof is worth nothing, so a short share is topped up.
        let least = if self.has_turns { FIXED_MS } else { turn.needed_ms() };
        from_ms(fair.max(least)).min(left)
    }
}

impl Iterator for Schedule {
    type Item = (Waiting, Deadlines);

    fn next(&mut self) -> Option<(Waiting, Deadlines)> {
        let (turn, now) = (self.waiting.pop_front()?, self.clock.now());
        let share = self.share(&turn, self.end.saturating_duration_since(now));
        let search = now + share.mul_f64(SEARCH_SHARE);
        let (workload, clock) = (self.end, self.clock);
        Some((
            turn,
            Deadlines { search, turn: self.has_turns.then(|| now + share), workload, clock },
        ))
    }
}

#[cfg(test)]
mod tests {
    use planwright_scripted::FakeClock;

    use super::*;

    fn waiting(at: usize, default_ms: f64, weight: f64) -> Waiting {
        Waiting { at, default_ms, weight, was_deferred: false }
    }

    fn schedule(seconds: u64, first_weight: f64) -> Schedule {
        let all = [waiting(0, 10.0, first_weight), waiting(1, 2000.0, 1.0), waiting(2, 100.0, 1.0)];
        let clock = FakeClock::start();
        Schedule::new(all.into(), clock.now() + Duration::from_secs(seconds), clock)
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
    fn with_turns_a_slow_statement_leaves_time_for_the_quick_ones() {
        let (mut schedule, left) = (schedule(30, 1.0).with_turns(true), Duration::from_secs(30));
        let slowest = schedule.waiting[0];
        assert_eq!(schedule.share(&slowest, left).as_secs(), 22);
    }

    #[test]
    fn a_statement_is_deferred_once() {
        let mut schedule = schedule(100, 1.0);
        let (first, _) = schedule.next().unwrap();
        assert!(schedule.defer(first));
        assert!(!schedule.defer(Waiting { was_deferred: true, ..first }));
        assert_eq!(order(schedule), [2, 0, 1]);
    }

    #[test]
    fn a_slower_statement_gets_a_larger_share() {
        let hour = Duration::from_secs(3600);
        let share = |default_ms| schedule(3600, 1.0).share(&waiting(0, default_ms, 1.0), hour);
        assert!(share(2000.0) > 50 * share(10.0) && share(2000.0) < hour);
    }
}
