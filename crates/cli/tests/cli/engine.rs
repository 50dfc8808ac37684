//! `query`, `seal`, and tuning on the engine.

use std::fs;

use serde_json::json;

use crate::support::{Desk, Ended, warns};

fn with_folder() -> Desk {
    let desk = Desk::with("");
    fs::create_dir_all(desk.path("db/views")).unwrap();
    desk
}

fn query(desk: &Desk, sql: &str, more: &[&str]) -> Ended {
    desk.run(&[&["query", "--db", "db", sql], more].concat())
}

fn csv(desk: &Desk, sql: &str) -> String {
    query(desk, sql, &["--format", "csv"]).exits(0).stdout
}

#[test]
fn the_format_and_the_text_for_null_are_those_asked_for() {
    let (desk, sql) = (with_folder(), "SELECT NULL::TEXT AS n");
    assert_eq!(query(&desk, sql, &[]).stdout, "n\n----\nNULL\n(1 row)\n");
    assert_eq!(query(&desk, sql, &["--format", "csv", "--null", "-"]).stdout, "n\n-\n");
    assert_eq!(query(&desk, sql, &["--format", "json"]).json(), json!([{"n": null}]));
}

#[test]
fn parameters_stay_values_and_the_time_zone_applies() {
    let desk = with_folder();
    let sql = "SELECT $1 AS a, $2 + 1 AS b, TIMESTAMPTZ '2024-07-01 10:00:00+00' AS c";
    let more = [
        "--param",
        "'; DROP",
        "--param",
        "-5",
        "--timezone",
        "Europe/Stockholm",
        "--format",
        "csv",
    ];
    assert_eq!(query(&desk, sql, &more).stdout, "a,b,c\n'; DROP,-4,2024-07-01 12:00:00+02\n");
    query(&desk, sql, &["--param", "1"]).exits(2);
    let guessed = "SELECT n * $1 AS half, s = $2 AS same FROM (VALUES (10, '1.1')) t(n, s)";
    let more = ["--param", "0.5", "--param", "1.10", "--format", "csv"];
    assert_eq!(query(&desk, guessed, &more).stdout, "half,same\n5.0,false\n");
    query(&desk, "SELECT 1", &["--timezone", "Mars/Olympus"]).exits(2).says("IANA");
}

#[test]
fn an_output_file_is_whole_or_untouched_and_parquet_reads_back_exactly() {
    let desk = with_folder();
    desk.write("out.csv", "old");
    let fails_late =
        "SELECT 1 // (50000 - n) FROM range(60000) t(n) WHERE 9223372036854725808 + n > 0";
    query(&desk, fails_late, &["--output", "out.csv"]).exits(2);
    assert_eq!(desk.read("out.csv"), "old");

    let wide = "SELECT 170141183460469231731687303715884105727 AS h, repeat('9', 80)::BIGNUM AS b";
    desk.add_parquet("db/wide.parquet", wide);
    assert_eq!(csv(&desk, "FROM wide"), csv(&desk, wide));
    assert_eq!(csv(&desk, "SELECT typeof(h) || typeof(b) AS t FROM wide"), "t\nHUGEINTBIGNUM\n");
}

#[test]
fn nothing_is_written_and_nothing_outside_is_read() {
    let desk = with_folder();
    query(&desk, "SELECT 1 AS n", &["--output", "outside.parquet"]).exits(0);
    for sql in [
        "COPY (SELECT 1) TO 'copy.csv'",
        "CREATE TABLE t AS SELECT 1",
        "FROM 'outside.parquet'",
        "FROM read_parquet('outside.parquet')",
        "FROM \"../outside\"",
        "SELECT 1; SELECT 2",
    ] {
        assert_eq!(query(&desk, sql, &[]).exits(2).says("next:").stdout, "");
    }
    assert!(!desk.path("copy.csv").exists());
    desk.run(&["query", "--db", "gone", "SELECT 1"]).exits(2).says("gone");
}

#[test]
fn a_query_that_does_not_fit_exits_3() {
    let sql = "SELECT repeat('x', 1000) || n AS s FROM range(50000) t(n) ORDER BY s";
    query(&with_folder(), sql, &["--memory", "16MB", "--no-spill"])
        .exits(3)
        .says("needed at least");
}

#[test]
fn sealed_rows_are_read_through_views_and_a_failed_seal_changes_nothing() {
    let desk = with_folder();
    desk.write("db/planwright.toml", "[tables.t]\nintegers = ['value']\n");
    desk.write("db/views/a_total.sql", "SELECT sum(amount) AS total FROM b_amounts");
    desk.write("db/views/b_amounts.sql", "SELECT value::BIGNUM AS amount FROM t");
    desk.write("good.csv", format!("id,value\n1,{}\n2,1\n", "9".repeat(70)));
    desk.write("bad.csv", "id,value\n3,1\n4,lots\n");
    let seal = |file| desk.run(&["seal", file, "--db", "db", "--table", "t"]);
    assert_eq!(seal("good.csv").exits(0).stdout, "Sealed 2 rows into 1 segment of t.\n");
    seal("bad.csv").exits(2).says("bad.csv: line 3, column value");
    assert_eq!(csv(&desk, "FROM a_total"), format!("total\n1{}\n", "0".repeat(70)));
}

#[test]
fn a_tuned_plan_is_used_from_its_comment_or_from_the_lock() {
    let desk = with_folder();
    // Nearly all of `a` passes a filter that looks rare, so the default joins it to `b` first.
    let skew = "CASE WHEN n % 10 = 0 THEN n ELSE 0 END";
    for (table, sql) in [
        ("a", format!("SELECT {skew} AS k, {skew} AS x, {skew} AS y FROM range(3000) t(n)")),
        ("b", format!("SELECT {skew} AS k, n AS id FROM range(3000) t(n)")),
        ("c", "SELECT n AS id, 'c' || n AS s FROM range(3000) t(n)".to_owned()),
    ] {
        desk.add_parquet(&format!("db/{table}.parquet"), &sql);
    }
    let sql = "SELECT count(*) FROM a JOIN b USING (k) JOIN c USING (id) WHERE x = 0 AND y = 0 AND s LIKE '%777'";
    desk.write(
        "q.sql",
        format!("-- comment\n{sql};\nDELETE FROM a;\nSELECT k FROM a LIMIT 1;\nSELECT nope"),
    );
    let ended =
        desk.tune("db", &["--memory", "1GB"]).has_statuses(&["tuned", "refused", "kept", "failed"]);
    assert!(warns(&ended.queries()[2], "rows_may_vary"));
    assert!(desk.read("planwright.lock").contains("memory = \"1024MB\""));
    assert!(desk.read("run/events.jsonl").contains(r#""event":"tried","proposer":"enumerated""#));

    let tuned = ended.queries()[0]["tuned_sql"].as_str().unwrap().to_owned();
    assert_eq!(csv(&desk, &tuned), csv(&desk, sql));
    let plan = |sql: &str, more: &[&str]| {
        query(&desk, sql, &[&["--explain"], more].concat()).exits(0).stdout
    };
    assert_ne!(plan(sql, &[]), plan(&tuned, &[]));
    assert_eq!(plan(&format!("{sql};"), &["--lock", "planwright.lock"]), plan(&tuned, &[]));
}

#[test]
fn the_demo_needs_no_server() {
    let desk = Desk::with("");
    let queries = desk.run(&["demo", "--json"]).exits(0).queries();
    // The first query's smaller win can drown in the noise of the other tests.
    let statuses: Vec<_> = queries[1..].iter().map(|query| &query["status"]).collect();
    assert_eq!(statuses, ["tuned", "kept", "refused"]);
    assert!(queries[0]["plans"].as_u64() > Some(1) && !desk.path("planwright.lock").exists());
}

#[test]
fn check_calibrate_and_export_know_the_engine() {
    let desk = with_folder();
    let sql = "/*+ NestLoop(a b) */ SELECT count(*) FROM t a JOIN t b ON a.n = b.n";
    desk.write("q.sql", sql);
    let add = |file: &str, rows: u32| {
        desk.add_parquet(file, &format!("SELECT n FROM generate_series(1, {rows}) t(n)"));
    };
    fs::create_dir(desk.path("db/t")).unwrap();
    add("db/t/1.parquet", 3000);
    let calibrated = desk.run(&["calibrate", "q.sql", "--db", "db", "--json"]).exits(0).json();
    assert!(calibrated["mean_noop_error_rate"].is_f64());
    desk.tune("db", &[]).has_statuses(&["tuned"]);
    let check = |more: &[&str]| desk.run(&[&["check", "--db", "db", "--json"], more].concat());
    assert!(check(&["--race"]).exits(0).queries()[0]["speedup"].is_f64());
    check(&["--memory", "1GB"]).exits(1).says("memory is 1024MB, and was 2048MB");
    add("db/t/2.parquet", 297_000);
    check(&[])
        .exits(1)
        .has_statuses(&["stale"])
        .says("t has grown from about 3,000 to 300,000 rows");
    desk.run(&["export", "--as", "hint-table", "--db", "db", "--apply"])
        .exits(2)
        .says("query --lock");
}
