//! One hint for every value, and for both kinds of plan.

use std::fs;

use planwright_testbed::{Server, cases};

use crate::shop::{NEWEST, ORDERS, TWO_SAMPLES};
use crate::support::{Desk, warns};

#[test]
fn the_closed_warehouse_is_never_tuned_at_the_cost_of_an_open_one() {
    let shop =
        Server::shared().database(&fs::read_to_string(cases().join("schema/shop.sql")).unwrap());
    let case = fs::read_dir(cases())
        .unwrap()
        .map(|it| it.unwrap().path())
        .find(|it| it.to_str().unwrap().contains("/02-"));
    let sql = fs::read_to_string(case.unwrap()).unwrap().replace("= 10", "= $1");
    let alone = Desk::with(&format!("-- params: [10]\n{sql}")).steer(&shop.url(), &[]);
    let reason = alone.has_statuses(&["kept"]).queries()[0]["reason"].to_string();
    assert!(reason.contains("the most common value of orders.warehouse_id"), "{reason}");

    let desk = Desk::with(&format!("-- params: [10]\n-- params: [3]\n{sql}"));
    let both = desk.steer(&shop.url(), &[]).has_statuses(&["kept"]).queries();
    assert!(both[0]["reason"].to_string().contains("x slower"), "{}", both[0]);
    assert!(!desk.read("planwright.lock").contains("[[statement]]"));
}

#[test]
fn a_win_is_the_mean_over_its_samples_and_each_is_tried_as_both_kinds_of_plan() {
    let db = Server::shared().database(ORDERS);
    let ended = Desk::with(&format!("{TWO_SAMPLES}{NEWEST}")).steer(&db.url(), &["--budget", "4"]);
    let query = &ended.has_statuses(&["tuned"]).queries()[0];
    let cases = query["cases"].as_array().unwrap();
    let kinds =
        Vec::from_iter(cases.iter().map(|it| format!("{} {}", it["sample"], it["generic"])));
    assert_eq!(kinds, ["1 false", "2 false", "1 true", "2 true"]);
    let ms = |of: &serde_json::Value| of["default_ms"].as_f64().unwrap();
    assert!((ms(query) - (ms(&cases[0]) + ms(&cases[1])) / 2.0).abs() < 0.002);
    assert!(!warns(query, "generic_plan") && !warns(query, "single_sample"));
}

#[test]
fn a_generic_plan_that_the_server_would_come_to_use_is_tuned_only_for_a_client_that_can_get_it() {
    // Its custom plans see that the value is rare, but cost more than walking the key seems to.
    let db = Server::shared().database(
        "CREATE TABLE t AS SELECT n, CASE WHEN n <= 20 THEN n WHEN n <= 15000 THEN n % 2 * 1000 END AS shop FROM generate_series(1, 150000) n;
         CREATE UNIQUE INDEX ON t (n); CREATE INDEX ON t (shop); ANALYZE t;",
    );
    // Without the count, a custom plan is so quick that reading the hint slows it by over 5%. Its
    // rows are streamed: storing them would make its time depend on the state of the heap.
    let sql = "-- params: [5]\n-- params: [6]
         SELECT n, (select count(*) from (select generate_series(1, 120000)) g)
         FROM t WHERE shop = $1 ORDER BY n DESC LIMIT 1";
    let desk = Desk::with(sql);
    let query = &desk.steer(&db.url(), &[]).has_statuses(&["tuned"]).queries()[0];
    assert!(warns(query, "generic_plan"), "{query:#}");
    let settled = |field: &str| {
        let prepare = query[field].as_str().unwrap().replace("SELECT", "PREPARE p AS SELECT");
        db.sql(&format!("{prepare}; {} EXPLAIN EXECUTE p(5)", "EXECUTE p(5);".repeat(6)))
    };
    assert!(settled("sql").contains("Backward") && !settled("tuned_sql").contains("Backward"));

    fs::remove_dir_all(desk.path("run")).unwrap();
    desk.steer(&db.url(), &["--set", "plan_cache_mode=force_custom_plan"]).has_statuses(&["kept"]);

    let sent = |header: &str, more: &[&str], status: &str| {
        let desk = Desk::with(&format!("{header}\n{sql}"));
        let query = desk.steer(&db.url(), more).has_statuses(&[status]).queries().remove(0);
        assert!(!warns(&query, "generic_plan"));
    };
    sent("-- sent: prepared", &[], "tuned");
    sent("-- sent: bound", &[], "kept");
    sent("-- sent: literals", &["--set", "plan_cache_mode=force_generic_plan"], "kept");
    sent(planwright_model::traffic::CAPTURED, &[], "kept");
}

#[test]
fn calls_weigh_the_total() {
    let db = Server::shared().database(ORDERS);
    let workload = format!("-- calls: 1\n{TWO_SAMPLES}{NEWEST};\n-- calls: 100000000\nSELECT 1");
    let ended =
        Desk::with(&workload).steer(&db.url(), &["--budget", "4"]).has_statuses(&["tuned", "kept"]);
    let summary = &ended.json()["summary"];
    assert!(
        summary["total"].as_f64() < Some(1.01) && summary["geomean"].as_f64() > Some(1.01),
        "{summary}"
    );
}

#[test]
fn a_calibration_is_reported_kept_and_sets_the_pairs() {
    let db = Server::shared().database(ORDERS);
    let desk = Desk::with(&format!(
        "{}; SELECT count(*) FROM orders; DELETE FROM orders",
        NEWEST.replace("$1", "1")
    ));
    let eager = ["--set", "parallel_setup_cost=0", "--set", "min_parallel_table_scan_size=0"];
    let found = desk
        .run(&[&["calibrate", "q.sql", "--json", "--db", &db.url()][..], &eager].concat())
        .exits(0)
        .json();
    let queries = found["queries"].as_array().unwrap();
    let rates = [0, 1].map(|at| queries[at]["noop_error_rate"].as_f64().unwrap());
    assert_eq!(found["mean_noop_error_rate"], (rates[0] + rates[1]) / 2.0);
    assert_eq!(found["p90_noop_error_rate"], rates[0].max(rates[1]));
    assert_eq!(queries[1]["times_ms"].as_array().unwrap().len(), 20);
    assert!(
        queries[1]["causes"].to_string().contains("parallel_workers")
            && queries[2]["problem"].is_object()
    );

    let lock = desk.read("planwright.lock");
    let (start, _) = lock.split_once("mean_noop_error_rate").unwrap();
    desk.write(
        "planwright.lock",
        format!("{start}mean_noop_error_rate = 0.5\np90_noop_error_rate = 0.9\n"),
    );
    desk.steer(&db.url(), &["--budget", "4"]).exits(0);
    assert!(desk.read("planwright.lock").contains("pairs = 22"));
}
