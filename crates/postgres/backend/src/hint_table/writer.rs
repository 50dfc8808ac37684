//! Writes to the hint table, on a connection that nothing else uses.

use itertools::Itertools;
use planwright_base::problem::Problem;
use planwright_model::backend::BackendError;
use planwright_model::hint_table::{RowChange, WriteLock};
use planwright_postgres_client::{Connection, Error};

use super::layout::Layout;
use crate::link::OWN_LIMIT;
use crate::quote;
use crate::survey::first_value;

/// The undo needs all three.
const RIGHTS: [&str; 3] = ["INSERT", "UPDATE", "DELETE"];

/// The key of the advisory lock that writers take: "planwrit" in ASCII.
const WRITE_LOCK_KEY: i64 = 0x706c_616e_7772_6974;
const LOCK_NOT_AVAILABLE: &str = "55P03";

/// The lock lives in an open transaction, so it passes a pooler and ends with the process. It holds no
/// snapshot, and no lock on a table.
pub fn lock_for_writing(
    mut connection: Connection,
    layout: Layout,
) -> Result<WriteLock, BackendError> {
    connection.set_timeout(Some(OWN_LIMIT));
    require_rights(&mut connection, layout)?;
    // A killed run's COMMIT may still be on its way. The table's lock waits for its outcome.
    let wait = format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE;
         SET LOCAL lock_timeout = '20s'; SET LOCAL idle_in_transaction_session_timeout = 0;
         SELECT pg_catalog.pg_advisory_xact_lock({WRITE_LOCK_KEY});
         SAVEPOINT planwright; LOCK hint_plan.hints IN SHARE MODE; ROLLBACK TO planwright"
    );
    // One at a time, since a batch is not cancelled by an interrupt.
    for statement in wait.split(';') {
        connection.query(statement, &[]).map_err(|error| match error {
            Error::Server(message) if message.code == LOCK_NOT_AVAILABLE => {
                let cause = "someone else is changing hint_plan.hints, so nothing was written";
                obstructed(cause, "run the command again when they are done")
            }
            error => failed(error),
        })?;
    }
    Ok(Box::new(connection))
}

pub fn require_rights(connection: &mut Connection, layout: Layout) -> Result<(), BackendError> {
    let mut holds = |test: &str| {
        first_value(connection, &format!("SELECT {test}")).map(|it| it == "t").map_err(failed)
    };
    if holds("pg_catalog.pg_is_in_recovery()")? {
        let cause = "this server is a standby, which takes no writes";
        return Err(obstructed(cause, "name its primary with --db"));
    }
    let mut grants = Vec::new();
    let rights =
        RIGHTS.map(|it| format!("pg_catalog.has_table_privilege('hint_plan.hints', '{it}')"));
    if !holds(&rights.join(" AND "))? {
        grants.push(format!("{} ON hint_plan.hints", RIGHTS.join(", ")));
    }
    if layout == Layout::ByText
        && !holds("pg_catalog.has_sequence_privilege('hint_plan.hints_id_seq', 'USAGE')")?
    {
        grants.push("USAGE ON SEQUENCE hint_plan.hints_id_seq".to_owned());
    }
    if grants.is_empty() {
        return Ok(());
    }
    let user = quote::name(&first_value(connection, "SELECT current_user").map_err(failed)?);
    let grants = grants.iter().map(|it| format!("GRANT {it} TO {user};")).join(" ");
    let cause = "this user may not change hint_plan.hints";
    Err(obstructed(cause, &format!("have its owner run {grants}")))
}

/// Unless it commits, closing the connection rolls everything back.
pub fn write(
    mut connection: Connection,
    layout: Layout,
    changes: &[RowChange],
) -> Result<(), BackendError> {
    connection.set_timeout(Some(OWN_LIMIT));
    let begin = "BEGIN READ WRITE; SET LOCAL lock_timeout = '5s'; SET LOCAL search_path = pg_catalog, pg_temp";
    connection.batch(begin).map_err(failed)?;
    for change in changes {
        let touched = connection.query(&format!("{} RETURNING 1", layout.script(change)), &[]);
        if touched.map_err(failed)?.len() != 1 {
            let cause = "someone else changed hint_plan.hints meanwhile, so nothing was written";
            return Err(obstructed(cause, "run the command again"));
        }
    }
    // A server that shuts down can report an error after it has committed.
    connection.batch("COMMIT").map_err(|error| {
        BackendError::Unavailable(Problem::new(
            format!("it is not known whether the change was committed ({error})"),
            "run this command again, or export --undo --apply",
        ))
    })
}

fn failed(error: Error) -> BackendError {
    match error {
        Error::Interrupted => BackendError::Interrupted,
        error => obstructed(
            &format!("hint_plan.hints was left as it was: {error}"),
            "mend that, and run the command again",
        ),
    }
}

fn obstructed(cause: &str, next: &str) -> BackendError {
    BackendError::Obstructed(Problem::new(cause, next))
}
