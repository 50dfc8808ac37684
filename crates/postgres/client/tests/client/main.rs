//! Connecting and querying.

mod certificates;
mod chains;
mod faults;
mod login;
mod pooler;
mod queries;
mod tls;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use planwright_postgres_client::{ConnectError, Connection, Target};
use planwright_testbed::{Server, psql, wait_until};

fn open(db: &str) -> Result<Connection, ConnectError> {
    Connection::open(&Target::parse(db).unwrap(), Arc::default())
}

fn open_interruptible(db: &str) -> (Connection, Arc<AtomicBool>) {
    let interrupt = Arc::new(AtomicBool::new(false));
    (Connection::open(&Target::parse(db).unwrap(), interrupt.clone()).unwrap(), interrupt)
}

#[track_caller]
fn refused(db: &str, words: &str) -> ConnectError {
    let error = open(db).err().unwrap_or_else(|| panic!("{db} connects"));
    assert!(error.problem.to_string().contains(words), "{db}: {}", error.problem);
    error
}

#[track_caller]
fn value(connection: &mut Connection, sql: &str) -> String {
    connection.query(sql, &[]).unwrap().remove(0).remove(0).unwrap()
}

/// The superuser over TCP. A later keyword in `more` overrides an earlier one.
fn tcp(server: &Server, more: &str) -> String {
    let Server { port, password, .. } = server;
    format!("host=127.0.0.1 port={port} dbname=postgres user=postgres password={password} {more}")
}

fn socket(server: &Server) -> String {
    format!("postgresql://postgres@/postgres?host={}&port={}", server.folder.display(), server.port)
}

/// Runs `script` as the superuser, and waits until new sessions see the changed configuration.
fn reconfigure(server: &Server, script: &str) {
    let loaded = || psql(&socket(server), "SELECT pg_conf_load_time()");
    let before = loaded();
    psql(&socket(server), &format!("{script}; SELECT pg_reload_conf()"));
    wait_until("the server reloads", || loaded() != before);
}

fn write_hba(server: &Server, rules: &str) {
    let file = server.folder.join("data/pg_hba.conf");
    std::fs::write(file, format!("local all all trust\n{rules}\n")).unwrap();
}

fn chmod(file: &Path, mode: u32) {
    std::fs::set_permissions(file, std::os::unix::fs::PermissionsExt::from_mode(mode)).unwrap();
}
