//! Gives `data ->> $1` a key that the column's documents have.

use std::collections::HashMap;

use itertools::Itertools;
use planwright_base::lexer::{Kind, code_tokens};
use planwright_model::constant::Code;
use planwright_postgres_client::{Connection, Error};
use serde::Deserialize;

use super::READ;
use super::roles::{Form, Role};
use super::text::Text;
use crate::analysis::probes::picks;
use crate::analysis::{AnalysisError, in_catalog, select};
use crate::link::limited;
use crate::quote;

const DOCUMENTS: usize = 100;
const NUMBERS: [&str; 8] =
    ["int", "integer", "bigint", "numeric", "decimal", "float", "double", "real"];

#[derive(Deserialize)]
struct Table {
    name: String,
    /// The expressions that it has indexes on.
    indexed: Vec<String>,
}

/// Whether any key was found. `tables` are those that the statement reads.
pub fn fill(
    conn: &mut Connection,
    text: &mut Text,
    tables: &[String],
) -> Result<bool, AnalysisError> {
    let tokens = code_tokens(&text.captured).collect_vec();
    let code = Code(&tokens);
    // The column and the path so far, by the token of the last operator.
    let mut paths: HashMap<usize, (String, Vec<String>)> = HashMap::new();
    for slot in &mut text.slots {
        let Role::JsonKey(operator) = slot.guess.role else { continue };
        let is_operand = |at: &usize| code.is_name(*at) || code.kind(*at) == Some(Kind::Parameter);
        let Some(operand) = (0..operator).rfind(is_operand) else { continue };
        let start = tokens[operand].name().map(|column| (column, Vec::new()));
        let Some((column, mut path)) =
            start.or_else(|| paths.get(&operand.checked_sub(1)?).cloned())
        else {
            continue;
        };
        let mut after =
            (operator + 2..tokens.len()).filter(|&at| !code.is_any(at, &[")", ":", "as"]));
        let kind = match after.next() {
            Some(at) if code.is_any(at, &["->", "->>"]) => "object",
            Some(at) if code.is_any(at, &NUMBERS) => "number",
            Some(at) if code.is_any(at, &["bool", "boolean"]) => "boolean",
            _ => "string",
        };
        let Some(key) = in_catalog(conn, |conn| usual_key(conn, tables, &column, &path, kind))?
        else {
            continue;
        };
        let is_path = code.text(operator).starts_with('#');
        let written = if is_path { picks::array(std::slice::from_ref(&key)) } else { key.clone() };
        slot.form = Form::Literal(quote::literal(&written));
        path.push(key);
        paths.insert(operator, (column, path));
    }
    Ok(!paths.is_empty())
}

/// One that an index is on, or else the most common whose values are of this kind.
fn usual_key(
    conn: &mut Connection,
    tables: &[String],
    column: &str,
    path: &[String],
    kind: &str,
) -> Result<Option<String>, AnalysisError> {
    let parameters = [picks::array(tables), column.to_owned()];
    let tables: Vec<Table> = select(conn, include_str!("json_keys.sql"), &parameters)?;
    let Some(Table { name, indexed }) = tables.first() else { return Ok(None) };
    let sql = format!(
        "SELECT key FROM (SELECT {0}::jsonb #> $1 AS part FROM {name} WHERE {0} IS NOT NULL
                          LIMIT {DOCUMENTS}) documents,
              jsonb_each(CASE WHEN jsonb_typeof(part) = 'object' THEN part END)
         GROUP BY key
         ORDER BY count(*) FILTER (WHERE jsonb_typeof(value) = $2) DESC, count(*) DESC, key",
        quote::name(column)
    );
    let values = [Some(picks::array(path)), Some(kind.to_owned())];
    let keys = match limited(conn, &[], READ.time, |db| db.query(&sql, &values)) {
        Err(Error::Server(_)) => None,
        read => read?,
    };
    let keys = keys.into_iter().flatten().flatten().flatten();
    let is_indexed = |key: &String| indexed.iter().any(|it| it.contains(&quote::literal(key)));
    Ok(keys.min_by_key(|key| kind != "string" || !is_indexed(key)))
}
