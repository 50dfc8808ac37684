//! Respells the parts of DuckDB's syntax that sqlparser lacks or would misread, and refuses
//! statements that are not one query.

use std::collections::VecDeque;

use planwright_aggregates::Exclude;
use planwright_values::{Error, Result};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Span, Token, TokenWithSpan, Word};

use super::{Notes, located, read_only, words};
use crate::bind::limits::{self, MAX_DEPTH, MAX_TERMS};

const OPERATORS: &[&str] =
    &["IS DISTINCT FROM", "IS NOT DISTINCT FROM", "AT TIME ZONE", "NOT GLOB", "GLOB"];

const NAMES: &[(&str, &str)] = &[
    ("double precision", "DOUBLE"),
    ("character varying", "VARCHAR"),
    ("char varying", "VARCHAR"),
    ("timestamp with time zone", "TIMESTAMPTZ"),
    ("timestamp without time zone", "TIMESTAMP"),
    ("time with time zone", "TIMETZ"),
    ("time without time zone", "TIME"),
    ("grouping sets", "grouping sets"),
];

const EXCLUDES: &[(&str, Exclude)] = &[
    ("exclude current row", Exclude::CurrentRow),
    ("exclude group", Exclude::Group),
    ("exclude ties", Exclude::Ties),
    ("exclude no others", Exclude::NoOthers),
];

const REFUSED: &str = "COLLATE,LAMBDA,PIVOT,PIVOT_LONGER,PIVOT_WIDER,POSITIONAL JOIN,SUMMARIZE,\
    TABLESAMPLE,UNPIVOT,USING KEY,USING SAMPLE";

/// What is known of the text inside one pair of brackets.
#[derive(Default)]
struct Group {
    /// Where its first token is, among those written.
    start: usize,
    is_square: bool,
    /// Its query has a SELECT or a FROM by now.
    has_begun: bool,
    has_with: bool,
    /// Where a FROM stands that no SELECT has followed yet.
    lone_from: Option<usize>,
}

#[derive(Default)]
struct Patcher {
    input: VecDeque<TokenWithSpan>,
    output: Vec<TokenWithSpan>,
    group: Group,
    outer_groups: Vec<Group>,
    notes: Notes,
    /// Each level of an AND or OR is a level of sqlparser's tree.
    terms: usize,
}

pub fn patch(raw: Vec<TokenWithSpan>, is_view: bool) -> Result<(Vec<TokenWithSpan>, Notes)> {
    let input = raw.into_iter().filter(|it| !matches!(it.token, Token::Whitespace(_))).collect();
    let mut patcher = Patcher { input, ..Patcher::default() };
    while let Some(next) = patcher.input.front() {
        let span = next.span;
        patcher.step(span, is_view).map_err(|error| located(error, span))?;
    }
    patcher.end_select();
    if patcher.output.is_empty() {
        return Err(Error::invalid("there is no statement", "write a query"));
    }
    Ok((patcher.output, patcher.notes))
}

fn name(text: &str) -> Token {
    Token::Word(Word { value: text.into(), quote_style: None, keyword: Keyword::NoKeyword })
}

fn operator(text: impl Into<String>) -> Token {
    Token::CustomBinaryOperator(text.into())
}

impl Patcher {
    fn peek(&self, ahead: usize) -> &Token {
        self.input.get(ahead).map_or(&Token::EOF, |it| &it.token)
    }

    fn previous(&self) -> &Token {
        self.output.last().map_or(&Token::EOF, |it| &it.token)
    }

    fn sees(&self, phrase: &str) -> bool {
        phrase.split(' ').enumerate().all(|(ahead, word)| words::is(self.peek(ahead), word))
    }

    fn eat(&mut self, phrase: &str) -> bool {
        self.sees(phrase) && self.input.drain(..phrase.split(' ').count()).count() > 0
    }

    /// The second token, if no space comes before it.
    fn touching(&self, span: Span) -> &Token {
        (self.input.get(1).filter(|it| it.span.start == span.end))
            .map_or(&Token::EOF, |it| &it.token)
    }

    fn push(&mut self, tokens: impl IntoIterator<Item = Token>, span: Span) {
        self.output.extend(tokens.into_iter().map(|token| TokenWithSpan::new(token, span)));
    }

    fn replace(&mut self, count: usize, tokens: impl IntoIterator<Item = Token>, span: Span) {
        self.input.drain(..count);
        self.push(tokens, span);
    }

    fn step(&mut self, span: Span, is_view: bool) -> Result<()> {
        let token = self.peek(0).clone();
        let is_start = self.output.is_empty();
        if is_start && words::is(&token, words::WRITES) && !(is_view && self.sees("create")) {
            return Err(read_only(token.to_string().to_uppercase()));
        }
        match token {
            Token::Word(_) if is_start && self.sees("explain") => {
                Err(Error::unsupported("EXPLAIN in the statement's text"))
            }
            Token::Word(word) if word.quote_style.is_none() => self.word(word, span),
            _ => self.symbol(token, span),
        }
    }

    fn word(&mut self, mut word: Word, span: Span) -> Result<()> {
        let keyword = Token::make_keyword;
        let is_start = self.output.len() == self.group.start;
        let after_as = words::is(self.previous(), "as");
        let is_name = *self.previous() == Token::Period
            || (after_as && (self.group.has_begun || self.group.lone_from.is_some()));
        if is_name {
            self.replace(1, [name(&word.value)], span);
            return Ok(());
        }
        if let Some(form) = REFUSED.split(',').find(|form| self.sees(form)) {
            return Err(Error::unsupported(form));
        }
        let follows_with = self.group.has_with && *self.previous() == Token::RParen;
        let is_cte = is_start && self.outer_groups.last().is_some_and(|outer| outer.has_with);
        if word.keyword == Keyword::INTO
            || ((follows_with || is_cte) && words::is(self.peek(0), "insert update delete merge"))
        {
            return Err(read_only(word.value.to_uppercase()));
        }
        if let Some(text) = OPERATORS.iter().find(|text| self.eat(text)) {
            self.push([operator(*text)], span);
        } else if let Some((_, text)) = NAMES.iter().find(|(phrase, _)| self.eat(phrase)) {
            self.push([name(text)], span);
        } else if let Some((_, exclude)) = EXCLUDES.iter().find(|(phrase, _)| self.eat(phrase)) {
            self.note_exclude(*exclude, span)?;
        } else if self.sees("in") && *self.peek(1) != Token::LParen {
            self.replace(1, [operator("IN")], span);
        } else if self.sees("not in") && *self.peek(2) != Token::LParen {
            self.replace(2, [operator("NOT IN")], span);
        } else if self.sees("isnull") {
            self.replace(1, [keyword("IS"), keyword("NULL")], span);
        } else if self.sees("asof") {
            // The tree keeps this word of ClickHouse's before any kind of join.
            self.replace(1, [keyword("GLOBAL")], span);
        } else if self.sees("except") && *self.previous() == Token::Mul {
            self.replace(1, [keyword("EXCLUDE")], span);
        } else if self.sees("filter") && *self.peek(1) != Token::LParen {
            self.replace(1, [name(&word.value)], span);
        } else if self.sees("filter") && *self.previous() == Token::RParen {
            if let Some(open) = self.input.remove(1) {
                self.replace(1, [Token::Word(word)], span);
                if !self.sees("where") {
                    self.input.push_front(TokenWithSpan::new(keyword("WHERE"), span));
                }
                self.input.push_front(open);
            }
        } else if self.sees("table") && !self.group.has_begun {
            self.input[0].token = keyword("FROM");
        } else if self.output.is_empty()
            && words::is(self.peek(0), "describe desc show")
            && !words::is(self.peek(1), "select with from values table tables")
            && *self.peek(1) != Token::LParen
        {
            self.replace(
                1,
                [Token::Word(word), keyword("SELECT"), Token::Mul, keyword("FROM")],
                span,
            );
        } else {
            self.track_query(word.keyword, is_start)?;
            if !words::is_keyword(word.keyword) {
                word.keyword = Keyword::NoKeyword;
            }
            self.replace(1, [Token::Word(word)], span);
        }
        Ok(())
    }

    fn track_query(&mut self, keyword: Keyword, is_start: bool) -> Result<()> {
        match keyword {
            Keyword::WITH => self.group.has_with = !self.group.has_begun,
            Keyword::SELECT => {
                self.group = Group { start: self.group.start, has_begun: true, ..Group::default() };
            }
            Keyword::FROM if !self.group.has_begun => {
                let in_trim = self.output.len() > 1
                    && words::is(&self.output[self.output.len() - 2].token, "trim");
                let before = "union intersect except all distinct name as describe desc show";
                if (is_start && !in_trim)
                    || self.group.has_with
                    || (!is_start && self.follows_query_keyword(before))
                {
                    self.group.lone_from = Some(self.output.len());
                    (self.group.has_begun, self.group.has_with) = (true, false);
                }
            }
            Keyword::UNION | Keyword::INTERSECT | Keyword::EXCEPT => self.end_select(),
            Keyword::AND | Keyword::OR => self.terms += 1,
            _ => {}
        }
        if self.terms > MAX_TERMS {
            Err(limits::exceeded(MAX_TERMS, "ANDs and ORs"))
        } else {
            Ok(())
        }
    }

    /// `name` counts only in UNION BY NAME, and not in `substring(name FROM 2)`.
    fn follows_query_keyword(&self, choices: &str) -> bool {
        match self.output.as_slice() {
            [.., by, last] if words::is(&last.token, "name") => words::is(&by.token, "by"),
            _ => words::is(self.previous(), choices),
        }
    }

    /// sqlparser reads no clause after a FROM that lacks a SELECT, so this gives it one.
    fn end_select(&mut self) {
        self.group.has_begun = false;
        if let Some(at) = self.group.lone_from.take() {
            let span = self.output[at].span;
            let select = [Token::make_keyword("SELECT"), Token::Mul];
            self.output.splice(at..at, select.map(|token| TokenWithSpan::new(token, span)));
        }
    }

    fn note_exclude(&mut self, exclude: Exclude, span: Span) -> Result<()> {
        let start = self.group.start;
        if *self.peek(0) != Token::RParen || !words::is(self.previous(), "preceding following row")
        {
            return Err(Error::invalid("EXCLUDE must end a window's frame", "move it there"));
        }
        if words::is(&self.output[start].token, "partition order rows range groups") {
            self.output.insert(start, TokenWithSpan::new(name(""), span));
        }
        self.notes.excludes.insert(self.output[start].span.start, exclude);
        Ok(())
    }

    fn symbol(&mut self, token: Token, span: Span) -> Result<()> {
        use Token as T;
        let (count, patched) = match (&token, self.touching(span)) {
            (T::Div, T::Div) => (2, operator("//")),
            (T::Mul, T::Mul) => (2, operator("**")),
            (T::DoubleTilde, T::Tilde) => (2, operator("GLOB")),
            (T::Sharp, T::Number(position, _)) => (2, T::Placeholder(format!("#{position}"))),
            (T::Mod | T::Caret | T::StringConcat | T::Pipe | T::Ampersand | T::Tilde, sign)
                if matches!(sign, T::Plus | T::Minus) =>
            {
                let cause = format!("there is no operator {token}{sign}");
                return Err(Error::invalid(cause, format!("put a space before the {sign}")));
            }
            (T::Number(_, true), _) => return Err(Error::unsupported("a number that ends in L")),
            (T::Number(..), T::Word(word)) if word.value.starts_with('_') => {
                return Err(Error::unsupported("an underscore at this place in a number"));
            }
            (T::HexStringLiteral(digits), _)
                if span.end.column == span.start.column + digits.len() as u64 + 2 =>
            {
                let cause = format!("0x{digits} is not a number in DuckDB's dialect");
                return Err(Error::invalid(cause, format!("write it as text: '0x{digits}'")));
            }
            (T::LBrace, _) => return Err(Error::unsupported("a struct or map literal")),
            (T::Arrow | T::LongArrow, _) => {
                return Err(Error::unsupported("a lambda or JSON arrow"));
            }
            (T::Caret | T::StringConcat | T::Pipe | T::Ampersand | T::CaretAt, _)
            | (T::ShiftLeft | T::ShiftRight | T::Overlap | T::AtArrow | T::ArrowAt, _)
            | (T::Tilde | T::TildeAsterisk | T::DoubleTilde | T::DoubleTildeAsterisk, _)
            | (T::ExclamationMarkTilde | T::ExclamationMarkTildeAsterisk, _)
            | (T::ExclamationMarkDoubleTilde | T::ExclamationMarkDoubleTildeAsterisk, _) => {
                (1, operator(token.to_string()))
            }
            (T::Colon, _) if !self.group.is_square => (1, operator(":")),
            (T::Placeholder(text), _) => (1, self.parameter(text)?),
            (T::SingleQuotedString(text), _) => return self.string(text, span),
            (T::SemiColon, _) => return self.end_statement(),
            (T::LParen | T::LBracket, _) => {
                let (start, is_square) = (self.output.len() + 1, token == T::LBracket);
                let inner = Group { start, is_square, ..Group::default() };
                self.outer_groups.push(std::mem::replace(&mut self.group, inner));
                if self.outer_groups.len() > MAX_DEPTH {
                    return Err(limits::too_deep());
                }
                (1, token)
            }
            (T::RParen | T::RBracket, _) => {
                self.end_select();
                self.group = self.outer_groups.pop().unwrap_or_default();
                (1, token)
            }
            _ => (1, token),
        };
        self.replace(count, [patched], span);
        Ok(())
    }

    fn parameter(&mut self, text: &str) -> Result<Token> {
        let number = match &text[1..] {
            "" if text == "?" => self.notes.parameters.saturating_add(1),
            digits => (digits.parse().ok().filter(|number| *number > 0))
                .ok_or_else(|| Error::unsupported(format_args!("the named parameter {text}")))?,
        };
        self.notes.parameters = self.notes.parameters.max(number);
        Ok(Token::Placeholder(format!("${number}")))
    }

    /// Strings on successive lines are one string. sqlparser would take the second for an alias.
    fn string(&mut self, text: &str, span: Span) -> Result<()> {
        self.input.pop_front();
        match self.output.last_mut() {
            Some(TokenWithSpan { token: Token::SingleQuotedString(first), span: before }) => {
                if before.end.line == span.start.line {
                    let next = "put a comma or an operator between them";
                    return Err(Error::invalid("syntax error: two strings in a row", next));
                }
                first.push_str(text);
                before.end = span.end;
            }
            _ => self.push([Token::SingleQuotedString(text.into())], span),
        }
        Ok(())
    }

    fn end_statement(&mut self) -> Result<()> {
        while *self.peek(0) == Token::SemiColon {
            self.input.pop_front();
        }
        match self.peek(0) {
            Token::EOF => Ok(()),
            _ if self.output.is_empty() => Ok(()),
            next if words::is(next, words::WRITES) => {
                Err(read_only(next.to_string().to_uppercase()))
            }
            _ => Err(Error::invalid("there is more than one statement", "run one at a time")),
        }
    }
}
