//! `planwright export`

use planwright_store::as_sql;

use crate::arguments::{Export, Form};
use crate::failure::{Exit, Failure};
use crate::terminal;

pub fn export(arguments: &Export) -> Result<Exit, Failure> {
    let path = arguments.lock.display();
    let lock = super::read_lock(&arguments.lock)?;
    if lock.entries.is_empty() {
        terminal::note(&format!("warning: {path} holds no plans"));
    }
    terminal::print(&match arguments.form {
        Form::Sql => as_sql(&lock),
    })?;
    Ok(Exit::Done)
}
