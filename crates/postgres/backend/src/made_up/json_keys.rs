//! Gives `data ->> $1` a key that the column's documents have.

use std::collections::HashMap;

use itertools::Itertools;
use planwright_base::lexer::{Kind, code_tokens};
use planwright_model::backend::TableFacts;
use planwright_model::constant::Code;
use planwright_postgres_client::{Connection, Error};

use super::READ;
use super::roles::{Form, Role};
use super::text::Text;
use crate::analysis::probes::picks;
use crate::analysis::{AnalysisError, Only, in_catalog, select};
use crate::link::limited;
use crate::quote;

const DOCUMENTS: usize = 100;
const NUMBERS: [&str; 8] =
    ["int", "integer", "bigint", "numeric", "decimal", "float", "double", "real"];

/// `tables` are those that the statement reads.
pub fn fill(
    conn: &mut Connection,
    text: &mut Text,
    tables: &[TableFacts],
) -> Result<(), AnalysisError> {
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
        let Some(key) = usual_key(conn, tables, &column, &path, kind)? else {
            continue;
        };
        let is_path = code.text(operator).starts_with('#');
        let written = if is_path { picks::array(std::slice::from_ref(&key)) } else { key.clone() };
        slot.form = Form::Literal(quote::literal(&written));
        path.push(key);
        paths.insert(operator, (column, path));
    }
    Ok(())
}

/// One that an index is on, or else the most common whose values are of this kind.
fn usual_key(
    conn: &mut Connection,
    tables: &[TableFacts],
    column: &str,
    path: &[String],
    kind: &str,
) -> Result<Option<String>, AnalysisError> {
    let names = picks::array(&tables.iter().map(|it| it.name.clone()).collect_vec());
    let having = |conn: &mut Connection| {
        select::<Only<String>>(conn, include_str!("json_keys.sql"), &[names, column.to_owned()])
    };
    let having = in_catalog(conn, having)?;
    let Some(Only { value: name }) = having.first() else { return Ok(None) };
    let sql = format!(
        "SELECT key
         FROM (SELECT {0}::pg_catalog.jsonb OPERATOR(pg_catalog.#>) $1 AS part FROM {name}
               WHERE {0} IS NOT NULL LIMIT {DOCUMENTS}) documents,
              pg_catalog.jsonb_each(CASE pg_catalog.jsonb_typeof(part) WHEN 'object' THEN part END)
         GROUP BY key
         ORDER BY pg_catalog.count(*) FILTER (WHERE pg_catalog.jsonb_typeof(value) = $2) DESC,
                  pg_catalog.count(*) DESC, key",
        quote::name(column)
    );
    let values = [Some(picks::array(path)), Some(kind.to_owned())];
    let keys = match limited(conn, &[], READ.time, |db| db.query(&sql, &values)) {
        Err(Error::Server(_)) => None,
        read => read?,
    };
    let keys = keys.into_iter().flatten().flatten().flatten();
    let indexes = tables.iter().flat_map(|it| &it.indexes);
    let is_indexed = |key: &String| indexes.clone().any(|it| it.contains(&quote::literal(key)));
    Ok(keys.min_by_key(|key| kind != "string" || !is_indexed(key)))
}
