//! What may be locked, and what may be run.

use planwright_testbed::Server;

use crate::support::{Desk, MISJUDGED, TABLES, warns};

/// The planner expects half the table to be rare, and scans it. The index reads it backwards.
const SKEWED: &str = "
    CREATE TABLE t AS SELECT n, (n <= 500)::int AS rare FROM generate_series(1, 100000) n;
    ANALYZE t; CREATE INDEX ON t (rare, n DESC);";
/// Shop 0 has only old rows, so walking the index from the newest takes long to find them.
const CLOSED_SHOP: &str = "
    CREATE TABLE t AS SELECT n, (n > 3000)::int AS shop FROM generate_series(1, 200000) n;
    CREATE UNIQUE INDEX ON t (n); CREATE INDEX ON t (shop); ANALYZE t;";
const ONLY_THE_INDEX: [&str; 4] = ["--budget", "2", "--set", "enable_bitmapscan=off"];

#[test]
fn a_faster_plan_with_other_rows_is_never_locked() {
    let db = Server::shared().database(SKEWED);
    let desk = Desk::with("SELECT array_agg(n) FROM t WHERE rare = (SELECT 1)");
    let ended = desk.steer(&db.url(), &ONLY_THE_INDEX).says("a faster plan returned other rows");
    assert!(warns(&ended.has_statuses(&["nondeterministic"]).queries()[0], "rows_may_vary"));
    assert!(!desk.read("planwright.lock").contains("[[statement]]"));
}

#[test]
fn floats_may_differ_in_their_last_digits() {
    let db = Server::shared().database(SKEWED);
    let sum = "SELECT sum(1.0::float8 / n) FROM t WHERE rare = (SELECT 1)";
    let ended = Desk::with(sum).steer(&db.url(), &ONLY_THE_INDEX).has_statuses(&["tuned"]);
    let tuned = ended.queries()[0]["tuned_sql"].as_str().unwrap().to_owned();
    let answer = |sql: &str| db.sql(&format!("SET enable_bitmapscan = off; {sql}"));
    assert_ne!(answer(sum), answer(&tuned));
}

#[test]
fn a_plan_that_harms_another_sample_is_not_locked() {
    let db = Server::shared().database(CLOSED_SHOP);
    let newest = "SELECT n FROM t WHERE shop = $1 ORDER BY n DESC LIMIT 5";
    let both =
        Desk::with(&format!("-- params: [1]\n-- params: [0]\n{newest}")).steer(&db.url(), &[]);
    let reason = both.has_statuses(&["kept"]).queries()[0]["reason"].to_string();
    assert!(reason.contains("slower on sample 1"), "{reason}");
}

#[test]
fn twin_statements_share_their_samples() {
    let db = Server::shared().database(CLOSED_SHOP);
    let newest = "SELECT n FROM t WHERE shop = $1 ORDER BY n DESC LIMIT 5";
    let desk = Desk::with(&format!("-- params: [0]\n{newest};\n-- params: [1]\n{newest}"));
    desk.steer(&db.url(), &[]).has_statuses(&["kept", "kept"]);
}

#[test]
fn a_setting_that_ruins_the_queries_inside_a_function_does_not_win() {
    let db = Server::shared().database(&format!(
        "{CLOSED_SHOP} CREATE FUNCTION age(m int) RETURNS int LANGUAGE plpgsql STABLE
             AS $$ BEGIN RETURN (SELECT max(n) FROM t) - m; END $$;"
    ));
    let desk = Desk::with("SELECT age(n) FROM t o WHERE shop = 0 ORDER BY n DESC LIMIT 20");
    let query = &desk.steer(&db.url(), &[]).has_statuses(&["tuned"]).queries()[0];
    assert!(query["action"]["settings"]["enable_indexscan"].is_null(), "{query:#}");
}

#[test]
fn a_hint_that_the_application_ignores_is_no_baseline() {
    let db = Server::shared().database(CLOSED_SHOP);
    let desk = Desk::with("/*+ SeqScan(t) */ SELECT shop FROM t WHERE n = 5");
    desk.steer(&db.url(), &[]).has_statuses(&["tuned"]);
    db.sql(&format!("ALTER DATABASE {} SET pg_hint_plan.enable_hint = off", db.name));
    std::fs::remove_dir_all(desk.path("run")).unwrap();
    desk.steer(&db.url(), &[]).has_statuses(&["kept"]);
}

#[test]
fn more_workers_than_the_default_are_opt_in() {
    let db = Server::shared().database(
        "CREATE TABLE t AS SELECT n FROM generate_series(1, 100000) n; CREATE INDEX ON t (n); ANALYZE t;",
    );
    let tries_workers = |more: &[&str]| {
        let desk = Desk::with("SELECT count(*) FROM t WHERE n < 9000");
        let eager = ["parallel_setup_cost=400", "min_parallel_table_scan_size=0"];
        let settings = ["--set", eager[0], "--set", eager[1]];
        desk.steer(&db.url(), &[&settings, more].concat()).exits(0);
        desk.any_file_holds("\"gather\"")
    };
    assert!(!tries_workers(&[]));
    assert!(tries_workers(&["--allow-parallel"]));
}

#[test]
fn the_budget_counts_distinct_plans() {
    let url = Server::shared().database(TABLES).url();
    let desk = Desk::with(MISJUDGED);
    let only_default = desk.steer(&url, &["--budget", "1"]).has_statuses(&["kept"]);
    assert_eq!(only_default.queries()[0]["plans"], 1);
    assert_eq!(desk.steer(&url, &["--budget", "2"]).queries()[0]["plans"], 2);
}

#[test]
fn a_dry_run_executes_nothing_and_writes_nothing() {
    let url = Server::shared().database(TABLES).url();
    let desk = Desk::with("SELECT 1 / (id - id) FROM a; DELETE FROM a; SELECT * FROM nowhere");
    desk.steer(&url, &["--dry-run"])
        .exits(1)
        .says("1 of 3 statements failed")
        .has_statuses(&["kept", "refused", "failed"]);
    assert!(!desk.path("run").exists() && !desk.path("planwright.lock").exists());
    desk.steer(&url, &[]).says("division by zero");
}

#[test]
fn a_function_that_was_wrongly_trusted_still_changes_nothing() {
    let db = Server::shared().database(
        "CREATE TABLE notes (n int);
         CREATE FUNCTION run(command text) RETURNS int LANGUAGE plpgsql
             AS $$ BEGIN EXECUTE command; RETURN 1; END $$;",
    );
    Desk::with(
        "SELECT run('INSERT INTO notes VALUES (1)'); SELECT run('SELECT pg_advisory_lock(1)')",
    )
    .steer(&db.url(), &["--trust", "run"])
    .has_statuses(&["refused", "refused"])
    .says("tried to write")
    .says("advisory lock, which has been released");
    assert_eq!(db.sql("SELECT count(*) FROM notes"), "0");
}

#[test]
fn statements_run_read_only_and_under_limits() {
    let url = Server::shared().database("").url();
    let guards = "current_setting('transaction_read_only') = 'on' \
                  AND current_setting('statement_timeout') <> '0' \
                  AND current_setting('lock_timeout') <> '0' \
                  AND current_setting('temp_file_limit') <> '-1'";
    Desk::with(&format!("SELECT 1 / ({guards})::int")).steer(&url, &[]).has_statuses(&["kept"]);
}
