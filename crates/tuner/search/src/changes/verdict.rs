//! Proves a set together, against every statement. A candidate that does harm, or that no proven fix
//! needs, is taken out, and the rest is judged again.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use planwright_model::change::Change;
use planwright_proof::episode::SideEffect;
use planwright_proof::{TuneError, Watcher};
use planwright_store::Entry;

use super::choose::Obstacle;
use super::lab::{CandidateId, Lab, Set};
use super::pick::{Burden, clearly_beats, preferred};
use super::races::Races;
use super::subject::{OWN, Subject};

/// Of the time, the share for proving fixes, the costliest statement's first. With the rest, the changes
/// that those need are held against the other statements. So a lack of time costs fixes, not the whole set.
const FIXES_SHARE: f64 = 0.55;
/// Until then, a fix is proven again after a harmful change was taken out.
const REPROOFS_SHARE: f64 = 0.8;

/// A set that passed.
#[derive(Default)]
pub(super) struct Passed {
    pub set: Set,
    /// By the subject's place.
    pub fixes: BTreeMap<usize, Entry>,
    /// The subjects that it may touch, and that could not be judged in full.
    pub not_judged: BTreeSet<usize>,
}

/// One pass over the subjects.
#[derive(Default)]
struct Pass {
    passed: Passed,
    needed: Set,
    /// How the fix that each was for fell short.
    losses: BTreeMap<CandidateId, String>,
}

pub(super) struct Judge<'j, 'a> {
    pub lab: &'j mut Lab<'a>,
    subjects: &'j [Subject<'j>],
    pub obstacles: BTreeMap<CandidateId, Obstacle>,
    /// Whether a fix counts although the default timed out before it gave its rows.
    pub takes_unverified: bool,
    /// Whether some fix had no time for its proof.
    pub was_cut_short: bool,
    races: Races<'j>,
}

impl<'j, 'a> Judge<'j, 'a> {
    pub fn new(
        lab: &'j mut Lab<'a>,
        subjects: &'j [Subject<'j>],
        obstacles: BTreeMap<CandidateId, Obstacle>,
        watcher: &'j mut dyn Watcher,
    ) -> Self {
        let races = Races::new(watcher, lab.end);
        Judge { lab, subjects, obstacles, takes_unverified: true, was_cut_short: false, races }
    }

    /// With `only`, no fix is sought but for that subject, as it is written.
    pub fn judge(&mut self, mut set: Set, only: Option<usize>) -> Result<Passed, TuneError> {
        let (clock, end) = (self.lab.options.clock, self.lab.end);
        let [fixes_end, reproofs_end] =
            [FIXES_SHARE, REPROOFS_SHARE].map(|it| clock.now() + clock.until(end).mul_f64(it));
        let mut winners = BTreeSet::new();
        while !set.is_empty() {
            let mut pass = Pass {
                passed: Passed { set: set.clone(), ..Passed::default() },
                ..Pass::default()
            };
            let mut texts = BTreeMap::new();
            let seekers =
                self.subjects.iter().filter(|it| it.may_gain && only.is_none_or(|at| at == it.at));
            for (done, subject) in seekers.enumerate() {
                self.races.waiting = self.subjects.len() - done;
                // An earlier winner needs a new proof only if the set has since changed its plan.
                let has_won = winners.contains(&subject.at);
                self.races.proofs_end = if has_won { reproofs_end } else { fixes_end };
                self.lab.end = if has_won { end } else { fixes_end };
                let near = self.lab.near(subject, &set);
                let won = self.prove_fix(subject, &near, only.is_some(), &mut pass);
                self.lab.end = end;
                match won {
                    Err(TuneError::OutOfTime) => self.was_cut_short = true,
                    won => texts.extend(won?.map(|text| (subject.at, text))),
                }
            }
            winners.extend(texts.keys().copied());
            let Pass { mut passed, needed, losses } = pass;
            let lost = losses.into_iter().filter(|it| !needed.contains(&it.0));
            self.obstacles.extend(lost.map(|(id, words)| (id, Obstacle::Other(words))));
            set = needed.into_iter().map(|id| self.without_spare_changes(id, &passed)).collect();
            if passed.set != set {
                continue;
            }
            for subject in self.subjects {
                let near = self.lab.near(subject, &passed.set);
                self.guard(subject, &near, texts.get(&subject.at).copied(), &mut passed)?;
            }
            if passed.set == set {
                return Ok(passed);
            }
            set = passed.set;
        }
        Ok(Passed::default())
    }

    /// Tells the watcher of each fix.
    pub fn announce(&mut self, passed: &Passed) {
        for subject in self.subjects {
            if let Some(fix) = passed.fixes.get(&subject.at) {
                self.races.watcher.proved(subject.statement, fix);
            }
        }
    }

    /// The candidates that may give the subject another fix, as it is written.
    pub fn open_to(&self, subject: &Subject, useful: &Set, passed: &Passed) -> Set {
        let spent = match passed.fixes.get(&subject.at) {
            Some(fix) if fix.rewrite.is_none() && !fix.is_steered() => useful,
            Some(_) => &Set::new(),
            None if subject.fixes.is_empty() => useful,
            // Its gain would not be what the recommended set gives.
            None => &passed.set,
        };
        (useful - spent).into_iter().filter(|id| !self.obstacles.contains_key(id)).collect()
    }

    /// Gives the text that won.
    fn prove_fix(
        &mut self,
        subject: &Subject,
        near: &Set,
        only_own: bool,
        pass: &mut Pass,
    ) -> Result<Option<usize>, TuneError> {
        for text in self.contenders(subject, near, only_own)? {
            let (needs, uses) = self.needs(subject, text, near)?;
            match self.races.prove(self.lab, subject, text, near)? {
                Ok(entry) if !entry.is_verified() && !self.takes_unverified => {}
                Ok(entry) => {
                    let fix = Entry { needs, ..entry }.with_checksum();
                    if only_own || is_recommended(&fix, subject) {
                        pass.passed.fixes.insert(subject.at, fix);
                        pass.needed.extend(uses);
                        return Ok(Some(text));
                    }
                }
                Err(words) => pass.losses.extend(uses.into_iter().map(|id| (id, words.clone()))),
            }
        }
        Ok(None)
    }

    /// Takes out of the set what slows the subject as it is written, as it is locked, or with the fix that it is left with.
    fn guard(
        &mut self,
        subject: &Subject,
        near: &Set,
        won: Option<usize>,
        passed: &mut Passed,
    ) -> Result<(), TuneError> {
        let standing = subject.recommended_text().filter(|_| won.is_none());
        let texts = [OWN]
            .into_iter()
            .filter(|_| won != Some(OWN))
            .chain(standing)
            .chain(subject.locked_text);
        for text in texts.unique().filter(|_| !near.is_empty()) {
            match self.races.side_effect(self.lab, subject, text, near)? {
                SideEffect::Harmed(words) => {
                    let culprit = self.culprit(subject, text, near)?;
                    self.obstacles.insert(culprit, Obstacle::harming(subject, text, &words));
                    passed.set.remove(&culprit);
                    break;
                }
                SideEffect::Unharmed if subject.is_faithful => {}
                _ => drop(passed.not_judged.insert(subject.at)),
            }
        }
        Ok(())
    }

    /// The texts worth a proof with these changes: the best, and then the text as it is written.
    fn contenders(
        &mut self,
        subject: &Subject,
        near: &Set,
        only_own: bool,
    ) -> Result<Vec<usize>, TuneError> {
        if !self.lab.is_felt(subject, near)? {
            return Ok(Vec::new());
        }
        let own = self.lab.pick_of(subject, OWN, near)?;
        let best = if only_own { own.clone() } else { self.lab.pick(subject, near)? };
        let default_ms = self.lab.default_ms(subject)?;
        let ways = [best, own]
            .into_iter()
            .take_while(|it| !it.uses.is_empty() && clearly_beats(it.ms, default_ms));
        Ok(ways.map(|it| it.text).dedup().collect())
    }

    /// The changes that give the text the plans that it has under `near`, and their candidates.
    fn needs(
        &mut self,
        subject: &Subject,
        text: usize,
        near: &Set,
    ) -> Result<(Vec<Change>, Set), TuneError> {
        let (plans, mut uses) =
            (self.lab.plans(subject, text, near)?, self.lab.uses(subject, text, near)?);
        if self.lab.plans(subject, text, &uses)? != plans {
            uses.clone_from(near);
        }
        let mut needs = self.lab.changes(&uses);
        needs.retain(|it| subject.may_feel(it));
        // A function's queries may read an index that the plan does not show.
        if let Some(plans) = plans.filter(|_| !subject.hides_queries()) {
            needs.retain(|it| it.index().is_none() || self.lab.is_in(it, &plans));
        }
        if needs.iter().all(|it| it.index().is_none()) {
            needs.retain(|it| it.kind() != "index");
        }
        Ok((needs, uses))
    }

    fn without_spare_changes(&mut self, id: CandidateId, passed: &Passed) -> CandidateId {
        let mut candidate = self.lab.candidates[id].clone();
        candidate
            .changes
            .retain(|change| passed.fixes.values().any(|it| it.needs.contains(change)));
        self.lab.add(candidate)
    }

    /// The one that does harm by itself, if there is one. Otherwise the one that was proposed last.
    fn culprit(
        &mut self,
        subject: &Subject,
        text: usize,
        near: &Set,
    ) -> Result<CandidateId, TuneError> {
        let used = self.lab.uses(subject, text, near)?;
        // The harm may be on values that no sample has.
        let suspects = used.iter().rev().chain(near.difference(&used)).copied().collect_vec();
        for &id in suspects.iter().filter(|_| suspects.len() > 1) {
            if let SideEffect::Harmed(_) =
                self.races.side_effect(self.lab, subject, text, &Set::from([id]))?
            {
                return Ok(id);
            }
        }
        Ok(suspects.first().copied().unwrap_or_default())
    }
}

/// Beside the fixes that need no change, by the times of their proofs.
fn is_recommended(fix: &Entry, subject: &Subject) -> bool {
    let ways = subject.fixes.iter().chain([fix]).collect();
    let of = |it: &&Entry| {
        (
            fix.evidence.tuned_ms * fix.speedup_over(it),
            Burden::of(it.is_steered(), it.rewrite.is_some(), &it.needs),
        )
    };
    preferred(ways, of).is_some_and(|it| !it.needs.is_empty())
}
