//! Restates a plan as the least plan advice that gives it.
//!
//! A stash holds advice but no settings, so only pure advice reaches an application that stays as it
//! is. Advice that pins everything would also keep the planner from adapting anywhere.

use std::ops::Range;
use std::time::{Duration, Instant};

use itertools::Itertools;
use planwright_model::backend::{Advised, Variant};
use planwright_plan::advice::{self, Item};

use super::{Episode, Planned, TrialId};
use crate::{TuneError, rejection};

/// The proof is still to come, so trimming takes at most this long, and this share of the time left.
const MAX_TRIMMING: Duration = Duration::from_secs(5);
const SHARE_OF_TIME: f64 = 0.25;
/// A busy machine can make any one planning look slow.
const PLANNING_TRIES: usize = 4;

impl Episode<'_, '_> {
    /// Makes the trial's variant pure advice, if that gives the same plan as quickly, and does no
    /// harm. Its action stays the one that found the plan. False if it is left as it is.
    pub fn restate_as_advice(&mut self, trial: TrialId) -> Result<bool, TuneError> {
        let found = self.trials[trial].planned.clone();
        if !self.abilities().advice || found.variant.settings.is_empty() {
            return Ok(false);
        }
        let Some(Advised { generated, .. }) = self.advised(&found.variant)? else {
            return Ok(false);
        };
        // What goes first is what a plan least often rests on: workers, scans, methods, then order.
        let mut items = generated.into_iter().rev().collect_vec();
        if !self.reproduces(&found, &items)? {
            return Ok(false);
        }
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
        for _ in 0..PLANNING_TRIES {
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
