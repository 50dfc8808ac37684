//! Reads a statement or a view with sqlparser, steered to DuckDB's grammar.

mod dialect;
pub mod operands;
mod prefix;
mod size;
mod tokens;
mod words;

use std::collections::HashMap;

use dialect::EngineDialect;
use planwright_aggregates::Exclude;
use planwright_types::{Error, ErrorKind, Result, refuse};
use sqlparser::ast::{Ident, Query, TableAlias};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{IsOptional, Parser, ParserError};
use sqlparser::tokenizer::{Location, Span, Token, Tokenizer};

use super::limits::{self, MAX_DEPTH, MAX_TEXT_BYTES};
pub use prefix::call;

pub enum Statement {
    Query(Box<Query>),
    Describe(Box<Query>),
    ShowTables,
}

pub struct View {
    pub columns: Vec<Ident>,
    pub query: Box<Query>,
}

/// What the text says that sqlparser's tree has no place for.
#[derive(Default)]
pub struct Notes {
    pub parameters: usize,
    /// By the place of the window's base name. A window that has none is given an empty one.
    pub excludes: HashMap<Location, Exclude>,
}

pub fn statement(sql: &str) -> Result<(Statement, Notes)> {
    parse(sql, false, |parser| {
        if eat(parser, &["show", "tables"]) {
            return Ok(Statement::ShowTables);
        }
        if ["describe", "desc", "show"].iter().any(|word| eat(parser, &[word])) {
            return Ok(Statement::Describe(parser.parse_query()?));
        }
        Ok(Statement::Query(parser.parse_query()?))
    })
}

pub fn view(sql: &str) -> Result<(View, Notes)> {
    parse(sql, true, |parser| {
        let mut columns = Vec::new();
        if eat(parser, &["create"]) {
            eat(parser, &["or", "replace"]);
            let _ = eat(parser, &["temp"]) || eat(parser, &["temporary"]);
            if !eat(parser, &["view"]) {
                return parser.expected_ref("VIEW", parser.peek_token_ref());
            }
            eat(parser, &["if", "not", "exists"]);
            parser.parse_object_name(false)?;
            columns = parser.parse_parenthesized_column_list(IsOptional::Optional, false)?;
            parser.expect_keyword_is(Keyword::AS)?;
        }
        Ok(View { columns, query: parser.parse_query()? })
    })
}

fn parse<T>(
    sql: &str,
    is_view: bool,
    read: impl Fn(&mut Parser) -> Result<T, ParserError>,
) -> Result<(T, Notes)> {
    if sql.len() > MAX_TEXT_BYTES {
        return Err(limits::exceeded(MAX_TEXT_BYTES, "bytes of text"));
    }
    let dialect = EngineDialect::for_text(sql);
    let raw = Tokenizer::new(&dialect, sql.trim_start_matches('\u{feff}'))
        .tokenize_with_location()
        .map_err(|error| syntax_error(error.into()))?;
    // sqlparser reads these escapes as PostgreSQL does, and DuckDB as a plain letter.
    let has_escapes = raw.iter().any(|it| matches!(it.token, Token::EscapedStringLiteral(_)));
    refuse(has_escapes && (sql.contains("\\u") || sql.contains("\\U")), "\\u in an E'...' string")?;
    let (tokens, notes) = tokens::patch(raw, is_view)?;
    size::check(&tokens)?;
    // A subquery takes two of the parser's levels.
    let mut parser = Parser::new(&dialect)
        .with_recursion_limit(MAX_DEPTH + MAX_DEPTH / 4)
        .with_tokens_with_locations(tokens);
    let parsed = read(&mut parser).map_err(syntax_error)?;
    if parser.peek_token_ref().token != Token::EOF {
        let end = parser.expected_ref("the end of the statement", parser.peek_token_ref());
        return end.map_err(syntax_error);
    }
    Ok((parsed, notes))
}

/// Passes over these unquoted words, if all of them come next.
fn eat(parser: &mut Parser, words: &[&str]) -> bool {
    let found = (words.iter().enumerate())
        .all(|(ahead, word)| words::is(&parser.peek_nth_token_ref(ahead).token, word));
    if found {
        words.iter().for_each(|_| parser.advance_token());
    }
    found
}

fn syntax_error(error: ParserError) -> Error {
    let (ParserError::TokenizerError(message) | ParserError::ParserError(message)) = error else {
        return limits::too_deep();
    };
    let (message, place) = match message.rsplit_once(" at Line: ") {
        Some((message, place)) => (message, Some(place.replace("Column:", "column"))),
        None => (message.as_str(), None),
    };
    let message = (message.replace("Expected:", "expected").replace("found:", "found"))
        .replace("found EOF", "found the end of the text");
    let next = "correct the statement; a name that is a keyword needs double quotes";
    let error = Error::invalid(format!("syntax error: {message}"), next);
    match place {
        Some(place) => error.at(format_args!("line {place}")),
        None => error,
    }
}

/// sqlparser takes any word where a name must stand.
pub fn require_name(name: &Ident) -> Result<()> {
    if name.quote_style.is_some() || words::is_name(&name.value) {
        return Ok(());
    }
    Err(located(misplaced_keyword(&name.value), name.span))
}

pub fn require_names(alias: &TableAlias) -> Result<()> {
    alias.columns.iter().map(|it| &it.name).chain([&alias.name]).try_for_each(require_name)
}

fn misplaced_keyword(word: &str) -> Error {
    let cause = format!("syntax error: {word} is a keyword");
    Error::invalid(cause, "correct the statement; a name that is a keyword needs double quotes")
}

pub fn located(error: Error, span: Span) -> Error {
    match span.start {
        Location { line: 0, .. } => error,
        Location { line, column } => error.at(format_args!("line {line}, column {column}")),
    }
}

pub fn read_only(what: impl std::fmt::Display) -> Error {
    let cause = format!("{what} is not allowed: the engine only reads its folder's tables");
    Error::new(ErrorKind::Forbidden, cause, "write a query; add data with `planwright seal`")
}
