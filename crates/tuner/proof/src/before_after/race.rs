//! Races the two texts on each sample.

use std::time::{Duration, Instant};

use planwright_base::problem::Warning;
use planwright_measure::{
    Arm, Contest, Footprint, Rules, Run, Verification, race, verify, waive_verification, warm,
};
use planwright_model::backend::{BackendError, Session};
use planwright_model::statement::Sample;
use planwright_store::Load;

use super::{Judged, Rows, Status, Texts};
use crate::options::ms;
use crate::plans::footprint;
use crate::proof::{LONG_RACE, PAIRS_FOR_A_VERDICT, PATIENCE};
use crate::{Options, Stage, Watcher, caveats, load};

/// A sample on which AFTER times out gets no race. Warns if the machine was busy.
pub(super) fn race_all(
    session: &mut dyn Session,
    texts: &Texts,
    samples: &mut [Judged],
    options: Options,
    watcher: &mut dyn Watcher,
) -> Result<Option<Warning>, BackendError> {
    let (timeout, min_pairs, mut loads) = (options.timeout, options.min_pairs, Vec::new());
    for (judged, sample) in samples.iter_mut().zip(texts.samples()) {
        let mut contest = SampleContest {
            session,
            texts,
            sample,
            rows: &judged.rows,
            watcher,
            loads: &mut loads,
            expected_ms: [f64::INFINITY; 2],
            runs: 0,
            start: Instant::now(),
        };
        if !contest.time_once()? {
            continue;
        }
        let verified = match verify(&mut contest)? {
            Verification::Same(verified) => verified,
            Verification::Different(Status::Different) => continue,
            Verification::Different(_) => waive_verification(&mut contest),
        };
        let rules = Rules { timeout, patience: PATIENCE, min_pairs };
        judged.race = Some(race(warm(verified)?, rules, &mut options.rng())?);
    }
    let load = load::typical(&loads).filter(Load::is_busy);
    Ok(load.map(|load| caveats::under_load(load, "run it again at a quiet hour")))
}

struct SampleContest<'a> {
    session: &'a mut dyn Session,
    texts: &'a Texts,
    sample: &'a Sample,
    rows: &'a Rows,
    watcher: &'a mut dyn Watcher,
    loads: &'a mut Vec<Load>,
    expected_ms: [f64; 2],
    runs: usize,
    start: Instant,
}

impl SampleContest<'_> {
    /// Learns what to expect of each arm that has not timed out. False if AFTER does.
    fn time_once(&mut self) -> Result<bool, BackendError> {
        let arms = match self.rows {
            Rows::TimedOut(Arm::Candidate) => &[][..],
            Rows::TimedOut(Arm::Baseline) => &[Arm::Candidate],
            _ => &Arm::BOTH,
        };
        for &arm in arms {
            let run = self.time(arm, self.texts.timeout)?;
            self.expected_ms[arm.index()] = if run.cut_off { f64::INFINITY } else { run.ms };
        }
        Ok(self.expected_ms(Arm::Candidate).is_finite())
    }

    fn time(&mut self, arm: Arm, limit: Duration) -> Result<Run, BackendError> {
        let time = self.session.time(&self.texts.variants[arm.index()], self.sample, limit);
        let time = time.map_err(|error| self.texts.placed(arm, error))?;
        Ok(Run { ms: ms(time.unwrap_or(limit)), cut_off: time.is_none() })
    }
}

impl Contest for SampleContest<'_> {
    type Error = BackendError;
    type Difference = Status;

    /// All samples were compared before the first race.
    fn compare(&mut self) -> Result<Option<Status>, BackendError> {
        Ok(Some(self.rows.status()).filter(|&status| status != Status::Same))
    }

    fn expected_ms(&self, arm: Arm) -> f64 {
        self.expected_ms[arm.index()]
    }

    fn warm_up(&mut self, arm: Arm) -> Result<Option<Footprint>, BackendError> {
        let variant = &self.texts.variants[arm.index()];
        let observed = self.session.observe(variant, self.sample, self.texts.timeout);
        Ok(footprint(observed.map_err(|error| self.texts.placed(arm, error))?))
    }

    fn run(&mut self, arm: Arm, limit: Duration) -> Result<Run, BackendError> {
        self.watcher.stage(&self.texts.statements[1], Stage::Racing { pairs: self.runs / 2 });
        if self.runs.is_multiple_of(2) {
            self.loads.push(load::now(self.session)?);
        }
        self.runs += 1;
        self.time(arm, limit)
    }

    fn out_of_time(&self) -> bool {
        self.start.elapsed() > LONG_RACE && self.runs / 2 >= PAIRS_FOR_A_VERDICT
    }
}
