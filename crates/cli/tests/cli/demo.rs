//! `planwright demo`

use planwright_testbed::{Server, wait_until};

use crate::report::pages::browse;
use crate::support::Desk;

const SAMPLES: &str = "SELECT count(*) FROM (SELECT nspname FROM pg_namespace UNION ALL
    SELECT datname FROM pg_database) names WHERE nspname LIKE 'planwright%'";

#[test]
fn the_demo_shows_its_wins_and_leaves_nothing() {
    let server = Server::start(&[]);
    let db = server.database("CREATE TABLE loans AS SELECT 'mine' AS title");
    let desk = Desk::with("");
    let table = desk.run(&["demo", "--db", &db.url(), "--out", "run"]).exits(0).stdout;
    let row = |name: &str| table.lines().rfind(|line| line.starts_with(name)).unwrap();
    assert!(row("fines-by-member").contains("tuned") && table.contains(" hint "), "{table}");
    assert!(row("loans-in-all").contains("rewrite: drops DISTINCT"), "{table}");
    assert!(table.contains("CREATE INDEX CONCURRENTLY loans_"), "{table}");
    assert!(row("waive-fines").contains("refused"));
    assert_eq!(db.sql(&format!("{SAMPLES}; TABLE loans")), "0\nmine");
    assert!(!desk.path("planwright.lock").exists() && !desk.any_file_holds(&server.password));
    browse(&desk, &[("demo", "run")]);
}

#[test]
fn an_interrupted_demo_removes_its_databases_or_its_schema() {
    let server = Server::start(&[]);
    let db = server.database(
        "CREATE ROLE guest LOGIN PASSWORD 'pw'; GRANT CREATE ON DATABASE :DBNAME TO guest",
    );
    for url in [db.url(), db.url_as("guest", "pw")] {
        let desk = Desk::with("");
        let running = desk.start(&["demo", "--db", &url, "--out", "run", "--json"]);
        wait_until("tuning starts", || desk.path("run/plans").exists());
        running.press_ctrl_c();
        assert_eq!(running.end().exits(130).json()["error"]["cause"], "interrupted");
        assert_eq!(db.sql(SAMPLES), "0");
    }
}

#[test]
fn the_demo_names_the_right_that_it_lacks() {
    let db = Server::shared().database("CREATE ROLE visitor LOGIN PASSWORD 'pw'");
    let ended = Desk::with("").run(&["demo", "--db", &db.url_as("visitor", "pw")]);
    ended.exits(3).says("CREATE on the database");
}
