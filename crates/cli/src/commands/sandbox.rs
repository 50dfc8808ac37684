//! `planwright sandbox`

use std::io::{self, IsTerminal};
use std::sync::Arc;

use clap::{Args, Subcommand};
use planwright_postgres_client::{Connection, Target};
use planwright_sandbox::{Adoption, Removed, SandboxError};

use crate::database::is_folder;
use crate::failure::{Exit, Failure};
use crate::{postgres, signals, terminal};

#[derive(Args)]
pub struct Sandbox {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Mark a restored backup or a branch as a sandbox
    Adopt {
        /// A PostgreSQL URL or conninfo string
        db: String,
        /// Do not ask for the database's name
        #[arg(long)]
        yes: bool,
    },
    /// Delete a copy that create made, or unmark one that was adopted
    Drop {
        /// A PostgreSQL URL or conninfo string
        db: String,
    },
}

impl Sandbox {
    pub fn is_json(&self) -> bool {
        false
    }
}

pub fn run(arguments: &Sandbox) -> Result<Exit, Failure> {
    match &arguments.action {
        Action::Adopt { db, yes } => adopt(db, *yes)?,
        Action::Drop { db } => remove(db)?,
    }
    Ok(Exit::Done)
}

fn adopt(db: &str, is_confirmed: bool) -> Result<(), Failure> {
    // Nothing needs tidying up, so Ctrl-C is left to end the process, even at the question.
    let connection = Connection::open(&target(db, "Password: ")?, Arc::default());
    let mut adoption = Adoption::examine(connection.map_err(SandboxError::from)?)?;
    terminal::warn(None, &adoption.warnings);
    if adoption.is_sandbox {
        terminal::line(&format!("{} is a sandbox already.", adoption.address()));
    } else {
        if !is_confirmed {
            ask(&adoption)?;
        }
        adoption.confirm()?;
        terminal::line(&format!("{} is now a sandbox.", adoption.address()));
    }
    if !adoption.cures.is_empty() {
        terminal::note("To cut it off, run this SQL on it. `sandbox drop` will not undo that.");
    }
    terminal::print(&String::from_iter(adoption.cures.iter().map(|cure| format!("{cure};\n"))))
}

fn ask(adoption: &Adoption) -> Result<(), Failure> {
    terminal::line(&format!(
        "On a sandbox, planwright builds indexes, locks tables and replays writes. If nobody \
         depends on {}, type its name, {}:",
        adoption.address(),
        adoption.database
    ));
    let answer = io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
    if answer.trim() == adoption.database.trim() && !answer.is_empty() {
        return Ok(());
    }
    let cause = "that was not confirmed, so nothing was marked";
    Err(Failure::bad_input(cause, "type the database's name, or add --yes"))
}

fn remove(db: &str) -> Result<(), Failure> {
    let target = target(db, "Password: ")?;
    let name = target.database();
    terminal::line(&match planwright_sandbox::remove(&target, &signals::catch()?)? {
        Removed::Deleted => format!("Deleted the sandbox {name}."),
        Removed::Unmarked => format!("{name} is no longer a sandbox. It was adopted, so it stays."),
    });
    Ok(())
}

/// Asks for the password if the server wants one. Any other failure shows later.
fn target(db: &str, prompt: &str) -> Result<Target, Failure> {
    if is_folder(db) {
        let cause = "a sandbox is a PostgreSQL database, but this names a folder";
        return Err(Failure::bad_input(
            cause,
            "give a URL, such as postgresql://me@localhost/shop",
        ));
    }
    let target = Target::parse(db)?;
    if !io::stdin().is_terminal() {
        return Ok(target);
    }
    Ok(postgres::open(target, prompt, &Arc::default()).0)
}
