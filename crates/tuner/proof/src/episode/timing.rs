//! The timed runs of a search. They only pick a winner; its proof has runs of its own.
//!
//! A shared machine can change its speed by half from one second to the next. So a quick plan is
//! timed right beside the leader, and only the ratio counts.

use std::time::Duration;

use planwright_measure::median;
use planwright_model::backend::Variant;
use planwright_model::statement::Sample;
use planwright_store::TrialResult;

use super::{Episode, TrialId};
use crate::options::{from_ms, ms};
use crate::{TuneError, rejection};

/// A slower run averages the machine's changes out, and is too dear to repeat.
const QUICK_MS: f64 = 300.0;
/// Beside a leader this quick, a close plan is compared twice.
const VERY_QUICK_MS: f64 = 30.0;
/// A run is cut off at this multiple of the best time, plus a little for the clock. A slow run varies less.
const CUT_OFF: f64 = 1.3;
const SLOW_CUT_OFF: f64 = 1.1;
const CLOCK_MS: f64 = 5.0;
/// How much the machine may have slowed since a quick leader ran.
const DRIFT: f64 = 1.4;
/// Outside these multiples of the leader's time, one comparison settles it.
const CLOSE: std::ops::Range<f64> = 0.4..1.2;

impl Episode<'_, '_> {
    pub fn limit(&self, wanted_ms: f64) -> Duration {
        from_ms(wanted_ms.min(ms(self.options.timeout))).min(self.deadlines.time_left())
    }

    /// Whether the leader ends, but is too slow to be run again beside each new plan.
    pub fn has_slow_leader(&self) -> bool {
        self.trials[self.best].result.ms().is_some_and(|ms| ms >= QUICK_MS)
    }

    /// A quick one runs twice, because its first run may have been cold.
    pub(super) fn time_default(
        &mut self,
        variant: &Variant,
        sample: &Sample,
    ) -> Result<f64, TuneError> {
        let Some(first) = self.session.time(variant, sample, self.limit(f64::INFINITY))? else {
            self.go_on_without_rows("on its default plan", self.options.fixes.rewrite)?;
            return Ok(ms(self.options.timeout));
        };
        if ms(first) > QUICK_MS {
            return Ok(ms(first));
        }
        let second = self.session.time(variant, sample, self.limit(ms(first) + 50.0))?;
        Ok(ms(second.map_or(first, |second| second.min(first))))
    }

    /// What its first run measured, and how it stands beside the earlier plans.
    pub(super) fn time_new(
        &mut self,
        variant: &Variant,
    ) -> Result<(TrialResult, TrialResult), TuneError> {
        let best_ms = self.best_ms();
        let has_quick_leader = best_ms < QUICK_MS && self.trials[self.best].result.ms().is_some();
        let (cut_off, drift) =
            if has_quick_leader { (CUT_OFF, DRIFT) } else { (SLOW_CUT_OFF, 1.0) };
        let measured = self.time(variant, cut_off * drift)?;
        let standing = match measured {
            TrialResult::Ms(first) if has_quick_leader && first > CLOSE.start * best_ms => {
                TrialResult::Ms(best_ms * self.ratio_to_leader(variant, first)?)
            }
            TrialResult::Ms(first) if first < QUICK_MS => {
                TrialResult::Ms(self.time(variant, CUT_OFF)?.ms().map_or(first, |it| it.min(first)))
            }
            TrialResult::CutOffAtMs(limit) => TrialResult::CutOffAtMs(limit / drift),
            _ => measured.clone(),
        };
        Ok((measured, standing))
    }

    /// A run that is cut off counts as its limit.
    pub fn time_again(&mut self, trial: TrialId) -> Result<f64, TuneError> {
        self.time_patiently(&self.trials[trial].planned.variant.clone())
    }

    fn time_patiently(&mut self, variant: &Variant) -> Result<f64, TuneError> {
        Ok(match self.time(variant, 2.0 * CUT_OFF * DRIFT)? {
            TrialResult::Ms(ms) | TrialResult::CutOffAtMs(ms) => ms,
            TrialResult::Error(_) => ms(self.options.timeout),
        }
        .max(1e-3))
    }

    /// The variant has just taken `first`.
    fn ratio_to_leader(&mut self, variant: &Variant, first: f64) -> Result<f64, TuneError> {
        let leader = self.time_again(self.best)?;
        if first / leader > CLOSE.end || leader > VERY_QUICK_MS {
            return Ok(first / leader);
        }
        let (second, leader_again) = (self.time_patiently(variant)?, self.time_again(self.best)?);
        Ok(median([first / leader, second / leader, second / leader_again]).unwrap_or(1.0))
    }

    fn time(&mut self, variant: &Variant, times_best: f64) -> Result<TrialResult, TuneError> {
        let limit = self.limit((times_best * self.best_ms() + CLOCK_MS).min(self.ceiling_ms));
        Ok(match rejection(self.session.time(variant, self.sample(), limit))? {
            Ok(Some(time)) => TrialResult::Ms(ms(time)),
            Ok(None) => TrialResult::CutOffAtMs(ms(limit)),
            Err(problem) => TrialResult::Error(problem.cause),
        })
    }
}
