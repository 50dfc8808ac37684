//! Answers statements about `pg_catalog` and `information_schema` with the engine.
//!
//! A statement is parsed in PostgreSQL's dialect and translated to the engine's. Its tables and
//! functions expand to the views and macros in `sql/`, which read the in-memory tables of
//! `sources`. The result is an ordinary query.

mod definitions;
mod dialect;
mod expr;
mod names;
mod pattern;
mod query;
mod sources;

use std::fmt::Display;

use planwright_base::lexer::code_tokens;
use planwright_types::Expr;

use self::query::{Output, Translator};
use self::sources::{Class, Sources};
use super::error::{PgError, Result};
use super::session::Session;
pub use names::{restore_error, restore_name, restore_schema};
pub use sources::Oids;

const PG_CATALOG: &str = "pg_catalog";
const SCHEMAS: [&str; 2] = [PG_CATALOG, "information_schema"];
/// Functions that are called without brackets.
const NILADIC: [&str; 4] = ["current_catalog", "current_schema", "current_user", "session_user"];

const SIMPLIFY: &str = "select plain columns from the catalog, and compute the rest in the client";

/// A statement in the engine's dialect.
pub struct Translation {
    pub sql: String,
    pub parameters: Vec<Expr>,
}

/// Whether the statement seems to use the catalog's tables or functions.
pub fn is_mentioned(sql: &str) -> bool {
    let mut tokens = code_tokens(sql).peekable();
    let mut before = String::new();
    while let Some(token) = tokens.next() {
        let name = token.name().unwrap_or_default();
        let is_mention = match tokens.peek().map_or("", |next| next.text) {
            "." => SCHEMAS.contains(&&*name),
            "(" => name.starts_with("pg_") || definitions::exists(PG_CATALOG, &name),
            _ if ["from", "join"].contains(&&*before) => name.starts_with("pg_"),
            _ => NILADIC.contains(&&*name),
        };
        if is_mention {
            return true;
        }
        before = name;
    }
    false
}

/// A table or view that has an error would seem to have no columns. So if the answer depends on
/// its columns, this gives that error. `has_rows` runs a query.
pub fn translate(
    session: &Session,
    sql: &str,
    parameters: &[Expr],
    has_rows: &dyn Fn(Translation) -> Result<bool>,
) -> Result<Translation> {
    let (statement, mut sources) = (dialect::parse(sql)?, Sources::new(session));
    let plain = Translator::new(&mut sources, parameters).query(&statement, Output::Named)?;
    let translation = Translation { sql: plain.clone(), parameters: sources.parameters.clone() };
    let relations = sources.relations_whose_columns_are_read();
    let broken = Vec::from_iter(relations.iter().filter(|it| it.relation.columns.is_err()));
    let values = parameters.iter().filter_map(Expr::as_value).map(ToString::to_string);
    let literals = code_tokens(sql).map(|token| token.text.to_owned()).chain(values);
    let literals = Vec::from_iter(literals.map(|it| it.trim_matches('\'').to_owned()));
    for Class { oid, relation } in &broken {
        if literals.contains(&relation.name) || literals.contains(&oid.to_string()) {
            relation.columns.clone()?;
        }
    }
    // Whether the answer changes if each of these has one column.
    let mut matter = |some: &[&Class]| {
        sources.add_placeholder_columns(some);
        let other = Translator::new(&mut sources, parameters).query(&statement, Output::Named)?;
        let sql = format!(
            "(({plain}) EXCEPT ALL ({other})) UNION ALL (({other}) EXCEPT ALL ({plain})) LIMIT 1"
        );
        has_rows(Translation { sql, parameters: sources.parameters.clone() })
    };
    if !broken.is_empty() && matter(&broken)? {
        let mut suspects = &broken[..];
        while suspects.len() > 1 {
            let (first, second) = suspects.split_at(suspects.len() / 2);
            suspects = if matter(first)? { first } else { second };
        }
        suspects[0].relation.columns.clone()?;
    }
    Ok(translation)
}

fn unsupported(part: impl Display) -> PgError {
    PgError::unsupported(format!("{:.200} on the catalog", part.to_string()), SIMPLIFY)
}

fn too_large() -> PgError {
    PgError::new("54000", "the statement is too large for the catalog", "split it up")
}
