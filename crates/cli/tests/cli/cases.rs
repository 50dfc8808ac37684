//! Each sample query ends as its first line says.

use std::fs;

use planwright_testbed::{Database, Server, cases};
use serde_json::Value;

use crate::support::{Desk, warns};

const UNTOUCHED: &str = "
    SELECT (SELECT count(*) FROM audit), to_regclass('vip_snapshot'),
           (SELECT is_called FROM invoice_number_seq), (SELECT count(*) FROM tickets),
           (SELECT status FROM orders WHERE id = 199500),
           (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory')";

fn ends_as(expected: &str, query: &Value) -> bool {
    match (expected, query["status"].as_str().unwrap()) {
        ("tuned" | "tuned-or-kept", "tuned") | ("tuned-or-kept", "kept") => {
            !warns(query, "rows_may_vary")
        }
        ("nondeterministic", "tuned" | "kept") => warns(query, "rows_may_vary"),
        (expected, status) => expected == status,
    }
}

#[test]
fn every_case_ends_as_expected_and_leaves_the_database_untouched() {
    let server = Server::start(&[]);
    let shop = server.shop();
    let desk = Desk::with("");
    let ended =
        desk.run(&["tune", cases().to_str().unwrap(), "--db", &shop.url(), "--json"]).exits(0);

    let queries = ended.queries();
    assert_eq!(queries.len(), fs::read_dir(cases()).unwrap().count() - 1, "all but the schema");
    assert!(queries.is_sorted_by_key(|query| query["name"].as_str()));
    for query in &queries {
        let text =
            fs::read_to_string(cases().join(format!("{}.sql", query["name"].as_str().unwrap())));
        let text = text.unwrap();
        let expected = text.lines().next().unwrap().strip_prefix("-- expect: ").unwrap();
        assert!(ends_as(expected, query), "expected {expected}: {query:#}");
        assert_eq!(query["tuned_sql"].is_string(), query["status"] == "tuned");
        assert!(!warns(query, "rewrite_differs"), "{query:#}");
        assert_eq!(query["executions"] == 0, expected == "refused");
        assert_eq!(warns(query, "no_rows"), query["name"] == "27-empty-result");
        if expected == "tuned" {
            let rows = |field: &str| {
                let mut rows: Vec<String> =
                    shop.sql(query[field].as_str().unwrap()).lines().map(String::from).collect();
                rows.sort();
                rows
            };
            assert_eq!(rows("tuned_sql"), rows("sql"));
            assert!(query["speedup_at_least"].as_f64() <= query["speedup"].as_f64());
        }
    }
    assert_eq!(shop.sql(UNTOUCHED), "0||f|4000|pending|0");

    let named = |name: &str| queries.iter().find(|query| query["name"] == name).unwrap();
    let first = named("01-correlated-nested-loop");
    assert!(first["fixes"].to_string().contains("instead of a nested loop over c, t"), "{first}");
    assert_eq!(first["misestimates"][0]["expected"], 1.0, "{first}");
    assert!(!named("23-existing-hint")["tuned_sql"].as_str().unwrap().contains("SeqScan(o)"));

    let exported = desk.run(&["export", "--as", "sql", "--allow-varying-rows"]).exits(0).stdout;
    let tuned: Vec<&str> = queries.iter().filter_map(|query| query["tuned_sql"].as_str()).collect();
    assert!(tuned.iter().all(|sql| exported.contains(&format!("\n{sql};\n"))));
    assert_eq!(exported.matches("-- name: ").count(), tuned.len());
    shop.sql(&exported);
    assert!(!desk.any_file_holds(&server.password));
}

/// Its database, its statement, and the fix that people chose.
fn slow_case(name: &str) -> (Database<'static>, String, String) {
    let [setup, sql, peoples] = ["setup.sql", "sql", "fix.sql"].map(|ending| {
        fs::read_to_string(cases().join(format!("../slow/{name}.{ending}"))).unwrap()
    });
    let db = Server::shared().database(&setup);
    db.sql(&format!("ALTER DATABASE {} SET max_parallel_workers_per_gather = 0", db.name));
    (db, sql, peoples)
}

#[test]
fn an_ordered_index_is_found_where_the_planner_expects_fewer_rows_than_the_limit() {
    let (db, sql, _) = slow_case("18-tie-breaker-not-indexed");
    let query = &Desk::with(&sql).steer(&db.url(), &[]).queries()[0];
    let plan = db.sql(&format!("EXPLAIN {}", query["tuned_sql"].as_str().unwrap()));
    assert!(plan.contains("Incremental Sort"), "{plan}");
}

#[test]
fn a_slow_case_gets_the_rewrite_that_people_chose() {
    for (name, rule) in [
        ("04-mine-or-to-me", "or_to_union"),
        ("14-not-in-big-list", "not_in_to_not_exists"),
        ("17-needless-distinct", "distinct_over_key"),
        ("23-top-of-many-parents", "top_n_of_parents"),
    ] {
        let (db, sql, peoples) = slow_case(name);
        let query = &Desk::with(&sql).tune(&db.url(), &["--fixes", "rewrite"]).queries()[0];
        let fix = &query["fixes"][0];
        assert!(fix["steps"].to_string().contains(rule), "{query:#}");
        assert_eq!(db.sql(fix["sql"].as_str().unwrap()), db.sql(&peoples));
    }
}
