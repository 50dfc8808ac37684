//! What an episode does for a proposer outside the search.

use std::time::Instant;

use planwright_plan::action::PlanAction;
use planwright_plan::problem::Problem;
use planwright_store::Event;

use super::{DEFAULT, Episode, PLANNING_GRACE_MS, Planned};
use crate::TuneError;
use crate::options::ms;

impl Episode<'_, '_> {
    /// As [`Episode::propose`], but the proposer learns why an action was declined.
    pub fn propose_and_tell(
        &mut self,
        proposer: &str,
        action: &PlanAction,
    ) -> Result<Result<Planned, Problem>, TuneError> {
        let start = Instant::now();
        let mut planned = self.plan_within_means(action)?;
        // Planning can stall once, as when a server loads its compiler. That is not the proposer's mistake.
        if planned.is_err() && ms(start.elapsed()) > PLANNING_GRACE_MS {
            planned = self.plan_within_means(action)?;
        }
        if let Err(problem) = &planned {
            let (proposer, action, problem) =
                (proposer.to_owned(), action.clone(), problem.clone());
            self.journal.record(Event::Declined { proposer, action, problem })?;
        }
        Ok(planned)
    }

    /// The next plan is timed beside the default, as if no other had run.
    pub fn forget_leader(&mut self) {
        self.best = DEFAULT;
    }
}
