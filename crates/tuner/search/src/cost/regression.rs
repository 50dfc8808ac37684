//! Bayesian linear regression, one observation at a time. Each effect starts as a standard normal.

use std::f64::consts::PI;
use std::fmt;

/// A sparse feature vector: the index of each effect, with its weight in an outcome.
pub type Features = Vec<(usize, f64)>;

/// With this, the logistic function is within 0.01 of the normal distribution.
const LOGISTIC: f64 = 1.702;

#[derive(Debug, Clone, Copy)]
pub enum Outcome {
    Exactly(f64),
    /// A censored observation.
    AtLeast(f64),
}

#[derive(Debug, Clone, Copy)]
pub struct Normal {
    pub mean: f64,
    pub deviation: f64,
}

impl Normal {
    /// Expected improvement: the mean of how far a draw falls below `best`, or 0 if it does not.
    pub fn expected_improvement(self, best: f64) -> f64 {
        let z = LOGISTIC * (best - self.mean) / self.deviation;
        self.deviation / LOGISTIC * (z.max(0.0) + (-z.abs()).exp().ln_1p())
    }
}

/// As the distribution of a time's logarithm.
impl fmt::Display for Normal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3} ms ±{:.3}", self.mean.exp(), self.deviation)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Regression {
    means: Vec<f64>,
    /// The covariance is the identity, less the outer product of each of these with itself.
    learnt: Vec<Vec<f64>>,
}

fn dot(effects: &[f64], features: &Features) -> f64 {
    features.iter().map(|&(at, weight)| effects.get(at).unwrap_or(&0.0) * weight).sum()
}

impl Regression {
    pub fn observations(&self) -> usize {
        self.learnt.len()
    }

    pub fn effect(&self, at: usize) -> f64 {
        self.means.get(at).copied().unwrap_or(0.0)
    }

    /// No two loadings may have the same index.
    pub fn predict(&self, features: &Features, noise: f64) -> Normal {
        let prior: f64 = features.iter().map(|(_, weight)| weight * weight).sum();
        let explained: f64 = self.learnt.iter().map(|it| dot(it, features).powi(2)).sum();
        let deviation = (prior - explained).max(0.0).sqrt().hypot(noise);
        Normal { mean: dot(&self.means, features), deviation }
    }

    /// Gives the outcome's z-score under the earlier fit.
    pub fn observe(&mut self, features: &Features, noise: f64, outcome: Outcome) -> f64 {
        let Normal { mean, deviation } = self.predict(features, noise);
        let (z_score, certainty) = match outcome {
            Outcome::Exactly(value) => ((value - mean) / deviation, 1.0),
            Outcome::AtLeast(bound) => {
                let z = (bound - mean) / deviation;
                let above = mean_above(z);
                (above, (above * (above - z)).clamp(0.0, 1.0))
            }
        };
        let size = features.iter().map(|(at, _)| at + 1).fold(self.means.len(), usize::max);
        self.means.resize(size, 0.0);
        let mut gain = vec![0.0; size];
        features.iter().for_each(|&(at, weight)| gain[at] = weight);
        for earlier in &self.learnt {
            let overlap = dot(earlier, features);
            gain.iter_mut().zip(earlier).for_each(|(gain, it)| *gain -= overlap * it);
        }
        for (mean, gain) in self.means.iter_mut().zip(&mut gain) {
            *mean += *gain * z_score / deviation;
            *gain *= certainty.sqrt() / deviation;
        }
        self.learnt.push(gain);
        z_score
    }
}

/// Approximates the inverse Mills ratio: the mean of a standard normal, given that it is above `z`.
fn mean_above(z: f64) -> f64 {
    match z {
        0.0.. => (z + (z * z + 8.0 / PI).sqrt()) / 2.0,
        _ => (-z * z / 2.0).exp() / (2.0 * PI).sqrt() * (1.0 + (LOGISTIC * z).exp()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_sums_tell_two_effects_apart() {
        let mut fit = Regression::default();
        fit.observe(&vec![(0, 1.0), (1, 1.0)], 1e-3, Outcome::Exactly(3.0));
        fit.observe(&vec![(0, 1.0), (1, -1.0)], 1e-3, Outcome::Exactly(1.0));
        assert!((fit.effect(0) - 2.0).abs() < 0.01 && (fit.effect(1) - 1.0).abs() < 0.01);
        assert!(fit.predict(&vec![(0, 1.0)], 0.0).deviation < 0.01);
        assert_eq!(fit.predict(&vec![(2, 1.0)], 0.0).deviation, 1.0);
    }

    #[test]
    fn a_cut_off_run_is_a_lower_bound_and_no_measurement() {
        let after = |bound| {
            let mut fit = Regression::default();
            fit.observe(&vec![(0, 1.0)], 0.01, Outcome::AtLeast(bound));
            fit.effect(0)
        };
        assert!(after(2.0) > 2.0);
        assert!(after(-5.0).abs() < 0.01);
    }
}
