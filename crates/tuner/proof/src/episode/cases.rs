//! The ways in which one hint will be used: with each sample, as a custom and as a generic plan.

use std::fmt;

use planwright_model::backend::{BackendError, Variant};
use planwright_model::statement::Sample;
use planwright_model::traffic::{Sent, Traffic};

use super::{DEFAULT, Episode, TrialId};
use crate::TuneError;
use crate::options::ms;
use crate::plans::{leaves_unchanged, plans_are_comparable};

/// A generic plan is searched on only if it is this much slower, since not every client prepares.
const CLEARLY_SLOWER: f64 = 1.5;
/// A run this long is not repeated to rule out a stall.
const BEYOND_NOISE_MS: f64 = 1000.0;
const PLANNING_TRIES: usize = 3;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Case {
    pub sample: usize,
    pub generic: bool,
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let how = if self.generic { ", as a generic plan" } else { "" };
        write!(f, "sample {}{how}", self.sample + 1)
    }
}

impl<'a> Episode<'a, '_> {
    /// Times the default in each case that the server really uses, and picks the one to search on.
    pub(super) fn time_cases(&mut self) -> Result<(), TuneError> {
        let variant = Variant::as_written(self.statement);
        self.time_samples(&variant)?;
        self.turns_generic = self.session.turns_generic(&variant)?;
        if self.turns_generic == Some(true) {
            self.time_samples(&variant.with_generic(true))?;
        }
        let [custom, generic] = [false, true].map(|generic| {
            let alike = self.defaults.iter().rev().filter(|it| it.0.generic == generic);
            alike.max_by(|a, b| a.1.total_cmp(&b.1)).copied()
        });
        let (custom, custom_ms) = custom.unwrap_or_default();
        let generic = generic.filter(|_| gains_from_generic_plan(&self.statement.traffic));
        self.case = match generic.filter(|it| it.1 > CLEARLY_SLOWER * custom_ms) {
            Some((generic, ms))
                if ms > BEYOND_NOISE_MS || self.is_slower_again(generic, custom)? =>
            {
                generic
            }
            _ => custom,
        };
        Ok(())
    }

    /// Side by side, as the server's load may have changed between the first timings.
    fn is_slower_again(&mut self, generic: Case, custom: Case) -> Result<bool, TuneError> {
        let mut time = |case: Case| {
            let variant = Variant::as_written(self.statement).with_generic(case.generic);
            self.time_default(&variant, self.values(case))
        };
        Ok(time(generic)? > CLEARLY_SLOWER * time(custom)?)
    }

    fn time_samples(&mut self, variant: &Variant) -> Result<(), TuneError> {
        for (sample, values) in self.statement.samples.iter().enumerate() {
            let case = Case { sample, generic: variant.generic };
            let time = self.time_default(variant, values).map_err(|error| match error {
                TuneError::Backend(BackendError::Rejected { problem, offset })
                    if !values.is_empty() =>
                {
                    BackendError::Rejected { problem: problem.at(case), offset }.into()
                }
                other => other,
            })?;
            self.defaults.push((case, time));
        }
        Ok(())
    }

    pub fn sample(&self) -> &'a Sample {
        self.values(self.case)
    }

    pub fn values(&self, case: Case) -> &'a Sample {
        &self.statement.samples[case.sample]
    }

    pub fn default_ms(&self) -> f64 {
        self.default_ms_in(self.case)
    }

    /// For a generic plan that the server does not use, the custom plan's time.
    pub fn default_ms_in(&self, case: Case) -> f64 {
        let find = |case: Case| self.defaults.iter().find(|it| it.0 == case).map(|it| it.1);
        find(case).or(find(Case { generic: false, ..case })).unwrap_or_default()
    }

    /// Over the samples, as the kind of plan that is searched on.
    pub fn mean_default_ms(&self) -> f64 {
        let alike = self.defaults.iter().filter(|it| it.0.generic == self.case.generic);
        alike.map(|it| it.1).sum::<f64>() / self.statement.samples.len() as f64
    }

    pub fn default_timed_out(&self, case: Case) -> bool {
        self.default_ms_in(case) >= ms(self.options.timeout)
    }

    pub fn variant(&self, trial: TrialId, generic: bool) -> Variant {
        self.trials[trial].planned.variant.with_generic(generic)
    }

    /// The default and the variant, as a client gets them that does or does not prepare them.
    pub fn arms(
        &mut self,
        variant: &Variant,
        is_prepared: bool,
    ) -> Result<[Variant; 2], BackendError> {
        let candidate = variant.with_generic(false);
        let Some(default_turns) = self.turns_generic.filter(|_| is_prepared) else {
            return Ok([self.variant(DEFAULT, false), candidate]);
        };
        // A hint changes the costs by which the server decides that.
        let candidate_turns = self.session.turns_generic(&candidate)? == Some(true);
        Ok([self.variant(DEFAULT, default_turns), candidate.with_generic(candidate_turns)])
    }

    /// As [`leaves_unchanged`], with a few tries at timing the planning.
    pub fn is_unchanged(
        &mut self,
        arms: &[Variant; 2],
        values: &Sample,
    ) -> Result<bool, BackendError> {
        if !plans_are_comparable(self.session, arms) {
            return Ok(false);
        }
        for _ in 0..PLANNING_TRIES {
            let (default, candidate) =
                (self.session.explain(&arms[0], values)?, self.session.explain(&arms[1], values)?);
            if default.fingerprint() != candidate.fingerprint() {
                break;
            } else if leaves_unchanged(&default, &candidate) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Whoever writes `$1` by hand may prepare it. In captured text, `$1` may stand for a literal, so
/// there a win needs a client that was seen to prepare.
fn gains_from_generic_plan(traffic: &Traffic) -> bool {
    match traffic.sent {
        Sent::Prepared | Sent::Mixed => true,
        Sent::Literals | Sent::Bound => false,
        Sent::Unknown => !traffic.captured,
    }
}
