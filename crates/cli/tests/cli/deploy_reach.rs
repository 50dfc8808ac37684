//! From PostgreSQL 18 a query id hashes aliases, not tables, and ignores the lengths of lists.

use planwright_testbed::Server;

use crate::deploy_rules::error_of;
use crate::shop::{NEWEST, Shop, TWO_SAMPLES};

fn tuned<'a>(server: &'a Server, sql: &str) -> Shop<'a> {
    let shop = Shop::on(server, &format!("{TWO_SAMPLES}{sql}"));
    shop.desk.steer(&shop.db.url(), &["--budget", "4"]).has_statuses(&["tuned"]);
    shop
}

#[test]
fn a_row_that_would_reach_another_table_is_refused_and_a_later_table_is_noticed() {
    let server = Server::start_newer(&["shared_preload_libraries=pg_stat_statements"]);
    let sql = NEWEST.replace("orders", "orders o");
    let shop = tuned(&server, &sql);
    shop.db.sql("CREATE TABLE notes (id int, body text)");
    let script = shop.desk.run(&["export", "--as", "hint-table"]).exits(0).stdout;
    assert_eq!(error_of(&shop, "", &script), "");
    let temporary = "CREATE TEMP TABLE orders (LIKE orders)";
    assert!(error_of(&shop, temporary, &script).contains("also steer statements on pg_temp_"));

    shop.export(&["--apply"]).exits(0);
    assert!(shop.is_steered(&sql.replace("$1", "1")));
    shop.check(&[]).exits(0);
    shop.db.sql("CREATE SCHEMA big; CREATE TABLE big.orders (LIKE orders)");
    shop.check(&[]).exits(1).has_statuses(&["refused"]).says("big.orders");
    shop.export(&["--undo", "--apply"]).exits(0);
    shop.export(&["--apply"]).exits(2).says("big.orders");
    assert_eq!(shop.hints(), "");

    // The user's word covers the tables that there are.
    shop.export(&["--apply", "--allow-other-tables"]).exits(0);
    shop.check(&[]).exits(0);
    shop.db.sql("CREATE TABLE refunds (number int, clerk int, reason text, amount numeric)");
    shop.check(&[]).exits(1).has_statuses(&["refused"]).says("on public.refunds, where");
}

#[test]
fn a_list_whose_every_length_would_be_steered_needs_the_flag() {
    let server = Server::start_newer(&[]);
    let shop = tuned(&server, &NEWEST.replace("ORDER", "AND status IN ('open', 'paid') ORDER"));
    shop.export(&["--apply"]).exits(2).says("its lists at every length");
    shop.export(&["--apply", "--allow-single-sample"]).exits(0);
    shop.check(&[]).exits(0);
}
