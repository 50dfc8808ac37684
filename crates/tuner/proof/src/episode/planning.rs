//! Opens a fix, and turns it into a plan that uses no more workers than the default. Nothing is run.

use planwright_base::problem::Problem;
use planwright_model::backend::{BackendError, Variant};
use planwright_model::fix::Fix;
use planwright_plan::action::PlanAction;
use planwright_plan::graph::JoinGraph;
use planwright_plan::settings::Knob;
use planwright_plan::tree::Plan;
use planwright_store::Event;

use super::{DEFAULT, Episode, Planned, TrialId};
use crate::options::ms;
use crate::workers::steers_workers;
use crate::{TuneError, rejection};

const PLANNING_GRACE_MS: f64 = 100.0;

impl Episode<'_, '_> {
    /// `None` if the action is invalid, cannot be planned, or asks for more than the user allows.
    /// The journal has the reason.
    pub fn propose(
        &mut self,
        proposer: &str,
        action: &PlanAction,
    ) -> Result<Option<Planned>, TuneError> {
        Ok(self.propose_fix(proposer, Fix::steering(self.statement, action.clone()))?.ok())
    }

    /// A fix is also declined if its own text is not safe, or cannot stand for the statement's.
    pub fn propose_fix(
        &mut self,
        proposer: &str,
        fix: Fix,
    ) -> Result<Result<Planned, Problem>, TuneError> {
        let planned = rejection(self.plan(fix.clone()))?;
        self.record_if_declined(proposer, &fix.action, &planned)?;
        Ok(planned)
    }

    /// For a proposer that is scored on its mistakes. Planning can stall once, as when a server
    /// loads its compiler, so a slow refusal gets a second try.
    pub fn propose_patiently(
        &mut self,
        proposer: &str,
        action: &PlanAction,
    ) -> Result<Result<Planned, Problem>, TuneError> {
        let start = self.options.clock.now();
        let fix = Fix::steering(self.statement, action.clone());
        let planned = rejection(self.plan(fix.clone()))?;
        if planned.is_err() && ms(self.options.clock.since(start)) > PLANNING_GRACE_MS {
            return self.propose_fix(proposer, fix);
        }
        self.record_if_declined(proposer, action, &planned)?;
        Ok(planned)
    }

    /// Makes this the trial's action, if it is another way to the same plan, as quick to plan, and
    /// spares the guarded values.
    pub fn restate(&mut self, trial: TrialId, action: &PlanAction) -> Result<bool, TuneError> {
        let fix = Fix { action: action.clone(), ..self.trials[trial].planned.fix.clone() };
        let Ok(new) = rejection(self.plan(fix))? else { return Ok(false) };
        let best_ms = self.best_ms();
        let old = &self.trials[trial].planned;
        let serves = new.action() == action
            && new.plan.fingerprint() == old.plan.fingerprint()
            && !old.plans_sooner_than(&new, best_ms)
            && self.spares_guarded(&new.variant)?;
        if serves {
            let old = &mut self.trials[trial].planned;
            (old.fix, old.variant) = (new.fix, new.variant);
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
        Ok(self.journal.record(Event::Declined {
            text: self.own_text,
            proposer,
            action,
            problem,
        })?)
    }

    /// Has the backend check the fix's text. Gives its join graph.
    ///
    /// A rule can know that an order is total where the backend cannot tell it from the new text.
    pub(super) fn open(&mut self, fix: &Fix, is_by_rule: bool) -> Result<JoinGraph, BackendError> {
        let own = self.analysis();
        if fix.sql == self.statement.sql {
            return Ok(own.graph.clone());
        }
        let (parameter_types, may_vary) = (own.parameter_types.clone(), own.rows_may_vary());
        let cause = match self.session.open(fix) {
            Ok(new) if new.parameter_types != parameter_types => {
                "the text takes other parameters than the statement"
            }
            Ok(new) if !may_vary && (new.volatile || (new.rows_may_vary() && !is_by_rule)) => {
                "the text's rows may vary from run to run, and the statement's cannot"
            }
            Err(BackendError::Refused(problem)) => return Err(problem.into()),
            opened => return Ok(opened?.graph.clone()),
        };
        decline(cause, "offer another text")
    }

    /// Adds the settings that keep the fix from using more workers or compilation than the default.
    /// A fix that is declined gives [`BackendError::Rejected`].
    fn plan(&mut self, mut fix: Fix) -> Result<Planned, BackendError> {
        let default = &self.trials[DEFAULT].planned.plan;
        let (max_workers, default_has_jit) = (default.workers(), default.jit);
        let is_about_workers = steers_workers(&fix.action, default);
        let graph = self.open(&fix, false)?;
        loop {
            let (variant, plan) = self.explain(&fix, &graph)?;
            if plan.workers() < max_workers && is_about_workers && !self.options.allow_parallel {
                let cause = "the action takes parallel workers away from the default";
                return decline(cause, "leave the workers, or pass --allow-parallel");
            } else if plan.workers() > max_workers && !self.options.allow_parallel {
                if fix.action.turns(Knob::MaxWorkers) {
                    let cause = "the plan uses more parallel workers than the default";
                    return decline(cause, "ask for fewer, or pass --allow-parallel");
                }
                fix.action = fix.action.with(Knob::MaxWorkers, f64::from(max_workers));
            } else if plan.jit && !default_has_jit && !fix.action.turns(Knob::Jit) {
                // A hint's penalty inflates the cost, which sets off a compilation of no use.
                fix.action = fix.action.with(Knob::Jit, false);
            } else {
                return Ok(Planned { fix, rewrite: None, variant, plan });
            }
        }
    }

    pub(crate) fn explain(
        &mut self,
        fix: &Fix,
        graph: &JoinGraph,
    ) -> Result<(Variant, Plan), BackendError> {
        let variant =
            self.session.steer(fix, graph, self.sample())?.with_generic(self.case.generic);
        // A plan that takes longer to make than the best takes to run is of no use.
        let limit = self.limit(self.best_ms() + PLANNING_GRACE_MS + 2.0 * self.printing_ms);
        match self.session.explain_within(&variant, self.sample(), limit)? {
            Some(plan) => Ok((variant, plan)),
            None => {
                decline("planning takes longer than the best plan", "ask for a narrower search")
            }
        }
    }
}

fn decline<T>(cause: &str, next: &str) -> Result<T, BackendError> {
    Err(Problem::new(cause, next).into())
}
