//! From a capture of `pg_stat_statements`, which has no values, to a locked plan.

use planwright_testbed::Server;

use crate::support::{Desk, warns};

/// The planner has no statistics for the expressions. It expects one row a side, and nests loops.
const PAIRS: &str = "SELECT 1 AS one, count(*) FROM cats c JOIN dogs d ON d.name = c.name
    WHERE c.town = 'Secretville' AND abs(c.id) = c.id AND lower(c.name) = c.name
      AND abs(d.id) = d.id AND lower(d.name) = d.name";
const PETS: &str = "
    CREATE TABLE cats AS SELECT n AS id, 'pet' || n AS name,
        CASE WHEN n % 2 = 0 THEN 'Secretville' ELSE 'Secretburg' END AS town
    FROM generate_series(1, 1500) n;
    CREATE TABLE dogs AS TABLE cats; ANALYZE;
    CREATE SEQUENCE tags; CREATE EXTENSION pg_stat_statements;";

#[test]
fn a_capture_without_values_is_tuned_on_private_made_up_ones() {
    let server = Server::start(&["shared_preload_libraries=pg_stat_statements"]);
    let (db, desk) = (server.database(PETS), Desk::with(""));
    db.sql(&format!(
        "SELECT pg_stat_statements_reset(); {PAIRS}; SELECT nextval('tags') FROM dogs WHERE id = 1"
    ));
    let url = db.url();
    desk.run(&["capture", "--db", &url, "--out", "captured"]).exits(0);

    let tuned = desk.run(&["tune", "captured", "--db", &url, "--fixes", "steering", "--json"]);
    let queries = tuned.queries();
    let named = |table: &str| {
        queries.iter().find(|it| it["name"].as_str().unwrap().starts_with(table)).unwrap()
    };
    assert_eq!(named("dogs")["status"], "refused");
    assert_eq!(named("cats")["status"], "tuned", "{}", named("cats"));
    assert!(warns(named("cats"), "made_up_values"));
    let lock = desk.read("planwright.lock");
    assert!(lock.contains("made_up_values") && !lock.contains("Secret"), "{lock}");
    assert!(desk.read("planwright.lock.private").contains("Secret"));
    let exported = desk.run(&["export", "--as", "sql"]).exits(0).stdout;
    assert!(exported.contains("SELECT ? AS one"), "{exported}");
}
