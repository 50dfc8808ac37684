//! The mark that makes a database a sandbox: one line of its comment.
//!
//! Any owner may write a comment, and it can be read from the server's other databases. Dumps and
//! physical copies carry it along, so it names the one database that it is valid for.

use itertools::Itertools;
use planwright_base::short_hash;
use planwright_postgres_client::Connection;
use serde::{Deserialize, Serialize};

use crate::error::{Result, SandboxError};
use crate::server::Server;
use crate::sql::{self, identifier, literal};

const PREFIX: &str = "planwright sandbox ";

/// `CREATE DATABASE` cannot share a transaction with `COMMENT`. Until a new copy has its mark, it
/// is known by allowing no connections, and by this connection limit ("plwr" in ASCII).
pub const NEW_COPY_LIMIT: i32 = 0x706c_7772;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// `create` is at work on it, or was killed.
    Unfinished,
    Created,
    Adopted,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    origin: Origin,
    database: String,
    oid: u32,
    system: String,
    /// Promotion and point-in-time recovery begin a new one.
    timeline: Option<String>,
    /// With the data directory, all that tells a restored snapshot from its source.
    port: u16,
    directory_hash: Option<String>,
    /// In whole seconds since 1970, by the server's clock.
    pub marked_at: u64,
}

pub enum Status {
    Unmarked,
    /// The mark was made for another database, of which this is a copy.
    Inherited,
    Sandbox(Origin),
}

/// A row of `pg_database`.
#[derive(Debug, Deserialize)]
pub struct Database {
    pub name: String,
    oid: u32,
    comment: Option<String>,
    is_new_copy: bool,
}

impl Database {
    pub fn find(db: &mut Connection, name: &str) -> Result<Option<Database>> {
        let query = format!(
            "SELECT datname AS name, oid::int8, shobj_description(oid, 'pg_database') AS comment,
                 NOT datallowconn AND datconnlimit = {NEW_COPY_LIMIT} AS is_new_copy
             FROM pg_database WHERE datname = $1"
        );
        Ok(sql::select(db, &query, &[name])?.pop())
    }

    pub fn named(db: &mut Connection, name: &str) -> Result<Database> {
        Database::find(db, name)?.ok_or_else(|| {
            let cause = format!("the server has no database {}", identifier(name));
            SandboxError::bad_input(cause, "check the name; `psql -l` lists them")
        })
    }

    fn lines(&self) -> impl Iterator<Item = &str> {
        self.comment.iter().flat_map(|comment| comment.split('\n'))
    }

    pub fn mark(&self) -> Option<Mark> {
        self.lines().find_map(parse)
    }

    pub fn status(&self, server: &Server) -> Status {
        let Some(found) = self.mark() else {
            return if self.is_new_copy {
                Status::Sandbox(Origin::Unfinished)
            } else {
                Status::Unmarked
            };
        };
        let mut expected =
            Mark { marked_at: found.marked_at, ..self.new_mark(server, found.origin) };
        if expected.directory_hash.is_none() || found.directory_hash.is_none() {
            expected.directory_hash.clone_from(&found.directory_hash);
        }
        if found == expected { Status::Sandbox(found.origin) } else { Status::Inherited }
    }

    fn new_mark(&self, server: &Server, origin: Origin) -> Mark {
        Mark {
            origin,
            database: self.name.clone(),
            oid: self.oid,
            system: server.system.clone(),
            timeline: server.timeline.clone(),
            port: server.port,
            directory_hash: server.data_directory.as_ref().map(|path| short_hash([path])),
            marked_at: server.now as u64,
        }
    }

    /// Replaces any earlier mark, and keeps the rest of the comment. `None` only removes.
    pub fn set_mark(&self, db: &mut Connection, origin: Option<Origin>) -> Result<()> {
        let server = Server::identify(db)?;
        let mark = origin.map(|origin| sql::json(&self.new_mark(&server, origin))).transpose()?;
        let line = mark.map(|json| format!("{PREFIX}{json}"));
        let comment =
            self.lines().filter(|it| parse(it).is_none()).chain(line.as_deref()).join("\n");
        let (name, comment) = (identifier(&self.name), literal(&comment));
        sql::execute_all(db, &[format!("COMMENT ON DATABASE {name} IS {comment}")])
    }
}

fn parse(line: &str) -> Option<Mark> {
    serde_json::from_str(line.strip_prefix(PREFIX)?).ok()
}

pub const INHERITED: &str =
    "its mark was made for another database, or before a restore, a failover or a renaming";
