//! Proves the search's winner against the default, on fresh runs: verify, warm, race.

use std::time::{Duration, Instant};

use itertools::Itertools;
use planwright_measure::{
    Arm, Contest, Footprint, Race, Rules, Run, TIE, Verdict, Verification, Verified, race, verify,
    waive_verification, warm,
};
use planwright_plan::backend::Variant;
use planwright_plan::statement::Sample;
use planwright_plan::tree::Plan;
use planwright_store::Event;

use crate::compare::{Comparison, Overrun, compare};
use crate::episode::{Case, DEFAULT, Episode, TrialId, rejection};
use crate::evidence::{Heat, Overall, Win};
use crate::journal::Stage;
use crate::options::ms;
use crate::{Options, TuneError};

const PATIENCE: Duration = Duration::from_secs(2);
/// A race that has the pairs for a verdict, but none yet, ends after this long.
const LONG_RACE: Duration = Duration::from_secs(60);
const PAIRS_FOR_A_VERDICT: usize = 8;
/// A generic plan that no arm comes to use is raced only if the default's takes less than this
/// multiple of its custom plan, and this much more.
const USABLE: (f64, f64) = (3.0, 100.0);

pub(crate) enum Proof {
    /// Faster over the samples together, and no slower in any case.
    Won(Win),
    NotFaster(Race),
    /// Faster in the episode's case, but by too little to show over all samples.
    Diluted(Overall),
    Harms {
        case: Case,
        race: Race,
    },
    /// What the winner returned instead of the default's rows.
    Different(String),
}

pub(crate) fn prove(episode: &mut Episode, winner: TrialId) -> Result<Proof, TuneError> {
    let searched = episode.case;
    let (race, mut rows) = match Duel::new(episode, winner, searched).race()? {
        Ok((race, _)) if race.verdict != Verdict::Faster => return Ok(Proof::NotFaster(race)),
        Ok(raced) => raced,
        Err(difference) => return Ok(Proof::Different(difference)),
    };
    let mut heats = vec![Heat::of(episode, searched, Some(race))];
    let winner_turns =
        episode.session.turns_generic(&episode.variant(winner, false))? == Some(true);
    let kinds = [Some(false), episode.turns_generic.map(|_| true)].into_iter().flatten();
    let cases = kinds.cartesian_product(0..episode.statement.samples.len());
    for case in cases.map(|(generic, sample)| Case { sample, generic }).filter(|&it| it != searched)
    {
        let is_unused = case.generic && episode.turns_generic == Some(false);
        // The hint itself makes the server give up its custom plans, so those are what it must match.
        let replaces_custom = is_unused && winner_turns;
        if !replaces_custom && episode.is_unchanged(winner, episode.values(case), case.generic)? {
            heats.push(Heat::of(episode, case, None));
            continue;
        }
        let mut duel = Duel::new(episode, winner, case);
        duel.variants[0].generic &= !replaces_custom;
        if is_unused && !winner_turns && !duel.has_usable_baseline()? {
            continue;
        }
        match duel.race()? {
            Ok((race, _)) if race.pairs.len() < PAIRS_FOR_A_VERDICT => {
                return Err(TuneError::OutOfTime);
            }
            // The bound is 0 if the winner was cut off, which shows nothing about its time.
            Ok((race, _)) if race.estimate.speedup * TIE < 1.0 || race.estimate.at_least == 0.0 => {
                return Ok(Proof::Harms { case, race });
            }
            Ok((race, more_rows)) => {
                rows = rows.zip(more_rows).map(|(rows, more)| rows + more);
                heats.push(Heat::of(episode, case, Some(race)));
            }
            Err(difference) => return Ok(Proof::Different(difference)),
        }
    }
    let win = Win { heats, rows };
    Ok(match win.overall() {
        overall if overall.at_least > TIE => Proof::Won(win),
        overall => Proof::Diluted(overall),
    })
}

/// How the default's rows differ between two of its own runs, if they do.
pub(crate) fn differs_from_itself(episode: &mut Episode) -> Result<Option<String>, TuneError> {
    let case = episode.case;
    Ok(match Duel::new(episode, DEFAULT, case).compare()? {
        Some(Mismatch::Rows(difference)) => Some(difference),
        _ => None,
    })
}

pub(crate) fn lost(race: &Race) -> String {
    let (speedup, pairs) = (race.estimate.speedup, race.pairs.len());
    let verdict = match race.verdict {
        Verdict::Slower => "slower",
        Verdict::Equivalent => "no faster",
        Verdict::Faster | Verdict::Inconclusive => "not clearly faster",
    };
    format!("was {verdict} in its race: {speedup:.2}x over {pairs} pairs")
}

pub(crate) fn harmed(case: Case, race: &Race) -> String {
    let slowdown = 1.0 / race.estimate.speedup;
    let by = if slowdown > TIE { format!("is {slowdown:.2}x") } else { "may be".to_owned() };
    format!("{by} slower on {case}")
}

pub(crate) fn diluted(overall: Overall) -> String {
    format!("is not clearly faster over all samples together: {:.2}x", overall.speedup)
}

pub(crate) fn footprint(observed: Option<Plan>) -> Option<Footprint> {
    let (plan, buffers) = observed.and_then(|plan| plan.buffers.map(|buffers| (plan, buffers)))?;
    Some(Footprint { hits: buffers.hits, reads: buffers.reads, shape: plan.fingerprint() })
}

enum Mismatch {
    Rows(String),
    /// Only for a statement whose rows cannot depend on the plan.
    TimedOut,
}

/// The default and one candidate, in one case.
struct Duel<'e, 'a, 'j> {
    episode: &'e mut Episode<'a, 'j>,
    variants: [Variant; 2],
    expected_ms: [f64; 2],
    case: Case,
    rows: Option<u64>,
    runs: usize,
    first_run: Option<Instant>,
}

impl<'e, 'a, 'j> Duel<'e, 'a, 'j> {
    fn new(episode: &'e mut Episode<'a, 'j>, candidate: TrialId, case: Case) -> Self {
        let variants = [DEFAULT, candidate].map(|trial| episode.variant(trial, case.generic));
        let default_ms = episode.default_ms_in(case);
        let tried_ms = episode.trials()[candidate].result.ms().filter(|_| case == episode.case);
        let baseline_ms = if episode.default_timed_out(case) { f64::INFINITY } else { default_ms };
        let expected_ms = [baseline_ms, tried_ms.unwrap_or(default_ms)];
        Duel { episode, variants, expected_ms, case, rows: None, runs: 0, first_run: None }
    }

    fn has_usable_baseline(&mut self) -> Result<bool, TuneError> {
        let (values, limit) =
            (self.values(), self.episode.limit(USABLE.0 * self.expected_ms[0] + USABLE.1));
        Ok(matches!(
            rejection(self.episode.session.time(&self.variants[0], values, limit))?,
            Ok(Some(_))
        ))
    }

    /// The race and the number of rows, or else how the rows differ.
    fn race(mut self) -> Result<Result<(Race, Option<u64>), String>, TuneError> {
        let Options { timeout, least_pairs, .. } = self.episode.options;
        let rules = Rules { timeout, patience: PATIENCE, least_pairs };
        let run = |verified: Verified<Duel>| race(warm(verified)?, rules, &mut rand::rng());
        let race = match verify(&mut self)? {
            Verification::Same(verified) => run(verified)?,
            Verification::Different(Mismatch::Rows(difference)) => return Ok(Err(difference)),
            Verification::Different(Mismatch::TimedOut) => run(waive_verification(&mut self))?,
        };
        let Case { sample, generic } = self.case;
        self.episode.journal.record(Event::Raced { sample, generic, race: race.clone() })?;
        Ok(Ok((race, self.rows)))
    }

    fn values(&self) -> &'a Sample {
        self.episode.values(self.case)
    }

    fn limit(&self) -> Duration {
        self.episode.options.timeout.min(self.episode.deadlines.time_left())
    }
}

impl Contest for Duel<'_, '_, '_> {
    type Error = TuneError;
    type Difference = Mismatch;

    fn compare(&mut self) -> Result<Option<Mismatch>, TuneError> {
        if self.episode.default_timed_out(self.case) {
            return Ok(Some(Mismatch::TimedOut));
        }
        self.episode.journal.stage(Stage::Verifying);
        let (values, limit) = (self.values(), self.limit());
        let compared = compare(self.episode.session, self.variants.each_ref(), values, limit)?;
        let when = "while its rows were being compared";
        let Comparison { rows, difference, .. } = match compared {
            Ok(comparison) => comparison,
            Err(Overrun::Later) => return Err(self.episode.timed_out(when)),
            Err(Overrun::Baseline) => {
                self.episode.go_on_without_rows(when)?;
                return Ok(Some(Mismatch::TimedOut));
            }
        };
        self.rows = Some(rows);
        let Case { sample, generic } = self.case;
        let event = Event::Compared { sample, generic, rows, difference: difference.clone() };
        self.episode.journal.record(event)?;
        Ok(difference.map(Mismatch::Rows))
    }

    fn expected_ms(&self, arm: Arm) -> f64 {
        self.expected_ms[arm.index()]
    }

    fn rehearse(&mut self, arm: Arm) -> Result<Option<Footprint>, TuneError> {
        let (values, limit) = (self.values(), self.limit());
        Ok(footprint(self.episode.session.observe(&self.variants[arm.index()], values, limit)?))
    }

    fn run(&mut self, arm: Arm, limit: Duration) -> Result<Run, TuneError> {
        self.first_run.get_or_insert_with(Instant::now);
        self.episode.journal.stage(Stage::Racing { pairs: self.runs / 2 });
        self.runs += 1;
        let values = self.values();
        let time = self.episode.session.time(&self.variants[arm.index()], values, limit)?;
        Ok(Run { ms: ms(time.unwrap_or(limit)), cut_off: time.is_none() })
    }

    fn out_of_time(&self) -> bool {
        let is_long = self.first_run.is_some_and(|start| start.elapsed() > LONG_RACE);
        self.episode.deadlines.time_left().is_zero()
            || (is_long && self.runs / 2 >= PAIRS_FOR_A_VERDICT)
    }
}
