//! Without pg_hint_plan: PostgreSQL 19 is steered by its own plan advice, and others by rewrites.

use std::fs;

use planwright_testbed::{Server, cases};
use serde_json::Value;

use crate::support::{Desk, MISJUDGED, TABLES, warns};

const READER: &str = "CREATE ROLE reader LOGIN PASSWORD 'pw'; GRANT SELECT ON a, b TO reader;";

/// The query's advice, if it has no other setting.
fn pure_advice(query: &Value) -> Option<&str> {
    query["settings"].as_object().filter(|it| it.len() == 1)?.get("pg_plan_advice.advice")?.as_str()
}

#[test]
fn a_winner_is_the_little_advice_that_matters_and_runs_as_exported() {
    let Some(server) = Server::with_advice(&[]) else { return };
    let db = server.database(&format!("{TABLES} {READER}"));
    let sql = format!(r#"SELECT count(*) FROM ({MISJUDGED} OFFSET 0) "it's \ ""odd""""#);
    let (desk, url) = (Desk::with(&sql), db.url_as("reader", "pw"));
    let query = &desk.steer(&url, &["--budget", "4"]).has_statuses(&["tuned"]).queries()[0];
    let advice = pure_advice(query).unwrap_or_else(|| panic!("{query:#}"));
    assert!(advice.contains(r#"@"it's \ ""odd""""#) && !advice.contains("NO_GATHER"), "{advice}");
    assert!(!warns(query, "no_pg_hint_plan") && !warns(query, "hints_not_enabled"), "{query:#}");
    assert_eq!(query["tuned_sql"], sql);

    let exported = desk.run(&["export", "--as", "sql"]).exits(0).stdout;
    assert_eq!(db.sql(&exported), "500");
    let plan = db.sql(&exported.replace(&sql, &format!("EXPLAIN {sql}")));
    assert!(plan.contains("/* matched */") && !plan.contains("Nested Loop"), "{plan}");
}

#[test]
fn stashed_advice_is_ignored_while_measuring_and_then_reported() {
    let Some(server) = Server::with_advice(&[]) else { return };
    let db = server.database(&format!("{TABLES} CREATE EXTENSION pg_stash_advice;"));
    let plan = db.sql(&format!("EXPLAIN (VERBOSE) {MISJUDGED}"));
    let id = plan.rsplit_once("Query Identifier: ").unwrap().1;
    db.sql(&format!(
        "SELECT pg_create_advice_stash('theirs');
         SELECT pg_set_stashed_advice('theirs', {id}, 'JOIN_ORDER(a b) NESTED_LOOP_PLAIN(b)');
         ALTER DATABASE {} SET pg_stash_advice.stash_name = theirs",
        db.name
    ));
    let ended = Desk::with(MISJUDGED).steer(&db.url(), &["--budget", "4"]).has_statuses(&["tuned"]);
    assert!(warns(&ended.says("stashed advice steers").queries()[0], "hint_table_overrides"));
}

#[test]
fn the_way_of_steering_is_the_one_that_the_application_can_get() {
    let Some(server) = Server::of(19, &["session_preload_libraries="]) else { return };
    let db = server.database(&format!("{TABLES} {READER}"));
    let tuned = |url: &str, says: &str| {
        let ended = Desk::with(MISJUDGED).steer(url, &["--budget", "4"]).says(says);
        ended.has_statuses(&["tuned"]).queries().remove(0)
    };
    let by_settings = tuned(&db.url_as("reader", "pw"), "pg_plan_advice is not loaded");
    assert!(by_settings["settings"].is_object() && pure_advice(&by_settings).is_none());

    // A superuser could load pg_hint_plan, but the application would not.
    db.sql("ALTER ROLE postgres SET session_preload_libraries = pg_plan_advice");
    assert!(pure_advice(&tuned(&db.url(), "")).is_some());
}

/// How many of the sample cases whose names `wanted` accepts are tuned by advice alone.
fn tuned_by_advice(server: &Server, wanted: fn(&str) -> bool) -> usize {
    let desk = Desk::with("");
    let files = fs::read_dir(cases()).unwrap().map(|it| it.unwrap().path());
    let files = files.filter(|it| wanted(it.file_name().unwrap().to_str().unwrap()));
    let texts = files.filter_map(|it| fs::read_to_string(it).ok());
    let texts = texts.filter(|it| it.starts_with("-- expect: tuned\n"));
    desk.write("q.sql", texts.collect::<Vec<_>>().join("\n;\n"));
    let queries = desk.steer(&server.shop().url(), &[]).exits(0).queries();
    queries.iter().filter(|it| it["status"] == "tuned" && pure_advice(it).is_some()).count()
}

#[test]
fn the_sample_case_with_partitions_is_tuned_by_advice_alone() {
    let Some(server) = Server::with_advice(&[]) else { return };
    assert_eq!(tuned_by_advice(&server, |name| name.starts_with("07-")), 1);
}

/// Case 09 needs a higher `join_collapse_limit`, which advice cannot ask for.
#[test]
#[ignore = "takes minutes"]
fn nine_of_the_ten_sample_cases_are_tuned_by_advice_alone() {
    let Some(server) = Server::with_advice(&[]) else { return };
    assert!(tuned_by_advice(&server, |_| true) >= 9);
}

#[test]
fn with_neither_hints_nor_advice_a_rewrite_leads_the_planner_to_the_plan() {
    let server = Server::start_older();
    let db = server.database(TABLES);
    let sql = "SELECT a.id FROM a JOIN b ON a.k = b.k
        WHERE a.x = 1 AND a.y = 1 AND a.z = 1 AND a.w = 1 AND b.x = 1 AND b.y = 1 AND b.z = 1 AND b.w = 1";
    let ended = Desk::with(sql).tune(&db.url(), &["--fixes", "rewrite"]).has_statuses(&["tuned"]);
    let fix = &ended.queries()[0]["fixes"][0];
    assert!(fix["steps"].to_string().contains("hide_correlated_filters"), "{fix:#}");
    assert_eq!(db.sql(fix["sql"].as_str().unwrap()).lines().count(), 500);
}
