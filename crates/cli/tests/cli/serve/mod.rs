//! `serve`, with psql and psycopg as its clients.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::process::{ChildStderr, Command};

use planwright_testbed::{Server, program, python, wait_until};

use crate::support::{Desk, Running};

const PASSWORD: &str = "correct horse";

struct Served {
    server: Running,
    log: BufReader<ChildStderr>,
    url: String,
}

impl Served {
    fn start(desk: &Desk, variables: &[(&str, &str)], more: &[&str]) -> Served {
        let arguments = [&["serve", "--db", "db", "--listen", "127.0.0.1:0"], more].concat();
        let mut server = desk.start_with(variables, &arguments);
        let (mut log, mut line) = (BufReader::new(server.0.stderr.take().unwrap()), String::new());
        log.read_line(&mut line).unwrap();
        let url = line.trim().strip_prefix("Listening on ").expect(&line).to_owned();
        Served { server, log, url }
    }

    /// Runs functions of one of the Python files beside this one.
    #[track_caller]
    fn passes(self, file: &str, checks: &[&str]) -> Served {
        let script = format!("{}/tests/cli/serve/{file}", env!("CARGO_MANIFEST_DIR"));
        let ran = python().args(["-B", &script, &self.url]).args(checks).output().unwrap();
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
        self
    }

    /// All that psql prints, whether or not it fails.
    fn psql(&self, options: &str, sql: &str) -> String {
        printed(own_psql(), &format!("{}/db?{options}", self.url), sql)
    }

    /// Nothing may have reached its log: no password, and no panic.
    fn stops_quietly(mut self) {
        self.server.press_ctrl_c();
        let mut log = String::new();
        self.log.read_to_string(&mut log).unwrap();
        assert_eq!((self.server.0.wait().unwrap().code(), &*log), (Some(0), ""));
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.server.0.kill();
        let _ = self.server.0.wait();
    }
}

/// `program` would run it as `nobody` for root.
fn own_psql() -> Command {
    let folder = program("pg_config").arg("--bindir").output().unwrap().stdout;
    Command::new(format!("{}/psql", String::from_utf8(folder).unwrap().trim()))
}

fn printed(mut psql: Command, url: &str, sql: &str) -> String {
    // Another user cannot look for certificates in this one's home.
    psql.env("PGSSLCERT", "/none").env("PGSSLROOTCERT", "/none");
    let ran = psql.args(["-XwAt", url, "-c", sql]).output().unwrap();
    String::from_utf8([ran.stderr, ran.stdout].concat()).unwrap()
}

fn with_table() -> Desk {
    let desk = Desk::with("");
    fs::create_dir_all(desk.path("db/views")).unwrap();
    desk.write("db/views/doubled.sql", "SELECT 2 * id::HUGEINT AS twice FROM t");
    desk.write("t.csv", "id,code,day\n1,1.10,2024-01-01\n2,1.1,2024-01-02\n3,x,2024-01-03\n");
    seal(&desk);
    desk
}

fn seal(desk: &Desk) {
    desk.run(&["seal", "t.csv", "--db", "db", "--table", "t", "--as-text", "code", "--again"])
        .exits(0);
}

#[test]
fn psql_lists_and_describes_tables_and_sees_new_segments() {
    let desk = with_table();
    let served = Served::start(&desk, &[], &[]);
    let ask = |script| served.psql("", script).trim_end().to_owned();
    assert_eq!(ask("\\dt"), "main|t|table|postgres");
    assert_eq!(ask("\\d"), "main|doubled|view|postgres\nmain|t|table|postgres");
    assert_eq!(ask("\\d t"), "id|bigint|||\ncode|text|||\nday|date|||");
    assert_eq!(ask("\\l"), "planwright|postgres|UTF8|libc|C|C|||");
    assert_eq!(ask("\\dn"), "main|postgres");
    assert_eq!(ask("\\dv"), "main|doubled|view|postgres");
    assert_eq!(ask("\\d doubled"), "twice|numeric|||");
    assert_eq!(ask("SELECT sum(twice) FROM main.doubled; SHOW timezone"), "12\nUTC");
    seal(&desk);
    desk.run(&["seal", "t.csv", "--db", "db", "--table", "pg_mine", "--as-text", "code"]).exits(0);
    assert_eq!(ask("SELECT sum(twice) FROM doubled; SELECT count(*) FROM pg_mine"), "24\n3");
    assert!(ask("\\dt").contains("pg_mine"));
    desk.write("db/views/broken.sql", "SELECT nope FROM t");
    assert!(ask("\\d broken").contains("no column named nope"));
    let columns = "SELECT count(*) FROM information_schema.columns WHERE table_name LIKE";
    assert!(served.psql("", &format!("{columns} 'b%'")).contains("no column named nope"));
    assert_eq!(served.psql("", &format!("{columns} 'd%'")), "1\n");
    assert_eq!(ask("\\d doubled"), "twice|numeric|||");
    served.stops_quietly();
}

#[test]
fn the_catalog_holds_fifty_thousand_columns_in_a_small_budget() {
    let desk = with_table();
    let columns = Vec::from_iter((0..500).map(|at| format!("{at} AS c{at}"))).join(", ");
    for view in 0..100 {
        desk.write(&format!("db/views/v{view}.sql"), format!("SELECT {columns}"));
    }
    let served = Served::start(&desk, &[], &["--memory", "64MB"]);
    let sql = "SELECT count(DISTINCT table_name), count(*) FROM information_schema.columns";
    assert_eq!(served.psql("", sql), "102|50004\n");
    assert_eq!(served.psql("", "\\d t"), "id|bigint|||\ncode|text|||\nday|date|||\n");
    served.stops_quietly();
}

#[test]
fn psycopg_gets_exact_values_and_the_recorded_answers() {
    let checks = ["answer_cases", "values", "parameters", "described_statements"];
    Served::start(&with_table(), &[], &[]).passes("driver.py", &checks).stops_quietly();
}

#[test]
fn sessions_behave_as_drivers_expect() {
    let checks = ["errors", "transactions", "settings", "cursors", "pipelines"];
    Served::start(&with_table(), &[], &[]).passes("driver.py", &checks).stops_quietly();
}

#[test]
fn the_catalog_is_read_only_and_within_the_engines_limits() {
    let desk = with_table();
    let entries = || fs::read_dir(desk.path("")).unwrap().count();
    let before = entries();
    let checks = ["catalog", "described_catalog"];
    Served::start(&desk, &[], &["--memory", "256MB"]).passes("driver.py", &checks).stops_quietly();
    assert_eq!(entries(), before);
}

#[test]
fn the_catalog_and_parameters_are_as_in_postgresql_or_refused() {
    let (desk, postgres) = (with_table(), Server::shared().database(""));
    let kinds = "SELECT 1.5::DECIMAL(5, 2) a, INTERVAL 1 DAY b, [current_date] c, 1e0 d, now() e";
    desk.write("db/views/kinds.sql", kinds);
    let checks = [&postgres.url(), "catalog", "parameters"];
    Served::start(&desk, &[], &[]).passes("oracle.py", &checks).stops_quietly();
}

#[test]
fn without_a_password_only_the_same_user_gets_in() {
    let (desk, sql) = (with_table(), "SELECT count(*) FROM t");
    let user = |mut id: Command| id.arg("-u").output().unwrap().stdout;
    // Only root can act as a second user.
    let is_other = user(program("id")) != user(Command::new("id"));
    let served = Served::start(&desk, &[], &[]);
    assert_eq!(served.psql("", sql), "3\n");
    let other = printed(program("psql"), &served.url, sql);
    let expected = if is_other { "only the user who started it may connect" } else { "3\n" };
    assert!(other.contains(expected), "{other}");
    served.stops_quietly();

    let served = Served::start(&desk, &[("PLANWRIGHT_PASSWORD", "shared")], &[]);
    assert_eq!(printed(program("psql"), &format!("{}/db?password=shared", served.url), sql), "3\n");
}

#[test]
fn no_client_keeps_the_only_turn_from_the_others() {
    let (desk, one) = (with_table(), ["--concurrency", "1", "--spill-limit", "64MB"]);
    let checks = ["cancelling", "vanishing", "stalling", "idle_cursor"];
    Served::start(&desk, &[], &one).passes("crowd.py", &checks).stops_quietly();
}

#[test]
fn bad_messages_and_too_many_clients_are_refused() {
    let desk = with_table();
    let served = Served::start(&desk, &[], &["--max-connections", "2"]);
    served.passes("crowd.py", &["bad_messages", "suspending", "too_many"]).stops_quietly();
}

#[test]
fn a_password_is_needed_off_loopback_and_is_bound_to_tls() {
    let desk = with_table();
    let serve = |more: &[&str]| desk.run(&[&["serve", "--db", "db"], more].concat()).exits(2);
    serve(&["--listen", "0.0.0.0:0"]).says("needs a password");
    serve(&["--listen", "5432"]).says("HOST:PORT");
    serve(&["--tls-cert", "t.csv", "--tls-key", "t.csv"]).says("holds no certificate");
    desk.write("password", "\n");
    serve(&["--password-file", "password"]).says("is empty");

    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
                   -keyout key.pem -out cert.pem";
    let made = Command::new("openssl").args(request.split(' ')).current_dir(desk.path("")).output();
    assert!(made.unwrap().status.success());
    let tls = ["--tls-cert", "cert.pem", "--tls-key", "key.pem"];
    let served = Served::start(&desk, &[("PLANWRIGHT_PASSWORD", PASSWORD)], &tls);
    let ask = |options: &str| served.psql(options, "SELECT repeat('x', 1000000) FROM t");
    let password = format!("password={}", PASSWORD.replace(' ', "%20"));
    for options in
        ["sslmode=require&channel_binding=require", "channel_binding=disable", "sslmode=disable"]
    {
        assert_eq!(ask(&format!("{password}&{options}")).len(), 3_000_003, "{options}");
    }
    assert!(ask("password=wrong").contains("password authentication failed"));
    assert!(ask("").contains("no password supplied"));
    served.stops_quietly();
}

#[test]
fn a_locked_plan_is_used_until_what_it_rested_on_changes() {
    let (desk, sql) =
        (with_table(), "/*+ NestLoop(a b) */ SELECT count(*) FROM n a JOIN n b USING (n)");
    let query =
        |sql: &str, more: &[&str]| desk.run(&[&["query", "--db", "db", sql], more].concat());
    let add = |file, rows: u32| desk.add_parquet(file, &format!("FROM range({rows}) t(n)"));
    fs::create_dir(desk.path("db/n")).unwrap();
    add("db/n/1.parquet", 3000);
    desk.write("q.sql", sql);
    desk.tune("db", &["--memory", "1GB"]).has_statuses(&["tuned"]);

    let explain = |more: &[&str]| query(sql, &[&["--explain"], more].concat()).exits(0);
    let locked = |more: &[&str]| explain(&[&["--lock", "planwright.lock"], more].concat());
    let proven = locked(&["--spill", "elsewhere"]);
    assert!(proven.stderr.is_empty() && proven.stdout != explain(&[]).stdout);
    locked(&["--memory", "512MB"]).says("plan of q is not used: memory is 512MB, and was 1024MB");

    let served = Served::start(&desk, &[], &["--lock", "planwright.lock"]);
    let served_plan = || served.psql("", &format!("EXPLAIN {sql}"));
    assert_eq!(served_plan(), proven.stdout);
    add("db/n/2.parquet", 7000);
    let (default, grown) = (explain(&[]).stdout, "n has grown from about 3,000 to 10,000 rows");
    assert_eq!(locked(&[]).says(grown).stdout, default);
    wait_until("the server sees the growth", || served_plan().contains(grown));
    assert!(served_plan().ends_with(&default));
    desk.write("planwright.lock", "broken");
    let answer = served.psql("", "SELECT 7");
    assert!(answer.contains("the lock is not used") && answer.ends_with("\n7\n"), "{answer}");
    served.stops_quietly();
}
