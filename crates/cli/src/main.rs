//! The `planwright` command: arguments, progress and printing.

mod allow;
mod arguments;
mod changes;
mod commands;
mod database;
#[cfg(feature = "engine")]
mod engine;
mod failure;
mod help;
mod input;
mod limits;
mod live;
mod made_up;
mod model;
mod next_step;
mod postgres;
mod progress;
mod role;
#[cfg(feature = "engine")]
mod sample;
mod signals;
mod terminal;
mod usage;

use std::process::ExitCode;

use failure::Exit;
use planwright_proof::STACK_BYTES;

fn main() -> ExitCode {
    let arguments = match usage::parse() {
        Ok(arguments) if arguments.parse_only => return ExitCode::SUCCESS,
        Ok(arguments) => arguments,
        Err(exit) => return ExitCode::from(exit as u8),
    };
    let worker =
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || arguments.command.run());
    let exit = match worker.map(|worker| worker.join()) {
        Ok(ended) => ended.unwrap_or(Exit::CouldNotRun),
        Err(error) => {
            terminal::note(&format!("error: cannot start a thread: {error}"));
            Exit::CouldNotRun
        }
    };
    ExitCode::from(exit as u8)
}
