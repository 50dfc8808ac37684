//! Respells the parts of DuckDB's syntax that sqlparser lacks or would misread, and refuses
//! statements that are not one query.

mod symbols;

use std::collections::VecDeque;

use planwright_aggregates::Exclude;
use planwright_types::{Error, Result, refuse};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Span, Token, TokenWithSpan, Word};

use super::{Notes, located, misplaced_keyword, read_only, words};
use crate::bind::limits::{self, MAX_TOKENS};

const OPERATORS: &[&str] =
    &["IS DISTINCT FROM", "IS NOT DISTINCT FROM", "AT TIME ZONE", "NOT GLOB", "GLOB"];

const NAMES: &[(&str, &str)] = &[
    ("double precision", "DOUBLE"),
    ("character varying", "VARCHAR"),
    ("char varying", "VARCHAR"),
    ("timestamp with time zone", "TIMESTAMP WITH TIME ZONE"),
    ("timestamp without time zone", "TIMESTAMP"),
    ("time with time zone", "TIME WITH TIME ZONE"),
    ("time without time zone", "TIME"),
    ("grouping sets", "grouping sets"),
];

const EXCLUDES: &[(&str, Exclude)] = &[
    ("exclude current row", Exclude::CurrentRow),
    ("exclude group", Exclude::Group),
    ("exclude ties", Exclude::Ties),
    ("exclude no others", Exclude::NoOthers),
];

const REFUSED: &str = "COLLATE,LAMBDA,PIVOT_LONGER,PIVOT_WIDER,POSITIONAL JOIN,SUMMARIZE,\
    TABLESAMPLE,USING KEY,USING SAMPLE";

/// What is known of the text inside one pair of brackets.
#[derive(Default)]
struct Group {
    /// Where its first token is, among those written.
    start: usize,
    is_square: bool,
    /// It follows `= ANY`, where sqlparser reads most queries only in a second pair.
    is_doubled: bool,
    /// Its query has a SELECT or a FROM by now.
    has_begun: bool,
    has_with: bool,
    /// Where a FROM stands that no SELECT has followed yet.
    lone_from: Option<usize>,
}

#[derive(Default)]
struct TokenRewriter {
    input: VecDeque<TokenWithSpan>,
    output: Vec<TokenWithSpan>,
    group: Group,
    outer_groups: Vec<Group>,
    notes: Notes,
}

pub fn patch(raw: Vec<TokenWithSpan>, is_view: bool) -> Result<(Vec<TokenWithSpan>, Notes)> {
    let input = raw.into_iter().filter(|it| !matches!(it.token, Token::Whitespace(_))).collect();
    let mut patcher = TokenRewriter { input, ..TokenRewriter::default() };
    if patcher.input.len() > MAX_TOKENS {
        return Err(limits::exceeded(MAX_TOKENS, "tokens"));
    }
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

impl TokenRewriter {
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
        if *self.previous() == Token::Period || self.expects_alias() {
            self.replace(1, [name(&word.value)], span);
            return Ok(());
        }
        if let Some(form) = REFUSED.split(',').find(|form| self.sees(form)) {
            return Err(Error::unsupported(form));
        }
        if words::is(self.peek(0), "pivot unpivot") && (is_start || self.group.has_with) {
            let form = word.value.to_uppercase();
            let next = format!("write FROM t {form} (value FOR name IN (...))");
            return Err(Error::unsupported(format!("{form} as a statement")).with_next(next));
        }
        refuse(word.keyword == Keyword::FOR && self.group.is_square, "a list comprehension")?;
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
        } else if self.eat("limit all") {
            self.push([keyword("LIMIT"), keyword("NULL")], span);
        } else if self.sees("isnull") {
            self.replace(1, [keyword("IS"), keyword("NULL")], span);
        } else if self.sees("ignore nulls") || self.sees("respect nulls") {
            self.move_null_treatment()?;
        } else if self.sees("asof")
            && words::is(self.peek(1), "join inner left right full semi anti")
        {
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
            self.check_keyword(&word)?;
            self.track_query(word.keyword, is_start);
            if !words::is_keyword(word.keyword) {
                word.keyword = Keyword::NoKeyword;
            }
            self.replace(1, [Token::Word(word)], span);
        }
        Ok(())
    }

    fn is_in_brackets_after(&self, choices: &str) -> bool {
        let before = self.group.start.checked_sub(2).and_then(|at| self.output.get(at));
        before.is_some_and(|it| words::is(&it.token, choices))
    }

    fn expects_alias(&self) -> bool {
        words::is(self.previous(), "as") && (self.group.has_begun || self.group.lone_from.is_some())
    }

    /// Fails on a keyword of DuckDB's that sqlparser would take for a name.
    fn check_keyword(&self, word: &Word) -> Result<()> {
        let (token, next) = (self.peek(0), self.peek(1));
        refuse(self.sees("export_state") && *self.previous() == Token::RParen, "EXPORT_STATE")?;
        if *self.previous() == Token::LParen && words::is(token, "describe show") {
            return Err(Error::unsupported("DESCRIBE or SHOW in a subquery"));
        }
        let is_in_place = if self.sees("array") {
            // `x::INT ARRAY[3]` is a type too, which the parser fails on.
            if !matches!(next, Token::LParen | Token::LBracket) {
                return Err(Error::unsupported("ARRAY after a type, or as a name,"));
            }
            true
        } else if words::is(token, words::ALSO_OPERATORS) {
            matches!(next, Token::LParen | Token::SingleQuotedString(_))
                || *self.previous() == Token::DoubleColon
                || words::is(self.previous(), "as")
        } else if self.sees("placing") {
            self.is_in_brackets_after("overlay")
        } else {
            self.output.is_empty() || !words::is(token, words::ALSO_RESERVED)
        };
        if is_in_place { Ok(()) } else { Err(misplaced_keyword(&word.value)) }
    }

    fn track_query(&mut self, keyword: Keyword, is_start: bool) {
        match keyword {
            Keyword::WITH => self.group.has_with = !self.group.has_begun,
            Keyword::SELECT => {
                (self.group.has_begun, self.group.has_with) = (true, false);
                self.group.lone_from = None;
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
            _ => {}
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

    /// Puts it after the call. Inside, sqlparser would give it to a call in the last argument.
    fn move_null_treatment(&mut self) -> Result<()> {
        if *self.peek(2) != Token::RParen {
            let cause = "syntax error: IGNORE or RESPECT NULLS must end a call's arguments";
            return Err(Error::invalid(cause, "write lag(x IGNORE NULLS)"));
        }
        let words: Vec<_> = self.input.drain(..2).collect();
        self.symbol(Token::RParen, self.input[0].span)?;
        self.output.extend(words);
        Ok(())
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
}
