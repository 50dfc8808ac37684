//! `planwright export`

use planwright_plan::problem::Problem;
use planwright_store::{LockFile, as_sql};

use crate::arguments::{Export, Form};
use crate::failure::{Exit, Failure};
use crate::terminal;

pub fn export(arguments: &Export) -> Result<Exit, Failure> {
    let path = arguments.lock.display();
    let lock = LockFile::at(&arguments.lock).read()?.ok_or_else(|| {
        let next = "run planwright tune first, or name the lock with --lock";
        Failure::bad_input(Problem::new(format!("there is no {path}"), next))
    })?;
    if lock.entries.is_empty() {
        terminal::note(&format!("warning: {path} holds no plans"));
    }
    terminal::print(&match arguments.form {
        Form::Sql => as_sql(&lock),
    })?;
    Ok(Exit::Done)
}
