//! The default and a candidate, side by side on one set of values.

use std::fmt;
use std::time::{Duration, Instant};

use planwright_measure::{
    Arm, Contest, Footprint, Rules, Run, TIE, Verdict, Verification, median, race, verify, warm,
};
use planwright_model::backend::{Session, Variant};
use planwright_model::statement::Sample;

use super::Gap;
use crate::compare::compare;
use crate::options::{MIN_DIFFERENCE_MS, from_ms, ms};
use crate::plans::{footprint, leaves_unchanged, plans_are_comparable};
use crate::workers::rests_on_workers;
use crate::{Options, TuneError, rejection};

const PAIRS: usize = 5;
/// After this many pairs that all show an arm ahead by `CLEAR`, there are no more.
const CLEAR_PAIRS: usize = 2;
const CLEAR: f64 = 1.3;
/// A run is cut off at a multiple of what it is held against, and this much more.
const CLOCK_MS: f64 = 5.0;
const CANDIDATE_CUT_OFF: f64 = 3.0;
const DEFAULT_CUT_OFF: f64 = 1.5;
/// While neither arm has finished, their limit starts here and grows by this factor.
const FIRST_LIMIT_MS: f64 = 200.0;
const LIMIT_GROWTH: f64 = 4.0;
/// So that the size of a slowdown can be told.
const PATIENCE: Duration = Duration::from_millis(200);

#[derive(Debug, Clone, PartialEq)]
pub enum Finding {
    Unharmed,
    /// The default takes no such values: one does not suit its type, or raises an error.
    Unsuitable,
    NotJudged(Gap),
    Harmed(Harm),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Harm {
    /// By at least this factor, if it was cut off.
    Slower(f64),
    /// Where the default raises no error.
    Fails,
    /// What it returned instead of the default's rows.
    Rows(String),
    /// It is no slower now, but that rests on another number of parallel workers.
    Workers,
}

impl fmt::Display for Harm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Harm::Slower(factor) if *factor > TIE => write!(f, "is {factor:.2}x slower"),
            Harm::Slower(_) => f.write_str("runs into the timeout"),
            Harm::Fails => f.write_str("raises an error"),
            Harm::Rows(difference) => write!(f, "returns {difference}"),
            Harm::Workers => f.write_str(
                "rests on another number of parallel workers, which needs --allow-parallel",
            ),
        }
    }
}

pub struct Pairing<'a> {
    pub session: &'a mut dyn Session,
    /// The default, and the candidate.
    pub arms: &'a [Variant; 2],
    pub values: &'a Sample,
    /// What the default takes on a sample.
    pub expected_ms: f64,
    pub options: Options,
    pub end: Instant,
}

/// What a few runs show.
enum Screening {
    Settled(Finding),
    /// The arms' times, and what they point to.
    Timed([f64; 2], Finding),
}

impl Pairing<'_> {
    /// From a few runs. That is enough to pass over a plan, but noise can make it see harm.
    pub fn screen(mut self) -> Result<Finding, TuneError> {
        let (Screening::Settled(finding) | Screening::Timed(_, finding)) = self.look()?;
        Ok(finding)
    }

    /// Also compares the rows while `rows_ms` lasts, and races the arms if the candidate seems slower.
    pub fn judge(mut self, rows_ms: &mut f64) -> Result<Finding, TuneError> {
        let (times_ms, seen) = match self.look()? {
            Screening::Settled(finding) => return Ok(finding),
            Screening::Timed(times_ms, seen) => (times_ms, seen),
        };
        let is_same_text = self.arms[0].has_text_of(&self.arms[1]);
        let mut contest = ProbeContest { pairing: self, times_ms, rows_ms, has_rows: false };
        Ok(match contest.judge(seen)? {
            Finding::Unharmed if !is_same_text && !contest.has_rows => {
                Finding::NotJudged(Gap::RowsNotCompared)
            }
            finding => finding,
        })
    }

    fn look(&mut self) -> Result<Screening, TuneError> {
        let mut plans = Vec::new();
        for (arm, failure) in
            self.arms.iter().zip([Finding::Unsuitable, Finding::Harmed(Harm::Fails)])
        {
            match rejection(self.session.explain(arm, self.values))? {
                Ok(plan) => plans.push(plan),
                Err(_) => return Ok(Screening::Settled(failure)),
            }
        }
        if plans_are_comparable(self.session, self.arms) && leaves_unchanged(&plans[0], &plans[1]) {
            return Ok(Screening::Settled(Finding::Unharmed));
        }
        let mut limit_ms = CANDIDATE_CUT_OFF * self.expected_ms + FIRST_LIMIT_MS;
        let mut pairs: Vec<[Run; 2]> = Vec::new();
        while pairs.len() < PAIRS {
            // The candidate goes first, so that a slow default need not run to its end.
            let candidate = self.run(1, limit_ms)?;
            let finished = candidate.filter(|it| !it.cut_off);
            let enough_ms = finished.map(|it| DEFAULT_CUT_OFF * it.ms + CLOCK_MS);
            let (default, candidate) =
                match (self.run(0, enough_ms.unwrap_or(limit_ms))?, candidate) {
                    (None, _) => return Ok(Screening::Settled(Finding::Unsuitable)),
                    (_, None) => return Ok(Screening::Settled(Finding::Harmed(Harm::Fails))),
                    (Some(default), Some(candidate)) => (default, candidate),
                };
            if default.cut_off && candidate.cut_off {
                if limit_ms >= ms(self.limit(f64::INFINITY)) {
                    return Ok(Screening::Settled(Finding::NotJudged(Gap::Timeout)));
                } else if self.options.clock.now() >= self.end {
                    return Ok(Screening::Settled(Finding::NotJudged(Gap::OutOfTime)));
                }
                limit_ms *= LIMIT_GROWTH;
                continue;
            }
            limit_ms = CANDIDATE_CUT_OFF * default.ms + CLOCK_MS;
            pairs.push([default, candidate]);
            let is_clear = pairs.iter().all(|[default, it]| default.ms > CLEAR * it.ms)
                || pairs.iter().all(|[default, it]| it.ms > CLEAR * CLEAR * default.ms);
            if is_clear && pairs.len() >= CLEAR_PAIRS {
                break;
            }
        }
        let middle = |of: fn(&[Run; 2]) -> f64| median(pairs.iter().map(of)).unwrap_or_default();
        let times_ms = [middle(|it| it[0].ms), middle(|it| it[1].ms)];
        let slowdown = middle(|it| it[1].ms / it[0].ms.max(f64::MIN_POSITIVE));
        let is_slower = (slowdown > TIE && times_ms[1] - times_ms[0] > MIN_DIFFERENCE_MS)
            || pairs.iter().all(|it| it[1].cut_off);
        let finding = match is_slower {
            true => Finding::Harmed(Harm::Slower(slowdown)),
            false if plans[0].workers() == plans[1].workers() => Finding::Unharmed,
            false => self.unless_workers()?,
        };
        Ok(Screening::Timed(times_ms, finding))
    }

    /// For a plan that is no slower as things are now.
    fn unless_workers(&mut self) -> Result<Finding, TuneError> {
        Ok(match rests_on_workers(self.session, self.arms, self.values, self.options)? {
            true => Finding::Harmed(Harm::Workers),
            false => Finding::Unharmed,
        })
    }

    /// `None` if it raised an error.
    fn run(&mut self, arm: usize, limit_ms: f64) -> Result<Option<Run>, TuneError> {
        let limit = self.limit(limit_ms);
        let time = rejection(self.session.time(&self.arms[arm], self.values, limit))?;
        Ok(time.ok().map(|time| Run { ms: ms(time.unwrap_or(limit)), cut_off: time.is_none() }))
    }

    fn limit(&self, wanted_ms: f64) -> Duration {
        from_ms(wanted_ms.min(ms(self.options.timeout)))
    }
}

struct ProbeContest<'a, 'r> {
    pairing: Pairing<'a>,
    times_ms: [f64; 2],
    rows_ms: &'r mut f64,
    /// Whether the rows were compared.
    has_rows: bool,
}

impl ProbeContest<'_, '_> {
    /// `seen` is what the first runs point to.
    fn judge(&mut self, seen: Finding) -> Result<Finding, TuneError> {
        let rng = &mut self.pairing.options.rng();
        let timeout = self.pairing.limit(f64::INFINITY);
        let (rules, times_ms) =
            (Rules { timeout, patience: PATIENCE, min_pairs: 0 }, self.times_ms);
        let verified = match verify(self)? {
            Verification::Same(verified) => verified,
            Verification::Different(rows) => return Ok(Finding::Harmed(Harm::Rows(rows))),
        };
        if !matches!(seen, Finding::Harmed(Harm::Slower(_))) || times_ms[1] >= ms(rules.timeout) {
            return Ok(seen);
        }
        let race = race(warm(verified)?, rules, rng)?;
        let [Some(default_ms), Some(candidate_ms)] = Arm::BOTH.map(|arm| race.median_ms(arm))
        else {
            return Ok(seen);
        };
        // A race that noise left without a verdict clears a plan only if it came out close.
        let slowdown = 1.0 / race.estimate.speedup;
        let tolerated = if race.verdict == Verdict::Slower { TIE } else { TIE * TIE };
        let is_slower = slowdown > tolerated && candidate_ms - default_ms > MIN_DIFFERENCE_MS;
        if is_slower {
            return Ok(Finding::Harmed(Harm::Slower(slowdown)));
        }
        self.pairing.unless_workers()
    }
}

impl Contest for ProbeContest<'_, '_> {
    type Error = TuneError;
    type Difference = String;

    fn compare(&mut self) -> Result<Option<String>, TuneError> {
        if *self.rows_ms < self.times_ms[0] + self.times_ms[1] {
            return Ok(None);
        }
        let clock = self.pairing.options.clock;
        let (start, limit) = (clock.now(), self.pairing.limit(*self.rows_ms));
        let Pairing { session, arms, values, .. } = &mut self.pairing;
        let compared = rejection(compare(*session, arms.each_ref(), values, limit))?;
        *self.rows_ms -= ms(clock.since(start));
        let compared = compared.ok().and_then(Result::ok);
        self.has_rows = compared.is_some();
        Ok(compared.and_then(|it| it.difference))
    }

    fn expected_ms(&self, arm: Arm) -> f64 {
        self.times_ms[arm.index()]
    }

    fn warm_up(&mut self, arm: Arm) -> Result<Option<Footprint>, TuneError> {
        let limit = self.pairing.limit(CANDIDATE_CUT_OFF * self.expected_ms(arm) + FIRST_LIMIT_MS);
        let Pairing { session, arms, values, .. } = &mut self.pairing;
        Ok(footprint(rejection(session.observe(&arms[arm.index()], values, limit))?.ok().flatten()))
    }

    fn run(&mut self, arm: Arm, limit: Duration) -> Result<Run, TuneError> {
        let run = self.pairing.run(arm.index(), ms(limit))?;
        Ok(run.unwrap_or(Run { ms: ms(limit), cut_off: true }))
    }

    fn out_of_time(&self) -> bool {
        self.pairing.options.clock.now() >= self.pairing.end
    }
}
