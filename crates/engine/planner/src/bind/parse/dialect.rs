//! DuckDB's features and operator precedence, as a sqlparser dialect.

use std::any::TypeId;
use std::cell::Cell;

use sqlparser::ast::Expr;
use sqlparser::dialect::{Dialect, DuckDbDialect, PostgreSqlDialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use super::{prefix, words};

/// Loosest first. All operators of one level associate to the left.
#[derive(Clone, Copy)]
pub enum Level {
    None,
    Alias,
    Or,
    And,
    Not,
    Is,
    Distinct,
    Comparison,
    Like,
    Other,
    Bitwise,
    Sum,
    Product,
    Power,
    Zone,
    Sign,
    Cast,
    Period,
}

/// Of an operator that the token patcher made.
pub fn level_of(operator: &str) -> Level {
    match operator {
        ":" => Level::Alias,
        "IS DISTINCT FROM" | "IS NOT DISTINCT FROM" => Level::Distinct,
        "||" | "^@" | "&&" | "@>" | "<@" => Level::Other,
        "&" | "|" | "<<" | ">>" => Level::Bitwise,
        "//" => Level::Product,
        "^" | "**" => Level::Power,
        "AT TIME ZONE" => Level::Zone,
        _ => Level::Like,
    }
}

#[derive(Debug)]
pub struct EngineDialect {
    /// sqlparser backtracks, in places exponentially. This bounds its work by the text's length.
    steps_left: Cell<usize>,
}

impl EngineDialect {
    pub fn for_text(sql: &str) -> EngineDialect {
        EngineDialect { steps_left: Cell::new(2 * sql.len() + 600_000) }
    }

    fn step(&self) -> bool {
        self.steps_left.set(self.steps_left.get().saturating_sub(1));
        self.steps_left.get() > 0
    }
}

macro_rules! supports {
    ($($feature:ident),* $(,)?) => { $(fn $feature(&self) -> bool { true })* };
}

impl Dialect for EngineDialect {
    /// sqlparser keeps MATERIALIZED and `E'\n'` for this dialect, which DuckDB's descends from.
    fn dialect(&self) -> TypeId {
        TypeId::of::<PostgreSqlDialect>()
    }

    supports!(
        supports_array_typedef_with_brackets,
        supports_filter_during_aggregation,
        supports_from_first_select,
        supports_from_trailing_commas,
        supports_named_fn_args_with_assignment_operator,
        supports_nested_comments,
        supports_notnull_operator,
        supports_numeric_literal_underscores,
        supports_order_by_all,
        supports_select_wildcard_exclude,
        supports_select_wildcard_rename,
        supports_select_wildcard_replace,
        supports_string_escape_constant,
        supports_trailing_commas,
        supports_values_as_table_factor,
    );

    fn is_identifier_start(&self, letter: char) -> bool {
        DuckDbDialect.is_identifier_start(letter) || !(letter.is_ascii() || letter.is_whitespace())
    }

    fn is_identifier_part(&self, letter: char) -> bool {
        DuckDbDialect.is_identifier_part(letter) || self.is_identifier_start(letter)
    }

    fn is_column_alias(&self, keyword: &Keyword, _: &mut Parser) -> bool {
        !words::CLAUSES.contains(keyword)
    }

    fn is_table_factor(&self, keyword: &Keyword, _: &mut Parser) -> bool {
        !words::CLAUSES.contains(keyword)
    }

    fn is_select_item_alias(&self, explicit: bool, keyword: &Keyword, parser: &mut Parser) -> bool {
        let needs_as = words::is(&parser.get_current_token().token, words::NO_BARE_ALIAS);
        explicit || (!needs_as && self.is_table_factor_alias(false, keyword, parser))
    }

    fn is_table_factor_alias(&self, _: bool, keyword: &Keyword, _: &mut Parser) -> bool {
        !(words::is_reserved(*keyword) || words::OPERATORS.contains(keyword))
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        if !self.step() {
            return Some(Err(ParserError::RecursionLimitExceeded));
        }
        prefix::parse(parser).transpose()
    }

    /// Each attempt at a query asks for this, so it counts as a step.
    fn prec_unknown(&self) -> u8 {
        self.step();
        Level::None as u8
    }

    fn prec_value(&self, precedence: Precedence) -> u8 {
        (match precedence {
            Precedence::Period => Level::Period,
            Precedence::Between | Precedence::Like => Level::Like,
            _ => Level::None,
        }) as u8
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        let keyword = |ahead: usize| match &parser.peek_nth_token_ref(ahead).token {
            Token::Word(word) => word.keyword,
            _ => Keyword::NoKeyword,
        };
        let level = match &parser.peek_token_ref().token {
            Token::Eq | Token::DoubleEq | Token::Neq => Level::Comparison,
            Token::Lt | Token::LtEq | Token::Gt | Token::GtEq => Level::Comparison,
            Token::Plus | Token::Minus => Level::Sum,
            Token::Mul | Token::Div | Token::Mod => Level::Product,
            Token::DoubleColon => Level::Cast,
            Token::CustomBinaryOperator(operator) => level_of(operator),
            _ => match keyword(usize::from(keyword(0) == Keyword::NOT)) {
                Keyword::OR => Level::Or,
                Keyword::AND => Level::And,
                Keyword::IS | Keyword::NOTNULL => Level::Is,
                Keyword::NULL if keyword(0) == Keyword::NOT => Level::Is,
                Keyword::IN | Keyword::BETWEEN => Level::Like,
                Keyword::LIKE | Keyword::ILIKE | Keyword::SIMILAR => Level::Like,
                _ => Level::None,
            },
        };
        Some(Ok(level as u8))
    }
}
