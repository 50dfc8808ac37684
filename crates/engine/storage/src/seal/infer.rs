//! The type that a column of text is written in. Where a type would lose digits, it stays text.

use std::fmt::LowerExp;
use std::str::FromStr;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, StringArray};
use planwright_types::Type;
use planwright_types::cast::cast;

use crate::in_utc;

/// How a value is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    Boolean,
    /// One that a DOUBLE holds too.
    Integer,
    LongInteger,
    Double,
    Date,
    Time,
    Timestamp,
    /// With an offset from UTC.
    Instant,
    Text,
}

impl Form {
    pub fn of(text: &str) -> Form {
        let text = text.trim_matches(' ');
        let is_one_of = |words: &[&str]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
        match Number::parse(text) {
            Some(number)
                if text.starts_with('+')
                    || (number.whole.len() > 1 && number.whole.starts_with('0')) =>
            {
                Form::Text
            }
            Some(number) if number.is_integer => match text.parse::<i64>() {
                Ok(value) if value.unsigned_abs() <= 1 << 53 => Form::Integer,
                Ok(_) => Form::LongInteger,
                Err(_) => Form::Text,
            },
            Some(number) if number.survives::<f64>(f64::DIGITS) => Form::Double,
            Some(_) => Form::Text,
            None if is_one_of(&["nan", "inf", "-inf", "infinity", "-infinity"]) => Form::Double,
            None if is_one_of(&["true", "false", "t", "f", "yes", "no"]) => Form::Boolean,
            None => temporal(text).unwrap_or(Form::Text),
        }
    }

    /// The form of a column that has both.
    pub fn and(self, other: Form) -> Form {
        match (self.min(other), self.max(other)) {
            _ if self == other => self,
            (Form::Integer, wider @ (Form::LongInteger | Form::Double))
            | (Form::Date | Form::Timestamp, wider @ (Form::Timestamp | Form::Instant)) => wider,
            _ => Form::Text,
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Form::Integer | Form::LongInteger | Form::Double)
    }

    pub fn has_date(self) -> bool {
        matches!(self, Form::Date | Form::Timestamp | Form::Instant)
    }

    pub fn ty(self) -> Type {
        match self {
            Form::Boolean => Type::Boolean,
            Form::Integer | Form::LongInteger => Type::BigInt,
            Form::Double => Type::Double,
            Form::Date => Type::Date,
            Form::Time => Type::Time,
            Form::Timestamp => Type::Timestamp,
            Form::Instant => Type::TimestampTz,
            Form::Text => Type::Varchar,
        }
    }
}

/// `known`, widened by these values. `None` while all are NULL.
pub fn widen(known: Option<Form>, texts: &StringArray, has_strings: bool) -> Option<Form> {
    let mut form = known;
    for text in texts.iter().flatten() {
        if form == Some(Form::Text) {
            break;
        }
        let own = Form::of(text);
        form = Some(form.map_or(own, |form| form.and(own)));
    }
    Some(match form? {
        temporal @ (Form::Date | Form::Time | Form::Timestamp | Form::Instant) => {
            let array: ArrayRef = Arc::new(texts.clone());
            let values = cast(&array, &Type::Varchar, &temporal.ty(), true, &in_utc());
            if values.is_ok_and(|it| it.null_count() == texts.null_count()) {
                temporal
            } else {
                Form::Text
            }
        }
        _ if has_strings => Form::Text,
        form => form,
    })
}

/// Only with the year first, since 01/02/2024 can be read in two ways.
fn temporal(text: &str) -> Option<Form> {
    fn digits(text: &str, min: usize, max: usize) -> Option<&str> {
        let count = text.bytes().take_while(u8::is_ascii_digit).count();
        (min..=max).contains(&count).then(|| &text[count..])
    }
    fn clock(text: &str) -> Option<&str> {
        let rest = digits(digits(text, 1, 2)?.strip_prefix(':')?, 2, 2)?;
        let rest = rest.strip_prefix(':').map_or(Some(rest), |seconds| digits(seconds, 2, 2))?;
        let Some(fraction) = rest.strip_prefix('.') else { return Some(rest) };
        let rest = digits(fraction, 1, 12)?;
        (fraction[..fraction.len() - rest.len()].trim_end_matches('0').len() <= 6).then_some(rest)
    }
    if clock(text) == Some("") {
        return Some(Form::Time);
    }
    let month = digits(text, 4, 4)?.strip_prefix(['-', '/'])?;
    let rest = digits(digits(month, 1, 2)?.strip_prefix(['-', '/'])?, 1, 2)?;
    if rest.is_empty() {
        return Some(Form::Date);
    }
    match clock(rest.strip_prefix([' ', 'T'])?)? {
        "" | " UTC" => Some(Form::Timestamp),
        offset => (offset == "Z" || offset.starts_with(['+', '-'])).then_some(Form::Instant),
    }
}

/// A number in decimal notation.
pub struct Number<'a> {
    text: &'a str,
    whole: &'a str,
    fraction: &'a str,
    exponent: i32,
    /// Written without a point or an exponent.
    pub is_integer: bool,
}

impl Number<'_> {
    pub fn parse(text: &str) -> Option<Number<'_>> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let split =
            |text| str::split_at(text, str::bytes(text).take_while(u8::is_ascii_digit).count());
        let (whole, rest) = split(unsigned);
        let is_integer = rest.is_empty();
        let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), split);
        let exponent =
            if rest.is_empty() { 0 } else { rest.strip_prefix(['e', 'E'])?.parse().ok()? };
        (whole.len() + fraction.len() > 0).then_some(Number {
            text,
            whole,
            fraction,
            exponent,
            is_integer,
        })
    }

    /// How many digits after the point it needs.
    pub fn places(&self) -> i64 {
        let mut digits = self.whole.bytes().chain(self.fraction.bytes()).rev();
        let zeros = digits.position(|digit| digit != b'0');
        zeros
            .map_or(0, |zeros| self.fraction.len() as i64 - zeros as i64 - i64::from(self.exponent))
    }

    /// Whether the nearest float prints as the same digits. Any `sure` digits do.
    pub fn survives<Float: FromStr + LowerExp>(&self, sure: u32) -> bool {
        if self.exponent == 0 && self.whole.len() + self.fraction.len() <= sure as usize {
            return true;
        }
        let significant =
            |number: &Number| [number.whole, number.fraction].concat().trim_matches('0').to_owned();
        let (ours, Ok(float)) = (significant(self), self.text.parse::<Float>()) else {
            return false;
        };
        let printed = [format!("{float:e}"), format!("{float:.*e}", ours.len().clamp(1, 800) - 1)];
        printed.iter().any(|text| Number::parse(text).is_some_and(|it| significant(&it) == ours))
    }
}
