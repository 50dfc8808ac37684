//! The command line, and the options that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser};
use planwright_model::clock::SystemClock;
use planwright_model::fix::Kinds;
use planwright_proof::Options;

use crate::commands::Command;
use crate::database::{Access, Database, DatabaseOptions};
use crate::failure::Failure;

pub const LOCK: &str = planwright_store::DEFAULT_LOCK;
pub const MAX_DURATION: Duration = Duration::from_secs(20 * 24 * 3600);

pub const DEFAULTS: Options = Options {
    budget: 40,
    time: Duration::from_secs(30 * 60),
    timeout: Duration::from_secs(30),
    allow_parallel: false,
    lock_unverified: false,
    min_pairs: 0,
    without: None,
    fixes: Kinds::STEERING,
    clock: &SystemClock,
    seed: None,
};

/// Makes recurring SQL queries faster, and proves it.
#[derive(Parser)]
#[command(name = "planwright", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Stop once the arguments are found sound, as the test of the examples does
    #[arg(long, hide = true)]
    pub parse_only: bool,
}

/// What to tune, where, and within what limits.
#[derive(Args)]
pub struct Search {
    /// SQL files, and folders of them
    #[arg(required = true)]
    pub workload: Vec<PathBuf>,
    #[command(flatten)]
    pub database: DatabaseOptions,
    /// The kinds of fix to look for: steering, rewrite, statistics, setting, index [default: all that can be proven]
    #[arg(long, value_name = "KIND,...", value_parser = kinds)]
    pub fixes: Option<Kinds>,
    /// Distinct plans to run for each statement, the default included
    #[arg(long, value_name = "PLANS", default_value_t = DEFAULTS.budget, value_parser = budget)]
    budget: usize,
    /// For the whole workload
    #[arg(long, default_value = humantime::format_duration(DEFAULTS.time).to_string(), value_parser = duration)]
    time: Duration,
    #[command(flatten)]
    timeout: Timeout,
    /// Let a plan use more or fewer parallel workers than the default does
    #[arg(long)]
    allow_parallel: bool,
    /// Print one JSON document instead of the table
    #[arg(long)]
    pub json: bool,
}

impl Search {
    pub fn options(&self) -> Options {
        let Search { budget, time, timeout: Timeout { timeout }, allow_parallel, .. } = *self;
        let fixes = self.fixes.unwrap_or(Kinds::OWN);
        Options { budget, time, timeout, allow_parallel, fixes, ..DEFAULTS }
    }

    pub fn open_database(&self, access: &Access) -> Result<Database, Failure> {
        let mut database = Database::open(&self.database.db, access, &self.database.limits)?;
        if !self.options().fixes.steering && database.backend().semantics().is_none() {
            let cause = "rewrites and changes are for PostgreSQL, but --db names a folder";
            return Err(Failure::bad_input(cause, "leave --fixes out, or give it steering"));
        }
        Ok(database)
    }
}

/// For a command that runs statements, but does not search.
#[derive(Args)]
pub struct Timeout {
    /// For one execution
    #[arg(long, default_value = humantime::format_duration(DEFAULTS.timeout).to_string(), value_parser = duration)]
    pub timeout: Duration,
}

/// A URL given by mistake would put its password into a file's name.
pub fn path(text: &str) -> Result<PathBuf, &'static str> {
    let is_connection = text.contains("://") || text.contains("password=");
    if is_connection {
        Err("give a path here, and the database with --db")
    } else {
        Ok(text.into())
    }
}

fn kinds(text: &str) -> Result<Kinds, &'static str> {
    let mut kinds = Kinds::NONE;
    for kind in text.split(',').map(str::trim) {
        match kind {
            "steering" => kinds.steering = true,
            "rewrite" => kinds.rewrite = true,
            "statistics" => kinds.statistics = true,
            "setting" => kinds.setting = true,
            "index" => kinds.index = true,
            _ => {
                return Err("there is no such kind of fix; give steering, rewrite, statistics, \
                             setting or index, or several with commas between");
            }
        }
    }
    Ok(kinds)
}

fn budget(text: &str) -> Result<usize, &'static str> {
    text.parse().ok().filter(|&plans| plans > 0).ok_or("give a whole number, 1 or more")
}

pub fn count_up_to(max: usize) -> impl Fn(&str) -> Result<usize, String> + Clone {
    move |text| {
        let count = text.parse().ok().filter(|count| (1..=max).contains(count));
        count.ok_or_else(|| format!("give a whole number from 1 to {max}"))
    }
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let in_range = |length: &Duration| (Duration::from_millis(1)..=MAX_DURATION).contains(length);
    (humantime::parse_duration(text).ok().filter(in_range))
        .ok_or("give a number and a unit, such as 500ms, 30s or 2h, from 1ms to 20days")
}

/// For a type that knows nothing of the command line: each choice's name, value and any help.
pub fn one_of<T: Clone + Send + Sync + 'static, const N: usize>(
    choices: [(&'static str, T, &'static str); N],
) -> impl TypedValueParser<Value = T> {
    let listed = choices.each_ref().map(|&(name, _, help)| match help {
        "" => PossibleValue::new(name),
        _ => PossibleValue::new(name).help(help),
    });
    PossibleValuesParser::new(listed).try_map(move |given| {
        let chosen = choices.iter().find(|(name, ..)| *name == given);
        chosen.map(|(_, value, _)| value.clone()).ok_or("there is no such choice")
    })
}
