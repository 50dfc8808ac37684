//! The default and one candidate, in one case.

use std::time::{Duration, Instant};

use planwright_measure::{
    Arm, Contest, Footprint, Race, Rules, Run, TIE, Verification, Warmed, median, race, verify,
    waive_verification, warm,
};
use planwright_model::backend::Variant;
use planwright_model::statement::Sample;
use planwright_store::Event;

use super::pace::Pace;
use crate::compare::{Comparison, TimedOut, compare};
use crate::episode::{Case, DEFAULT, Episode, TrialId};
use crate::options::ms;
use crate::plans::footprint;
use crate::{Stage, TuneError, load, rejection};

/// A race that has the pairs for a verdict, but none yet, ends after this long.
pub(crate) const LONG_RACE: Duration = Duration::from_secs(60);
pub(crate) const PAIRS_FOR_A_VERDICT: usize = 8;
/// Once the statement's turn is over, a race ends after these. They outweigh one disturbed run.
const SECOND_LOOK_PAIRS: usize = 13;
/// When neither arm turns generic, the generic plans are raced only if the default's is usable: it
/// takes less than this multiple of its custom plan, plus the margin.
const USABLE_FACTOR: f64 = 3.0;
const USABLE_MARGIN_MS: f64 = 100.0;
/// The runs that tell whether a new connection slows the candidate. One can clear a slow candidate.
const FIRST_RUNS: usize = 3;
/// A candidate that stays this far ahead on a new connection is beyond a machine's drift.
const FAR_AHEAD: f64 = 1.25;

pub(super) enum Mismatch {
    Rows(String),
    /// Only for a statement whose rows cannot depend on the plan.
    TimedOut,
}

pub(super) struct CaseContest<'e, 'a, 'j> {
    episode: &'e mut Episode<'a, 'j>,
    candidate: TrialId,
    variants: [Variant; 2],
    pace: Pace,
    expected_ms: [f64; 2],
    case: Case,
    /// Whether each run is the first on its connection.
    new_connections: bool,
    /// Runs of the default from an earlier race, which stand in for new ones while they last.
    earlier_defaults: Vec<Run>,
    rows: Option<u64>,
    runs: usize,
    first_run: Option<Instant>,
}

impl<'e, 'a, 'j> CaseContest<'e, 'a, 'j> {
    pub fn new(
        episode: &'e mut Episode<'a, 'j>,
        candidate: TrialId,
        variants: [Variant; 2],
        case: Case,
    ) -> Self {
        let default_ms = episode.default_ms_in(case);
        let tried_ms = episode.trials()[candidate].result.ms().filter(|_| case == episode.case);
        let baseline_ms = if episode.default_timed_out(case) { f64::INFINITY } else { default_ms };
        let expected_ms = [baseline_ms, tried_ms.unwrap_or(default_ms)];
        CaseContest {
            pace: Pace::of(&episode.deadlines),
            episode,
            candidate,
            variants,
            expected_ms,
            case,
            new_connections: false,
            earlier_defaults: Vec::new(),
            rows: None,
            runs: 0,
            first_run: None,
        }
    }

    pub fn has_usable_baseline(&mut self) -> Result<bool, TuneError> {
        let limit = self.episode.limit(USABLE_FACTOR * self.expected_ms[0] + USABLE_MARGIN_MS);
        let time = self.episode.session.time(&self.variants[0], self.values(), limit);
        Ok(matches!(rejection(time)?, Ok(Some(_))))
    }

    pub fn mismatch(mut self) -> Result<Option<Mismatch>, TuneError> {
        self.compare()
    }

    /// The race and the number of rows, or else how the rows differ.
    pub fn race(mut self) -> Result<Result<(Race, Option<u64>), String>, TuneError> {
        // The search has left its server process with memory to spare, which no client's has.
        self.episode.session.reconnect();
        let (rules, rng) = (self.rules(), &mut self.episode.options.rng());
        let keeps_rows = self.variants[0].has_text_of(&self.variants[1]) || self.is_by_rule();
        let race = match verify(&mut self)? {
            Verification::Same(verified) => race(warm(verified)?, rules, rng)?,
            Verification::Different(Mismatch::Rows(difference)) => return Ok(Err(difference)),
            // Only another plan and the rules are known to keep the rows.
            Verification::Different(Mismatch::TimedOut) if !keeps_rows => {
                return Err(self
                    .episode
                    .timed_out("before it gave the rows that a fix must match"));
            }
            Verification::Different(Mismatch::TimedOut) => {
                race(warm(waive_verification(&mut self))?, rules, rng)?
            }
        };
        let Case { sample, generic } = self.case;
        let event = Event::Raced { text: self.text(), sample, generic, race: race.clone() };
        self.episode.journal.record(event)?;
        Ok(Ok((race, self.rows)))
    }

    /// A second race, with a new connection for each run, if that slows the candidate.
    ///
    /// A new server process must fill its catalog caches, and get each page of its memory from the
    /// kernel. That weighs most on a quick plan, and on one that takes much planning.
    pub fn race_cold(mut self, earlier: &Race) -> Result<Option<Race>, TuneError> {
        let warm_ms = earlier.median_ms(Arm::Candidate).unwrap_or_default();
        if !self.episode.session.reconnect() {
            return Ok(None);
        }
        self.new_connections = true;
        let limit = self.limit();
        let (mut first_runs, mut cold_ms) = (Vec::new(), 0.0);
        for run in 1..=FIRST_RUNS {
            first_runs.push(self.time(Arm::Candidate, limit)?.ms);
            cold_ms = median(first_runs.iter().copied()).unwrap_or_default();
            let is_settled = run == FIRST_RUNS || warm_ms > self.pace.slow_arm_ms;
            if is_settled && cold_ms <= TIE * warm_ms {
                return Ok(None);
            }
        }
        // A new connection does not speed the default up, so its earlier runs favor no candidate.
        if earlier.estimate.at_least * warm_ms > FAR_AHEAD * cold_ms {
            self.earlier_defaults = earlier.pairs.iter().map(|pair| pair.baseline).collect();
        }
        let (rules, rng) = (self.rules(), &mut self.episode.options.rng());
        let race = race(Warmed::by(earlier, &mut self), rules, rng)?;
        if race.pairs.len() < PAIRS_FOR_A_VERDICT {
            return Err(TuneError::OutOfTime);
        }
        let event =
            Event::RacedAnew { text: self.text(), sample: self.case.sample, race: race.clone() };
        self.episode.journal.record(event)?;
        Ok(Some(race))
    }

    fn is_by_rule(&self) -> bool {
        self.episode.trials()[self.candidate].planned.rewrite().is_some()
    }

    fn text(&self) -> usize {
        self.episode.text_of(self.candidate)
    }

    fn time(&mut self, arm: Arm, limit: Duration) -> Result<Run, TuneError> {
        if let Some(earlier) = self.earlier_defaults.pop_if(|_| arm == Arm::Baseline) {
            return Ok(earlier);
        }
        if self.new_connections {
            self.episode.session.reconnect();
        }
        let time = self.episode.session.time(&self.variants[arm.index()], self.values(), limit)?;
        Ok(Run { ms: ms(time.unwrap_or(limit)), cut_off: time.is_none() })
    }

    fn rules(&self) -> Rules {
        self.pace.rules(self.episode.options)
    }

    fn values(&self) -> &'a Sample {
        self.episode.values(self.case)
    }

    fn limit(&self) -> Duration {
        self.episode.options.timeout.min(self.episode.deadlines.time_left())
    }
}

impl Contest for CaseContest<'_, '_, '_> {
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
            Err(TimedOut::Later) => return Err(self.episode.timed_out(when)),
            Err(TimedOut::Baseline) => {
                self.episode.go_on_without_rows(when, self.is_by_rule())?;
                return Ok(Some(Mismatch::TimedOut));
            }
        };
        self.rows = Some(rows);
        let Case { sample, generic } = self.case;
        let event = Event::Compared {
            text: self.text(),
            sample,
            generic,
            rows,
            difference: difference.clone(),
        };
        self.episode.journal.record(event)?;
        Ok(difference.map(Mismatch::Rows))
    }

    fn expected_ms(&self, arm: Arm) -> f64 {
        self.expected_ms[arm.index()]
    }

    fn slow_arm_ms(&self) -> f64 {
        self.pace.slow_arm_ms
    }

    fn warm_up(&mut self, arm: Arm) -> Result<Option<Footprint>, TuneError> {
        let (values, limit) = (self.values(), self.limit());
        let (session, variant) = (&mut *self.episode.session, &self.variants[arm.index()]);
        // The report shows where the winner's time goes.
        let (trial, plan) = match arm {
            Arm::Baseline => (DEFAULT, session.observe(variant, values, limit)?),
            Arm::Candidate => (self.candidate, session.profile(variant, values, limit)?),
        };
        if let Some(plan) = plan.as_ref().filter(|_| self.case == self.episode.case) {
            self.episode.keep_observed(trial, plan)?;
        }
        Ok(footprint(plan))
    }

    fn run(&mut self, arm: Arm, limit: Duration) -> Result<Run, TuneError> {
        self.first_run.get_or_insert(self.episode.options.clock.now());
        self.episode.journal.stage(Stage::Racing { pairs: self.runs / 2 });
        if self.runs.is_multiple_of(2) && !self.new_connections {
            self.episode.loads.push(load::now(self.episode.session)?);
        }
        self.runs += 1;
        self.time(arm, limit)
    }

    fn out_of_time(&self) -> bool {
        let clock = self.episode.options.clock;
        let is_long = self.first_run.is_some_and(|start| clock.since(start) > LONG_RACE)
            || (self.episode.deadlines.turn_left() == Some(Duration::ZERO)
                && self.runs / 2 >= self.episode.options.min_pairs.max(SECOND_LOOK_PAIRS));
        self.episode.deadlines.time_left().is_zero()
            || (is_long && self.runs / 2 >= PAIRS_FOR_A_VERDICT)
    }
}
