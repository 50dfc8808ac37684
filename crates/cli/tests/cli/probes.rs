//! Values that no sample has.

use std::fs;

use planwright_testbed::{Database, Server};
use serde_json::Value;

use crate::support::{Desk, MISJUDGED, TABLES, warns};

/// Shops 7001 and 7002 have only old rows, which take long to find from the newest. The new rows
/// belong to `open`, a shop's number or NULL.
fn shops(open: &str, more: &str) -> Database<'static> {
    Server::shared().database(&format!(
        "CREATE TABLE t AS SELECT n, shop, 'c' || shop AS code FROM generate_series(1, 100000) n,
             LATERAL (SELECT CASE WHEN n <= 2000 THEN 7001 + n % 2 ELSE {open} END AS shop) s;
         CREATE UNIQUE INDEX ON t (n); CREATE INDEX ON t (shop); {more}; ANALYZE;"
    ))
}

fn newest(condition: &str) -> String {
    format!("SELECT n FROM t WHERE {condition} ORDER BY n DESC LIMIT 5")
}

const CLOSED: &str = "-- sent: bound\n-- params: [7001]\n-- params: [7002]\n";
/// With bitmap scans, the search can often find settings that spare the open shop.
const FEW_PLANS: [&str; 4] = ["--budget", "3", "--set", "enable_bitmapscan=off"];

/// The tuned plan, with this value for each parameter.
fn plan(db: &Database, query: &Value, value: &str) -> String {
    let explain = query["tuned_sql"].as_str().unwrap().replacen("SELECT", "EXPLAIN SELECT", 1);
    db.sql(&explain.replace("$1", value).replace("$2", value))
}

#[track_caller]
fn is_kept_for(query: &Value, words: &str) {
    let reason = query["reason"].as_str().unwrap_or_default();
    assert!(query["status"] == "kept" && reason.contains(words), "{query:#}");
}

#[test]
fn a_plan_that_slows_another_value_is_not_locked_however_the_parameter_is_compared() {
    let db = shops(
        "7999",
        "CREATE INDEX ON t (code); CREATE INDEX ON t (upper(code));
         CREATE TABLE shops AS SELECT DISTINCT shop AS id FROM t; ALTER TABLE shops ADD UNIQUE (id);
         CREATE VIEW v AS SELECT n, code::varchar AS label FROM t",
    );
    let joined = newest("id = $1").replace("FROM t", "FROM t JOIN shops ON id = shop");
    // Each with a sample, the open shop's value, and the words for that.
    let statements = [
        (newest("shop = $1"), "[7001]", "7999", "the most common value of t.shop"),
        (newest("shop IN ($1, $2)"), "[7001, 7002]", "7999", "of t.shop"),
        (newest("shop = ANY ($1)"), "[[7001]]", "'{7999}'", "of t.shop"),
        (newest("shop BETWEEN $1 AND $2"), "[7001, 7001]", "7999", "range of t.shop"),
        (newest("shop <= $1"), "[7001]", "7999", "range of t.shop"),
        (newest("code LIKE $1"), r#"["c7001%"]"#, "'c7999%'", "of t.code"),
        (newest("upper(code) = $1"), r#"["C7001"]"#, "'C7999'", "of t.upper(code)"),
        (newest("label = $1").replace("FROM t", "FROM v"), r#"["c7001"]"#, "'c7999'", "of t.code"),
        (joined, "[7001]", "7999", "slower with"),
    ];
    let file = |(sql, sample, ..): &(_, _, _, _)| format!("-- params: {sample}\n{sql};\n");
    let desk = Desk::with(&statements.iter().map(file).collect::<String>());
    let ended = desk.steer(&db.url(), &FEW_PLANS);
    for (query, (_, _, open, words)) in ended.queries().iter().zip(statements) {
        match query["status"] == "tuned" {
            true => assert!(plan(&db, query, open).contains("Backward"), "{query:#}"),
            false => is_kept_for(query, words),
        }
    }
    assert!(!ended.queries().iter().any(|it| it["reason"].to_string().contains("7999")));
}

#[test]
fn skew_is_found_behind_a_unique_name() {
    // The open shop's name is neither common, nor at an end or in the middle of the names.
    let db = shops(
        "7137",
        "CREATE TABLE shops AS SELECT id, 's' || id AS slug, id + 1000 AS owner
             FROM generate_series(7001, 7200) id;
         CREATE TABLE owners AS SELECT owner AS id, 'o' || id AS login FROM shops;
         ALTER TABLE shops ADD UNIQUE (id), ADD UNIQUE (slug), ADD UNIQUE (owner);
         ALTER TABLE owners ADD UNIQUE (id), ADD UNIQUE (login)",
    );
    let from = |tables: &str, condition| newest(condition).replace("FROM t", tables);
    let statements = [
        (from("FROM t JOIN shops ON id = shop", "slug = $1"), "s"),
        (newest("shop = (SELECT id FROM shops WHERE slug = $1)"), "s"),
        (
            from("FROM t JOIN shops s ON s.id = shop JOIN owners o ON o.id = owner", "login = $1"),
            "o",
        ),
    ];
    let file = |(sql, letter): &(_, _)| format!("-- params: [\"{letter}7001\"]\n{sql};\n");
    let desk = Desk::with(&statements.iter().map(file).collect::<String>());
    let queries = desk.steer(&db.url(), &[]).queries().to_vec();
    for (query, (_, letter)) in queries.iter().zip(statements) {
        if query["status"] == "tuned" {
            assert!(plan(&db, query, &format!("'{letter}7137'")).contains("Backward"), "{query:#}");
        }
    }
    assert!(queries.iter().any(|it| it["reason"].to_string().contains("many joined rows")));
}

#[test]
fn a_parameter_whose_most_joined_value_cannot_be_looked_up_is_not_judged() {
    // No shop can have the most common key, so the lookup fails on its type.
    let db = shops(
        "9000000000",
        "CREATE TABLE shops AS SELECT id, 's' || id AS slug FROM generate_series(7001, 7200) id;
         ALTER TABLE shops ADD UNIQUE (id), ADD UNIQUE (slug)",
    );
    let sql = newest("shop = (SELECT id FROM shops WHERE slug = $1)");
    let ended = Desk::with(&format!("-- params: [\"s7001\"]\n{sql}")).steer(&db.url(), &[]);
    assert_eq!(ended.queries()[0]["other_parameters"], "not_judged", "{}", ended.stdout);
}

#[test]
fn the_most_common_combination_is_tried_although_neither_value_is_the_most_common() {
    // Only the newest rows have both 7 and 8. The value 1 is more common in each column.
    let db = Server::shared().database(
        "CREATE TABLE t AS SELECT n,
             CASE WHEN n <= 2000 THEN 5 WHEN n > 80000 THEN 7 WHEN n % 2 = 0 THEN 1 ELSE n END AS a,
             CASE WHEN n <= 2000 THEN 5 WHEN n > 80000 THEN 8 WHEN n % 2 = 1 THEN 1 ELSE n END AS b
         FROM generate_series(1, 100000) n;
         CREATE UNIQUE INDEX ON t (n); CREATE INDEX ON t (a, b);
         CREATE STATISTICS (mcv) ON a, b FROM t; ANALYZE",
    );
    let desk = Desk::with(&format!("-- params: [5, 5]\n{}", newest("a = $1 AND b = $2")));
    let query = &desk.steer(&db.url(), &FEW_PLANS).queries()[0];
    match query["tuned_sql"].as_str().filter(|_| query["status"] == "tuned") {
        Some(sql) => {
            let explain = sql.replacen("SELECT", "EXPLAIN SELECT", 1);
            let plan = db.sql(&explain.replace("$1", "7").replace("$2", "8"));
            assert!(plan.contains("Backward"), "{query:#}");
        }
        None => is_kept_for(query, "the most common combination of values in t"),
    }
}

#[test]
fn null_is_tried_where_it_means_any_value_and_not_elsewhere() {
    let optional = newest("($1::int IS NULL OR shop = $1)");
    let desk = Desk::with(&format!("{CLOSED}{optional};\n{CLOSED}{}", newest("shop = $1")));
    let queries = desk.steer(&shops("NULL", "").url(), &FEW_PLANS).queries();
    is_kept_for(&queries[0], "slower with NULL");
    assert_eq!(queries[1]["other_parameters"], "unharmed", "{:#}", queries[1]);
}

#[test]
fn the_search_goes_on_to_a_plan_that_suits_every_value() {
    // Reading all of the open shop's rows costs more than mending the join saves.
    let db = shops("7999", TABLES);
    let newest = newest("shop = $1 AND length(repeat(md5(code), 2000)) > n % 2");
    let sql = format!("SELECT ARRAY({newest}), (SELECT count(*) FROM ({MISJUDGED}) s)");
    let ended = Desk::with(&format!("{CLOSED}{sql}")).steer(&db.url(), &[]);
    let query = &ended.has_statuses(&["tuned"]).queries()[0];
    assert_eq!(query["other_parameters"], "unharmed");
    let plan = plan(&db, query, "7999");
    assert!(plan.contains("Backward") && !plan.contains("Nested Loop"), "{plan}");
}

#[test]
fn a_plan_that_fails_or_picks_other_rows_on_another_value_is_not_locked() {
    let db = shops("NULL", "ALTER TABLE t ADD at int; UPDATE t SET at = n; CREATE INDEX ON t (at)");
    db.sql("UPDATE t SET shop = 7003, at = 0 WHERE n <= 900; VACUUM ANALYZE t");
    let tied = newest("shop = $1").replace("BY n", "BY at");
    let ended = Desk::with(&format!("{CLOSED}{tied}")).steer(&db.url(), &FEW_PLANS);
    ended.has_statuses(&["nondeterministic"]).says("returned other rows with");

    // The default stops before it reaches the row that divides by zero.
    let db = shops("CASE WHEN n <= 5000 THEN 7003 END", "");
    let fails = newest("shop = $1 AND 1 / (n - 2001) < n");
    let ended = Desk::with(&format!("{CLOSED}{fails}")).steer(&db.url(), &FEW_PLANS);
    is_kept_for(&ended.queries()[0], "raises an error with");
}

#[test]
fn a_parameter_without_other_values_is_not_judged() {
    let db = shops("NULL", "");
    let computed = newest("shop = $1 + 7000");
    let desk = Desk::with(&format!("-- sent: bound\n-- params: [1]\n-- params: [2]\n{computed}"));
    let query = &desk.steer(&db.url(), &FEW_PLANS).has_statuses(&["tuned"]).queries()[0];
    assert!(query["other_parameters"] == "not_judged" && warns(query, "values_not_judged"));
}

#[test]
fn a_literal_is_judged_for_the_hint_table_and_its_plan_is_locked_for_the_comment() {
    let literals = |open: &str, condition: &str| {
        let desk = Desk::with(&newest(condition));
        let ended = desk.steer(&shops(open, "").url(), &FEW_PLANS).has_statuses(&["tuned"]);
        let found = ended.queries()[0]["other_literals"].to_string();
        assert!(desk.read("planwright.lock").contains(&format!("other_literals = {found}")));
        assert!(!ended.queries()[0]["warnings"].to_string().contains("7999"));
        found
    };
    assert_eq!(literals("7999", "shop = 7001"), r#""harmed""#);
    assert_eq!(literals("NULL", "shop IN (7001, 7002)"), r#""unharmed""#);
    assert_eq!(literals("7999", "shop = E'7001'"), r#""not_judged""#);
}

#[test]
fn a_locked_plan_that_comes_to_harm_a_value_is_regressed_and_marked() {
    let (db, desk) = (shops("NULL", ""), Desk::with(&format!("{CLOSED}{}", newest("shop = $1"))));
    desk.steer(&db.url(), &FEW_PLANS).has_statuses(&["tuned"]);
    let lock = desk.read("planwright.lock");
    db.sql("UPDATE t SET shop = 7999 WHERE shop IS NULL; VACUUM FULL ANALYZE t");
    let url = db.url();
    let check = [&["check", "--race", "--json", "--db", &url], &FEW_PLANS[2..]].concat();
    let checked = desk.run(&check).exits(1);
    checked.has_statuses(&["regressed"]).says("slower with the most common value of t.shop");

    desk.write("planwright.lock", lock);
    fs::remove_dir_all(desk.path("run")).unwrap();
    let ended = desk.steer(&db.url(), &FEW_PLANS).has_statuses(&["kept"]);
    assert!(warns(&ended.queries()[0], "harms_value"));
    assert!(desk.read("planwright.lock").contains(r#"other_parameters = "harmed""#));
}

#[cfg(feature = "engine")]
#[test]
fn on_the_engine_a_parameter_gets_the_values_of_its_column() {
    let desk = Desk::with("");
    fs::create_dir(desk.path("db")).unwrap();
    let rows = (0..3000).map(|n| format!("{n},{}\n", n % 10));
    desk.write("t.csv", format!("id,shop\n{}", rows.collect::<String>()));
    desk.run(&["seal", "t.csv", "--db", "db", "--table", "t"]).exits(0);
    let looped = |condition: &str| {
        format!(
            "-- params: [1]\n/*+ NestLoop(a b) */ SELECT count(*) FROM t a JOIN t b ON a.id = b.id
             WHERE {condition};\n"
        )
    };
    desk.write("q.sql", looped("a.shop <> $1") + &looped("a.shop + 1 <> $1"));
    let queries = desk.tune("db", &["--budget", "2"]).has_statuses(&["tuned", "tuned"]).queries();
    assert_eq!(queries[0]["other_parameters"], "unharmed");
    assert_eq!(queries[1]["other_parameters"], "not_judged");
}
