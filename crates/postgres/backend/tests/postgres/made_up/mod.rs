//! Values for statements as `pg_stat_statements` really keeps them.

use std::time::Duration;

use itertools::Itertools;
use planwright_capture::{Filter, Folder, read_statistics};
use planwright_model::backend::{Backend, BackendError};
use planwright_model::hint_table::Extent;
use planwright_model::statement::Statement;
use planwright_model::traffic::Values;
use planwright_model::workload::split;
use planwright_postgres::{Config, Postgres};
use planwright_postgres_client::{Connection, Target};
use planwright_testbed::{Database, Server};

use crate::connect;

const SCHEMA: &str = include_str!("schema.sql");
const TIME: Duration = Duration::from_secs(30);

fn open(url: &str) -> Connection {
    Connection::open(&Target::parse(url).unwrap(), Default::default()).unwrap()
}

fn captured(url: &str) -> Vec<Statement> {
    let mut capture = read_statistics(&mut open(url), &Filter::default(), 500).unwrap();
    let home = tempfile::tempdir().unwrap();
    let files = Folder::open(home.path()).unwrap().write(&mut capture).unwrap().into_iter();
    let texts = files.map(|it| std::fs::read_to_string(it.file).unwrap());
    let statements = texts.flat_map(|text| split("q.sql", "q", &text));
    statements.filter(|it| it.traffic.values == Values::Missing).collect_vec()
}

fn start(version: u32) -> Option<Server> {
    Server::of(version, &["shared_preload_libraries=pg_stat_statements"])
}

/// As the server recorded them, after `script` has run.
fn recorded(db: &Database, script: &str) -> Vec<Statement> {
    db.sql(&format!("SELECT pg_stat_statements_reset(); {script}"));
    captured(&db.url())
}

fn check_cases(version: u32) {
    let Some(server) = start(version) else { return };
    let (db, cases) = (server.database(SCHEMA), include_str!("cases.sql"));
    let (statements, mut backend, mut client) =
        (recorded(&db, cases), connect(&db), open(&db.url()));
    // A statement lacks nothing if GROUP BY, whose literals the server keeps, has all its constants.
    assert!(statements.len() + 3 >= cases.lines().count(), "{}", statements.len());
    let mut failures = Vec::new();
    for statement in &statements {
        let made = backend.make_up_values(statement, TIME).map_err(|it| it.to_string());
        let rows = made.and_then(|made| {
            assert_eq!((made.traffic.values, &made.defect), (Values::MadeUp, &None));
            client.query(&made.sql, &made.samples[0]).map_err(|it| it.to_string())
        });
        if !rows.as_ref().is_ok_and(|rows| !rows.is_empty()) {
            failures.push(format!("{}: {rows:?}", statement.sql));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn each_statement_gets_values_that_find_rows_on_15() {
    check_cases(15);
}

#[test]
fn each_statement_gets_values_that_find_rows_on_17() {
    check_cases(17);
}

#[test]
fn each_statement_gets_values_that_find_rows_on_18() {
    check_cases(18);
}

#[test]
fn each_statement_gets_values_that_find_rows_on_19() {
    check_cases(19);
}

#[test]
fn the_values_resemble_the_recorded_calls_and_are_the_same_each_time() {
    let server = start(18).unwrap();
    let db = server.database(SCHEMA);
    let made = |sql: &str| {
        let statement = recorded(&db, sql).remove(0);
        let [once, again] =
            [(); 2].map(|()| connect(&db).make_up_values(&statement, TIME).unwrap());
        assert_eq!(once, again);
        once.samples[0].iter().flatten().cloned().collect_vec()
    };
    let by_email = "SELECT p.id FROM posts p JOIN authors a ON a.id = p.author_id WHERE a.email =";
    assert_eq!(made(&format!("{by_email} 'a7@example.com'")), ["a7@example.com"]);
    assert_ne!(made(&format!("{by_email} 'a9@example.com'")), ["a7@example.com"]);
    assert_eq!(made("SELECT id FROM posts WHERE status = 'draft' LIMIT 500"), ["draft", "120"]);
    // The server keeps one item of this list.
    let ids = made(&format!("SELECT title FROM posts WHERE id IN ({})", (1..=30).join(", ")));
    assert_eq!(ids.iter().unique().count(), 30);
}

#[test]
fn a_row_of_the_hint_table_is_keyed_on_the_applications_query_id() {
    let server = start(17).unwrap();
    let db = server.database(SCHEMA);
    let mut backend = connect(&db);
    for sql in [
        "SELECT 1 AS a, EXTRACT(DAY FROM created_at) FROM posts WHERE created_at > now() - interval '9 days' LIMIT 1",
        "SELECT CASE WHEN status = 'live' THEN 'on' ELSE 'off' END, id + 1 FROM posts WHERE score > 99",
        "SELECT count(1), sum(id / 100.0) FROM posts WHERE author_id = ANY (ARRAY[1, 2])",
    ] {
        let made = backend.make_up_values(&recorded(&db, sql)[0], TIME).unwrap();
        let slots = backend.hint_table().unwrap().slots(&made, "", Extent::EveryBinding).unwrap();
        assert!(slots.iter().any(|it| it.query_id == made.traffic.query_ids[0].0), "{}", made.sql);
    }
}

#[test]
fn values_come_only_from_the_rows_that_the_role_may_see() {
    let server = start(17).unwrap();
    let db = server.database(&format!(
        "{SCHEMA} CREATE ROLE app; GRANT SELECT ON authors, live_posts TO app;
         ALTER TABLE authors ENABLE ROW LEVEL SECURITY;
         CREATE POLICY own ON authors USING (country = current_setting('app.country', true))"
    ));
    let made = |sql: &str, country: &str| {
        let settings = vec![("app.country".to_owned(), country.to_owned())];
        let config = Config { role: Some("app".into()), settings, ..Config::default() };
        let (target, connection) = (Target::parse(&db.url()).unwrap(), open(&db.url()));
        let mut backend = Postgres::new(connection, target, config, Default::default()).unwrap();
        let made = backend.make_up_values(&recorded(&db, sql)[0], TIME);
        made.map(|it| it.samples.concat().into_iter().flatten().unique().join(" "))
    };
    let own = "SELECT id FROM authors WHERE city = 'city1' AND country = 'land1'";
    assert_eq!(made(own, "land3").unwrap(), "city3 land3");
    let error = made(own, "nowhere").unwrap_err().to_string();
    assert!(error.contains("for $2: the role app sees no rows in public.authors"), "{error}");
    let through_view = made("SELECT id FROM live_posts WHERE title = 'About gardens 1'", "");
    assert!(through_view.unwrap().starts_with("About gardens"));
}

#[test]
fn a_statement_that_is_refused_or_has_an_unknown_type_is_not_run() {
    let server = start(17).unwrap();
    let db = server.database(&format!("{SCHEMA} CREATE SEQUENCE tickets"));
    let error = |sql: &str| connect(&db).make_up_values(&recorded(&db, sql)[0], TIME).unwrap_err();
    let refused = error("SELECT nextval('tickets') FROM authors WHERE id = 1");
    assert!(matches!(refused, BackendError::Refused(_)), "{refused}");
    assert_eq!(db.sql("SELECT last_value FROM tickets"), "1");
    let unknown = error("SELECT 1, area('<(0,0),1>'::circle) FROM authors").to_string();
    assert!(unknown.contains("for $2: it is compared with no column, and has the type circle"));
}
