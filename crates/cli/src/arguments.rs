//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use planwright_model::clock::SystemClock;
use planwright_model::proposer::Proposer;
use planwright_proof::Options;

use crate::commands::{
    Calibrate, Capture, Check, Export, Gate, Generate, Mcp, Record, Rollouts, Split, Transcripts,
};
#[cfg(feature = "engine")]
use crate::commands::{Query, Seal, Serve};
use crate::database::{self, Access, Database};
use crate::failure::Failure;
use crate::limits::Limits;
use crate::model::ModelOptions;

pub const LOCK: &str = "planwright.lock";
pub const LONGEST: Duration = Duration::from_secs(20 * 24 * 3600);

pub const DEFAULTS: Options = Options {
    budget: 40,
    time: Duration::from_secs(30 * 60),
    timeout: Duration::from_secs(30),
    allow_parallel: false,
    lock_unverified: false,
    least_pairs: 0,
    without: None,
    clock: &SystemClock,
    seed: None,
};

const DEMO_DB_HELP: &str = match cfg!(feature = "engine") {
    true => {
        "A PostgreSQL server, or a folder for the engine's sample [default: a temporary folder]"
    }
    false => "A PostgreSQL server, which this build needs as it has no engine",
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

#[derive(Subcommand)]
pub enum Command {
    /// Make a workload from pg_stat_statements or from server logs
    Capture(Capture),
    /// Search for faster plans, prove them, and write them to the lock
    Tune(Tune),
    /// Benchmark the search: tune a workload, time the results again, and keep nothing
    Scorecard(Scorecard),
    /// Show a run of tune, gate, calibrate or bench as Markdown, or as one HTML page
    Report(crate::commands::Report),
    /// Print the lock's plans, or put them into PostgreSQL's hint table
    Export(Export),
    /// Tell whether each locked plan is still applied, and its proof still holds
    Check(Check),
    /// Compare two databases before an upgrade, a migration or a release
    Gate(Gate),
    /// Tell whether a server can be trusted to measure
    Calibrate(Calibrate),
    /// Compare commands or builds: the same output first, then a fair race
    Bench(crate::commands::Bench),
    /// Show where a command, or the engine, spends its time, and what could be gained
    Profile(crate::commands::Profile),
    #[cfg(feature = "engine")]
    #[command(hide = true)]
    Replay(crate::commands::Replay),
    /// Generate a sample, tune it, and remove it
    Demo(Demo),
    /// Run one statement on a folder of Parquet
    #[cfg(feature = "engine")]
    Query(Query),
    /// Add CSV, JSON lines or Parquet files to a table, as immutable segments
    #[cfg(feature = "engine")]
    Seal(Seal),
    /// Let PostgreSQL clients query a folder of Parquet
    #[cfg(feature = "engine")]
    Serve(Serve),
    /// Take a share of the work of `query --workers`
    #[cfg(feature = "workers")]
    Worker(crate::commands::Worker),
    /// Let an MCP client propose plans, on standard input and output
    Mcp(Mcp),
    /// Make a workload to train on, from a database's keys and values
    Generate(Generate),
    /// Split a workload so that no topology of joins is in two parts
    Split(Split),
    /// Record how the search or a model tunes a workload
    Record(Record),
    /// Print the sound trajectories as chat messages
    Transcripts(Transcripts),
    /// Serve episodes and their rewards to a trainer, on standard input and output
    Rollouts(Rollouts),
    /// Check a server's rights, extensions and settings, and say how to mend each
    Doctor(crate::commands::Doctor),
    /// Print a script that completes commands and options in a shell
    Completions(crate::commands::Completions),
    /// Print a man page, or write them all
    Man(crate::commands::Man),
}

#[derive(Args)]
pub struct Tune {
    #[command(flatten)]
    pub search: Search,
    /// The run folder; name it again to resume [default: a new one in planwright-runs]
    #[arg(long, value_name = "DIR", value_parser = path)]
    pub out: Option<PathBuf>,
    /// Where proven plans go; its other entries stay
    #[arg(long, value_name = "FILE", default_value = LOCK, value_parser = path)]
    pub lock: PathBuf,
    /// Lock a winner even if the default plan timed out, so that no rows could be compared
    #[arg(long)]
    pub lock_unverified: bool,
    /// Check and plan each statement, but run none and write nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub model: ModelOptions,
}

#[derive(Args)]
pub struct Scorecard {
    #[command(flatten)]
    pub search: Search,
    /// Leave a proposer out, to see what it adds
    #[arg(long, value_name = "PROPOSER", value_parser = proposer())]
    pub without: Option<Proposer>,
    #[command(flatten)]
    pub model: ModelOptions,
}

/// What to tune, where, and within what limits.
#[derive(Args)]
pub struct Search {
    /// SQL files, and folders of them
    #[arg(required = true)]
    pub workload: Vec<PathBuf>,
    #[arg(long, help = database::HELP)]
    pub db: String,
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
    #[command(flatten)]
    pub access: Access,
    #[command(flatten)]
    pub limits: Limits,
}

impl Search {
    pub fn open(&self) -> Result<Database, Failure> {
        Database::open(&self.db, &self.access, &self.limits)
    }

    pub fn options(&self) -> Options {
        let Search { budget, time, timeout: Timeout { timeout }, allow_parallel, .. } = *self;
        Options { budget, time, timeout, allow_parallel, ..DEFAULTS }
    }
}

/// For a command that runs statements, but does not search.
#[derive(Args)]
pub struct Timeout {
    /// For one execution
    #[arg(long, default_value = humantime::format_duration(DEFAULTS.timeout).to_string(), value_parser = duration)]
    pub timeout: Duration,
}

#[derive(Args)]
pub struct Demo {
    #[arg(long, help = DEMO_DB_HELP)]
    pub db: Option<String>,
    /// Keep the run folder here, with the sample's lock in it
    #[arg(long, value_name = "DIR", value_parser = path)]
    pub out: Option<PathBuf>,
    /// Print one JSON document instead of the table
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub limits: Limits,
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

fn proposer() -> impl TypedValueParser<Value = Proposer> {
    let named = |name: String| Proposer::SEARCHING.into_iter().find(|it| it.name() == name);
    PossibleValuesParser::new(Proposer::SEARCHING.map(Proposer::name))
        .try_map(move |name| named(name).ok_or("there is no such proposer"))
}

fn budget(text: &str) -> Result<usize, &'static str> {
    text.parse().ok().filter(|&plans| plans > 0).ok_or("give a whole number, 1 or more")
}

pub fn count_up_to(most: usize) -> impl Fn(&str) -> Result<usize, String> + Clone {
    move |text| {
        let count = text.parse().ok().filter(|count| (1..=most).contains(count));
        count.ok_or_else(|| format!("give a whole number from 1 to {most}"))
    }
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let in_range = |length: &Duration| (Duration::from_millis(1)..=LONGEST).contains(length);
    (humantime::parse_duration(text).ok().filter(in_range))
        .ok_or("give a number and a unit, such as 500ms, 30s or 2h, from 1ms to 20days")
}
