//! Numbers as people read them.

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

pub fn megabytes(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 / f64::from(1 << 20))
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
