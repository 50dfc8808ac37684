//! All that a driver can do with an episode.

use std::time::Duration;

use planwright_base::problem::Problem;
use planwright_model::catalog::Inspect;
use planwright_model::statement::{Sample, Statement};
use planwright_plan::action::PlanAction;
use planwright_plan::effect::unmet;
use planwright_plan::graph::JoinGraph;
use planwright_plan::tree::Plan;
use planwright_proof::episode::{DEFAULT, Episode, Planned, TrialId};
use planwright_proof::{TuneError, change};
use planwright_store::TrialResult;

use crate::search::{SearchResult, WorkloadState, search};

/// A distinct plan that an episode has run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct PlanId(pub(super) TrialId);

impl PlanId {
    pub const DEFAULT: PlanId = PlanId(DEFAULT);
}

pub enum Evaluation {
    /// `unmet` has the parts of the action that the plan does not follow.
    Ran {
        plan: PlanId,
        unmet: Vec<String>,
    },
    Declined(Problem),
    /// Its run raised this error, which may quote a row.
    Failed(String),
    /// The plan is new, but the budget or the time is spent.
    Spent,
}

pub struct DrivenEpisode<'d, 'a, 'j> {
    pub(super) episode: &'d mut Episode<'a, 'j>,
    pub(super) state: &'d mut WorkloadState,
    pub(super) locked: Option<&'d PlanAction>,
    pub(super) searched: Option<SearchResult>,
    /// Whether plans are cut off beside the best so far, rather than beside the default.
    pub(super) has_leader: bool,
}

impl DrivenEpisode<'_, '_, '_> {
    pub fn statement(&self) -> &Statement {
        self.episode.statement
    }

    /// The values on which plans are compared.
    pub fn sample(&self) -> &Sample {
        self.episode.sample()
    }

    pub fn graph(&self) -> &JoinGraph {
        &self.episode.analysis().graph
    }

    pub fn inspect(&mut self) -> &mut dyn Inspect {
        self.episode.session
    }

    pub fn is_spent(&self) -> bool {
        self.episode.is_spent()
    }

    pub fn time_left(&self) -> Duration {
        self.episode.search_time_left()
    }

    /// The default comes first.
    pub fn plans(&self) -> impl Iterator<Item = PlanId> + use<> {
        (0..self.episode.trials().len()).map(PlanId)
    }

    pub fn plan(&self, plan: PlanId) -> &Plan {
        self.episode.trials()[plan.0].planned.plan()
    }

    pub fn action(&self, plan: PlanId) -> &PlanAction {
        self.episode.trials()[plan.0].planned.action()
    }

    pub fn result(&self, plan: PlanId) -> &TrialResult {
        &self.episode.trials()[plan.0].result
    }

    /// Its time, or where it was cut off.
    pub fn least_ms(&self, plan: PlanId) -> f64 {
        match self.result(plan) {
            TrialResult::Ms(ms) | TrialResult::CutOffAtMs(ms) => *ms,
            TrialResult::Error(_) => f64::INFINITY,
        }
    }

    pub fn default_ms(&self) -> f64 {
        self.least_ms(PlanId::DEFAULT)
    }

    /// What the plan does differently from the default, in words.
    pub fn change(&self, plan: PlanId) -> String {
        let (before, after) = (self.plan(PlanId::DEFAULT), self.plan(plan));
        change::describe(self.graph(), before, after, self.action(plan))
    }

    /// Has [`DrivenEpisode::plan`] give each node's rows, if the plan is known to finish.
    pub fn count_rows(&mut self, plan: PlanId) -> Result<(), TuneError> {
        if self.result(plan).ms().is_some() {
            self.episode.observe(plan.0)?;
        }
        Ok(())
    }

    /// Runs nothing.
    pub fn gives(
        &mut self,
        proposer: &str,
        action: &PlanAction,
        plan: PlanId,
    ) -> Result<bool, TuneError> {
        let planned = self.episode.propose(proposer, action)?;
        Ok(planned.is_some_and(|it| it.plan().fingerprint() == self.plan(plan).fingerprint()))
    }

    /// A plan that has run is not run again.
    pub fn evaluate(
        &mut self,
        proposer: &str,
        action: &PlanAction,
    ) -> Result<Evaluation, TuneError> {
        let planned = match self.episode.propose_patiently(proposer, action)? {
            Ok(planned) => planned,
            Err(problem) => return Ok(Evaluation::Declined(problem)),
        };
        let unmet = unmet(action, self.graph(), planned.plan());
        if self.repeats_default(&planned) {
            return Ok(Evaluation::Ran { plan: PlanId::DEFAULT, unmet });
        }
        let trial = self.episode.run(proposer, planned)?;
        if !self.has_leader {
            self.episode.forget_leader();
        }
        let Some(plan) = trial.map(PlanId) else { return Ok(Evaluation::Spent) };
        Ok(match self.result(plan) {
            TrialResult::Error(cause) => Evaluation::Failed(cause.clone()),
            _ => Evaluation::Ran { plan, unmet },
        })
    }

    /// The episode would take it for any action that reached that plan with less planning, and
    /// credit it with that one's gain.
    fn repeats_default(&self, planned: &Planned) -> bool {
        let default = &self.episode.trials()[DEFAULT].planned;
        let is_as_written = planned.action().hints() == 0 && !self.statement().has_hint();
        planned.plan().fingerprint() == default.plan().fingerprint()
            && (is_as_written || !planned.plans_sooner_than(default, self.episode.best_ms()))
    }

    /// Lets the built-in search go on from the plans so far, leaving `spare` plans of the budget.
    pub fn search(&mut self, spare: usize) -> Result<PlanId, TuneError> {
        let budget = self.episode.options.budget;
        // The lock's plan runs first, and must run even if the driver has spent the budget.
        let least = self.episode.plans() + usize::from(self.locked.is_some());
        self.episode.options.budget = budget.saturating_sub(spare).max(least);
        let found = search(self.episode, self.state, self.locked);
        self.episode.options.budget = budget;
        Ok(PlanId(self.searched.insert(found?).winner))
    }
}
