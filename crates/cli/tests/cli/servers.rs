//! Roles, poolers, standbys, and servers without hints.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use planwright_testbed::{Server, program, psql, wait_until};

use crate::support::{Desk, MISJUDGED, TABLES, warns};

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Starts a standby of the server at the port `of`, in a folder of `primary`'s, which also stops it.
/// Returns its port.
pub fn start_standby(primary: &Server, of: u16, folder: &str) -> u16 {
    let (data, port) = (primary.folder.join(folder), free_port());
    let copied = program("pg_basebackup")
        .args(["-RN", "-c", "fast", "-U", "postgres", "-p", &of.to_string(), "-h"])
        .args([&primary.folder, &"-D".into(), &data])
        .status();
    assert!(copied.unwrap().success());
    let started = program("pg_ctl")
        .args(["-ws", "-o", &format!("-p {port}"), "start", "-D"])
        .args([&data, &"-l".into(), &data.join("log")])
        .status();
    assert!(started.unwrap().success());
    port
}

pub struct Pooler {
    process: Child,
    pub url: String,
}

impl Pooler {
    /// PgBouncer in transaction mode, with one server connection that every client gets.
    pub fn start(server: &Server, database: &str) -> Pooler {
        let (port, config) = (free_port(), server.folder.join("pgbouncer.ini"));
        let ini = format!(
            "[databases]\npooled = host={} port={} dbname={database} user=postgres\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n\
             auth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n\
             max_prepared_statements = 0\n",
            server.folder.display(),
            server.port
        );
        fs::write(&config, ini).unwrap();
        let process = program("pgbouncer").arg(config).stderr(Stdio::null()).spawn().unwrap();
        wait_until("PgBouncer listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        Pooler { process, url: format!("postgresql://postgres@127.0.0.1:{port}/pooled") }
    }

    fn state(&self) -> String {
        let sql = "SELECT pg_backend_pid(), current_user,
                          (SELECT count(*) FROM pg_prepared_statements),
                          (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory');
                   SELECT name, setting FROM pg_settings";
        psql(&self.url, sql)
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
fn an_ordinary_user_tunes_as_the_application_role() {
    let db = Server::shared().database(&format!(
        "CREATE ROLE \"Shop App\"; CREATE ROLE dba LOGIN NOINHERIT PASSWORD 'pw' IN ROLE \"Shop App\";
         CREATE SCHEMA shop AUTHORIZATION \"Shop App\"; SET ROLE \"Shop App\"; SET search_path = shop;
         {TABLES}"
    ));
    let (desk, url) = (Desk::with(MISJUDGED), db.url_as("dba", "pw"));
    desk.tune(&url, &["--set", "search_path=shop"]).has_statuses(&["failed"]);
    desk.tune(&url, &["--role", "Shop App"]).has_statuses(&["failed"]).says("search_path");
    let all = ["--role", "Shop App", "--set", "search_path=shop", "--set", "app.password=hunter2"];
    desk.tune(&url, &all).exits(0).has_statuses(&["tuned"]);
    let lock = desk.read("planwright.lock");
    assert!(lock.contains("role = \"Shop App\"") && lock.contains("search_path = \"shop\""));
    assert!(!desk.any_file_holds("hunter2"));
}

#[test]
fn pgbouncer_in_transaction_mode_is_left_as_it_was() {
    let server = Server::start(&[]);
    let db = server.database(&format!("{TABLES} CREATE ROLE app; GRANT SELECT ON a, b TO app;"));
    let pooler = Pooler::start(&server, &db.name);
    let before = pooler.state();
    Desk::with(&format!("-- params: [0]\n{MISJUDGED} AND a.id > $1; SELECT 1 / (id - id) FROM a; SELECT pg_sleep(60)"))
        .tune(&pooler.url, &["--role", "app", "--set", "work_mem=9MB", "--timeout", "5s"])
        .exits(0)
        .has_statuses(&["tuned", "failed", "failed"]);
    assert_eq!(pooler.state(), before);
}

#[test]
fn without_pg_hint_plan_it_loads_it_or_tunes_by_settings() {
    let server = Server::start(&["session_preload_libraries="]);
    let reader = "CREATE ROLE reader LOGIN PASSWORD 'pw'; GRANT SELECT ON a, b TO reader;";
    let db = server.database(&format!("{TABLES} {reader}"));

    let desk = Desk::with(MISJUDGED);
    let ended = desk.steer(&db.url_as("reader", "pw"), &[]).exits(0).says("install the package");
    let query = &ended.has_statuses(&["tuned"]).queries()[0];
    assert_eq!(query["tuned_sql"], MISJUDGED);
    assert_eq!(query["settings"]["enable_nestloop"], "off");
    let exported = desk.run(&["export", "--as", "sql"]).stdout;
    assert!(exported.contains("\nSET LOCAL enable_nestloop = off;\n"), "{exported}");
    assert_eq!(db.sql(&exported).lines().count(), 500);

    let as_superuser = Desk::with(MISJUDGED).steer(&db.url(), &[]).has_statuses(&["tuned"]);
    assert!(warns(&as_superuser.queries()[0], "hints_not_enabled"));

    let pooler = Pooler::start(&server, &db.name);
    let before = pooler.state();
    Desk::with(MISJUDGED).tune(&pooler.url, &[]).has_statuses(&["tuned"]).says("is not loaded");
    assert_eq!(pooler.state(), before);
}

#[test]
fn a_hint_table_row_is_ignored_while_measuring_and_then_reported() {
    let db = Server::shared().database(&format!("{TABLES} CREATE EXTENSION pg_hint_plan;"));
    let plan = db.sql(&format!("SET compute_query_id = on; EXPLAIN (VERBOSE) {MISJUDGED}"));
    let id = plan.rsplit_once("Query Identifier: ").unwrap().1;
    db.sql(&format!(
        "INSERT INTO hint_plan.hints (query_id, application_name, hints) VALUES ({id}, '', 'NestLoop(a b)');
         ALTER DATABASE {} SET pg_hint_plan.enable_hint_table = on",
        db.name
    ));
    let ended = Desk::with(MISJUDGED).tune(&db.url(), &[]).has_statuses(&["tuned"]);
    assert!(warns(&ended.queries()[0], "hint_table_overrides"));
}

#[test]
fn a_recovery_conflict_on_a_standby_is_retried_and_not_scored() {
    let primary = Server::start(&["max_standby_streaming_delay=0"]);
    let db = primary.database("CREATE TABLE pause AS SELECT 600 AS seconds");
    let (data, port) =
        (primary.folder.join("standby"), start_standby(&primary, primary.port, "standby"));
    let url = db.url().replace(&format!(":{}/", primary.port), &format!(":{port}/"));

    let desk = Desk::with("SELECT pg_sleep(seconds) FROM pause");
    let running = desk.start_tuning(&url, &[]);
    let sleepers = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
    wait_until("the statement sleeps", || psql(&url, sleepers) == "1");
    db.sql("UPDATE pause SET seconds = 0; VACUUM FULL pause; SELECT pg_switch_wal()");
    // The run that met the conflict would have been a failure, or a default of many seconds.
    running.end().exits(0).has_statuses(&["kept"]);
    assert!(fs::read_to_string(data.join("log")).unwrap().contains("conflict with recovery"));
}

#[test]
fn a_short_tune_proves_a_win_with_what_the_server_has() {
    let (db, desk) = (Server::shared().database(TABLES), Desk::with(MISJUDGED));
    desk.steer(&db.url(), &[]).exits(0).has_statuses(&["tuned"]);
    desk.run(&["check", "--db", &db.url(), "--json"]).exits(0).has_statuses(&["holds"]);
}

#[test]
fn a_transaction_timeout_can_be_lifted_but_read_only_cannot() {
    let (db, desk) = (Server::shared().database(""), Desk::with(""));
    db.sql(&format!("ALTER DATABASE {} SET transaction_timeout = '1h'", db.name));
    desk.write("q.sql", "SELECT 1 / (current_setting('transaction_timeout') = '0')::int");
    desk.steer(&db.url(), &["--set", "transaction_timeout=0"]).exits(0).has_statuses(&["kept"]);
    desk.steer(&db.url(), &["--set", "transaction_read_only=off"]).exits(2).says("read-only");
}
