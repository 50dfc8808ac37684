//! Functions of text. Places and lengths count code points, from 1.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::BooleanArray;

use arrow::compute::kernels::zip::zip;

use memchr::memmem;
use unicode_segmentation::UnicodeSegmentation;

use super::registry::{Call, Registry, fails_only_if};
use super::rows::{Blob, Row, Text, Texts, fits, kernel, nulls};
use crate::{Context, Error, Expr, Kernel, Result, Type, Value};

/// Of places and lengths.
const ALLOWED: Range<i64> = -(1 << 32)..1 << 32;

pub fn register(registry: &mut Registry) {
    measures(registry);
    pieces(registry);
    changes(registry);
}

fn measures(registry: &mut Registry) {
    registry.add::<Text, i64>("length len char_length character_length", |text, _| length(text));
    registry.add::<Text, i64>("length_grapheme", |text, _| text.graphemes(true).count() as i64);
    registry.add::<Text, i64>("strlen", |text, _| text.len() as i64);
    registry.add::<Text, i64>("bit_length", |text, _| text.len() as i64 * 8);
    registry.add::<Text, i32>("ascii", |text, _| text.chars().next().map_or(0, |it| it as i32));
    registry
        .add::<Text, i32>("unicode ord", |text, _| text.chars().next().map_or(-1, |it| it as i32));
    registry.add::<(Text, Text), bool>("contains", |(text, part), _| text.contains(part));
    registry.add::<(Text, Text), bool>("starts_with prefix ^@", |(text, part), _| {
        text.starts_with(part)
    });
    registry.add::<(Text, Text), bool>("ends_with suffix", |(text, part), _| text.ends_with(part));
    registry.add::<(Text, Text), i64>("strpos instr position", |(text, part), _| {
        memmem::find(text.as_bytes(), part.as_bytes()).map_or(0, |at| length(&text[..at]) + 1)
    });
    registry.add::<(Text, Text), i64>("levenshtein editdist3", |(a, b), _| {
        strsim::levenshtein(a, b) as i64
    });
}

fn pieces(registry: &mut Registry) {
    let params = [Type::Varchar, Type::BigInt, Type::BigInt];
    registry.typed("substring substr", &params, |call| {
        Ok(in_range(call.rows::<(Text, i64, i64), Result<Text>>(|(text, start, count), _| {
            substring(text, start, count)
        })))
    });
    let mut by_number = |names, each: fn(&str, i64) -> Result<&str>| {
        registry.typed(names, &params[..2], move |call| {
            Ok(in_range(
                call.rows::<(Text, i64), Result<Text>>(move |(text, number), _| each(text, number)),
            ))
        });
    };
    by_number("substring substr", |text, start| substring(text, start, u32::MAX.into()));
    by_number("array_extract list_extract list_element", |text, at| substring(text, at, 1));
    by_number("left", |text, count| {
        substring(text, 1, if count < 0 { (length(text) + count).max(0) } else { count })
    });
    registry.add::<(Text, Text, i64), Text>("overlay", |(text, new, at), row| {
        overlay(text, new, at, -1, row)
    });
    registry.add::<(Text, Text, i64, i64), Text>("overlay", |(text, new, at, count), row| {
        overlay(text, new, at, count, row)
    });
    registry.add::<(Text, i64), Text>("right", |(text, count), _| {
        let skipped = if count < 0 { count.saturating_neg() } else { length(text) - count };
        between(text, skipped, i64::MAX)
    });
    registry.add::<Text, Text>("trim", |text, _| text.trim_matches(is_space));
    registry.add::<Text, Text>("ltrim", |text, _| text.trim_start_matches(is_space));
    registry.add::<Text, Text>("rtrim", |text, _| text.trim_end_matches(is_space));
    registry.add::<(Text, Text), Text>("trim", |(text, set), _| {
        text.trim_matches(|it| set.contains(it))
    });
    registry.add::<(Text, Text), Text>("ltrim", |(text, set), _| {
        text.trim_start_matches(|it| set.contains(it))
    });
    registry.add::<(Text, Text), Text>("rtrim", |(text, set), _| {
        text.trim_end_matches(|it| set.contains(it))
    });
    registry.add::<(Text, Text, i64), Text>("split_part", |(text, mark, at), _| {
        let part = |at: i64| split(text, mark).nth(at.try_into().ok()?);
        part(if at < 0 { split(text, mark).count() as i64 + at } else { at - 1 }).unwrap_or("")
    });
    registry.typed(
        "string_split str_split string_to_array split",
        &[Type::Varchar, Type::Varchar],
        |call| {
            Ok(splitter(
                call,
                kernel::<(Text, Text), Texts>(|(text, mark), _| {
                    Box::new(split(text, mark).map(Some))
                }),
            ))
        },
    );
}

/// Only a place or length outside [`ALLOWED`] makes a substring fail.
fn in_range(call: Expr) -> Expr {
    let allowed = |arg: &Expr| {
        arg.as_value().and_then(Value::as_i128).is_some_and(|it| ALLOWED.contains(&(it as i64)))
    };
    let can_fail = !call.args[1..].iter().all(allowed);
    fails_only_if(can_fail, call)
}

/// A NULL separator leaves the text whole.
pub fn splitter(call: Call, split: Kernel) -> Expr {
    let whole = kernel::<Text, Texts>(|text, _| Box::new([Some(text)].into_iter()));
    let kernel: Kernel = Arc::new(move |args, rows, context| {
        let pieces = split(args, rows, context)?;
        let Some(marks) = nulls(&args[1..2], rows) else { return Ok(pieces) };
        let marked = BooleanArray::new(marks.into_inner(), None);
        Ok(zip(&marked, &pieces, &whole(&args[..1], rows, context)?)?)
    });
    call.lenient(Type::list(Type::Varchar), kernel)
}

fn split<'a>(text: &'a str, mark: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(mark).filter(move |piece| !mark.is_empty() || !piece.is_empty())
}

fn changes(registry: &mut Registry) {
    registry.add::<Text, Text>("reverse", |text, row| match text.is_ascii() {
        true => row.collect(text.chars().rev()),
        false => row.collect(text.graphemes(true).rev().flat_map(str::chars)),
    });
    registry.add::<i32, Result<Text>>("chr", |code, row| match char::from_u32(code as u32) {
        Some(character) => Ok(row.show(character)),
        None => {
            Err(Error::value(format!("{code} is not a code point"), "check the argument of chr"))
        }
    });
    registry.add::<(Text, Text, Text), Text>("translate", |(text, from, to), row| {
        let place = |it| from.chars().position(|old| old == it);
        row.collect(
            text.chars().filter_map(|it| place(it).map_or(Some(it), |at| to.chars().nth(at))),
        )
    });
    registry.typed("replace", &[Type::Varchar, Type::Varchar, Type::Varchar], |call| {
        let replace = kernel::<(Text, Text, Text), Result<Text>>(|(text, old, new), row| {
            if old.is_empty() {
                return Ok(text);
            }
            for (at, piece) in text.split(old).enumerate() {
                row.text.extend([if at == 0 { "" } else { new }, piece]);
                fits(row.text.len(), &row.context)?;
            }
            Ok(&row.text)
        });
        Ok(call.strict(Type::Varchar, false, replace))
    });
    registry.add::<(Text, i64), Result<Text>>("repeat", |(text, times), row| {
        row.text = text.repeat(repetitions(text.len(), times, &row.context)?);
        Ok(&row.text)
    });
    registry.add::<(Blob, i64), Result<Blob>>("repeat", |(bytes, times), row| {
        row.bytes = bytes.repeat(repetitions(bytes.len(), times, &row.context)?);
        Ok(&row.bytes)
    });
    registry.add::<(Text, i32, Text), Result<Text>>("lpad", |(text, to, fill), row| {
        pad(text, to, fill, true, row)
    });
    registry.add::<(Text, i32, Text), Result<Text>>("rpad", |(text, to, fill), row| {
        pad(text, to, fill, false, row)
    });
}

pub fn length(text: &str) -> i64 {
    (if text.is_ascii() { text.len() } else { text.chars().count() }) as i64
}

/// The code points from `start` to before `end`, counted from 0, as far as the text has them.
pub fn between(text: &str, start: i64, end: i64) -> &str {
    let clamp = |at: i64| at.clamp(0, text.len() as i64) as usize;
    let (start, end) = (clamp(start), clamp(end.max(start)));
    if text.as_bytes()[..end].is_ascii() {
        return &text[start..end];
    }
    let byte = |at| text.char_indices().nth(at).map_or(text.len(), |(byte, _)| byte);
    &text[byte(start)..byte(end)]
}

fn substring(text: &str, start: i64, count: i64) -> Result<&str> {
    if !ALLOWED.contains(&start) || !ALLOWED.contains(&count) {
        return Err(Error::value(
            "a place or length in a text is out of range",
            "keep it within 32 bits",
        ));
    }
    let from = if start < 0 { length(text) + start } else { start - 1 };
    Ok(between(text, from + count.min(0), from + count.max(0)))
}

/// A negative `count` replaces as much as it puts in.
fn overlay<'a>(text: &str, new: &str, at: i64, count: i64, row: &'a mut Row) -> &'a str {
    let start = at.saturating_sub(1);
    let end = start.saturating_add(if count < 0 { length(new) } else { count });
    row.text.extend([between(text, 0, start), new, between(text, end, i64::MAX)]);
    &row.text
}

/// Unicode's space separators, which do not include tabs or line ends.
fn is_space(character: char) -> bool {
    character.is_whitespace()
        && !character.is_control()
        && !matches!(character, '\u{2028}' | '\u{2029}')
}

fn repetitions(bytes: usize, times: i64, context: &Context) -> Result<usize> {
    let times = if bytes == 0 { 0 } else { times.max(0) as usize };
    fits(bytes.saturating_mul(times), context).map(|()| times)
}

fn pad<'a>(text: &'a str, to: i32, fill: &str, before: bool, row: &'a mut Row) -> Result<&'a str> {
    let Ok(missing @ 1..) = usize::try_from(i64::from(to) - length(text)) else {
        return Ok(between(text, 0, to.into()));
    };
    if fill.is_empty() {
        return Err(Error::value("the padding is empty", "give lpad or rpad a text to fill with"));
    }
    fits(text.len() + missing * fill.len() / length(fill) as usize, &row.context)?;
    row.text.push_str(if before { "" } else { text });
    row.text.extend(fill.chars().cycle().take(missing));
    Ok(row.show(if before { text } else { "" }))
}
