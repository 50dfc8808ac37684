//! A profile for a terminal.

use planwright_bench::profile::{Profile, Sampler, Summary};

use crate::figures::{counted, percent};
use crate::{bench, text};

const NAME_CHARACTERS: usize = 72;

pub fn buckets(summary: &Summary) -> String {
    let header = ["bucket", "CPU time", "wall time", "if free, at most"].map(String::from);
    let rows = summary.buckets.iter().map(|bucket| {
        let mut name: String = bucket.name.chars().take(NAME_CHARACTERS).collect();
        name.extend((name.len() < bucket.name.len()).then_some('…'));
        let bound = bucket.amdahl_bound.map_or("no bound".to_owned(), |it| format!("{it:.2}x"));
        [name, percent(bucket.share), percent(bucket.wall_share), bound]
    });
    let rest = [
        ["unattributed", &percent(summary.unattributed), "", ""].map(String::from),
        ["waiting", "", &percent(summary.waiting), ""].map(String::from),
    ];
    text::table([header].into_iter().chain(rows).chain(rest), 1)
}

pub fn context_lines(profile: &Profile) -> Vec<String> {
    let Summary { samples, cpu_seconds, wall_seconds, background, .. } = &profile.summary;
    let sampler = if profile.sampler == Sampler::Perf { "perf" } else { "ptrace" };
    let samples = counted(*samples, "sample");
    let taken =
        format!("{samples} by {sampler}: {cpu_seconds:.2} s of CPU time in {wall_seconds:.2} s.");
    let left_out = background.iter().map(|it| {
        format!(
            "Left out, as the answer does not wait for it: thread {}, {:.2} s.",
            it.thread, it.cpu_seconds
        )
    });
    let machine = bench::machine(&profile.environment);
    [taken].into_iter().chain(left_out).chain([machine]).collect()
}
