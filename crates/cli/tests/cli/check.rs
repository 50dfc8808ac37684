//! `planwright check`

use crate::shop::{NEWEST, Shop, TWO_SAMPLES};

#[test]
fn a_dropped_index_is_named_and_the_plan_can_be_retired() {
    let shop = Shop::deployed();
    shop.check(&[]).exits(0).has_statuses(&["holds"]);
    shop.db.sql("DROP INDEX orders_warehouse_id_idx");
    shop.check(&[])
        .exits(1)
        .has_statuses(&["stale"])
        .says("an index is gone: CREATE INDEX orders_warehouse_id_idx");

    // With this one, the default needs no help.
    shop.db.sql("CREATE INDEX ON orders (warehouse_id, id)");
    let hints = shop.hints();
    shop.check(&["--race"]).exits(1).says("--retire");
    assert!(shop.desk.read("planwright.lock").contains("[[statement]]") && shop.hints() == hints);
    assert_eq!(shop.check(&["--retire"]).exits(1).queries()[0]["retired"], true);
    assert_eq!(shop.hints(), "");
    assert!(!shop.desk.read("planwright.lock").contains("[["));
}

#[test]
fn a_table_that_grew_a_hundredfold_is_named_even_before_it_is_analysed() {
    let shop = Shop::on(
        crate::shop::server(),
        &format!("{TWO_SAMPLES}{}", NEWEST.replace("WHERE", "WHERE EXISTS (TABLE seasons) AND")),
    );
    shop.db.sql("CREATE TABLE seasons AS SELECT generate_series(1, 2260); ANALYZE seasons");
    shop.desk.steer(&shop.db.url(), &[]).has_statuses(&["tuned"]);
    shop.check(&[]).exits(0);
    shop.db.sql("INSERT INTO seasons SELECT generate_series(2261, 226000)");
    shop.check(&[])
        .exits(1)
        .has_statuses(&["stale"])
        .says("public.seasons has grown from about 2,260 to");

    assert_eq!(shop.check(&["--race"]).exits(0).queries()[0]["renewed"], true);
    shop.check(&[]).exits(0);
}

#[test]
fn a_small_scan_that_flips_is_no_news_but_one_that_carries_the_work_is() {
    let sql = "SELECT id, (SELECT sum(rate) FROM rates WHERE zone = 7) FROM orders
               WHERE warehouse_id = 1 ORDER BY id DESC LIMIT 20";
    let shop = Shop::on(crate::shop::server(), sql);
    shop.db.sql(
        "CREATE TABLE rates AS SELECT n % 300 AS zone, n AS rate FROM generate_series(1, 18000) n;
         CREATE INDEX ON rates (zone); ANALYZE rates",
    );
    shop.desk.steer(&shop.db.url(), &["--budget", "4"]).has_statuses(&["tuned"]);
    // A hint that pins orders alone, as a race then records it.
    shop.forge(|entry| {
        entry.action = serde_json::from_str("{}").unwrap();
        (entry.hint, entry.fingerprint, entry.steps) =
            ("BitmapScan(orders)".into(), String::new(), vec![]);
    });
    assert_eq!(shop.check(&["--race"]).exits(0).queries()[0]["renewed"], true);
    let plan = || shop.db.sql(&format!("/*+ BitmapScan(orders) */ EXPLAIN {sql}"));
    assert!(plan().contains("Bitmap Heap Scan on rates"));

    shop.db.sql("CLUSTER rates USING rates_zone_idx; ANALYZE rates");
    assert!(plan().contains("Index Scan using rates_zone_idx"));
    shop.check(&[]).exits(0).has_statuses(&["holds"]);

    shop.forge(|entry| entry.hint = "SeqScan(orders)".into());
    shop.check(&[]).exits(1).has_statuses(&["stale"]).says("gives another plan");
}

#[test]
fn rows_that_are_gone_changed_or_under_an_old_id_are_not_applied() {
    let shop = Shop::deployed();
    let is_not_applied = |change: &str, cause: &str| {
        shop.db.sql(change);
        shop.check(&[]).exits(1).has_statuses(&["not_applied"]).says(cause);
        shop.export(&["--apply", "--overwrite"]).exits(0);
        shop.check(&[]).exits(0);
    };
    is_not_applied("DELETE FROM hint_plan.hints WHERE id = 1", "rows are gone from the hint table");
    is_not_applied(
        "UPDATE hint_plan.hints SET hints = 'SeqScan(orders)'",
        "not ours steers it with SeqScan(orders)",
    );
    let remade = crate::shop::ORDERS;
    is_not_applied(&format!("DROP TABLE orders; {remade}"), "its query id has changed");
}

#[test]
fn the_applications_own_times_show_a_regression_across_a_reset() {
    let shop = Shop::tuned(&format!("{TWO_SAMPLES}{NEWEST}"));
    // The application turns out to ask for an open warehouse, which the hint harms.
    shop.open_warehouses();
    shop.call(4, 30);
    shop.export(&["--apply"]).exits(0);
    shop.call(4, 3);
    assert_eq!(shop.check(&[]).exits(0).queries()[0]["calls_since"], 3);
    shop.db.sql("SELECT pg_stat_statements_reset(0, (SELECT oid FROM pg_database WHERE datname = current_database()))");
    shop.call(4, 40);
    shop.check(&[]).exits(1).has_statuses(&["regressed"]).says("its 40 calls since the apply took");
}

#[test]
fn a_race_finds_other_rows_and_a_plan_that_now_does_harm() {
    let shop = Shop::tuned(&format!("{TWO_SAMPLES}{NEWEST}"));
    shop.db.sql(
        "UPDATE orders SET warehouse_id = 2 WHERE id > 6000 AND id % 2 = 0; VACUUM ANALYZE orders",
    );
    shop.check(&["--race"]).exits(1).has_statuses(&["regressed"]).says("slower on sample 2");
    shop.check(&[]).exits(1).has_statuses(&["refused"]);
    shop.export(&["--apply"]).exits(2).says("measured to do harm: the locked plan");

    // The index that the locked plan reads misses a row, as a damaged one would.
    let shop =
        Shop::tuned("SELECT total FROM orders WHERE warehouse_id = 1 ORDER BY id DESC LIMIT 1");
    shop.db.sql("UPDATE pg_index SET indisready = false WHERE indexrelid = 'orders_warehouse_id_idx'::regclass");
    shop.db.sql("INSERT INTO orders VALUES (200000, 1, 'open', -1)");
    shop.check(&["--race"]).exits(1).has_statuses(&["different"]);
    shop.desk.run(&["export", "--as", "sql"]).exits(2).says("the locked plan returned");
}

#[test]
fn rows_whose_entry_left_the_lock_are_reported_and_can_be_undone() {
    let shop = Shop::deployed();
    let lock = shop.desk.read("planwright.lock");
    shop.desk.write(
        "planwright.lock",
        format!("format = 2\n{}", &lock[lock.find("[[deployment]]").unwrap()..]),
    );
    shop.check(&[]).exits(1).says("no longer holds its proof");
    shop.export(&["--undo", "--apply"]).exits(0);
    assert_eq!(shop.hints(), "");
}
