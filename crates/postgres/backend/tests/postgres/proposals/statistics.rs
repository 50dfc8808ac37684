use std::time::Duration;

use planwright_model::backend::Wanted;
use planwright_model::change::Proposal;
use planwright_model::fix::Kinds;
use planwright_postgres::Config;
use planwright_testbed::{Database, Server};
use serde_json::Value;

use super::{connect, propose, scripts, wanted};

const STATISTICS: Kinds = Kinds { statistics: true, ..Kinds::NONE };
/// Its counts of changed rows reach the server before the ANALYZE that clears them.
const ANALYZE: &str = "SELECT pg_stat_force_next_flush(); ANALYZE;";
const PEOPLE: &str = r#"
    CREATE TABLE "Odd; people" WITH (autovacuum_enabled = false) AS
    SELECT n AS id, n % 50 AS city, (n % 50)::text::varchar AS "zip code", n / 50 % 40 AS age,
           'Kind' || n % 2 AS kind, jsonb_build_object('plan', n % 2) AS doc, point(n, n) AS home
    FROM generate_series(1, 10000) n;"#;
const CORRELATED: &str = r#"SELECT id FROM "Odd; people" WHERE city = 7 AND "zip code" = '7'"#;
const BOTH_COLUMNS: &str = r#"CREATE STATISTICS ON "zip code", city FROM public."Odd; people"; ANALYZE public."Odd; people""#;

fn people() -> Database<'static> {
    Server::shared().database(&format!("{PEOPLE} {ANALYZE}"))
}

fn proposed(db: &Database, sql: &str) -> Vec<Proposal> {
    propose(&mut connect(&db.url(), Config::default()), sql, wanted(STATISTICS))
}

/// Makes the changes, and checks that they mend the estimate of the statement's rows.
fn assert_mends(db: &Database, proposal: &Proposal, sql: &str) {
    let error = || {
        let plan = db.sql(&format!("EXPLAIN (ANALYZE, FORMAT JSON) {sql}"));
        let root = &serde_json::from_str::<Value>(&plan).unwrap()[0]["Plan"];
        let ratio = root["Actual Rows"].as_f64().unwrap() / root["Plan Rows"].as_f64().unwrap();
        ratio.max(1.0 / ratio)
    };
    assert!(error() > 4.0, "{sql}");
    proposal.changes.iter().for_each(|change| drop(db.sql(&change.sql())));
    assert!(error() < 2.0, "{sql}");
}

#[test]
fn correlated_filters_get_extended_statistics_once_on_each_version() {
    let (older, newer) = (Server::start_older(), Server::start_newer(&[]));
    for server in [Server::shared(), &older, &newer] {
        let db = server.database(&format!("{PEOPLE} {ANALYZE}"));
        let found = proposed(&db, CORRELATED);
        assert_eq!(scripts(&found), [BOTH_COLUMNS]);
        assert!(found[0].why.ends_with("50x too low"), "{}", found[0].why);
        assert_mends(&db, &found[0], CORRELATED);
        assert_eq!(proposed(&db, &format!("{CORRELATED} LIMIT 1")), []);
    }
}

#[test]
fn right_estimates_get_nothing_even_where_a_limit_stops_the_scan() {
    let db = people();
    for sql in [
        r#"SELECT id FROM "Odd; people" WHERE city < 25 AND age < 20"#,
        r#"SELECT id FROM "Odd; people" WHERE city < 25 AND age < 20 LIMIT 1"#,
        r#"SELECT 1 FROM "Odd; people" a JOIN "Odd; people" b USING (id) LIMIT 1"#,
        // These are wrong, but no statistics can tell.
        r#"SELECT id FROM "Odd; people" WHERE city = id % 50"#,
        r#"SELECT id FROM "Odd; people" WHERE id > 9 AND substr(kind, 5) = '1'"#,
        r#"SELECT 1 FROM "Odd; people" a JOIN "Odd; people" b USING (id, city)"#,
        "SELECT oid FROM pg_class WHERE relkind = 'v' AND relpages = 0 AND relam = 0",
    ] {
        assert_eq!(proposed(&db, sql), [], "{sql}");
    }
}

#[test]
fn filters_are_counted_where_the_run_does_not_end() {
    let db = people();
    let sql = format!(
        "{CORRELATED} AND (SELECT count(*) FROM \"Odd; people\" a, \"Odd; people\" b, \"Odd; people\" c) > 0"
    );
    let wanted = Wanted { limit: Some(Duration::from_secs(2)), ..wanted(STATISTICS) };
    let found = propose(&mut connect(&db.url(), Config::default()), &sql, wanted);
    assert_eq!(scripts(&found), [BOTH_COLUMNS]);
}

#[test]
fn correlated_groups_get_extended_statistics() {
    let (db, sql) = (people(), r#"SELECT count(*) FROM "Odd; people" GROUP BY city, "zip code""#);
    let found = proposed(&db, sql);
    assert_eq!(scripts(&found), [BOTH_COLUMNS]);
    assert_mends(&db, &found[0], sql);
}

#[test]
fn an_expression_is_described_only_if_it_cannot_fail_and_holds_no_sample() {
    let db = people();
    let from = r#"SELECT id FROM "Odd; people" WHERE"#;
    for sql in [
        format!(r#"{from} 100 / ("zip code"::int + 1) = 1"#),
        format!("{from} (doc ->> 'plan')::int = 1"),
        format!("-- params: [\"plan\"]\n{from} doc ->> $1::text = '1'"),
        format!("{from} home <@ box '(0,0),(9000,9000)' AND id < 9000"),
    ] {
        assert_eq!(proposed(&db, &sql), [], "{sql}");
    }
    for (filter, on) in [
        ("lower(kind) = 'kind1'", "ON (lower(kind)) FROM"),
        ("doc ->> 'plan' = '1'", "ON ((doc ->> 'plan'::text)) FROM"),
    ] {
        let found = proposed(&db, &format!("{from} {filter}"));
        assert!(found.len() == 1 && scripts(&found)[0].contains(on), "{found:?}");
        assert_mends(&db, &found[0], &format!("{from} {filter}"));
    }
}

#[test]
fn without_a_run_only_missing_or_old_statistics_are_named() {
    let db = Server::shared().database(&format!(
        "{PEOPLE}
         CREATE TABLE grown WITH (autovacuum_enabled = false) AS SELECT 1 AS id;
         CREATE TABLE parent (id int) PARTITION BY HASH (id);
         CREATE TABLE part PARTITION OF parent FOR VALUES WITH (MODULUS 1, REMAINDER 0);
         CREATE TABLE empty (id int) PARTITION BY HASH (id);
         CREATE TABLE restored WITH (autovacuum_enabled = false) AS SELECT generate_series(1, 999) id;
         INSERT INTO parent SELECT generate_series(1, 999);
         SELECT pg_stat_force_next_flush(); ANALYZE \"Odd; people\", grown, part; VACUUM restored;
         INSERT INTO grown SELECT generate_series(1, 9999);
         SELECT pg_stat_force_next_flush(); SELECT pg_stat_reset();"
    ));
    let (server, wanted) = (&mut connect(&db.url(), Config::default()), wanted(STATISTICS));
    let mut unrun = |sql: &str| scripts(&propose(server, sql, Wanted { limit: None, ..wanted }));
    for table in ["grown", "parent", "restored"] {
        assert_eq!(unrun(&format!("TABLE {table}")), [format!("ANALYZE public.{table}")]);
    }
    for sql in [CORRELATED, "TABLE part", "TABLE empty"] {
        assert_eq!(unrun(sql), [""; 0], "{sql}");
    }
}

/// A few values fill most rows, and hide the many others from a small sample.
fn skewed(partitioning: &str) -> Database<'static> {
    Server::shared().database(&format!(
        "CREATE TABLE entries (id int, version int) {partitioning};
         ALTER TABLE entries ALTER id SET STATISTICS 1, ALTER version SET STATISTICS 1;
         INSERT INTO entries SELECT n, CASE WHEN n % 10 = 0 THEN n ELSE -(n % 20) END
         FROM generate_series(1, 40000) n;
         {ANALYZE}"
    ))
}

const VERSIONS: &str = "SELECT version FROM entries GROUP BY version";

#[test]
fn a_misjudged_key_gets_a_higher_target_and_then_its_true_count() {
    let db = skewed("");
    let found = proposed(&db, VERSIONS);
    let alter = "ALTER TABLE public.entries ALTER COLUMN version SET";
    let expected = ["STATISTICS 100", "(n_distinct = -0.1)"];
    assert_eq!(scripts(&found), expected.map(|it| format!("{alter} {it}; ANALYZE public.entries")));
    assert_eq!(found[0].changes[0].undo().unwrap(), format!("{alter} STATISTICS 1"));
    assert_mends(&db, &found[1], VERSIONS);
}

#[test]
fn a_lookup_by_a_misjudged_key_gets_its_true_count() {
    let db = skewed("");
    db.sql("CREATE INDEX ON entries (version)");
    let sql = "SELECT (SELECT max(id) FROM entries WHERE version = n) FROM generate_series(1, 9) n";
    let found = scripts(&proposed(&db, sql));
    assert!(found.iter().any(|it| it.contains("(n_distinct = -0.1)")), "{found:?}");
}

#[test]
fn a_parent_gets_the_count_of_a_key_and_each_partition_its_filters() {
    let db = skewed(
        "PARTITION BY HASH (id);
         CREATE TABLE e0 PARTITION OF entries FOR VALUES WITH (MODULUS 2, REMAINDER 0);
         CREATE TABLE e1 PARTITION OF entries FOR VALUES WITH (MODULUS 2, REMAINDER 1)",
    );
    let found = proposed(&db, VERSIONS);
    assert!(found.len() == 1 && scripts(&found)[0].contains("(n_distinct_inherited = -0.1)"));
    assert_mends(&db, &found[0], VERSIONS);

    let sql = "SELECT id FROM entries WHERE id % 2 = 0";
    let found = proposed(&db, sql);
    assert_eq!((found.len(), found[0].changes.len()), (1, 4), "{found:?}");
    assert_eq!(found[0].caveats, ["a new partition will not get it"]);
    assert_mends(&db, &found[0], sql);
}

#[test]
fn a_role_that_reads_only_a_view_still_gets_what_the_run_shows() {
    let db = people();
    let role = format!("viewer_{}", db.name);
    db.sql(&format!(
        "CREATE ROLE {role}; CREATE VIEW v AS {CORRELATED}; GRANT SELECT ON v TO {role}"
    ));
    let server = &mut connect(&db.url(), Config { role: Some(role), ..Config::default() });
    assert_eq!(scripts(&propose(server, "TABLE v", wanted(STATISTICS))), [BOTH_COLUMNS]);
    assert_eq!(propose(server, "SELECT id FROM v LIMIT 1", wanted(STATISTICS)), []);
}
