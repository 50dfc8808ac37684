//! `planwright gate`

use planwright_store::{Entry, LockFile};
use planwright_testbed::{Database, Server, python, wait_until};
use serde_json::{Value, json};

use crate::shop::{NEWEST, ORDERS, TWO_SAMPLES};
use crate::support::{Desk, Ended};

const WORKLOAD: &str = "-- name: by <warehouse> & \"co\" | x
    -- params: [1]
    -- params: [9]
    SELECT id, status FROM orders WHERE warehouse_id = $1 AND id % 50 = 0 ORDER BY id + 0;
    SELECT total FROM orders WHERE id = 7";

fn twins() -> [Database<'static>; 2] {
    [(); 2].map(|()| Server::shared().database(ORDERS))
}

fn gate(desk: &Desk, [baseline, candidate]: &[Database; 2], more: &[&str]) -> Ended {
    let sides = ["--baseline", &baseline.url(), "--candidate", &candidate.url()];
    desk.run(&[&["gate", "q.sql", "--json"], &sides[..], more].concat())
}

fn field(ended: &Ended, name: &str) -> Value {
    ended.queries().iter().map(|query| query[name].clone()).collect()
}

#[test]
fn a_twin_passes_and_what_it_was_is_recorded() {
    let (desk, twins) = (Desk::with(WORKLOAD), twins());
    let ended = gate(&desk, &twins, &["--clients", "3", "--markdown", "gate.md"]).exits(0);
    let found = ended.json();
    assert_eq!(
        json!([found["passed"], field(&ended, "rows"), found["warnings"]]),
        json!([true, ["same", "same"], []])
    );
    let latency = &found["queries"][1]["candidate"];
    assert!(latency["runs"].as_u64().unwrap().is_multiple_of(3));
    assert!(latency["p99_ms"].as_f64() >= latency["median_ms"].as_f64());
    assert_eq!(found["baseline"]["data_fingerprint"], found["candidate"]["data_fingerprint"]);
    assert!(found["baseline"]["version"].as_str().unwrap().starts_with("17"));
    assert!(desk.read("gate.md").contains(r#"| by \<warehouse\> \& "co" \| x | same |"#));
    assert!(
        !desk.any_file_holds(&twins[0].server.password)
            && !ended.stdout.contains(&twins[0].server.password)
    );
}

#[test]
fn one_changed_character_a_lost_index_and_an_error_each_fail_it() {
    let (desk, twins) = (Desk::with(WORKLOAD), twins());
    twins[1].sql("UPDATE orders SET status = 'opeN' WHERE id = 150");
    let ended =
        gate(&desk, &twins, &[]).exits(1).says("the data or the layout of public.orders differs");
    assert_eq!(
        json!([ended.json()["passed"], field(&ended, "rows")]),
        json!([false, ["different", "same"]])
    );

    twins[1].sql(
        "UPDATE orders SET status = 'open' WHERE id = 150; DROP INDEX orders_warehouse_id_idx",
    );
    let ended =
        gate(&desk, &twins, &[]).exits(1).says("the plan has changed: sequential scan instead of");
    assert_eq!(
        json!([field(&ended, "rows"), field(&ended, "verdict")[0]]),
        json!([["same", "same"], "slower"])
    );

    twins[1].sql("ALTER TABLE orders DROP total");
    let ended = gate(&desk, &twins, &["--junit", "gate.xml"])
        .exits(1)
        .says("on the candidate: column \"total\"");
    assert_eq!(field(&ended, "rows")[1], "error");
    let read = "import sys, xml.etree.ElementTree as E
for case in E.parse(sys.argv[1]).iter('testcase'): print(case.get('name'), case[0].tag)";
    let read = python().args(["-c", read]).arg(desk.path("gate.xml")).output().unwrap();
    assert_eq!(
        String::from_utf8_lossy(&read.stdout),
        "by <warehouse> & \"co\" | x failure\nq:2 error\n"
    );
}

/// Each pair of prices ties.
const PRICES: &str = "
    CREATE TABLE t AS SELECT g AS id, g / 2 AS price FROM generate_series(1, 100) g; ANALYZE t;
    CREATE FUNCTION tax(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1 * 4; END';";
const WRONG_TAX: &str = "CREATE OR REPLACE FUNCTION tax(int) RETURNS int IMMUTABLE LANGUAGE plpgsql \
    AS 'BEGIN RETURN -1; END'";

/// The same rows, stored in opposite orders.
fn mirrored() -> [Database<'static>; 2] {
    [PRICES.to_owned(), PRICES.replace("(1, 100)", "(100, 1, -1)")]
        .map(|setup| Server::shared().database(&setup))
}

fn junit(desk: &Desk) -> String {
    let read = "import sys, xml.etree.ElementTree as E
for case in E.parse(sys.argv[1]).iter('testcase'): print(*[f'{it.tag} {it.get(\"type\")}' for it in case])";
    let read = python().args(["-c", read]).arg(desk.path("gate.xml")).output().unwrap();
    String::from_utf8(read.stdout).unwrap()
}

#[test]
fn rows_that_could_not_be_compared_have_not_passed() {
    let desk = Desk::with(
        "SELECT id, tax(price), random() FROM t; SELECT random(); SELECT array_agg(id) FROM t;
         DELETE FROM t; SELECT nope; SELECT pg_sleep(9)",
    );
    let twins = mirrored();
    let more = ["--timeout", "3s", "--junit", "gate.xml", "--out", "run"];
    let ended = gate(&desk, &twins, &more).exits(1);
    assert_eq!(ended.json()["passed"], false);
    assert_eq!(field(&ended, "status"), json!(vec!["not_judged"; 6]));
    assert_eq!(
        field(&ended, "rows"),
        Value::from([["nondeterministic"; 3], ["error"; 3]].concat())
    );
    assert_eq!(junit(&desk), "error not_judged\n".repeat(6));
    let page = desk.run(&["report", "run"]).exits(0).stdout;
    assert!(
        page.contains("The gate did not pass: 6 of 6 statements could not be judged"),
        "{page}"
    );
    assert!(twins.iter().all(|db| db.sql("SELECT count(*) FROM t") == "100"));

    twins[1].sql(WRONG_TAX);
    let desk = Desk::with("SELECT id, tax(price), gen_random_uuid() FROM t");
    let ended = gate(&desk, &twins, &[]).exits(1).says("other values in column 2");
    assert_eq!(field(&ended, "status"), json!(["failed"]));
    assert_eq!(field(&ended, "difference")[0]["columns"], json!(["tax"]));
}

#[test]
fn different_rows_are_counted_and_their_values_shown_only_on_request() {
    let table = "CREATE TABLE t AS SELECT g AS id, 'name ' || g AS name, g / 4.0::float8 AS score,
        0.1::float8 * g AS near, g AS place FROM generate_series(1, 100) g; ANALYZE t";
    let twins = [(); 2].map(|()| Server::shared().database(table));
    twins[1].sql(
        "UPDATE t SET name = 'secret', score = -1, near = near * (1 + 1e-13) WHERE id IN (3, 4);
         UPDATE t SET place = 15 - id WHERE id IN (7, 8)",
    );
    let desk = Desk::with(
        "-- name: changed\nSELECT id, name, score, near FROM t;
         -- name: lost\nSELECT id FROM t WHERE score > 0;
         -- name: swapped\nSELECT id FROM t ORDER BY place, id;
         -- name: same\n-- calls: 1000\nSELECT count(*) FROM t",
    );
    let sentences = [
        "2 of 100 rows differ, in the columns name, score",
        "the candidate lacks 2 of the baseline's 100 rows",
        "the same 100 rows come in another order, from row 7",
    ];
    let ended = gate(&desk, &twins, &["--out", "run"]).exits(1);
    let counts = json!({"baseline": 100, "only_baseline": 2, "only_candidate": 2});
    assert_eq!(
        field(&ended, "difference")[0],
        json!({"counts": counts, "columns": ["name", "score"], "first_misplaced_row": null, "examples": null})
    );
    let (net, same) = (&ended.json()["net"], &ended.queries()[3]);
    assert_eq!(net["statements"], 1);
    let expected_ms = 1000.0 * same["candidate"]["median_ms"].as_f64().unwrap();
    assert!((net["candidate_ms"].as_f64().unwrap() / expected_ms - 1.0).abs() < 1e-9);

    let page = desk.run(&["report", "run"]).exits(0).stdout;
    for text in [&ended.stderr, &page] {
        assert!(sentences.iter().all(|it| text.contains(it)) && !text.contains("secret"), "{text}");
    }
    assert!(page.contains("**Net time: ") && page.contains("that was timed (1 of 4)"), "{page}");
    let page = desk.run(&["report", "run", "--show-values"]).exits(0).stdout;
    assert!(page.contains("| 0 | 1 | 3 | secret | -1 |"), "{page}");

    let sides = ["--baseline", &twins[0].url(), "--candidate", &twins[1].url()];
    let asked = ["gate", "q.sql", "--show-values", "--markdown", "gate.md", "--junit", "gate.xml"];
    let text = desk.run(&[&asked[..], &sides].concat()).exits(1).stdout;
    assert!(text.contains("secret") && text.contains("Net: the candidate takes"), "{text}");
    let files = desk.read("gate.md") + &desk.read("gate.xml");
    assert!(files.contains(sentences[0]) && !files.contains("secret"), "{files}");
}

#[test]
fn a_statement_that_reads_the_clock_is_compared_at_one_instant() {
    let desk = Desk::with(
        "SELECT id, tax(price), now() FROM t;
         SELECT CURRENT_TIMESTAMP - tax(price) * interval '1 day' FROM t;
         -- params: [2]
         SELECT id, tax(price), localtimestamp(6) FROM t ORDER BY price LIMIT $1",
    );
    let twins = mirrored();
    assert_eq!(field(&gate(&desk, &twins, &[]).exits(0), "rows"), json!(["same", "same", "tied"]));
    twins[1].sql(WRONG_TAX);
    assert_eq!(field(&gate(&desk, &twins, &[]).exits(1), "rows"), json!(vec!["different"; 3]));
}

#[test]
fn only_real_ties_excuse_other_rows() {
    let desk = Desk::with(
        "SELECT id, tax(price) FROM t ORDER BY price LIMIT 2;
         SELECT id, tax(price) FROM t LIMIT 2;
         -- params: [1, 2, 0]
         SELECT id, price, tax(price) FROM t WHERE id > $3 ORDER BY price LIMIT $1 OFFSET $2;
         SELECT id, tax(price) FROM t ORDER BY price",
    );
    let twins = mirrored();
    let ended = gate(&desk, &twins, &[]).exits(0);
    assert_eq!(field(&ended, "rows"), json!(["tied", "tied", "tied", "same"]));
    twins[1].sql(WRONG_TAX);
    let ended = gate(&desk, &twins, &[]).exits(1);
    assert_eq!(field(&ended, "rows"), json!(vec!["different"; 4]));
}

#[test]
fn the_order_counts_although_its_key_is_not_returned() {
    let (desk, twins) = (Desk::with("SELECT id FROM t ORDER BY tax(price)"), mirrored());
    twins[1].sql(&WRONG_TAX.replace("-1", "-$1"));
    assert_eq!(field(&gate(&desk, &twins, &[]).exits(1), "rows"), json!(["different"]));
}

#[test]
fn a_candidate_with_less_data_is_not_judged() {
    let (desk, twins) = (Desk::with("SELECT total FROM orders WHERE id = 7"), twins());
    twins[1].sql("DELETE FROM orders WHERE id > 100; ANALYZE orders");
    assert_eq!(field(&gate(&desk, &twins, &[]).exits(1), "not_judged"), json!(["less_data"]));
}

#[test]
fn a_statement_that_the_hint_table_steers_is_not_judged_without_its_lock() {
    let sql = "SELECT id FROM t WHERE id = 7";
    let (desk, twins) = (Desk::with(sql), mirrored());
    twins.iter().for_each(|db| _ = db.sql("CREATE INDEX ON t (id)"));
    let plan = twins[0].sql(&format!("SET compute_query_id = on; EXPLAIN (VERBOSE) {sql}"));
    let id = plan.rsplit_once("Query Identifier: ").unwrap().1;
    twins[0].sql(&format!(
        "CREATE EXTENSION pg_hint_plan; ALTER DATABASE {} SET pg_hint_plan.enable_hint_table = on;
         INSERT INTO hint_plan.hints (query_id, application_name, hints) VALUES ({id}, '', 'BitmapScan(t)')",
        twins[0].name
    ));
    assert_eq!(field(&gate(&desk, &twins, &[]).exits(1), "not_judged"), json!(["hint_table"]));
}

#[test]
fn a_locked_plan_must_be_proven_and_harmless_on_the_candidate() {
    let (desk, twins) = (Desk::with(&format!("{TWO_SAMPLES}{NEWEST}")), twins());
    desk.steer(&twins[0].url(), &["--budget", "4"]).has_statuses(&["tuned"]);
    let with_lock = || gate(&desk, &twins, &["--lock", "planwright.lock"]).exits(1);
    std::fs::rename(desk.path("planwright.lock.private"), desk.path("aside")).unwrap();
    assert_eq!(field(&with_lock(), "not_judged"), json!(["lock_entry"]));
    std::fs::rename(desk.path("aside"), desk.path("planwright.lock.private")).unwrap();

    let lock = LockFile::at(&desk.path("planwright.lock"));
    let proven = lock.read().unwrap().unwrap().entries.remove(0);
    let edited =
        Entry { hint: "Set(enable_indexscan off) Set(enable_tidscan off)".to_owned(), ..proven };
    lock.merge([&edited]).unwrap();
    assert_eq!(field(&with_lock().says("edited"), "not_judged"), json!(["lock_entry"]));

    lock.merge([&edited.clone().with_checksum()]).unwrap();
    twins[1].sql("DROP INDEX orders_warehouse_id_idx");
    gate(&desk, &twins, &[]).exits(0);
    assert_eq!(field(&with_lock().says("with its locked hint"), "verdict"), json!(["slower"]));

    // A server without hints is steered by settings.
    let settings = [("enable_indexscan".to_owned(), "off".to_owned())].into();
    lock.merge([&Entry { hint: String::new(), settings, ..edited }.with_checksum()]).unwrap();
    assert_eq!(field(&with_lock(), "verdict"), json!(["slower"]));
}

#[test]
fn a_file_that_cannot_be_read_is_not_left_out() {
    let desk = Desk::with("SELECT 1");
    std::os::unix::fs::symlink("gone", desk.path("r.sql")).unwrap();
    desk.run(&["gate", ".", "--baseline", "a", "--candidate", "b"]).exits(2).says("r.sql");
}

#[test]
fn the_baseline_may_neither_be_the_candidate_nor_change() {
    let (desk, twins) = (Desk::with("SELECT pg_sleep(0.1), id FROM orders WHERE id = 7"), twins());
    let (url, other) = (twins[0].url(), twins[1].url());
    let by_name = url.replace("127.0.0.1", "localhost");
    let ended = desk.run(&["gate", "q.sql", "--json", "--baseline", &url, "--candidate", &by_name]);
    assert_eq!(ended.exits(2).says("the baseline is the candidate itself").json()["passed"], false);

    let running = desk.start(&["gate", "q.sql", "--baseline", &url, "--candidate", &other]);
    let sleepers = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()";
    wait_until("the statement runs", || twins[0].sql(sleepers) != "0");
    twins[0].sql("UPDATE orders SET total = -1 WHERE id = 99");
    running.end().exits(3).says("the baseline changed during the run: the data of public.orders");
}

#[test]
fn it_runs_across_major_versions_and_flags_statistics_and_collations() {
    let older = Server::start_older();
    let collated = r#"ALTER TABLE orders ALTER status TYPE text COLLATE "en-x-icu";"#;
    let baseline = older.database(&format!("{ORDERS} {collated} ANALYZE"));
    let forged = "UPDATE pg_collation SET collversion = '1' WHERE collname = 'en-x-icu'";
    let candidate = Server::shared()
        .database(&format!("{} {collated} {forged}", ORDERS.replace("ANALYZE orders;", "")));
    let ended = gate(
        &Desk::with("SELECT status, total FROM orders WHERE id < 9 ORDER BY id"),
        &[baseline, candidate],
        &[],
    )
    .exits(0)
    .says("on the candidate: statistics are missing")
    .says("but indexes were built with 1");
    assert_eq!(field(&ended, "rows"), json!(["same"]));
    assert!(ended.json()["baseline"]["version"].as_str().unwrap().starts_with("15"));
}

#[test]
fn with_a_lock_it_says_keep_retire_or_retune() {
    let (desk, twins) = (Desk::with(&format!("{TWO_SAMPLES}{NEWEST}")), twins());
    desk.steer(&twins[0].url(), &["--budget", "4"]).has_statuses(&["tuned"]);
    let advice = |change: &str| {
        twins[1].sql(change);
        field(&gate(&desk, &twins, &["--lock", "planwright.lock"]), "lock")[0]["advice"].clone()
    };
    assert_eq!(advice(""), "keep");
    assert_eq!(advice("CREATE INDEX best ON orders (warehouse_id, id)"), "retire");
    // Whatever the hint then makes of it is no better than the default.
    assert_eq!(
        advice(
            "DROP INDEX best, orders_warehouse_id_idx; ALTER TABLE orders DROP CONSTRAINT orders_pkey"
        ),
        "retune"
    );
}

#[cfg(feature = "engine")]
#[test]
fn on_the_engine_too_only_real_ties_excuse_other_rows() {
    let desk = Desk::with("SELECT name FROM t ORDER BY n LIMIT 2");
    for (folder, rows) in
        [("old", "1,a 2,b 2,c 3,d"), ("tied", "1,a 2,c 2,b 3,d"), ("new", "1,a 2,d 2,c 3,b")]
    {
        desk.write("t.csv", format!("n,name {rows} ").replace(' ', "\n"));
        desk.run(&["seal", "t.csv", "--db", folder, "--table", "t"]).exits(0);
    }
    let gate = |candidate| {
        desk.run(&["gate", "q.sql", "--json", "--baseline", "old", "--candidate", candidate])
    };
    assert_eq!(field(&gate("tied").exits(0), "rows"), json!(["tied"]));
    assert_eq!(field(&gate("new").exits(1), "rows"), json!(["different"]));
}

#[cfg(feature = "engine")]
#[test]
fn it_compares_two_folders_and_two_binaries() {
    let desk = Desk::with("-- params: [null]\nSELECT name, n, coalesce($1, '') FROM t ORDER BY n");
    for (folder, name) in [("old", "Ann"), ("twin", "Ann"), ("new", "Anm")] {
        desk.write("t.csv", format!("n,name\n1,{name}\n2,\n"));
        desk.run(&["seal", "t.csv", "--db", folder, "--table", "t"]).exits(0);
    }
    let gate = |candidate: &str, more: &[&str]| {
        desk.run(
            &[&["gate", "q.sql", "--json", "--baseline", "old", "--candidate", candidate], more]
                .concat(),
        )
    };
    assert!(gate("twin", &[]).exits(0).queries()[0]["candidate"]["peak_memory_bytes"].is_u64());
    assert_eq!(field(&gate("new", &[]).exits(1), "rows"), json!(["different"]));
    gate("./old/", &[]).exits(2).says("the candidate itself");

    let release = |name: &str, filter: &str| {
        let binary = env!("CARGO_BIN_EXE_planwright");
        desk.write(name, format!("#!/bin/sh\n'{binary}' \"$@\" | {filter}\n"));
        assert!(
            std::process::Command::new("chmod")
                .arg("+x")
                .arg(desk.path(name))
                .status()
                .unwrap()
                .success()
        );
    };
    [
        ("good", "cat"),
        ("same", "cat -u"),
        ("wrong", "sed s/Ann/Anm/"),
        ("slow", "(cat; sleep 0.3)"),
    ]
    .into_iter()
    .for_each(|(name, filter)| release(name, filter));
    let against =
        |binary| gate("old", &["--baseline-binary", "good", "--candidate-binary", binary]);
    against("same").exits(0);
    against("good").exits(2);
    assert_eq!(field(&against("wrong").exits(1), "rows"), json!(["different"]));
    assert_eq!(field(&against("slow").exits(1), "verdict"), json!(["slower"]));
    against("q.sql").exits(2).says("the path of a planwright binary");
}
