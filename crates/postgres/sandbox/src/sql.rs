//! Our own queries, in transactions that no setting of the user's can mislead.

use planwright_postgres_client::{Connection, Error};
pub use postgres_protocol::escape::{escape_identifier as identifier, escape_literal as literal};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Result, SandboxError};

/// Two servers must print one definition or value alike. All is local, because `--db` may be
/// behind a pooler.
const SETUP: &str = "SET LOCAL search_path = pg_catalog, pg_temp; SET LOCAL jit = off;
    SET LOCAL statement_timeout = '10min'; SET LOCAL lock_timeout = '15s';
    SET LOCAL idle_in_transaction_session_timeout = 0;
    SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO, MDY'; SET LOCAL IntervalStyle = postgres;
    SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex;
    SET LOCAL standard_conforming_strings = on; SET LOCAL quote_all_identifiers = off";

/// A transaction keeps its locks, and the server has room for only a few thousand.
pub const TABLES_PER_TRANSACTION: usize = 200;

/// The application's relations: not the system's, not temporary, and not part of an extension.
pub const RELATIONS: &str = "(
    SELECT c.*, n.nspname, format('%I.%I', n.nspname, c.relname) AS name
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE n.nspname !~ '^(pg_|information_schema$)' AND NOT EXISTS (
        SELECT FROM pg_depend d
        WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e'))";

pub fn reading<T>(
    db: &mut Connection,
    body: impl FnOnce(&mut Connection) -> Result<T>,
) -> Result<T> {
    transaction(db, "ISOLATION LEVEL REPEATABLE READ READ ONLY", "ROLLBACK", body)
}

pub fn writing<T>(
    db: &mut Connection,
    body: impl FnOnce(&mut Connection) -> Result<T>,
) -> Result<T> {
    transaction(db, "ISOLATION LEVEL READ COMMITTED READ WRITE", "COMMIT", body)
}

/// Why the server would refuse `statement`, if it would. What it creates goes into `public`.
pub fn objection(db: &mut Connection, statement: &str) -> Result<Option<String>> {
    transaction(db, "READ WRITE", "ROLLBACK", |db| {
        db.batch("SET LOCAL search_path = public")?;
        let outcome = db.query(statement, &[]);
        let reason = outcome.as_ref().err().map(Error::to_string);
        is_accepted(outcome).map(|_| reason)
    })
}

/// For a step that may be refused. A lost connection or Ctrl-C is still an error.
pub fn is_accepted<T>(outcome: std::result::Result<T, Error>) -> Result<bool> {
    match outcome {
        Ok(_) => Ok(true),
        Err(Error::Server(message)) if !message.code.starts_with("53") => Ok(false),
        Err(error) => Err(error.into()),
    }
}

fn transaction<T>(
    db: &mut Connection,
    mode: &str,
    end: &str,
    body: impl FnOnce(&mut Connection) -> Result<T>,
) -> Result<T> {
    db.set_timeout(None);
    let begun = db.batch(&format!("BEGIN {mode}; {SETUP}"));
    let result = begun.map_err(SandboxError::from).and_then(|()| body(db));
    let ended = db.batch(if result.is_ok() { end } else { "ROLLBACK" });
    result.and_then(|value| Ok(ended.map(|()| value)?))
}

/// Runs one statement. Unlike `Connection::batch`, it does not begin after Ctrl-C.
pub fn execute(db: &mut Connection, sql: &str, parameters: &[&str]) -> Result<()> {
    Ok(db.query(sql, &owned(parameters)).map(drop)?)
}

/// For a statement that the server may refuse, which changes nothing.
pub fn attempt(db: &mut Connection, statements: &str) -> Result<bool> {
    // After an error, COMMIT rolls back.
    writing(db, |db| is_accepted(db.batch(statements)))
}

pub fn execute_all(db: &mut Connection, statements: &[String]) -> Result<()> {
    statements.chunks(TABLES_PER_TRANSACTION).try_for_each(|chunk| {
        writing(db, |db| chunk.iter().try_for_each(|statement| execute(db, statement, &[])))
    })
}

/// Each row becomes a `T` by its columns' names. Outside a transaction, it has one of its own.
pub fn select<T: DeserializeOwned>(
    db: &mut Connection,
    sql: &str,
    parameters: &[&str],
) -> Result<Vec<T>> {
    if !db.in_transaction() {
        return reading(db, |db| select(db, sql, parameters));
    }
    let sql = format!("SELECT to_json(found) FROM ({sql}) AS found");
    let rows = db.query(&sql, &owned(parameters))?.into_iter().flatten();
    rows.map(|json| serde_json::from_str(&json.unwrap_or_default()).map_err(unexpected)).collect()
}

pub fn select_one<T: DeserializeOwned>(
    db: &mut Connection,
    sql: &str,
    parameters: &[&str],
) -> Result<T> {
    select(db, sql, parameters)?.pop().ok_or_else(|| unexpected("no row"))
}

/// The values of a query that has one column.
pub fn column<T: DeserializeOwned>(
    db: &mut Connection,
    sql: &str,
    parameters: &[&str],
) -> Result<Vec<T>> {
    let rows: Vec<Value> = select(db, &format!("SELECT * FROM ({sql}) AS one (it)"), parameters)?;
    rows.into_iter().map(|row| T::deserialize(&row["it"]).map_err(unexpected)).collect()
}

pub fn holds(db: &mut Connection, condition: &str, parameters: &[&str]) -> Result<bool> {
    Ok(column::<bool>(db, &format!("SELECT ({condition}) IS TRUE"), parameters)? == [true])
}

pub fn json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(unexpected)
}

fn owned(parameters: &[&str]) -> Vec<Option<String>> {
    parameters.iter().map(|&it| Some(it.to_owned())).collect()
}

fn unexpected(what: impl std::fmt::Display) -> SandboxError {
    SandboxError::could_not_run(
        format!("the catalog gave an unexpected answer ({what})"),
        "report this with the server's version",
    )
}
