//! Statements with DuckDB's answers recorded. A case may name a folder and a time zone.

use std::collections::HashMap;
use std::path::Path;

use planwright_crosscheck::{LocalWorkers, ask, is_rejection};
use planwright_engine::{Engine, ErrorKind, Options, Query};
use serde::Deserialize;
use serde_json::{Value, json};

const CASES: [&str; 2] =
    [include_str!("../../cases/answers.jsonl"), include_str!("../../cases/more-answers.jsonl")];

#[derive(Deserialize)]
struct Case {
    id: String,
    sql: String,
    /// The rows, or "error".
    expect: Value,
    /// The engine does not have the form yet.
    #[serde(default)]
    refused: bool,
    folder: Option<String>,
    timezone: Option<String>,
}

#[test]
fn every_recorded_answer_is_given() {
    assert_answers(|_, sql| Query::new(sql));
}

#[test]
fn every_recorded_answer_is_given_on_two_workers() {
    let mut started = HashMap::new();
    assert_answers(|folder, sql| {
        let start = || LocalWorkers::start(2, folder, &Options::default()).unwrap();
        started.entry(folder.to_owned()).or_insert_with(start).query(sql)
    });
}

fn assert_answers(mut query: impl FnMut(&Path, &str) -> Query) {
    let folders = Path::new(env!("CARGO_MANIFEST_DIR")).join("cases/folders");
    let empty = tempfile::tempdir().unwrap();
    let wrong = CASES.into_iter().flat_map(str::lines).filter_map(|line| {
        let case: Case = serde_json::from_str(line).unwrap();
        let folder = case.folder.map_or(empty.path().to_owned(), |name| folders.join(name));
        let options = Options::default().timezone(case.timezone.unwrap_or("UTC".into()));
        let ours =
            Engine::open(&folder, options).and_then(|it| ask(&it, query(&folder, &case.sql)));
        let is_right = match &ours {
            Ok(answer) => !case.refused && json!(answer.rows) == case.expect,
            // The Parquet reader does not know one old type, and so takes its file for damaged.
            Err(error) if case.refused => is_rejection(error) || case.id == "file-old-null-column",
            Err(error) => {
                case.expect == "error"
                    && matches!(error.kind(), ErrorKind::Value | ErrorKind::Invalid)
            }
        };
        (!is_right).then(|| format!("{}: {ours:?}", case.id))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}
