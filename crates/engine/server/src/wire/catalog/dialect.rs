//! Parses a statement in PostgreSQL's dialect, with bounded work.

use std::any::TypeId;
use std::cell::Cell;

use planwright_base::lexer::{Kind, code_tokens};
use sqlparser::ast::Query;
use sqlparser::dialect::{Dialect, PostgreSqlDialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use super::{too_large, unsupported};
use crate::wire::error::{PgError, Result};

/// The syntax tree is outside the memory budget, and a chain of operators makes it as deep as the
/// chain is long.
const MAX_TEXT_BYTES: usize = 64 << 10;
const MAX_TOKENS: usize = 4000;
/// sqlparser backtracks, in places exponentially.
const MAX_STEPS: usize = 50 * MAX_TOKENS;

const STOCK: PostgreSqlDialect = PostgreSqlDialect {};

pub fn parse(sql: &str) -> Result<Box<Query>> {
    if sql.len() > MAX_TEXT_BYTES || code_tokens(sql).count() > MAX_TOKENS {
        return Err(too_large());
    }
    // sqlparser reads `0b101` as 0 with an alias.
    let has_letters = |text: &str| text.contains(char::is_alphabetic);
    if let Some(it) = code_tokens(sql).find(|it| it.kind == Kind::Number && has_letters(it.text)) {
        return Err(unsupported(format_args!("the literal {}", it.text)));
    }
    let dialect = Postgres { steps: Cell::new(0) };
    let parsed = Parser::new(&dialect).try_with_sql(sql).and_then(|mut parser| {
        let query = parser.parse_query()?;
        parser.expect_token(&Token::EOF).map(|_| query)
    });
    parsed.map_err(|error| match error {
        ParserError::TokenizerError(why) | ParserError::ParserError(why)
            if dialect.steps.get() <= MAX_STEPS =>
        {
            PgError::new("42601", format!("syntax error: {why:.300}"), "correct the statement")
        }
        _ => too_large(),
    })
}

/// sqlparser's dialect, with a count of its steps and PostgreSQL's precedence for `~`.
#[derive(Debug)]
struct Postgres {
    steps: Cell<usize>,
}

macro_rules! delegate {
    ($($method:ident($($name:ident: $ty:ty)?) -> $result:ty;)*) => {
        $(fn $method(&self $(, $name: $ty)?) -> $result { STOCK.$method($($name)?) })*
    };
}

impl Dialect for Postgres {
    delegate! {
        dialect() -> TypeId;
        is_delimited_identifier_start(letter: char) -> bool;
        is_identifier_start(letter: char) -> bool;
        is_identifier_part(letter: char) -> bool;
        is_custom_operator_part(letter: char) -> bool;
        prec_value(precedence: Precedence) -> u8;
        supports_array_typedef_with_brackets() -> bool;
        supports_comma_separated_trim() -> bool;
        supports_filter_during_aggregation() -> bool;
        supports_group_by_expr() -> bool;
        supports_nested_comments() -> bool;
        supports_notnull_operator() -> bool;
        supports_numeric_literal_underscores() -> bool;
        supports_string_escape_constant() -> bool;
        supports_unicode_string_literal() -> bool;
    }

    fn parse_prefix(&self, _: &mut Parser) -> Option<Result<sqlparser::ast::Expr, ParserError>> {
        (self.steps.get() > MAX_STEPS).then_some(Err(ParserError::RecursionLimitExceeded))
    }

    /// Each attempt at a query or an expression asks for this.
    fn prec_unknown(&self) -> u8 {
        self.steps.set(self.steps.get() + 1);
        0
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        let is_other_operator = match &parser.peek_token_ref().token {
            Token::Word(word) => word.keyword == Keyword::OPERATOR,
            Token::Tilde | Token::TildeAsterisk => true,
            Token::ExclamationMarkTilde | Token::ExclamationMarkTildeAsterisk => true,
            Token::DoubleTilde | Token::DoubleTildeAsterisk => true,
            Token::ExclamationMarkDoubleTilde | Token::ExclamationMarkDoubleTildeAsterisk => true,
            _ => false,
        };
        match is_other_operator {
            true => Some(Ok(self.prec_value(Precedence::PgOther))),
            false => STOCK.get_next_precedence(parser),
        }
    }
}
