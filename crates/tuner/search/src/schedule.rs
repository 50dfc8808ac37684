//! Orders a workload's statements by the saving that each second of tuning is expected to bring, and
//! shares the time among them.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

use planwright_model::clock::Clock;
use planwright_proof::options::{Deadlines, from_ms, ms};

// The values are guesses.

/// A search and its proof take about this many runs of the default, and this much beside.
const RUNS_NEEDED: f64 = 50.0;
const FIXED_MS: f64 = 1000.0;
/// Of a statement's time, the share for its search. The proof takes what it needs.
const SEARCH_SHARE: f64 = 0.5;
/// The share of the time that goes by calls. The rest ignores them, so that a rare statement gets some.
const CALLS_SHARE: f64 = 0.5;
/// So that a first fix comes soon, this many promising statements that need at most this long go
/// before any that needs longer.
const OPENERS: usize = 3;
const OPENER_MS: f64 = 20_000.0;
/// A promising statement is expected to save this much of a call, and to waste this share of its work.
const PROMISING_MS: f64 = 1.0;
const PROMISING_SHARE: f64 = 0.4;
/// This much is kept for each statement that needs no search, up to this share of the time.
const NO_SEARCH_MS: f64 = 50.0;
const NO_SEARCH_SHARE: f64 = 0.1;

/// A statement that waits for its turn.
#[derive(Clone, Copy, Default)]
pub(crate) struct Waiting {
    /// Its place in the workload.
    pub at: usize,
    /// For all of its samples together.
    pub default_ms: f64,
    /// What a fix is expected to save of one call.
    pub saving_ms: f64,
    /// The share of its work that is wasted.
    pub waste: f64,
    /// How often the application runs it.
    pub weight: f64,
    /// Whether it is too quick to gain, or cannot run.
    pub needs_no_search: bool,
    pub was_deferred: bool,
}

impl Waiting {
    fn needed_ms(&self) -> f64 {
        if self.needs_no_search { 0.0 } else { RUNS_NEEDED * self.default_ms + FIXED_MS }
    }

    fn worth(&self) -> f64 {
        self.weight * self.needed_ms() / RUNS_NEEDED
    }

    /// The least goes first. Both figures are rounded coarsely, so that noise seldom changes the order.
    fn rank(&self) -> Option<(Reverse<i64>, i64)> {
        let (saving, cost) = (self.weight * self.saving_ms, self.needed_ms());
        let (gain, cost) = ((saving / cost).log2().floor(), (cost / FIXED_MS).log(4.0).floor());
        (!self.needs_no_search).then_some((Reverse(gain as i64), cost as i64))
    }

    fn is_opener(&self) -> bool {
        let is_promising = self.saving_ms >= PROMISING_MS && self.waste >= PROMISING_SHARE;
        is_promising && !self.needs_no_search && self.needed_ms() <= OPENER_MS
    }
}

/// Equals stay in the order that they came in.
fn in_order(mut waiting: Vec<Waiting>) -> VecDeque<Waiting> {
    waiting.sort_by_key(|it| (it.needs_no_search, it.rank()));
    let first_slow = waiting.iter().position(|it| it.needed_ms() > OPENER_MS);
    let mut rest = waiting.split_off(first_slow.unwrap_or(waiting.len()));
    let missing = OPENERS.saturating_sub(waiting.iter().filter(|it| it.is_opener()).count());
    waiting.extend(rest.extract_if(.., |it| it.is_opener()).take(missing));
    waiting.into_iter().chain(rest).collect()
}

pub(crate) struct Schedule {
    end: Instant,
    /// The rest is kept for the statements that need no search, which come last.
    searches_end: Instant,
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
    pub fn new(waiting: Vec<Waiting>, end: Instant, clock: &'static dyn Clock) -> Schedule {
        let [worth, needed_ms] =
            [Waiting::worth, Waiting::needed_ms].map(|of| waiting.iter().map(of).sum());
        let unsearched = waiting.iter().filter(|it| it.needs_no_search).count() as f64;
        let kept =
            from_ms(unsearched * NO_SEARCH_MS).min(clock.until(end).mul_f64(NO_SEARCH_SHARE));
        Schedule {
            end,
            searches_end: end - kept,
            clock,
            waiting: in_order(waiting),
            worth,
            needed_ms,
            max_need_ms: f64::INFINITY,
            has_turns: false,
        }
    }

    /// A rewrite can gain much in little time, so where those are sought, each statement gets a turn.
    /// Slow statements must then leave time for the quick ones, which come last.
    pub fn with_turns(mut self, has_turns: bool) -> Schedule {
        if has_turns {
            let searched = self.waiting.iter().filter(|it| !it.needs_no_search).count();
            self.max_need_ms = ms(self.clock.until(self.end)) / searched.max(1) as f64;
            self.needed_ms = self.waiting.iter().map(|it| self.need_ms(it)).sum();
        }
        Schedule { has_turns, ..self }
    }

    fn need_ms(&self, turn: &Waiting) -> f64 {
        turn.needed_ms().min(self.max_need_ms)
    }

    /// Sends the statement behind the others that need a search, unless it has been there or is the last.
    /// There, the quickest goes first.
    pub fn defer(&mut self, turn: Waiting) -> bool {
        let last = self.waiting.partition_point(|it| !it.needs_no_search);
        let can_wait = !turn.was_deferred && last > 0;
        if can_wait {
            self.worth += turn.worth();
            self.needed_ms += self.need_ms(&turn);
            let is_slower = |it: &Waiting| it.was_deferred && it.default_ms > turn.default_ms;
            let place = self.waiting.iter().position(is_slower).unwrap_or(last);
            self.waiting.insert(place, Waiting { was_deferred: true, ..turn });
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
        let workload = if turn.needs_no_search { self.end } else { self.searches_end };
        let left = workload.saturating_duration_since(now);
        // If the first look was wrong about it, it can have what the others left.
        let share = if turn.needs_no_search { left } else { self.share(&turn, left) };
        let search = now + share.mul_f64(SEARCH_SHARE);
        let clock = self.clock;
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

    fn waiting(at: usize, default_ms: f64, weight: f64, waste: f64) -> Waiting {
        let saving_ms = waste * default_ms;
        Waiting { at, default_ms, saving_ms, waste, weight, ..Waiting::default() }
    }

    /// Each with its time, its calls and its waste.
    fn schedule(seconds: u64, all: &[(f64, f64, f64)]) -> Schedule {
        let all = all.iter().enumerate().map(|(at, it)| waiting(at, it.0, it.1, it.2));
        let clock = FakeClock::start();
        Schedule::new(all.collect(), clock.now() + Duration::from_secs(seconds), clock)
    }

    const MIXED: [(f64, f64, f64); 3] = [(10.0, 1.0, 0.1), (2000.0, 1.0, 0.9), (100.0, 1.0, 0.3)];

    fn order(schedule: Schedule) -> Vec<usize> {
        schedule.map(|(turn, _)| turn.at).collect()
    }

    #[test]
    fn the_order_is_by_expected_saving_for_the_time_that_it_costs() {
        assert_eq!(order(schedule(1000, &MIXED)), [1, 2, 0]);
        assert_eq!(order(schedule(1000, &[(100.0, 1.0, 0.9), (10.0, 1000.0, 0.1)])), [1, 0]);
        assert_eq!(order(schedule(1000, &[(300.0, 1.0, 0.1), (50.0, 1.0, 0.9)])), [1, 0]);
    }

    #[test]
    fn noise_does_not_swap_statements_that_are_alike() {
        assert_eq!(order(schedule(1000, &[(100.0, 1.0, 0.7), (120.0, 1.0, 0.7)])), [0, 1]);
        assert_eq!(order(schedule(1000, &[(120.0, 1.0, 0.7), (100.0, 1.0, 0.7)])), [0, 1]);
    }

    #[test]
    fn a_few_quick_wins_go_before_a_statement_that_takes_minutes() {
        let (slow, quick) = ((9000.0, 100.0, 0.9), (50.0, 1.0, 0.9));
        assert_eq!(order(schedule(1800, &[slow, quick, quick, quick, quick])), [1, 2, 3, 0, 4]);
    }

    #[test]
    fn with_turns_a_slow_statement_leaves_time_for_the_quick_ones() {
        let (mut schedule, left) = (schedule(30, &MIXED).with_turns(true), Duration::from_secs(30));
        let slowest = schedule.waiting[0];
        assert_eq!(schedule.share(&slowest, left).as_secs(), 22);
    }

    #[test]
    fn a_statement_is_deferred_once() {
        let mut schedule = schedule(100, &MIXED);
        let (first, _) = schedule.next().unwrap();
        assert!(schedule.defer(first));
        assert!(!schedule.defer(Waiting { was_deferred: true, ..first }));
        let (second, _) = schedule.next().unwrap();
        assert!(schedule.defer(second));
        assert_eq!(order(schedule), [0, 2, 1]);
    }

    #[test]
    fn a_slower_statement_gets_a_larger_share() {
        let hour = Duration::from_secs(3600);
        let share = |ms| schedule(3600, &MIXED).share(&waiting(0, ms, 1.0, 0.5), hour);
        assert!(share(2000.0) > 50 * share(10.0) && share(2000.0) < hour);
    }
}
