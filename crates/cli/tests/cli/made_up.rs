//! From a capture of `pg_stat_statements`, which has no values, to a deployed plan.

use planwright_testbed::Server;

use crate::support::{Desk, warns};

/// Only the closed warehouse is slow, so the right value has to be found.
const NEWEST: &str = "SELECT 1 AS one, o.* FROM orders o JOIN warehouses w ON w.id = o.warehouse_id
    WHERE o.warehouse_id = 10 AND w.name = 'Warehouse 10' ORDER BY created_at DESC, o.id DESC LIMIT 20";

#[test]
fn a_capture_without_values_is_tuned_on_private_made_up_ones() {
    let server = Server::start(&["shared_preload_libraries=pg_stat_statements"]);
    let (db, desk) = (server.shop(), Desk::with(""));
    db.sql(&format!(
        "CREATE EXTENSION pg_stat_statements; SELECT pg_stat_statements_reset(); {NEWEST};
         SELECT nextval('invoice_number_seq') FROM regions WHERE id = 1"
    ));
    let url = db.url();
    desk.run(&["capture", "--db", &url, "--out", "captured"]).exits(0);

    let tuned = desk.run(&["tune", "captured", "--db", &url, "--fixes", "steering", "--json"]);
    let queries = tuned.queries();
    let named = |table: &str| {
        queries.iter().find(|it| it["name"].as_str().unwrap().starts_with(table)).unwrap()
    };
    assert_eq!(named("regions")["status"], "refused");
    assert_eq!(named("orders")["status"], "tuned", "{}", named("orders"));
    assert!(warns(named("orders"), "made_up_values"));
    let lock = desk.read("planwright.lock");
    assert!(lock.contains("made_up_values") && !lock.contains("Warehouse 10"), "{lock}");
    assert!(desk.read("planwright.lock.private").contains("Warehouse 10"));
}
