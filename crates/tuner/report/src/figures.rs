//! Numbers as people read them.

use itertools::Itertools;
use planwright_store::grouped;

pub fn time(ms: f64) -> String {
    match ms {
        ..10.0 => format!("{ms:.2} ms"),
        ..1000.0 => format!("{ms:.1} ms"),
        _ => format!("{:.2} s", ms / 1000.0),
    }
}

/// Rounded down, so that a bound stays a bound.
pub fn factor(speedup: f64) -> String {
    let digits = if speedup < 10.0 { 2 } else { 1 };
    let scale = 10_f64.powi(digits);
    format!("{:.*}x", digits as usize, (speedup * scale).floor() / scale)
}

/// Rounded outwards.
pub(crate) fn between(min: f64, max: f64) -> String {
    format!("between {} and {:.2}x", factor(min), (100.0 * max).ceil() / 100.0)
}

pub fn megabytes(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 / f64::from(1 << 20))
}

/// In the unit that suits it, as the server prints sizes.
pub(crate) fn size(bytes: u64) -> String {
    match bytes >> 20 {
        0 => format!("{} kB", bytes.div_ceil(1 << 10)),
        1..1024 => megabytes(bytes),
        _ => format!("{:.1} GB", bytes as f64 / f64::from(1 << 30)),
    }
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A time that may be long, such as what a workload saves.
pub(crate) fn span(ms: f64) -> String {
    match ms / 60_000.0 {
        ..2.0 => time(ms),
        minutes @ ..120.0 => format!("{minutes:.1} min"),
        minutes @ ..2880.0 => format!("{:.1} h", minutes / 60.0),
        minutes => format!("{:.1} days", minutes / 1440.0),
    }
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

pub(crate) fn amount(count: f64, noun: &str) -> String {
    let count = grouped(count);
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

pub(crate) fn some_of(names: &[String], max: usize) -> String {
    let shown = names.iter().take(max).join(", ");
    match names.len().saturating_sub(max) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
