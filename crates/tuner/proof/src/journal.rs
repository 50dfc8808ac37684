//! Where one statement's progress goes: to the run folder, and to whoever is watching.

use planwright_base::files::FileError;
use planwright_model::statement::Statement;
use planwright_plan::tree::Plan;
use planwright_store::{Entry, Event, Outcome, RunFolder};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Stage {
    Surveying,
    Checking,
    MeasuringDefault,
    Searching {
        plans: usize,
        best_speedup: f64,
    },
    Verifying,
    Racing {
        pairs: usize,
    },
    Scoring,
    /// Once, with the first statement.
    EnteringSandbox,
    TryingChanges,
    /// Among the changes, for all statements together.
    Choosing,
}

pub trait Watcher {
    fn stage(&mut self, statement: &Statement, stage: Stage);

    /// `resumed` if the outcome is an earlier run's.
    fn finished(&mut self, outcome: &Outcome, resumed: bool);

    /// The statement, which has finished, got a fix that needs changes.
    fn proved(&mut self, _statement: &Statement, _fix: &Entry) {}

    /// For a command that does not tune: one more statement is done, with this result.
    fn passed(&mut self, _name: &str, _result: &str) {}
}

/// A run folder, or [`Nowhere`].
pub trait Records {
    fn record(&mut self, task: &str, event: Event) -> Result<(), FileError>;

    fn save_plan(&self, plan: &Plan) -> Result<String, FileError>;
}

impl Records for RunFolder {
    fn record(&mut self, task: &str, event: Event) -> Result<(), FileError> {
        RunFolder::record(self, task, event)
    }

    fn save_plan(&self, plan: &Plan) -> Result<String, FileError> {
        RunFolder::save_plan(self, plan)
    }
}

/// For an episode that is never resumed or reported on.
pub struct Nowhere;

impl Records for Nowhere {
    fn record(&mut self, _: &str, _: Event) -> Result<(), FileError> {
        Ok(())
    }

    fn save_plan(&self, plan: &Plan) -> Result<String, FileError> {
        Ok(plan.fingerprint())
    }
}

pub struct Journal<'a> {
    pub statement: &'a Statement,
    pub task: &'a str,
    pub folder: &'a mut dyn Records,
    pub watcher: &'a mut dyn Watcher,
}

impl Journal<'_> {
    pub fn stage(&mut self, stage: Stage) {
        self.watcher.stage(self.statement, stage);
    }

    pub fn record(&mut self, event: Event) -> Result<(), FileError> {
        self.folder.record(self.task, event)
    }

    pub fn save_plan(&self, plan: &Plan) -> Result<String, FileError> {
        self.folder.save_plan(plan)
    }
}
