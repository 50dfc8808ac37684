//! `planwright sandbox`, and what `tune --sandbox` accepts.

mod copies;
mod faults;
mod refusals;

use std::sync::Arc;

use planwright_postgres_client::{Connection, Target};
use planwright_sandbox::{Claim, SandboxError};
use planwright_testbed::{Database, Server, program, psql};
use serde_json::Value;

use crate::support::{Desk, Ended, Running};

const TABLE: &str = "CREATE TABLE t AS SELECT n AS id, n % 7 AS x FROM generate_series(1, 2000) n;";

fn connect(url: &str) -> Connection {
    Connection::open(&Target::parse(url).unwrap(), Arc::default()).unwrap()
}

fn claim(db: &str, sandbox: &str) -> Result<Claim, SandboxError> {
    planwright_sandbox::claim(&mut connect(db), connect(sandbox))
}

#[track_caller]
fn refusal(db: &str, sandbox: &str) -> String {
    claim(db, sandbox).err().expect("a refusal").to_string()
}

/// The folder with the server's own pg_dump.
fn programs(server: &Server) -> String {
    psql(&url(server, "postgres"), "SELECT setting FROM pg_config WHERE name = 'BINDIR'")
}

fn url(server: &Server, database: &str) -> String {
    Database { server, name: database.into() }.url()
}

fn dump(url: &str) -> String {
    let output = program("pg_dump").args(["--create", url]).output().unwrap();
    assert!(output.status.success());
    // These lines hold a random key.
    let is_stable = |line: &&str| !line.contains("restrict ");
    Vec::from_iter(String::from_utf8(output.stdout).unwrap().lines().filter(is_stable)).join("\n")
}

fn copies_of(db: &Database) -> String {
    let pattern = format!("^{}_sandbox", db.name);
    psql(
        &url(db.server, "postgres"),
        &format!("SELECT count(*) FROM pg_database WHERE datname ~ '{pattern}'"),
    )
}

/// The desk holds the file that the URL names.
struct Made {
    desk: Desk,
    url: String,
    json: Value,
}

fn start_creating(desk: &Desk, path: &str, arguments: &[&str]) -> Running {
    desk.start_with(&[("PATH", path)], &[&["sandbox", "create", "--json"], arguments].concat())
}

#[track_caller]
fn create(path: &str, arguments: &[&str]) -> Made {
    let desk = Desk::with("");
    let json = start_creating(&desk, path, arguments).end().exits(0).says("needs about").json();
    Made { desk, url: json["url"].as_str().unwrap().into(), json }
}

impl Made {
    fn sql(&self, script: &str) -> String {
        let mut connection = connect(&self.url);
        let rows =
            connection.query(script, &[]).unwrap_or_else(|it| vec![vec![Some(it.to_string())]]);
        let line = |row: Vec<Option<String>>| {
            Vec::from_iter(row.into_iter().map(Option::unwrap_or_default)).join("|")
        };
        Vec::from_iter(rows.into_iter().map(line)).join("\n").trim_end().to_owned()
    }

    fn warnings(&self) -> String {
        self.json["warnings"].to_string()
    }

    fn remove(&self) -> Ended {
        self.desk.run(&["sandbox", "drop", &self.url])
    }
}

fn adopt(url: &str) -> Ended {
    Desk::with("").run(&["sandbox", "adopt", url, "--yes"]).exits(0)
}
