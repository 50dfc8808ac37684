//! What the user allows a run to spend.

use std::time::{Duration, Instant};

#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// Distinct plans to run for each statement, the default included.
    pub budget: usize,
    /// For the whole workload.
    pub time: Duration,
    /// For one execution.
    pub timeout: Duration,
    /// Whether a plan may use more parallel workers than the default does.
    pub allow_parallel: bool,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Deadlines {
    pub search: Instant,
    pub workload: Instant,
}

impl Deadlines {
    /// Most statements need little time, so one may take up to three even shares. Its search gets
    /// half of that, and leaves the rest for the proof.
    pub fn share(workload: Instant, statements_left: usize) -> Deadlines {
        let now = Instant::now();
        let share = 3.0 / (statements_left.max(1) + 2) as f64;
        let search = now + workload.saturating_duration_since(now).mul_f64(share / 2.0);
        Deadlines { search, workload }
    }

    pub fn time_left(&self) -> Duration {
        self.workload.saturating_duration_since(Instant::now())
    }
}

pub(crate) fn ms(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}

pub(crate) fn from_ms(ms: f64) -> Duration {
    Duration::from_secs_f64(ms / 1000.0)
}
