//! `export --as hint-table`

use planwright_testbed::{Server, python};
use serde_json::{Value, json};

use crate::shop::{NEWEST, Shop, TWO_SAMPLES, server};
use crate::support::warns;

fn literal() -> String {
    NEWEST.replace("$1", "1")
}

pub fn walks_the_key(run: &Value) -> bool {
    run["index_entries_read"]["orders_pkey"].as_u64() > Some(1_000_000)
}

pub fn django(url: &str, binding: &str) -> Value {
    let app = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/shop_app.py");
    let output =
        python().args([app, url, binding]).args(["1", "2", "1", "3"].repeat(3)).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn an_unchanged_django_application_gets_its_plan_and_the_undo_is_exact() {
    let server = Server::start(&["shared_preload_libraries=pg_stat_statements"]);
    let shop = Shop::on(&server, "");
    let (desk, url) = (&shop.desk, shop.db.url());
    shop.db.sql("INSERT INTO hint_plan.hints (query_id, application_name, hints) VALUES (7, '', 'SeqScan(x)')");
    let hints_before = shop.hints();
    shop.db.sql(&format!("ALTER DATABASE {} SET log_min_duration_statement = 0", shop.db.name));
    let before = ["client", "server"].map(|binding| django(&url, binding));
    shop.db.sql(&format!("ALTER DATABASE {} RESET log_min_duration_statement", shop.db.name));
    assert!(before.iter().all(walks_the_key));

    let log = server.folder.join("log");
    desk.run(&["capture", "--log", log.to_str().unwrap(), "--top", "1", "--out", "workload"])
        .exits(0);
    let tuned =
        desk.run(&["tune", "workload", "--db", &url, "--json"]).has_statuses(&["tuned"]).queries();
    assert_eq!(tuned[0]["calls"], 24);
    let applied = shop.export(&["--apply", "--json"]).exits(0).says("pooled connections").queries();
    assert_eq!(applied[0]["coverage"], json!({"covered": 24, "calls": 24}));

    for (binding, before) in ["client", "server"].into_iter().zip(&before) {
        let after = django(&url, binding);
        assert!(after["rows"] == before["rows"] && !walks_the_key(&after), "{binding}: {after}");
    }
    let checked = &shop.check(&[]).exits(0).has_statuses(&["holds"]).queries()[0];
    assert!(
        checked["calls_since"] == 24
            && checked["since_ms"].as_f64() < checked["before_ms"].as_f64()
    );

    shop.export(&["--undo", "--apply"]).exits(0);
    assert_eq!(shop.hints(), hints_before);
    assert!(walks_the_key(&django(&url, "client")));
    assert!(!desk.any_file_holds(&server.password));
}

#[test]
fn printing_changes_nothing_and_the_printed_sql_works_with_or_without_a_server() {
    let shop = Shop::tuned(&format!("-- name: a $planwright0$ '\n{TWO_SAMPLES}{NEWEST}"));
    let lock = shop.desk.read("planwright.lock");
    let portable = shop.desk.run(&["export", "--as", "hint-table"]).exits(0).stdout;
    let concrete = shop.export(&[]).exits(0).stdout;
    assert_eq!((shop.hints(), shop.desk.read("planwright.lock")), (String::new(), lock));

    let rows = [portable, concrete].map(|sql| {
        shop.db.sql(&format!("DELETE FROM hint_plan.hints; {sql}"));
        assert!(shop.is_steered(&literal()));
        shop.db.sql("SELECT query_id, hints FROM hint_plan.hints ORDER BY 1")
    });
    assert_eq!(rows[0], rows[1]);
    assert_eq!(shop.check(&[]).exits(0).queries()[0]["in_hint_table"], true);

    shop.export(&["--undo", "--apply"]).says("--overwrite deletes them");
    shop.export(&["--undo", "--apply", "--overwrite"]).exits(0);
    assert_eq!(shop.hints(), "");
}

#[test]
fn one_set_of_constants_needs_the_flag_and_two_hints_for_one_id_are_refused() {
    let shop = Shop::tuned(&format!("{};\n{}", literal(), NEWEST.replace("$1", "2")));
    shop.export(&["--apply", "--only", "q:1"]).exits(2).says("--allow-single-sample");
    shop.forge(|entry| entry.hint.insert_str(0, "Set(geqo off) "));
    shop.export(&["--apply", "--allow-single-sample"])
        .exits(2)
        .says("the same query id, and another hint");
    assert_eq!(shop.hints(), "");

    shop.export(&["--apply", "--allow-single-sample", "--only", "q:2"]).exits(0);
    assert!(shop.is_steered(&literal()));
    shop.export(&["--apply", "--allow-single-sample", "--only", "q:1", "--overwrite"])
        .exits(2)
        .says("another hint");
    shop.export(&["--apply", "--only", "q:9"]).exits(2).says("no statement q:9");
}

#[test]
fn a_foreign_row_needs_the_flag_and_comes_back_with_the_undo_of_its_statement() {
    let other = NEWEST.replace("id, total", "id");
    let shop = Shop::tuned(&format!("{TWO_SAMPLES}{NEWEST};\n{TWO_SAMPLES}{other}"));
    let id = shop.query_id(&literal());
    shop.db.sql(&format!(
        "INSERT INTO hint_plan.hints VALUES (900, {id}, '', 'NoSeqScan(\"it''s\")')"
    ));
    let foreign = shop.hints();
    shop.export(&["--apply"]).exits(1).says("q:1: a row that is not ours");
    let with_second = shop.hints();
    assert!(with_second.contains(&foreign) && shop.is_steered(&other.replace("$1", "1")));

    shop.export(&["--apply", "--overwrite"]).exits(0);
    let (all, lock) = (shop.hints(), shop.desk.read("planwright.lock"));
    assert!(shop.is_steered(&literal()));
    assert!(shop.export(&["--apply"]).exits(0).stdout.contains("Changed 0 rows"));
    assert_eq!((shop.hints(), shop.desk.read("planwright.lock")), (all, lock));

    shop.export(&["--undo", "--apply", "--only", "q:1"]).exits(0);
    assert_eq!(shop.hints(), with_second);
    shop.export(&["--undo", "--apply"]).exits(0);
    assert_eq!(shop.hints(), foreign);
}

#[test]
fn a_binding_that_was_seen_gets_a_row_another_list_length_on_request_and_another_schema_never() {
    let listed = "SELECT id FROM orders WHERE warehouse_id = $1 AND total IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40) ORDER BY id DESC LIMIT 2";
    let shop = Shop::tuned(&format!("{TWO_SAMPLES}{listed}"));
    let longer = listed.replace("$1", "1").replace("40)", "40, 41)");
    let bound = format!("{} \\bind 1 2 \\g\n", listed.replace("LIMIT 2", "LIMIT $2"));
    let tenant =
        "CREATE SCHEMA tenant; CREATE TABLE tenant.orders (LIKE orders); SET search_path = tenant;";
    shop.db.sql(&format!("{longer}; {longer}; {bound} {tenant} {longer};"));
    let applied = shop.export(&["--apply", "--json"]).exits(0).queries();
    assert_eq!(applied[0]["coverage"], json!({"covered": 1, "calls": 4}));
    let applied = shop.export(&["--apply", "--json", "--allow-single-sample"]).exits(0).queries();
    assert_eq!(applied[0]["coverage"], json!({"covered": 3, "calls": 4}));
    assert!(shop.is_steered(&longer));
    assert!(warns(&shop.check(&[]).queries()[0], "low_coverage"));
}

#[test]
fn a_stale_entry_is_refused_and_one_from_elsewhere_until_it_is_raced_here() {
    let staging = Shop::tuned(&format!("{TWO_SAMPLES}{NEWEST}"));
    let production = Shop::on(server(), "");
    for file in ["planwright.lock", "planwright.lock.private"] {
        production.desk.write(file, staging.desk.read(file));
    }
    production.export(&["--apply"]).exits(2).says("check --race");
    production.check(&[]).exits(1).has_statuses(&["unchecked"]).says("on another database");
    assert_eq!(production.check(&["--race"]).exits(0).queries()[0]["renewed"], true);
    // Another address is still the same database.
    let by_name = production.db.url().replace("127.0.0.1", "localhost");
    production.desk.run(&["export", "--as", "hint-table", "--apply", "--db", &by_name]).exits(0);
    assert!(production.is_steered(&literal()));

    staging.db.sql("ALTER TABLE orders ADD note text");
    staging.export(&["--apply"]).exits(2).says("it is stale: the definition of public.orders");
    assert_eq!(staging.hints(), "");
}

#[test]
fn a_failed_apply_changes_nothing_and_names_what_is_missing() {
    let shop = Shop::tuned(&format!("{TWO_SAMPLES}{NEWEST}"));
    let lock = shop.desk.read("planwright.lock");
    let fails = |setup: &str, message: &str| {
        shop.db.sql(setup);
        shop.export(&["--apply"]).exits(3).says(message);
        assert_eq!(shop.desk.read("planwright.lock"), lock);
    };
    fails("ALTER TABLE hint_plan.hints ADD CONSTRAINT one UNIQUE (hints)", "was left as it was");
    assert_eq!(shop.hints(), "");

    let id = shop.query_id(&literal());
    let shadow = format!(
        "INSERT INTO hint_plan.hints VALUES (900, {id}, 'planwright', 'IndexScan(orders orders_pkey)')"
    );
    fails(&format!("ALTER TABLE hint_plan.hints DROP CONSTRAINT one; {shadow}"), "taken out again");
    assert_eq!(shop.hints().lines().count(), 1);

    shop.db.sql("CREATE ROLE deployer LOGIN NOINHERIT PASSWORD 'pw' IN ROLE postgres");
    let as_deployer = ["--db", &shop.db.url_as("deployer", "pw"), "--role", "postgres", "--apply"];
    let ended = shop.desk.run(&[&["export", "--as", "hint-table"][..], &as_deployer].concat());
    ended.exits(3).says("GRANT INSERT, UPDATE, DELETE ON hint_plan.hints TO \"deployer\"");

    shop.db.sql(&format!("ALTER DATABASE {} RESET ALL", shop.db.name));
    fails(
        "DROP EXTENSION pg_hint_plan; CREATE EXTENSION pg_hint_plan VERSION '1.6.1'",
        "ALTER EXTENSION pg_hint_plan UPDATE",
    );
}

#[test]
fn a_literal_whose_other_values_are_harmed_is_deployed_only_as_a_comment() {
    let workload = format!("-- params: [20]\n-- params: [50]\n{}", literal().replace("20", "$1"));
    let shop = Shop::on(server(), &workload);
    shop.open_warehouses();
    shop.desk.steer(&shop.db.url(), &["--budget", "4"]).has_statuses(&["tuned"]);
    shop.export(&["--apply", "--allow-single-sample"]).exits(2).says("of orders.warehouse_id");
    assert_eq!(shop.hints(), "");
    shop.desk.run(&["export", "--as", "sql"]).exits(0);
}

#[test]
fn rows_from_the_printed_sql_are_adopted_and_an_undo_elsewhere_keeps_their_record() {
    let shop = Shop::tuned(&format!("{TWO_SAMPLES}{NEWEST}"));
    shop.db.sql(&shop.export(&[]).stdout);
    shop.export(&["--apply"]).exits(0);
    // It could be a physical copy.
    let elsewhere = shop.db.url().replace("127.0.0.1", "localhost");
    let undo = ["export", "--as", "hint-table", "--undo", "--apply", "--db", &elsewhere];
    shop.desk.run(&undo).exits(0).says("keeps its record for 127.0.0.1");
    assert!(
        shop.hints().is_empty() && shop.desk.read("planwright.lock").contains("[[deployment]]")
    );
    shop.export(&["--undo", "--apply"]).exits(0);
    assert!(!shop.desk.read("planwright.lock").contains("[[deployment]]"));
}

#[test]
fn it_is_the_applications_own_role_that_must_read_the_table() {
    let shop = Shop::on(server(), &format!("{TWO_SAMPLES}{NEWEST}"));
    let (db, role) = (&shop.db, ["--role", "shop_app"]);
    db.sql("CREATE ROLE shop_app; GRANT SELECT ON orders TO shop_app");
    shop.desk.steer(&db.url(), &["--budget", "4", role[0], role[1]]).has_statuses(&["tuned"]);
    shop.export(&["--apply", role[0], role[1]]).exits(0);
    shop.check(&role).exits(0);
    db.sql("ALTER ROLE shop_app SET pg_hint_plan.enable_hint_table = off");
    shop.check(&role).exits(1).says("sessions of shop_app do not read the hint table");
}

#[test]
fn a_typed_array_is_covered_once_it_has_been_seen() {
    let sql = NEWEST.replace("ORDER", "AND total <> ALL ($2) ORDER");
    let shop = Shop::tuned(&format!("-- params: [1, [5]]\n-- params: [2, [6, 7]]\n{sql}"));
    shop.export(&["--apply"]).exits(0);
    let app = "import psycopg, sys
db = psycopg.connect(sys.argv[1], autocommit=True)
for _ in range(10): db.execute(sys.argv[2], [1, [5, 6]])";
    let sent = sql.replace("$1", "%s").replace("$2", "%s");
    assert!(python().args(["-c", app, &shop.db.url(), &sent]).status().unwrap().success());
    shop.check(&[]).exits(1).has_statuses(&["not_applied"]).says("none of its calls");
    let applied = shop.export(&["--apply", "--json"]).exits(0).queries();
    assert_eq!(applied[0]["coverage"], json!({"covered": 10, "calls": 10}));
}
