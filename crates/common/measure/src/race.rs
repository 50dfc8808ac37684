//! Times the arms in pairs, each pair in random order, until a verdict is reached.

use std::time::Duration;

use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::{Arm, Contest, Estimate, Run, TIE, Verdict, Warmed, Warmth, median};

/// An interim analysis of a group-sequential test.
#[derive(Clone, Copy)]
pub(crate) struct Look {
    pub pairs: usize,
    pub error_rate: f64,
}

/// Their error rates add up to 1%. A verdict after every pair would give noise a fresh chance each time.
pub(crate) const LOOKS: [Look; 5] = [
    Look { pairs: 8, error_rate: 0.00391 },
    Look { pairs: 13, error_rate: 0.00171 },
    Look { pairs: 22, error_rate: 0.00218 },
    Look { pairs: LONG_RACE_PAIRS, error_rate: 0.00112 },
    Look { pairs: MAX_PAIRS, error_rate: 0.00108 },
];
/// From here on, a result near a tie is unlikely to change.
pub(crate) const LONG_RACE_PAIRS: usize = 40;
const MAX_PAIRS: usize = 100;

/// An arm is cut off at this multiple of the other's time, but not before so many seconds.
struct CutOff {
    factor: f64,
    seconds: f64,
}

/// The longer the wait, the less a sharper bound is worth.
const CUT_OFFS: [CutOff; 3] = [
    CutOff { factor: 3.0, seconds: 0.0 },
    CutOff { factor: 2.0, seconds: 1.0 },
    CutOff { factor: 1.5, seconds: 2.0 },
];

#[derive(Debug, Clone, Copy)]
pub struct Rules {
    /// No run takes longer.
    pub timeout: Duration,
    /// No run is cut off sooner for trailing the other arm: a true ratio is worth a short wait.
    pub patience: Duration,
    /// There is no verdict on fewer pairs, unless the time runs out.
    pub min_pairs: usize,
}

impl Rules {
    /// For a run of one arm, when the other takes `other_ms`.
    pub fn limit_beside(&self, other_ms: f64) -> Duration {
        let cut_offs = CUT_OFFS.map(|it| (it.factor * (other_ms / 1000.0)).max(it.seconds));
        let trailing_seconds = cut_offs.into_iter().fold(f64::INFINITY, f64::min);
        let trailing = Duration::try_from_secs_f64(trailing_seconds).unwrap_or(self.timeout);
        trailing.max(self.patience).min(self.timeout)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Pair {
    pub first: Arm,
    pub baseline: Run,
    pub candidate: Run,
}

impl Pair {
    pub(crate) fn ratio(&self) -> f64 {
        const SHORTEST_MS: f64 = 1e-6;
        self.baseline.ms.max(SHORTEST_MS) / self.candidate.ms.max(SHORTEST_MS)
    }

    pub fn run(&self, arm: Arm) -> Run {
        [self.baseline, self.candidate][arm.index()]
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Race {
    pub verdict: Verdict,
    pub estimate: Estimate,
    pub warmth: [Warmth; 2],
    pub pairs: Vec<Pair>,
}

impl Race {
    pub fn median_ms(&self, arm: Arm) -> Option<f64> {
        median(self.pairs.iter().map(|pair| pair.run(arm).ms))
    }

    pub fn speedup_is_lower_bound(&self) -> bool {
        self.pairs.iter().any(|pair| pair.baseline.cut_off)
    }
}

pub fn race<C: Contest>(
    warmed: Warmed<'_, C>,
    rules: Rules,
    rng: &mut impl Rng,
) -> Result<Race, C::Error> {
    let Warmed { contest, warmth } = warmed;
    let mut latest_ms = Arm::BOTH.map(|arm| contest.expected_ms(arm));
    let mut pairs = Vec::new();
    let mut estimate = Estimate::from_pairs(&pairs, 0.0);
    let mut unspent = 0.0;
    for Look { pairs: wanted, error_rate } in LOOKS {
        unspent += error_rate;
        if wanted < rules.min_pairs.min(MAX_PAIRS) {
            continue;
        }
        while pairs.len() < wanted && !contest.out_of_time() {
            pairs.push(run_pair(contest, rng, &mut latest_ms, rules)?);
        }
        estimate = Estimate::from_pairs(&pairs, std::mem::take(&mut unspent));
        // Stopping for futility cannot make a false verdict more likely.
        let near = if wanted < LONG_RACE_PAIRS { TIE } else { TIE * TIE };
        let is_futile = (1.0 / near..=near).contains(&estimate.speedup) && wanted > LOOKS[0].pairs;
        if estimate.verdict() != Verdict::Inconclusive || is_futile || pairs.len() < wanted {
            break;
        }
    }
    Ok(Race { verdict: estimate.verdict(), estimate, warmth, pairs })
}

pub(crate) fn run_pair<C: Contest>(
    contest: &mut C,
    rng: &mut impl Rng,
    latest_ms: &mut [f64; 2],
    rules: Rules,
) -> Result<Pair, C::Error> {
    let first = if rng.random() { Arm::Baseline } else { Arm::Candidate };
    let mut run = |arm: Arm| {
        let run = contest.run(arm, rules.limit_beside(latest_ms[arm.other().index()]))?;
        latest_ms[arm.index()] = run.ms;
        Ok(run)
    };
    let (earlier, later) = (run(first)?, run(first.other())?);
    Ok(match first {
        Arm::Baseline => Pair { first, baseline: earlier, candidate: later },
        Arm::Candidate => Pair { first, baseline: later, candidate: earlier },
    })
}
