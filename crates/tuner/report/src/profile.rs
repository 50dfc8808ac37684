//! A profile for a terminal.

use planwright_base::cut_to;
use planwright_bench::profile::{Profile, Summary};

use crate::figures::{counted, percent};
use crate::{bench, text};

const NAME_CHARACTERS: usize = 72;

pub fn buckets(summary: &Summary) -> String {
    let header = ["bucket", "CPU time", "wall time", "if free, at most"];
    let rows = summary.buckets.iter().map(|bucket| {
        let name = cut_to(&bucket.name, NAME_CHARACTERS);
        let bound = bucket.amdahl_bound.map_or("no bound".to_owned(), |it| format!("{it:.2}x"));
        [name, percent(bucket.share), percent(bucket.wall_share), bound]
    });
    let rest = [
        ["unattributed", &percent(summary.unattributed), "", ""].map(String::from),
        ["waiting", "", &percent(summary.waiting), ""].map(String::from),
    ];
    text::titled(header, rows.chain(rest), 1)
}

pub fn context_lines(profile: &Profile) -> Vec<String> {
    let Summary { samples, cpu_seconds, wall_seconds, background, .. } = &profile.summary;
    let sampler = text::word(profile.sampler);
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
