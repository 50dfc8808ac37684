//! Times any number of arms in rounds, each round in a new random order.
//!
//! Two arms' runs in one round are a pair, so a race's bound applies to any two of them.

use std::ops::ControlFlow;

use rand::Rng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::race::{LONG_RACE_PAIRS, LOOKS, Look};
use crate::{Arm, Estimate, Pair, Run, TIE, Verdict};

pub trait Arms {
    type Arm;

    /// The arms that are still in. Those of one group are compared, so they run back to back.
    fn groups(&self) -> Vec<Vec<Self::Arm>>;

    /// Runs the arm once, and keeps its time. A break ends the pass.
    fn run(&mut self, arm: Self::Arm) -> ControlFlow<()>;

    /// Asked between rounds, once there are enough of them for a verdict.
    fn out_of_time(&self) -> bool;

    /// Whether more rounds would tell nothing that is wanted.
    fn is_settled(&mut self, pass: Pass) -> bool;
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Pass {
    pub rounds: usize,
    /// For each bound on these rounds. With what earlier looks spent, it makes 1% at most.
    pub error_rate: f64,
}

/// Runs `exactly` so many rounds, or else until the arms are settled or out of time.
pub fn interleave(arms: &mut impl Arms, exactly: Option<usize>, rng: &mut impl Rng) -> Pass {
    let mut unspent = LOOKS.iter().map(|look| look.error_rate).sum();
    let looks = exactly.map_or(LOOKS.to_vec(), |pairs| vec![Look { pairs, error_rate: unspent }]);
    let (mut rounds, min_rounds) = (0, looks[0].pairs);
    for (index, &Look { pairs: wanted, error_rate }) in looks.iter().enumerate() {
        while rounds < wanted {
            if rounds >= min_rounds && arms.out_of_time() || run_round(arms, rng).is_break() {
                // No look follows, so this one may spend what was kept for them.
                return Pass { rounds, error_rate: unspent };
            }
            rounds += 1;
        }
        let pass = Pass { rounds, error_rate };
        if index + 1 == looks.len() || arms.is_settled(pass) {
            return pass;
        }
        unspent -= error_rate;
    }
    Pass::default()
}

fn run_round(arms: &mut impl Arms, rng: &mut impl Rng) -> ControlFlow<()> {
    let mut groups = arms.groups();
    if groups.is_empty() {
        return ControlFlow::Break(());
    }
    groups.shuffle(rng);
    groups.iter_mut().for_each(|group| group.shuffle(rng));
    groups.into_iter().flatten().try_for_each(|arm| arms.run(arm))
}

/// A candidate's time over a baseline's: the median of the rounds, and bounds on it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Ratio {
    pub ratio: f64,
    /// Both bounds are `None` when the rounds are too few.
    pub at_least: Option<f64>,
    pub at_most: Option<f64>,
    pub verdict: Verdict,
}

impl Ratio {
    /// From `[baseline, candidate]` times, one pair a round. `None` if there is no round.
    pub fn of(times: impl IntoIterator<Item = [f64; 2]>, error_rate: f64) -> Option<Ratio> {
        let pair = |times: [f64; 2]| {
            let [baseline, candidate] = times.map(|ms| Run { ms, cut_off: false });
            Pair { first: Arm::Baseline, baseline, candidate }
        };
        let pairs: Vec<Pair> = times.into_iter().map(pair).collect();
        let estimate = Estimate::from_pairs(&pairs, error_rate);
        (!pairs.is_empty()).then(|| Ratio {
            ratio: estimate.speedup.recip(),
            at_least: estimate.at_most.map(f64::recip),
            at_most: (estimate.at_least > 0.0).then(|| estimate.at_least.recip()),
            verdict: estimate.verdict(),
        })
    }

    /// It has a verdict, or has stayed so near a tie that it is unlikely to become faster or slower.
    pub fn is_settled(&self, pass: Pass) -> bool {
        let is_near = (1.0 / TIE..=TIE).contains(&self.ratio);
        self.verdict != Verdict::Inconclusive || is_near && pass.rounds >= LONG_RACE_PAIRS
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::SmallRng;

    use super::*;

    /// Two arms on a machine whose load comes and goes, and doubles every time while it lasts.
    struct Simulated {
        work: [f64; 2],
        rng: SmallRng,
        is_loaded: bool,
        times: [Vec<f64>; 2],
        order: Vec<usize>,
        max_runs: usize,
    }

    impl Simulated {
        fn new(work: [f64; 2], seed: u64) -> Simulated {
            let (rng, times) = (SmallRng::seed_from_u64(seed), Default::default());
            Simulated { work, rng, is_loaded: false, times, order: vec![], max_runs: usize::MAX }
        }

        fn ratio(&self, pass: Pass) -> Ratio {
            let pairs = self.times[0].iter().zip(&self.times[1]).map(|(&a, &b)| [a, b]);
            Ratio::of(pairs, pass.error_rate).unwrap()
        }

        fn race(&mut self, exactly: Option<usize>) -> (Pass, Ratio) {
            let mut rng = SmallRng::seed_from_u64(self.rng.random());
            let pass = interleave(self, exactly, &mut rng);
            (pass, self.ratio(pass))
        }
    }

    impl Arms for Simulated {
        type Arm = usize;

        fn groups(&self) -> Vec<Vec<usize>> {
            vec![vec![0, 1]]
        }

        fn run(&mut self, arm: usize) -> ControlFlow<()> {
            self.is_loaded ^= self.rng.random_bool(0.15);
            let noise = self.rng.random_range(1.0..1.2) * if self.is_loaded { 2.0 } else { 1.0 };
            self.times[arm].push(self.work[arm] * noise);
            self.order.push(arm);
            ControlFlow::Continue(())
        }

        fn out_of_time(&self) -> bool {
            self.order.len() >= self.max_runs
        }

        fn is_settled(&mut self, pass: Pass) -> bool {
            self.ratio(pass).is_settled(pass)
        }
    }

    fn called(work: [f64; 2], verdicts: &[Verdict]) -> usize {
        let verdict = |seed| Simulated::new(work, seed).race(None).1.verdict;
        (0..500).map(verdict).filter(|it| verdicts.contains(it)).count()
    }

    #[test]
    fn equal_arms_are_seldom_told_apart_and_more_work_is_slower() {
        assert!(called([1.0, 1.0], &[Verdict::Faster, Verdict::Slower]) <= 5);
        assert!(called([1.0, 1.3], &[Verdict::Slower]) >= 495);
    }

    #[test]
    fn each_round_runs_every_arm_in_an_order_of_its_own() {
        let mut arms = Simulated::new([1.0, 1.0], 1);
        assert_eq!(arms.race(Some(30)).0.rounds, 30);
        assert!(arms.order.chunks(2).all(|round| round[0] != round[1]));
        assert!([0, 1].iter().all(|arm| arms.order.chunks(2).any(|round| round[0] == *arm)));
    }

    #[test]
    fn time_that_runs_out_between_looks_still_leaves_bounds() {
        for (max_runs, rounds) in [(0, 8), (18, 9)] {
            let mut arms = Simulated { max_runs, ..Simulated::new([1.0, 1.0], 1) };
            let (pass, ratio) = arms.race(None);
            assert_eq!(pass.rounds, rounds);
            assert!(ratio.at_least.is_some() && ratio.at_most.is_some());
        }
    }

    #[test]
    fn six_rounds_prove_nothing() {
        let ratio = Simulated::new([1.0, 100.0], 1).race(Some(6)).1;
        assert_eq!((ratio.at_least, ratio.verdict), (None, Verdict::Inconclusive));
    }
}
