//! The time by which the tuner decides, so that a test can supply its own.

use std::fmt::Debug;
use std::time::{Duration, Instant};

pub trait Clock: Debug + Sync {
    fn now(&self) -> Instant;

    fn since(&self, start: Instant) -> Duration {
        self.now().saturating_duration_since(start)
    }

    /// Zero once `end` has passed.
    fn until(&self, end: Instant) -> Duration {
        end.saturating_duration_since(self.now())
    }
}

#[derive(Debug)]
pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Instant {
        Instant::now()
    }
}
