//! Where one statement's progress goes: to the run folder, and to whoever is watching.

use planwright_plan::statement::Statement;
use planwright_plan::tree::Plan;
use planwright_store::{Event, Outcome, RunFolder, StoreError};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Stage {
    Surveying,
    Checking,
    MeasuringDefault,
    Searching { plans: usize, best_speedup: f64 },
    Verifying,
    Racing { pairs: usize },
    Scoring,
}

pub trait Watcher {
    fn stage(&mut self, statement: &Statement, stage: Stage);

    /// `resumed` if the outcome is an earlier run's.
    fn finished(&mut self, outcome: &Outcome, resumed: bool);
}

pub(crate) struct Journal<'a> {
    pub statement: &'a Statement,
    pub task: &'a str,
    pub folder: &'a mut RunFolder,
    pub watcher: &'a mut dyn Watcher,
}

impl Journal<'_> {
    pub fn stage(&mut self, stage: Stage) {
        self.watcher.stage(self.statement, stage);
    }

    pub fn record(&mut self, event: Event) -> Result<(), StoreError> {
        self.folder.record(self.task, event)
    }

    pub fn save_plan(&self, plan: &Plan) -> Result<String, StoreError> {
        self.folder.save_plan(plan)
    }
}
