//! Numbers from text.

use std::borrow::Cow;
use std::str::FromStr;

use super::POWERS_OF_TEN;
use super::numbers::SignMagnitude;
use super::parse::{Cursor, Rejection, is_space, trim};
use crate::{Type, bignum};

/// `-12.5e3`, in its parts.
struct Written<'a> {
    negative: bool,
    /// Without zeros in front.
    whole: &'a [u8],
    fraction: &'a [u8],
    exponent: i16,
}

impl Written<'_> {
    fn read(text: &[u8]) -> Option<Written<'_>> {
        let mut cursor = Cursor(text);
        let negative = cursor.sign();
        let zeros = cursor.take_while(|digit| *digit == b'0');
        let whole = cursor.digits();
        let fraction = if cursor.eat(b".") { cursor.digits() } else { &[] };
        let exponent = match cursor.0 {
            [] => 0,
            [b'e' | b'E', rest @ ..] => {
                std::str::from_utf8(rest.strip_suffix(b".").unwrap_or(rest)).ok()?.parse().ok()?
            }
            _ => return None,
        };
        let has_digits = zeros.len() + whole.len() + fraction.len() > 0;
        has_digits.then_some(Written { negative, whole, fraction, exponent })
    }

    /// The number times 10 to the `scale`, with a half rounded away from zero.
    fn scaled(&self, scale: u8) -> Option<SignMagnitude> {
        let shift = isize::from(self.exponent) + isize::from(scale);
        let Some(kept) = self.whole.len().checked_add_signed(shift) else {
            return Some((false, 0));
        };
        let (whole, dropped_whole) = self.whole.split_at(kept.min(self.whole.len()));
        let wanted = kept - whole.len();
        let (fraction, dropped) = self.fraction.split_at(wanted.min(self.fraction.len()));
        let round_up = dropped_whole.first().or(dropped.first()).is_some_and(|it| *it >= b'5');
        let times_ten = |value: u128, times: usize| match value {
            0 => Some(0),
            _ => value.checked_mul(*POWERS_OF_TEN.get(times)? as u128),
        };
        let value = times_ten(digits(whole)?, fraction.len())?.checked_add(digits(fraction)?)?;
        let value = times_ten(value, wanted - fraction.len())?.checked_add(round_up.into())?;
        Some((self.negative, value))
    }
}

#[inline]
fn digits(text: &[u8]) -> Option<u128> {
    let (low, high) = bignum::halves(bignum::parse_256(text)?);
    (high == 0).then_some(low)
}

/// An underscore may stand between two digits. Any other is left, for the parser to reject.
fn without_underscores(text: &[u8], is_digit: fn(&u8) -> bool) -> Cow<'_, [u8]> {
    if !text.contains(&b'_') {
        return Cow::Borrowed(text);
    }
    let digit_at = |at: usize| text.get(at).is_some_and(is_digit);
    let joins = |at: usize| text[at] == b'_' && digit_at(at.wrapping_sub(1)) && digit_at(at + 1);
    (0..text.len()).filter(|at| !joins(*at)).map(|at| text[at]).collect()
}

#[inline]
pub fn integer(text: &[u8], to: &Type) -> Option<SignMagnitude> {
    match digits(text) {
        Some(plain) if !text.is_empty() => Some((false, plain)),
        _ => other_integer(text, to),
    }
}

fn other_integer(text: &[u8], to: &Type) -> Option<SignMagnitude> {
    let mut cursor = Cursor(text);
    cursor.take_while(is_space);
    if let Some((_, radix)) = [(b"0x", 16), (b"0b", 2)].into_iter().find(|it| cursor.eat(it.0)) {
        let digits = without_underscores(cursor.0, u8::is_ascii_hexdigit);
        let value = digits.iter().try_fold(0u128, |value, digit| {
            value.checked_mul(radix.into())?.checked_add(char::from(*digit).to_digit(radix)?.into())
        });
        return value.filter(|_| !digits.is_empty()).map(|it| (false, it));
    }
    if to.is_unsigned_integer() && cursor.eat(b"-") && cursor.0.iter().any(|it| *it != b'0') {
        return None;
    }
    let text = without_underscores(trim(text), u8::is_ascii_digit);
    let written = Written::read(&text)?;
    // DuckDB reads the digits on each side of the point into an integer of their own.
    let limit = match to {
        Type::HugeInt => i128::MAX as u128,
        Type::UHugeInt => u128::MAX,
        Type::UBigInt => u64::MAX.into(),
        _ => i64::MAX as u128,
    };
    digits(written.whole).filter(|it| it.saturating_sub(written.negative.into()) <= limit)?;
    if matches!(to, Type::HugeInt | Type::UHugeInt) && written.exponent >= 0 {
        digits(written.fraction).filter(|it| *it <= limit)?;
    }
    written.scaled(0)
}

/// The caller checks the result against the precision.
pub fn decimal(text: &[u8], precision: u8, scale: u8) -> Option<SignMagnitude> {
    let plain;
    let mut written = match Written::read(text) {
        Some(written) => written,
        None => {
            plain = without_underscores(trim(text), u8::is_ascii_digit);
            Written::read(&plain)?
        }
    };
    let places = precision - scale;
    if written.whole.len() > usize::from(places) {
        return None;
    }
    if written.exponent > 0 {
        // DuckDB applies the exponent last, to the digits that fitted its storage.
        let stored = [4, 9, 18].into_iter().find(|it| usize::from(precision) <= *it).unwrap_or(38);
        let kept = written.fraction.len().min(stored - written.whole.len());
        written.fraction = &written.fraction[..kept];
        // It counts the zeros after the point as digits too.
        let zeros = written.exponent - kept.saturating_sub(scale.into()) as i16;
        if zeros > places.into() && digits(written.fraction) != Some(0) {
            return None;
        }
    }
    written.scaled(scale)
}

pub fn bignum(text: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let mut cursor = Cursor(text);
    let negative = cursor.sign();
    if let Some(limbs) = bignum::parse_256(cursor.0).filter(|_| !cursor.0.is_empty()) {
        bignum::encode_256(negative, limbs, out);
        return Some(());
    }
    let whole = cursor.digits();
    let fraction = if cursor.eat(b".") { cursor.digits() } else { &[] };
    if !cursor.0.is_empty() || whole.len() + fraction.len() == 0 {
        return None;
    }
    bignum::encode_digits(negative, whole, fraction.first().is_some_and(|it| *it >= b'5'), out)
}

pub fn float<F: FromStr>(text: &str) -> Result<F, Rejection> {
    if let Ok(plain) = text.parse() {
        return Ok(plain);
    }
    let value = other_float(text).ok_or(Rejection::Invalid)?;
    // Past 19 digits, DuckDB may count an underscore as one more.
    let whole = text.split(['.', 'e', 'E']).next().unwrap_or(text);
    if whole.contains('_') && whole.len() > 20 { Err(Rejection::Unsure) } else { Ok(value) }
}

fn other_float<F: FromStr>(text: &str) -> Option<F> {
    let text = without_underscores(trim(text.as_bytes()), u8::is_ascii_digit);
    let mut text = std::str::from_utf8(&text).ok()?;
    if text.starts_with("+-") {
        text = &text[1..];
    }
    // C lets a NaN carry a name, as in `nan(ind)`.
    if let Some((nan, name)) = text.strip_suffix(')').and_then(|it| it.split_once('('))
        && nan.ends_with(['n', 'N'])
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    {
        text = nan;
    }
    text.parse().ok()
}
