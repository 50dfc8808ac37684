//! The quick and exact way to copy: `CREATE DATABASE ... TEMPLATE`.
//!
//! Nobody can connect to the source while it runs. So it is tried only if nobody is connected, and
//! is cancelled as soon as somebody waits.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use planwright_postgres_client::{Connection, Error};

use super::Job;
use super::database::cannot_create;
use crate::error::Result;
use crate::sql::{self, identifier};
use crate::{reach, server};

const POLL: Duration = Duration::from_millis(20);
/// A session that has just been closed is listed for a moment longer.
const POLLS_UNTIL_IDLE: u32 = 15;
/// The one who waits may be only autovacuum, which looks the same until it is in.
const ATTEMPTS: u32 = 3;

/// `$1` is the source, and `$2` the session that copies it. Autovacuum has no user.
const IS_IN_USE: &str = "EXISTS (SELECT FROM pg_stat_activity
    WHERE datname = $1 AND pid <> $2::int AND usesysid IS NOT NULL)";
const IS_AWAITED: &str = "EXISTS (SELECT FROM pg_locks JOIN pg_database d ON d.oid = objid
    WHERE classid = 'pg_database'::regclass AND datname = $1 AND NOT granted)";

pub fn is_allowed(job: &Job, db: &mut Connection, admin: &mut Connection) -> Result<bool> {
    let is_owner = "SELECT pg_has_role(datdba, 'USAGE') FROM pg_database WHERE datname = $1";
    // It would fire in the copy before it could be disabled.
    let has_login_trigger =
        "EXISTS (SELECT FROM pg_event_trigger WHERE evtevent = 'login' AND evtenabled <> 'D')";
    Ok(job.is_on_same_server()
        && sql::holds(admin, is_owner, &[&job.from_server.database])?
        && !sql::holds(db, has_login_trigger, &[])?
        // A dump can leave out what only a superuser could cut off.
        && (job.to_server.is_superuser || reach::find(db)?.is_empty()))
}

/// False if the source is in use, and then nothing was made.
pub fn copy(job: &mut Job, admin: &mut Connection) -> Result<bool> {
    let (source, pid) = (job.from_server.database.clone(), admin.announced_pid().to_string());
    let parameters = [source.as_str(), &pid];
    let Ok(mut watcher) = server::connect_beside(&job.to.with_database(&source), job.interrupt)
    else {
        return Ok(false);
    };
    for _ in 0..ATTEMPTS {
        if !becomes_idle(&mut watcher, &parameters)? {
            break;
        }
        let is_done = AtomicBool::new(false);
        let (outcome, has_yielded) = thread::scope(|scope| {
            let watching = scope.spawn(|| yield_to_others(&mut watcher, &parameters, &is_done));
            let outcome =
                job.try_create_database(admin, &format!("TEMPLATE {}", identifier(&source)));
            is_done.store(true, Ordering::Relaxed);
            (outcome, watching.join().unwrap_or(false))
        });
        match outcome {
            Ok(()) => return Ok(true),
            Err(Error::Server(message)) if has_yielded || message.code == "55006" => {}
            Err(error) => return Err(cannot_create(error)),
        }
    }
    (job.tell)(&format!("Others use {source}, so it is copied with pg_dump."));
    Ok(false)
}

fn becomes_idle(watcher: &mut Connection, parameters: &[&str]) -> Result<bool> {
    for _ in 0..POLLS_UNTIL_IDLE {
        if !sql::holds(watcher, IS_IN_USE, parameters)? {
            return Ok(true);
        }
        thread::sleep(POLL);
    }
    Ok(false)
}

/// Tells whether it cancelled the copying.
fn yield_to_others(watcher: &mut Connection, parameters: &[&str], is_done: &AtomicBool) -> bool {
    let cancel =
        format!("CASE WHEN {IS_IN_USE} OR {IS_AWAITED} THEN pg_cancel_backend($2::int) END");
    let mut has_yielded = false;
    while !is_done.load(Ordering::Relaxed) {
        has_yielded |= sql::holds(watcher, &cancel, parameters).unwrap_or(false);
        thread::sleep(POLL);
    }
    has_yielded
}
