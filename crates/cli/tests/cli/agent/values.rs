//! Which of the users' values a model or a client gets by default, and who can read the files.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use planwright_testbed::Server;
use serde_json::json;

use super::dialogue::{BINARY, Dialogue, McpClient};
use super::hash_join;
use super::mock::{Mock, calls, finishes};
use crate::support::{Desk, MISJUDGED, TABLES};

/// No value with `MARK` in it may be shown.
const USERS: &str = r#"
    CREATE TABLE u AS SELECT n AS id, 'town' || n % 3 AS town, 'MARK' || n % 3 AS email,
        'MARK' || n % 3 AS password, '{"api_key": "MARK"}'::jsonb AS prefs
        FROM generate_series(1, 300) n;
    CREATE INDEX ON u (md5(email || 'MARK'));
    CREATE VIEW logins AS SELECT id, password AS word FROM u;
    CREATE FUNCTION first_password() RETURNS text STABLE LANGUAGE sql AS 'SELECT min(password) FROM u';
    ANALYZE u;"#;
const LOGIN: &str = r#"-- name: login
    -- params: ["town1", "MARK1"]
    SELECT email FROM u /* MARK */ WHERE town = $1 AND password IN ($2, 'MARK2') AND prefs ? 'a';"#;

#[test]
fn a_client_gets_the_values_of_filtered_columns_and_no_others() {
    let db = Server::shared().database(USERS);
    let desk = Desk::with(&format!(
        "{LOGIN}
         -- name: renamed\nSELECT id FROM logins WHERE word = 'MARK1';
         -- name: cast\nSELECT id FROM u WHERE password = 'MARK1'::int::text;"
    ));
    let mut client = McpClient::start(&desk, "auto", &["q.sql", "--db", &db.url()]);
    let columns = json!({"relation": "u", "columns": ["town", "email", "password", "prefs"]});
    let told = [
        client.is_told("start_episode", json!({"name": "login"}), r#"Parameters: ["town1","?"]"#),
        client.is_told("get_column_stats", columns, r#""town0" 33.3%"#),
        client.is_told("inspect_relation", json!({"relation": "u"}), "md5"),
        client.is_told("get_plan", json!({}), "seq u"),
        client.is_told("start_episode", json!({"name": "renamed"}), "word = ?"),
    ];
    assert!(!json!(told).to_string().contains("MARK"), "{told:?}");
    for start in [
        json!({"name": "cast"}),
        json!({"sql": "SELECT password::int FROM u"}),
        json!({"sql": "SELECT id FROM u WHERE id = first_password()::int"}),
    ] {
        client.is_refused("start_episode", start, "the error is withheld");
    }
}

#[test]
fn the_tuned_sql_shows_no_secret_that_the_client_did_not_write() {
    let db = Server::shared().database(&format!("{TABLES} ALTER TABLE a ADD token text"));
    let sql = |value: &str| format!("{MISJUDGED} AND coalesce(a.token, '{value}') <> ''");
    let desk = Desk::with(&sql("MARK"));
    let mut client = McpClient::start(&desk, "auto", &["q.sql", "--db", &db.url()]);
    for (start, shown) in [(json!({"name": "q"}), "?"), (json!({"sql": sql("own")}), "'own'")] {
        client.is_told("start_episode", start, "Aliases: a, b");
        client.is_told("evaluate_candidate", hash_join(), "Took effect.");
        let proven = client.is_told("finish", json!({}), &format!("coalesce(a.token, {shown})"));
        assert!(!proven.to_string().contains("MARK"), "{proven}");
    }
}

#[test]
fn a_model_gets_no_more_than_a_client() {
    let (db, desk) = (Server::shared().database(USERS), Desk::with(LOGIN));
    let columns = r#"{"relation": "u", "columns": ["town", "email", "password"]}"#;
    let mock = Mock::playing(vec![calls(&[("get_column_stats", columns)]), finishes()]);
    mock.drive(&desk, "tune", &db.url(), &[]).end().exits(0);
    let sent = json!(mock.requests()).to_string();
    assert!(sent.contains("town0") && !sent.contains("MARK"), "{sent}");
}

#[test]
fn the_files_of_training_are_private_and_filter_on_no_secret() {
    let db = Server::shared().database(
        "CREATE TABLE towns AS SELECT n AS id, 'MARK' AS api_key FROM generate_series(1, 9) n;
         CREATE TABLE readers AS SELECT n AS id, n % 9 AS town_id, n % 3 AS kind, 'MARK' AS password
             FROM generate_series(1, 300) n;
         CREATE TABLE loans AS SELECT n AS id, n AS reader_id, n % 5 AS kind FROM generate_series(1, 300) n;
         ANALYZE",
    );
    let (desk, url) = (Desk::with(""), db.url());
    let mode = |file: &str| fs::metadata(desk.path(file)).unwrap().permissions().mode() & 0o777;
    let make_public = |file: &str| {
        desk.write(file, "");
        fs::set_permissions(desk.path(file), PermissionsExt::from_mode(0o644)).unwrap();
    };
    desk.run(&["generate", "--db", &url, "--out", "all", "--count", "8"]).exits(0);
    assert!(!desk.any_file_holds("MARK"));
    desk.run(&["split", "all", "--db", &url, "--out", "parts"]).exits(0);
    for folder in ["all", "parts/train", "parts/test"] {
        let name = fs::read_dir(desk.path(folder)).unwrap().next().unwrap().unwrap().file_name();
        let file = format!("{folder}/{}", name.display());
        assert_eq!(mode(&file), 0o600, "{file}");
        assert!(planwright_model::workload::split("", "", &desk.read(&file))[0].traffic.captured);
    }

    make_public("old.jsonl");
    for out in ["new.jsonl", "old.jsonl"] {
        desk.run(&["record", "all/q0001.sql", "--db", &url, "--out", out, "--budget", "1"])
            .exits(0);
        assert_eq!(mode(out), 0o600);
    }
    desk.write("log", "LOG:  statement: SELECT * FROM readers WHERE id = 7\n");
    for arguments in [
        &["transcripts", "new.jsonl"][..],
        &["rollouts", "all", "--db", &url],
        &["capture", "--log", "log", "--out", "captured", "--json"],
    ] {
        make_public("printed");
        let mut command = Command::new(BINARY);
        command.args(arguments).current_dir(desk.path(""));
        let ended = command.stdout(File::create(desk.path("printed")).unwrap()).output().unwrap();
        assert_eq!((ended.status.code(), mode("printed")), (Some(0), 0o600), "{arguments:?}");
    }
}

#[test]
fn rollouts_take_a_database_from_the_environment() {
    let (db, desk) = (Server::shared().database(TABLES), Desk::with("SELECT max(id) FROM a"));
    let arguments = ["rollouts", "q.sql", "--db-from-env", "THE_DB"];
    desk.run(&arguments).exits(2).says("not set");
    let setting = format!("THE_DB={}", db.url());
    let mut rollouts =
        Dialogue::start(&desk, "env", &[&[&setting, BINARY], &arguments[..]].concat());
    let started = rollouts.ask(json!({"op": "start", "names": ["q"], "rollouts": 1}));
    assert_eq!(started["groups"][0]["rollouts"], json!([1]), "{started}");
}
