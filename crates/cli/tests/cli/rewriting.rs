//! `tune` finds, proves and locks rewrites.

use planwright_testbed::{Database, Server};
use serde_json::{Value, json};

use crate::support::{Desk, MISJUDGED, warns};

/// With so little memory, `NOT IN` scans the whole list for each row.
pub const PARCELS: &str = "
    CREATE TABLE parcels AS SELECT n AS id, n % 500 AS van FROM generate_series(1, 20000) n;
    ALTER TABLE parcels ADD PRIMARY KEY (id); CREATE INDEX ON parcels (van);
    CREATE TABLE stickers AS SELECT n AS parcel FROM generate_series(1, 20000) n WHERE n % 3 > 0;
    ALTER TABLE stickers ADD PRIMARY KEY (parcel); ANALYZE;";
pub const LITTLE_MEMORY: [&str; 2] = ["--set", "work_mem=64kB"];

pub fn unstickered(filter: &str) -> String {
    format!("SELECT id FROM parcels WHERE {filter} AND id NOT IN (SELECT parcel FROM stickers)")
}

fn tune(desk: &Desk, db: &Database, more: &[&str]) -> Value {
    desk.tune(&db.url(), &[&LITTLE_MEMORY, more].concat()).exits(0).queries().remove(0)
}

fn rows(db: &Database, sql: &str) -> String {
    db.sql(&format!("SELECT * FROM ({sql}) it ORDER BY 1"))
}

#[test]
fn a_rewrite_wins_by_default_and_a_resumed_run_must_have_the_same_fixes() {
    let (db, sql) = (Server::shared().database(PARCELS), unstickered("van = 31"));
    let desk = Desk::with(&sql);
    let query = tune(&desk, &db, &["--budget", "4"]);
    assert_eq!(query["status"], "tuned", "{query:#}");
    assert_eq!(query["fixes"][0]["kinds"][0], "rewrite", "{query:#}");
    let tuned = query["tuned_sql"].as_str().unwrap();
    assert!(tuned.contains("NOT EXISTS"), "{tuned}");
    assert_eq!(rows(&db, tuned), rows(&db, &sql));
    assert!(query["plans"].as_u64().unwrap() <= 4);
    assert!(desk.read("planwright.lock").contains("NOT EXISTS"));

    let resumes = |more: &[&str]| {
        let ended = desk.tune(&db.url(), &[&LITTLE_MEMORY[..], &["--budget", "4"], more].concat());
        ended.exits(0).stderr.contains("from the journal")
    };
    assert!(resumes(&["--fixes", "rewrite,steering"]));
    let steered = tune(&desk, &db, &["--budget", "4", "--fixes", "steering"]);
    assert!(!steered.to_string().contains("NOT EXISTS"), "{steered:#}");

    // The earlier outcome rests on this constraint.
    db.sql("ALTER TABLE stickers DROP CONSTRAINT stickers_pkey, ALTER parcel DROP NOT NULL");
    db.sql("CREATE UNIQUE INDEX stickers_pkey ON stickers (parcel)");
    assert!(!resumes(&[]));
}

#[test]
fn steering_is_kept_beside_a_faster_rewrite() {
    // Steering mends the misjudged join, and only the rewrite spares the scan of `b`.
    let db = Server::shared().database(&format!(
        "{PARCELS}
         CREATE TABLE b AS SELECT n AS id, 'k' || n AS k, n % 20 AS x, n % 20 AS y, n % 20 AS z, n % 20 AS w
             FROM generate_series(1, 150000) n;
         CREATE TABLE a AS SELECT * FROM b WHERE id <= 400;
         ALTER TABLE a ADD PRIMARY KEY (id); ANALYZE a, b;"
    ));
    let desk =
        Desk::with(&format!("SELECT van FROM parcels WHERE id = 2 AND id NOT IN ({MISJUDGED})"));
    let query = tune(&desk, &db, &["--budget", "10", "--fixes", "rewrite,steering"]);
    let fixes = query["fixes"].as_array().unwrap();
    let kinds = Vec::from_iter(fixes.iter().map(|it| &it["kinds"][0]));
    assert_eq!(kinds, ["rewrite", "steering"], "{query:#}");
    assert!(!fixes[1]["sql"].as_str().unwrap().contains("EXISTS"));
    assert_eq!(desk.read("planwright.lock").matches("proven_at").count(), 2);
}

#[test]
fn a_rewrite_alone_has_no_hint_and_is_judged_on_each_sample_as_both_kinds_of_plan() {
    let db = Server::shared().database(PARCELS);
    let desk = Desk::with(&format!("-- params: [31]\n-- params: [7]\n{}", unstickered("van = $1")));
    let query = tune(&desk, &db, &["--fixes", "rewrite"]);
    let fixes = query["fixes"].as_array().unwrap();
    assert_eq!(Vec::from_iter(fixes.iter().map(|it| &it["kinds"])), [&json!(["rewrite"])]);
    let tuned = query["tuned_sql"].as_str().unwrap();
    assert!(tuned.contains("$1") && !tuned.contains("/*+"), "{tuned}");
    let cases = query["cases"].as_array().unwrap().iter();
    let cases = Vec::from_iter(cases.map(|it| format!("{} {}", it["sample"], it["generic"])));
    assert_eq!(cases, ["1 false", "2 false", "1 true", "2 true"]);
    assert!(!warns(&query, "values_not_judged"), "{query:#}");
}

#[test]
fn a_rewrite_whose_default_times_out_is_offered_but_not_locked() {
    let db = Server::shared().database(PARCELS);
    let desk = Desk::with(&unstickered("van >= 0"));
    let query = tune(&desk, &db, &["--fixes", "rewrite", "--timeout", "400ms"]);
    assert_eq!(query["status"], "tuned", "{query:#}");
    assert!(query["tuned_sql"].as_str().unwrap().contains("NOT EXISTS"));
    assert!(warns(&query, "rows_not_compared"), "{query:#}");
    assert!(!desk.read("planwright.lock").contains("NOT EXISTS"));
}

#[test]
fn a_rewrite_of_rows_that_may_vary_and_were_not_compared_needs_both_permissions() {
    let db = Server::shared().database(PARCELS);
    let desk = Desk::with(&format!("{} ORDER BY van + 0 LIMIT 5", unstickered("van >= 0")));
    let query = tune(
        &desk,
        &db,
        &["--timeout", "400ms", "--lock-unverified", "--fixes", "rewrite,steering"],
    );
    assert_eq!(query["fixes"].as_array().unwrap().len(), 1, "{query:#}");
    assert!(warns(&query, "rows_not_compared") && warns(&query, "rows_may_vary"), "{query:#}");
    desk.run(&["export", "--as", "patch"]).exits(2).says("--allow-varying-rows");
    let patch = desk.run(&["export", "--as", "patch", "--allow-varying-rows"]).exits(0).stdout;
    assert!(patch.contains("NOT EXISTS"), "{patch}");
}

#[test]
fn a_statement_that_is_not_rewritten_says_why() {
    let db = Server::shared().database(PARCELS);
    for (sql, why) in [
        (unstickered("van = 31 AND random() < 2"), "it calls a volatile function"),
        ("SELECT van FROM parcels WHERE id = 1".to_owned(), "no rule applies"),
    ] {
        let query = tune(&Desk::with(&sql), &db, &["--fixes", "rewrite"]);
        assert_eq!(query["reason"], format!("it is not rewritten, since {why}"));
    }
}

#[test]
fn a_kind_of_fix_that_cannot_be_had_is_bad_input() {
    let desk = Desk::with("SELECT 1");
    let tune = |kinds| desk.tune("./", &["--fixes", kinds]).exits(2);
    tune("hints").says("no such kind of fix");
    tune("").says("no such kind of fix");
    #[cfg(feature = "engine")]
    tune("rewrite,index").says("rewrites and changes are for PostgreSQL");
}
