//! Describes the machine that a figure was taken on.

use std::fs;
use std::path::Path;
use std::sync::atomic::AtomicBool;

use crate::process::Invocation;
use crate::stored::Machine;

/// `folder` is where the commands run.
pub fn describe(folder: &Path, interrupt: &AtomicBool) -> Machine {
    Machine {
        cpu: field("/proc/cpuinfo", "model name"),
        cores: std::thread::available_parallelism().map_or(1, usize::from),
        governor: read("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor"),
        load: [load(), None],
        kernel: read("/proc/sys/kernel/osrelease"),
        tools: [("planwright".to_owned(), env!("CARGO_PKG_VERSION").to_owned())].into(),
        commit: commit(folder, interrupt),
    }
}

pub fn load() -> Option<f64> {
    read("/proc/loadavg")?.split(' ').next()?.parse().ok()
}

/// From a file of `name: value` lines.
pub fn field(path: &str, name: &str) -> Option<String> {
    let text = read(path)?;
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|field| field.0.trim() == name).map(|field| field.1.trim().to_owned())
}

fn read(path: &str) -> Option<String> {
    fs::read_to_string(path).ok().map(|text| text.trim().to_owned())
}

fn commit(folder: &Path, interrupt: &AtomicBool) -> Option<String> {
    let git = |words: &[&str]| {
        let words = ["git", "--no-optional-locks"].iter().chain(words).copied();
        Invocation::of(words, folder).ask(interrupt).map(|[out, _]| out)
    };
    let commit = git(&["rev-parse", "--short=12", "HEAD"])?;
    let changes = git(&["status", "--porcelain", "--untracked-files=no"])?;
    Some(if changes.is_empty() { commit } else { commit + "-dirty" })
}
