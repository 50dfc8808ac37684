//! `planwright sandbox`

use std::io::{self, IsTerminal};
use std::sync::Arc;

use clap::{Args, Subcommand};
use planwright_postgres_client::{Connection, Target};
use planwright_sandbox::{Adoption, Removed, SandboxError};
use serde_json::{Value, json};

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
    /// Copy a database, and print the copy's URL
    Create {
        /// The database to copy, as a PostgreSQL URL or conninfo string
        #[arg(long, value_name = "DB")]
        from: String,
        /// The server that gets the copy [default: that of --from]
        #[arg(long, value_name = "SERVER")]
        on: Option<String>,
        /// Print one JSON document instead of the URL
        #[arg(long)]
        json: bool,
    },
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
        matches!(self.action, Action::Create { json: true, .. })
    }
}

pub fn run(arguments: &Sandbox) -> Result<Exit, Failure> {
    match &arguments.action {
        Action::Create { from, on, json } => create(from, on.as_deref(), *json)?,
        Action::Adopt { db, yes } => adopt(db, *yes)?,
        Action::Drop { db } => remove(db)?,
    }
    Ok(Exit::Done)
}

fn create(from: &str, on: Option<&str>, is_json: bool) -> Result<(), Failure> {
    let from = target(from, "Password for --from: ")?;
    let on = on.map(|on| target(on, "Password for --on: ")).transpose()?;
    let interrupt = signals::catch_every()?;
    let created = planwright_sandbox::create(&from, on.as_ref(), &interrupt, &terminal::line)?;
    terminal::warn(None, &created.warnings);
    terminal::note("Give this URL to `tune --sandbox`, and afterwards to `sandbox drop`.");
    let mut document = json!(created);
    document["error"] = Value::Null;
    terminal::print_results(is_json, document, &format!("{}\n", created.url))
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
