//! Keeps what a counted run showed of a trial's plan, so that no further run is made for that.

use planwright_plan::tree::Plan;
use planwright_store::Event;

use super::{Episode, TrialId};
use crate::TuneError;

impl Episode<'_, '_> {
    /// `plan` is from a run in the episode's case. It is dropped if it is another plan, or tells no more.
    pub fn keep_observed(&mut self, trial: TrialId, plan: &Plan) -> Result<(), TuneError> {
        let (known, fingerprint) = (&self.trials[trial].planned.plan, plan.fingerprint());
        let detail = |plan: &Plan| (plan.root.observed.is_some(), plan.is_timed());
        if detail(plan) <= detail(known) || fingerprint != known.fingerprint() {
            return Ok(());
        }
        let planning_ms = known.planning_ms.min(plan.planning_ms);
        let (text, name) = (self.text_of(trial), self.journal.save_plan(plan)?);
        self.journal.record(Event::Observed { text, fingerprint, plan: name })?;
        self.trials[trial].planned.plan = Plan { planning_ms, ..plan.clone() };
        Ok(())
    }
}
