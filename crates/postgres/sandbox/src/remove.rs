//! Deleting a copy that `create` made, or unmarking one that was adopted.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use planwright_postgres_client::{Connection, Target};

use crate::error::{Result, SandboxError};
use crate::mark::{Database, INHERITED, Origin, Status};
use crate::server::{self, Server};
use crate::sql::{self, identifier};
use crate::{password_file, trials};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Removed {
    Deleted,
    Unmarked,
}

pub fn remove(target: &Target, interrupt: &Arc<AtomicBool>) -> Result<Removed> {
    let mut sandbox = match server::connect(target, interrupt) {
        Ok(sandbox) => sandbox,
        // A copy that was only just begun allows no connections.
        Err(error) => {
            let mut beside =
                server::connect_beside(target, interrupt).map_err(|_| error.clone())?;
            return match origin(&mut beside, target.database())? {
                Origin::Adopted => Err(error),
                origin => delete(&mut beside, target, origin),
            };
        }
    };
    let origin = origin(&mut sandbox, target.database())?;
    server::lock(&mut sandbox)?;
    if origin == Origin::Adopted {
        trials::drop_all(&mut sandbox)?;
        Database::named(&mut sandbox, target.database())?.set_mark(&mut sandbox, None)?;
        return Ok(Removed::Unmarked);
    }
    let mut beside = server::connect_beside(&target.pinned_to(&sandbox), interrupt)?;
    drop(sandbox);
    // One address may lead to several servers, so the mark is read where the deleting is done.
    match self::origin(&mut beside, target.database())? {
        found if found == origin => delete(&mut beside, target, origin),
        _ => Err(SandboxError::could_not_run("the mark has just changed", "run the command again")),
    }
}

fn origin(db: &mut Connection, name: &str) -> Result<Origin> {
    let server = Server::identify_direct(db)?;
    server.require_primary(db, "name the sandbox on its primary")?;
    let why = match Database::named(db, name)?.status(&server) {
        Status::Sandbox(origin) => return Ok(origin),
        Status::Inherited => INHERITED,
        Status::Unmarked => "it lacks the mark",
    };
    Err(SandboxError::bad_input(
        format!("{} is not a sandbox: {why}", identifier(name)),
        "check the name; planwright deletes only what `sandbox create` made",
    ))
}

fn delete(beside: &mut Connection, target: &Target, origin: Origin) -> Result<Removed> {
    drop_database(beside, target.database(), origin)?;
    password_file::remove(target);
    Ok(Removed::Deleted)
}

/// An unfinished copy's only sessions are those of a `pg_restore` that has been abandoned. Those of
/// a finished one are somebody's, so they are not ended.
pub fn drop_database(beside: &mut Connection, name: &str, origin: Origin) -> Result<()> {
    let force = if origin == Origin::Unfinished { "WITH (FORCE)" } else { "" };
    beside.batch("SET statement_timeout = 0; SET default_transaction_read_only = off")?;
    sql::execute(beside, &format!("DROP DATABASE {} {force}", identifier(name)), &[])
}
