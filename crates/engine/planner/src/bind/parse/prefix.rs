//! What an expression starts with. Special syntax becomes the call that DuckDB makes of it.

use sqlparser::ast::{
    CastKind, DataType, Expr, Function, FunctionArg, FunctionArgumentList, FunctionArguments,
    Ident, ObjectName, UnaryOperator, Value,
};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use super::dialect::Level;
use super::{eat, words};

type Parsed<T> = Result<T, ParserError>;

/// `None` leaves it to sqlparser.
pub fn parse(parser: &mut Parser) -> Parsed<Option<Expr>> {
    let after_period = parser.get_current_token().token == Token::Period;
    let first = parser.next_token();
    let mut unary = |op, level: Level| -> Parsed<Expr> {
        Ok(Expr::UnaryOp { op, expr: Box::new(parser.parse_subexpr(level as u8)?) })
    };
    Ok(Some(match first.token {
        Token::Minus => unary(UnaryOperator::Minus, Level::Sign)?,
        Token::Plus => unary(UnaryOperator::Plus, Level::Sign)?,
        Token::AtSign => unary(UnaryOperator::PGAbs, Level::Bitwise)?,
        Token::CustomBinaryOperator(operator) if operator == "~" => {
            unary(UnaryOperator::BitwiseNot, Level::Bitwise)?
        }
        Token::CustomBinaryOperator(mark) if mark == words::LIST_MARK => return parse(parser),
        Token::Word(word) if word.keyword == Keyword::NOT => unary(UnaryOperator::Not, Level::Not)?,
        Token::LParen if parser.peek_token_ref().token == Token::RParen => {
            parser.advance_token();
            Expr::Tuple(Vec::new())
        }
        Token::LParen if starts_query(parser) => {
            let query = parser.parse_query()?;
            parser.expect_token(&Token::RParen)?;
            Expr::Subquery(query)
        }
        Token::LParen => {
            let mut items = parser.parse_comma_separated(Parser::parse_expr)?;
            let is_row = items.len() > 1 || parser.get_current_token().token == Token::Comma;
            parser.expect_token(&Token::RParen)?;
            if is_row { Expr::Tuple(items) } else { Expr::Nested(Box::new(items.remove(0))) }
        }
        Token::Word(ref word) => {
            let name = word.to_ident(first.span);
            let is_call = parser.peek_token_ref().token == Token::LParen;
            match word.keyword {
                Keyword::TRUE | Keyword::FALSE | Keyword::NULL => {
                    parser.prev_token();
                    Expr::Value(parser.parse_value()?)
                }
                Keyword::CASE => parser.parse_case_expr()?,
                Keyword::CAST => parser.parse_cast_expr(CastKind::Cast)?,
                Keyword::TRY_CAST if is_call => parser.parse_cast_expr(CastKind::TryCast)?,
                Keyword::EXISTS if is_call => parser.parse_exists_expr(false)?,
                keyword
                    if words::is_reserved(keyword)
                        || (words::OPERATORS.contains(&keyword) && !is_call) =>
                {
                    return parser.expected("an expression", first);
                }
                _ if after_period || name.quote_style.is_some() => plain(parser, name)?,
                _ => special(parser, name)?,
            }
        }
        _ => {
            parser.prev_token();
            return Ok(None);
        }
    }))
}

/// sqlparser takes only SELECT and WITH for the start of a subquery in an expression.
fn starts_query(parser: &Parser) -> bool {
    let ahead = || (parser.index()..).map(|at| &parser.token_at(at).token);
    let open = ahead().take_while(|token| **token == Token::LParen).count();
    if !ahead().nth(open).is_some_and(|first| words::is(first, "select with from values")) {
        return false;
    }
    if open == 0 {
        // VALUES can be a column too.
        return !parser.peek_keyword(Keyword::VALUES) || ahead().nth(1) == Some(&Token::LParen);
    }
    let mut depth = 0;
    let close = ahead().position(|token| {
        depth += i32::from(*token == Token::LParen) - i32::from(*token == Token::RParen);
        depth == 0 || *token == Token::EOF
    });
    let next = close.and_then(|close| ahead().nth(close + 1));
    next.is_some_and(|next| words::is(next, "union intersect except order limit"))
}

fn plain(parser: &mut Parser, name: Ident) -> Parsed<Expr> {
    match parser.peek_token_ref().token {
        Token::LParen => parser.parse_function(ObjectName::from(vec![name])),
        _ => Ok(Expr::Identifier(name)),
    }
}

fn special(parser: &mut Parser, name: Ident) -> Parsed<Expr> {
    let lower = name.value.to_ascii_lowercase();
    match (lower.as_str(), &parser.peek_token_ref().token) {
        ("interval", Token::SingleQuotedString(_) | Token::Number(..) | Token::LParen) => {
            interval(parser)
        }
        (_, Token::SingleQuotedString(_)) => {
            Ok(cast(Expr::Value(parser.parse_value()?), &name.value))
        }
        ("array", Token::LBracket) => {
            parser.advance_token();
            parser.parse_array_expr(true)
        }
        ("array" | "extract" | "position" | "substring" | "overlay" | "trim", Token::LParen) => {
            parser.advance_token();
            let call = special_call(parser, &lower)?;
            parser.expect_token(&Token::RParen)?;
            Ok(call)
        }
        _ => plain(parser, name),
    }
}

fn special_call(parser: &mut Parser, mut name: &str) -> Parsed<Expr> {
    let mut args = Vec::new();
    match name {
        "array" => args.push(Expr::Subquery(parser.parse_query()?)),
        "extract" => {
            name = "date_part";
            let part = match unit(parser) {
                Some((unit @ ("millisecond" | "microsecond"), ..)) => {
                    format!("{unit}s").to_uppercase()
                }
                Some((unit, ..)) => unit.to_uppercase(),
                None => parser.parse_identifier()?.value,
            };
            args.push(Expr::value(Value::SingleQuotedString(part)));
            parser.expect_keyword_is(Keyword::FROM)?;
            args.push(parser.parse_expr()?);
        }
        "position" => {
            let needle = parser.parse_subexpr(Level::Like as u8)?;
            if !parser.consume_token(&Token::CustomBinaryOperator("IN".into())) {
                parser.expect_keyword_is(Keyword::IN)?;
            }
            args = vec![parser.parse_expr()?, needle];
        }
        "trim" => {
            let sides = [("both", "trim"), ("leading", "ltrim"), ("trailing", "rtrim")];
            name = sides.iter().find(|side| eat(parser, &[side.0])).map_or(name, |side| side.1);
            eat(parser, &["from"]);
            args = parser.parse_comma_separated(Parser::parse_expr)?;
            if eat(parser, &["from"]) {
                args.insert(0, parser.parse_expr()?);
            }
        }
        _ => {
            args = parser.parse_comma_separated(Parser::parse_expr)?;
            for word in ["placing", "from", "for"] {
                if eat(parser, &[word]) {
                    if args.len() == 1 && word == "for" {
                        args.push(Expr::value(Value::Number("1".into(), false)));
                    }
                    args.push(parser.parse_expr()?);
                }
            }
        }
    }
    Ok(call(Ident::new(name), args))
}

/// Each unit in the singular and the plural, and the integer that its count is cut to.
const UNITS: &[(&str, &str, Option<&str>)] = &[
    ("millennium", "millennia", Some("INTEGER")),
    ("century", "centuries", Some("INTEGER")),
    ("decade", "decades", Some("INTEGER")),
    ("year", "years", Some("INTEGER")),
    ("quarter", "quarters", Some("INTEGER")),
    ("month", "months", Some("INTEGER")),
    ("week", "weeks", Some("INTEGER")),
    ("day", "days", Some("INTEGER")),
    ("hour", "hours", Some("BIGINT")),
    ("minute", "minutes", Some("BIGINT")),
    ("second", "seconds", None),
    ("millisecond", "milliseconds", None),
    ("microsecond", "microseconds", Some("BIGINT")),
];

fn unit(parser: &mut Parser) -> Option<(&'static str, &'static str, Option<&'static str>)> {
    UNITS.iter().copied().find(|unit| eat(parser, &[unit.0]) || eat(parser, &[unit.1]))
}

fn interval(parser: &mut Parser) -> Parsed<Expr> {
    let count = parser.parse_prefix()?;
    let Some((_, plural, integer)) = unit(parser) else { return Ok(cast(count, "INTERVAL")) };
    let mut count = cast(count, "DOUBLE");
    if let Some(integer) = integer {
        count = cast(call(Ident::new("trunc"), vec![count]), integer);
    }
    Ok(call(Ident::new(format!("to_{plural}")), vec![count]))
}

fn cast(expr: Expr, to: &str) -> Expr {
    let data_type = DataType::Custom(ObjectName::from(vec![Ident::new(to)]), Vec::new());
    Expr::Cast { kind: CastKind::Cast, expr: Box::new(expr), data_type, array: false, format: None }
}

pub fn call(name: Ident, args: Vec<Expr>) -> Expr {
    Expr::Function(Function {
        name: ObjectName::from(vec![name]),
        uses_odbc_syntax: false,
        parameters: FunctionArguments::None,
        args: FunctionArguments::List(FunctionArgumentList {
            duplicate_treatment: None,
            args: args.into_iter().map(|arg| FunctionArg::Unnamed(arg.into())).collect(),
            clauses: Vec::new(),
        }),
        filter: None,
        null_treatment: None,
        over: None,
        within_group: Vec::new(),
    })
}
