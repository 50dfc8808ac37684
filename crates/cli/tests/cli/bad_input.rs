//! Each mistake gets its place, its cause, a next step and the right exit status.

use std::net::TcpListener;

use planwright_testbed::Server;

use crate::support::{Desk, MISJUDGED, TABLES, warns};

#[test]
fn a_bad_statement_is_placed_and_does_not_stop_the_rest() {
    let db = Server::shared().database("");
    let desk = Desk::with(
        "SELECT 'é',\n  2 FORM t;\nSELECT *\nFROM nowhere;\nSELECT $1;\nSELECT 1 / (n - 2) FROM \
         generate_series(1, 3) n;\nALTER ROLE nobody PASSWORD 'hunter2';\nSELECT 1;\nSELECT 'open",
    );
    desk.tune(&db.url(), &[])
        .exits(0)
        .has_statuses(&["failed", "failed", "failed", "failed", "refused", "kept", "failed"])
        .says("error: q.sql:2: syntax error at or near \"t\"\nnext:  mend")
        .says("q.sql:4: relation \"nowhere\" does not exist\nnext:  check the name")
        .says("q.sql:5: $1 has no sample value")
        .says("q.sql:6: division by zero")
        .says("q.sql:9: a quote or comment opens here");
    desk.write("q.sql", "");
    assert!(!desk.any_file_holds("hunter2"));
}

#[test]
fn a_workload_with_nothing_to_judge_is_bad_input() {
    let url = Server::shared().database("").url();
    Desk::with("-- later\n").tune(&url, &[]).exits(2).says("q.sql: the file has no statement");
    Desk::with("SELEC 1").tune(&url, &[]).exits(2).has_statuses(&["failed"]);

    let desk = Desk::with("SELECT 1");
    desk.write("empty.sql", "");
    desk.tune(&url, &["empty.sql"]).exits(0).says("warning: empty.sql: the file has no statement");
}

#[test]
fn a_default_plan_that_times_out_names_the_flag() {
    let url = Server::shared().database("").url();
    Desk::with("\nSELECT pg_sleep(60)")
        .tune(&url, &["--timeout", "100ms"])
        .exits(3)
        .has_statuses(&["failed"])
        .says("q.sql:2: the statement hit the 0.1 s timeout")
        .says("--timeout 1s");
}

#[test]
fn statements_beyond_the_time_are_left_for_a_rerun() {
    let url = Server::shared().database("").url();
    let desk = Desk::with("SELECT pg_sleep(60); SELECT pg_sleep(61)");
    let ended = desk.tune(&url, &["--time", "300ms"]).exits(3).says("raise --time");
    let queries = ended.has_statuses(&["unfinished", "unfinished"]).queries();
    assert!(queries.iter().all(|query| warns(query, "out_of_time") && query["speedup"].is_null()));
}

#[test]
fn a_server_that_cannot_be_used_exits_3_and_no_password_is_shown() {
    let db = Server::shared().database("");
    let closed_port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let desk = Desk::with("SELECT 1");
    let wrong = db.url_as("postgres", "hunter2");
    for ended in [
        desk.tune(&wrong, &[]).exits(3).says("password authentication failed"),
        desk.tune(&format!("postgresql://me:hunter2@127.0.0.1:{closed_port}/x"), &[]).exits(3),
        desk.tune(&wrong, &[&wrong]).exits(2),
    ] {
        assert!(ended.json()["error"]["next"].is_string());
        assert!(!(ended.stdout + &ended.stderr).contains("hunter2"));
    }
    assert!(!desk.run(&["export", "--as", &wrong]).exits(2).stderr.contains("hunter2"));
    assert!(!desk.path("run").exists() && !desk.path("planwright.lock").exists());
}

#[test]
fn bad_flags_exit_2() {
    let url = Server::shared().database("").url();
    let desk = Desk::with("SELECT 1");
    for (flag, value, message) in [
        ("--timeout", "30", "a number and a unit"),
        ("--budget", "0", "1 or more"),
        ("--set", "work_mem", "NAME=VALUE"),
        ("--set", "work_mem=lots", "--set work_mem: invalid value"),
        ("--set", "Transaction_Read_Only=off", "every transaction is read-only"),
        ("--role", "x'; DROP TABLE a; --", "does not exist"),
        ("--lock", ".", "--lock takes a file"),
        ("--lock", "postgresql://me:pw@db/x", "the database with --db"),
    ] {
        let ended = desk.tune(&url, &[flag, value]).exits(2).says(message);
        assert!(ended.json()["error"]["cause"].is_string());
    }
    desk.run(&["export", "--as", "sql"]).exits(2).says("run planwright tune first");
}

#[test]
fn a_lock_is_merged_and_a_damaged_one_is_left_alone() {
    let url = Server::shared().database(TABLES).url();
    let desk = Desk::with(&format!("-- name: first\n{MISJUDGED}"));
    desk.tune(&url, &[]).exits(0);
    desk.write("q.sql", format!("-- name: second\n{MISJUDGED} ORDER BY 1"));
    desk.tune(&url, &[]).exits(0);
    let exported = desk.run(&["export", "--as", "sql"]).stdout;
    assert!(exported.contains("-- name: first\n") && exported.contains("-- name: second\n"));

    let damaged = desk.read("planwright.lock").replacen("name = \"first\"", "name = first", 1);
    desk.write("planwright.lock", &damaged);
    desk.tune(&url, &[]).exits(2).says("planwright.lock:5: the lock is damaged");
    assert_eq!(desk.read("planwright.lock"), damaged);
}

#[test]
fn a_damaged_journal_names_its_line() {
    let url = Server::shared().database("").url();
    let desk = Desk::with("SELECT 1");
    desk.tune(&url, &[]).exits(0);
    desk.write("run/events.jsonl", desk.read("run/events.jsonl").replacen('\n', "\n{oops\n", 1));
    desk.tune(&url, &[]).exits(2).says("events.jsonl:2: the journal is damaged");
}
