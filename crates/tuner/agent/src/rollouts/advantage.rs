//! The anchored advantage.
//!
//! A group's mean would reward the least bad of eight bad plans. The anchor is never below the
//! default plan's quality, so only a plan that beats the default can come out ahead.

use planwright_measure::median;
use serde::Serialize;

const MIN_SPEEDUP: f64 = 0.1;
const MAX_SPEEDUP: f64 = 10.0;
/// A smaller logarithm of a speed-up is noise.
const DEAD_ZONE: f64 = 0.05;
const TIMEOUT_PENALTY: f64 = 0.1;
const REPEAT_PENALTY: f64 = 0.02;
const INVALID: f64 = -0.1;
const MIN_OTHERS: usize = 2;

/// How a rollout ended. `P` tells plans apart.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Measured<P> {
    Invalid,
    KeptDefault,
    RepeatedDefault,
    Candidate { plan: P, speedup: f64, timed_out: bool },
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub(super) struct Reward {
    pub advantage: f64,
    pub quality: f64,
    pub valid: bool,
    /// Shared by the rollouts of one plan, and not clipped.
    pub speedup: f64,
    pub outcome: &'static str,
}

pub(super) fn quality(speedup: f64) -> f64 {
    let log = speedup.clamp(MIN_SPEEDUP, MAX_SPEEDUP).ln();
    log - log.clamp(-DEAD_ZONE, DEAD_ZONE)
}

pub(super) fn rewards<P: PartialEq>(group: &[Measured<P>]) -> Vec<Reward> {
    let own: Vec<Reward> = group.iter().map(|rollout| unanchored(rollout, group)).collect();
    let anchored = own.iter().enumerate().map(|(at, reward)| {
        let others = own.iter().enumerate().filter(|(other, it)| *other != at && it.valid);
        let others: Vec<f64> = others.map(|(_, it)| it.quality).collect();
        let anchor = match reward.valid && others.len() >= MIN_OTHERS {
            true => (others.iter().sum::<f64>() / others.len() as f64).max(0.0),
            false => 0.0,
        };
        Reward { advantage: reward.advantage - anchor, ..*reward }
    });
    anchored.collect()
}

fn unanchored<P: PartialEq>(rollout: &Measured<P>, group: &[Measured<P>]) -> Reward {
    let default = |outcome, advantage, valid| Reward {
        advantage,
        quality: 0.0,
        valid,
        speedup: 1.0,
        outcome,
    };
    match rollout {
        Measured::Invalid => default("invalid", INVALID, false),
        Measured::KeptDefault => default("kept_default", 0.0, true),
        Measured::RepeatedDefault => default("repeated_default", -REPEAT_PENALTY, true),
        Measured::Candidate { plan: own, timed_out, .. } => {
            let duplicates = group.iter().filter_map(|other| match other {
                Measured::Candidate { plan, speedup, .. } if plan == own => Some(*speedup),
                _ => None,
            });
            let speedup = median(duplicates).unwrap_or(1.0);
            let (outcome, penalty) =
                if *timed_out { ("timed_out", TIMEOUT_PENALTY) } else { ("candidate", 0.0) };
            let quality = quality(speedup) - penalty;
            Reward { advantage: quality, quality, valid: true, speedup, outcome }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Measured::{Invalid, KeptDefault, RepeatedDefault};
    use super::*;

    fn ran(plan: u8, speedup: f64) -> Measured<u8> {
        Measured::Candidate { plan, speedup, timed_out: false }
    }

    fn hundredths(group: &[Measured<u8>]) -> Vec<f64> {
        rewards(group).iter().map(|it| (100.0 * it.advantage).round()).collect()
    }

    #[test]
    fn the_least_bad_of_bad_plans_earns_nothing() {
        let group = [Invalid, Invalid, ran(1, 118.0 / 148.0), RepeatedDefault];
        assert_eq!(hundredths(&group), [-10.0, -10.0, -18.0, -2.0]);
        let all_slower = [ran(1, 0.9), ran(2, 0.5), ran(3, 0.5), KeptDefault];
        assert_eq!(hundredths(&all_slower), [-6.0, -64.0, -64.0, 0.0]);
    }

    #[test]
    fn the_anchor_is_the_mean_of_two_or_more_other_valid_rollouts() {
        let (one, two) = (1.05_f64.exp(), 2.05_f64.exp());
        assert_eq!(hundredths(&[ran(1, one), ran(2, two), Invalid]), [100.0, 200.0, -10.0]);
        let group = [ran(1, one), ran(2, two), RepeatedDefault, Invalid];
        assert_eq!(hundredths(&group), [0.0, 150.0, -152.0, -10.0]);
    }

    #[test]
    fn rollouts_of_one_plan_share_their_median() {
        let group = rewards(&[ran(1, 1.5), ran(1, 2.0), ran(1, 9.0)]);
        assert!(group.iter().all(|it| it.speedup == 2.0 && it.advantage.abs() < 1e-12));
    }

    #[test]
    fn quality_is_clipped_ignores_noise_and_pays_for_a_timeout() {
        assert_eq!(hundredths(&[ran(1, 500.0), ran(2, 0.001)]), [225.0, -225.0]);
        assert_eq!(hundredths(&[ran(1, 1.04), ran(2, 0.96)]), [0.0, 0.0]);
        let cut_off = Measured::Candidate { plan: 1, speedup: 1.0 / 3.0, timed_out: true };
        assert_eq!(hundredths(&[cut_off]), [-115.0]);
    }
}
