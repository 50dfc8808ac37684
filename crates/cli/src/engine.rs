//! Opening the engine on the folder that `--db` names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use planwright_engine::{Cancel, Engine, Options};

use crate::failure::Failure;
use crate::signals;

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Engine")]
pub struct Limits {
    /// The memory budget, such as 512MB; MB means MiB [default: 2GB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory: Option<u64>,
    /// [default: one a core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Where to put what does not fit in memory [default: the temporary folder]
    #[arg(long, value_name = "DIR")]
    spill: Option<PathBuf>,
    /// The most to spill at one time [default: 32GB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    spill_limit: Option<u64>,
    /// Refuse a query that does not fit in memory
    #[arg(long, conflicts_with_all = ["spill", "spill_limit"])]
    no_spill: bool,
    /// For TIMESTAMPTZ values, such as Europe/Stockholm [default: UTC]
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,
}

/// The engine, and the switch that Ctrl-C throws.
pub fn open(folder: &Path, limits: &Limits) -> Result<(Engine, Cancel), Failure> {
    let mut options = Options::default();
    if let Some(bytes) = limits.memory {
        options = options.memory(bytes as usize);
    }
    if let Some(threads) = limits.threads {
        options = options.threads(threads);
    }
    if let Some(folder) = &limits.spill {
        options = options.spill(folder);
    }
    if let Some(bytes) = limits.spill_limit {
        options = options.spill_limit(bytes);
    }
    if limits.no_spill {
        options = options.no_spill();
    }
    if let Some(zone) = &limits.timezone {
        options = options.timezone(zone);
    }
    let engine = Engine::open(folder, options)?;
    let interrupt = Arc::default();
    signals::catch(&interrupt)?;
    Ok((engine, interrupt.into()))
}

/// Whether `db` is meant as a folder, even one that is not there, rather than as a server.
pub fn is_folder(db: &str) -> bool {
    Path::new(db).is_dir() || (db.contains('/') && !db.contains(['=', ':', '@']))
}

fn size(text: &str) -> Result<u64, &'static str> {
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
