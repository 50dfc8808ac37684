//! Proves the search's winner against the default, on fresh runs: verify, warm, race.

use std::time::{Duration, Instant};

use planwright_measure::{
    Arm, Contest, Footprint, Race, Rules, Run, TIE, Verdict, Verification, Verified, race, verify,
    waive_verification, warm,
};
use planwright_plan::backend::Variant;
use planwright_plan::statement::Sample;
use planwright_store::Event;

use crate::TuneError;
use crate::compare::{Comparison, Overrun, compare};
use crate::episode::{DEFAULT, Episode, TrialId};
use crate::journal::Stage;
use crate::options::ms;

const PATIENCE: Duration = Duration::from_secs(3);
/// A race that has the pairs for a verdict, but none yet, ends after this long.
const LONG_RACE: Duration = Duration::from_secs(60);
const PAIRS_FOR_A_VERDICT: usize = 8;

pub(crate) enum Proof {
    /// Faster on the episode's sample, and no slower on any other.
    Won {
        race: Race,
        /// `None` if the default timed out before it gave them, on any sample.
        rows: Option<u64>,
    },
    NotFaster(Race),
    Harms {
        sample: usize,
        race: Race,
    },
    /// What the winner returned instead of the default's rows.
    Different(String),
}

pub(crate) fn prove(episode: &mut Episode, winner: TrialId) -> Result<Proof, TuneError> {
    let searched = episode.sample;
    let (race, mut rows) = match run_race(episode, winner, searched)? {
        Ok((race, _)) if race.verdict != Verdict::Faster => return Ok(Proof::NotFaster(race)),
        Ok(raced) => raced,
        Err(difference) => return Ok(Proof::Different(difference)),
    };
    for sample in (0..episode.statement.samples.len()).filter(|&sample| sample != searched) {
        match run_race(episode, winner, sample)? {
            Ok((race, _)) if race.pairs.len() < PAIRS_FOR_A_VERDICT => {
                return Err(TuneError::OutOfTime);
            }
            // The bound is 0 if the winner was cut off, which shows nothing about its time.
            Ok((race, _)) if race.estimate.speedup * TIE < 1.0 || race.estimate.at_least == 0.0 => {
                return Ok(Proof::Harms { sample, race });
            }
            Ok((_, more_rows)) => rows = rows.zip(more_rows).map(|(rows, more)| rows + more),
            Err(difference) => return Ok(Proof::Different(difference)),
        }
    }
    Ok(Proof::Won { race, rows })
}

/// How the default's rows differ between two of its own runs, if they do.
pub(crate) fn differs_from_itself(episode: &mut Episode) -> Result<Option<String>, TuneError> {
    let sample = episode.sample;
    Ok(match Duel::new(episode, DEFAULT, sample).compare()? {
        Some(Mismatch::Rows(difference)) => Some(difference),
        _ => None,
    })
}

/// The race and the number of rows, or else how the rows differ.
fn run_race(
    episode: &mut Episode,
    winner: TrialId,
    sample: usize,
) -> Result<Result<(Race, Option<u64>), String>, TuneError> {
    let rules = Rules { timeout: episode.options.timeout, patience: PATIENCE };
    let mut duel = Duel::new(episode, winner, sample);
    let run = |verified: Verified<Duel>| race(warm(verified)?, rules, &mut rand::rng());
    let race = match verify(&mut duel)? {
        Verification::Same(verified) => run(verified)?,
        Verification::Different(Mismatch::Rows(difference)) => return Ok(Err(difference)),
        Verification::Different(Mismatch::TimedOut) => run(waive_verification(&mut duel))?,
    };
    let rows = duel.rows;
    episode.journal.record(Event::Raced { sample, race: race.clone() })?;
    Ok(Ok((race, rows)))
}

enum Mismatch {
    Rows(String),
    /// Only for a statement whose rows cannot depend on the plan.
    TimedOut,
}

/// The default and one candidate, on one sample.
struct Duel<'e, 'a, 'j> {
    episode: &'e mut Episode<'a, 'j>,
    variants: [Variant; 2],
    expected_ms: [f64; 2],
    sample: usize,
    rows: Option<u64>,
    runs: usize,
    first_run: Option<Instant>,
}

impl<'e, 'a, 'j> Duel<'e, 'a, 'j> {
    fn new(episode: &'e mut Episode<'a, 'j>, candidate: TrialId, sample: usize) -> Self {
        let variants =
            [DEFAULT, candidate].map(|trial| episode.trials()[trial].planned.variant().clone());
        let default_ms = episode.default_ms[sample];
        let tried_ms = episode.trials()[candidate].result.ms().filter(|_| sample == episode.sample);
        let baseline_ms =
            if episode.default_timed_out(sample) { f64::INFINITY } else { default_ms };
        let expected_ms = [baseline_ms, tried_ms.unwrap_or(default_ms)];
        Duel { episode, variants, expected_ms, sample, rows: None, runs: 0, first_run: None }
    }

    fn values(&self) -> &'a Sample {
        &self.episode.statement.samples[self.sample]
    }

    fn limit(&self) -> Duration {
        self.episode.options.timeout.min(self.episode.deadlines.time_left())
    }
}

impl Contest for Duel<'_, '_, '_> {
    type Error = TuneError;
    type Difference = Mismatch;

    fn compare(&mut self) -> Result<Option<Mismatch>, TuneError> {
        if self.episode.default_timed_out(self.sample) {
            return Ok(Some(Mismatch::TimedOut));
        }
        self.episode.journal.stage(Stage::Verifying);
        let (values, limit) = (self.values(), self.limit());
        let compared = compare(self.episode.session, self.variants.each_ref(), values, limit)?;
        let when = "while its rows were being compared";
        let Comparison { rows, difference } = match compared {
            Ok(comparison) => comparison,
            Err(Overrun::Later) => return Err(self.episode.timed_out(when)),
            Err(Overrun::Baseline) => {
                self.episode.go_on_without_rows(when)?;
                return Ok(Some(Mismatch::TimedOut));
            }
        };
        self.rows = Some(rows);
        let event = Event::Compared { sample: self.sample, rows, difference: difference.clone() };
        self.episode.journal.record(event)?;
        Ok(difference.map(Mismatch::Rows))
    }

    fn expected_ms(&self, arm: Arm) -> f64 {
        self.expected_ms[arm.index()]
    }

    fn rehearse(&mut self, arm: Arm) -> Result<Option<Footprint>, TuneError> {
        let (values, limit) = (self.values(), self.limit());
        let plan = self.episode.session.observe(&self.variants[arm.index()], values, limit)?;
        Ok(plan.and_then(|plan| {
            let buffers = plan.buffers?;
            Some(Footprint { hits: buffers.hits, reads: buffers.reads, shape: plan.fingerprint() })
        }))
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
