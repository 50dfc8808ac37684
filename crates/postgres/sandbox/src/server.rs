//! Which server and database a connection has reached, whatever address it was given.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use planwright_postgres_client::{Connection, Target};
use serde::Deserialize;

use crate::error::{Result, SandboxError};
use crate::sql;

/// The oldest release that planwright supports.
const MIN_VERSION: u32 = 14;

#[derive(Debug, Clone, Deserialize)]
pub struct Server {
    pub database: String,
    /// A standby, a restored backup and a branch all share it with their source.
    pub system: String,
    started: String,
    /// `None` on a standby.
    pub timeline: Option<String>,
    pub port: u16,
    /// `None` if the user may not read it.
    pub data_directory: Option<String>,
    pub version: u32,
    pub is_superuser: bool,
    pub is_standby: bool,
    pub is_read_only: bool,
    /// How far the WAL has been written or replayed, in bytes.
    pub wal_position: f64,
    /// In seconds since 1970, as is the time of the last commit that a standby has replayed.
    pub now: f64,
    pub replayed_until: Option<f64>,
    pid: i32,
}

const IDENTIFY: &str = "
    SELECT current_database() AS database, system_identifier::text AS system,
        pg_postmaster_start_time()::text AS started,
        CASE WHEN NOT is_standby THEN left(pg_walfile_name(pg_current_wal_lsn()), 8) END AS timeline,
        current_setting('port')::int AS port,
        (SELECT setting FROM pg_settings WHERE name = 'data_directory') AS data_directory,
        current_setting('server_version_num')::int / 10000 AS version,
        current_setting('is_superuser')::bool AS is_superuser, is_standby,
        current_setting('default_transaction_read_only')::bool AS is_read_only,
        CASE WHEN is_standby THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_insert_lsn() END
            - '0/0' AS wal_position,
        extract(epoch FROM clock_timestamp()) AS now,
        extract(epoch FROM pg_last_xact_replay_timestamp()) AS replayed_until,
        pg_backend_pid() AS pid
    FROM pg_control_system(), pg_is_in_recovery() AS is_standby";

impl Server {
    pub fn identify(db: &mut Connection) -> Result<Server> {
        let address = db.address().to_owned();
        let server: Server = sql::select_one(db, IDENTIFY, &[])
            .map_err(|error| error.at(format_args!("cannot tell which server {address} is")))?;
        if server.version < MIN_VERSION {
            return Err(SandboxError::bad_input(
                format!("{address} is PostgreSQL {}", server.version),
                format!("use version {MIN_VERSION} or later"),
            ));
        }
        Ok(server)
    }

    /// As `identify`, but refuses a pooler, which would keep a session's locks and settings for
    /// its next client.
    pub fn identify_direct(db: &mut Connection) -> Result<Server> {
        let server = Server::identify(db)?;
        server.require_direct(db).map(|()| server)
    }

    pub fn require_direct(&self, db: &Connection) -> Result<()> {
        if self.pid == db.announced_pid() {
            return Ok(());
        }
        Err(SandboxError::bad_input(
            format!("{} is reached through a pooler", db.address()),
            "give the address of the server itself",
        ))
    }

    pub fn require_primary(&self, db: &Connection, next: &str) -> Result<()> {
        let cause = format!("{} is a standby, which cannot be written to", db.address());
        if self.is_standby { Err(SandboxError::bad_input(cause, next)) } else { Ok(()) }
    }

    /// Whether both are one running server. No two start in the same microsecond.
    pub fn is(&self, other: &Server) -> bool {
        (&self.system, &self.started) == (&other.system, &other.started)
    }
}

pub fn connect(target: &Target, interrupt: &Arc<AtomicBool>) -> Result<Connection> {
    Connection::open(target, interrupt.clone()).map_err(|error| {
        if interrupt.load(Ordering::Relaxed) { SandboxError::Interrupted } else { error.into() }
    })
}

/// Reaches the target's server by another database, as `dropdb` does.
pub fn connect_beside(target: &Target, interrupt: &Arc<AtomicBool>) -> Result<Connection> {
    let by = |name| connect(&target.with_database(name), interrupt);
    match target.database() {
        "postgres" => by("template1"),
        "template1" => by("postgres"),
        _ => by("postgres").or_else(|error| by("template1").map_err(|_| error)),
    }
}

/// Has the server keep an idle session, and end a running statement once its client is killed.
pub fn tie_to_client(db: &mut Connection) -> Result<()> {
    db.batch("SET idle_session_timeout = 0")?;
    // Not every system can do this.
    sql::is_accepted(db.batch("SET client_connection_check_interval = '500ms'")).map(drop)
}

/// Keeps other runs out of this database until the connection ends.
pub fn lock(db: &mut Connection) -> Result<()> {
    /// "planwrit" in ASCII.
    const KEY: i64 = 0x706c_616e_7772_6974;
    tie_to_client(db)?;
    // The wait gives the server time to notice that the last holder was killed.
    let is_ours = sql::reading(db, |db| {
        db.batch("SET LOCAL lock_timeout = '3s'")?;
        sql::is_accepted(db.query(&format!("SELECT pg_advisory_lock({KEY})"), &[]))
    })?;
    if is_ours {
        return Ok(());
    }
    let holders = format!(
        "SELECT pid::text FROM pg_locks JOIN pg_database d ON d.oid = database
         WHERE locktype = 'advisory' AND granted AND datname = current_database()
           AND (classid::int8 << 32 | objid::int8) = {KEY}"
    );
    let pid = sql::column::<String>(db, &holders, &[])?.pop();
    let by_hand =
        pid.map(|pid| format!("; if it was killed, run SELECT pg_terminate_backend({pid})"));
    Err(SandboxError::could_not_run(
        format!("another run of planwright is using the sandbox {}", db.address()),
        format!("wait until it ends, or make a second sandbox{}", by_hand.unwrap_or_default()),
    ))
}
