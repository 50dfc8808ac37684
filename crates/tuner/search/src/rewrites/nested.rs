//! Searches the plans of the best rewrites, each as a statement of its own.

use itertools::Itertools;
use planwright_measure::TIE;
use planwright_plan::action::PlanAction;
use planwright_proof::TuneError;
use planwright_proof::episode::{DEFAULT, Episode, Limits, TrialId};

use super::{CLEARLY_FASTER, PROPOSER};
use crate::search::{WorkloadState, search};
use crate::turn::TurnTime;

// The values are guesses.

/// The rewrites that get a plan search: this many, within this factor of the best time.
const MAX_NESTED: usize = 2;
const NESTED_WITHIN: f64 = 1.5;
/// Of equally fast texts, the one with fewer steps wins. Each must gain this much.
const STEP_GAIN: f64 = 1.03;

/// Trials in the rewrites' lane that count for more than their time.
pub(super) struct Contenders {
    /// The lock's text.
    pub locked: Option<TrialId>,
    /// One that was expected to gain much. If nothing gains, its plan alone may be at fault.
    pub disappointment: Option<TrialId>,
}

impl Contenders {
    /// No more plans run once the episode has `last_plan`.
    pub fn steer(
        &self,
        episode: &mut Episode,
        state: &mut WorkloadState,
        locked: Option<&PlanAction>,
        last_plan: usize,
    ) -> Result<(), TuneError> {
        let disappointment = self.disappointment.filter(|_| episode.best() == DEFAULT);
        let best = self.ranked(episode).into_iter().take(MAX_NESTED);
        for trial in disappointment.into_iter().chain(best).unique() {
            let close_ms = NESTED_WITHIN * episode.best_ms();
            let run_ms = episode.trials()[trial].result.ms().unwrap_or(close_ms);
            // One plan is kept back, for the winner's run beside the other rewrites.
            let plans = last_plan.saturating_sub(episode.plans() + 1);
            let until = TurnTime::for_nested(episode, run_ms);
            let Some(until) = until.filter(|_| run_ms <= close_ms && plans > 0) else { continue };
            let locked = locked.filter(|it| it.hints() > 0 && self.is_locked(episode, trial));
            let limits = Limits { plans, until, ceiling_ms: f64::INFINITY };
            let action = episode.within(limits, |episode| {
                episode.nested(trial, |nested| {
                    let winner = search(nested, state, locked)?.winner;
                    Ok(nested.trials()[winner].planned.action().clone())
                })
            })?;
            if let Some(action) = action.filter(|it| it.hints() > 0) {
                run_steered(episode, trial, action)?;
            }
        }
        Ok(())
    }

    fn is_locked(&self, episode: &Episode, trial: TrialId) -> bool {
        let rewrite = |trial: TrialId| episode.trials()[trial].planned.rewrite();
        self.locked.is_some_and(|locked| rewrite(locked) == rewrite(trial))
    }

    /// The trials that ended, the best first. A lock should not change for nothing.
    pub fn ranked(&self, episode: &Episode) -> Vec<TrialId> {
        let burdened = episode.contenders().filter_map(|(trial, ms)| {
            let steps = episode.trials()[trial].planned.rewrite()?.steps.len();
            let bonus = if self.is_locked(episode, trial) { TIE } else { 1.0 };
            Some((trial, ms * STEP_GAIN.powi(steps as i32) / bonus))
        });
        burdened.sorted_by(|a, b| a.1.total_cmp(&b.1)).map(|it| it.0).collect()
    }
}

/// Bars the new trial unless it is clearly faster than the text is without steering.
fn run_steered(episode: &mut Episode, bare: TrialId, action: PlanAction) -> Result<(), TuneError> {
    let Some(rewrite) = episode.trials()[bare].planned.rewrite().cloned() else { return Ok(()) };
    let Ok(planned) = episode.propose_rewrite(&rewrite, action)? else { return Ok(()) };
    let limits = Limits { plans: 1, until: episode.deadlines.workload, ceiling_ms: f64::INFINITY };
    let steered = episode.within(limits, |episode| episode.run(PROPOSER, planned))?;
    let ms = |trial: TrialId| episode.trials()[trial].result.ms().unwrap_or(f64::INFINITY);
    let weighed = |it: TrialId| episode.variant(it, false).weighed_ms(ms(it), episode.default_ms());
    if let Some(needless) =
        steered.filter(|&it| it != bare && CLEARLY_FASTER * weighed(it) > ms(bare))
    {
        episode.bar(needless);
    }
    Ok(())
}
