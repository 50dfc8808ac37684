//! How often a machine makes an arm look different from itself.

use crate::{TIE, median};

/// Timed runs of one unchanged arm.
pub const RUNS: usize = 20;
const PAIRS: usize = 3;

/// Takes each window of six runs as three pairs, in each of the eight ways to swap them, and gives
/// the share of those trials whose ratio of medians leaves the tie zone.
pub fn noop_error_rate(times_ms: &[f64]) -> Option<f64> {
    let is_error = |window: &[f64], swaps: usize| {
        let side = |side: usize| {
            median((0..PAIRS).map(|pair| window[2 * pair + ((swaps >> pair) + side) % 2]))
        };
        side(0).zip(side(1)).is_some_and(|(a, b)| a > TIE * b || b > TIE * a)
    };
    let windows = times_ms.windows(2 * PAIRS);
    let trials = windows.len() << PAIRS;
    let errors = windows.map(|window| (0..1 << PAIRS).filter(|&it| is_error(window, it)).count());
    (trials > 0).then(|| errors.sum::<usize>() as f64 / trials as f64)
}

/// The pairs before a race's first verdict. Noise comes in bursts, and a longer race outlasts them.
pub fn min_pairs(mean_noop_error_rate: f64) -> usize {
    match mean_noop_error_rate {
        ..0.05 => 8,
        ..0.2 => 13,
        _ => 22,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rate(time: impl Fn(usize) -> f64) -> f64 {
        noop_error_rate(&(0..RUNS).map(time).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn one_outlier_or_a_small_wobble_is_no_error() {
        assert_eq!(rate(|run| if run == 9 { 50.0 } else { 10.0 }), 0.0);
        assert_eq!(rate(|run| [10.0, 10.4][run % 2]), 0.0);
        assert_eq!(noop_error_rate(&[1.0; 5]), None);
    }

    #[test]
    fn trials_are_counted_as_defined() {
        assert_eq!(rate(|run| [10.0, 11.0][run % 2]), 1.0);
        // Only the first window has both slow runs, and half of its swaps put them on one side.
        assert_eq!(rate(|run| if run == 0 || run == 2 { 20.0 } else { 10.0 }), 4.0 / 120.0);
    }
}
