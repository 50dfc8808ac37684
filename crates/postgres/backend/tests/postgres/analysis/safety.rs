use planwright_postgres::analysis::{self, AnalysisError, refuse_by_text};
use planwright_postgres_client::Connection;

use super::{SHOP, check_table, read, samples, session, try_read};

pub fn verdict(conn: &mut Connection, sql: &str) -> String {
    let (sql, trusted) = sql.split_once(" --trust ").map_or((sql, None), |(a, b)| (a, Some(b)));
    let outcome = try_read(conn, sql, trusted.as_slice());
    outcome.map_or_else(|problem| problem.to_string(), |_| "accepted".to_owned())
}

fn check(table: &str) {
    check_table(table, verdict, |actual, expected| actual.contains(expected));
}

/// Checks function bodies in place of statements.
fn check_bodies(language: &str, table: &str) {
    let call = |conn: &mut Connection, body: &str| {
        SHOP.sql(&format!(
            "SET check_function_bodies = off;
             CREATE OR REPLACE FUNCTION in_{language}() RETURNS int LANGUAGE {language}
             AS $body${body}$body$"
        ));
        // A new transaction is sure to see the new body.
        *conn = session();
        verdict(conn, &format!("SELECT in_{language}()"))
    };
    check_table(table, call, |actual, expected| actual.contains(expected));
}

#[test]
fn other_commands_are_refused_by_their_text() {
    for (sql, expected) in [
        ("/* x */ delete from t", "DELETE is not a SELECT"),
        ("SET work_mem = '1GB'", "--set NAME=VALUE"),
        ("EXPLAIN ANALYZE SELECT 1", "remove EXPLAIN"),
        ("BEGIN", "its own read-only transactions"),
    ] {
        assert!(refuse_by_text(sql).unwrap_err().to_string().contains(expected), "{sql}");
    }
    for sql in ["SELEC 1", "-- delete\n(SELECT 1)", "TABLE t", "VALUES (1)", ""] {
        assert_eq!(refuse_by_text(sql), Ok(()), "{sql}");
    }
}

#[test]
fn every_unsafe_sample_is_refused() {
    let mut conn = session();
    for sql in samples(&["refused"]) {
        assert!(try_read(&mut conn, &sql, &[]).is_err(), "{sql}");
    }
}

#[test]
fn writes_and_locks_are_refused() {
    check(
        "sample 39-writing-cte ==> the statement runs DELETE
        sample 40-select-into ==> creates a table with SELECT INTO
        WITH x AS (SELECT 1) INSERT INTO audit SELECT 'a' FROM x ==> runs INSERT
        SELECT * FROM regions FOR NO KEY UPDATE ==> locks rows
        SELECT 1 WHERE EXISTS (SELECT FROM locking) ==> locks rows
        SELECT nextval('invoice_number_seq') --trust nextval ==> moves a sequence
        SELECT txid_current() ==> transaction ID
        SELECT set_config('a.b', 'c', false) ==> settings
        SELECT 1 FROM pg_notify('a', 'b') ==> notification
        SELECT lo_create(0) ==> beyond reading tables
        SELECT pg_sleep(0), random(), pg_relation_size('orders'), current_setting('jit') ==> accepted
        SELECT * FROM pg_locks, pg_stat_activity, information_schema.columns ==> accepted
        sample 25-awkward-strings ==> accepted",
    );
}

#[test]
fn the_syntax_of_later_versions_is_read_and_hides_no_write() {
    let forms = [
        (16, "SELECT json_array(SELECT # FROM regions)"),
        (16, "SELECT json_object('a': #), json_arrayagg(id) FROM regions"),
        (16, "SELECT (#)::text IS JSON"),
        (
            17,
            "SELECT * FROM json_table('[1]', '$[*]' COLUMNS (n int8 PATH '$.a' DEFAULT # ON EMPTY)) t",
        ),
        (18, "SELECT count(*) FROM regions GROUP BY id + #"),
        (19, "SELECT lag(#) IGNORE NULLS OVER (ORDER BY id) FROM regions"),
    ];
    for (_, form) in forms.iter().filter(|(since, _)| *since <= planwright_testbed::version()) {
        let [harmless, writing] = ["abs(1)", "txid_current()"].map(|it| form.replace('#', it));
        check(&format!("{harmless} ==> accepted\n{writing} ==> transaction ID"));
    }
}

#[test]
fn a_write_is_found_wherever_it_hides() {
    check(
        "sample 44-writing-view ==> calls public.log_access(), which runs INSERT
        SELECT claims_immutable(1) ==> public.claims_immutable(), which calls public.log_access()
        SELECT plain(1), calls_plain(), ping(1), atomic_read() ==> accepted
        SELECT calls_other_plain() ==> elsewhere.plain()
        SELECT atomic_write() ==> runs DELETE
        SELECT atomic_view() ==> the view public.audited_customers
        SELECT defaulted() ==> nextval
        SELECT renamed('invoice_number_seq') ==> nextval
        SELECT 1 +! 2 ==> log_access
        SELECT loud_sum(id) OVER () FROM regions ==> log_access
        SELECT 1 +? 2, quiet_sum(id) FROM regions ==> accepted
        SELECT 1::louder ==> the type public.loud,
        SELECT $1::loud[] ==> log_access
        SELECT jsonb_populate_record(NULL::stored, '{}') ==> log_access
        SELECT 1::quiet, value FROM stored ==> accepted
        SELECT 1::wrapped ==> log_access
        SELECT * FROM watched ==> log_access
        SELECT * FROM guarded ==> accepted",
    );
}

#[test]
fn a_body_is_read_under_the_session_search_path() {
    let mut conn = session();
    conn.batch("SELECT set_config('search_path', 'odd-name, public', true)").unwrap();
    assert!(verdict(&mut conn, "SELECT calls_plain()").contains("odd-name.plain()"));
}

#[test]
fn trust_lifts_only_a_doubt() {
    check(
        "SELECT dblink_get_connections() ==> pass --trust public.dblink_get_connections
        SELECT dblink_get_connections() --trust dblink_get_connections ==> accepted
        SELECT max(name::citext), 'a'::citext = 'A' FROM regions ==> accepted
        SELECT * FROM crosstab('SELECT 1') t (a int) ==> --trust public.crosstab
        SELECT query_to_xml('SELECT 1', true, true, '') ==> --trust pg_catalog.query_to_xml
        SELECT * FROM remote ==> --trust public.remote
        SELECT * FROM remote --trust public.remote ==> accepted
        SELECT * FROM remote --trust elsewhere.remote ==> --trust public.remote
        SELECT * FROM sharded ==> the foreign table public.shard
        SELECT dynamic() ==> --trust public.dynamic
        SELECT dynamic() --trust dynamic ==> accepted
        SELECT dynamic_writer() --trust dynamic_writer ==> runs INSERT
        SELECT log_access(1) --trust log_access ==> runs INSERT",
    );
}

#[test]
fn sql_bodies_are_read() {
    check_bodies(
        "sql",
        r#"SELECT 1; TRUNCATE audit; SELECT 1 ==> runs TRUNCATE
        WITH a AS MATERIALIZED (UPDATE ONLY public.audit AS x SET note = '') SELECT 1 ==> runs UPDATE
        WITH a AS (SELECT 1) DELETE FROM audit RETURNING 1 ==> runs DELETE
        SELECT 1 INTO copied ==> creates a table
        SELECT id FROM regions FOR KEY SHARE ==> locks rows
        SELECT "pg_catalog"."nextval"('s') ==> nextval
        SELECT id FROM regions, audited_customers ==> log_access
        SELECT id FROM watched ==> the table public.watched
        SELECT 1 FROM elsewhere.regions ==> the foreign table elsewhere.regions
        SELECT r.noted FROM regions r ==> public.noted()
        SELECT 1 +! 2 ==> the operator public.+!
        SELECT (1::wrapped).n ==> public.wrap()
        SELECT r.id, r.remote, nextval FROM regions r, guarded ==> accepted
        SELECT update, t.insert, 'DELETE FROM t' AS into, substring(delete FROM 1), delete FROM t ==> accepted
        SELECT 1 /* FOR UPDATE */ -- ; DROP TABLE t ==> accepted"#,
    );
}

#[test]
fn plpgsql_bodies_are_read() {
    check_bodies(
        "plpgsql",
        "BEGIN IF (CASE WHEN a THEN b END) THEN NOTIFY x; END IF; END ==> runs NOTIFY
        BEGIN CASE a WHEN 1 THEN NULL; ELSE LOCK audit; END CASE; END ==> runs LOCK
        BEGIN <<l>> WHILE a LOOP SET work_mem = 64; END LOOP; END ==> runs SET
        BEGIN RETURN 1; EXCEPTION WHEN others THEN COMMIT; END ==> runs COMMIT
        BEGIN FOR r IN DELETE FROM audit RETURNING * LOOP END LOOP; END ==> runs DELETE
        BEGIN RETURN QUERY INSERT INTO audit VALUES ('') RETURNING 1; END ==> runs INSERT
        BEGIN FOR i IN 1..log_access(1) LOOP END LOOP; END ==> log_access
        DECLARE n int := nextval('s'); BEGIN END ==> nextval
        DECLARE n loud; BEGIN END ==> log_access
        DECLARE c CURSOR FOR SELECT 1 FROM audit FOR UPDATE; BEGIN END ==> locks rows
        BEGIN OPEN c FOR EXECUTE q; END ==> with EXECUTE
        #variable_conflict use_column DECLARE comment text; lock int; BEGIN comment := 1; lock = 2; END ==> accepted
        BEGIN SELECT CASE WHEN a THEN comment ELSE lock END, execute INTO x FROM t; RETURN x; END ==> accepted
        BEGIN FOR share IN 1..3 LOOP RAISE NOTICE 'UPDATE t SET'; EXIT WHEN a; END LOOP; END ==> accepted",
    );
}

#[test]
fn reading_runs_nothing_and_leaves_the_transaction_as_it_was() {
    let mut conn = session();
    let settings = "SELECT name, setting FROM pg_settings";
    let before = conn.query(settings, &[]).unwrap();
    // Merely planning this would fail.
    read(&mut conn, "SELECT 1 / 0");
    let misspelt = analysis::read(&mut conn, "SELEC 1", &[]);
    assert!(matches!(misspelt, Err(AnalysisError::Statement(_))), "{misspelt:?}");
    assert_eq!(conn.query(settings, &[]).unwrap(), before);
}

#[test]
fn a_superuser_keeps_the_tree_out_of_the_server_log() {
    let mut conn = session();
    let log = || std::fs::read_to_string(SHOP.server.folder.join("log")).unwrap();
    read(&mut conn, "SELECT 1 AS asked_by_reader");
    conn.batch("SET LOCAL ROLE NONE").unwrap();
    read(&mut conn, "SELECT 1 AS asked_by_superuser");
    assert!(log().contains("asked_by_reader") && !log().contains("asked_by_superuser"));
}

#[test]
fn nesting_has_a_limit() {
    let deep = || {
        let mut conn = session();
        let sum = |terms| format!("SELECT id{} FROM regions ORDER BY name", " + 1".repeat(terms));
        [2_400, 2_600].map(|terms| verdict(&mut conn, &sum(terms)))
    };
    let thread = std::thread::Builder::new().stack_size(256 << 20).spawn(deep).unwrap();
    let [within, beyond] = thread.join().unwrap();
    assert_eq!(within, "accepted");
    assert!(beyond.contains("more than 5000 levels"), "{beyond}");
}
