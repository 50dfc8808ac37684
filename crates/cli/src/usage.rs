//! Parses the command line, and answers one that names no work: with help, or with its mistake.

use std::io::ErrorKind::BrokenPipe;

use clap::FromArgMatches;
use clap::error::{ContextKind, ErrorKind};
use planwright_base::secrets::without_passwords;

use crate::arguments::Arguments;
use crate::commands::failure_as_json;
use crate::database::GET_THE_ENGINE;
use crate::failure::{Exit, Failure};
use crate::{help, terminal};

const ENGINE_COMMANDS: [&str; 4] = ["query", "seal", "serve", "worker"];

/// On an error, all has been said.
pub fn parse() -> Result<Arguments, Exit> {
    let matches = help::command().try_get_matches();
    matches.and_then(|matches| Arguments::from_arg_matches(&matches)).map_err(|error| {
        if error.use_stderr() {
            return explain(&error);
        }
        match error.print() {
            Err(error) if error.kind() != BrokenPipe => terminal::unwritable(&error).report(),
            _ => Exit::Done,
        }
    })
}

fn explain(error: &clap::Error) -> Exit {
    let failure = match left_out(error) {
        Some(failure) => {
            failure.report();
            failure
        }
        None => {
            // A misplaced URL is quoted in the message.
            let message = without_passwords(&error.to_string());
            terminal::note(message.trim_end());
            let cause = message.split("\n\n").next().unwrap_or_default();
            let words = Vec::from_iter(cause.trim_start_matches("error: ").split_whitespace());
            Failure::bad_input(words.join(" "), "see planwright --help")
        }
    };
    if std::env::args_os().any(|argument| argument == "--json") {
        let _ = terminal::print_json(&failure_as_json(None, &failure));
    }
    failure.exit
}

/// For a command that only the full build has.
fn left_out(error: &clap::Error) -> Option<Failure> {
    let name = error.get(ContextKind::InvalidSubcommand)?.to_string();
    if error.kind() != ErrorKind::InvalidSubcommand {
        None
    } else if cfg!(not(feature = "engine")) && ENGINE_COMMANDS.contains(&name.as_str()) {
        let cause = format!("this build has no engine, which {name} needs");
        Some(Failure::bad_input(cause, GET_THE_ENGINE))
    } else {
        (cfg!(not(feature = "workers")) && name == "worker").then(|| no_workers(&name))
    }
}

pub fn no_workers(what: &str) -> Failure {
    let cause = format!("this build leaves out the feature workers, which {what} needs");
    Failure::bad_input(cause, "install it again with --features workers")
}
