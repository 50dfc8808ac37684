//! Whether what is written on a sandbox would be replicated to `--db`.

use planwright_postgres_client::Connection;

use crate::error::{Result, SandboxError};
use crate::mark::{Database, Mark};
use crate::server::Server;
use crate::sql;

const ELSEWHERE: &str = "make a sandbox on another server, with `planwright sandbox create --on`";

/// The mark's time is rounded down, and is taken a moment before its commit.
const MARKING_SECONDS: u64 = 2;

/// A restored backup has the same system identifier as a primary, so that alone does not tell. But
/// a standby's WAL is a prefix of its primary's, through any cascade or archive. So it follows
/// another server if it is ahead of the sandbox, or has replayed past the marking without getting
/// the mark. `standby` must have been identified before `sandbox`.
pub fn refuse_physical(
    db: &mut Connection,
    standby: &Server,
    sandbox: &Server,
    mark: &Mark,
) -> Result<()> {
    if !standby.is_standby || standby.system != sandbox.system {
        return Ok(());
    }
    if Database::find(db, &sandbox.database)?.and_then(|it| it.mark()).as_ref() == Some(mark) {
        let cause =
            "--db is a standby of the server that --sandbox names, and would get its changes";
        return Err(SandboxError::bad_input(cause, ELSEWHERE));
    }
    let marked = mark.marked_at.saturating_add(MARKING_SECONDS) as f64;
    if standby.wal_position > sandbox.wal_position || standby.replayed_until > Some(marked) {
        return Ok(());
    }
    Err(SandboxError::bad_input(
        "--db may be a standby of the server that --sandbox names: they have one origin, and --db \
         has replayed nothing since the sandbox was marked",
        format!("if it follows another server, wait for a commit there; otherwise {ELSEWHERE}"),
    ))
}

/// Goes by the names of publications, because a subscription's address is secret, and its slot may
/// be on a standby of the sandbox. `reach` refuses every slot that is on the sandbox itself.
pub fn refuse_logical(db: &mut Connection, sandbox: &mut Connection) -> Result<()> {
    let subscribed = "SELECT unnest(subpublications) FROM pg_subscription
        WHERE subdbid = (SELECT oid FROM pg_database WHERE datname = current_database())";
    let subscribed: Vec<String> = sql::column(db, subscribed, &[])?;
    let published: Vec<String> = sql::column(sandbox, "SELECT pubname FROM pg_publication", &[])?;
    match published.iter().find(|name| subscribed.contains(name)) {
        None => Ok(()),
        Some(name) => Err(SandboxError::bad_input(
            format!("--db subscribes to {}, which --sandbox publishes", sql::identifier(name)),
            "use a copy that `planwright sandbox create` has made",
        )),
    }
}
