//! The catalog's tables, views and macros, which `sql/` defines in the engine's dialect.
//!
//! - `CREATE VIEW schema.name AS query;`
//! - `CREATE TABLE schema.name (column type, ...);` has no rows.
//! - `CREATE MACRO schema.name(parameter, ...) AS expression;`
//!
//! Clients see `pg_catalog` and `information_schema`. The schema `builtin` has PostgreSQL's
//! meaning of functions that the engine has too, and `server` has helpers and the `sources`.

use std::collections::HashMap;
use std::sync::LazyLock;

use planwright_base::lexer::{Token, code_tokens};

use super::sources::Sources;
use super::{SCHEMAS, too_large};
use crate::wire::error::Result;

pub const BUILTIN: &str = "builtin";
pub const SERVER: &str = "server";
/// The engine's limit on a statement. A macro that repeats its argument doubles it at each level.
const MAX_EXPANSION_BYTES: usize = 1 << 20;

const SQL: &str = concat!(
    include_str!("sql/functions.sql"),
    include_str!("sql/pg_catalog.sql"),
    include_str!("sql/information_schema.sql"),
    include_str!("sql/empty_tables.sql"),
);

struct Definition {
    /// `None` for a table or view.
    parameters: Option<Vec<&'static str>>,
    body: String,
}

/// By `schema.name`. Macros of one name differ in their number of parameters.
static DEFINITIONS: LazyLock<HashMap<String, Vec<Definition>>> = LazyLock::new(|| {
    let tokens: Vec<Token> = code_tokens(SQL).collect();
    let mut all: HashMap<_, Vec<_>> = HashMap::new();
    for statement in tokens.split(|token| token.text == ";") {
        let [_create, kind, schema, _dot, name, rest @ ..] = statement else { continue };
        let (items, after) = bracketed(rest).unwrap_or((Vec::new(), rest));
        let body = match kind.text {
            "TABLE" => {
                let column =
                    |it: &&[Token]| format!("NULL::{} AS \"{}\"", text(&it[1..]), it[0].text);
                format!(
                    "SELECT {} WHERE false",
                    Vec::from_iter(items.iter().map(column)).join(", ")
                )
            }
            _ => text(&after[1..]).to_owned(),
        };
        let parameters =
            (kind.text == "MACRO").then(|| items.iter().map(|it| it[0].text).collect());
        let overloads = all.entry(format!("{}.{}", schema.text, name.text)).or_default();
        overloads.push(Definition { parameters, body });
    }
    all
});

fn text(tokens: &[Token]) -> &'static str {
    &SQL[tokens[0].start..tokens[tokens.len() - 1].end()]
}

type Tokens<'t, 's> = &'t [Token<'s>];

/// The items of the list in brackets that `tokens` begin with, and the tokens after it.
fn bracketed<'t, 's>(tokens: Tokens<'t, 's>) -> Option<(Vec<Tokens<'t, 's>>, Tokens<'t, 's>)> {
    let (mut items, mut start, mut depth) = (Vec::new(), 1, 0);
    for (at, token) in tokens.iter().enumerate() {
        depth +=
            i32::from(matches!(token.text, "(" | "[")) - i32::from(matches!(token.text, ")" | "]"));
        if depth == 0 || (depth == 1 && token.text == ",") {
            items.extend(tokens.get(start..at).filter(|item| !item.is_empty()));
            start = at + 1;
        }
        if depth == 0 {
            return (at > 0).then(|| (items, &tokens[start..]));
        }
    }
    None
}

pub fn exists(schema: &str, name: &str) -> bool {
    DEFINITIONS.contains_key(&format!("{schema}.{name}"))
}

impl Sources<'_> {
    /// A macro if there are `arguments`, and otherwise a table or view. It comes in brackets.
    pub fn expand(
        &mut self,
        schema: &str,
        name: &str,
        arguments: Option<&[String]>,
    ) -> Result<Option<String>> {
        let mut overloads = DEFINITIONS.get(&format!("{schema}.{name}")).into_iter().flatten();
        let arity = arguments.map(<[String]>::len);
        let Some(found) = overloads.find(|it| it.parameters.as_ref().map(Vec::len) == arity) else {
            return if schema == SERVER { self.table(name) } else { Ok(None) };
        };
        let names = found.parameters.iter().flatten().copied();
        let bound = names.zip(arguments.unwrap_or_default()).collect();
        let body = self.substitute(&Vec::from_iter(code_tokens(&found.body)), &bound)?;
        Ok(Some(format!("({body})")))
    }

    fn substitute(&mut self, mut tokens: Tokens, bound: &HashMap<&str, &String>) -> Result<String> {
        let (mut sql, mut end) = (String::new(), 0);
        while let [first, rest @ ..] = tokens {
            sql += if first.start == end { "" } else { " " };
            (tokens, end) = (rest, first.end());
            let is_schema =
                SCHEMAS.contains(&first.text) || [BUILTIN, SERVER].contains(&first.text);
            if let Some(argument) = bound.get(first.text) {
                sql += &format!("({argument})");
            } else if is_schema && let [_dot, name, after @ ..] = rest {
                let (items, after) =
                    bracketed(after).map_or((None, after), |it| (Some(it.0), it.1));
                let arguments = items.map(|items| {
                    items
                        .into_iter()
                        .map(|it| self.substitute(it, bound))
                        .collect::<Result<Vec<_>>>()
                });
                let expanded =
                    self.expand(first.text, name.text, arguments.transpose()?.as_deref())?;
                sql += &expanded.ok_or_else(|| undefined(name.text))?;
                tokens = after;
            } else {
                sql += first.text;
            }
            check_length(&sql)?;
        }
        Ok(sql)
    }
}

pub fn undefined(name: &str) -> planwright_exec::Error {
    planwright_exec::Error::internal(format!("the catalog does not define {name}"))
}

pub fn check_length(sql: &str) -> Result<()> {
    if sql.len() > MAX_EXPANSION_BYTES { Err(too_large()) } else { Ok(()) }
}
