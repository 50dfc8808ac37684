//! Lets something other than the search propose: a model, an MCP client, a teacher.
//!
//! A driver names plans that the episode has run, and nothing else of its own counts. The proof
//! that follows is the search's.

mod handle;
mod training;

use itertools::Itertools;
use planwright_base::problem::Warning;
use planwright_base::short_hash;
use planwright_measure::TIE;
use planwright_model::proposer::Proposer;
use planwright_plan::action::PlanAction;
use planwright_proof::TuneError;
use planwright_proof::episode::{DEFAULT, Episode, TrialId};

pub use self::handle::{DrivenEpisode, Evaluation, PlanId};
pub use self::training::{Speedup, training_episode};
use crate::search::{SearchResult, WorkloadState, search};

pub trait Driver {
    /// A run folder's results are reused only under the same identity.
    fn identity(&self) -> String;

    /// Called once a statement is found safe and its default plan is measured.
    fn drive(&mut self, episode: &mut DrivenEpisode) -> Result<Choice, TuneError>;
}

#[derive(Default)]
pub struct Choice {
    /// Only the fastest that harms no value is raced, so that a statement has one chance of a false verdict.
    pub plans: Vec<PlanId>,
    /// Why there is none but the default.
    pub reason: Option<String>,
    pub warnings: Vec<Warning>,
}

/// Who proposes for a workload.
pub(crate) struct Proposers<'d> {
    pub state: WorkloadState,
    driver: Option<&'d mut dyn Driver>,
}

impl<'d> Proposers<'d> {
    pub fn new(driver: Option<&'d mut dyn Driver>) -> Proposers<'d> {
        Proposers { state: WorkloadState::default(), driver }
    }

    pub fn has_driver(&self) -> bool {
        self.driver.is_some()
    }

    /// Keeps one driver's results apart from another's, and from the search's.
    pub fn own_tasks(&self, tasks: Vec<String>) -> Vec<String> {
        let Some(identity) = self.driver.as_ref().map(|it| it.identity()) else { return tasks };
        tasks.iter().map(|task| short_hash([task, &identity])).collect()
    }

    pub fn find(
        &mut self,
        episode: &mut Episode,
        locked: Option<&PlanAction>,
    ) -> Result<SearchResult, TuneError> {
        let Some(driver) = &mut self.driver else {
            return search(episode, &mut self.state, locked);
        };
        let state = &mut self.state;
        let mut driven = DrivenEpisode { episode, state, locked, searched: None, has_leader: true };
        let Choice { plans, reason, warnings } = driver.drive(&mut driven)?;
        let by_time = |a: &PlanId, b: &PlanId| driven.least_ms(*a).total_cmp(&driven.least_ms(*b));
        let plans = plans.into_iter().sorted_by(by_time).collect_vec();
        let chosen = first_harmless(&mut driven, &plans)?;
        let is_faster = driven.least_ms(chosen) < driven.default_ms();
        let searched = driven.searched.take();
        let has_searched = searched.is_some();
        let mut found = SearchResult { winner: DEFAULT, warnings, ..searched.unwrap_or_default() };
        match locked.filter(|_| !has_searched) {
            _ if chosen == PlanId::DEFAULT => found.reason = reason,
            _ if !is_faster => found.reason = Some("the chosen plan was no faster".to_owned()),
            Some(locked) => found.winner = unless_locked_serves(episode, chosen.0, locked)?,
            None => found.winner = chosen.0,
        }
        Ok(found)
    }
}

/// Or else the first of all, so that its proof can say what it harms.
fn first_harmless(driven: &mut DrivenEpisode, plans: &[PlanId]) -> Result<PlanId, TuneError> {
    for &plan in plans.iter().filter(|_| plans.len() > 1) {
        let is_open = driven.least_ms(plan) < driven.default_ms();
        let episode = &mut *driven.episode;
        let variant = episode.variant(plan.0, false);
        if is_open && !episode.trials()[plan.0].is_barred && !episode.does_harm(&variant)? {
            return Ok(plan);
        }
    }
    Ok(plans.first().copied().unwrap_or(PlanId::DEFAULT))
}

/// A driver must not replace the lock's plan with a worse one, so that gets a run beyond the budget.
fn unless_locked_serves(
    episode: &mut Episode,
    chosen: TrialId,
    locked: &PlanAction,
) -> Result<TrialId, TuneError> {
    episode.options.budget = episode.plans() + 1;
    episode.deadlines.search = episode.deadlines.workload;
    let proposer = Proposer::Locked.name();
    let Some(planned) = episode.propose(proposer, locked)? else { return Ok(chosen) };
    let trial = episode.run(proposer, planned)?.filter(|&trial| trial != DEFAULT);
    let ms = |trial: TrialId| episode.trials()[trial].result.ms().unwrap_or(f64::INFINITY);
    let is_as_good =
        |&trial: &TrialId| !episode.trials()[trial].is_barred && ms(trial) < TIE * ms(chosen);
    match trial.filter(is_as_good) {
        Some(trial) if !episode.does_harm(&episode.variant(trial, false))? => Ok(trial),
        _ => Ok(chosen),
    }
}
