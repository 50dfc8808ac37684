//! Taking a sandbox for one run, and putting it back.

use planwright_base::problem::{Warning, WarningCode};
use planwright_postgres_client::Connection;

use crate::error::{Result, SandboxError, first_few};
use crate::figures::{self, Figures};
use crate::mark::{Database, INHERITED, Mark, Origin, Status};
use crate::server::{self, Server};
use crate::sql::{self, RELATIONS};
use crate::{drift, followers, reach, trials};

const MAKE_ONE: &str = "make a copy with `planwright sandbox create`";
const MAKE_ANEW: &str = "remove it with `planwright sandbox drop`, and make a new one";

/// A sandbox that passed every check, and that no other run can take. Dropping it puts it back.
pub struct Claim {
    connection: Connection,
    server: Server,
    figures: Vec<Figures>,
    warnings: Vec<Warning>,
}

/// Only reads `db`, and changes nothing on `sandbox` until it is known to be safe. Neither may be
/// in a transaction.
pub fn claim(db: &mut Connection, mut sandbox: Connection) -> Result<Claim> {
    let source = Server::identify(db)?;
    let server = Server::identify(&mut sandbox)?;
    if source.is(&server) && source.database == server.database {
        let cause = "--sandbox and --db are the same database, and planwright never changes --db";
        return Err(SandboxError::bad_input(cause, MAKE_ONE));
    }
    server.require_primary(&sandbox, MAKE_ONE)?;
    let mark = require_mark(&mut sandbox, &server)?;
    followers::refuse_physical(db, &source, &server, &mark)?;
    followers::refuse_logical(db, &mut sandbox)?;
    server.require_direct(&sandbox)?;
    if server.is_read_only {
        return Err(SandboxError::bad_input(
            "the sandbox is read-only for this user, by default_transaction_read_only",
            "turn that setting off there, or connect as another user",
        ));
    }
    refuse_reach(&mut sandbox)?;
    server::lock(&mut sandbox)?;

    trials::drop_all(&mut sandbox)?;
    let differences = drift::differences(db, &mut sandbox, source.version == server.version)?;
    if !differences.is_empty() {
        let cause =
            format!("the sandbox's schema is not that of --db: {}", first_few(&differences));
        return Err(SandboxError::bad_input(cause, MAKE_ANEW));
    }
    // A killed run may have counted the rows of a table that nothing has counted on --db.
    let mut uncounted = figures::read(db)?;
    uncounted.retain(|it| it.reltuples < 0.0);
    figures::write(&mut sandbox, &server, &uncounted)?;
    Ok(Claim {
        figures: figures::read(&mut sandbox)?,
        warnings: warnings(&mut sandbox, &source, &server)?,
        connection: sandbox,
        server,
    })
}

impl Claim {
    /// Holds the lock that keeps other runs out. The server ends its statement if planwright is
    /// killed, so indexes are best built here.
    pub fn connection(&mut self) -> &mut Connection {
        &mut self.connection
    }

    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Drops every trial index and extension, even after Ctrl-C.
    pub fn put_back(&mut self) -> Result<()> {
        self.connection.uninterrupted(|sandbox| {
            sandbox.set_timeout(None);
            if sandbox.in_transaction() {
                sandbox.batch("ROLLBACK")?;
            }
            trials::drop_all(sandbox)?;
            figures::write(sandbox, &self.server, &self.figures)
        })
    }

    /// Restores the tables' counts of rows and pages, which `CREATE INDEX` and `ANALYZE` change
    /// even if they are rolled back. Before PostgreSQL 18, it does so only for a superuser.
    pub fn reset_figures(&mut self) -> Result<()> {
        figures::write(&mut self.connection, &self.server, &self.figures)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // If this fails, the next run does it.
        let _ = self.put_back();
    }
}

fn require_mark(sandbox: &mut Connection, server: &Server) -> Result<Mark> {
    let database = Database::named(sandbox, &server.database)?;
    let adopt =
        format!("{MAKE_ONE}; if this is a copy that nobody needs, `sandbox adopt` marks it");
    let (why, next) = match (database.status(server), database.mark()) {
        (Status::Sandbox(Origin::Created | Origin::Adopted), Some(mark)) => return Ok(mark),
        (Status::Sandbox(_), _) => ("`sandbox create` has not finished it", MAKE_ANEW),
        (Status::Inherited, _) => (INHERITED, &*adopt),
        (Status::Unmarked, _) => ("it lacks the mark", &*adopt),
    };
    Err(SandboxError::bad_input(format!("{} is not a sandbox: {why}", sandbox.address()), next))
}

fn refuse_reach(sandbox: &mut Connection) -> Result<()> {
    let names = reach::names(&reach::find(sandbox)?);
    if names.is_empty() {
        return Ok(());
    }
    Err(SandboxError::bad_input(
        format!("the sandbox can reach outside itself, through {}", first_few(&names)),
        "run `planwright sandbox adopt` on it, which prints the SQL that cuts this off",
    ))
}

fn warnings(sandbox: &mut Connection, source: &Server, server: &Server) -> Result<Vec<Warning>> {
    let mut warnings = Vec::new();
    if source.version != server.version {
        let message = format!(
            "the sandbox is PostgreSQL {} and --db is {}, so plans may differ, and the text of \
             views and expressions was not compared",
            server.version, source.version
        );
        warnings.push(Warning::new(WarningCode::SandboxDiffers, message));
    }
    let not_owned = format!(
        "SELECT name FROM {RELATIONS} AS r
         WHERE relkind IN ('r', 'm', 'p') AND NOT pg_has_role(relowner, 'USAGE') ORDER BY 1"
    );
    let not_owned: Vec<String> = sql::column(sandbox, &not_owned, &[])?;
    if !not_owned.is_empty() {
        let message = format!(
            "the sandbox's user does not own {}, so no change can be tried there; connect as the owner",
            first_few(&not_owned)
        );
        warnings.push(Warning::new(WarningCode::SandboxNotOwned, message));
    }
    Ok(warnings)
}
