//! What the user allows a run to spend.

use std::time::{Duration, Instant};

use planwright_measure::calibration::min_pairs;
use planwright_model::backend::Environment;
use planwright_model::clock::Clock;
use planwright_model::fix::Kinds;
use planwright_model::proposer::Proposer;
use planwright_store::{Entry, Lock, Outcome, ValueCheck};
use rand::SeedableRng;
use rand::rngs::StdRng;

/// A smaller saving or loss is lost in the round trip.
pub const MIN_DIFFERENCE_MS: f64 = 0.1;

#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// Distinct plans to run for each statement, the default included.
    pub budget: usize,
    /// For the whole workload.
    pub time: Duration,
    /// For one execution.
    pub timeout: Duration,
    /// Whether a plan may use more or fewer parallel workers than the default does.
    pub allow_parallel: bool,
    /// Whether to lock a winner although the default timed out before it gave its rows.
    pub lock_unverified: bool,
    /// The pairs before a race's first verdict.
    pub min_pairs: usize,
    /// Left out, to measure what it adds.
    pub without: Option<Proposer>,
    /// Rewrites are sought only where the backend knows what a statement's names mean.
    pub fixes: Kinds,
    pub clock: &'static dyn Clock,
    /// Fixes the order of a race's runs, which is otherwise new each time.
    pub seed: Option<u64>,
}

impl Options {
    pub fn rng(&self) -> StdRng {
        self.seed.map_or_else(StdRng::from_os_rng, StdRng::seed_from_u64)
    }

    /// With the pairs that the lock's calibration of this server calls for.
    pub fn calibrated(self, lock: &Lock, environment: &Environment) -> Options {
        let wanted =
            lock.calibration(environment).map_or(0, |it| min_pairs(it.mean_noop_error_rate));
        Options { min_pairs: self.min_pairs.max(wanted), ..self }
    }

    /// The outcome's steering, if it belongs in the lock.
    pub fn lockable<'a>(&self, outcome: &'a Outcome) -> Option<&'a Entry> {
        outcome.entry.as_deref().filter(|entry| self.locks(entry))
    }

    /// Its steering and its rewrite, as far as they belong in the lock.
    pub fn lockable_fixes<'a>(&self, outcome: &'a Outcome) -> Vec<&'a Entry> {
        outcome.fixes().into_iter().filter(|entry| self.locks(entry)).collect()
    }

    fn locks(&self, entry: &Entry) -> bool {
        (entry.is_verified() || self.lock_unverified)
            && entry.evidence.other_parameters != ValueCheck::Harmed
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Deadlines {
    pub search: Instant,
    /// The end of the statement's share, if its proofs are to aim at that. They may pass it.
    pub turn: Option<Instant>,
    pub workload: Instant,
    pub clock: &'static dyn Clock,
}

impl Deadlines {
    pub fn time_left(&self) -> Duration {
        self.clock.until(self.workload)
    }

    pub fn turn_left(&self) -> Option<Duration> {
        self.turn.map(|end| self.clock.until(end))
    }
}

pub fn ms(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}

pub fn from_ms(ms: f64) -> Duration {
    Duration::from_secs_f64(ms / 1000.0)
}
