//! Statements on which stock DataFusion differs from DuckDB, with DuckDB's answers.

use planwright_crosscheck::{LocalWorkers, ask};
use planwright_engine::{Engine, ErrorKind, Options, Query};
use serde_json::{Value, json};

#[test]
fn every_recorded_answer_is_given() {
    assert_answers(|sql| Query::new(sql));
}

#[test]
fn every_recorded_answer_is_given_on_two_workers() {
    let empty = tempfile::tempdir().unwrap();
    let workers = LocalWorkers::start(2, empty.path(), &Options::default()).unwrap();
    assert_answers(|sql| workers.query(sql));
}

fn assert_answers(query: impl Fn(&str) -> Query) {
    let folder = tempfile::tempdir().unwrap();
    let engine = Engine::open(&folder, Options::default()).unwrap();
    let wrong = include_str!("../../cases/answers.jsonl").lines().filter_map(|line| {
        let case: Value = serde_json::from_str(line).unwrap();
        let ours = match ask(&engine, query(case["sql"].as_str().unwrap())) {
            Ok(answer) => json!(answer.rows),
            Err(error) if matches!(error.kind(), ErrorKind::Value | ErrorKind::Invalid) => {
                json!("error")
            }
            Err(error) => json!(error.to_string()),
        };
        (ours != case["expect"]).then(|| format!("{}: {ours}", case["id"]))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}
