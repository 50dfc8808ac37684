//! From samples to shares, and to what making a bucket free could gain.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::Serialize;

use super::rules::Rules;
use super::samples::{KERNEL_MARK, Sample, Samples, is_own_function};
use super::waiting::background_threads;

const MAX_FUNCTIONS: usize = 40;
/// Without rules. The other functions count as unattributed.
const MAX_FUNCTION_BUCKETS: usize = 20;

/// Every share but `waiting` is of the CPU time of the threads that the answer waits for.
#[derive(Debug, Serialize)]
pub struct Summary {
    /// Of those threads.
    pub samples: usize,
    pub cpu_seconds: f64,
    pub wall_seconds: f64,
    /// The largest first.
    pub buckets: Vec<Bucket>,
    pub unattributed: f64,
    /// The function that has most of that time, or the file if the function has no name.
    #[serde(skip)]
    pub(super) hottest_unattributed: Option<String>,
    /// The share of the wall time in which none of them ran.
    pub waiting: f64,
    pub background: Vec<Background>,
    pub functions: Vec<Function>,
}

#[derive(Debug, Serialize)]
pub struct Bucket {
    pub name: String,
    pub share: f64,
    pub wall_share: f64,
    /// The speed-up if it took no time. `None` if nothing else was seen.
    pub amdahl_bound: Option<f64>,
}

/// The threads of one name that were left out.
#[derive(Debug, Serialize)]
pub struct Background {
    pub thread: String,
    pub cpu_seconds: f64,
}

#[derive(Debug, Serialize)]
pub struct Function {
    pub name: String,
    /// With what it called.
    pub share: f64,
    /// As the innermost function that has a name and is not the kernel's.
    pub own_share: f64,
}

/// Also gives the microseconds of each stack, under its bucket.
pub fn of(samples: &Samples, rules: &Rules) -> (Summary, BTreeMap<String, u64>) {
    let left_out = background_threads(samples, rules);
    let (mut awaited, others): (Vec<Sample>, Vec<Sample>) =
        samples.all.iter().partition(|sample| !left_out.contains(&sample.thread.id));
    awaited.sort_by(|a, b| a.at.total_cmp(&b.at));
    let by_stack = totals(awaited.iter().map(|sample| (sample.stack, sample.length)));
    let cpu_seconds = by_stack.values().fold(0.0, |sum, seconds| sum + seconds);
    let walls = wall_lengths(&awaited);
    let busy_seconds: f64 = walls.iter().sum();
    let wall_seconds = samples.seconds.max(busy_seconds);
    let classifier = Classifier::new(samples, rules, &by_stack);

    let bucket_of = |sample: &Sample| classifier.of_stack[sample.stack];
    let cpu = totals(awaited.iter().map(|sample| (bucket_of(sample), sample.length)));
    let wall = totals(awaited.iter().map(bucket_of).zip(walls));
    let by_thread = totals(awaited.iter().map(|it| ((bucket_of(it), it.thread.id), it.length)));
    let bucket = |(index, name): (usize, &String)| {
        let key = Some(index);
        // Work that one thread does alone is not shortened by the others running beside it.
        let threads = by_thread.range((key, i32::MIN)..=(key, i32::MAX)).map(|(_, &it)| it);
        let wall_share =
            share(threads.fold(wall.get(&key).copied().unwrap_or(0.0), f64::max), wall_seconds);
        Bucket {
            name: name.clone(),
            share: share(cpu.get(&key).copied().unwrap_or(0.0), cpu_seconds),
            wall_share,
            amdahl_bound: (wall_share < 0.999).then(|| 1.0 / (1.0 - wall_share)),
        }
    };
    let mut buckets: Vec<Bucket> = classifier.names.iter().enumerate().map(bucket).collect();
    buckets.sort_by(|a, b| b.share.total_cmp(&a.share));

    let summary = Summary {
        samples: awaited.len(),
        cpu_seconds,
        wall_seconds,
        buckets,
        unattributed: share(cpu.get(&None).copied().unwrap_or(0.0), cpu_seconds),
        hottest_unattributed: hottest_unattributed(samples, &by_stack, &classifier),
        waiting: share(wall_seconds - busy_seconds, wall_seconds),
        background: background(samples, &others),
        functions: functions(samples, &by_stack, cpu_seconds),
    };
    let named = |(&stack, &seconds): (&usize, &f64)| {
        let bucket = classifier.of_stack[stack].map_or("unattributed", |it| &classifier.names[it]);
        let frames = samples.stacks[stack].iter().map(|&it| samples.names[it].as_str());
        (super::flame::fold(bucket, frames), (seconds * 1e6) as u64)
    };
    (summary, by_stack.iter().map(named).collect())
}

fn hottest_unattributed(
    samples: &Samples,
    by_stack: &BTreeMap<usize, f64>,
    classifier: &Classifier,
) -> Option<String> {
    let unattributed = by_stack.iter().filter(|(stack, _)| classifier.of_stack[**stack].is_none());
    let by_function = totals(unattributed.filter_map(|(&stack, &seconds)| {
        let stack = &samples.stacks[stack];
        let innermost = || stack.iter().find(|&&it| !samples.names[it].ends_with(KERNEL_MARK));
        Some((owner(samples, stack).or_else(|| innermost().copied())?, seconds))
    }));
    largest(&by_function, 1).first().map(|&name| samples.names[name].clone())
}

/// A thread goes by its last name, since it has its parent's until it takes one.
fn background(samples: &Samples, left_out: &[Sample]) -> Vec<Background> {
    let names: BTreeMap<i32, usize> =
        left_out.iter().map(|it| (it.thread.id, it.thread.name)).collect();
    let by_name = totals(left_out.iter().map(|it| (names[&it.thread.id], it.length)));
    let named = |(name, cpu_seconds): (usize, f64)| Background {
        thread: samples.names[name].clone(),
        cpu_seconds,
    };
    by_name.into_iter().map(named).collect()
}

fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { (part / whole).min(1.0) } else { 0.0 }
}

fn totals<K: Ord>(parts: impl Iterator<Item = (K, f64)>) -> BTreeMap<K, f64> {
    let mut totals = BTreeMap::new();
    parts.for_each(|(key, part)| *totals.entry(key).or_default() += part);
    totals
}

/// Each moment is shared among the threads that ran in it. `samples` are in order of time.
fn wall_lengths(samples: &[Sample]) -> Vec<f64> {
    let wall_length = |sample: &Sample| {
        let before = |at: f64| samples.partition_point(|other| other.at < at);
        let near = &samples
            [before(sample.at - sample.length / 2.0)..before(sample.at + sample.length / 2.0)];
        let threads: BTreeSet<i32> = near.iter().map(|other| other.thread.id).collect();
        sample.length / threads.len().max(1) as f64
    };
    samples.iter().map(wall_length).collect()
}

/// Sorts each stack into a bucket.
struct Classifier {
    names: Vec<String>,
    of_stack: Vec<Option<usize>>,
}

impl Classifier {
    fn new(samples: &Samples, rules: &Rules, by_stack: &BTreeMap<usize, f64>) -> Classifier {
        let (functions, stacks) = (&samples.names, samples.stacks.iter());
        if rules.buckets.is_empty() {
            let hottest = largest(&own_seconds(samples, by_stack), MAX_FUNCTION_BUCKETS);
            let bucket = |stack| hottest.iter().position(|&it| Some(it) == owner(samples, stack));
            let names = hottest.iter().map(|&name| functions[name].clone()).collect();
            return Classifier { names, of_stack: stacks.map(|stack| bucket(stack)).collect() };
        }
        let of_function: Vec<_> = functions.iter().map(|name| rules.bucket_of(name)).collect();
        Classifier {
            names: rules.buckets.iter().map(|bucket| bucket.0.clone()).collect(),
            of_stack: stacks.map(|stack| stack.iter().find_map(|&it| of_function[it])).collect(),
        }
    }
}

/// The innermost function that has a name and is not the kernel's.
fn owner(samples: &Samples, stack: &[usize]) -> Option<usize> {
    // The C library's start-up code would otherwise own all of a stripped program.
    let name = |&function: &usize| samples.names[function].as_str();
    let program = stack.iter().take_while(|it| !name(it).starts_with("__libc_start"));
    program.copied().find(|it| is_own_function(name(it)))
}

fn own_seconds(samples: &Samples, by_stack: &BTreeMap<usize, f64>) -> BTreeMap<usize, f64> {
    let stacks = by_stack.iter().map(|(&stack, &seconds)| (&samples.stacks[stack], seconds));
    totals(stacks.filter_map(|(stack, seconds)| Some((owner(samples, stack)?, seconds))))
}

fn largest(seconds: &BTreeMap<usize, f64>, count: usize) -> Vec<usize> {
    seconds.iter().sorted_by(|a, b| b.1.total_cmp(a.1)).take(count).map(|it| *it.0).collect()
}

/// Those with the most time of their own, and those with the most in all.
fn functions(
    samples: &Samples,
    by_stack: &BTreeMap<usize, f64>,
    cpu_seconds: f64,
) -> Vec<Function> {
    let names = &samples.names;
    let own = own_seconds(samples, by_stack);
    let all = totals(by_stack.iter().flat_map(|(&stack, &seconds)| {
        let distinct: BTreeSet<usize> = samples.stacks[stack].iter().copied().collect();
        distinct.into_iter().filter(|&it| is_own_function(&names[it])).map(move |it| (it, seconds))
    }));
    let chosen = largest(&own, MAX_FUNCTIONS).into_iter().chain(largest(&all, MAX_FUNCTIONS));
    let function = |name: usize| Function {
        name: names[name].clone(),
        share: share(all[&name], cpu_seconds),
        own_share: share(own.get(&name).copied().unwrap_or(0.0), cpu_seconds),
    };
    chosen.unique().map(function).collect()
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::super::samples::Thread;
    use super::*;

    const RULES: &str = "background_threads = ['^gc$']
        bucket = [{ name = 'a', symbols = ['^a$'] }, { name = 'b', symbols = ['^b$'] }]";

    /// A second of process 1, from each thread's id, name, milliseconds and stack.
    fn summary(spans: &[(i32, &str, Range<u32>, &str)]) -> Summary {
        let mut samples = Samples { seconds: 1.0, ..Samples::default() };
        for (id, name, span, stack) in spans {
            let thread =
                Thread { process: 1, id: *id, name: samples.names.insert_full(name.to_string()).0 };
            let frames =
                stack.split(' ').map(|it| samples.names.insert_full(it.into()).0).collect();
            let stack = samples.stacks.insert_full(frames).0;
            let sample = |ms| Sample { thread, at: f64::from(ms) / 1e3, length: 1e-3, stack };
            samples.all.extend(span.clone().map(sample));
        }
        of(&samples, &Rules::parse("rules", RULES).unwrap()).0
    }

    fn figures(summary: &Summary, name: &str) -> String {
        let bucket = summary.buckets.iter().find(|bucket| bucket.name == name).unwrap();
        format!("{:.2} {:.2}x", bucket.share, bucket.amdahl_bound.unwrap())
    }

    #[test]
    fn the_innermost_match_counts_and_waiting_limits_the_gain() {
        let found = summary(&[(1, "m", 0..400, "memcpy a b"), (1, "m", 400..500, "other")]);
        assert_eq!([figures(&found, "a"), figures(&found, "b")], ["0.80 1.67x", "0.00 1.00x"]);
        assert_eq!(format!("{:.2} {:.2}", found.unattributed, found.waiting), "0.20 0.50");
    }

    #[test]
    fn much_unattributed_time_gets_its_reason() {
        let reason = |stack| {
            let found = summary(&[(1, "m", 0..400, "a"), (1, "m", 400..1000, stack)]);
            let rules = Rules::parse("rules", RULES).unwrap();
            super::super::unattributed::warning(&found, &rules).map(|it| it.message)
        };
        let stripped = reason("read_[k] [app] [app] __libc_start_main [app]").unwrap();
        assert!(stripped.starts_with("60%") && stripped.contains("`app`, where no symbol"));
        assert!(reason("[libc.so.6] c main").unwrap().contains("`c`, so add a rule"));
        assert_eq!(reason("[libc.so.6] b main"), None);
    }

    #[test]
    fn serial_work_is_worth_more_than_its_share_of_the_cpu() {
        let workers = (2..6).map(|id| (id, "w", 500..1000, "b"));
        let found = summary(&workers.chain([(1, "m", 0..500, "a")]).collect::<Vec<_>>());
        assert_eq!([figures(&found, "a"), figures(&found, "b")], ["0.20 2.00x", "0.80 2.00x"]);
    }

    #[test]
    fn a_thread_that_is_left_running_or_is_named_is_left_out() {
        let main = [(1, "m", 0..500, "a"), (1, "m", 500..1000, "other")];
        for helper in [(2, "spinner", 0..1000, "b"), (2, "gc", 0..300, "b")] {
            let found = summary(&[&main[..], std::slice::from_ref(&helper)].concat());
            assert_eq!([figures(&found, "a"), figures(&found, "b")], ["0.50 2.00x", "0.00 1.00x"]);
            assert_eq!(found.background[0].thread, helper.1);
        }
        assert!(
            summary(&[&main[..], &[(2, "joined", 0..300, "b")]].concat()).background.is_empty()
        );
    }
}
