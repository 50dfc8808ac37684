//! Writes to the hint table or a stash, on a connection that nothing else uses.

use planwright_base::problem::Problem;
use planwright_model::backend::BackendError;
use planwright_model::hint_table::{Need, RowChange, WriteLock};
use planwright_postgres_client::{Connection, Error};

use super::Lookup;
use super::layout::Layout;
use super::stash::Stash;
use crate::link::OWN_LIMIT;
use crate::survey::BUILT_INS_ONLY;

/// The key of the advisory lock that a run holds throughout: "planwrit" in ASCII.
const TURN_KEY: i64 = 0x706c_616e_7772_6974;
/// That of the one that a write to a stash or a setting holds while it lasts.
const WRITE_KEY: i64 = TURN_KEY + 1;
const LOCK_NOT_AVAILABLE: &str = "55P03";
const AGAIN: &str = "run this command again, or export --undo --apply";

/// The lock lives in an open transaction, so it passes a pooler and ends with the process. It holds no
/// snapshot, and no lock on a table.
pub fn lock_for_writing(
    mut connection: Connection,
    lookup: &Lookup,
) -> Result<WriteLock, BackendError> {
    connection.set_timeout(Some(OWN_LIMIT));
    let (access, table) = match lookup {
        Lookup::Table(_) => (" READ WRITE", "LOCK hint_plan.hints IN SHARE MODE;"),
        Lookup::Stash(_) => ("", ""),
    };
    // A killed run's last statement may still be on its way. The savepoint's locks wait for its outcome.
    let wait = format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED{access};
         SET LOCAL lock_timeout = '20s'; SET LOCAL idle_in_transaction_session_timeout = 0;
         SELECT pg_catalog.pg_advisory_xact_lock({TURN_KEY});
         SAVEPOINT planwright; {table} SELECT pg_catalog.pg_advisory_xact_lock({WRITE_KEY});
         ROLLBACK TO planwright"
    );
    let noun = lookup.noun();
    // One at a time, since a batch is not cancelled by an interrupt.
    for statement in wait.split(';') {
        connection.query(statement, &[]).map_err(|error| match error {
            Error::Server(message) if message.code == LOCK_NOT_AVAILABLE => {
                let cause = format!("someone else is changing {noun}, so nothing was written");
                obstructed(cause, "run the command again when they are done")
            }
            error => failed(noun, error),
        })?;
    }
    Ok(Box::new(connection))
}

/// Unless it commits, closing the connection rolls everything back.
pub fn write_table(
    mut connection: Connection,
    layout: Layout,
    changes: &[RowChange],
) -> Result<(), BackendError> {
    let noun = Lookup::Table(layout).noun();
    begin(&mut connection, "READ WRITE").map_err(|error| failed(noun, error))?;
    for change in changes {
        let touched = connection.query(&format!("{} RETURNING 1", layout.script(change)), &[]);
        if touched.map_err(|error| failed(noun, error))?.len() != 1 {
            return Err(changed_meanwhile(noun));
        }
    }
    commit(connection)
}

/// No rollback undoes a write to a stash, so after a failure each change is taken back by hand.
pub fn write_stash(
    mut connection: Connection,
    stash: &Stash,
    changes: &[RowChange],
) -> Result<(), BackendError> {
    const NOUN: &str = "the stash";
    let [opening, closing] = stash.opening_and_closing();
    begin_with_lock(&mut connection, "READ ONLY").map_err(|error| failed(NOUN, error))?;
    let mut written = 0;
    let mut write = |db: &mut Connection| {
        if changes.iter().any(|change| change.from.is_none()) {
            db.query(&opening, &[])?;
        }
        for change in changes {
            // One that ends in an error may have been made all the same.
            written += 1;
            if db.query(&stash.script(change), &[])?.is_empty() {
                written -= 1;
                return Ok(false);
            }
        }
        db.query(&closing, &[]).map(|_| true)
    };
    let error = match write(&mut connection) {
        Ok(true) => return Ok(()),
        Ok(false) => changed_meanwhile(NOUN),
        Err(error) => failed(NOUN, error),
    };
    let inverses = changes[..written].iter().rev().map(|it| stash.script(&it.inverse()));
    let restored = connection.uninterrupted(|db| {
        db.batch("ROLLBACK TO planwright")?;
        inverses.chain([closing]).try_for_each(|sql| db.query(&sql, &[]).map(drop))
    });
    Err(restored.map_or_else(
        |error| {
            let cause = format!("it is not known how much of the stash was changed ({error})");
            BackendError::Unavailable(Problem::new(cause, AGAIN))
        },
        |()| error,
    ))
}

/// `prelude` is SQL to run first.
pub fn meet(mut connection: Connection, prelude: &str, needs: &[Need]) -> Result<(), BackendError> {
    let mut run = || {
        begin_with_lock(&mut connection, "READ WRITE")?;
        connection.batch(prelude)?;
        needs.iter().flat_map(|it| &it.sql).try_for_each(|sql| connection.query(sql, &[]).map(drop))
    };
    run().map_err(|error| failed("the server's setup", error))?;
    commit(connection)
}

fn begin(connection: &mut Connection, access: &str) -> Result<(), Error> {
    connection.set_timeout(Some(OWN_LIMIT));
    connection.batch(&format!("BEGIN {access}; SET LOCAL lock_timeout = '5s'; {BUILT_INS_ONLY}"))
}

/// For a write that takes no lock on the hint table.
fn begin_with_lock(connection: &mut Connection, access: &str) -> Result<(), Error> {
    begin(connection, access)?;
    connection.batch(&format!("SELECT pg_advisory_xact_lock({WRITE_KEY}); SAVEPOINT planwright"))
}

/// A server that shuts down can report an error after it has committed.
fn commit(mut connection: Connection) -> Result<(), BackendError> {
    connection.batch("COMMIT").map_err(|error| {
        let cause = format!("it is not known whether the change was committed ({error})");
        BackendError::Unavailable(Problem::new(cause, AGAIN))
    })
}

fn changed_meanwhile(noun: &str) -> BackendError {
    let cause = format!("someone else changed {noun} meanwhile, so nothing was written");
    obstructed(cause, "run the command again")
}

fn failed(noun: &str, error: Error) -> BackendError {
    match error {
        Error::Interrupted => BackendError::Interrupted,
        error => obstructed(
            format!("{noun} was left as it was: {error}"),
            "mend that, and run the command again",
        ),
    }
}

fn obstructed(cause: String, next: &str) -> BackendError {
    BackendError::Obstructed(Problem::new(cause, next))
}
