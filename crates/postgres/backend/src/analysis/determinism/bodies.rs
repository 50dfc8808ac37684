//! Finds the queries in a function's body, and makes of each a statement that the server can parse.
//!
//! The variables become columns of an outer query, so the server sees them as constants:
//! `SELECT FROM (SELECT NULL::int AS n) AS f, LATERAL (query) AS q`. One whose type the text does
//! not give becomes NULL.

use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;
use planwright_base::lexer::Kind;
use serde::Deserialize;

use crate::analysis::code::{Code, Statement};
use crate::quote;

#[derive(Deserialize)]
pub struct Function {
    pub name: String,
    pub schema: String,
    is_procedural: bool,
    returns_set: bool,
    source: String,
    /// By name, and as `$1`. The type is missing where it is polymorphic.
    arguments: BTreeMap<String, Option<String>>,
}

pub struct Query {
    /// The query is the second item of its FROM clause.
    pub sql: String,
    /// Whether the function takes its first row, or its rows in turn.
    pub order_matters: bool,
}

/// Each with an expression of its type, where that is known.
type Variables = BTreeMap<String, Option<String>>;

/// The tokens of a query, or of the part after its SELECT.
struct Found {
    tokens: Vec<usize>,
    prefix: &'static str,
    order_matters: bool,
}

/// Those that read tables and can bear on the result.
pub fn queries(function: &Function) -> Vec<Query> {
    let code = Code::of(&function.source);
    let mut statements = code.statements(function.is_procedural);
    let typed = |(name, ty): (&String, &Option<String>)| (name.clone(), ty.as_deref().map(null_of));
    let mut variables: Variables = function.arguments.iter().map(typed).collect();
    if function.is_procedural {
        variables.extend(statements.iter().flat_map(|it| declared(function, &code, it)));
    } else {
        statements.drain(..statements.len().saturating_sub(1));
    }
    let found = statements.iter().flat_map(|it| find(function, &code, it.tokens.clone()));
    let found = found.filter(|it| it.tokens.iter().any(|&at| code.word(at, 0) == "from"));
    found.map(|it| standalone(function, &code, &variables, &it)).collect()
}

fn null_of(ty: &str) -> String {
    format!("NULL::{ty}")
}

fn declared(function: &Function, code: &Code, statement: &Statement) -> Variables {
    let Range { start, end } = statement.tokens;
    let untyped = |at: usize| Some((code.name(at)?, None));
    if !statement.is_declaration {
        return untyped(start + 1).filter(|_| code.word(start, 0) == "for").into_iter().collect();
    }
    let first = start + 1 + usize::from(code.word(start, 1) == "constant");
    let ends_type = [":=", "=", "default", "not", "collate", "for", "is"];
    let last = code.outermost(first..end, &ends_type).unwrap_or(end);
    if code.outermost(first..last, &["cursor"]).is_some() {
        let arguments = (first..last).filter(|&at| matches!(code.word(at, -1), "(" | ","));
        return arguments.filter_map(untyped).collect();
    }
    let text = |end: usize| {
        (first < end)
            .then(|| &function.source[code.tokens[first].start..code.tokens[end - 1].end()])
    };
    let value = match [-4, -2, -1].map(|back| code.word(last, back)) {
        [_, "%", "rowtype"] => text(last - 2).map(null_of),
        [".", "%", "type"] => text(last - 4)
            .map(|table| format!("({}).{}", null_of(table), code.tokens[last - 3].text)),
        _ if code.outermost(first..last, &["%", "record", "alias"]).is_some() => None,
        _ => text(last).map(null_of),
    };
    code.name(start).map(|name| (name, value)).into_iter().collect()
}

fn find(function: &Function, code: &Code, statement: Range<usize>) -> Vec<Found> {
    let (command, end) = (code.word(statement.start, 0), statement.end);
    let opens_query = |at: usize| match code.word(at, 0) {
        "with" => !matches!(code.word(at, 1), "time" | "ordinality" | "ties"),
        word => word == "select",
    };
    let gives_all_rows = command == "return" || (!function.is_procedural && function.returns_set);
    if command == "perform" {
        return Vec::new();
    }
    let keyword =
        code.outermost(statement.clone(), &["select", "with"]).filter(|&at| opens_query(at));
    let is_bracketed = command == "("
        || [code.word(statement.start, 1), code.word(statement.start, 2)] == ["query", "("];
    let start =
        if is_bracketed { statement.clone().find(|&at| code.word(at, 0) == "(") } else { keyword };
    if let Some(start) = start {
        let into = code.outermost(start..end, &["into"]).map_or(0..0, |at| into_clause(code, at));
        let is_strict = !into.is_empty() && code.word(into.start, 1) == "strict";
        let tokens = (start..end).filter(|at| !into.contains(at)).collect();
        return vec![Found { tokens, prefix: "", order_matters: !gives_all_rows && !is_strict }];
    }
    // An expression may have a FROM clause of its own: `n := count(*) FROM t`.
    let from = code.outermost(statement.clone(), &["from"]);
    if from.is_some_and(|at| code.word(at, -1) != "distinct")
        && !matches!(command, "fetch" | "move")
    {
        let assignment = code.outermost(statement.clone(), &[":=", "="]);
        let start = assignment.filter(|_| code.assigns(statement.start)).unwrap_or(statement.start);
        return vec![Found {
            tokens: (start + 1..end).collect(),
            prefix: "SELECT ",
            order_matters: false,
        }];
    }
    let (mut found, mut at) = (Vec::new(), statement.start);
    while at < end {
        if code.word(at, -1) == "(" && opens_query(at) {
            let close = code.outermost(at..end, &[")"]).unwrap_or(end);
            let (keyword, tokens) = (code.word(at, -2), (at..close).collect());
            let order_matters = keyword == "array" || (command == "for" && keyword == "in");
            found.extend((keyword != "exists").then_some(Found {
                tokens,
                prefix: "",
                order_matters,
            }));
            at = close;
        }
        at += 1;
    }
    found
}

/// `INTO [STRICT] a, b.c`
fn into_clause(code: &Code, into: usize) -> Range<usize> {
    let mut last = into + 1 + usize::from(code.word(into, 1) == "strict");
    while matches!(code.word(last, 1), "," | ".") {
        last += 2;
    }
    into..last + 1
}

fn standalone(function: &Function, code: &Code, variables: &Variables, found: &Found) -> Query {
    let is_table = |name: &String| {
        let is_alias = |at: usize| {
            code.word(at, -1) == "as"
                || [-1, -2].iter().any(|&back| matches!(code.word(at, back), "from" | "join"))
        };
        found.tokens.iter().any(|&at| {
            is_alias(at) && code.word(at, -1) != "(" && code.name(at).as_ref() == Some(name)
        })
    };
    let labels =
        (0..code.tokens.len()).filter(|&at| [code.word(at, -1), code.word(at, 1)] == ["<<", ">>"]);
    let labels = labels.filter_map(|at| code.name(at)).collect_vec();
    let mut text = found.prefix.to_owned();
    let mut tokens = found.tokens.iter().copied();
    while let Some(at) = tokens.next() {
        let token = code.tokens[at];
        if at == 0 || code.tokens[at - 1].end() < token.start {
            text.push(' ');
        }
        let name = token.name().or((token.kind == Kind::Parameter).then(|| token.text.to_owned()));
        let name =
            name.filter(|_| !matches!(code.word(at, -1), "." | "as") && code.word(at, 1) != "(");
        let has_field = code.word(at, 1) == ".";
        match name.filter(|name| !is_table(name)).map(|name| (variables.get(&name), name)) {
            Some((Some(Some(_)), name)) if has_field || token.kind == Kind::Parameter => {
                text += &format!("({})", quote::name(&name));
            }
            Some((Some(None), _)) => {
                // A LIMIT of NULL is none.
                let mut before = (0..at).rev().map(|at| code.word(at, 0)).filter(|it| *it != "(");
                let is_count = matches!(before.next(), Some("limit" | "offset" | "first" | "next"));
                text += if is_count { "2" } else { "(NULL)" };
                if has_field {
                    tokens.nth(1);
                }
            }
            Some((None, name)) if has_field && labels.contains(&name) => {
                text += &quote::name(&function.name)
            }
            _ => text += token.text,
        }
    }
    let typed =
        variables.iter().filter_map(|(name, value)| Some((value.as_ref()?, quote::name(name))));
    let columns = typed.map(|(value, name)| format!("{value} AS {name}")).join(", ");
    let alias = quote::name(&function.name);
    let sql =
        format!("SELECT FROM (SELECT {columns}) AS {alias}, LATERAL ({text}) AS \"its query\"");
    Query { sql, order_matters: found.order_matters }
}
