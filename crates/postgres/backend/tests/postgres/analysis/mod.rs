//! What is read from a statement.

mod determinism;
mod facts;
mod graph;
mod implicit;
mod plans;
mod safety;
mod ties;

use std::sync::LazyLock;

use planwright_base::problem::Problem;
use planwright_postgres::analysis::{self, AnalysisError, Reading};
use planwright_postgres_client::{Connection, Target};
use planwright_testbed::{Database, Server};

static SHOP: LazyLock<Database> = LazyLock::new(|| {
    let database = Server::shared().shop();
    database.sql(include_str!("objects.sql"));
    database
});

/// In a transaction such as `read` expects.
fn connect(database: &Database) -> Connection {
    let target = Target::parse(&database.url()).unwrap();
    let mut conn = Connection::open(&target, Default::default()).unwrap();
    conn.batch("BEGIN READ ONLY").unwrap();
    conn
}

/// To the shop, as an ordinary role.
fn session() -> Connection {
    let mut conn = connect(&SHOP);
    conn.batch("SET LOCAL ROLE analysis_reader").unwrap();
    conn
}

fn try_read(conn: &mut Connection, sql: &str, trusted: &[&str]) -> Result<Reading, Problem> {
    let trusted: Vec<String> = trusted.iter().map(|name| name.to_string()).collect();
    analysis::read(conn, sql, &trusted).map_err(|error| match error {
        AnalysisError::Refused(problem) => problem,
        other => panic!("{sql}: {other:?}"),
    })
}

fn read(conn: &mut Connection, sql: &str) -> Reading {
    try_read(conn, sql, &[]).unwrap_or_else(|problem| panic!("{sql}: {problem}"))
}

/// The sample queries whose first line expects one of these outcomes.
fn samples(outcomes: &[&str]) -> Vec<String> {
    let files = std::fs::read_dir(planwright_testbed::cases()).unwrap();
    let texts = files.filter_map(|file| std::fs::read_to_string(file.unwrap().path()).ok());
    let expects = |text: &String, it: &str| text.starts_with(&format!("-- expect: {it}\n"));
    let found: Vec<_> = texts.filter(|text| outcomes.iter().any(|it| expects(text, it))).collect();
    assert!(!found.is_empty());
    found
}

fn sample(name: &str) -> String {
    std::fs::read_to_string(planwright_testbed::cases().join(format!("{name}.sql"))).unwrap()
}

fn check_table(
    table: &str,
    actual: impl FnMut(&mut Connection, &str) -> String,
    fits: impl Fn(&str, &str) -> bool,
) {
    check_table_on(session(), table, actual, fits);
}

/// Checks lines of the form `SQL ==> EXPECTED`, and reports every one that fails.
fn check_table_on(
    mut conn: Connection,
    table: &str,
    mut actual: impl FnMut(&mut Connection, &str) -> String,
    fits: impl Fn(&str, &str) -> bool,
) {
    let mut failures = Vec::new();
    for line in table.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (sql, expected) = line.split_once(" ==> ").unwrap();
        let sql = sql.strip_prefix("sample ").map_or(sql.to_owned(), sample);
        let actual = actual(&mut conn, &sql);
        if !fits(&actual, expected) {
            failures.push(format!("{line}\n    but got: {actual}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
