//! Races on scripted durations: nothing runs and nothing sleeps.

use std::convert::Infallible;
use std::time::Duration;

use planwright_measure::*;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

const RULES: Rules =
    Rules { timeout: Duration::from_secs(30), patience: Duration::ZERO, min_pairs: 0 };

struct Script<F> {
    /// Milliseconds for an arm, given the number of runs so far.
    duration: F,
    expected: [f64; 2],
    same_output: bool,
    footprints: Vec<(u64, u64, &'static str)>,
    warm_ups: [usize; 2],
    runs: usize,
    max_runs: usize,
}

fn script<F: FnMut(Arm, usize) -> f64>(duration: F) -> Script<F> {
    Script {
        duration,
        expected: [100.0; 2],
        same_output: true,
        footprints: vec![(100, 0, "a")],
        warm_ups: [0; 2],
        runs: 0,
        max_runs: usize::MAX,
    }
}

fn steady(baseline: f64, candidate: f64) -> Script<impl FnMut(Arm, usize) -> f64> {
    let times = [baseline, candidate];
    Script { expected: times, ..script(move |arm, _| times[arm.index()]) }
}

impl<F: FnMut(Arm, usize) -> f64> Contest for Script<F> {
    type Error = Infallible;
    type Difference = ();

    fn compare(&mut self) -> Result<Option<()>, Infallible> {
        Ok((!self.same_output).then_some(()))
    }

    fn expected_ms(&self, arm: Arm) -> f64 {
        self.expected[arm.index()]
    }

    fn warm_up(&mut self, arm: Arm) -> Result<Option<Footprint>, Infallible> {
        let done = &mut self.warm_ups[arm.index()];
        let (hits, reads, shape) = self.footprints[*done % self.footprints.len()];
        *done += 1;
        Ok(Some(Footprint { hits, reads, shape: shape.into() }))
    }

    fn run(&mut self, arm: Arm, limit: Duration) -> Result<Run, Infallible> {
        let (ms, limit) = ((self.duration)(arm, self.runs), limit.as_secs_f64() * 1000.0);
        self.runs += 1;
        Ok(Run { ms: ms.min(limit), cut_off: ms > limit })
    }

    fn out_of_time(&self) -> bool {
        self.runs >= self.max_runs
    }
}

fn prove<F: FnMut(Arm, usize) -> f64>(script: &mut Script<F>, seed: u64) -> Race {
    let Ok(Verification::Same(verified)) = verify(script) else { panic!("outputs differ") };
    race(warm(verified).unwrap(), RULES, &mut SmallRng::seed_from_u64(seed)).unwrap()
}

/// A log-normal factor.
fn noise(rng: &mut SmallRng, spread: f64) -> f64 {
    let normal = (0..12).map(|_| rng.random::<f64>()).sum::<f64>() - 6.0;
    (spread * normal).exp()
}

fn share_called_faster(duration: impl Fn(&mut SmallRng, Arm, usize) -> f64) -> f64 {
    const RACES: u64 = 3000;
    let mut rng = SmallRng::seed_from_u64(7);
    let faster = (0..RACES).filter(|&seed| {
        let mut script = script(|arm, run| duration(&mut rng, arm, run));
        prove(&mut script, seed).verdict == Verdict::Faster
    });
    faster.count() as f64 / RACES as f64
}

#[test]
fn equal_noisy_arms_are_called_faster_in_at_most_one_percent() {
    for spread in [0.05, 0.3, 1.0] {
        let share = share_called_faster(|rng, _, _| 100.0 * noise(rng, spread));
        assert!(share <= 0.01, "spread {spread}: {share}");
    }
}

#[test]
fn equal_bimodal_arms_are_called_faster_in_at_most_one_percent() {
    let share = share_called_faster(|rng, _, _| {
        (if rng.random_bool(0.4) { 250.0 } else { 100.0 }) * noise(rng, 0.1)
    });
    assert!(share <= 0.01, "{share}");
}

#[test]
fn equal_drifting_arms_are_called_faster_in_at_most_one_percent() {
    for drift in [0.9_f64, 0.99, 1.01, 1.06] {
        let share = share_called_faster(|rng, _, run| drift.powi(run as i32) * noise(rng, 0.02));
        assert!(share <= 0.01, "drift {drift}: {share}");
    }
}

#[test]
fn an_advantage_for_running_second_is_no_win() {
    let share = share_called_faster(|_, _, run| if run % 2 == 0 { 150.0 } else { 100.0 });
    assert!(share <= 0.01, "{share}");
}

#[test]
fn a_true_gain_of_thirty_percent_is_found_in_at_least_ninety_percent() {
    let share = share_called_faster(|rng, arm, _| [130.0, 100.0][arm.index()] * noise(rng, 0.05));
    assert!(share >= 0.9, "{share}");
}

#[test]
fn steady_arms_get_each_verdict_at_the_first_look() {
    for (candidate, verdict) in
        [(50.0, Verdict::Faster), (200.0, Verdict::Slower), (97.0, Verdict::Equivalent)]
    {
        let race = prove(&mut steady(100.0, candidate), 1);
        assert_eq!((race.verdict, race.pairs.len()), (verdict, 8));
        assert_eq!(race.estimate.at_least, 100.0 / candidate);
        assert!(!race.speedup_is_lower_bound());
    }
}

#[test]
fn a_baseline_that_is_cut_off_gives_a_lower_bound() {
    let race = prove(&mut steady(9000.0, 100.0), 1);
    assert_eq!(race.verdict, Verdict::Faster);
    assert!(race.speedup_is_lower_bound());
    assert!((race.estimate.speedup - 3.0).abs() < 1e-6);
    assert_eq!(race.estimate.at_most, None);
}

#[test]
fn beside_a_slow_candidate_the_baseline_is_cut_off_sooner() {
    for (candidate_ms, bound) in [(1000.0, 2.0), (2000.0, 1.5)] {
        let race = prove(&mut steady(29_000.0, candidate_ms), 1);
        assert_eq!((race.verdict, race.estimate.speedup), (Verdict::Faster, bound));
    }
}

#[test]
fn arms_that_both_time_out_prove_nothing() {
    assert_eq!(prove(&mut steady(90_000.0, 40_000.0), 1).verdict, Verdict::Inconclusive);
}

#[test]
fn a_race_that_runs_out_of_time_is_inconclusive() {
    for max_runs in [0, 10] {
        let race = prove(&mut Script { max_runs, ..steady(200.0, 100.0) }, 1);
        assert_eq!((race.verdict, race.pairs.len()), (Verdict::Inconclusive, max_runs / 2));
    }
}

#[test]
fn different_output_cannot_be_raced() {
    let mut script = Script { same_output: false, ..steady(200.0, 100.0) };
    assert!(matches!(verify(&mut script), Ok(Verification::Different(()))));
}

#[test]
fn warming_runs_until_the_footprint_settles() {
    let cases = [
        (vec![(100, 0, "a")], Warmth::Resident, 2),
        (vec![(0, 100, "a"), (99, 1, "a"), (100, 0, "a")], Warmth::Resident, 3),
        (vec![(40, 60, "a")], Warmth::NotResident, 2),
        (vec![(100, 0, "a"), (100, 0, "b")], Warmth::Unsettled, 5),
    ];
    for (footprints, warmth, runs) in cases {
        let mut script = Script { footprints, ..steady(2500.0, 100.0) };
        assert_eq!(prove(&mut script, 1).warmth, [Warmth::EarlierRunsCount, warmth]);
        assert_eq!(script.warm_ups, [0, runs]);
    }
}

#[test]
fn a_noisy_machine_gets_more_pairs_and_a_short_race_keeps_its_verdict() {
    let raced = |max_runs| {
        let mut script = Script { max_runs, ..steady(100.0, 50.0) };
        let rules = Rules { min_pairs: calibration::min_pairs(0.3), ..RULES };
        let warmed = warm(waive_verification(&mut script)).unwrap();
        let race = race(warmed, rules, &mut SmallRng::seed_from_u64(0)).unwrap();
        (race.verdict, race.pairs.len())
    };
    assert_eq!([raced(usize::MAX), raced(16)], [(Verdict::Faster, 22), (Verdict::Faster, 8)]);
}

fn held<F: FnMut(Arm, usize) -> f64>(mut script: Script<F>, error_rate: f64) -> Race {
    let tolerance = Tolerance { factor: 1.1, ms: 0.5, error_rate };
    let warmed = warm(waive_verification(&mut script)).unwrap();
    race_with_tolerance(warmed, RULES, tolerance, &mut SmallRng::seed_from_u64(0)).unwrap()
}

#[test]
fn a_slowdown_must_pass_both_parts_of_the_tolerance() {
    let verdict = |baseline, candidate| held(steady(baseline, candidate), 0.001).verdict;
    assert_eq!(verdict(100.0, 111.0), Verdict::Slower);
    assert_eq!(verdict(1.0, 1000.0), Verdict::Slower);
    assert_eq!(verdict(111.0, 100.0), Verdict::Faster);
    assert_eq!(verdict(100.0, 109.0), Verdict::Equivalent);
    assert_eq!(verdict(0.2, 0.5), Verdict::Equivalent);
}

#[test]
fn lack_of_time_lets_off_only_a_candidate_that_looks_innocent() {
    let hurried = |candidate| held(Script { max_runs: 0, ..steady(100.0, candidate) }, 0.001);
    assert_eq!(hurried(100.0).pairs.len(), 5);
    assert_eq!((hurried(150.0).verdict, hurried(150.0).pairs.len()), (Verdict::Slower, 12));
}

#[test]
fn an_arm_at_the_edge_of_the_tolerance_is_called_slower_no_more_often_than_stated() {
    let mut rng = SmallRng::seed_from_u64(7);
    let mut slower = |factor: f64| {
        let is_slower = |_: &u32| {
            let time = |arm: Arm, _| [100.0, 100.0 * factor][arm.index()] * noise(&mut rng, 0.1);
            held(script(time), 0.02).verdict == Verdict::Slower
        };
        (0..2000).filter(is_slower).count()
    };
    assert!(slower(1.1) <= 40);
    assert!(slower(1.4) >= 1960);
}
