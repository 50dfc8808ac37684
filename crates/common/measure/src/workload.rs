//! The two figures that sum up a workload. Each is 1 for an empty one.

/// Each speed-up is clipped to [0.1, 10], so that one spectacular win cannot carry the mean.
pub fn geometric_mean_speedup(speedups: &[f64]) -> f64 {
    let logs: f64 = speedups.iter().map(|speedup| speedup.clamp(0.1, 10.0).ln()).sum();
    (logs / speedups.len().max(1) as f64).exp()
}

/// Total time before over total time after, from `(before, after)` pairs.
pub fn total_speedup(times: &[(f64, f64)]) -> f64 {
    let before: f64 = times.iter().map(|time| time.0).sum();
    let after: f64 = times.iter().map(|time| time.1).sum();
    if after > 0.0 { before / after } else { 1.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_win_counts_as_ten() {
        assert!((geometric_mean_speedup(&[1000.0, 1.0]) - 10_f64.sqrt()).abs() < 1e-12);
        assert_eq!(geometric_mean_speedup(&[]), 1.0);
    }

    #[test]
    fn the_total_weighs_by_time() {
        assert_eq!(total_speedup(&[(90.0, 10.0), (10.0, 10.0)]), 5.0);
        assert_eq!(total_speedup(&[]), 1.0);
    }
}
