//! The `planwright` command: arguments, progress and printing.

mod arguments;
mod commands;
mod database;
#[cfg(feature = "engine")]
mod engine;
mod failure;
mod hint_rows;
mod json;
mod limits;
#[cfg(feature = "engine")]
mod locked_plans;
mod model;
#[cfg(feature = "engine")]
mod output;
mod postgres;
mod progress;
#[cfg(feature = "engine")]
mod sample;
mod scorecard;
mod signals;
mod source;
mod sql_folder;
mod table;
mod terminal;
mod workload;

use std::process::ExitCode;

use clap::Parser;
use planwright_plan::problem::Problem;
use planwright_plan::secrets::without_passwords;

use arguments::{Arguments, Command};
use failure::{Exit, Failure};

/// Query trees and plans are walked by recursion, up to a stated depth.
const STACK_BYTES: usize = 256 << 20;

fn main() -> ExitCode {
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        // A misplaced URL is quoted in the message.
        Err(error) if error.use_stderr() => {
            let message = without_passwords(&error.to_string());
            terminal::note(message.trim_end());
            if std::env::args_os().any(|argument| argument == "--json") {
                let cause =
                    message.lines().next().unwrap_or_default().trim_start_matches("error: ");
                let failure = Failure::bad_input(Problem::new(cause, "see planwright --help"));
                let _ = terminal::print(&json::failure(&failure));
            }
            return ExitCode::from(Exit::BadInput as u8);
        }
        Err(help) => help.exit(),
    };
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| run(arguments));
    let exit = match worker.map(|worker| worker.join()) {
        Ok(ended) => ended.unwrap_or(Exit::CouldNotRun),
        Err(error) => {
            terminal::note(&format!("error: cannot start a thread: {error}"));
            Exit::CouldNotRun
        }
    };
    ExitCode::from(exit as u8)
}

fn run(arguments: Arguments) -> Exit {
    let (ended, json) = match &arguments.command {
        Command::Capture(capture) => (commands::capture(capture), capture.json),
        Command::Tune(tune) => (commands::tune(tune), tune.search.json),
        Command::Scorecard(card) => (commands::scorecard(card), card.search.json),
        Command::Mcp(mcp) => (commands::mcp(mcp), false),
        Command::Generate(generate) => (commands::generate(generate), generate.json),
        Command::Split(split) => (commands::split(split), split.json),
        Command::Record(record) => (commands::record(record), record.json),
        Command::Transcripts(transcripts) => (commands::transcripts(transcripts), false),
        Command::Rollouts(rollouts) => (commands::rollouts(rollouts), false),
        Command::Demo(demo) => (commands::demo(demo), demo.json),
        #[cfg(feature = "engine")]
        Command::Query(query) => (commands::query(query), false),
        #[cfg(feature = "engine")]
        Command::Seal(seal) => (commands::seal(seal), false),
        #[cfg(feature = "engine")]
        Command::Serve(serve) => (commands::serve(serve), false),
        Command::Export(export) => (commands::export(export), export.json),
        Command::Check(check) => (commands::check(check), check.json),
        Command::Gate(gate) => (commands::gate(gate), gate.json),
        #[cfg(feature = "engine")]
        Command::Worker(worker) => (commands::worker(worker), false),
        Command::Calibrate(calibrate) => (commands::calibrate(calibrate), calibrate.json),
        Command::Bench(bench) => (commands::bench(bench), bench.json),
        Command::Profile(profile) => (commands::profile(profile), profile.json),
        #[cfg(feature = "engine")]
        Command::Replay(replay) => (commands::replay(replay), false),
    };
    ended.unwrap_or_else(|failure| {
        if json {
            // The failure itself is what matters, and it goes to standard error as well.
            let _ = match arguments.command {
                Command::Gate(_) => terminal::print_json(&json::failed_gate(&failure)),
                Command::Bench(_) => terminal::print_json(&json::without("results", &failure)),
                Command::Profile(_) => terminal::print_json(&json::without("buckets", &failure)),
                _ => terminal::print(&json::failure(&failure)),
            };
        }
        failure.report()
    })
}
