//! One module a command. A command that has printed its results returns its exit status.

mod bench;
mod calibrate;
mod capture;
mod check;
mod completions;
mod demo;
mod doctor;
mod export;
mod gate;
mod generate;
mod man;
mod mcp;
mod profile;
mod prove;
#[cfg(feature = "engine")]
mod query;
mod record;
mod replay;
mod report;
mod rollouts;
mod sandbox;
mod scorecard;
#[cfg(feature = "engine")]
mod seal;
#[cfg(feature = "engine")]
mod serve;
mod split;
mod transcripts;
pub mod tune;
#[cfg(feature = "workers")]
mod worker;

use clap::Subcommand;
use planwright_report::tune::{Results, as_json};
use serde_json::{Value, json};

use crate::failure::{Exit, Failure};
use crate::terminal;

// A summary fits `--help` at 80 columns. `help/examples.txt` puts each command in its group.
#[derive(Subcommand)]
pub enum Command {
    /// Generate a sample, tune it, and remove it
    Demo(demo::Demo),
    /// Check a server's setup, and say how to mend each problem
    Doctor(doctor::Doctor),
    /// Make a workload from pg_stat_statements or from server logs
    Capture(capture::Arguments),
    /// Search for faster plans, prove them, and lock them
    Tune(tune::Tune),
    /// Make or remove a copy on which indexes may be tried
    Sandbox(sandbox::Sandbox),
    /// Compare your own rewrite with the original: rows, then time
    Prove(prove::Prove),
    /// Show a run as Markdown, or as one HTML page
    Report(report::Report),
    /// Let an MCP client propose plans, over stdio
    Mcp(mcp::Mcp),
    /// Print the lock's plans, or put them into the hint table
    Export(export::Export),
    /// Tell whether each locked plan is still applied and faster
    Check(check::Check),
    /// Compare two databases before an upgrade or a migration
    Gate(gate::Gate),
    /// Run one statement on a folder of Parquet
    #[cfg(feature = "engine")]
    Query(query::Arguments),
    /// Add CSV, JSON lines or Parquet files to a table
    #[cfg(feature = "engine")]
    Seal(seal::Seal),
    /// Let PostgreSQL clients query a folder of Parquet
    #[cfg(feature = "engine")]
    Serve(serve::Serve),
    /// Take a share of the work of `query --workers`
    #[cfg(feature = "workers")]
    Worker(worker::Worker),
    /// Compare commands or builds: their output, then their time
    Bench(bench::Bench),
    /// Show where a command or the engine spends its time
    Profile(profile::Profile),
    /// Tell whether a server can be trusted to measure
    Calibrate(calibrate::Calibrate),
    /// Benchmark the search on a workload, and keep nothing
    Scorecard(scorecard::Arguments),
    /// Print a script that completes commands in a shell
    Completions(completions::Completions),
    /// Print a man page, or write them all
    Man(man::Man),
    /// Make a workload from a database's keys and values
    Generate(generate::Generate),
    /// Split a workload so that no join topology is in two parts
    Split(split::Split),
    /// Record how the search or a model tunes a workload
    Record(record::Record),
    /// Print the sound trajectories as chat messages
    Transcripts(transcripts::Transcripts),
    /// Serve episodes and their rewards to a trainer
    Rollouts(rollouts::Rollouts),
    #[command(hide = true)]
    #[cfg(feature = "engine")]
    Replay(replay::Replay),
}

impl Command {
    pub fn run(&self) -> Exit {
        let (ended, json) = match self {
            Command::Demo(it) => (demo::run(it), it.json),
            Command::Doctor(it) => (doctor::run(it), it.json),
            Command::Capture(it) => (capture::run(it), it.json),
            Command::Tune(it) => (tune::run(it), it.search.json),
            Command::Sandbox(it) => (sandbox::run(it), it.is_json()),
            Command::Prove(it) => (prove::run(it), it.json),
            Command::Report(it) => (report::run(it), false),
            Command::Mcp(it) => (mcp::run(it), false),
            Command::Export(it) => (export::run(it), it.json),
            Command::Check(it) => (check::run(it), it.json),
            Command::Gate(it) => (gate::run(it), it.json),
            #[cfg(feature = "engine")]
            Command::Query(it) => (query::run(it), false),
            #[cfg(feature = "engine")]
            Command::Seal(it) => (seal::run(it), false),
            #[cfg(feature = "engine")]
            Command::Serve(it) => (serve::run(it), false),
            #[cfg(feature = "workers")]
            Command::Worker(it) => (worker::run(it), false),
            Command::Bench(it) => (bench::run(it), it.json),
            Command::Profile(it) => (profile::run(it), it.json),
            Command::Calibrate(it) => (calibrate::run(it), it.json),
            Command::Scorecard(it) => (scorecard::run(it), it.search.json),
            Command::Completions(it) => (completions::run(it), false),
            Command::Man(it) => (man::run(it), false),
            Command::Generate(it) => (generate::run(it), it.json),
            Command::Split(it) => (split::run(it), it.json),
            Command::Record(it) => (record::run(it), it.json),
            Command::Transcripts(it) => (transcripts::run(it), false),
            Command::Rollouts(it) => (rollouts::run(it), false),
            #[cfg(feature = "engine")]
            Command::Replay(it) => (replay::run(it), false),
        };
        ended.unwrap_or_else(|failure| {
            if json {
                // The failure itself is what matters, and it goes to standard error as well.
                let _ = terminal::print_json(&failure_as_json(Some(self), &failure));
            }
            failure.report()
        })
    }
}

/// The command's own document, with no results. A script that reads `passed` alone must not take a
/// gate that never ran for one that passed.
pub fn failure_as_json(command: Option<&Command>, failure: &Failure) -> Value {
    let error = &failure.problem;
    match command {
        Some(Command::Gate(_)) => {
            json!({"passed": false, "queries": [], "warnings": [], "error": error})
        }
        Some(Command::Prove(_)) => planwright_report::prove::failure_as_json(error),
        Some(Command::Bench(_)) => json!({"results": [], "warnings": [], "error": error}),
        Some(Command::Profile(_)) => json!({"buckets": [], "warnings": [], "error": error}),
        Some(Command::Sandbox(_)) => json!({"url": null, "warnings": [], "error": error}),
        Some(Command::Doctor(_)) => json!({"can_tune": false, "checks": [], "error": error}),
        _ => as_json(Results { error: Some(error), ..Results::default() }),
    }
}
