//! The application's role and its settings, from a capture to `check`.

use crate::live::App;
use crate::shop::{NEWEST, ORDERS, TWO_SAMPLES, server};
use crate::support::{Desk, Ended, TABLES};

const STEER: [&str; 7] = ["tune", "q.sql", "--json", "--budget", "4", "--fixes", "steering"];

fn captured(app: &App, statements: &[&str]) -> Desk {
    let file = |sql: &&str| format!("-- captured by planwright\n-- role: {}\n{sql};\n", app.role);
    Desk::with(&String::from_iter(statements.iter().map(file)))
}

fn with_hint_table(tables: &str) -> App<'static> {
    let app = App::on(server(), tables);
    app.db.sql(&format!(
        "CREATE EXTENSION pg_hint_plan; GRANT INSERT, UPDATE, DELETE ON hint_plan.hints TO {};
         ALTER ROLE {} SET pg_hint_plan.enable_hint_table = on",
        app.dba, app.role
    ));
    app
}

/// The DBA reads all tables, and may no longer become the application's role.
fn demote(app: &App) {
    app.db.sql(&format!("REVOKE {} FROM {1}; GRANT pg_read_all_data TO {1}", app.role, app.dba));
}

fn apply(app: &App, desk: &Desk, more: &[&str]) -> Ended {
    app.run(desk, &[&["export", "--as", "hint-table", "--apply"], more].concat())
}

#[test]
fn the_captured_role_and_its_settings_reach_export_and_check() {
    let app = with_hint_table(ORDERS);
    let App { db, role, dba } = &app;
    db.sql(&format!(
        "ALTER ROLE {role} SET work_mem = '1MB'; ALTER ROLE {role} SET statement_timeout = 1;
         ALTER ROLE {role} IN DATABASE {} SET work_mem = '9MB'; ALTER ROLE {role} SET app.tenant = 'acme';
         ALTER ROLE {dba} SET random_page_cost = 40",
        db.name
    ));
    let desk = captured(&app, &[&format!("{TWO_SAMPLES}{NEWEST}")]);
    app.run(&desk, &STEER).has_statuses(&["tuned"]).says("has its own random_page_cost");
    let lock = desk.read("planwright.lock");
    for line in [&format!("role = \"{role}\""), "search_path = \"shop\"", "work_mem = \"9MB\""] {
        assert!(lock.contains(line), "no {line} in:\n{lock}");
    }
    assert!(!lock.contains("random_page_cost") && !lock.contains("acme"), "{lock}");
    apply(&app, &desk, &[]).exits(0);
    app.run(&desk, &["check", "--json"]).exits(0).has_statuses(&["holds"]);
    demote(&app);
    app.run(&desk, &["check", "--json"]).exits(0).has_statuses(&["holds"]);
    db.sql(&format!("ALTER ROLE {role} IN DATABASE {} RESET work_mem", db.name));
    app.run(&desk, &["check"]).exits(1).says("work_mem is 1MB, and was 9MB");
}

#[test]
fn a_proof_made_as_the_dba_holds_for_the_application_unless_the_role_matters() {
    let app = with_hint_table(ORDERS);
    app.db.sql(&format!("ALTER ROLE {} SET search_path = shop", app.dba));
    let desk = Desk::with(&format!("{TWO_SAMPLES}{NEWEST}"));
    app.run(&desk, &STEER).has_statuses(&["tuned"]);
    apply(&app, &desk, &["--role", &app.role]).exits(0);
    app.run(&desk, &["check", "--json", "--role", &app.role]).exits(0);
    app.run(&desk, &["check", "--json"]).exits(0).has_statuses(&["holds"]);
    app.db.sql("ALTER TABLE shop.orders ENABLE ROW LEVEL SECURITY");
    apply(&app, &desk, &["--role", &app.role]).exits(2).says("shop.orders, which has row security");
}

#[test]
fn a_stand_in_runs_only_what_gives_every_role_the_same_rows() {
    let app = App::on(
        server(),
        &format!(
            "{TABLES} ALTER TABLE b ENABLE ROW LEVEL SECURITY; CREATE VIEW of_b AS TABLE b;
             CREATE VIEW mine AS SELECT id FROM a WHERE k = current_user;
             CREATE FUNCTION count_b() RETURNS bigint LANGUAGE plpgsql STABLE
                 AS 'BEGIN RETURN (SELECT count(*) FROM b); END'"
        ),
    );
    demote(&app);
    let statements =
        ["TABLE a", "TABLE b", "TABLE of_b", "TABLE mine", "SELECT count_b()", "SELECT user"];
    app.run(&captured(&app, &statements), &["tune", "q.sql", "--dry-run", "--json"])
        .has_statuses(&["kept", "refused", "refused", "refused", "refused", "refused"])
        .says(&format!("GRANT \"{}\" TO \"{}\"", app.role, app.dba));
}

#[test]
fn a_stand_in_searches_the_applications_schemas_and_no_others() {
    let app = App::on(server(), "CREATE TABLE t (right_one int)");
    let App { db, role, dba } = &app;
    // The application may not use `hidden`, and `$user` is its own schema.
    db.sql(&format!(
        "ALTER SCHEMA shop RENAME TO {role}; ALTER ROLE {role} SET search_path = hidden, \"$user\", public;
         CREATE SCHEMA hidden; CREATE TABLE hidden.t (); CREATE TABLE public.t ();
         CREATE SCHEMA {dba} AUTHORIZATION {dba}; CREATE TABLE {dba}.t ()"
    ));
    demote(&app);
    let (desk, dry_run) =
        (captured(&app, &["SELECT right_one FROM t"]), ["tune", "q.sql", "--dry-run", "--json"]);
    app.run(&desk, &dry_run).has_statuses(&["kept"]).says("may not SET ROLE");
    db.sql(&format!("REVOKE pg_read_all_data FROM {dba}; GRANT SELECT ON public.t TO {dba}"));
    app.run(&desk, &dry_run).exits(3).says(&format!("searches the schema {role}"));
}

#[test]
fn a_role_that_cannot_log_in_gets_the_settings_of_the_one_that_becomes_it() {
    let app = App::on(server(), "CREATE TABLE t (right_one int)");
    let App { db, role, .. } = &app;
    db.sql(&format!(
        "CREATE TABLE public.t (); CREATE ROLE group_{role} ROLE {role};
         GRANT USAGE ON SCHEMA shop TO group_{role}; GRANT SELECT ON shop.t TO group_{role}"
    ));
    let file = format!("-- captured by planwright\n-- role: group_{role}\nSELECT right_one FROM t");
    let dry_run = || app.run(&Desk::with(&file), &["tune", "q.sql", "--dry-run", "--json"]);
    dry_run().has_statuses(&["failed"]).says("cannot log in");
    db.sql(&format!("ALTER ROLE {role} SET role = group_{role}"));
    dry_run().has_statuses(&["kept"]);
}

#[test]
fn the_users_own_custom_settings_do_not_reach_the_applications_row_security() {
    let app = App::on(
        server(),
        "CREATE TABLE t AS SELECT 0 AS n; ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
         CREATE POLICY admins ON t USING (current_setting('app.admin', true) = 'on')",
    );
    app.db.sql(&format!("ALTER ROLE {} SET app.admin = 'on'", app.dba));
    // It fails on the row that only an administrator sees.
    app.run(&captured(&app, &["SELECT 1 / n FROM t"]), &STEER).has_statuses(&["kept"]);
}

#[test]
fn a_captured_role_that_this_server_lacks_is_a_warning() {
    let desk = Desk::with("-- captured by planwright\n-- role: x'; DROP TABLE a; --\nTABLE a");
    let db = server().database(TABLES);
    desk.tune(&db.url(), &["--dry-run"])
        .has_statuses(&["kept"])
        .says("does not exist on this server");
}
