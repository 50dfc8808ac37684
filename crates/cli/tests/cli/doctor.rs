//! `planwright doctor`

use std::fs;

use planwright_testbed::{Server, program, psql, wait_until};
use serde_json::Value;

use crate::servers::Pooler;
use crate::support::{Desk, MISJUDGED, TABLES};

/// A role whose name needs its quotes, as SQL and in a URL.
const ODD: (&str, &str) = (r#""O'dd ""x""; --""#, "O%27dd%20%22x%22%3B%20--");

struct Checks(Vec<Value>);

#[track_caller]
fn doctor(db: &str, more: &[&str], exit: i32) -> Checks {
    let ended = Desk::with("").run(&[&["doctor", "--json", "--db", db], more].concat());
    let document = ended.exits(exit).json();
    assert_eq!(document["can_tune"], exit == 0);
    Checks(document["checks"].as_array().unwrap().clone())
}

impl Checks {
    /// Other sessions come and go.
    fn amiss(&self) -> Vec<&str> {
        let amiss = self.0.iter().filter(|it| it["status"] != "ok" && it["code"] != "load");
        amiss.map(|it| it["code"].as_str().unwrap()).collect()
    }

    #[track_caller]
    fn says(&self, code: &str, text: &str) -> &Checks {
        let is_it = |it: &Value| it["code"] == code && it.to_string().contains(text);
        assert!(self.0.iter().any(is_it), "no {code} with {text:?} in {:#?}", self.0);
        self
    }

    fn advice(&self) -> String {
        let statements = self.0.iter().flat_map(|it| it["sql"].as_array().unwrap());
        statements.map(|sql| format!("{}\n", sql.as_str().unwrap())).collect()
    }
}

fn restart(server: &Server) {
    let mut pg_ctl = program("pg_ctl");
    pg_ctl.args(["-ws", "restart", "-D"]).arg(server.folder.join("data"));
    assert!(pg_ctl.arg("-l").arg(server.folder.join("log")).status().unwrap().success());
}

#[test]
fn following_the_advice_takes_a_plain_role_from_nothing_to_a_deployed_plan() {
    let server =
        Server::start(&["session_preload_libraries=", "shared_preload_libraries=auto_explain"]);
    let db = server.database(&format!(
        r#"CREATE ROLE {} LOGIN PASSWORD 'pw';
           CREATE SCHEMA "S; 1"; CREATE TABLE "S; 1"."T""1" AS SELECT 1 AS n; {TABLES}"#,
        ODD.0
    ));
    let url = db.url_as(ODD.1, "pw");
    let first = doctor(&url, &[], 1);
    let expected = "tables statistics pg_hint_plan temp_file_limit log_noise pg_stat_statements \
                    pg_read_all_stats logging hint_table hint_table_readers hint_table_rights";
    assert_eq!(first.amiss().join(" "), expected);
    first.says("tables", "blocks").says("pg_hint_plan", "may not LOAD");
    // It cannot see the list of libraries, so it must not overwrite it.
    assert!(!first.advice().contains("shared_preload_libraries"));

    let listed = Desk::with("").run(&["doctor", "--db", &url]).exits(1).stdout;
    assert!(first.advice().lines().all(|sql| listed.contains(sql)), "{listed}");
    assert!(listed.contains("BLOCKS") && listed.contains("cost: nothing can be tuned"));

    let of_superuser = doctor(&db.url(), &[], 0);
    of_superuser.says("pg_hint_plan", "planwright loads it");
    db.sql(&of_superuser.advice());
    restart(&server);
    assert_eq!(db.sql("SHOW shared_preload_libraries"), "auto_explain, pg_stat_statements");

    db.sql(&doctor(&url, &[], 1).advice());
    assert_eq!(doctor(&url, &[], 0).amiss(), [""; 0]);

    let desk = Desk::with(MISJUDGED);
    desk.tune(&url, &[]).exits(0).has_statuses(&["tuned"]);
    let apply = ["export", "--as", "hint-table", "--apply", "--allow-single-sample", "--db", &url];
    desk.run(&apply).exits(0);
    psql(&url, "SELECT count(*) FROM a");
    desk.run(&["capture", "--db", &url, "--out", "captured"]).exits(0);
}

#[test]
fn each_harmful_setting_is_found_and_its_advice_mends_it() {
    let server = Server::start(&[
        "shared_preload_libraries=pg_stat_statements,auto_explain",
        "log_min_duration_statement=1s",
        "pg_stat_statements.track=none",
        "compute_query_id=off",
        "pg_hint_plan.enable_hint=off",
        "transaction_timeout=50s",
        "jit_above_cost=9000",
        "auto_explain.log_min_duration=1s",
        "auto_explain.log_analyze=on",
        "log_error_verbosity=terse",
        "log_parameter_max_length=0",
    ]);
    let db = server.database(&format!(
        "{TABLES} CREATE EXTENSION pg_hint_plan; CREATE EXTENSION pg_stat_statements VERSION '1.8'"
    ));
    let state = "SELECT pg_snapshot_xmax(pg_current_snapshot())";
    let before = db.sql(state);
    let first = doctor(&db.url(), &[], 0);
    assert_eq!(db.sql(state), before, "a transaction wrote");
    let expected = "pg_hint_plan timeouts jit overhead pg_stat_statements log_form hint_table \
                    hint_table_readers";
    assert_eq!(first.amiss().join(" "), expected);
    first.says("pg_stat_statements", "older").says("hint_table", "compute_query_id");
    db.sql(&first.advice());
    wait_until("the settings are read again", || db.sql("SHOW log_error_verbosity") == "default");

    let second = doctor(&db.url(), &[], 0);
    assert_eq!(second.amiss(), ["pg_stat_statements"]);
    db.sql(&second.says("pg_stat_statements", "track is none").advice());
    assert_eq!(doctor(&db.url(), &[], 0).amiss(), [""; 0]);

    let pooler = Pooler::start(&server, &db.name);
    assert_eq!(doctor(&pooler.url, &[], 0).amiss(), ["pooler"]);
}

#[test]
fn it_examines_the_role_that_it_is_given() {
    let db = Server::shared().database(&format!(
        "{TABLES} CREATE ROLE patient; GRANT SELECT ON a TO patient; CREATE EXTENSION pg_hint_plan;
         REVOKE SELECT ON hint_plan.hints FROM PUBLIC; ALTER TABLE a ENABLE ROW LEVEL SECURITY"
    ));
    doctor(&db.url(), &[], 0).says("row_security", "public.a");
    let patient = doctor(&db.url(), &["--role", "patient"], 0);
    patient.says("tables", "patient may not read public.b").says("hint_table", "may not read");
    assert!(!patient.amiss().iter().any(|it| ["row_security", "statistics"].contains(it)));
    assert!(!patient.advice().contains("ALL TABLES"));
}

#[test]
fn it_sees_what_its_own_session_does_not_show() {
    let server = Server::start(&["session_preload_libraries="]);
    let db = server.database(
        "CREATE EXTENSION pg_hint_plan; CREATE ROLE app;
         ALTER ROLE CURRENT_USER SET session_preload_libraries = pg_hint_plan;
         ALTER ROLE app SET pg_hint_plan.enable_hint_table = on;
         CREATE TABLE whole (n int) PARTITION BY LIST (n); CREATE TABLE part PARTITION OF whole DEFAULT;
         INSERT INTO whole VALUES (1); ANALYZE part; GRANT SELECT ON whole TO app",
    );
    db.sql("ALTER SYSTEM SET shared_preload_libraries = auto_explain");
    let checks = doctor(&db.url(), &[], 0);
    checks.says("statistics", "public.whole").says("pg_stat_statements", "is not preloaded");
    assert!(!checks.advice().contains("shared_preload_libraries"));

    let as_app = || doctor(&db.url(), &["--role", "app"], 0);
    assert!(as_app().amiss().contains(&"hint_table_readers"));
    db.sql("ALTER ROLE app SET session_preload_libraries = pg_hint_plan");
    assert!(!as_app().amiss().contains(&"hint_table_readers"));
}

#[test]
fn a_server_without_pg_hint_plan_can_tune_and_is_told_its_package() {
    let server = Server::start_older();
    let checks = doctor(&server.database("").url(), &[], 0);
    checks.says("pg_hint_plan", "postgresql-15-pg-hint-plan").says("tables", "has no tables");
    checks.says("steering", "settings alone").says("deploying", "neither a hint table nor a stash");
}

#[test]
fn a_standby_is_told_how_to_keep_its_queries() {
    let server = Server::start(&[]);
    let db = server.database(&format!("{TABLES} CREATE EXTENSION pg_hint_plan"));
    fs::write(server.folder.join("data/standby.signal"), "").unwrap();
    restart(&server);
    let checks = doctor(&db.url(), &[], 0);
    checks.says("standby", "may cancel").says("hint_table_rights", "name its primary");
    let for_standby = checks.0.into_iter().filter(|it| it["code"] == "standby");
    db.sql(&Checks(for_standby.collect()).advice());
    wait_until("the advice holds", || !doctor(&db.url(), &[], 0).amiss().contains(&"standby"));
}

#[test]
fn a_refused_login_is_status_3_and_shows_no_password() {
    let url = Server::shared().database("").url_as("postgres", "hunter2");
    let ended = Desk::with("").run(&["doctor", "--json", "--db", &url]).exits(3).says("password");
    assert_eq!(ended.json()["checks"], serde_json::json!([]));
    assert!(!format!("{}{}", ended.stdout, ended.stderr).contains("hunter2"));
}

#[test]
fn a_word_that_names_no_database_may_be_a_mistyped_folder() {
    let server = Server::shared();
    let (socket, port) = (server.folder.to_str().unwrap(), server.port.to_string());
    let variables = [("PGHOST", socket), ("PGPORT", &port), ("PGUSER", "postgres")];
    let ended = Desk::with("").start_with(&variables, &["doctor", "--db", "chian"]).end();
    let said = ended.exits(3).says("chian").stderr;
    assert_eq!(said.contains("meant as a folder"), cfg!(feature = "engine"));
}

#[cfg(feature = "engine")]
#[test]
fn a_folder_s_tables_views_and_spill_are_tried() {
    let desk = Desk::with("");
    fs::create_dir_all(desk.path("db/views")).unwrap();
    let path = |name| desk.path(name).to_str().unwrap().to_owned();
    let db = path("db");
    doctor(&db, &[], 0).says("tables", "has no tables");
    desk.write("db/cut.parquet", "PAR1");
    doctor(&db, &[], 1).says("tables", "cut does not open");

    desk.add_parquet("db/a \"b.parquet", "SELECT 1 AS n");
    desk.write("db/views/lost.sql", "SELECT n FROM nowhere");
    let checks = doctor(&db, &["--spill", &path("q.sql/spill")], 0);
    assert_eq!(checks.amiss(), ["tables", "tables", "spill"]);
    checks.says("tables", "1 of 3").says("tables", "lost does not open");

    fs::remove_file(desk.path("db/cut.parquet")).unwrap();
    fs::remove_file(desk.path("db/views/lost.sql")).unwrap();
    assert_eq!(doctor(&db, &["--spill", &path("new/spill")], 0).amiss(), [""; 0]);
    assert!(!desk.path("new").exists());
}
