//! `prove`, on a person's own rewrite.

use planwright_testbed::Server;
use serde_json::json;

use crate::support::{Desk, Ended, MISJUDGED, TABLES, warns};

const SMALL: &str = "
    CREATE TABLE t (id int PRIMARY KEY, a int, note text);
    INSERT INTO t VALUES (1, 2, 'x'), (2, 1, ''), (3, 1, NULL), (4, NULL, 'x');";

fn prove(db: &str, before: &str, after: &str, more: &[&str]) -> Ended {
    let desk = Desk::with("");
    desk.write("before.sql", before);
    desk.write("after.sql", after);
    let ended = desk.run(&[&["prove", "before.sql", "after.sql", "--db", db], more].concat());
    assert!(!desk.path("planwright.lock").exists());
    assert!(!format!("{}{}", ended.stdout, ended.stderr).contains("equivalent"));
    ended
}

#[test]
fn a_hint_wins_its_race_and_the_reverse_is_a_finding() {
    let db = Server::shared().database(TABLES);
    let hinted = format!("/*+ HashJoin(a b) */ {MISJUDGED}");
    let won = prove(&db.url(), MISJUDGED, &hinted, &[]).exits(0).stdout;
    assert!(won.starts_with("same rows here: 500 rows\nafter.sql is faster: "), "{won}");
    let lost = prove(&db.url(), &hinted, MISJUDGED, &["--json"]).exits(1).json();
    assert_eq!([&lost["status"], &lost["verdict"]], ["same_rows_here", "slower"]);
}

#[test]
fn the_first_rows_that_differ_are_shown_with_their_counts() {
    let db = Server::shared().database(SMALL);
    let before = "SELECT note FROM t ORDER BY 1";
    let after = "SELECT DISTINCT coalesce(note, 'NULL') AS note FROM t ORDER BY 1";
    assert_eq!(
        prove(&db.url(), before, after, &[]).exits(1).stdout,
        "different rows: after.sql returned 3 rows instead of 4
Only before.sql has 2 rows, and only after.sql has 1 row. The first, with how often each comes:
  before  after  note
  2       1      x
  1       0      NULL
  0       1      'NULL'
"
    );
}

#[test]
fn the_samples_of_both_files_count() {
    let db = Server::shared().database(SMALL);
    let (before, after) = ("SELECT id FROM t WHERE id > $1", "SELECT id FROM t WHERE id >= $1");
    let sampled = |sql: &str, value: i32| format!("-- params: [{value}]\n{sql}");
    let found =
        prove(&db.url(), &sampled(before, 0), &sampled(after, 2), &["--json"]).exits(1).json();
    assert_eq!(found["samples"][0]["status"], "same_rows_here");
    assert_eq!(
        found["samples"][1]["differing_rows"],
        json!([{"values": ["2"], "before": 0, "after": 1}])
    );
    assert!(found["verdict"].is_null());

    let weak = prove(&db.url(), before, &sampled(after, 9), &["--json"]).json();
    assert_eq!(weak["status"], "same_rows_here");
    assert!(warns(&weak, "no_rows") && warns(&weak, "single_sample"), "{weak}");
    prove(&db.url(), before, after, &[]).exits(2).says("before.sql:1: $1 has no sample value");
}

#[test]
fn order_counts_as_far_as_before_fixes_it() {
    let db = Server::shared().database(SMALL);
    for (before, after, status) in [
        ("", "ORDER BY id DESC", "same_rows_here"),
        ("ORDER BY id", "ORDER BY id DESC", "different"),
        ("ORDER BY a", "ORDER BY a, id DESC", "same_rows_here"),
        ("ORDER BY a", "ORDER BY a DESC", "different"),
        ("ORDER BY a LIMIT 1", "ORDER BY a, id DESC LIMIT 1", "tied"),
        ("ORDER BY a LIMIT 1", "ORDER BY id LIMIT 1", "different"),
    ] {
        let [before, after] = [before, after].map(|it| format!("SELECT id FROM t {it}"));
        let found = prove(&db.url(), &before, &after, &["--json"]).json();
        assert_eq!(found["status"], status, "{before}; {after}: {found}");
    }
    let ended = prove(&db.url(), "SELECT id FROM t ORDER BY 1", "SELECT id FROM t ORDER BY a", &[]);
    assert!(ended.stdout.contains("The first that differs is row 1:"), "{}", ended.stdout);
}

#[test]
fn columns_and_parameters_must_match() {
    let db = Server::shared().database(SMALL);
    let before = "-- params: [1]\nSELECT count(*) FROM t WHERE id > $1";
    for (after, mismatch) in [
        ("SELECT count(*) AS n FROM t WHERE id > $1", "column 1 is count before, and n after"),
        ("SELECT sum(1.0) AS count FROM t WHERE id > $1", "is bigint before, and numeric after"),
        ("SELECT count(*), 1 FROM t WHERE id > $1", "columns is 1 before, and 2 after"),
        ("SELECT count(*) FROM t WHERE id + 0.0 > $1", "$1 is integer before, and numeric after"),
        ("SELECT count(*) FROM t WHERE id > 1", "parameters is 1 before, and 0 after"),
    ] {
        let shown = prove(&db.url(), before, after, &[]).exits(1).stdout;
        assert!(shown.contains(mismatch), "{shown}");
    }
}

#[test]
fn an_error_names_its_file_and_nothing_unsafe_runs() {
    let db = Server::shared().database(SMALL);
    let (url, sound) = (db.url(), "SELECT id FROM t");
    let fails = "SELECT id / (a - 1) AS id FROM t";
    let writes = "WITH gone AS (DELETE FROM t RETURNING id) TABLE gone";
    prove(&url, sound, writes, &[]).exits(2).says("error: after.sql:1: ");
    prove(&url, writes, sound, &[]).exits(2).says("error: before.sql:1: ");
    assert_eq!(db.sql("SELECT count(*) FROM t").trim(), "4");
    prove(&url, sound, "SELECT id\nFROM nowhere", &[]).exits(2).says("after.sql:2: ");
    prove(&url, fails, sound, &[]).exits(2).says("before.sql:1: division by zero");
    let shown = prove(&url, sound, fails, &[]).exits(1).stdout;
    assert!(shown.contains("after.sql:1: division by zero"), "{shown}");
    prove(&url, "-- later", sound, &[]).exits(2).says("before.sql: the file has no statement");
    let two = prove(&url, sound, "SELECT 1;\nSELECT 2", &["--json"]).exits(2);
    assert_eq!(two.says("after.sql:2: a second statement").json()["status"], "not_compared");
}

#[test]
fn a_timeout_is_never_taken_for_the_same_rows() {
    let db = Server::shared().database(TABLES);
    let (endless, quick) = ("SELECT count(*) FROM a, b, a c", "SELECT 1::bigint AS count");
    let limit = ["--timeout", "200ms"];
    let shown = prove(&db.url(), endless, quick, &limit).exits(3).says("raise --timeout").stdout;
    assert!(shown.starts_with("rows not compared: before.sql timed out\n"), "{shown}");
    let shown = prove(&db.url(), quick, endless, &limit).exits(3).stdout;
    assert!(shown.starts_with("rows not compared: "), "{shown}");
}

#[cfg(feature = "engine")]
#[test]
fn the_engine_compares_columns_and_rows_too() {
    let desk = Desk::with("");
    desk.write("t.csv", "a,b\n1,2\n1,3\n");
    desk.run(&["seal", "t.csv", "--db", "db", "--table", "t"]).exits(0);
    let db = desk.path("db").display().to_string();
    let found = |after: &str| prove(&db, "SELECT DISTINCT a FROM t", after, &["--json"]).json();
    assert_eq!(found("SELECT a FROM t GROUP BY a")["status"], "same_rows_here");
    assert_eq!(
        found("SELECT a FROM t")["samples"][0]["differing_rows"],
        json!([{"values": ["1"], "before": 1, "after": 2}])
    );
    assert_eq!(
        found("SELECT b FROM t")["mismatches"],
        json!(["the name of column 1 is a before, and b after"])
    );
}
