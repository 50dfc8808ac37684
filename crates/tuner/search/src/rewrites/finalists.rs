//! Proves the best rewrite against the statement's default, or else the next best.

use std::collections::{BTreeSet, VecDeque};

use itertools::Itertools;
use planwright_base::problem::{Warning, WarningCode};
use planwright_model::backend::Environment;
use planwright_model::rewrite::Rewrite;
use planwright_proof::TuneError;
use planwright_proof::episode::{DEFAULT, Episode, Lane, Limits, TrialId};
use planwright_proof::options::MIN_DIFFERENCE_MS;
use planwright_proof::proof::{Proof, prove};
use planwright_proof::stand_in::compare_with_steered;
use planwright_store::Entry;

use super::CLEARLY_FASTER;
use crate::fixes::Loss;
use crate::turn::{TurnTime, was_cut_short};

const MAX_PROOFS: usize = 3;

pub(crate) struct Finalists {
    lane: Lane,
    /// With their times, the best first.
    waiting: VecDeque<(TrialId, f64)>,
    /// With the samples on which the default timed out.
    winner: Option<(Entry, BTreeSet<usize>)>,
    /// Why there is no winner, if that is worth saying.
    pub loss: Option<Loss>,
    pub warnings: Vec<Warning>,
}

impl Finalists {
    /// Beside steering, it is no news that a statement has no rewrite.
    pub fn none(episode: &Episode, reason: String) -> Finalists {
        let (waiting, winner, warnings) = Default::default();
        let loss = (!episode.options.fixes.steering).then_some(Loss::Kept(reason));
        Finalists { lane: episode.new_lane(), waiting, winner, loss, warnings }
    }

    pub fn of(
        episode: &mut Episode,
        mut lane: Lane,
        ranked: Vec<TrialId>,
        limits: Limits,
    ) -> Finalists {
        let default_ms = episode.default_ms();
        let (waiting, texts) = episode.in_lane(&mut lane, |episode| {
            let trials = episode.trials();
            let timed = ranked.into_iter().filter_map(|it| Some((it, trials[it].result.ms()?)));
            let saving = timed.filter(|it| default_ms - it.1 >= MIN_DIFFERENCE_MS);
            let texts = trials.iter().filter_map(|it| Some(&it.planned.rewrite()?.sql)).unique();
            (saving.take(MAX_PROOFS).collect(), texts.count())
        });
        let none =
            Finalists::none(episode, "no rewrite changed its plan, or had room to run".into());
        let loss = match texts {
            0 => none.loss,
            _ if episode.in_lane(&mut lane, |it| was_cut_short(it, limits)) => Some(Loss::CutShort),
            1 => Some(Loss::Kept("the one rewrite was not clearly faster".to_owned())),
            _ => Some(Loss::Kept(format!("none of {texts} rewrites was clearly faster"))),
        };
        Finalists { lane, waiting, loss, ..none }
    }

    pub fn has_winner(&self) -> bool {
        self.winner.is_some()
    }

    /// Goes on with those that are `lead` times faster than the rival, until one wins.
    pub fn prove(
        &mut self,
        episode: &mut Episode,
        (rival_ms, lead): (f64, f64),
        time: &TurnTime,
        environment: &Environment,
    ) -> Result<(), TuneError> {
        while !self.has_winner()
            && let Some(&(trial, run_ms)) = self.waiting.front().filter(|it| lead * it.1 < rival_ms)
        {
            if !time.affords(episode, run_ms, rival_ms) {
                self.loss = Some(Loss::Unproven(episode.default_ms() / run_ms));
                break;
            }
            self.waiting.pop_front();
            let (rewrite, proof) = episode.in_lane(&mut self.lane, |episode| {
                let proof = prove(episode, trial).and_then(|proof| match proof {
                    Proof::Won(win) => {
                        Ok(Ok((win.entry(episode, trial, environment.clone())?, win.uncompared)))
                    }
                    lost => Ok(Err(lost)),
                });
                (episode.trials()[trial].planned.rewrite().cloned(), proof)
            });
            let words = match proof {
                Ok(Ok(winner)) => {
                    self.winner = Some(winner);
                    break;
                }
                Ok(Err(Proof::Different(difference))) => {
                    self.note_difference(episode, rewrite.as_ref(), &difference);
                    continue;
                }
                _ if episode.deadlines.time_left().is_zero() => return Err(TuneError::OutOfTime),
                // The others are slower still, and each race is a chance of a false verdict.
                Ok(Err(lost @ (Proof::NotFaster(_) | Proof::Diluted(_)))) => {
                    self.waiting.clear();
                    lost.words()
                }
                Ok(Err(lost)) => lost.words(),
                Err(error) => format!("was not proven: {}", error.of_statement()?.cause),
            };
            self.loss = Some(Loss::Kept(format!("the best rewrite {words}")));
        }
        Ok(())
    }

    /// Once steering is done. `rival_ms` is the time of the proven steering, or else the default's.
    pub fn finish(
        &mut self,
        episode: &mut Episode,
        rival_ms: f64,
        time: &TurnTime,
        environment: &Environment,
    ) -> Result<(), TuneError> {
        self.prove(episode, (rival_ms, CLEARLY_FASTER), time, environment)?;
        if let Some((entry, uncompared)) = &mut self.winner
            && episode.best() != DEFAULT
            && let Some(difference) =
                compare_with_steered(episode, episode.best(), entry, uncompared)?
        {
            let rewrite = self.winner.take().and_then(|(entry, _)| entry.rewrite);
            self.note_difference(episode, rewrite.as_ref(), &difference);
        }
        Ok(())
    }

    /// Steering is cheaper to live with, so a rewrite must be clearly faster than that.
    pub fn winner_beside(&mut self, steering: Option<&Entry>) -> Option<Entry> {
        let (winner, _) = self.winner.take()?;
        steering.is_none_or(|it| winner.advantage_over(it) > CLEARLY_FASTER).then_some(winner)
    }

    fn note_difference(&mut self, episode: &Episode, rewrite: Option<&Rewrite>, difference: &str) {
        if episode.analysis().rows_may_vary() {
            self.loss = Some(Loss::Differs(format!("a faster rewrite returned {difference}")));
            return;
        }
        let rules = rewrite.iter().flat_map(|it| &it.steps).map(|it| &it.rule).unique().join(", ");
        let message = format!(
            "a rewrite by {rules} returned {difference}, and was dropped; that is a bug in \
             planwright, so please report it with the statement and its tables' definitions"
        );
        self.warnings.push(Warning::new(WarningCode::RewriteDiffers, message));
        self.loss = Some(Loss::Kept(format!("the best rewrite returned {difference}")));
    }
}
