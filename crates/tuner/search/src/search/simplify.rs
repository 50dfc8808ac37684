//! Takes hints out of the winner where they change its plan, but not its time.

use planwright_measure::TIE;
use planwright_model::proposer::Proposer;
use planwright_plan::action::PlanAction;
use planwright_proof::TuneError;
use planwright_proof::episode::{DEFAULT, TrialId};

use super::Search;
use super::minimize::{minimize, with_less};
use super::pool::Offer;

// The values are guesses.

/// The runs for this, and the time for them together.
const MAX_RUNS: f64 = 4.0;
const MAX_MS: f64 = 1500.0;
/// A plan that the model expects to be slower by more than this factor is not run.
const MAX_EXPECTED_SLOWDOWN: f64 = 1.5;

impl Search<'_, '_, '_, '_> {
    /// The plan with the fewest of the winner's hints that is as fast. Its action is minimal.
    pub(super) fn simplest(&mut self, mut winner: TrialId) -> Result<TrialId, TuneError> {
        let Some(winner_ms) = self.episode.trials()[winner].result.ms() else { return Ok(winner) };
        let mut runs_left = MAX_RUNS.min(MAX_MS / winner_ms) as usize;
        'shortened: loop {
            let action = self.episode.trials()[winner].planned.action().clone();
            for shorter in with_less(&action).into_iter().filter(|it| it.hints() < action.hints()) {
                let Some(trial) = self.try_shorter(&shorter, winner_ms, &mut runs_left)? else {
                    continue;
                };
                let is_as_fast = |(id, ms)| id == trial && ms <= TIE * winner_ms;
                if ![DEFAULT, winner].contains(&trial)
                    && self.episode.contenders().any(is_as_fast)
                    && self.episode.restate(trial, &shorter)?
                {
                    minimize(self.episode, trial, self.pool.of_trial(trial).actions())?;
                    winner = trial;
                    continue 'shortened;
                }
            }
            return Ok(winner);
        }
    }

    /// The trial that has the action's plan, if it has run or is worth a run.
    fn try_shorter(
        &mut self,
        action: &PlanAction,
        winner_ms: f64,
        runs_left: &mut usize,
    ) -> Result<Option<TrialId>, TuneError> {
        if action.hints() == 0 || self.episode.is_spent() {
            return Ok(None);
        }
        let offer = Offer { proposer: Proposer::Edit, action: action.clone() };
        let reached = self.pool.offer(self.episode, &mut self.counts, offer)?;
        let Some(at) = reached.or_else(|| self.pool.reached_by(action)) else { return Ok(None) };
        let candidate = &self.pool.candidates[at];
        let expected = self.pool.model(self.episode, self.prices).predict(candidate.priced());
        let is_hopeless = expected.mean.exp() > MAX_EXPECTED_SLOWDOWN * winner_ms;
        if candidate.trial.is_some() || is_hopeless || *runs_left == 0 {
            return Ok(candidate.trial);
        }
        *runs_left -= 1;
        self.run(at)
    }
}
