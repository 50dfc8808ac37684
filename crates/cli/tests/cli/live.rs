//! `tune` with nothing but a URL.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use planwright_testbed::{Database, Server, psql};
use serde_json::Value;

use crate::shop::{NEWEST, ORDERS, TWO_SAMPLES, server};
use crate::support::{Desk, Ended, TABLES};

/// An application with a schema of its own, and a user who may become its role.
pub struct App<'a> {
    pub db: Database<'a>,
    pub role: String,
    pub dba: String,
}

impl<'a> App<'a> {
    pub fn on(server: &'a Server, tables: &str) -> App<'a> {
        let db = server.database("CREATE EXTENSION pg_stat_statements");
        let (role, dba) = (format!("app_{}", db.name), format!("dba_{}", db.name));
        db.sql(&format!(
            "CREATE ROLE {role} LOGIN PASSWORD 'pw'; ALTER ROLE {role} SET search_path = shop;
             CREATE ROLE {dba} LOGIN PASSWORD 'pw' IN ROLE {role}, pg_read_all_stats;
             CREATE SCHEMA shop AUTHORIZATION {role}; SET ROLE {role}; SET search_path = shop; {tables}"
        ));
        App { db, role, dba }
    }

    pub fn send(&self, sql: &str) -> String {
        psql(&self.db.url_as(&self.role, "pw"), sql)
    }

    /// As the DBA.
    pub fn run(&self, desk: &Desk, arguments: &[&str]) -> Ended {
        desk.run(&[arguments, &["--db", &self.db.url_as(&self.dba, "pw")]].concat())
    }
}

/// It has no constant, so it needs no values.
const HEAVY: &str = "SELECT a.id FROM a JOIN b ON a.k = b.k
    WHERE (a.x, a.y, a.z) = (a.w, a.w, a.w) AND (b.x, b.y) = (b.w, b.w) AND a.id = a.x";
const QUICKLY: [&str; 6] = ["tune", "--json", "--budget", "2", "--fixes", "steering"];

fn texts(ended: &Ended) -> Vec<Value> {
    ended.queries().iter().map(|it| it["sql"].clone()).collect()
}

#[test]
fn a_run_keeps_its_statements_and_adds_nothing_to_the_statistics() {
    for server in [server(), &Server::start_newer(&["shared_preload_libraries=pg_stat_statements"])]
    {
        let (app, desk) = (App::on(server, TABLES), Desk::with(""));
        app.send(&format!(
            "{HEAVY}; UPDATE a SET x = x WHERE id = 1; SELECT count(*) FROM pg_class"
        ));
        let first = app.run(&desk, &[&QUICKLY[..], &["--out", "run"]].concat()).exits(0);
        let first =
            first.says(&format!("query of the role {} from pg_stat_statements: 100.0%", app.role));
        assert_eq!(texts(&first), [HEAVY]);
        let capture = &first.json()["capture"];
        assert_eq!(
            (&capture["role"], &capture["covered_ms"]),
            (&app.role.clone().into(), &capture["read_ms"])
        );
        let mode = fs::metadata(desk.path("run/captured")).unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0);

        // The user may not switch the counting off.
        let again = app.run(&desk, &["capture", "--out", "again", "--json"]).exits(0);
        assert_eq!((texts(&again), &again.queries()[0]["calls"]), (vec![HEAVY.into()], &1.into()));

        app.send("SELECT count(*) FROM a, b WHERE a.x = b.x");
        let resumed = app.run(&desk, &[&QUICKLY[..], &["--out", "run"]].concat()).exits(0);
        assert_eq!(texts(&resumed.says("Resuming on the queries in run/captured")), [HEAVY]);
        desk.run(&["report", "run"]).exits(0);
    }
}

#[test]
fn a_workload_that_was_tuned_from_files_is_not_taken_for_traffic() {
    let app = App::on(server(), ORDERS);
    let desk = Desk::with(&format!("-- sent: prepared\n{TWO_SAMPLES}{NEWEST}"));
    app.run(&desk, &["tune", "q.sql", "--role", &app.role, "--budget", "4", "--json"])
        .has_statuses(&["tuned"]);
    app.run(&desk, &["tune"]).exits(3).says("has no query to tune");
}

#[test]
fn one_role_is_tuned_at_a_time_and_the_others_are_named() {
    let (app, desk) = (App::on(server(), TABLES), Desk::with(""));
    app.send("SELECT count(*) FROM a, b WHERE a.x = b.x");
    app.db.sql("SELECT FROM shop.a WHERE id IS NULL");
    let dry = app.run(&desk, &["tune", "--dry-run", "--json"]).exits(0);
    assert_eq!(texts(&dry), ["SELECT count(*) FROM a, b WHERE a.x = b.x"]);
    assert!(dry.json()["capture"]["left_out_ms"]["other_roles"].as_f64().unwrap() > 0.0);
    assert!(!desk.path("planwright-runs").exists());
    let named = app.run(&desk, &["tune", "--dry-run", "--json", "--role", "postgres"]).exits(0);
    assert_eq!(texts(&named), ["SELECT FROM shop.a WHERE id IS NULL"]);
    app.run(&desk, &["tune", "--role", &app.dba]).exits(3).says("leave out --role");

    app.run(&desk, &["capture", "--out", "both"]).exits(0);
    let folder = app.run(&desk, &["tune", "both", "--dry-run", "--json"]).exits(0);
    assert_eq!(
        texts(&folder.says("which postgres sends; for those, run tune again with --role postgres")),
        texts(&dry)
    );
}

#[test]
fn what_the_server_lacks_is_named_and_leaves_no_run_behind() {
    let (desk, bare) = (Desk::with(""), server().database(""));
    desk.run(&["tune", "--db", &bare.url()]).exits(3).says("CREATE EXTENSION pg_stat_statements");
    let app = App::on(server(), TABLES);
    app.send(HEAVY);
    app.db.sql(&format!("REVOKE pg_read_all_stats FROM {}", app.dba));
    app.run(&desk, &["tune"]).exits(3).says(&format!("GRANT pg_read_all_stats TO {}", app.dba));
    desk.run(&["tune", "--db", "."]).exits(2).says("name SQL files");
    assert!(!desk.path("planwright-runs").exists());
}

#[test]
fn the_closing_lines_deploy_what_was_proven_with_only_a_url() {
    let (app, desk) = (App::on(server(), ORDERS), Desk::with(""));
    let newest = |warehouse: &str| NEWEST.replace("$1", warehouse) + ";";
    app.send(&["1", "2", "3"].map(newest).concat());
    let tune = ["tune", "--json", "--budget", "4", "--fixes", "steering", "--out", "run"];
    let tuned = app.run(&desk, &tune).exits(0).has_statuses(&["tuned"]);
    let indented = tuned.stderr.lines().filter_map(|line| line.strip_prefix("    "));
    let (sql, commands): (Vec<_>, Vec<_>) = indented.partition(|line| line.ends_with(';'));
    let words = Vec::from_iter(commands.last().unwrap().split(' ').skip(1));
    assert!(!tuned.stderr.contains(":pw@") && !words.contains(&"--role"), "{}", tuned.stderr);
    app.db.sql(&sql.concat());
    desk.start_with(&[("PGPASSWORD", "pw")], &words).end().exits(0);
    assert!(!app.send(&format!("EXPLAIN {}", newest("2"))).contains("Backward using orders_pkey"));
    app.run(&desk, &["check"]).exits(0);

    // The made-up values are kept, so nothing is tuned again.
    let journal = desk.read("run/events.jsonl");
    assert_eq!(
        app.run(&desk, &tune).exits(0).queries()[0]["tuned_ms"],
        tuned.queries()[0]["tuned_ms"]
    );
    assert_eq!(desk.read("run/events.jsonl").trim_end(), journal.trim_end());
}
