//! A win must not rest on the conditions of its race: workers, load, or a connection that is warm.

use std::io::Write;
use std::process::Stdio;

use planwright_testbed::{Server, program, wait_until};
use serde_json::Value;

use crate::support::{Desk, MISJUDGED, TABLES, warns};

/// Under these the default starts workers, even where that takes longer than the work.
#[rustfmt::skip]
const EAGER: [&str; 6] = [
    "--set", "parallel_setup_cost=0", "--set", "parallel_tuple_cost=0",
    "--set", "min_parallel_table_scan_size=0",
];

#[test]
fn fewer_workers_than_the_default_are_opt_in() {
    let db = Server::shared()
        .database("CREATE TABLE t AS SELECT n FROM generate_series(1, 10000) n; ANALYZE t;");
    let desk = Desk::with("SELECT count(*) FROM t");
    desk.steer(&db.url(), &EAGER).has_statuses(&["kept"]);

    let allowed = desk.steer(&db.url(), &[&EAGER[..], &["--allow-parallel"]].concat());
    assert!(warns(&allowed.has_statuses(&["tuned"]).queries()[0], "fewer_cores"));
    let url = db.url();
    let check = [&["check", "--race", "--json", "--db", &url][..], &EAGER].concat();
    desk.run(&check).has_statuses(&["holds"]);

    // The lock's plan is always offered, and gets no more leave than any other.
    std::fs::remove_dir_all(desk.path("run")).unwrap();
    desk.steer(&db.url(), &EAGER).has_statuses(&["kept"]);
}

#[test]
fn a_plan_that_saves_more_work_than_workers_could_share_may_drop_them() {
    // The planner expects a third of the rows, and so scans them all.
    let db = Server::shared().database(
        "CREATE TABLE t AS SELECT n, md5(n::text) AS pad FROM generate_series(1, 200000) n ORDER BY 2;
         CREATE INDEX ON t (n); ANALYZE t;",
    );
    let desk = Desk::with("SELECT max(pad) FROM t WHERE n < (SELECT 10)");
    let ended = desk.steer(&db.url(), &[&EAGER[..], &["--budget", "4"]].concat());
    let query = &ended.has_statuses(&["tuned"]).queries()[0];
    assert!(desk.any_file_holds("\"gather\"") && !warns(query, "fewer_cores"), "{query:#}");
}

#[test]
fn a_proof_records_the_other_sessions_even_of_a_role_that_it_may_not_watch() {
    let server = Server::start(&[]);
    let db = server.database(&format!("{TABLES} CREATE ROLE app; GRANT SELECT ON a, b TO app"));
    let tuned = || {
        let ended = Desk::with(MISJUDGED).steer(&db.url(), &["--budget", "2", "--role", "app"]);
        ended.has_statuses(&["tuned"]).queries().remove(0)
    };
    assert_eq!(tuned()["load"]["sessions"], 0);

    let mut other = program("psql").args(["-Xq", &db.url()]).stdin(Stdio::piped()).spawn().unwrap();
    other.stdin.take().unwrap().write_all(b"SELECT pg_sleep(600)").unwrap();
    let sleepers = "FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
    wait_until("the other session runs", || db.sql(&format!("SELECT count(*) {sleepers}")) == "1");
    let query = tuned();
    db.sql(&format!("SELECT pg_cancel_backend(pid) {sleepers}"));
    other.wait().unwrap();
    assert!(query["load"]["sessions"] == 1 && warns(&query, "under_load"), "{query:#}");
}

#[test]
fn the_bound_holds_for_the_first_run_on_a_connection() {
    // A new server process must read the catalog's entries for each of the indexes.
    let indexes = "CREATE INDEX ON a ((id + 1)); CREATE INDEX ON b ((id + 1));".repeat(60);
    let db = Server::shared().database(&format!("{TABLES} {indexes}"));
    let desk = Desk::with(MISJUDGED);
    let query = &desk.steer(&db.url(), &["--budget", "2"]).has_statuses(&["tuned"]).queries()[0];
    let journal = desk.read("run/events.jsonl");
    let events =
        serde_json::Deserializer::from_str(&journal).into_iter::<Value>().map(Result::unwrap);
    let races = Vec::from_iter(events.filter(|event| event["race"].is_object()));
    assert!(races.len() == 2 && races[1]["event"] == "raced_anew", "{races:?}");
    let bounds = races.iter().map(|it| it["race"]["estimate"]["at_least"].as_f64().unwrap());
    let least = bounds.fold(f64::INFINITY, f64::min);
    assert!((least - query["speedup_at_least"].as_f64().unwrap()).abs() < 0.002);
}
