//! Proves the best plan for the statement's own text, or says why there is none.

use planwright_measure::TIE;
use planwright_model::backend::Environment;
use planwright_proof::TuneError;
use planwright_proof::episode::{DEFAULT, Episode, Trial, TrialId};
use planwright_proof::options::MIN_DIFFERENCE_MS;
use planwright_proof::proof::{Proof, prove};
use planwright_store::{Entry, TrialResult};

use crate::fixes::Loss;
use crate::search::SearchResult;

/// The winner's time, if it is worth a proof.
pub(crate) fn winner_ms(episode: &Episode, found: &SearchResult) -> Option<f64> {
    let ms = episode.trials()[found.winner].result.ms()?;
    let saves = found.winner != DEFAULT && episode.default_ms() - ms >= MIN_DIFFERENCE_MS;
    (saves && found.reason.is_none()).then_some(ms)
}

pub(crate) fn without_winner(episode: &Episode, found: &SearchResult) -> Loss {
    let is_late = found.is_spent && episode.plans() < episode.options.budget;
    if is_late && found.reason.is_none() {
        return Loss::Unsearched;
    }
    Loss::Kept(found.reason.clone().unwrap_or_else(|| match episode.trials().len() - 1 {
        _ if needs_other_workers(episode) => {
            format!("a faster plan {}", Proof::NeedsOtherWorkers.words())
        }
        0 if found.is_spent => "--budget left no room for another plan".to_owned(),
        0 => "no other plan looked worth a run".to_owned(),
        _ if has_long_shots(episode) && best_saving_ms(episode) == 0.0 => {
            "no other plan showed a gain".to_owned()
        }
        others => no_gain(others, best_saving_ms(episode)),
    }))
}

/// Whether a plan was cut off before the default's time.
fn has_long_shots(episode: &Episode) -> bool {
    let is_early = |it: &Trial| matches!(it.result, TrialResult::CutOffAtMs(ms) if TIE * ms < episode.default_ms());
    episode.trials().iter().any(is_early)
}

/// By the times of the search, which the report draws under these words.
fn best_saving_ms(episode: &Episode) -> f64 {
    let mut times = episode.trials().iter().map(|trial| trial.result.ms());
    let default_ms = times.next().flatten().unwrap_or(episode.default_ms());
    times.flatten().map(|ms| default_ms - ms).fold(0.0, f64::max)
}

fn no_gain(others: usize, saving_ms: f64) -> String {
    let best = match others {
        1 => "the one other plan".to_owned(),
        _ => format!("the best of {others} other plans"),
    };
    match saving_ms {
        ..=0.0 if others == 1 => format!("{best} was no faster"),
        ..=0.0 => format!("none of {others} other plans was faster"),
        ..MIN_DIFFERENCE_MS => format!("{best} saved under {MIN_DIFFERENCE_MS} ms"),
        _ => format!("{best} was too close to the default to tell them apart"),
    }
}

pub(crate) fn prove_winner(
    episode: &mut Episode,
    winner: TrialId,
    environment: &Environment,
) -> Result<Result<Entry, Loss>, TuneError> {
    let winner = episode.as_advice(winner)?;
    Ok(Err(match prove(episode, winner)? {
        Proof::Won(win) => return Ok(Ok(win.entry(episode, winner, environment.clone())?)),
        Proof::Different(difference) => {
            Loss::Differs(format!("a faster plan returned {difference}"))
        }
        Proof::NotFaster(_) if episode.deadlines.time_left().is_zero() => {
            return Err(TuneError::OutOfTime);
        }
        lost => Loss::Kept(format!("the best plan {}", lost.words())),
    }))
}

/// The search hands a winner that does harm to the proof, so any other barred plan drops workers.
fn needs_other_workers(episode: &Episode) -> bool {
    let barred = episode.trials().iter().filter(|trial| trial.is_barred);
    barred.filter_map(|trial| trial.result.ms()).any(|ms| TIE * ms < episode.default_ms())
}

#[cfg(test)]
mod tests {
    use super::no_gain;

    #[test]
    fn a_plan_that_ran_faster_is_never_called_no_faster() {
        assert_eq!(no_gain(2, 0.0), "none of 2 other plans was faster");
        assert_eq!(no_gain(1, 0.0), "the one other plan was no faster");
        assert_eq!(no_gain(2, 0.04), "the best of 2 other plans saved under 0.1 ms");
        assert!(no_gain(1, 0.8).starts_with("the one other plan was too close"));
    }
}
