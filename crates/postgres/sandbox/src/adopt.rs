//! Marking a copy that someone else made, such as a restored backup or a branch.

use planwright_base::problem::{Warning, WarningCode};
use planwright_postgres_client::Connection;

use crate::error::{Result, SandboxError, first_few};
use crate::mark::{Database, Origin, Status};
use crate::server::Server;
use crate::{reach, sql};

const SIGNS_OF_USE: &str = "
    SELECT format('%s (%s)', sign, count) FROM (VALUES
        ('other sessions', (SELECT count(*) FROM pg_stat_activity
            WHERE datname = current_database() AND pid <> pg_backend_pid() AND usesysid IS NOT NULL)),
        ('replicas of its server', (SELECT count(*) FROM pg_stat_replication)),
        ('replication slots', (SELECT count(*) FROM pg_replication_slots)),
        ('WAL files archived in the last hour', (SELECT archived_count FROM pg_stat_archiver
            WHERE last_archived_time > now() - interval '1 hour'))
    ) AS signs (sign, count) WHERE count > 0";

/// What the user should know before confirming. Nothing has been changed yet.
pub struct Adoption {
    connection: Connection,
    pub database: String,
    pub is_sandbox: bool,
    pub warnings: Vec<Warning>,
    /// The statements that must run before it can be used. They are left to the user, because
    /// removing the mark would not undo them.
    pub cures: Vec<String>,
}

impl Adoption {
    pub fn examine(mut connection: Connection) -> Result<Adoption> {
        let db = &mut connection;
        let server = Server::identify_direct(db)?;
        server.require_primary(db, "promote it first, if nobody needs it as a standby")?;
        let is_sandbox = match Database::named(db, &server.database)?.status(&server) {
            Status::Sandbox(Origin::Unfinished) => {
                let cause = format!("`sandbox create` has not finished {}", db.address());
                return Err(SandboxError::bad_input(cause, "remove it with `sandbox drop`"));
            }
            Status::Sandbox(_) => true,
            Status::Unmarked | Status::Inherited => false,
        };
        let mut warnings = Vec::new();
        let signs: Vec<String> = sql::column(db, SIGNS_OF_USE, &[])?;
        if !is_sandbox && !signs.is_empty() {
            let message = format!("{} looks live: it has {}", db.address(), signs.join(", "));
            warnings.push(Warning::new(WarningCode::SandboxLooksLive, message));
        }
        let found = reach::find(db)?;
        if !found.is_empty() {
            let message = format!(
                "it can reach outside itself, through {}; tune refuses it until that is cut off",
                first_few(&reach::names(&found))
            );
            warnings.push(Warning::new(WarningCode::SandboxReachesOut, message));
        }
        let cures = found.into_iter().map(|it| it.cure).collect();
        Ok(Adoption { connection, database: server.database, is_sandbox, warnings, cures })
    }

    pub fn address(&self) -> &str {
        self.connection.address()
    }

    pub fn confirm(&mut self) -> Result<()> {
        let db = &mut self.connection;
        Database::named(db, &self.database)?.set_mark(db, Some(Origin::Adopted))
    }
}
