//! The options of every command that runs the engine.

use std::path::PathBuf;

use clap::Args;

// Each option names its heading, since clap lets a group's run on over the options after it.
const HEADING: &str = "Engine";
const HIDDEN: bool = cfg!(not(feature = "engine"));

#[derive(Args, Clone, Default, PartialEq)]
pub struct Limits {
    /// The memory budget, such as 512MB; MB means MiB [default: 2GB]
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = HEADING, hide = HIDDEN)]
    pub memory: Option<u64>,
    /// [default: one a core]
    #[arg(long, value_name = "N", help_heading = HEADING, hide = HIDDEN)]
    pub threads: Option<usize>,
    /// Where to put what does not fit in memory [default: the temporary folder]
    #[arg(long, value_name = "DIR", help_heading = HEADING, hide = HIDDEN)]
    pub spill: Option<PathBuf>,
    /// The most to spill at one time [default: 32GB]
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = HEADING, hide = HIDDEN)]
    pub spill_limit: Option<u64>,
    /// Refuse a query that does not fit in memory
    #[arg(long, conflicts_with_all = ["spill", "spill_limit"], help_heading = HEADING, hide = HIDDEN)]
    pub no_spill: bool,
    /// For TIMESTAMPTZ values, such as Europe/Stockholm [default: UTC]
    #[arg(long, value_name = "ZONE", help_heading = HEADING, hide = HIDDEN)]
    pub timezone: Option<String>,
}

pub fn size(text: &str) -> Result<u64, &'static str> {
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let units = ["k", "m", "g", "t"];
    let power = units
        .iter()
        .position(|it| unit.strip_prefix(it).is_some_and(|rest| ["", "b", "ib"].contains(&rest)));
    let bytes = number
        .trim()
        .parse()
        .ok()
        .zip(power)
        .map(|(n, power): (f64, _)| n * 1024_f64.powi(power as i32 + 1));
    let bytes = bytes.filter(|bytes| (0.0..1e18).contains(bytes));
    bytes.map(|bytes| bytes as u64).ok_or("give a number and a unit, such as 512MB or 1.5GB")
}
