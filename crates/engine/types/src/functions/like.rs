//! LIKE, ILIKE and GLOB.

use std::ops::RangeInclusive;
use std::str::Chars;
use std::sync::Arc;

use arrow::array::{AsArray, BooleanArray};
use arrow::buffer::BooleanBuffer;

use memchr::memmem::Finder;

use super::case::lower;
use super::registry::{Call, Registry, fails_only_if};
use super::rows::{Text, kernel, nulls, parts};
use crate::{Error, Expr, Kernel, Result, Type, build, refuse};

pub fn register(registry: &mut Registry) {
    let texts = [Type::Varchar, Type::Varchar, Type::Varchar];
    let forms = [("~~", "!~~", 2, false), ("~~*", "!~~*", 2, true)];
    let escaped = [
        ("like_escape", "not_like_escape", 3, false),
        ("ilike_escape", "not_ilike_escape", 3, true),
    ];
    for (name, negated, count, fold) in forms.into_iter().chain(escaped) {
        registry.typed(name, &texts[..count], move |call| like(call, fold));
        registry.typed(negated, &texts[..count], move |call| {
            like(Call { name, ..call }, fold).map(build::not)
        });
    }
    registry.typed("~~~", &texts[..2], |call| {
        call.prepared(1, Type::Boolean, false, |pattern| {
            let nothing = || vec![Token::Class { among: true, ranges: Vec::new() }];
            Ok(matcher(glob(pattern).unwrap_or_else(nothing), false))
        })
    });
}

fn like(call: Call, fold: bool) -> Result<Expr> {
    let mut escape = None;
    if call.args.len() == 3 {
        let value = call.constant(2)?;
        if value.as_text().is_some_and(|text| text.len() > 1) {
            return Err(Error::invalid("the ESCAPE text is too long", "give one ASCII character"));
        }
        escape = value.as_text().and_then(|text| text.chars().next());
        refuse(fold && escape.is_some_and(char::is_alphabetic), "a letter as the ESCAPE of ILIKE")?;
    }
    let can_fail = escape.is_some() && !call.args[1].is_constant();
    let prepare = move |pattern: &str| Ok(matcher(parse(pattern, escape, fold)?, fold));
    Ok(fails_only_if(can_fail, call.prepared(1, Type::Boolean, false, prepare)?))
}

#[derive(Clone, PartialEq)]
enum Token {
    Byte(u8),
    AnyRun,
    /// One character that is, or is not, among these ranges.
    Class {
        among: bool,
        ranges: Vec<RangeInclusive<char>>,
    },
}

impl Token {
    const ANY_CHARACTER: Token = Token::Class { among: false, ranges: Vec::new() };
}

fn parse(pattern: &str, escape: Option<char>, fold: bool) -> Result<Vec<Token>> {
    let (mut tokens, mut rest) = (Vec::new(), pattern.chars());
    while let Some(next) = rest.next() {
        let character = match next {
            _ if Some(next) == escape => rest.next().ok_or_else(|| {
                Error::value(
                    "the pattern ends with its ESCAPE character",
                    "write that character twice",
                )
            })?,
            '%' | '_' => {
                tokens.push(if next == '%' { Token::AnyRun } else { Token::ANY_CHARACTER });
                continue;
            }
            _ => next,
        };
        tokens.extend(plain(if fold { lower(character) } else { character }));
    }
    Ok(tokens)
}

/// A malformed pattern matches nothing.
fn glob(pattern: &str) -> Option<Vec<Token>> {
    let (mut tokens, mut rest) = (Vec::new(), pattern.chars());
    while let Some(next) = rest.next() {
        match next {
            '*' => tokens.push(Token::AnyRun),
            '?' => tokens.push(Token::ANY_CHARACTER),
            '[' => tokens.push(class(&mut rest)?),
            '\\' => tokens.extend(plain(rest.next()?)),
            _ => tokens.extend(plain(next)),
        }
    }
    Some(tokens)
}

fn class(rest: &mut Chars) -> Option<Token> {
    let (among, mut ranges) = (!rest.as_str().starts_with('!'), Vec::new());
    let mut low = rest.nth((!among).into())?;
    while low != ']' || ranges.is_empty() {
        let is_range = rest.as_str().starts_with('-') && !rest.as_str().starts_with("-]");
        ranges.push(low..=if is_range { rest.nth(1)? } else { low });
        low = rest.next()?;
    }
    Some(Token::Class { among, ranges })
}

fn plain(character: char) -> impl Iterator<Item = Token> {
    character.to_string().into_bytes().into_iter().map(Token::Byte)
}

fn matcher(tokens: Vec<Token>, fold: bool) -> Kernel {
    let pieces = Pieces::new(&tokens);
    let test = move |text: &str| {
        pieces.as_ref().map_or_else(|| matches(&tokens, text), |it| it.matches(text.as_bytes()))
    };
    if fold {
        return kernel::<Text, bool>(move |text, row| {
            if !text.is_ascii() {
                return test(row.collect(text.chars().map(lower)));
            }
            row.text.push_str(text);
            row.text.make_ascii_lowercase();
            test(&row.text)
        });
    }
    Arc::new(move |args, rows, _| {
        let (texts, mask) = parts(&args[0]);
        let texts = texts.as_string::<i32>();

        let found = BooleanBuffer::collect_bool(rows, |row| test(texts.value(row & mask)));
        Ok(Arc::new(BooleanArray::new(found, nulls(args, rows))))
    })
}

/// A pattern of plain texts with `%` between them.
struct Pieces {
    first: Vec<u8>,
    middle: Vec<Finder<'static>>,
    last: Vec<u8>,
}

impl Pieces {
    fn new(tokens: &[Token]) -> Option<Pieces> {
        let byte = |token: &Token| if let Token::Byte(byte) = token { Some(*byte) } else { None };
        let pieces = tokens.split(|token| *token == Token::AnyRun);
        let mut pieces = pieces.map(|piece| piece.iter().map(byte).collect::<Option<Vec<u8>>>());
        let (first, last) = (pieces.next()??, pieces.next_back()??);
        let middle =
            pieces.map(|piece| Some(Finder::new(&piece?).into_owned())).collect::<Option<_>>()?;
        Some(Pieces { first, middle, last })
    }

    fn matches(&self, text: &[u8]) -> bool {
        let text =
            if self.first.is_empty() { Some(text) } else { text.strip_prefix(&self.first[..]) };
        let text = if self.last.is_empty() {
            text
        } else {
            text.and_then(|it| it.strip_suffix(&self.last[..]))
        };
        let after = |rest: &[u8], piece: &Finder| Some(piece.find(rest)? + piece.needle().len());
        text.and_then(|text| {
            self.middle.iter().try_fold(text, |rest, piece| rest.get(after(rest, piece)?..))
        })
        .is_some()
    }
}

/// On a mismatch only the latest `%` needs to take more, so the time is at most quadratic.
fn matches(tokens: &[Token], text: &str) -> bool {
    let (mut next, mut at, mut latest_run) = (0, 0, None);
    loop {
        let taken = match (tokens.get(next), text.as_bytes().get(at)) {
            (None, None) => return true,
            (Some(Token::AnyRun), _) => {
                latest_run = Some((next + 1, at));
                Some(0)
            }
            (Some(Token::Byte(wanted)), Some(byte)) => (wanted == byte).then_some(1),
            (Some(Token::Class { among, ranges }), Some(_)) => {
                let fits = |it: &char| ranges.iter().any(|range| range.contains(it)) == *among;
                text.get(at..).and_then(|rest| rest.chars().next()).filter(fits).map(char::len_utf8)
            }
            _ => None,
        };
        (next, at) = match (taken, &mut latest_run) {
            (Some(taken), _) => (next + 1, at + taken),
            (None, Some((after, from))) if *from < text.len() => {
                *from += 1;
                (*after, *from)
            }
            (None, _) => return false,
        };
    }
}
