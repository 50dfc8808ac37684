//! `strptime` and `try_strptime`.

use arrow::array::AsArray;

use super::local_time::{HOUR, LocalTime, MINUTE, SECOND, checked_days, stamp};
use super::pattern::{MONTHS, Piece, WEEKDAYS, parse};
use crate::cast::calendar;
use crate::functions::registry::{Call, Registry};
use crate::functions::rows::{Text, Timestamp, kernel};
use crate::{Error, Expr, Result, Type, Value};

pub fn register(registry: &mut Registry) {
    for formats in [Type::Varchar, Type::list(Type::Varchar)] {
        let params = [Type::Varchar, formats];
        registry.typed("strptime", &params, |call| bind(call, true));
        registry.typed("try_strptime", &params, |call| bind(call, false));
    }
}

fn bind(call: Call, must_parse: bool) -> Result<Expr> {
    let given = call.constant(1)?;
    if given.is_null() {
        return Ok(Value::null(Type::Timestamp).into());
    }
    let texts = given.array.as_list_opt::<i32>().map_or(given.array.clone(), |list| list.value(0));
    let formats = texts.as_string::<i32>().iter().map(|format| match format {
        Some(format) => parse(format, "aAbhBdfgHIjmMpSyYz"),
        None => Err(Error::unsupported("a NULL among the formats of strptime")),
    });
    let formats = formats.collect::<Result<Vec<_>>>()?;
    let has = |format: &[Piece], letters: &str| {
        format
            .iter()
            .any(|piece| matches!(piece, Piece::Field { letter, .. } if letters.contains(*letter)))
    };
    let zoned = formats.first().is_some_and(|format| has(format, "z"));
    if formats.is_empty()
        || formats.iter().any(|it| has(it, "z") != zoned || (has(it, "j") && has(it, "dmbhB")))
    {
        return Err(Error::unsupported(format!("strptime with the formats {given}")));
    }
    let read = kernel::<Text, Result<Option<Timestamp>>>(move |text, _| {
        let word = text.trim_ascii();
        if ["infinity", "-infinity", "epoch"]
            .iter()
            .any(|special| word.eq_ignore_ascii_case(special))
        {
            return Err(Error::unsupported(format!("strptime of {word:?}")));
        }
        match formats.iter().find_map(|format| read(format, text.trim_ascii_start())) {
            None if must_parse => Err(Error::value(
                format!("{text:?} does not match the format"),
                "use try_strptime to get NULL",
            )),
            found => Ok(found),
        }
    });
    Ok(call.strict(if zoned { Type::TimestampTz } else { Type::Timestamp }, true, read))
}

/// Up to `max_length` digits, and how many there were.
fn digits(text: &mut &str, max_length: usize) -> Option<(i64, u32)> {
    let count = text.bytes().take(max_length).take_while(u8::is_ascii_digit).count();
    let number = text[..count].parse().ok()?;
    *text = &text[count..];
    Some((number, count as u32))
}

fn number(text: &mut &str, range: std::ops::RangeInclusive<i64>) -> Option<i64> {
    Some(digits(text, range.end().ilog10() as usize + 1)?.0).filter(|number| range.contains(number))
}

/// The place among `names` of the one that comes next, cut to `max_length` letters.
fn name(text: &mut &str, names: &[&str], max_length: usize) -> Option<i64> {
    let length = |name: &str| name.len().min(max_length);
    let next = |name: &&str| {
        text.get(..length(name)).is_some_and(|it| it.eq_ignore_ascii_case(&name[..length(name)]))
    };
    let at = names.iter().position(next)?;
    *text = &text[length(names[at])..];
    Some(at as i64)
}

fn offset(text: &mut &str) -> Option<i64> {
    let sign = 1 - 2 * name(text, &["+", "-"], 1)?;
    let pair = |text: &mut &str| {
        digits(text, 2).filter(|(_, count)| *count == 2).map(|(number, _)| number)
    };
    let mut offset = pair(text)? * HOUR;
    for (unit, colon) in [(MINUTE, ""), (SECOND, ":")] {
        let Some(mut rest) = text.strip_prefix(':').or(text.strip_prefix(colon)) else { break };
        let Some(count) = pair(&mut rest) else { break };
        (offset, *text) = (offset + count * unit, rest);
    }
    Some(sign * offset)
}

fn read(format: &[Piece], mut text: &str) -> Option<i64> {
    let (mut year, mut month, mut day, mut day_of_year) = (1900, 1, 1, None);
    let (mut hour, mut minute, mut second, mut micros, mut half, mut ahead) = (0, 0, 0, 0, None, 0);
    let (text, mut after_space) = (&mut text, false);
    for piece in format {
        let is_space = matches!(piece, Piece::Plain(it) if it.is_ascii_whitespace());
        match *piece {
            Piece::Plain(_) if is_space && after_space => {}
            Piece::Plain(_) if is_space => {
                *text = text.strip_prefix(|it: char| it.is_ascii_whitespace())?.trim_ascii_start();
            }
            Piece::Plain(character) => *text = text.strip_prefix(character)?,
            Piece::Field { letter, .. } => match letter {
                'Y' => year = number(text, 0..=9999)?,
                'y' => {
                    year = number(text, 0..=99).map(|it| it + if it < 69 { 2000 } else { 1900 })?
                }
                'm' => month = number(text, 1..=12)?,
                'b' | 'h' | 'B' => {
                    month = name(text, &MONTHS, if letter == 'B' { 9 } else { 3 })? + 1
                }
                'a' | 'A' => drop(name(text, &WEEKDAYS, if letter == 'A' { 9 } else { 3 })?),
                'd' => day = number(text, 1..=31)?,
                'j' => day_of_year = Some(number(text, 1..=366)?),
                'H' => hour = number(text, 0..=23)?,
                'I' => hour = number(text, 1..=12)?,
                'M' => minute = number(text, 0..=59)?,
                'S' => second = number(text, 0..=59)?,
                'p' => half = Some(name(text, &["AM", "PM"], 2)?),
                'z' => ahead = offset(text)?,
                _ => {
                    let (fraction, count) = digits(text, if letter == 'g' { 3 } else { 6 })?;
                    micros = fraction * 10i64.pow(6 - count);
                }
            },
        }
        after_space = is_space;
    }
    if !text.trim_ascii().is_empty() || (half.is_some() && hour > 12) {
        return None;
    }
    let hour = half.map_or(hour, |half| hour % 12 + half * 12);
    let days = day_of_year.map_or_else(
        || checked_days(year, month, day),
        |it| Some(calendar::days(year, 1, it)).filter(|days| calendar::civil(*days).0 == year),
    )?;
    let time = hour * HOUR + minute * MINUTE + second * SECOND + micros - ahead;
    stamp(LocalTime { days, time, offset: 0 }.wall()).ok()
}
