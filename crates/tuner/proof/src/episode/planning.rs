//! Turns an action into a plan that keeps to the default's means. Nothing is run.

use planwright_base::problem::Problem;
use planwright_model::backend::Variant;
use planwright_plan::action::PlanAction;
use planwright_store::Event;

use super::{DEFAULT, Episode, Planned, TrialId, rejection};
use crate::TuneError;
use crate::options::ms;
use crate::workers::{WORKERS_SETTING, steers_workers};

const PLANNING_GRACE_MS: f64 = 100.0;

impl Episode<'_, '_> {
    /// `None` if the action is invalid, cannot be planned, or asks for more than the user allows.
    /// The journal has the reason.
    pub fn propose(
        &mut self,
        proposer: &str,
        action: &PlanAction,
    ) -> Result<Option<Planned>, TuneError> {
        let planned = self.plan_within_means(action)?;
        self.record_if_declined(proposer, action, &planned)?;
        Ok(planned.ok())
    }

    /// For a proposer that is scored on its mistakes. Planning can stall once, as when a server
    /// loads its compiler, so a slow refusal gets a second try.
    pub fn propose_patiently(
        &mut self,
        proposer: &str,
        action: &PlanAction,
    ) -> Result<Result<Planned, Problem>, TuneError> {
        let start = self.options.clock.now();
        let mut planned = self.plan_within_means(action)?;
        if planned.is_err() && ms(self.options.clock.since(start)) > PLANNING_GRACE_MS {
            planned = self.plan_within_means(action)?;
        }
        self.record_if_declined(proposer, action, &planned)?;
        Ok(planned)
    }

    /// Makes this the trial's action, if it is another way to the same plan, as quick to plan, and
    /// spares the guarded values.
    pub fn restate(&mut self, trial: TrialId, action: &PlanAction) -> Result<bool, TuneError> {
        let Ok(new) = self.plan_within_means(action)? else { return Ok(false) };
        let best_ms = self.best_ms();
        let old = &self.trials[trial].planned;
        let serves = new.action == *action
            && new.plan.fingerprint() == old.plan.fingerprint()
            && !old.plans_sooner_than(&new, best_ms)
            && self.spares_guarded(&new.variant)?;
        if serves {
            let old = &mut self.trials[trial].planned;
            (old.action, old.variant) = (new.action, new.variant);
        }
        Ok(serves)
    }

    fn record_if_declined(
        &mut self,
        proposer: &str,
        action: &PlanAction,
        planned: &Result<Planned, Problem>,
    ) -> Result<(), TuneError> {
        let Err(problem) = planned else { return Ok(()) };
        let (proposer, action, problem) = (proposer.to_owned(), action.clone(), problem.clone());
        Ok(self.journal.record(Event::Declined { proposer, action, problem })?)
    }

    /// A plan that takes longer to make than the best takes to run is of no use.
    fn explain(
        &mut self,
        action: &PlanAction,
        variant: Variant,
    ) -> Result<Result<Planned, Problem>, TuneError> {
        let limit = self.limit(self.best_ms() + PLANNING_GRACE_MS + 2.0 * self.printing_ms);
        let plan = rejection(self.session.explain_within(&variant, self.sample(), limit))?;
        let too_slow = || {
            Problem::new("planning takes longer than the best plan", "ask for a narrower search")
        };
        Ok(plan.and_then(|plan| {
            Ok(Planned { action: action.clone(), variant, plan: plan.ok_or_else(too_slow)? })
        }))
    }

    /// Plans the action, adding the settings that keep it to the default's means.
    fn plan_within_means(
        &mut self,
        action: &PlanAction,
    ) -> Result<Result<Planned, Problem>, TuneError> {
        let default = &self.trials[DEFAULT].planned.plan;
        let (most_workers, default_has_jit) = (default.workers(), default.jit);
        let is_about_workers = steers_workers(action, default);
        let mut action = action.clone();
        loop {
            let planned = match self.session.steer(&action) {
                Ok(variant) => self.explain(&action, variant.with_generic(self.case.generic))?,
                Err(problem) => Err(problem),
            };
            let Ok(Planned { plan, .. }) = &planned else { return Ok(planned) };
            let is_open = |setting: &str| !action.settings.contains_key(setting);
            if plan.workers() < most_workers && is_about_workers && !self.options.allow_parallel {
                let cause = "the action takes parallel workers away from the default";
                return Ok(Err(Problem::new(cause, "leave the workers, or pass --allow-parallel")));
            } else if plan.workers() > most_workers && !self.options.allow_parallel {
                if !is_open(WORKERS_SETTING) {
                    let cause = "the plan uses more parallel workers than the default";
                    return Ok(Err(Problem::new(cause, "ask for fewer, or pass --allow-parallel")));
                }
                action = action.with_setting(WORKERS_SETTING, f64::from(most_workers));
            } else if plan.jit && !default_has_jit && is_open("jit") {
                // A hint's penalty inflates the cost, which sets off a compilation of no use.
                action = action.with_setting("jit", false);
            } else {
                return Ok(planned);
            }
        }
    }
}
