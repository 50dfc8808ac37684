//! An episode for training: nothing is proven or stored, and no plan's time depends on another's.

use planwright_measure::median;
use planwright_model::backend::Backend;
use planwright_model::statement::Statement;
use planwright_proof::episode::{Unwatched, alone};
use planwright_proof::options::{from_ms, ms};
use planwright_proof::{Options, TuneError, rejection};
use rand::Rng;

use super::{DrivenEpisode, PlanId};
use crate::cost::MIN_MS;
use crate::search::WorkloadState;

/// A plan is cut off at this multiple of the default's time, plus a little for the clock.
const CUT_OFF: f64 = 3.0;
const CLOCK_MS: f64 = 20.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Speedup {
    /// A run that was cut off counts as its limit.
    pub ratio: f64,
    pub timed_out: bool,
}

/// Checks the statement, measures its default plan, and hands the episode to `work`.
pub fn training_episode<T>(
    backend: &mut dyn Backend,
    statement: &Statement,
    options: Options,
    work: impl FnOnce(&mut DrivenEpisode) -> T,
) -> Result<T, TuneError> {
    alone(backend, statement, options, &mut Unwatched, |episode| {
        let state = &mut WorkloadState::default();
        work(&mut DrivenEpisode { episode, state, locked: None, searched: None, has_leader: false })
    })
}

impl DrivenEpisode<'_, '_, '_> {
    /// The median over fresh pairs of runs, each in random order. The runs that a driver chose by
    /// would flatter its choice.
    pub fn time_against_default(
        &mut self,
        plan: PlanId,
        pairs: usize,
    ) -> Result<Speedup, TuneError> {
        let limit = from_ms(CUT_OFF * self.default_ms() + CLOCK_MS);
        let limit = limit.min(self.episode.options.timeout);
        let variants =
            [PlanId::DEFAULT, plan].map(|it| self.episode.trials()[it.0].planned.variant().clone());
        let (sample, mut ratios, mut cut_offs) = (self.episode.sample(), Vec::new(), 0);
        let mut rng = self.episode.options.rng();
        // Once most pairs are cut off, the rest cannot change the median.
        while ratios.len() < pairs && 2 * cut_offs <= pairs {
            let mut times = [None; 2];
            for arm in if rng.random() { [0, 1] } else { [1, 0] } {
                let time = self.episode.session.time(&variants[arm], sample, limit);
                times[arm] = rejection(time)?.ok().flatten();
            }
            cut_offs += usize::from(times[1].is_none());
            let [default_ms, plan_ms] = times.map(|time| ms(time.unwrap_or(limit)).max(MIN_MS));
            ratios.push(default_ms / plan_ms);
        }
        Ok(Speedup { ratio: median(ratios).unwrap_or(1.0), timed_out: 2 * cut_offs > pairs })
    }
}
