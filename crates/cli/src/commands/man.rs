//! `planwright man`

use std::fs;
use std::path::{Path, PathBuf};

use clap::{Args, Command};
use planwright_base::problem::Problem;

use crate::arguments::path;
use crate::failure::{Exit, Failure};
use crate::help::{self, man_page};
use crate::terminal;

#[derive(Args)]
pub struct Man {
    /// Print this command's page [default: the program's]
    command: Option<String>,
    /// Write every page to this folder instead
    #[arg(long, value_name = "DIR", value_parser = path, conflicts_with = "command")]
    out: Option<PathBuf>,
}

pub fn run(arguments: &Man) -> Result<Exit, Failure> {
    let mut program = help::public_command().disable_help_subcommand(true);
    program.build();
    match (&arguments.out, &arguments.command) {
        (Some(folder), _) => write_all(&program, folder).map_err(|error| {
            let cause = format!("cannot write to {}: {error}", folder.display());
            Failure::could_not_run(Problem::new(cause, "name a folder that you can write to"))
        }),
        (None, None) => terminal::print(&man_page(&program)),
        (None, Some(name)) => {
            let command = program.find_subcommand(name).ok_or_else(|| {
                let cause = format!("this build has no command {name}");
                Failure::bad_input(cause, "see planwright --help")
            })?;
            terminal::print(&man_page(command))
        }
    }?;
    Ok(Exit::Done)
}

fn write_all(program: &Command, folder: &Path) -> std::io::Result<()> {
    fs::create_dir_all(folder)?;
    [program].into_iter().chain(program.get_subcommands()).try_for_each(|command| {
        let name = command.get_display_name().unwrap_or(command.get_name());
        fs::write(folder.join(format!("{name}.1")), man_page(command))
    })
}
