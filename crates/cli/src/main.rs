//! The `planwright` command: arguments, progress and printing.

mod allowances;
mod arguments;
mod commands;
mod database;
mod destination;
#[cfg(feature = "engine")]
mod engine;
mod failure;
mod help;
mod hint_rows;
mod json;
mod limits;
#[cfg(feature = "engine")]
mod locked_plans;
mod model;
#[cfg(feature = "engine")]
mod output;
mod postgres;
mod private_output;
mod progress;
#[cfg(feature = "engine")]
mod sample;
mod scorecard;
mod signals;
mod source;
mod sql_folder;
mod table;
mod terminal;
mod usage;
mod workload;

use std::process::ExitCode;

use arguments::{Arguments, Command};
use failure::Exit;
use planwright_proof::STACK_BYTES;

fn main() -> ExitCode {
    let arguments = match usage::parse() {
        Ok(arguments) if arguments.parse_only => return ExitCode::SUCCESS,
        Ok(arguments) => arguments,
        Err(exit) => return ExitCode::from(exit as u8),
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
        Command::Report(report) => (commands::report(report), false),
        Command::Mcp(mcp) => (commands::mcp(mcp), false),
        Command::Generate(generate) => (commands::generate(generate), generate.json),
        Command::Split(split) => (commands::split(split), split.json),
        Command::Record(record) => (commands::record(record), record.json),
        Command::Transcripts(transcripts) => (commands::transcripts(transcripts), false),
        Command::Rollouts(rollouts) => (commands::rollouts(rollouts), false),
        Command::Doctor(doctor) => (commands::doctor(doctor), doctor.json),
        Command::Completions(shell) => (commands::completions(shell), false),
        Command::Man(man) => (commands::man(man), false),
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
        #[cfg(feature = "workers")]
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
                Command::Doctor(_) => terminal::print_json(&json::failed_doctor(&failure)),
                _ => terminal::print(&json::failure(&failure)),
            };
        }
        failure.report()
    })
}
