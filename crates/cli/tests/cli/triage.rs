//! The first look: what is tuned first, what is left alone, and what the results say of the rest.

use planwright_testbed::Server;

use crate::support::{Desk, MISJUDGED, TABLES};
use crate::terminals::on_terminal;

const ORDERS: &str = "CREATE TABLE orders AS SELECT n AS id, md5(n::text) AS note
                          FROM generate_series(1, 100000) n; ANALYZE orders;";
const SCAN: &str = "-- name: scan\nSELECT id FROM orders WHERE md5(note) = 'secret' OR id <= 20";

#[test]
fn a_kept_statement_says_where_its_time_goes_and_names_no_value() {
    let (db, desk) = (Server::shared().database(ORDERS), Desk::with(SCAN));
    let query = &desk.steer(&db.url(), &["--budget", "1"]).has_statuses(&["kept"]).queries()[0];
    let words = query["bottleneck"].as_str().unwrap();
    let (percent, place) = words.split_once("% in ").unwrap();
    assert!(percent.parse::<u32>().unwrap() > 50, "{words}");
    assert_eq!(place, "the scan of orders, which discards 99,980 of 100,000 rows");

    let arguments = ["--fixes", "steering", "--budget", "1", "--out", "run"];
    let resumed = desk.run(&[&["tune", "q.sql", "--db", &db.url()], &arguments[..]].concat());
    assert!(resumed.stdout.contains(&format!("\n    time: {words}\n")), "{}", resumed.stdout);
}

#[test]
fn without_a_sandbox_the_last_advice_is_the_likeliest_index() {
    let db = Server::shared().database(ORDERS);
    let desk = Desk::with("-- name: scan\nSELECT id FROM orders WHERE note = 'x'");
    let ended = desk.tune(&db.url(), &["--budget", "1"]).exits(0);
    let advice = ended.stderr.lines().rfind(|line| line.starts_with("untested")).unwrap();
    assert!(advice.contains("scan: CREATE INDEX") && advice.ends_with("(note);"), "{advice}");
}

#[test]
fn a_terminal_shows_each_fix_before_the_results() {
    let db = Server::shared().database(TABLES);
    let desk = Desk::with(&format!("-- name: slow\n{MISJUDGED}"));
    let arguments = ["tune", "q.sql", "--db", &db.url(), "--fixes", "steering", "--budget", "4"];
    let text = on_terminal(&desk, "1", &arguments);
    let (before, _) = text.split_once("speed-up").unwrap();
    assert!(before.contains("[1/1] slow: tuned, "), "{text}");
}

#[test]
fn the_unfinished_share_one_line_and_are_tuned_when_resumed() {
    let (db, desk) =
        (Server::shared().database(""), Desk::with(&"SELECT pg_sleep(0.02);\n".repeat(5)));
    let run =
        |time| desk.run(&["tune", "q.sql", "--db", &db.url(), "--out", "run", "--time", time]);
    let ended = run("1ms").exits(3).says("raise --time");
    let lines = Vec::from_iter(ended.stdout.lines().filter(|line| !line.is_empty()));
    assert!(lines.len() == 2 && lines[1].starts_with("5 unfinished in "), "{lines:?}");
    assert!(lines[0].starts_with("5 unfinished: q:1, q:2, q:3 and 2 more; "), "{lines:?}");
    assert!(!ended.stderr.contains("q:"), "{}", ended.stderr);
    assert!(run("10m").exits(0).stdout.contains("\n5 kept in "));
}
