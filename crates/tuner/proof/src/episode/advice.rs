//! Restates a plan as the least plan advice that gives it.
//!
//! A stash holds advice but no settings, so only pure advice reaches an application that stays as it
//! is. Advice that pins everything would also keep the planner from adapting anywhere.

use std::ops::Range;
use std::time::{Duration, Instant};

use itertools::Itertools;
use planwright_model::backend::{Advised, Variant};
use planwright_plan::advice::{self, Item};
use planwright_store::TrialResult;

use super::{Episode, Planned, TrialId};
use crate::options::ms;
use crate::{TuneError, rejection};

/// The proof is still to come, so trimming takes at most this long, and this share of the time left.
const MAX_TRIMMING: Duration = Duration::from_secs(5);
const SHARE_OF_TIME: f64 = 0.25;
/// The nearest plan may take twice as long as the winner at most, or this much longer if that is more.
const NOISE_MS: f64 = 20.0;
/// A busy machine can make any one planning or run look slow.
const TRIES: usize = 4;

impl Episode<'_, '_> {
    /// The trial to prove in place of `winner`. Where it can be, that is one whose variant is pure
    /// advice. Its action stays the one that led to the plan.
    pub fn as_advice(&mut self, winner: TrialId) -> Result<TrialId, TuneError> {
        let found = self.trials[winner].planned.clone();
        if !self.abilities().advice || found.variant.settings.is_empty() {
            return Ok(winner);
        }
        let Some(Advised { generated, .. }) = self.advised(&found.variant)? else {
            return Ok(winner);
        };
        // What goes first is what a plan least often rests on: workers, scans, methods, then order.
        let items = generated.into_iter().rev().collect_vec();
        let trial = match self.reproduces(&found, &items)? {
            true => Some(winner),
            false => self.nearest(winner, as_variant(&found, &items))?,
        };
        Ok(match trial {
            Some(trial) if self.restate_harmlessly(trial, items)? => trial,
            _ => winner,
        })
    }

    /// Advice has no say in sorting or grouping, so it may give a plan that differs from the
    /// winner's there. That plan serves if it saves about as much.
    fn nearest(&mut self, winner: TrialId, variant: Variant) -> Result<Option<TrialId>, TuneError> {
        let Some(Advised { plan, is_obeyed: true, .. }) = self.advised(&variant)? else {
            return Ok(None);
        };
        let found = self.trials[winner].clone();
        let Some(found_ms) = found.result.ms().filter(|_| found.fingerprint != plan.fingerprint())
        else {
            return Ok(None);
        };
        let weighed_ms = found.planned.variant.weighed_ms(found_ms, self.default_ms());
        let limit = self.limit(weighed_ms.min(found_ms + found_ms.max(NOISE_MS)));
        for _ in 0..TRIES {
            if let Ok(Some(time)) = rejection(self.session.time(&variant, self.sample(), limit))? {
                let (planned, result) =
                    (Planned { variant, plan, ..found.planned }, TrialResult::Ms(ms(time)));
                return self.add("advice", planned, result.clone(), result).map(Some);
            }
        }
        Ok(None)
    }

    /// `items` give the trial's plan. False if they harm other values, and it is left as it is.
    fn restate_harmlessly(
        &mut self,
        trial: TrialId,
        mut items: Vec<Item>,
    ) -> Result<bool, TuneError> {
        let found = self.trials[trial].planned.clone();
        let whole = as_variant(&found, &items);
        let allowed = self.deadlines.time_left().mul_f64(SHARE_OF_TIME).min(MAX_TRIMMING);
        let end = self.options.clock.now() + allowed;
        loop {
            let before = items.len();
            self.trim(&found, &mut items, 0..before, end)?;
            if items.len() == before {
                break;
            }
        }
        // With other values, the planner may fill the gaps of trimmed advice badly.
        for variant in [as_variant(&found, &items), whole].into_iter().dedup() {
            if self.spares_guarded(&variant)? && !self.does_harm(&variant.with_generic(false))? {
                self.trials[trial].planned.variant = variant;
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Drops all of `range` if it can, and otherwise what it can of each half.
    fn trim(
        &mut self,
        found: &Planned,
        items: &mut Vec<Item>,
        range: Range<usize>,
        end: Instant,
    ) -> Result<(), TuneError> {
        if range.is_empty() || self.options.clock.now() >= end {
            return Ok(());
        }
        let rest = [&items[..range.start], &items[range.end..]].concat();
        if self.reproduces(found, &rest)? {
            *items = rest;
        } else if range.len() > 1 {
            let (middle, before) = (range.start + range.len() / 2, items.len());
            self.trim(found, items, range.start..middle, end)?;
            let dropped = before - items.len();
            self.trim(found, items, middle - dropped..range.end - dropped, end)?;
        }
        Ok(())
    }

    /// Whether the server obeys every item, and makes the plan that was found, as quickly.
    fn reproduces(&mut self, found: &Planned, items: &[Item]) -> Result<bool, TuneError> {
        if items.is_empty() {
            return Ok(false);
        }
        let variant = as_variant(found, items);
        for _ in 0..TRIES {
            let Some(Advised { plan, is_obeyed, .. }) = self.advised(&variant)? else { break };
            if !is_obeyed || plan.fingerprint() != found.plan.fingerprint() {
                break;
            }
            if !found.plans_sooner_than(&Planned { plan, ..found.clone() }, self.best_ms()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn advised(&mut self, variant: &Variant) -> Result<Option<Advised>, TuneError> {
        Ok(rejection(self.session.explain_advice(variant, self.sample()))?.ok().flatten())
    }
}

/// `items` are in the order of trimming, which is the reverse of the server's.
fn as_variant(found: &Planned, items: &[Item]) -> Variant {
    let text = advice::text(&items.iter().rev().cloned().collect_vec());
    Variant { settings: [(advice::SETTING.to_owned(), text)].into(), ..found.variant.clone() }
}
