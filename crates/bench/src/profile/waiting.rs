//! Tells the threads that the answer does not wait for.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::rules::Rules;
use super::samples::{Sample, Samples};

/// A process's last stretch is this share of its time, and at least so many seconds.
const LAST_STRETCH_SHARE: f64 = 0.1;
const MIN_LAST_STRETCH_SECONDS: f64 = 0.05;
/// A thread that was sampled this near the end was still running. It allows for a time slice.
const AT_THE_END_SECONDS: f64 = 0.02;

/// The ids of those that the rules name, and of those that were left running.
pub fn background_threads(samples: &Samples, rules: &Rules) -> BTreeSet<i32> {
    let names = &samples.names;
    let threads: BTreeSet<_> = samples.all.iter().map(|sample| sample.thread).collect();
    let named = threads.iter().filter(|it| rules.background_threads.is_match(&names[it.name]));
    let mut found: BTreeSet<i32> = named.map(|thread| thread.id).collect();
    if rules.detect_background {
        let processes = samples.all.iter().into_group_map_by(|it| it.thread.process);
        found.extend(processes.iter().flat_map(|(&main, samples)| left_running(main, samples)));
    }
    found
}

/// A thread that runs up to the exit, while the main thread works instead of waiting for it.
///
/// One that ran beside the main thread for a stretch at the end only may be the other half of a
/// fork and join. So the main thread must have kept pace with it from its start, too.
fn left_running(main: i32, samples: &[&Sample]) -> Vec<i32> {
    let times = || samples.iter().map(|sample| sample.at);
    let (start, end) = (times().fold(f64::INFINITY, f64::min), times().fold(0.0, f64::max));
    let stretch = end - ((end - start) * LAST_STRETCH_SHARE).max(MIN_LAST_STRETCH_SECONDS);
    let mut threads = samples.iter().map(|it| (it.thread.id, it.at)).into_group_map();
    let Some(main_times) = threads.remove(&main) else { return Vec::new() };
    let is_left_running = |times: &Vec<f64>| {
        let since = |times: &[f64], from| times.iter().filter(|&&at| at >= from).count();
        let keeps_pace = |from| 3 * since(&main_times, from) >= since(times, from);
        since(times, end - AT_THE_END_SECONDS) > 0 && keeps_pace(stretch) && keeps_pace(times[0])
    };
    threads.into_iter().filter(|(_, times)| is_left_running(times)).map(|(id, _)| id).collect()
}
