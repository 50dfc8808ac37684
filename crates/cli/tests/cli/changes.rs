//! `tune` with indexes, statistics and settings.

use planwright_testbed::{Database, Server, psql, wait_until};
use serde_json::{Value, json};

use crate::support::{Desk, Ended, MISJUDGED, TABLES};

const ORDERS: &str = "
    CREATE TABLE orders AS SELECT n AS id, n % 5000 AS customer, n % 7001 AS sku, 'note ' || n AS note
        FROM generate_series(1, 60000) n;
    VACUUM ANALYZE orders;";
const BY_CUSTOMER: &str = "-- name: by-customer\nSELECT id, note FROM orders WHERE customer = 7;\n";
const BY_SKU: &str = "-- name: by-sku\nSELECT id, note FROM orders WHERE sku = 7;\n";

/// All that a run could leave behind.
const STATE: &str = "
    SELECT relname, reltuples, relpages, reloptions FROM pg_class WHERE relnamespace = 2200 ORDER BY 1;
    SELECT extname FROM pg_extension ORDER BY 1; SELECT count(*) FROM pg_statistic_ext;
    SELECT md5(string_agg(s::text, '' ORDER BY s::text)) FROM pg_stats s WHERE schemaname = 'public'";

struct Pair {
    db: Database<'static>,
    sandbox: String,
    desk: Desk,
}

impl Pair {
    fn new(setup: &str, workload: &str) -> Pair {
        let (db, desk) = (Server::shared().database(setup), Desk::with(workload));
        let created =
            desk.run(&["sandbox", "create", "--from", &db.url(), "--json"]).exits(0).json();
        let name = created["database"].as_str().unwrap().into();
        Pair { sandbox: Database { server: db.server, name }.url(), db, desk }
    }

    fn states(&self) -> [String; 2] {
        [self.db.sql(STATE), psql(&self.sandbox, STATE)]
    }

    fn tune(&self, fixes: &str, more: &[&str]) -> Ended {
        let before = self.states();
        let options = [&["--sandbox", &self.sandbox, "--fixes", fixes], more].concat();
        let ended = self.desk.tune(&self.db.url(), &options).exits(0);
        assert_eq!(self.states(), before);
        ended
    }
}

fn sql_of(changes: &Value) -> Vec<&str> {
    changes.as_array().unwrap().iter().map(|it| it["sql"].as_str().unwrap()).collect()
}

#[test]
fn an_index_is_proven_on_the_copy_and_works_on_the_database() {
    let pair = Pair::new(ORDERS, BY_CUSTOMER);
    let found = pair.tune("steering,index", &[]).has_statuses(&["tuned"]).json();
    let (query, [change]) = (&found["queries"][0], &found["changes"].as_array().unwrap()[..])
    else {
        panic!("{found:#}")
    };
    let fix = &query["fixes"][0];
    assert_eq!((&fix["kinds"], &fix["needs"]), (&json!(["index"]), &json!([change["name"]])));
    assert_eq!((&query["tuned_sql"], &fix["row_check"]), (&Value::Null, &json!("same")));
    assert!(
        change["bytes"].as_u64() > Some(100_000) && change["writes"][0].is_object(),
        "{change}"
    );

    let (name, plan) =
        (change["name"].as_str().unwrap(), format!("EXPLAIN {}", fix["sql"].as_str().unwrap()));
    pair.db.sql(&pair.desk.run(&["export", "--as", "migration"]).exits(0).stdout);
    assert!(pair.db.sql(&plan).contains(name));
    pair.db.sql(change["undo"].as_str().unwrap());
    assert!(pair.db.sql(&plan).contains("Seq Scan"));
}

#[test]
fn an_index_that_speeds_up_one_statement_and_slows_another_is_not_recommended() {
    // The second would walk an index on `at` in hope of an early match, and its matches come last.
    let events = "
        CREATE TABLE events AS SELECT n AS id, n * 7919 % 120000 AS at, (n * 7919 % 120000) / 2400 AS day
            FROM generate_series(1, 120000) n;
        CREATE INDEX ON events (day); CLUSTER events USING events_day_idx; VACUUM ANALYZE events;";
    let has_at = |sql: &&str| sql.contains("(at)");
    let first = "-- name: first\nSELECT id FROM events ORDER BY at LIMIT 3;\n";
    let last_day = "-- name: last-day\nSELECT id FROM events WHERE day = 49 ORDER BY at LIMIT 1;";
    let pair = Pair::new(events, first);
    assert!(sql_of(&pair.tune("index", &[]).json()["changes"]).iter().any(has_at));

    for victim in [
        last_day.to_owned(),
        // `tune` refuses this one, and must still look after it.
        last_day.replace("LIMIT 1", "LIMIT 1 FOR UPDATE SKIP LOCKED"),
    ] {
        // There is no room for a second index that would shield it.
        pair.desk.write("q.sql", [first, &victim].concat());
        let found = pair.tune("index", &["--max-index-size", "2700kB"]).json();
        let offered = [sql_of(&found["changes"]), sql_of(&found["other_changes"])].concat();
        assert!(!offered.iter().any(has_at), "{found:#}");
        assert_eq!(found["queries"][0]["status"], "kept");
        let reasons = found["rejected"].to_string();
        assert!(reasons.contains("last-day is") && reasons.contains("x slower"), "{reasons}");
        assert!(!pair.desk.read("planwright.lock").contains("events_at_"));
    }
}

#[test]
fn harm_is_found_on_a_value_that_no_sample_has_though_rows_tie_and_in_a_write() {
    // Kind 1 is common, and its rows come last by `at`. The sample's kind is too rare to be harmed.
    let setup = "
        CREATE TABLE events AS SELECT n AS id, n / 10 AS at,
            CASE WHEN n > 117000 THEN 1 WHEN n < 3000 THEN 2 ELSE 100 + n % 9000 END AS kind
        FROM generate_series(1, 120000) n;
        ALTER TABLE events ADD PRIMARY KEY (id); CREATE INDEX ON events (kind); VACUUM ANALYZE events;";
    let first = "-- calls: 1000000\nSELECT at FROM events ORDER BY at LIMIT 3;\n-- name: victim\n";
    let pair = Pair::new(setup, "");
    for victim in [
        "-- params: [777]\nSELECT id FROM events WHERE kind = $1 ORDER BY at LIMIT 5",
        "UPDATE events SET kind = 1 WHERE id = (SELECT id FROM events WHERE kind = 1 ORDER BY at LIMIT 1)",
    ] {
        pair.desk.write("q.sql", [first, victim].concat());
        let found = pair.tune("index", &["--max-index-size", "1500kB"]).json();
        assert_eq!(found["changes"], json!([]), "{found:#}");
        assert!(found["rejected"].to_string().contains("victim is"), "{found:#}");
    }
}

#[test]
fn an_index_for_a_statement_that_times_out_is_offered_but_not_locked() {
    let slow = "SELECT sum((SELECT max(id) FROM orders o WHERE o.sku = n)) FROM generate_series(1, 3000) n";
    let pair = Pair::new(ORDERS, &[BY_CUSTOMER, slow].concat());
    let found =
        pair.tune("index", &["--timeout", "500ms"]).has_statuses(&["tuned", "tuned"]).json();
    assert_eq!(found["queries"][1]["fixes"][0]["row_check"], "not_compared");
    let migration = pair.desk.run(&["export", "--as", "migration"]).exits(0).stdout;
    assert!(migration.contains("(customer") && !migration.contains("(sku"), "{migration}");
}

#[test]
fn the_room_goes_to_the_statement_with_the_most_calls() {
    for (calls, column) in [([1000, 1], "(customer)"), ([1, 1000], "(sku)")] {
        let workload =
            format!("-- calls: {}\n{BY_CUSTOMER}-- calls: {}\n{BY_SKU}", calls[0], calls[1]);
        let found =
            Pair::new(ORDERS, &workload).tune("index", &["--max-index-size", "900kB"]).json();
        let changes = sql_of(&found["changes"]);
        assert!(matches!(changes[..], [only] if only.contains(column)), "{found:#}");
        assert!(found["rejected"].to_string().contains("--max-index-size"));
    }
}

#[test]
fn statistics_are_proven_and_leave_no_trace() {
    let stale = TABLES.replace("ANALYZE a, b", "ANALYZE b");
    let found =
        Pair::new(TABLES, MISJUDGED).tune("statistics", &[]).has_statuses(&["tuned"]).json();
    let changes = sql_of(&found["changes"]);
    assert!(
        changes[0].starts_with("CREATE STATISTICS")
            && changes.last().unwrap().starts_with("ANALYZE")
    );
    // `tune` checks that the table is still one that nobody has counted.
    Pair::new(&stale, MISJUDGED).tune("statistics,index", &[]).has_statuses(&["tuned"]);
}

#[test]
fn an_extension_is_a_change_of_its_own_and_a_partitioned_table_gets_one_index() {
    let setup = "
        CREATE TABLE notes (id int, body text) PARTITION BY HASH (id);
        CREATE TABLE notes_0 PARTITION OF notes FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE notes_1 PARTITION OF notes FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        INSERT INTO notes SELECT n, md5(n::text) FROM generate_series(1, 30000) n;
        CREATE VIEW shown AS TABLE notes; CREATE INDEX ON notes_0 (id); VACUUM ANALYZE notes;";
    let pair = Pair::new(setup, "SELECT id FROM shown WHERE body ILIKE '%C4CA4238%'");
    let found = pair.tune("index", &[]).has_statuses(&["tuned"]).json();
    let [extension, index] = sql_of(&found["changes"])[..] else { panic!("{found:#}") };
    assert!(extension.contains("pg_trgm") && index.contains("ON public.notes USING gin"));

    // The trial must leave alone the equal index that one partition has.
    pair.desk.write("q.sql", "SELECT body FROM notes WHERE id BETWEEN 7 AND 9");
    let found = pair.tune("index", &[]).has_statuses(&["tuned"]).json();
    pair.db.sql(&[extension, index, sql_of(&found["changes"])[0]].join(";"));
}

#[test]
fn a_setting_is_proven_without_a_sandbox_and_an_index_is_only_listed() {
    let small = String::from_iter((1..=8).map(|n| {
        format!("CREATE TABLE s{n} AS SELECT generate_series(0, 9) AS id; ALTER TABLE s{n} ADD PRIMARY KEY (id);")
    }));
    let joins =
        String::from_iter((1..=8).map(|n| format!("JOIN s{n} ON s{n}.id = (o.id + {n}) % 10 ")));
    let setup = format!(
        "{ORDERS} ALTER TABLE orders ADD PRIMARY KEY (id); {small}
         CREATE TABLE picks AS SELECT 77 AS id; ANALYZE"
    );
    let db = Server::shared().database(&setup);
    let desk = Desk::with(&format!(
        "SELECT o.note FROM orders o {joins} JOIN picks p ON p.id = o.id;\n{BY_SKU}"
    ));
    let found = desk
        .tune(&db.url(), &["--fixes", "setting,index"])
        .exits(0)
        .has_statuses(&["tuned", "kept"])
        .json();
    assert!(
        sql_of(&found["changes"]).iter().any(|it| it.contains("SET join_collapse_limit")),
        "{found:#}"
    );
    let query = &found["queries"][0];
    assert_eq!(query["fixes"][0]["kinds"], json!(["setting"]));
    assert!(query["tuned_sql"].is_string() && query["settings"]["join_collapse_limit"].is_string());
    assert!(found["untested"].to_string().contains("(sku)"), "{found:#}");
    assert_eq!(db.sql("SELECT count(*) FROM pg_indexes WHERE tablename = 'orders'"), "1");
}

#[test]
fn nothing_is_proven_where_the_sandbox_plans_otherwise() {
    let pair = Pair::new(
        &format!("{ORDERS} CREATE INDEX ON orders (id)"),
        "SELECT note FROM orders WHERE id > 50000 AND sku = 7",
    );
    psql(
        &pair.sandbox,
        "SELECT format('ALTER DATABASE %I SET random_page_cost = 10000', current_database()) \\gexec",
    );
    let ended = pair
        .tune("index", &[])
        .has_statuses(&["kept"])
        .says("does not plan q as the database does");
    assert_eq!(ended.json()["changes"], json!([]));
}

#[test]
fn ctrl_c_cancels_a_build_and_the_next_run_tidies_up_after_a_kill() {
    // Outside a read-only transaction, the function waits while `gate` has a row, so that a build can be caught.
    let setup = format!(
        "{ORDERS} CREATE TABLE gate (); CREATE FUNCTION slow(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
         BEGIN WHILE current_setting('transaction_read_only') = 'off' AND EXISTS (TABLE public.gate) LOOP END LOOP; RETURN n; END $$"
    );
    let workload =
        format!("-- calls: 100000\n{BY_CUSTOMER}SELECT id FROM orders WHERE slow(sku) = 7");
    let pair = Pair::new(&setup, &workload);
    psql(&pair.sandbox, "INSERT INTO gate DEFAULT VALUES");
    let before = pair.states();
    let builds = "SELECT count(*) FROM pg_stat_activity
                  WHERE datname = current_database() AND state = 'active' AND query LIKE 'CREATE INDEX%slow%'";
    let start = || {
        let options = ["--sandbox", &pair.sandbox, "--fixes", "index", "--trust", "slow"];
        let running = pair.desk.start_tuning(&pair.db.url(), &options);
        wait_until("the build starts", || psql(&pair.sandbox, builds) == "1");
        running
    };
    let running = start();
    running.press_ctrl_c();
    running.end().exits(130);
    assert_eq!((pair.states(), psql(&pair.sandbox, builds)), (before.clone(), "0".into()));

    let mut running = start();
    running.0.kill().unwrap();
    running.end();
    wait_until("the server ends the build", || psql(&pair.sandbox, builds) == "0");
    assert_ne!(pair.states(), before);
    pair.desk.write("q.sql", "SELECT 1");
    pair.desk.tune(&pair.db.url(), &["--sandbox", &pair.sandbox]).exits(0);
    assert_eq!(pair.states(), before);
}
