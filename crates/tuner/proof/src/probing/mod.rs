//! Tries a plan on values that no sample has. One hint steers them all, so it must slow none.

mod columns;
mod limits;
mod literals;
mod pairing;

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::time::Instant;

use planwright_model::backend::{Probes, Session, Variant};
use planwright_model::statement::{Sample, Statement};

pub use self::literals::judge_literals;
pub use self::pairing::{Finding, Harm, Pairing};
use crate::options::{from_ms, ms};
use crate::{Options, TuneError, rejection};

/// The time that may be spent: this many runs of the default, and at least `min_ms`.
struct TimeBudget {
    runs: f64,
    min_ms: f64,
}

impl TimeBudget {
    fn ms(&self, run_ms: f64) -> f64 {
        (self.runs * run_ms).max(self.min_ms)
    }
}

/// The default runs to its end only here, so this is the dear part of a probe.
const FOR_ROWS: TimeBudget = TimeBudget { runs: 5.0, min_ms: 3000.0 };
/// Steering cannot change the rows, but another text can, so a probe counts only if they were compared.
const FOR_ROWS_OF_ANOTHER_TEXT: TimeBudget = TimeBudget { runs: 50.0, min_ms: 20_000.0 };

/// What is varied.
pub struct Scope {
    /// Earlier parameters keep their values.
    first: usize,
    /// A row limit is tried at these multiples.
    limit_factors: &'static [u64],
    time: TimeBudget,
    /// For comparing the rows of two plans for one text.
    for_rows: TimeBudget,
    pub compares_rows: bool,
}

impl Scope {
    pub const PARAMETERS: Scope = Scope {
        first: 0,
        limit_factors: &[10, 100],
        time: TimeBudget { runs: 200.0, min_ms: 60_000.0 },
        for_rows: FOR_ROWS,
        compares_rows: true,
    };
    pub const TIMES_ALONE: Scope = Scope { compares_rows: false, ..Scope::PARAMETERS };
}

#[derive(Debug, Clone)]
pub enum Probed {
    Unharmed,
    NotJudged(Gap),
    Harmed(Box<HarmedValues>),
}

/// Why some values were not judged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gap {
    /// For this parameter, where 0 is `$1`.
    NoValues(usize),
    Timeout,
    /// Another text was no slower, but the default took too long to give the rows that it must match.
    RowsNotCompared,
    OutOfTime,
}

/// Values that a plan harms.
#[derive(Debug, Clone)]
pub struct HarmedValues {
    pub values: Sample,
    /// Whether each arm ran as a generic plan.
    pub generic: [bool; 2],
    /// Words for the values, which quote none of them.
    pub what: String,
    pub harm: Harm,
}

impl fmt::Display for HarmedValues {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} with {}", self.harm, self.what)
    }
}

pub struct Prober<'a> {
    pub session: &'a mut dyn Session,
    pub statement: &'a Statement,
    /// The default and the candidate, in each way that a client may get them.
    pub arms: Vec<[Variant; 2]>,
    /// What the default takes on a sample.
    pub expected_ms: f64,
    pub options: Options,
    pub end: Instant,
}

impl Prober<'_> {
    /// Each probe changes some values of `sample`. The first harm ends it.
    pub fn probe(self, sample: &Sample, scope: &Scope) -> Result<Probed, TuneError> {
        let Prober { session, statement, arms, expected_ms, options, end } = self;
        let mut varied = scope.first..sample.len();
        if varied.is_empty() {
            return Ok(Probed::Unharmed);
        }
        let Probes { mut probes, inert, unread } =
            match rejection(session.probes(sample, scope.first))? {
                Ok(Some(probes)) => probes,
                Ok(None) => columns::probes(session, &statement.sql)?,
                Err(_) => Probes::default(),
            };
        probes.extend(limits::probes(&statement.sql, sample, scope));
        let end = end.min(options.clock.now() + from_ms(scope.time.ms(expected_ms)));
        let (mut judged, mut gap): (HashSet<usize>, _) = (inert.into_iter().collect(), None);
        // The proof races the samples.
        let mut tried: HashMap<Sample, Finding> =
            statement.samples.iter().map(|it| (it.clone(), Finding::Unharmed)).collect();
        let gives_rows = scope.compares_rows && expected_ms < ms(options.timeout);
        let is_same_text = arms.iter().all(|[one, other]| one.has_text_of(other));
        let for_rows = if is_same_text { &scope.for_rows } else { &FOR_ROWS_OF_ANOTHER_TEXT };
        let mut rows_ms = if gives_rows { for_rows.ms(expected_ms) } else { 0.0 };
        let mut other_workers = None;
        for probe in probes {
            let mut values = sample.clone();
            probe.values.iter().for_each(|(at, value)| values[*at].clone_from(value));
            let is_new = !tried.contains_key(&values);
            for arms in arms.iter().filter(|_| is_new) {
                if options.clock.now() >= end {
                    return Ok(other_workers.unwrap_or(Probed::NotJudged(Gap::OutOfTime)));
                }
                let pairing = Pairing { session, arms, values: &values, expected_ms, options, end };
                let finding = pairing.judge(&mut rows_ms)?;
                if let Finding::Harmed(harm) = finding.clone() {
                    let (generic, what) =
                        (arms.each_ref().map(|it| it.generic), probe.what.clone());
                    let is_measured = harm != Harm::Workers;
                    let harmed = HarmedValues { values: values.clone(), generic, what, harm };
                    if is_measured {
                        return Ok(Probed::Harmed(Box::new(harmed)));
                    }
                    other_workers.get_or_insert(Probed::Harmed(Box::new(harmed)));
                }
                if let Finding::NotJudged(cause) = finding {
                    gap.get_or_insert(cause);
                }
                tried.insert(values.clone(), finding);
            }
            if tried.get(&values) == Some(&Finding::Unharmed) {
                judged.extend(probe.values.iter().filter(|it| it.1.is_some()).map(|it| it.0));
            }
        }
        let unjudged = varied.find(|it| !judged.contains(it) || unread.contains(it));
        let gap = gap.or(unjudged.map(Gap::NoValues));
        Ok(other_workers.unwrap_or(gap.map_or(Probed::Unharmed, Probed::NotJudged)))
    }
}
