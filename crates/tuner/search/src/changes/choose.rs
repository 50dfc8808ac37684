//! Picks the set that saves the workload most time, by measured plans.
//!
//! Each step adds the candidate that saves most for its size, and drops those that it leaves unused.
//! So a larger index replaces a smaller one only where it is clearly faster.

use std::collections::BTreeMap;

use itertools::Itertools;
use planwright_proof::TuneError;

use super::lab::{CandidateId, Lab, Set};
use super::merge::merged;
use super::pick::{Pick, is_close};
use super::subject::{OWN, Subject};

/// A candidate is weighed as if it took this much more room, so that the tiny ones go by their gain.
const OVERHEAD_BYTES: f64 = 1e6;
/// A candidate that did harm may do none once its victim has an index of its own.
const MAX_PASSES: usize = 3;
/// What a fix is worth that is only easier to live with.
const EASIER_MS: f64 = 1e-3;

const TOO_LARGE: &str = "it does not fit in --max-index-size beside the others";

/// Why a candidate that speeds a statement up is not in the set.
#[derive(Clone)]
pub(super) enum Obstacle {
    /// To a statement or a write. Both hold the whole reason.
    Harm(String),
    Other(String),
}

impl Obstacle {
    /// `words` follow the statement's name.
    pub fn harming(subject: &Subject, text: usize, words: &str) -> Obstacle {
        let fixed = if text == OWN { "" } else { "the fix for " };
        Obstacle::Harm(format!("with it, {fixed}{} {words}", subject.statement.name))
    }
}

pub(super) struct Chooser<'c, 'a> {
    pub lab: &'c mut Lab<'a>,
    pub subjects: &'c [Subject<'c>],
    pub max_bytes: u64,
    pub set: Set,
    pub obstacles: BTreeMap<CandidateId, Obstacle>,
}

struct Step {
    set: Set,
    /// Milliseconds saved, over all calls, for each byte.
    worth: f64,
}

impl Chooser<'_, '_> {
    /// If the time runs out, the set stays as far as it got.
    pub fn choose(&mut self, candidates: &Set) -> Result<(), TuneError> {
        for _ in 0..MAX_PASSES {
            let before = self.set.clone();
            self.add_while_gainful(candidates)?;
            self.drop_spare()?;
            self.merge()?;
            if self.set == before {
                break;
            }
        }
        Ok(())
    }

    /// Lazy greedy: a candidate's worth seldom grows as the set does, so only the best is weighed again.
    fn add_while_gainful(&mut self, candidates: &Set) -> Result<(), TuneError> {
        // The last comes first, and the earliest candidates are those of the costliest statements.
        let mut queue = Vec::from_iter(
            (candidates - &self.set).into_iter().rev().map(|id| (id, f64::INFINITY)),
        );
        while let Some((id, worth)) = queue.pop() {
            let step = self
                .step(id)
                .inspect_err(|_| self.add_unweighed(&[&queue[..], &[(id, worth)]].concat()))?;
            let Some(step) = step else { continue };
            if queue.last().is_none_or(|next| next.1 <= step.worth) {
                self.set = step.set;
            } else {
                queue.insert(queue.partition_point(|it| it.1 < step.worth), (id, step.worth));
            }
        }
        Ok(())
    }

    /// For lack of time, the candidates go by their earlier worth. The proof takes out what is harmful or spare.
    fn add_unweighed(&mut self, queue: &[(CandidateId, f64)]) {
        let (weighed, rest): (Vec<_>, Vec<_>) = queue.iter().partition(|it| it.1.is_finite());
        for &(id, _) in weighed.into_iter().rev().chain(rest.into_iter().rev()) {
            let grown = &self.set | &Set::from([id]);
            if self.lab.bytes(&grown) <= self.max_bytes && !self.obstacles.contains_key(&id) {
                self.set = grown;
            }
        }
    }

    /// The set with the candidate, if some statement gains by it. The planner may prefer a worse index,
    /// so the candidate is also tried in place of what the statement uses now.
    fn with_gain(&mut self, id: CandidateId) -> Result<Option<Set>, TuneError> {
        let new = Set::from([id]);
        for subject in self.subjects.iter().filter(|it| it.may_gain) {
            if !self.lab.is_felt(subject, &new)? {
                continue;
            }
            let (before, default_ms) =
                (self.lab.pick(subject, &self.set)?, self.lab.default_ms(subject)?);
            for set in [&self.set | &new, &(&self.set - &before.uses) | &new] {
                let after = self.lab.pick(subject, &set)?;
                if after.uses.contains(&id) && after.improves_on(&before, default_ms) {
                    return Ok(Some(set));
                }
            }
        }
        Ok(None)
    }

    fn step(&mut self, id: CandidateId) -> Result<Option<Step>, TuneError> {
        let earlier = self.obstacles.remove(&id);
        let Some(grown) = self.with_gain(id)? else { return Ok(None) };
        let set = self.in_use(&grown)?;
        let obstacle = match self.lab.bytes(&set) > self.max_bytes {
            // That it did harm while it fitted is the better reason.
            true => earlier.or(Some(Obstacle::Other(TOO_LARGE.to_owned()))),
            false => self.harm(&set)?,
        };
        if let Some(obstacle) = obstacle {
            self.obstacles.insert(id, obstacle);
            return Ok(None);
        }
        let (mut saved_ms, mut is_easier) = (0.0, false);
        for (subject, [before, after]) in self.differences(&set)? {
            let is_eased = after.burden < before.burden && is_close(after.ms, before.ms);
            is_easier |= is_eased;
            saved_ms += subject.weight()
                * if is_eased { (before.ms - after.ms).max(0.0) } else { before.ms - after.ms };
        }
        saved_ms += if is_easier { EASIER_MS } else { 0.0 };
        let added = self.lab.bytes(&set).saturating_sub(self.lab.bytes(&self.set));
        Ok((saved_ms > 0.0)
            .then(|| Step { set, worth: saved_ms / (added as f64 + OVERHEAD_BYTES) }))
    }

    /// The subjects that feel a difference between the present set and this one, with their picks.
    fn differences(&mut self, set: &Set) -> Result<Vec<(&Subject<'_>, [Pick; 2])>, TuneError> {
        let (difference, mut found) = (&self.set ^ set, Vec::new());
        for subject in self.subjects.iter().filter(|it| it.may_gain) {
            if self.lab.is_felt(subject, &difference)? {
                found.push((
                    subject,
                    [self.lab.pick(subject, &self.set)?, self.lab.pick(subject, set)?],
                ));
            }
        }
        Ok(found)
    }

    /// Those that some statement's best fix needs.
    pub fn in_use(&mut self, set: &Set) -> Result<Set, TuneError> {
        let mut used = Set::new();
        for subject in self.subjects.iter().filter(|it| it.may_gain) {
            if self.lab.is_felt(subject, set)? {
                used.extend(self.lab.pick(subject, set)?.uses);
            }
        }
        Ok(used)
    }

    /// A statement must not get slower as it is written, since its hint or its rewrite may never be deployed.
    pub fn harm(&mut self, set: &Set) -> Result<Option<Obstacle>, TuneError> {
        for subject in self.subjects {
            if !self.lab.is_felt(subject, set)? {
                continue;
            }
            let (before, after) =
                (self.lab.pick(subject, &Set::new())?, self.lab.pick(subject, set)?);
            // A weighed time would hide a small loss.
            let stays_weighed =
                after.text == before.text && !subject.texts[after.text].variant.settings.is_empty();
            let fix_suffers =
                before.text != OWN && (stays_weighed || !is_close(after.ms, before.ms));
            for text in [OWN].into_iter().chain(fix_suffers.then_some(before.text)) {
                if let Some(factor) = self.lab.slowdown(subject, text, set)? {
                    let words = format!("is at least {factor:.2}x slower");
                    return Ok(Some(Obstacle::harming(subject, text, &words)));
                }
            }
        }
        Ok(None)
    }

    /// Takes out each candidate that the others make up for, the largest first.
    fn drop_spare(&mut self) -> Result<(), TuneError> {
        let by_size =
            self.set.iter().copied().sorted_by_key(|&id| self.lab.bytes(&Set::from([id]))).rev();
        for id in by_size {
            self.shrink_to(&self.set - &Set::from([id]))?;
        }
        Ok(())
    }

    /// Puts one index in the place of two that overlap, where that is as fast and smaller.
    fn merge(&mut self) -> Result<(), TuneError> {
        for (one, other) in self.set.clone().iter().copied().tuple_combinations() {
            let pair = Set::from([one, other]);
            let both = merged(&self.lab.candidates[one], &self.lab.candidates[other]);
            let Some(both) = both.filter(|_| pair.is_subset(&self.set)) else { continue };
            let left = self.lab.options.clock.until(self.lab.end);
            if self
                .lab
                .site
                .prepare(&both.changes, left)
                .or_else(|it| it.of_statement().map(|_| false))?
            {
                let set = &(&self.set - &pair) | &Set::from([self.lab.add(both)]);
                if self.lab.bytes(&set) < self.lab.bytes(&self.set) {
                    self.shrink_to(set)?;
                }
            }
        }
        Ok(())
    }

    fn shrink_to(&mut self, set: Set) -> Result<(), TuneError> {
        let is_loss = |[before, after]: &[Pick; 2]| {
            after.burden > before.burden || !is_close(after.ms, before.ms)
        };
        if !self.differences(&set)?.iter().any(|it| is_loss(&it.1)) && self.harm(&set)?.is_none() {
            self.set = set;
        }
        Ok(())
    }
}
