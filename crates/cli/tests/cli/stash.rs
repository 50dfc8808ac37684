//! `export --as advice`, on PostgreSQL 19 without pg_hint_plan.

use std::sync::LazyLock;

use planwright_store::LockFile;
use planwright_testbed::{Server, psql};
use serde_json::json;

use crate::deploy::{django, walks_the_key};
use crate::deploy_kills::{Fate, Proxy};
use crate::shop::{NEWEST, ORDERS, Shop, TWO_SAMPLES};
use crate::support::{Desk, Ended};

const LOCK: &str = "planwright.lock";
const EXTENSION: &str = "CREATE EXTENSION pg_stash_advice";

fn server() -> Option<&'static Server> {
    static SERVER: LazyLock<Option<Server>> = LazyLock::new(|| Server::with_advice(&[]));
    SERVER.as_ref()
}

/// A shop whose application logs in as a role of its own.
struct App<'a> {
    shop: Shop<'a>,
    role: String,
}

impl<'a> App<'a> {
    fn on(server: &'a Server, workload: &str) -> App<'a> {
        let db = server.database(&format!("{ORDERS} CREATE EXTENSION pg_stat_statements"));
        let role = format!("App's {}", db.name);
        db.sql(&format!(
            r#"CREATE ROLE "{role}" LOGIN PASSWORD 'pw'; GRANT SELECT ON orders TO "{role}""#
        ));
        App { shop: Shop { db, desk: Desk::with(workload) }, role }
    }

    fn tuned(server: &'a Server) -> App<'a> {
        let app = App::on(server, &format!("{TWO_SAMPLES}{NEWEST}"));
        let options = ["--budget", "4", "--role", &app.role];
        app.shop.desk.steer(&app.shop.db.url(), &options).exits(0).has_statuses(&["tuned"]);
        app
    }

    fn url(&self) -> String {
        self.shop.db.url_as(&self.role.replace('\'', "%27").replace(' ', "%20"), "pw")
    }

    fn export_at(&self, url: &str, more: &[&str]) -> Ended {
        let export = ["export", "--as", "advice", "--db", url, "--role", &self.role];
        self.shop.desk.run(&[&export, more].concat())
    }

    fn export(&self, more: &[&str]) -> Ended {
        self.export_at(&self.shop.db.url(), more)
    }

    fn check(&self, more: &[&str]) -> Ended {
        self.shop.check(&[&["--role", &self.role], more].concat())
    }

    fn is_steered(&self) -> bool {
        let plan = psql(&self.url(), &format!("EXPLAIN {}", NEWEST.replace("$1", "1")));
        !plan.contains("Backward using orders_pkey")
    }

    fn own_stash(&self) -> String {
        self.shop.db.sql(&format!(
            "SELECT concat_ws('_', 'planwright', d.oid, r.oid) FROM pg_database d, pg_roles r
             WHERE datname = current_database() AND rolname = $${}$$",
            self.role
        ))
    }

    /// Its stashes with their entries, and its role's settings.
    fn state(&self) -> String {
        self.shop.db.sql(&format!(
            "SELECT stash_name, query_id, advice_string FROM pg_get_advice_stashes()
             LEFT JOIN pg_get_advice_stash_contents(NULL) USING (stash_name)
             WHERE stash_name IN ('{}', current_database()) ORDER BY 1, 2;
             SELECT setconfig FROM pg_db_role_setting WHERE pg_get_userbyid(setrole) = $${}$$",
            self.own_stash(),
            self.role
        ))
    }

    /// Has the role read a stash of someone else's, which holds advice for the statement.
    fn with_foreign_stash(&self, place: &str) {
        let (db, id) = (&self.shop.db, self.shop.query_id(&NEWEST.replace("$1", "1")));
        db.sql(&format!(
            r#"{EXTENSION}; SELECT pg_create_advice_stash('{0}');
               SELECT pg_set_stashed_advice('{0}', {id}, 'NO_GATHER("it''s")');
               ALTER ROLE "{1}" {place} SET pg_stash_advice.stash_name = {0}"#,
            db.name, self.role
        ));
    }
}

#[test]
fn an_unchanged_django_application_gets_its_plan_from_the_stash_and_loses_it_after_the_undo() {
    let Some(server) = Server::with_advice(&[]) else { return };
    let mut app = App::on(&server, "");
    // The application's URL parser takes a name as it stands.
    app.shop.db.sql(&format!(r#"ALTER ROLE "{}" RENAME TO app"#, app.role));
    app.role = "app".to_owned();
    let (db, desk) = (&app.shop.db, &app.shop.desk);
    db.sql("ALTER ROLE app SET log_min_duration_statement = 0");
    let before = ["client", "server"].map(|binding| django(&app.url(), binding));
    db.sql("ALTER ROLE app RESET ALL");
    assert!(before.iter().all(walks_the_key));

    let log = server.folder.join("log");
    desk.run(&["capture", "--log", log.to_str().unwrap(), "--top", "1", "--out", "workload"])
        .exits(0);
    let tune =
        ["tune", "workload", "--db", &db.url(), "--role", "app", "--fixes", "steering", "--json"];
    desk.run(&tune).has_statuses(&["tuned"]);
    app.export(&["--apply"]).exits(2).says("its lists at every length");
    let applied = app.export(&["--apply", "--json", "--allow-single-sample"]).exits(0).queries();
    assert_eq!(applied[0]["coverage"], json!({"covered": 24, "calls": 24}));

    for (binding, before) in ["client", "server"].into_iter().zip(&before) {
        let after = django(&app.url(), binding);
        assert!(after["rows"] == before["rows"] && !walks_the_key(&after), "{binding}: {after}");
    }
    let checked = &app.check(&[]).exits(0).has_statuses(&["holds"]).queries()[0];
    assert!(checked["calls_since"] == 24 && checked["in_stash"] == true, "{checked}");

    app.export(&["--undo", "--apply"]).exits(0);
    assert_eq!(app.state(), "");
    assert!(walks_the_key(&django(&app.url(), "client")));
}

#[test]
fn nothing_but_an_apply_writes_and_the_printed_sql_works_with_or_without_a_server() {
    let Some(app) = server().map(App::tuned) else { return };
    let (db, desk) = (&app.shop.db, &app.shop.desk);
    let report = desk.run(&["report", "run"]).exits(0).stdout;
    assert!(report.contains("\n    planwright export --as advice --only q --db "), "{report}");
    assert!(app.export(&[]).exits(0).stdout.contains(EXTENSION));
    db.sql(EXTENSION);
    let lock = desk.read(LOCK);
    let portable = desk.run(&["export", "--as", "advice"]).exits(0).stdout;
    let concrete = app.export(&[]).exits(0).stdout;
    app.export(&["--undo"]).exits(0);
    app.check(&[]).exits(0);
    assert_eq!((app.state(), desk.read(LOCK)), (String::new(), lock));

    let states = [portable, concrete].map(|sql| {
        db.sql(&sql);
        assert!(app.is_steered());
        let state = app.state();
        app.export(&["--undo", "--apply"]).says("--overwrite deletes them");
        app.export(&["--undo", "--apply", "--overwrite"]).exits(0);
        assert!(!app.is_steered());
        db.sql(&format!(r#"ALTER ROLE "{}" IN DATABASE {} RESET ALL"#, app.role, db.name));
        state
    });
    assert_eq!(states[0], states[1]);

    app.shop.export(&["--apply", "--role", &app.role]).exits(2).says("run export --as advice");
    desk.write(LOCK, desk.read(LOCK).replace("_SCAN(orders", "_SCAN(other"));
    app.export(&["--apply"]).exits(2).says("edited after its proof");
    assert_eq!(app.state(), "");
}

#[test]
fn a_stash_that_the_role_reads_is_used_unless_other_databases_read_it() {
    let Some(app) = server().map(App::tuned) else { return };
    app.with_foreign_stash("");
    let foreign = app.state();
    app.export(&["--apply", "--overwrite"]).exits(2).says("on the database postgres");
    app.export(&["--apply", "--allow-other-tables"]).exits(2).says("a row that is not ours");
    assert_eq!(app.state(), foreign);

    app.export(&["--apply", "--overwrite", "--allow-other-tables"]).exits(0);
    assert!(app.is_steered());
    // The undo finds its rows even after the role has left that stash.
    let alter = |action: &str| app.shop.db.sql(&format!(r#"ALTER ROLE "{}" {action}"#, app.role));
    alter("RESET ALL");
    app.check(&[]).exits(1).has_statuses(&["not_applied"]).says("read no stash");
    app.export(&["--undo", "--apply"]).exits(0);
    alter(&format!("SET pg_stash_advice.stash_name = {}", app.shop.db.name));
    assert_eq!(app.state(), foreign);
}

#[test]
fn a_write_that_fails_halfway_is_taken_back() {
    let Some(app) = server().map(App::tuned) else { return };
    let db = &app.shop.db;
    app.with_foreign_stash(&format!("IN DATABASE {}", db.name));
    let (before, lock) = (app.state(), app.shop.desk.read(LOCK));
    let rows = &app.export(&["--json", "--overwrite"]).exits(0).queries()[0]["rows"];
    let ids =
        Vec::from_iter(rows.as_array().unwrap().iter().map(|it| it["query_id"].as_str().unwrap()));
    assert!(ids.len() > 2);
    // The last write is made, and then reports an error.
    db.sql(&format!(
        "ALTER FUNCTION pg_set_stashed_advice RENAME TO really;
         CREATE FUNCTION pg_set_stashed_advice(s text, id int8, a text) RETURNS void LANGUAGE plpgsql AS $$
         BEGIN
           PERFORM public.really(s, id, a);
           IF id = {} AND a LIKE '%SCAN%' THEN RAISE 'out of memory'; END IF;
         END $$",
        ids.iter().max().unwrap()
    ));
    app.export(&["--apply", "--overwrite"]).exits(3).says("left as it was").says("out of memory");
    assert_eq!((app.state(), app.shop.desk.read(LOCK)), (before, lock));
}

#[test]
fn check_finds_advice_that_is_gone_races_it_and_retires_it() {
    let Some(app) = server().map(App::tuned) else { return };
    app.export(&["--apply"]).exits(0);
    app.shop.db.sql(&format!("SELECT pg_drop_advice_stash('{}')", app.own_stash()));
    app.check(&[]).exits(1).has_statuses(&["not_applied"]).says("run export --as advice --apply");
    app.export(&["--apply"]).exits(0);
    assert!(app.check(&["--race"]).exits(0).queries()[0]["speedup"].as_f64() > Some(1.0));

    // The default no longer needs help, and the advice cannot be followed.
    app.shop
        .db
        .sql("DROP INDEX orders_warehouse_id_idx; CREATE INDEX ON orders (warehouse_id, id)");
    app.shop
        .forge(|entry| entry.settings.values_mut().for_each(|it| *it = "NO_GATHER(orders)".into()));
    assert_eq!(app.check(&["--retire"]).exits(1).queries()[0]["retired"], true);
    assert!(app.state().is_empty() && !app.shop.desk.read(LOCK).contains("[["));
}

#[test]
fn an_ordinary_user_is_told_all_that_is_missing_at_once() {
    let Some(server) =
        Server::of(19, &["session_preload_libraries=", "shared_preload_libraries=pg_plan_advice"])
    else {
        return;
    };
    let app = App::tuned(&server);
    let db = &app.shop.db;
    // A superuser needs no preparation, not even a restart.
    app.export(&["--apply"]).exits(0).says("a restart of the server empties the stash");
    assert!(app.is_steered());
    app.check(&[]).exits(0);
    app.export(&["--undo", "--apply"]).exits(0);
    assert_eq!(app.state(), "");

    db.sql("DROP EXTENSION pg_stash_advice");
    let said = app.export_at(&app.url(), &["--apply"]).exits(3).stderr;
    let (sql, _) = said.split_once("\nerror:").unwrap();
    let doctor = app.shop.desk.run(&["doctor", "--db", &app.url()]).exits(0).stdout;
    let statements = Vec::from_iter(sql.lines().filter(|it| it.ends_with(';')));
    assert!(
        statements.len() == 4 && statements.iter().all(|it| doctor.contains(it)),
        "{sql}{doctor}"
    );
    assert!(
        doctor.contains("steered by plan advice") && !doctor.contains("hint table"),
        "{doctor}"
    );
    db.sql(sql);
    app.export_at(&app.url(), &["--apply"]).exits(0);
    assert!(app.is_steered());
}

#[test]
fn an_apply_or_an_undo_that_is_killed_at_any_write_is_finished_or_undone() {
    const WRITES: &[&str] = &["_advice_stash('", "_stashed_advice('", "ALTER ROLE", "COMMIT\0"];
    let Some(app) = server().map(App::tuned) else { return };
    app.shop.db.sql(EXTENSION);
    let proxy = Proxy::before(&app.shop.db);
    let records = || LockFile::at(&app.shop.desk.path(LOCK)).require().unwrap().deployments;
    // The server gets the message, so the next step covers one that is lost.
    let kill = |more: &[&str], step| {
        let export =
            ["export", "--as", "advice", "--apply", "--db", &proxy.url, "--role", &app.role];
        let start = || app.shop.desk.start(&[&export, more].concat());
        let (mut running, decide) = proxy.hold(start, (WRITES, step))?;
        running.0.kill().unwrap();
        running.end();
        decide.send(Fate::Unanswered).ok()
    };
    let undo = |step| {
        app.export_at(&proxy.url, &["--undo", "--apply"]).exits(0);
        assert_eq!((app.state(), records()), (String::new(), vec![]), "step {step}");
    };
    let mut step = 0;
    while kill(&[], step).is_some() {
        if step % 2 == 1 {
            app.export_at(&proxy.url, &["--apply"]).exits(0);
            assert!(app.is_steered() && records().len() == 1, "step {step}");
            kill(&["--undo"], step);
        }
        undo(step);
        step += 1;
    }
    undo(step);
    assert!(step >= 5);
}
