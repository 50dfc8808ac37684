//! A clock that moves only when it is told to.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use planwright_model::clock::Clock;

#[derive(Debug)]
pub struct FakeClock {
    start: Instant,
    nanoseconds: AtomicU64,
}

impl FakeClock {
    /// Leaked, since the tuner's options are `Copy`.
    pub fn start() -> &'static FakeClock {
        Box::leak(Box::new(FakeClock { start: Instant::now(), nanoseconds: AtomicU64::new(0) }))
    }

    pub fn advance(&self, by: Duration) {
        self.nanoseconds.fetch_add(by.as_nanos() as u64, Ordering::Relaxed);
    }

    pub fn elapsed(&self) -> Duration {
        Duration::from_nanos(self.nanoseconds.load(Ordering::Relaxed))
    }
}

impl Clock for FakeClock {
    fn now(&self) -> Instant {
        self.start + self.elapsed()
    }
}
