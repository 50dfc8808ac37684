//! Dates, times and timestamps from text.

use super::calendar::{self, MICROS_PER_DAY, MICROS_PER_SECOND};
use super::parse::{Cursor, Rejection, is_space};
use crate::Zone;

/// What a text says of its time zone.
enum Suffix<'a> {
    Unstated,
    Offset(i64),
    Named(&'a [u8]),
}

/// A time of day after the date is checked, and then left out.
pub fn date(text: &[u8]) -> Option<i32> {
    let mut cursor = Cursor(text);
    let days = read_date(&mut cursor)?;
    (cursor.is_blank() || read_rest(cursor).is_some()).then_some(days)
}

pub fn time(text: &[u8]) -> Option<i64> {
    let mut cursor = Cursor(text);
    let Some(micros) = read_clock(&mut cursor) else {
        let micros = timestamp(text).filter(|it| !calendar::is_infinite(*it))?;
        return Some(micros.rem_euclid(MICROS_PER_DAY));
    };
    cursor.take_while(is_space);
    let ends = cursor.0.is_empty() || matches!(read_zone(cursor), Some(Suffix::Offset(_)));
    (ends && micros <= MICROS_PER_DAY).then_some(micros)
}

/// The time as written. An offset or a zone is left out.
pub fn timestamp(text: &[u8]) -> Option<i64> {
    read_timestamp(text).map(|it| it.0)
}

pub fn instant(text: &[u8], default: Zone) -> Result<i64, Rejection> {
    let (local, zone) = read_timestamp(text).ok_or(Rejection::Invalid)?;
    let instant = match zone {
        Suffix::Unstated => calendar::from_local(local, default),
        Suffix::Offset(offset) => calendar::shift(local, -offset),
        Suffix::Named([b'+' | b'-', ..]) => None,
        // DuckDB knows more names, such as PST.
        Suffix::Named(name) => {
            let zone = Zone::named(&String::from_utf8_lossy(name));
            calendar::from_local(local, zone.map_err(|_| Rejection::Unsure)?)
        }
    };
    instant.ok_or(Rejection::Invalid)
}

fn read_timestamp(text: &[u8]) -> Option<(i64, Suffix<'_>)> {
    let mut cursor = Cursor(text);
    let days = read_date(&mut cursor)?;
    if cursor.0.is_empty() {
        let is_epoch = text.iter().any(|byte| byte.eq_ignore_ascii_case(&b'e'));
        let zone = if is_epoch { Suffix::Offset(0) } else { Suffix::Unstated };
        return Some((calendar::timestamp(days, 0)?, zone));
    }
    let (micros, zone) = read_rest(cursor)?;
    Some((calendar::timestamp(days, micros)?, zone))
}

fn read_date(cursor: &mut Cursor) -> Option<i32> {
    cursor.take_while(is_space);
    let negative = cursor.eat(b"-");
    let Some(year) = cursor.number(18) else {
        let infinite = cursor.eat(b"infinity") || cursor.0.len() == 3 && cursor.eat(b"inf");
        let infinity = if negative { -i32::MAX } else { i32::MAX };
        let days = if infinite { infinity } else { cursor.expect(b"epoch").map(|()| 0)? };
        cursor.take_while(is_space);
        return cursor.0.is_empty().then_some(days);
    };
    let separator = [*cursor.0.first().filter(|it| b"-/\\ ".contains(it))?];
    cursor.expect(&separator)?;
    let month = cursor.number(2)?;
    cursor.expect(&separator)?;
    let day = cursor.number(2)?;
    let before_christ = cursor.eat(b" (bc)");
    if cursor.0.first().is_some_and(u8::is_ascii_digit)
        || before_christ && (negative || year == 0)
        || year > i32::MAX.into()
    {
        return None;
    }
    let year = if negative || before_christ { i64::from(before_christ) - year } else { year };
    let days = calendar::days(year, month, day);
    let exists = (1..=12).contains(&month) && (1..=28).contains(&day)
        || calendar::civil(days) == (year, month, day);
    (exists && days.abs() < i32::MAX.into()).then_some(days as i32)
}

/// What follows a timestamp's date.
fn read_rest(mut cursor: Cursor<'_>) -> Option<(i64, Suffix<'_>)> {
    cursor.0 = cursor.0.strip_prefix(b"T").unwrap_or(cursor.0);
    cursor.take_while(is_space);
    let mut clock = Cursor(cursor.take_while(|byte| !is_space(byte) && !b"Z+-".contains(byte)));
    let micros = read_clock(&mut clock)?;
    (clock.0.is_empty() && micros <= MICROS_PER_DAY).then_some((micros, read_zone(cursor)?))
}

/// `H:M`, `H:M:S` or `H:M:S.F`, with any number of hours.
pub fn read_clock(cursor: &mut Cursor) -> Option<i64> {
    cursor.take_while(is_space);
    let hours = cursor.number(9)?;
    cursor.expect(b":")?;
    let sixtieths = |cursor: &mut Cursor| match cursor.0 {
        [] => Some(0),
        _ => cursor.number(2).filter(|count| *count < 60),
    };
    let minutes = hours * 60 + sixtieths(cursor)?;
    if !cursor.eat(b":") {
        return cursor.0.is_empty().then_some(minutes * 60 * MICROS_PER_SECOND);
    }
    let seconds = minutes * 60 + sixtieths(cursor)?;
    let fraction = if cursor.eat(b".") { cursor.digits() } else { &[] };
    let digit = |at| fraction.get(at).map_or(0, |digit: &u8| i64::from(digit - b'0'));
    Some((0..6).fold(seconds, |micros, at| micros * 10 + digit(at)))
}

fn read_zone(mut cursor: Cursor<'_>) -> Option<Suffix<'_>> {
    let zone = match cursor.0 {
        [] => Suffix::Unstated,
        [b'Z', ..] => cursor.expect(b"Z").map(|()| Suffix::Offset(0))?,
        [b'+' | b'-', ..] => Suffix::Offset(read_offset(&mut cursor)?),
        _ => {
            cursor.expect(b" ")?;
            match cursor.take_while(|it| it.is_ascii_alphanumeric() || b"_/+-:".contains(it)) {
                [] => Suffix::Unstated,
                name => Suffix::Named(name),
            }
        }
    };
    cursor.is_blank().then_some(zone)
}

/// `+HH`, `+HHMM`, `+HH:MM` or `+HH:MM:SS`.
fn read_offset(cursor: &mut Cursor) -> Option<i64> {
    let sign = if cursor.sign() { -1 } else { 1 };
    let pair = |cursor: &mut Cursor| {
        let before = cursor.0.len();
        cursor.number(2).filter(|_| before - cursor.0.len() == 2)
    };
    let mut seconds = pair(cursor)? * 3600;
    if cursor.eat(b":") {
        seconds += pair(cursor)? * 60;
        if cursor.eat(b":") {
            seconds += pair(cursor)?;
        }
    } else if !cursor.is_blank() {
        seconds += pair(cursor)? * 60;
    }
    Some(sign * seconds * MICROS_PER_SECOND)
}
