//! The way in which a statement is best run under a set, and what a step from one set to another gains.

use planwright_model::change::{Change, Definition};
use planwright_proof::TuneError;
use planwright_proof::options::MIN_DIFFERENCE_MS;

use super::lab::{Lab, Set};
use super::subject::{OWN, Subject};

/// Within this factor of the fastest fix, the one that is cheaper to live with wins.
pub(super) const MARGIN: f64 = 1.1;
/// A change must gain this much in a few runs. A smaller gain seldom survives its proof.
pub(super) const CLEAR_GAIN: f64 = 1.2;
/// A change outside the recommended set is proven only if it gains this much.
const ALTERNATIVE_GAIN: f64 = 1.5;
/// Saving less than both of these is worth no change, however large the factor.
const NEGLIGIBLE_SHARE: f64 = 0.005;
const NEGLIGIBLE_MS: f64 = 1.0;

/// From the cheapest to live with to the dearest.
#[derive(Clone, Copy)]
enum Step {
    Analyze,
    Statistics,
    Steering,
    Setting,
    Index,
    Rewrite,
}

/// The steps that a fix takes. One dear step outweighs all cheaper ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Burden(u8);

impl Burden {
    pub fn of(is_steered: bool, is_rewritten: bool, changes: &[Change]) -> Burden {
        let steps = changes.iter().map(|change| match change.definition {
            Definition::Analyze { .. } => Step::Analyze,
            Definition::Setting(_) => Step::Setting,
            Definition::Index(_) | Definition::Extension { .. } => Step::Index,
            _ => Step::Statistics,
        });
        let own = is_steered
            .then_some(Step::Steering)
            .into_iter()
            .chain(is_rewritten.then_some(Step::Rewrite));
        Burden(steps.chain(own).fold(0, |all, step| all | 1 << step as u8))
    }
}

/// Of ways that each have a time and a burden, the one to recommend.
pub(super) fn preferred<T>(ways: Vec<T>, of: impl Fn(&T) -> (f64, Burden)) -> Option<T> {
    let fastest_ms = ways.iter().map(|it| of(it).0).reduce(f64::min)?;
    let close = ways.into_iter().filter(|it| is_close(of(it).0, fastest_ms));
    close.min_by(|a, b| of(a).1.cmp(&of(b).1).then(of(a).0.total_cmp(&of(b).0)))
}

#[derive(Debug, Clone)]
pub(super) struct Pick {
    pub text: usize,
    pub ms: f64,
    pub uses: Set,
    pub burden: Burden,
}

impl Pick {
    /// Whether it is worth changes that `earlier` does not need.
    pub fn improves_on(&self, earlier: &Pick, default_ms: f64) -> bool {
        let saved_ms = earlier.ms - self.ms;
        let is_negligible = saved_ms < NEGLIGIBLE_MS && saved_ms < NEGLIGIBLE_SHARE * default_ms;
        let is_easier = self.burden < earlier.burden && is_close(self.ms, earlier.ms);
        !self.uses.is_subset(&earlier.uses)
            && clearly_beats(self.ms, default_ms)
            && (is_easier || (clearly_beats(self.ms, earlier.ms) && !is_negligible))
    }
}

/// Whether `ms` is as good as `best_ms`, but for the margin or for the round trip's noise.
pub(super) fn is_close(ms: f64, best_ms: f64) -> bool {
    ms <= (MARGIN * best_ms).max(best_ms + MIN_DIFFERENCE_MS)
}

pub(super) fn clearly_beats(ms: f64, other_ms: f64) -> bool {
    CLEAR_GAIN * ms <= other_ms && other_ms - ms >= MIN_DIFFERENCE_MS
}

impl Lab<'_> {
    pub fn default_ms(&mut self, subject: &Subject) -> Result<f64, TuneError> {
        Ok(self.measure(subject, OWN, &Set::new())?.ms)
    }

    pub fn pick_of(
        &mut self,
        subject: &Subject,
        text: usize,
        set: &Set,
    ) -> Result<Pick, TuneError> {
        let (measured, own) = (self.estimate(subject, text, set)?, &subject.texts[text]);
        let burden =
            Burden::of(own.is_steered(), own.rewrite.is_some(), &self.changes(&measured.uses));
        let ms = match own.variant.settings.is_empty() {
            true => measured.ms,
            false => own.variant.weighed_ms(measured.ms, self.default_ms(subject)?),
        };
        Ok(Pick { text, ms, uses: measured.uses, burden })
    }

    pub fn pick(&mut self, subject: &Subject, set: &Set) -> Result<Pick, TuneError> {
        let mut ways = Vec::new();
        for text in 0..subject.texts.len() {
            ways.push(self.pick_of(subject, text, set)?);
        }
        let own = ways[OWN].clone();
        Ok(preferred(ways, |it| (it.ms, it.burden)).unwrap_or(own))
    }

    /// The candidate that does most for the text as it is written, for those who cannot change their
    /// code. Empty if steering, which is cheaper to live with, does about as well as an index.
    pub fn alternative(
        &mut self,
        subject: &Subject,
        open: &Set,
        max_bytes: u64,
    ) -> Result<Set, TuneError> {
        let mut ways = Vec::new();
        for id in self.near(subject, open) {
            let set = Set::from([id]);
            if self.bytes(&set) <= max_bytes && !self.uses(subject, OWN, &set)?.is_empty() {
                let (way, default_ms) =
                    (self.pick_of(subject, OWN, &set)?, self.default_ms(subject)?);
                let steered =
                    subject.fixes.iter().find(|it| it.rewrite.is_none() && self.bytes(&set) > 0);
                let gain = ALTERNATIVE_GAIN
                    * steered.map_or(1.0, |it| it.evidence.speedup / it.handicap());
                ways.extend((gain * way.ms <= default_ms).then_some(way));
            }
        }
        Ok(preferred(ways, |it| (it.ms, it.burden)).map(|it| it.uses).unwrap_or_default())
    }

    /// By how much the set slows the text, if a second look shows the same. A close call is left to the proof.
    pub fn slowdown(
        &mut self,
        subject: &Subject,
        text: usize,
        set: &Set,
    ) -> Result<Option<f64>, TuneError> {
        let (before, after) =
            (self.measure(subject, text, &Set::new())?, self.estimate(subject, text, set)?);
        if !clearly_beats(before.ms, after.ms) {
            return Ok(None);
        }
        let [before_ms, after_ms] = self.side_by_side(subject, text, &after)?;
        Ok(clearly_beats(before_ms, after_ms).then_some(after_ms / before_ms))
    }

    /// Whether the set alters the plan of any of the subject's texts. Nothing is run.
    pub fn is_felt(&mut self, subject: &Subject, set: &Set) -> Result<bool, TuneError> {
        for id in self.near(subject, set) {
            for text in 0..subject.texts.len() {
                if !self.uses(subject, text, &Set::from([id]))?.is_empty() {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

#[cfg(test)]
mod tests {
    use planwright_model::change::TableName;

    use super::*;

    #[test]
    fn within_a_tenth_the_fix_that_is_cheaper_to_live_with_wins() {
        let table = TableName { schema: "public".into(), name: "t".into() };
        let analyze = [Change::named(Definition::Analyze { table })];
        let [hint, rewrite] = [Burden::of(true, false, &[]), Burden::of(false, true, &[])];
        let best = |analyze_ms| {
            let ways = [
                ("rewrite", 10.0, rewrite),
                ("hint", 10.5, hint),
                ("analyze", analyze_ms, Burden::of(false, false, &analyze)),
            ];
            preferred(ways.to_vec(), |it| (it.1, it.2)).unwrap().0
        };
        assert_eq!([best(10.9), best(11.1), best(5.0)], ["analyze", "hint", "analyze"]);
    }
}
