//! Lets several searches share one episode: its default, its budget and its journal.

use std::mem::{replace, swap};
use std::time::Instant;

use planwright_store::Load;

use super::harm::Guarded;
use super::{DEFAULT, Episode, Trial, TrialId};

/// Trials that have a leader of their own, so that a quick rewrite does not cut off every steering.
pub struct Lane {
    trials: Vec<Trial>,
    best: TrialId,
    guarded: Vec<Guarded>,
    loads: Vec<Load>,
}

/// For one part of a search.
#[derive(Clone, Copy)]
pub struct Limits {
    /// Further plans to run.
    pub plans: usize,
    pub until: Instant,
    /// For one run of a plan.
    pub ceiling_ms: f64,
}

impl Episode<'_, '_> {
    /// It has only the default.
    pub fn new_lane(&self) -> Lane {
        let trials = vec![self.trials[DEFAULT].clone()];
        Lane { trials, best: DEFAULT, guarded: Vec::new(), loads: Vec::new() }
    }

    /// To `work`, the lane's trials are the only ones.
    pub fn in_lane<T>(&mut self, lane: &mut Lane, work: impl FnOnce(&mut Self) -> T) -> T {
        self.swap_lane(lane);
        let result = work(self);
        self.swap_lane(lane);
        result
    }

    fn swap_lane(&mut self, lane: &mut Lane) {
        swap(&mut self.trials, &mut lane.trials);
        swap(&mut self.best, &mut lane.best);
        swap(&mut self.guarded, &mut lane.guarded);
        swap(&mut self.loads, &mut lane.loads);
    }

    /// The budget and the workload's deadline still hold.
    pub fn within<T>(&mut self, limits: Limits, work: impl FnOnce(&mut Self) -> T) -> T {
        let plans = self.plans.saturating_add(limits.plans).min(self.options.budget);
        let before = (
            replace(&mut self.options.budget, plans),
            replace(&mut self.deadlines.search, limits.until.min(self.deadlines.workload)),
            replace(&mut self.ceiling_ms, limits.ceiling_ms),
        );
        let result = work(self);
        (self.options.budget, self.deadlines.search, self.ceiling_ms) = before;
        result
    }

    /// No run of `work` takes longer than this, or than it may already.
    pub fn with_ceiling<T>(&mut self, ms: f64, work: impl FnOnce(&mut Self) -> T) -> T {
        let (until, ceiling_ms) = (self.deadlines.search, self.ceiling_ms.min(ms));
        self.within(Limits { plans: usize::MAX, until, ceiling_ms }, work)
    }

    pub fn plans_left(&self) -> usize {
        self.options.budget.saturating_sub(self.plans)
    }
}
