//! An answer as text, and how the engine's compares with DuckDB's.

use std::time::Duration;

use arrow::array::{Array, AsArray};
use itertools::Itertools;
use planwright_base::lexer::code_tokens;
use planwright_engine::{Engine, Error, ErrorKind, Query};
use serde::Deserialize;

use crate::Failure;

pub(crate) const TIME_LIMIT: Duration = Duration::from_secs(120);

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Answer {
    pub names: Vec<String>,
    pub types: Vec<String>,
    pub rows: Vec<Vec<Option<String>>>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    Same,
    /// With DuckDB's reason.
    BothFail(Failure),
    /// DuckDB answers, and the engine says why it does not.
    Refused(Error),
    /// The engine has a bug: another answer, an answer where DuckDB fails, or an internal error.
    Different(String),
    /// DuckDB broke down, so nothing was compared.
    Unjudged(String),
}

/// How a statement is marked. Only the verdict that a mark names passes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Expected {
    Answer,
    Refusal,
    Error,
    /// It is well formed, and was drawn to strain types and values, which may make both fail.
    AnswerOrError,
}

impl Expected {
    pub fn is_met_by(self, verdict: &Verdict) -> bool {
        matches!(
            (self, verdict),
            (Expected::Answer | Expected::AnswerOrError, Verdict::Same)
                | (Expected::Refusal, Verdict::Refused(_))
                | (Expected::Error, Verdict::BothFail(_))
                | (Expected::AnswerOrError, Verdict::BothFail(Failure::Rejected(_)))
        )
    }
}

/// Whether the engine finds fault with the statement, and did not itself break down.
pub fn is_rejection(error: &Error) -> bool {
    use ErrorKind::{Forbidden, Invalid, Unsupported, Value};
    matches!(error.kind(), Invalid | Value | Unsupported | Forbidden)
}

pub fn ask(engine: &Engine, query: impl Into<Query>) -> Result<Answer, Error> {
    let result = engine.query(query.into().as_text().timeout(TIME_LIMIT))?;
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

/// Names, types and values must match byte for byte, and so must the order if the statement asks for one.
pub fn judge(sql: &str, ours: Result<Answer, Error>, theirs: Result<Answer, Failure>) -> Verdict {
    match (ours, theirs) {
        (Err(error), _) if !is_rejection(&error) => Verdict::Different(error.to_string()),
        (_, Err(Failure::Broke(why))) => Verdict::Unjudged(why),
        (Err(_), Err(failure)) => Verdict::BothFail(failure),
        (Err(error), Ok(_)) => Verdict::Refused(error),
        (Ok(ours), Err(Failure::Malformed(error) | Failure::Rejected(error))) => {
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
    if let Some((ours, theirs)) = ours.names.iter().zip(&theirs.names).find(|it| it.0 != it.1) {
        return Some(format!("we name a column {ours:?}, and DuckDB {theirs:?}"));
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

/// Whether `ORDER BY` stands outside all brackets, but for those around the whole statement.
fn is_ordered(sql: &str) -> bool {
    let mut depth = 0;
    let words = code_tokens(sql).filter_map(|token| {
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        (!matches!(token.text, "(" | ")" | ";")).then_some((depth, token.text))
    });
    let outermost = words.min_set_by_key(|word| word.0);
    outermost.iter().any(|word| word.1.eq_ignore_ascii_case("order"))
}
