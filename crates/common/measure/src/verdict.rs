//! A distribution-free bound on the median of paired ratios, and the verdict that follows.
//!
//! Whatever the noise looks like, each ratio falls below the true median with probability 1/2.
//! So the k-th smallest of n ratios lies above that median only if fewer than k of n fair coins
//! land heads. This is the sign test, read as an interval.

use serde::{Deserialize, Serialize};

use crate::Pair;

/// Arms within this factor of each other are equivalent.
pub const TIE: f64 = 1.05;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Faster,
    Slower,
    Equivalent,
    Inconclusive,
}

/// The baseline's time over the candidate's.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub speedup: f64,
    /// Zero when the pairs are too few for a bound.
    pub at_least: f64,
    /// `None` when the pairs are too few, or the baseline was cut off too often.
    pub at_most: Option<f64>,
}

impl Estimate {
    /// Each bound is wrong with a probability of at most `error_rate`.
    pub(crate) fn from_pairs(pairs: &[Pair], error_rate: f64) -> Estimate {
        // A run that was cut off may have taken any time from there on.
        let lowest =
            sorted(pairs.iter().map(|p| if p.candidate.cut_off { 0.0 } else { p.ratio() }));
        let highest = sorted(
            pairs.iter().map(|p| if p.baseline.cut_off { f64::INFINITY } else { p.ratio() }),
        );
        let outliers = tolerated_outliers(pairs.len(), error_rate);
        Estimate {
            speedup: median(pairs.iter().map(Pair::ratio)).unwrap_or(1.0),
            at_least: outliers.map_or(0.0, |k| lowest[k]),
            at_most: outliers.map(|k| highest[pairs.len() - 1 - k]).filter(|r| r.is_finite()),
        }
    }

    pub fn verdict(&self) -> Verdict {
        let at_most = self.at_most.unwrap_or(f64::INFINITY);
        if self.at_least > TIE {
            Verdict::Faster
        } else if at_most < 1.0 / TIE {
            Verdict::Slower
        } else if self.at_least >= 1.0 / TIE && at_most <= TIE {
            Verdict::Equivalent
        } else {
            Verdict::Inconclusive
        }
    }
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let values = sorted(values);
    let upper = values.get(values.len() / 2)?;
    Some((values[(values.len() - 1) / 2] + upper) / 2.0)
}

/// The least value that `share` of them do not pass.
pub fn percentile(values: impl IntoIterator<Item = f64>, share: f64) -> Option<f64> {
    let values = sorted(values);
    let rank = (share * values.len() as f64).ceil() as usize;
    values.get(rank.saturating_sub(1)).copied()
}

fn sorted(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values
}

/// The largest k with P(at most k heads in `pairs` tosses) <= `error_rate`.
pub(crate) fn tolerated_outliers(pairs: usize, error_rate: f64) -> Option<usize> {
    // As a logarithm, because 0.5 to the power of 1,075 is zero in a float.
    let mut ln_exactly = pairs as f64 * 0.5_f64.ln();
    let mut at_most = 0.0;
    (0..pairs / 2)
        .take_while(|&k| {
            at_most += ln_exactly.exp();
            ln_exactly += ((pairs - k) as f64 / (k + 1) as f64).ln();
            at_most <= error_rate
        })
        .last()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_percent_takes_seven_pairs() {
        assert_eq!(tolerated_outliers(6, 0.01), None);
        assert_eq!(tolerated_outliers(7, 0.01), Some(0));
    }

    #[test]
    fn outliers_match_the_published_sign_test_table() {
        assert_eq!(tolerated_outliers(12, 0.01), Some(1));
        assert_eq!(tolerated_outliers(20, 0.01), Some(4));
        assert_eq!(tolerated_outliers(25, 0.005), Some(5));
    }

    #[test]
    fn thousands_of_pairs_follow_the_normal_approximation() {
        // 5,000 less 2.326 standard deviations of 50, less a half for continuity.
        assert_eq!(tolerated_outliers(10_000, 0.01), Some(4883));
    }

    #[test]
    fn a_percentile_is_one_of_the_values() {
        let values = || (1..=20).rev().map(f64::from);
        assert_eq!([0.0, 0.9, 0.99].map(|it| percentile(values(), it).unwrap()), [1.0, 18.0, 20.0]);
        assert_eq!(percentile([], 0.5), None);
    }

    #[test]
    fn median_of_none_odd_and_even() {
        assert_eq!(median([]), None);
        assert_eq!(median([3.0, 1.0, 2.0]), Some(2.0));
        assert_eq!(median([4.0, 1.0, 2.0, 3.0]), Some(2.5));
    }
}
