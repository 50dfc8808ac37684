//! A small shop whose closed warehouses have only old orders, with its hint table ready.

use std::sync::LazyLock;

use planwright_store::{Entry, LockFile};
use planwright_testbed::{Database, Server, psql};

use crate::support::{Desk, Ended};

/// Warehouses 1 to 3 are closed. The planner walks the primary key from its end to find their orders.
pub const ORDERS: &str = "
    CREATE TABLE orders AS
        SELECT n AS id, CASE WHEN n <= 6000 THEN 1 + n % 3 END AS warehouse_id,
               (ARRAY['open', 'paid'])[1 + n % 2] AS status, n % 97 AS total
        FROM generate_series(1, 150000) n;
    ALTER TABLE orders ADD PRIMARY KEY (id); CREATE INDEX ON orders (warehouse_id); ANALYZE orders;";
pub const NEWEST: &str =
    "SELECT id, total FROM orders WHERE warehouse_id = $1 ORDER BY id DESC LIMIT 20";
pub const TWO_SAMPLES: &str = "-- params: [1]\n-- params: [2]\n";

/// Its sessions are counted by `pg_stat_statements`.
pub fn server() -> &'static Server {
    static SERVER: LazyLock<Server> =
        LazyLock::new(|| Server::start(&["shared_preload_libraries=pg_stat_statements"]));
    &SERVER
}

pub struct Shop<'a> {
    pub db: Database<'a>,
    pub desk: Desk,
}

impl<'a> Shop<'a> {
    pub fn on(server: &'a Server, workload: &str) -> Shop<'a> {
        let db = server.database(&format!(
            "{ORDERS} CREATE EXTENSION pg_hint_plan; CREATE EXTENSION pg_stat_statements;"
        ));
        db.sql(&format!("ALTER DATABASE {} SET pg_hint_plan.enable_hint_table = on", db.name));
        Shop { db, desk: Desk::with(workload) }
    }

    /// Each statement of the workload is tuned.
    pub fn tuned(workload: &str) -> Shop<'static> {
        let shop = Shop::on(server(), workload);
        let ended = shop.desk.steer(&shop.db.url(), &["--budget", "4"]).exits(0);
        assert!(ended.queries().iter().all(|it| it["status"] == "tuned"), "{}", ended.stdout);
        shop
    }

    /// With [`NEWEST`], tuned on two closed warehouses and deployed.
    pub fn deployed() -> Shop<'static> {
        let shop = Shop::tuned(&format!("{TWO_SAMPLES}{NEWEST}"));
        shop.export(&["--apply"]).exits(0);
        shop
    }

    pub fn export(&self, more: &[&str]) -> Ended {
        self.desk.run(&[&["export", "--as", "hint-table", "--db", &self.db.url()], more].concat())
    }

    pub fn check(&self, more: &[&str]) -> Ended {
        self.desk.run(&[&["check", "--json", "--db", &self.db.url()], more].concat())
    }

    /// Gives the newest orders to warehouses 4 and 5, which the plan for closed ones harms.
    pub fn open_warehouses(&self) {
        self.db.sql(
            "UPDATE orders SET warehouse_id = 4 + id % 2 WHERE id > 6000; VACUUM ANALYZE orders",
        );
    }

    /// Makes the lock's first entry look as if its proof had come out otherwise.
    pub fn forge(&self, change: impl FnOnce(&mut Entry)) {
        let forged = LockFile::at(&self.desk.path("planwright.lock")).update(|lock| {
            change(&mut lock.entries[0]);
            lock.entries[0] = lock.entries[0].clone().with_checksum();
        });
        forged.unwrap();
    }

    pub fn hints(&self) -> String {
        self.db.sql("SELECT * FROM hint_plan.hints ORDER BY id")
    }

    /// As a client that writes its values into the text.
    pub fn call(&self, warehouse: u32, times: usize) {
        self.db.sql(&format!("{};", NEWEST.replace("$1", &warehouse.to_string())).repeat(times));
    }

    pub fn is_steered(&self, sql: &str) -> bool {
        !psql(&self.db.url(), &format!("EXPLAIN {sql}")).contains("Backward using orders_pkey")
    }

    pub fn query_id(&self, sql: &str) -> String {
        let plan = self.db.sql(&format!("EXPLAIN (VERBOSE) {sql}"));
        plan.rsplit_once("Query Identifier: ").unwrap().1.to_owned()
    }
}
