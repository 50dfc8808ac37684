//! What the search finds, and what it says about it.

use planwright_testbed::{Database, Server};
use serde_json::{Value, json};

use crate::support::{Desk, MISJUDGED, TABLES, warns};

/// The default plan of [`MISJUDGED`] takes a minute on these, and a hash join some milliseconds.
fn large_tables() -> Database<'static> {
    let filler =
        "INSERT INTO a SELECT n, 'k' || n, 1, 1, 1, 1 FROM generate_series(5001, 30000) n;";
    Server::shared().database(&format!("{TABLES} {filler} {}", filler.replace("INTO a", "INTO b")))
}

fn tuned(desk: &Desk, db: &Database, more: &[&str]) -> Value {
    desk.steer(&db.url(), more).exits(0).has_statuses(&["tuned"]).queries().remove(0)
}

#[test]
fn the_cause_is_named_and_its_cure_is_printed_but_not_run() {
    let db = Server::shared().database(TABLES);
    let ended = Desk::with(MISJUDGED)
        .steer(&db.url(), &[])
        .says("cause: q: the estimate for a was 500x too low: 1 row expected, 500 found")
        .says("untested advice: q: CREATE STATISTICS");
    assert_eq!(db.sql("SELECT count(*) FROM pg_statistic_ext"), "0");

    let is_looped = || db.sql(&format!("EXPLAIN {MISJUDGED}")).contains("Nested Loop");
    assert!(is_looped());
    let advice = ended.queries()[0]["advice"].as_array().unwrap().clone();
    advice.iter().for_each(|command| drop(db.sql(command.as_str().unwrap())));
    assert!(!is_looped());
}

#[test]
fn a_default_that_times_out_is_tuned_but_locked_only_on_request() {
    let (db, desk) = (large_tables(), Desk::with(MISJUDGED));
    let query = tuned(&desk, &db, &["--timeout", "1s"]);
    assert!(warns(&query, "rows_not_compared") && query["speedup_is_lower_bound"] == true);
    assert_eq!(query["default_ms"].as_f64().map(f64::round), Some(1000.0));
    // No run of the default has ended, so this was counted directly.
    assert_eq!(query["misestimates"][0]["found"], 25_500.0);
    assert!(!desk.read("planwright.lock").contains("[[statement]]"));

    let locked = desk.steer(&db.url(), &["--lock-unverified"]).exits(0).says("(from the journal)");
    let summary = &locked.json()["summary"];
    assert_eq!(json!([summary["geomean"], summary["total"]]), json!([1.0, 1.0]));
    assert!(
        desk.run(&["export", "--as", "sql"]).exits(0).stdout.contains("rows were not compared")
    );
}

#[test]
fn the_scorecard_counts_no_gain_from_a_plan_whose_rows_were_not_compared() {
    let url = large_tables().url();
    let arguments =
        ["scorecard", "q.sql", "--db", &url, "--timeout", "1s", "--budget", "2", "--json"];
    let card = Desk::with(MISJUDGED)
        .run(&[&arguments[..], &["--fixes", "steering"]].concat())
        .exits(0)
        .json();
    assert_eq!(json!([card["summary"]["geomean"], card["summary"]["total"]]), json!([1.0, 1.0]));
    assert_eq!(card["queries"][0]["plans"], 2);
}

#[test]
fn without_the_defaults_rows_a_statement_whose_rows_may_vary_is_not_tuned() {
    Desk::with(&format!("SELECT array_agg(id) FROM ({MISJUDGED}) s"))
        .steer(&large_tables().url(), &["--timeout", "300ms", "--lock-unverified"])
        .exits(3)
        .has_statuses(&["failed"])
        .says("its rows may depend on the plan");
}

#[test]
fn the_first_plan_to_run_is_the_one_that_true_counts_point_to_and_no_hint_is_spare() {
    let shop = Server::shared().shop();
    let sql =
        std::fs::read_to_string(planwright_testbed::cases().join("03-join-order.sql")).unwrap();
    let query = tuned(&Desk::with(&sql), &shop, &["--budget", "2"]);
    let tuned_sql = query["tuned_sql"].as_str().unwrap();
    let (hints, statement) = tuned_sql.strip_prefix("/*+ ").unwrap().split_once(" */").unwrap();
    let plan = |hints: &str| shop.sql(&format!("/*+ {hints} */ EXPLAIN (COSTS OFF) {statement}"));
    let won = plan(hints);
    assert!(
        won.contains("order_items_product_idx") && !won.contains("Seq Scan on orders"),
        "{won}"
    );

    let starts = hints.match_indices(") ").map(|(at, _)| at + 2);
    let starts = starts.filter(|&at| hints[at..].starts_with(char::is_uppercase));
    let bounds: Vec<usize> = [0].into_iter().chain(starts).chain([hints.len()]).collect();
    for hint in bounds.windows(2).map(|it| &hints[it[0]..it[1]]).filter(|it| !it.contains("jit")) {
        assert_ne!(plan(&hints.replacen(hint, "", 1)), won, "{hint} is spare in {hints}");
    }
}

#[test]
fn a_role_that_may_read_only_a_view_is_still_tuned() {
    let db = Server::shared().database(&format!(
        "{TABLES} CREATE VIEW v AS {MISJUDGED}; CREATE ROLE viewer; GRANT SELECT ON v TO viewer"
    ));
    tuned(&Desk::with("SELECT * FROM v"), &db, &["--role", "viewer"]);
}

#[test]
fn more_relations_than_can_be_enumerated_are_still_searched() {
    let url = Server::shared().database(&format!("{TABLES} CREATE INDEX ON a (id)")).url();
    let joined = |n: usize| format!("JOIN a t{n} ON t{n}.id = t{}.id + 1", n - 1);
    let chain = |tables: usize| {
        let joins: Vec<String> = (1..tables).map(joined).collect();
        format!("SELECT count(*) FROM a t0 {} WHERE t0.id < 9;", joins.join(" "))
    };
    // Explaining the larger takes seconds, so few plans are seen. The one without its hint always runs.
    for sql in [chain(20), format!("/*+ SeqScan(t0) */ {}", chain(130))] {
        let ended = Desk::with(&sql).steer(&url, &["--budget", "3", "--time", "1m"]).exits(0);
        let query = &ended.queries()[0];
        assert!(query["status"] != "failed" && query["plans"].as_u64() > Some(1), "{query:#}");
    }
}

#[test]
fn the_scorecard_times_winners_again_and_keeps_nothing() {
    let url = Server::shared().database(TABLES).url();
    let desk = Desk::with(&format!("{MISJUDGED}; SELECT 1; DELETE FROM a"));
    let score =
        |more: &[&str]| desk.run(&[&["scorecard", "q.sql", "--db", &url], more].concat()).exits(0);
    let card = score(&["--json", "--without", "enumerated"]).says("refused").json();
    let (queries, summary) = (card["queries"].as_array().unwrap(), &card["summary"]);
    assert_eq!(json!([queries[0]["same_rows"], queries[1]["same_rows"]]), json!([true, null]));
    assert_eq!(json!([queries.len(), summary["statements"], summary["wrong"]]), json!([2, 3, 0]));
    let saved_ms =
        queries[0]["default_ms"].as_f64().unwrap() - queries[0]["tuned_ms"].as_f64().unwrap();
    assert_eq!(
        summary["payback_runs"],
        (1000.0 * summary["seconds"].as_f64().unwrap() / saved_ms).ceil()
    );
    assert_eq!(
        card["proposers"][0],
        json!({"name": "enumerated", "plans": 0, "winners": 0, "sole_winners": 0})
    );

    assert!(score(&[]).stdout.contains("pays for itself after"));
    assert_eq!(std::fs::read_dir(desk.path("")).unwrap().count(), 1);
}
