//! An answer as text, and how the engine's compares with DuckDB's.

use std::time::Duration;

use arrow::array::{Array, AsArray};
use itertools::Itertools;
use planwright_engine::{Engine, Error, ErrorKind, Query};
use planwright_plan::lexer::code_tokens;
use serde::Deserialize;

pub(crate) const ORACLE_BROKE: &str = "DuckDB crashed";
const LONGEST: Duration = Duration::from_secs(120);

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Answer {
    pub names: Vec<String>,
    pub types: Vec<String>,
    pub rows: Vec<Vec<Option<String>>>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    Same,
    BothFail,
    /// DuckDB answers, and the engine says why it does not.
    Refused(Error),
    /// The engine has a bug: another answer, an answer where DuckDB fails, or an internal error.
    Different(String),
}

pub fn ask(engine: &Engine, query: impl Into<Query>) -> Result<Answer, Error> {
    let result = engine.query(query.into().as_text().timeout(LONGEST))?;
    let names = result.schema().fields().iter().map(|field| field.name().clone()).collect();
    let (types, mut rows) = (result.type_names(), Vec::new());
    for batch in result {
        let batch = batch?;
        let columns = || batch.columns().iter().map(|column| column.as_string::<i32>());
        let row =
            |at| columns().map(|it| it.is_valid(at).then(|| it.value(at).to_owned())).collect();
        rows.extend((0..batch.num_rows()).map(row));
    }
    Ok(Answer { names, types, rows })
}

/// Types and values must match byte for byte, and so must the order if the statement asks for one.
pub fn judge(sql: &str, ours: Result<Answer, Error>, theirs: Result<Answer, String>) -> Verdict {
    match (ours, theirs) {
        (Err(error), _) if matches!(error.kind(), ErrorKind::Internal | ErrorKind::Cancelled) => {
            Verdict::Different(error.to_string())
        }
        (Err(_), Err(_)) => Verdict::BothFail,
        (Err(error), Ok(_)) => Verdict::Refused(error),
        (Ok(_), Err(error)) if error == ORACLE_BROKE => Verdict::BothFail,
        (Ok(ours), Err(error)) => {
            let error = error.lines().next().unwrap_or_default().to_owned();
            Verdict::Different(format!(
                "DuckDB fails ({error}), and we give {:?}",
                ours.rows.first()
            ))
        }
        (Ok(ours), Ok(theirs)) => {
            difference(sql, ours, theirs).map_or(Verdict::Same, Verdict::Different)
        }
    }
}

fn difference(sql: &str, mut ours: Answer, mut theirs: Answer) -> Option<String> {
    // DuckDB's own bare NULL shows under either name.
    let plain =
        |types: &[String]| types.iter().map(|it| it.replace("\"NULL\"", "INTEGER")).collect_vec();
    if plain(&ours.types) != plain(&theirs.types) {
        return Some(format!("our types are {:?}, and DuckDB's {:?}", ours.types, theirs.types));
    }
    if !is_ordered(sql) {
        ours.rows.sort();
        theirs.rows.sort();
    }
    let counts = format!("of {} rows against {}", ours.rows.len(), theirs.rows.len());
    let mut pairs =
        ours.rows.into_iter().zip_longest(theirs.rows).map(|pair| pair.left_and_right());
    let (at, (ours, theirs)) = pairs.find_position(|(ours, theirs)| ours != theirs)?;
    let show = |row: Option<Vec<Option<String>>>| {
        row.map_or("nothing".into(), |row| {
            row.into_iter().map(|it| it.unwrap_or("NULL".into())).join(" | ")
        })
    };
    Some(format!(
        "at row {} {counts}\n    ours:   {}\n    DuckDB: {}",
        at + 1,
        show(ours),
        show(theirs)
    ))
}

fn is_ordered(sql: &str) -> bool {
    let mut depth = 0;
    code_tokens(sql).any(|token| {
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        depth == 0 && token.text.eq_ignore_ascii_case("order")
    })
}
