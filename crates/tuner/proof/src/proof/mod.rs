//! Proves the search's winner against the default, on fresh runs: verify, warm, race.

mod contest;
mod pace;

use std::collections::BTreeSet;

use itertools::Itertools;
use planwright_measure::{Race, TIE, Verdict};

use self::contest::{CaseContest, Mismatch};
pub(crate) use self::contest::{LONG_RACE, PAIRS_FOR_A_VERDICT};
pub(crate) use self::pace::PATIENCE;
pub use self::pace::expected_time;
use crate::TuneError;
use crate::episode::{Case, DEFAULT, Episode, TrialId};
use crate::evidence::{CaseResult, Overall, Win};
use crate::probing::{Harm, Probed};

pub enum Proof {
    /// Faster over the samples together, and no slower in any case or on any probe.
    Won(Win),
    NotFaster(Race),
    /// Faster in the episode's case, but by too little to show over all samples.
    Diluted(Overall),
    /// Not clearly faster for a client that has just connected.
    NeedsWarmConnection,
    /// The gain may come from another number of parallel workers alone.
    NeedsOtherWorkers,
    /// How it harms a sample or a probe, in words.
    Harms(String),
    /// What the winner returned instead of the default's rows.
    Different(String),
}

pub fn prove(episode: &mut Episode, winner: TrialId) -> Result<Proof, TuneError> {
    let (searched, candidate) = (episode.case, episode.variant(winner, false));
    let arms = episode.arms(&candidate, searched.generic)?;
    let (race, mut rows) = match CaseContest::new(episode, winner, arms, searched).race()? {
        Ok(raced) => raced,
        Err(difference) => return Ok(Proof::Different(difference)),
    };
    // Before the verdict, so that a locked plan that no longer wins is still found harmful.
    let (gap, mut needs_workers) = match episode.probe(&candidate)? {
        Probed::Unharmed => (None, false),
        Probed::NotJudged(gap) => (Some(gap), false),
        Probed::Harmed(harmed) => match &harmed.harm {
            Harm::Workers => (None, true),
            Harm::Rows(rows) => {
                return Ok(Proof::Different(format!("{rows} with {}", harmed.what)));
            }
            Harm::Slower(_) | Harm::Fails => return Ok(Proof::Harms(harmed.to_string())),
        },
    };
    if race.verdict != Verdict::Faster {
        return Ok(Proof::NotFaster(race));
    }
    needs_workers |= episode.rests_on_workers(&candidate, searched)?;
    let mut results = vec![CaseResult::of(episode, searched, Some(race))];
    let mut uncompared = BTreeSet::from_iter(rows.is_none().then_some(searched.sample));
    let prepared = episode.arms(&candidate, true)?;
    let kinds = [Some(false), episode.turns_generic.map(|_| true)].into_iter().flatten();
    let cases = kinds.cartesian_product(0..episode.statement.samples.len());
    for case in cases.map(|(generic, sample)| Case { sample, generic }).filter(|&it| it != searched)
    {
        // With these samples neither arm comes to use a generic plan, but with others they may.
        let is_unused = case.generic && prepared.iter().all(|arm| !arm.generic);
        let arms = match case.generic && !is_unused {
            true => prepared.clone(),
            false => [DEFAULT, winner].map(|trial| episode.variant(trial, case.generic)),
        };
        if episode.is_unchanged(&arms, episode.values(case))? {
            results.push(CaseResult::of(episode, case, None));
            continue;
        }
        let mut contest = CaseContest::new(episode, winner, arms, case);
        if is_unused && !contest.has_usable_baseline()? {
            continue;
        }
        match contest.race()? {
            Ok((race, _)) if race.pairs.len() < PAIRS_FOR_A_VERDICT => {
                return Err(TuneError::OutOfTime);
            }
            // The bound is 0 if the winner was cut off, which shows nothing about its time.
            Ok((race, _)) if race.estimate.speedup * TIE < 1.0 || race.estimate.at_least == 0.0 => {
                let slowdown = 1.0 / race.estimate.speedup;
                let by =
                    if slowdown > TIE { format!("is {slowdown:.2}x") } else { "may be".into() };
                return Ok(Proof::Harms(format!("{by} slower on {case}")));
            }
            Ok((race, more_rows)) => {
                needs_workers |= !is_unused && episode.rests_on_workers(&candidate, case)?;
                uncompared.extend(more_rows.is_none().then_some(case.sample));
                rows = rows.zip(more_rows).map(|(rows, more)| rows + more);
                results.push(CaseResult::of(episode, case, Some(race)));
            }
            Err(difference) => return Ok(Proof::Different(difference)),
        }
    }
    let mut win = Win { results, rows, uncompared, gap };
    if needs_workers {
        return Ok(Proof::NeedsOtherWorkers);
    } else if win.overall().at_least <= TIE {
        return Ok(Proof::Diluted(win.overall()));
    }
    // No connection is new by the time that it gets a generic plan.
    for result in win.results.iter_mut().filter(|result| !searched.generic && !result.case.generic)
    {
        if let Some(race) = result.race.as_ref().filter(|race| race.verdict == Verdict::Faster) {
            let arms = episode.arms(&candidate, false)?;
            result.on_new_connections =
                CaseContest::new(episode, winner, arms, result.case).race_cold(race)?;
        }
    }
    Ok(if win.overall().at_least > TIE { Proof::Won(win) } else { Proof::NeedsWarmConnection })
}

/// How the default's rows differ between two of its own runs, if they do.
pub fn differs_from_itself(episode: &mut Episode) -> Result<Option<String>, TuneError> {
    let case = episode.case;
    let arms = [DEFAULT; 2].map(|trial| episode.variant(trial, case.generic));
    Ok(match CaseContest::new(episode, DEFAULT, arms, case).mismatch()? {
        Some(Mismatch::Rows(difference)) => Some(difference),
        _ => None,
    })
}

impl Proof {
    /// What the plan did, in words that follow "the plan".
    pub fn words(&self) -> String {
        match self {
            Proof::Won(win) => format!("is {:.2}x faster", win.overall().speedup),
            Proof::NotFaster(race) => {
                let (speedup, pairs) = (race.estimate.speedup, race.pairs.len());
                let verdict = match race.verdict {
                    Verdict::Slower => "slower",
                    Verdict::Equivalent => "no faster",
                    Verdict::Faster | Verdict::Inconclusive => "not clearly faster",
                };
                format!("was {verdict} in its race: {speedup:.2}x over {pairs} pairs")
            }
            Proof::Diluted(overall) => {
                format!("is not clearly faster over all samples together: {:.2}x", overall.speedup)
            }
            Proof::NeedsWarmConnection => "is not clearly faster on a new connection".to_owned(),
            Proof::NeedsOtherWorkers => Harm::Workers.to_string(),
            Proof::Harms(harm) => harm.clone(),
            Proof::Different(difference) => format!("returned {difference}"),
        }
    }
}
