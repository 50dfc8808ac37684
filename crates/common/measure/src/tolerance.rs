//! Tests whether a candidate is slower than a tolerance allows.
//!
//! A pair is over if the candidate exceeded the tolerance in it. Unless the median pair does, that
//! happens no more often than a fair coin lands heads, so the sign test applies.

use rand::Rng;

use crate::race::run_pair;
use crate::verdict::tolerated_outliers;
use crate::{Arm, Contest, Estimate, Pair, Race, Rules, Verdict, Warmed};

/// Each look has twice the pairs of the one before, and an equal part of the error rate.
const LOOKS: u32 = 3;
/// The pairs after which a lack of time may end the race of a candidate that looks fast enough.
const MIN_PAIRS: usize = 5;
/// For "equivalent", and for the estimate's bounds.
const ORDINARY_ERROR_RATE: f64 = 0.01;

#[derive(Debug, Clone, Copy)]
pub struct Tolerance {
    /// An arm is slower only if it takes both this multiple of the other's time and `ms` more.
    pub factor: f64,
    pub ms: f64,
    /// The chance that an arm within the tolerance is called slower.
    pub error_rate: f64,
}

impl Tolerance {
    pub fn is_exceeded(&self, ms: f64, by_ms: f64) -> bool {
        by_ms > (self.factor * ms).max(ms + self.ms)
    }

    fn pairs_over(&self, pairs: &[Pair], arm: Arm) -> usize {
        let is_over = |pair: &&Pair| {
            let other = pair.run(arm.other());
            !other.cut_off && self.is_exceeded(other.ms, pair.run(arm).ms)
        };
        pairs.iter().filter(is_over).count()
    }

    fn verdict(&self, pairs: &[Pair]) -> Verdict {
        let is_rare =
            |count, rate| tolerated_outliers(pairs.len(), rate).is_some_and(|k| count <= k);
        let [faster, slower] = Arm::BOTH.map(|arm| self.pairs_over(pairs, arm));
        let rate = self.error_rate / f64::from(LOOKS);
        let is_whole = pairs.iter().all(|pair| !pair.baseline.cut_off && !pair.candidate.cut_off);
        if is_rare(pairs.len() - slower, rate) {
            Verdict::Slower
        } else if is_rare(pairs.len() - faster, rate) {
            Verdict::Faster
        } else if is_whole && is_rare(faster.max(slower), ORDINARY_ERROR_RATE) {
            Verdict::Equivalent
        } else {
            Verdict::Inconclusive
        }
    }
}

/// As [`race`](crate::race), with verdicts on the tolerance. A candidate that looks too slow is run
/// until that is settled, even when the contest is out of time.
pub fn race_with_tolerance<C: Contest>(
    warmed: Warmed<'_, C>,
    rules: Rules,
    tolerance: Tolerance,
    rng: &mut impl Rng,
) -> Result<Race, C::Error> {
    let Warmed { contest, warmth } = warmed;
    let mut latest_ms = Arm::BOTH.map(|arm| contest.expected_ms(arm));
    let needed = (f64::from(LOOKS) / tolerance.error_rate).log2().ceil() as usize;
    // It is over in more than a third of the pairs.
    let looks_slower =
        |pairs: &[Pair]| 3 * tolerance.pairs_over(pairs, Arm::Candidate) > pairs.len();
    let may_stop = |contest: &C, pairs: &[Pair]| {
        pairs.len() >= MIN_PAIRS && !looks_slower(pairs) && contest.out_of_time()
    };
    let (mut pairs, mut verdict) = (Vec::new(), Verdict::Inconclusive);
    for look in 0..LOOKS {
        let wanted = needed.max(rules.min_pairs) << look;
        while pairs.len() < wanted && !may_stop(contest, &pairs) {
            pairs.push(run_pair(contest, rng, &mut latest_ms, rules)?);
        }
        verdict = tolerance.verdict(&pairs);
        if verdict != Verdict::Inconclusive || !looks_slower(&pairs) {
            break;
        }
    }
    Ok(Race { verdict, estimate: Estimate::from_pairs(&pairs, ORDINARY_ERROR_RATE), warmth, pairs })
}
