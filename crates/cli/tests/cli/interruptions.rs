//! Runs that are killed, interrupted, cut off or blocked.

use std::io::Write;
use std::process::Stdio;

use planwright_testbed::{Database, Server, program, wait_until};

use crate::support::{Desk, MISJUDGED, TABLES};

/// Sleeps until the table `pause` is set to zero.
const PAUSED: &str = "SELECT pg_sleep(seconds) FROM pause";

fn with_pause() -> Database<'static> {
    Server::shared().database(&format!("{TABLES} CREATE TABLE pause AS SELECT 600 AS seconds;"))
}

/// Has its turn first.
const FREQUENT: &str = "-- calls: 1000000";

/// The first look's run does not count.
fn sleeper(db: &Database) -> String {
    db.sql(
        "SELECT pid FROM pg_stat_activity
         WHERE datname = current_database() AND wait_event = 'PgSleep' AND query !~ '^EXPLAIN'",
    )
}

fn wait_for_sleeper(db: &Database) -> String {
    wait_until("the statement sleeps", || !sleeper(db).is_empty());
    sleeper(db)
}

#[test]
fn a_killed_run_resumes_without_repeating_what_it_finished() {
    let db = with_pause();
    let desk = Desk::with(&format!("{FREQUENT}\n{MISJUDGED};\n{PAUSED}"));
    let mut first = desk.start_tuning(&db.url(), &[]);
    wait_for_sleeper(&db);
    desk.tune(&db.url(), &[]).exits(3).says("another planwright is running in run");
    first.0.kill().unwrap();
    first.end();
    wait_until("the server notices", || sleeper(&db).is_empty());

    // With its tables gone, the first statement could only fail if it ran again.
    db.sql("UPDATE pause SET seconds = 0; DROP TABLE a, b");
    std::fs::remove_file(desk.path("planwright.lock")).unwrap();
    desk.write("run/events.jsonl", desk.read("run/events.jsonl") + r#"{"at":"torn"#);
    desk.tune(&db.url(), &[]).exits(0).has_statuses(&["tuned", "kept"]).says("(from the journal)");
    assert!(desk.read("planwright.lock").contains("name = \"q:1\""));
    assert!(!desk.any_file_holds(&db.server.password));
}

#[test]
fn a_changed_statement_or_setting_is_not_resumed() {
    let url = Server::shared().database("").url();
    let desk = Desk::with("SELECT 1");
    let resumes =
        |more: &[&str]| desk.tune(&url, more).exits(0).stderr.contains("from the journal");
    assert!(!resumes(&[]));
    assert!(resumes(&["--time", "1h", "--timeout", "1m"]));
    assert!(!resumes(&["--set", "app.tenant=7"]));
    desk.write("q.sql", "SELECT 2");
    assert!(!resumes(&[]));
    desk.tune(&Server::shared().database("").url(), &[]).exits(2).says("holds a run on");
}

#[test]
fn a_proof_is_not_resumed_once_its_tables_have_changed() {
    let db = Server::shared().database(TABLES);
    let desk = Desk::with(MISJUDGED);
    desk.tune(&db.url(), &[]).has_statuses(&["tuned"]);
    db.sql("CREATE INDEX ON b (k)");
    assert!(!desk.tune(&db.url(), &[]).exits(0).stderr.contains("from the journal"));
}

#[test]
fn ctrl_c_cancels_the_query_on_the_server() {
    let db = with_pause();
    let desk = Desk::with(&format!(
        "{FREQUENT}\nSELECT count(*) FROM generate_series(1, 50000); {PAUSED}"
    ));
    // Otherwise the server would end the query by itself when the connection closes.
    let running = desk.start_tuning(&db.url(), &["--set", "client_connection_check_interval=0"]);
    wait_for_sleeper(&db);
    running.press_ctrl_c();
    running.end().exits(130).has_statuses(&["kept"]).says("--out run to resume");
    assert_eq!(sleeper(&db), "");
}

#[test]
fn a_lost_connection_is_retried_but_a_cancel_is_respected() {
    for (function, code, status) in [("terminate", 0, "kept"), ("cancel", 3, "failed")] {
        let db = with_pause();
        let desk = Desk::with(PAUSED);
        let running = desk.start_tuning(&db.url(), &[]);
        let pid = wait_for_sleeper(&db);
        db.sql(&format!("UPDATE pause SET seconds = 0; SELECT pg_{function}_backend({pid})"));
        running.end().exits(code).has_statuses(&[status]);
    }
}

#[test]
fn a_locked_table_fails_only_its_own_statement() {
    let db = Server::shared().database(TABLES);
    let mut holder =
        program("psql").args(["-Xq", &db.url()]).stdin(Stdio::piped()).spawn().unwrap();
    holder.stdin.as_mut().unwrap().write_all(b"BEGIN; LOCK b;\n").unwrap();
    let locks = "SELECT count(*) FROM pg_locks WHERE relation = 'b'::regclass \
                 AND mode = 'AccessExclusiveLock'";
    wait_until("the table is locked", || db.sql(locks) != "0");

    let desk = Desk::with("SELECT count(*) FROM b; SELECT 1");
    desk.tune(&db.url(), &[]).exits(0).has_statuses(&["failed", "kept"]).says("lock timeout");
    holder.wait().unwrap();
    desk.tune(&db.url(), &[]).exits(0).has_statuses(&["kept", "kept"]);
}
