//! Casts from text, and what the parsers share.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, StringArray};
use arrow::datatypes::{
    ArrowPrimitiveType, Date32Type, Float32Type, Float64Type, IntervalMonthDayNanoType,
    Time64MicrosecondType, TimestampMicrosecondType,
};

use super::{numbers, parse_interval, parse_number, parse_time};
use crate::rows::{binaries, primitives};
use crate::{Context, Error, Result, Type};

pub enum Rejection {
    /// DuckDB rejects the text too.
    Invalid,
    /// DuckDB may accept it, so NULL would be a wrong answer.
    Unsure,
}

pub fn from_text(texts: &StringArray, to: &Type, context: &Context) -> Result<Option<ArrayRef>> {
    let text = |row| texts.value(row).as_bytes();
    let parsed: ArrayRef = match to {
        Type::Boolean => {
            Arc::new(texts.iter().map(|text| boolean(text?)).collect::<BooleanArray>())
        }
        Type::Float => each_or_refuse::<Float32Type>(texts, to, parse_number::float)?,
        Type::Double => each_or_refuse::<Float64Type>(texts, to, parse_number::float)?,
        Type::Decimal { precision, scale } => {
            numbers::from_sign_magnitudes(texts, *scale, to, |row| {
                parse_number::decimal(text(row), *precision, *scale)
            })
        }
        Type::BigNum => Arc::new(binaries(texts, context.max_bytes, &mut |row, out| {
            Ok(parse_number::bignum(text(row), out).is_some())
        })?),
        Type::Blob => Arc::new(binaries(texts, context.max_bytes, &mut |row, out| {
            Ok(blob(text(row), out).is_some())
        })?),
        Type::Date => each::<Date32Type>(texts, |text| parse_time::date(text.as_bytes())),
        Type::Time => each::<Time64MicrosecondType>(texts, |it| parse_time::time(it.as_bytes())),
        Type::Timestamp => {
            each::<TimestampMicrosecondType>(texts, |text| parse_time::timestamp(text.as_bytes()))
        }
        Type::TimestampTz => each_or_refuse::<TimestampMicrosecondType>(texts, to, |text| {
            parse_time::instant(text.as_bytes(), context.zone)
        })?,
        Type::Interval => each::<IntervalMonthDayNanoType>(texts, parse_interval::interval),
        _ if to.is_integer() => {
            numbers::from_sign_magnitudes(texts, 0, to, |row| parse_number::integer(text(row), to))
        }
        _ => return Ok(None),
    };
    Ok(Some(parsed))
}

fn each_or_refuse<T: ArrowPrimitiveType>(
    texts: &StringArray,
    to: &Type,
    parse: impl Fn(&str) -> Result<T::Native, Rejection>,
) -> Result<ArrayRef> {
    let mut unsure = None;
    let values = primitives::<T>(texts, |row| {
        let value = parse(texts.value(row));
        if matches!(value, Err(Rejection::Unsure)) && texts.is_valid(row) {
            unsure.get_or_insert(row);
        }
        value.ok()
    });
    unsure.map_or(Ok(Arc::new(values)), |row| Err(unsupported(texts.value(row), to)))
}

pub fn unsupported(text: &str, to: impl std::fmt::Display) -> Error {
    let text = &text[..text.floor_char_boundary(200)];
    let form = format!("casting text such as '{text}' to {to}");
    Error::unsupported(form).with_next("write the value in a plainer form")
}

fn each<T: ArrowPrimitiveType>(
    texts: &StringArray,
    parse: fn(&str) -> Option<T::Native>,
) -> ArrayRef {
    Arc::new(primitives::<T>(texts, |row| parse(texts.value(row))))
}

fn boolean(text: &str) -> Option<bool> {
    let among = |words: [&str; 5]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    let yes = among(["true", "t", "yes", "y", "1"]);
    (yes || among(["false", "f", "no", "n", "0"])).then_some(yes)
}

fn blob(mut text: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let hex = |digit: &u8| char::from(*digit).to_digit(16).map(|it| it as u8);
    loop {
        let (byte, rest) = match text {
            [] => return Some(()),
            [b'\\', b'x', high, low, rest @ ..] => ((hex(high)? << 4) | hex(low)?, rest),
            [b'\\' | 0x80.., ..] => return None,
            [byte, rest @ ..] => (*byte, rest),
        };
        out.push(byte);
        text = rest;
    }
}

pub fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

pub fn trim(text: &[u8]) -> &[u8] {
    let mut cursor = Cursor(text);
    cursor.take_while(is_space);
    &cursor.0[..cursor.0.iter().rposition(|byte| !is_space(byte)).map_or(0, |last| last + 1)]
}

/// The text that is still to be read.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn take_while(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().take_while(|byte| wanted(byte)).count());
        taken
    }

    pub fn digits(&mut self) -> &'a [u8] {
        self.take_while(u8::is_ascii_digit)
    }

    /// One digit, or as many as `max_digits`.
    pub fn number(&mut self, max_digits: usize) -> Option<i64> {
        let count = self.0.iter().take(max_digits).take_while(|byte| byte.is_ascii_digit()).count();
        let digits;
        (digits, self.0) = self.0.split_at(count);
        (count > 0).then(|| digits.iter().fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0')))
    }

    /// Passes over `word`, in either case, if it comes next.
    pub fn eat(&mut self, word: &[u8]) -> bool {
        let split = self.0.split_at_checked(word.len());
        let found = split.filter(|(start, _)| start.eq_ignore_ascii_case(word));
        found.map(|(_, rest)| self.0 = rest).is_some()
    }

    pub fn expect(&mut self, word: &[u8]) -> Option<()> {
        self.eat(word).then_some(())
    }

    /// Whether the sign, if there is one, is a minus.
    pub fn sign(&mut self) -> bool {
        !self.eat(b"+") && self.eat(b"-")
    }

    pub fn is_blank(&self) -> bool {
        self.0.iter().all(is_space)
    }
}
