//! `planwright completions`

use clap::Args;
use clap_complete::Shell;

use crate::failure::{Exit, Failure};
use crate::{help, terminal};

#[derive(Args)]
pub struct Completions {
    /// The shell that is to load the script
    shell: Shell,
}

pub fn run(arguments: &Completions) -> Result<Exit, Failure> {
    // The generator panics if it cannot write, as to a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(
        arguments.shell,
        &mut help::public_command(),
        "planwright",
        &mut script,
    );
    terminal::print(&String::from_utf8_lossy(&script))?;
    Ok(Exit::Done)
}
