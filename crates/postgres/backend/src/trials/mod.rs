//! Tries changes on a sandbox. An index is built once and committed, with a comment by which the
//! sandbox is put back. Each run then drops, until its rollback, the indexes that it must not see.

mod arm;
mod redundant;
#[cfg(test)]
mod tests;
mod writes;

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use planwright_base::problem::Problem;
use planwright_model::backend::{Backend, BackendError};
use planwright_model::change::{Change, Definition, Index, TableName};
use planwright_model::sandbox::{Built, Sandbox, WriteCost};
use planwright_model::statement::Statement;
use planwright_postgres_client::{Connection, Error};
use planwright_sandbox::{Claim, SandboxError, TRIAL};
use serde::Deserialize;

pub(crate) use self::arm::Arm;
use self::arm::qualified;
use self::writes::Writes;
use crate::analysis::{Reading, select};
use crate::errors::{AttemptError, QUERY_CANCELED};
use crate::link::{NO_JIT, OWN_LIMIT, undo};
use crate::{Postgres, quote};

const DISK_FULL: &str = "53100";
/// The index `$1`, and its parts on partitions.
const PARTS: &str = "
    SELECT relname AS name, pg_catalog.pg_relation_size(oid) AS bytes FROM pg_catalog.pg_class
    WHERE oid = $1::pg_catalog.regclass
       OR oid IN (SELECT relid FROM pg_catalog.pg_partition_tree($1::pg_catalog.regclass))";
/// Those below the table `$1` that can have an index, parents first. The table itself has place 0.
const PARTITIONS: &str = "
    WITH tree AS (
      SELECT relid, parentrelid, relnamespace, relname, row_number() OVER (ORDER BY level, oid) - 1 AS place
      FROM pg_catalog.pg_partition_tree($1::pg_catalog.regclass) JOIN pg_catalog.pg_class ON oid = relid
      WHERE relkind <> 'f')
    SELECT pg_catalog.quote_ident(nspname) AS schema, pg_catalog.quote_ident(own.relname) AS name,
           above.place AS parent
    FROM tree own JOIN tree above ON above.relid = own.parentrelid
    JOIN pg_catalog.pg_namespace n ON n.oid = own.relnamespace
    ORDER BY own.place";

/// What a backend on a sandbox knows beside the rest.
#[derive(Default)]
pub(crate) struct OnSandbox {
    /// The indexes and extensions that are there on trial.
    pub built: Vec<Change>,
    /// By text. Each is opened hundreds of times, and nobody else changes a sandbox.
    pub readings: HashMap<String, Reading>,
    /// By text, what [`Sampler::tables_read`](planwright_model::backend::Sampler::tables_read) gave.
    pub tables: HashMap<String, Option<BTreeSet<TableName>>>,
}

impl OnSandbox {
    /// A dropped index takes a lock on each partition, from a table of locks that the whole server
    /// shares. So those that the statement cannot read are left alone.
    pub fn arm(&self, sql: &str, changes: &[Change]) -> Arm {
        let read = self.tables.get(sql).and_then(Option::as_ref);
        let is_near =
            |it: &&Change| read.zip(it.table()).is_none_or(|(read, table)| read.contains(table));
        Arm::new(self.built.iter().filter(is_near), changes)
    }
}

pub struct Trials {
    server: Postgres,
    claim: Claim,
    writes: Writes,
}

impl Trials {
    /// `server` must be connected to the database that was claimed.
    pub fn new(mut server: Postgres, mut claim: Claim) -> Result<Trials, Problem> {
        let (ours, claimed) = (&server.link.address, claim.connection().address());
        if ours != claimed {
            let cause = format!("--sandbox leads both to {claimed} and to {ours}");
            return Err(Problem::new(cause, "name one host"));
        }
        server.sandbox = Some(OnSandbox::default());
        Ok(Trials { server, claim, writes: Writes::default() })
    }

    /// Removes all that was built. Dropping it does so too, but tells of no failure.
    pub fn put_back(mut self) -> Result<(), SandboxError> {
        self.server.link.disconnect();
        self.claim.put_back()
    }

    fn built(&mut self) -> &mut Vec<Change> {
        &mut self.server.sandbox.get_or_insert_default().built
    }

    /// Partition by partition. In one statement, the server would adopt an equal index that a
    /// partition has, and drop it with the trial.
    fn creation(&mut self, name: &str, index: &Index) -> Result<Vec<String>, BackendError> {
        #[derive(Deserialize)]
        struct Partition {
            schema: String,
            name: String,
            /// Its parent's place in the list.
            parent: usize,
        }
        let partitions: Vec<Partition> = match index.is_partitioned {
            true => self.server.link.select(NO_JIT, PARTITIONS, &[index.table.to_string()])?,
            false => Vec::new(),
        };
        let body = index.body();
        let mut statements = vec![format!("CREATE INDEX {name} ON ONLY {} {body}", index.table)];
        let mut parts = vec![format!("{}.{name}", index.table.schema)];
        for (Partition { schema, name: table, parent }, number) in partitions.iter().zip(1..) {
            statements
                .push(format!("CREATE INDEX {name}_{number} ON ONLY {schema}.{table} {body}"));
            statements.push(format!(
                "ALTER INDEX {} ATTACH PARTITION {schema}.{name}_{number}",
                parts[*parent]
            ));
            parts.push(format!("{schema}.{name}_{number}"));
        }
        Ok(statements)
    }

    /// `None` if it passed the limit.
    fn commit(
        &mut self,
        statements: &[String],
        limit: Duration,
    ) -> Result<Option<()>, BackendError> {
        let (connection, start) = (self.claim.connection(), Instant::now());
        let done = in_transaction(connection, statements, limit);
        if connection.in_transaction() {
            // If this fails too, the connection is lost, which rolls back.
            let _ = undo(connection, "ROLLBACK");
        }
        match done {
            Ok(()) => Ok(Some(())),
            Err(Error::Server(it)) if it.code == QUERY_CANCELED && start.elapsed() >= limit => {
                Ok(None)
            }
            Err(error) => Err(failure(error)),
        }
    }
}

fn in_transaction(
    connection: &mut Connection,
    statements: &[String],
    limit: Duration,
) -> Result<(), Error> {
    connection.set_timeout(Some(OWN_LIMIT));
    connection.batch("BEGIN; SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = '30s'")?;
    let end = Instant::now() + limit;
    for sql in statements {
        connection.set_timeout(Some(end.saturating_duration_since(Instant::now())));
        connection.query(sql, &[])?;
    }
    connection.set_timeout(Some(OWN_LIMIT));
    connection.batch("COMMIT")
}

/// The claim ends with its connection, and a full disk may be that of the database too.
fn failure(error: Error) -> BackendError {
    match error {
        Error::Server(it) if it.code == DISK_FULL => BackendError::Unavailable(Problem::new(
            format!("the sandbox's disk filled up during a build: {}", it.message),
            "free some room there, or make a sandbox on another server with --on",
        )),
        Error::Lost(why) => BackendError::Unavailable(Problem::new(
            format!("the connection to the sandbox was lost ({why})"),
            "look in the server's log, then tune again",
        )),
        Error::Server(it) => Problem::new(it.message, "try it by hand on the sandbox").into(),
        Error::Interrupted => BackendError::Interrupted,
    }
}

impl Sandbox for Trials {
    fn backend(&mut self) -> &mut dyn Backend {
        &mut self.server
    }

    fn build(&mut self, change: &Change, limit: Duration) -> Result<Option<Built>, BackendError> {
        #[derive(Deserialize)]
        struct Part {
            name: String,
            bytes: u64,
        }
        let (name, start) = (&change.name, Instant::now());
        let (mut statements, object) = match &change.definition {
            Definition::Index(index) => {
                (self.creation(name, index)?, format!("INDEX {}.{name}", index.table.schema))
            }
            // Without IF NOT EXISTS, so that one of the user's own is never marked as ours.
            Definition::Extension { schema } => (
                vec![format!("CREATE EXTENSION {name} SCHEMA {schema}")],
                format!("EXTENSION {name}"),
            ),
            _ => return Ok(Some(Built::default())),
        };
        statements.push(format!("COMMENT ON {object} IS {}", quote::literal(TRIAL)));
        if self.commit(&statements, limit)?.is_none() {
            return Ok(None);
        }
        let ms = start.elapsed().as_secs_f64() * 1000.0;
        self.built().push(change.clone());
        self.claim.reset_figures().map_err(|error| match error {
            SandboxError::Interrupted => BackendError::Interrupted,
            SandboxError::BadInput(it) | SandboxError::CouldNotRun(it) => {
                BackendError::Unavailable(it)
            }
        })?;
        let Some(index) = qualified(change) else { return Ok(Some(Built::default())) };
        let parts: Vec<Part> = self.server.link.transaction(|db| {
            select(db, PARTS, std::slice::from_ref(&index)).map_err(AttemptError::from)
        })?;
        let bytes = parts.iter().map(|it| it.bytes).sum();
        Ok(Some(Built { names: parts.into_iter().map(|it| it.name).collect(), bytes, ms }))
    }

    fn discard(&mut self, change: &Change) -> Result<(), BackendError> {
        let is_ours = self.built().contains(change);
        let Some(index) = qualified(change).filter(|_| is_ours) else { return Ok(()) };
        if self.commit(&[format!("DROP INDEX {index}")], OWN_LIMIT)?.is_some() {
            self.built().retain(|it| it != change);
        }
        Ok(())
    }

    fn write_costs(
        &mut self,
        index: &Change,
        writes: &[Statement],
        limit: Duration,
    ) -> Result<Vec<WriteCost>, BackendError> {
        let built = self.built().clone();
        self.writes.costs(&mut self.server.link, &built, index, writes, limit)
    }

    fn makes_redundant(&mut self, index: &Change) -> Result<Vec<String>, BackendError> {
        let built = self.built().clone();
        redundant::makes_redundant(&mut self.server.link, &built, index)
    }
}
