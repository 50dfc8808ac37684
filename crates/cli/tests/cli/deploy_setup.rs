//! What `export --as hint-table` does about a server that is not prepared for it.

use planwright_testbed::{Server, psql};

use crate::shop::{NEWEST, ORDERS, Shop, TWO_SAMPLES};
use crate::support::Desk;

const SETTINGS: &str = "SELECT setconfig FROM pg_db_role_setting WHERE setdatabase <> 0";

#[test]
fn an_apply_sees_to_all_but_loading_hints_and_prints_the_rest_as_one_block_of_sql() {
    let server = Server::start(&["session_preload_libraries=auto_explain"]);
    let db = server.database(&format!(
        "{ORDERS} CREATE ROLE app LOGIN PASSWORD 'pw'; GRANT SELECT ON orders TO app;
         CREATE ROLE deployer LOGIN PASSWORD 'pw' IN ROLE app"
    ));
    let shop = Shop { db, desk: Desk::with(&format!("{TWO_SAMPLES}{NEWEST}")) };
    let (db, as_app) =
        (&shop.db, |more: &[&str]| shop.export(&[&["--role", "app"], more].concat()));
    let is_steered = || {
        let plan = psql(&db.url_as("app", "pw"), &format!("EXPLAIN {}", NEWEST.replace("$1", "1")));
        !plan.contains("Backward using orders_pkey")
    };
    shop.desk.steer(&db.url(), &["--budget", "4", "--role", "app"]).has_statuses(&["tuned"]);
    let advice = ["export", "--as", "advice", "--role", "app", "--db", &db.url()];
    shop.desk.run(&advice).exits(2).says("run export --as hint-table");
    let preload = "SET session_preload_libraries = 'auto_explain', 'pg_hint_plan'";
    as_app(&[]).exits(0).says(preload).says("/*+ */ comment");
    assert_eq!(db.sql(&format!("{SETTINGS}; SELECT to_regclass('hint_plan.hints')")), "");

    assert_eq!(as_app(&["--apply"]).exits(0).stdout.matches("Also ran:").count(), 2);
    assert!(!is_steered());
    db.sql(&format!("ALTER ROLE app {preload}"));
    assert!(is_steered());
    shop.check(&["--role", "app"]).exits(0);
    as_app(&["--undo", "--apply"]).exits(0);
    assert_eq!((db.sql(SETTINGS), shop.hints()), Default::default());

    // The settings would wake this row too.
    db.sql("INSERT INTO hint_plan.hints (query_id, application_name, hints) VALUES (7, '', 'SeqScan(x)')");
    as_app(&["--apply"]).exits(0).says("rows that planwright did not write");
    assert_eq!(db.sql(SETTINGS), "");
    shop.check(&["--role", "app"]).exits(1).has_statuses(&["not_applied"]);
    as_app(&["--undo", "--apply"]).exits(0);

    db.sql("DROP EXTENSION pg_hint_plan; GRANT pg_read_all_settings TO deployer");
    let url = db.url_as("deployer", "pw");
    let apply = ["export", "--as", "hint-table", "--apply", "--role", "app", "--db", &url];
    let said = shop.desk.run(&apply).exits(3).stderr;
    db.sql(said.split_once("\nerror:").unwrap().0);
    shop.desk.run(&apply).exits(0);
    assert!(is_steered());
}

#[test]
fn a_statement_that_is_not_confirmed_costs_the_others_nothing() {
    let other = NEWEST.replace("id, total", "id");
    let shop = Shop::tuned(&format!("{TWO_SAMPLES}{NEWEST};\n{TWO_SAMPLES}{other}"));
    let id = shop.query_id(&NEWEST.replace("$1", "1"));
    shop.db.sql(&format!(
        "INSERT INTO hint_plan.hints VALUES (900, {id}, 'planwright', 'IndexScan(orders orders_pkey)')"
    ));
    shop.export(&["--apply"]).exits(1).says("did not get its plan");
    assert!(
        shop.is_steered(&other.replace("$1", "1")) && !shop.is_steered(&NEWEST.replace("$1", "1"))
    );
    assert_eq!(shop.desk.read("planwright.lock").matches("[[deployment]]").count(), 1);
}
