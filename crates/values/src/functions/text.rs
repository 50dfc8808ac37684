//! Functions of text. Places and lengths count code points, from 1.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BinaryBuilder, StringArray, StringBuilder,
};
use memchr::memmem;
use unicode_segmentation::UnicodeSegmentation;

use super::lists;
use super::registry::Param::{Any, Is, Rest};
use super::registry::{Call, Registry};
use super::rows::{Blob, Row, Text, Texts, fits, kernel, nulls, parts};
use crate::{Context, Datum, Error, Expr, Kernel, Result, Type, Value, build};

pub fn register(registry: &mut Registry) {
    measures(registry);
    pieces(registry);
    changes(registry);
    joins(registry);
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
    // DuckDB counts edits of bytes, not of code points.
    registry.add::<(Text, Text), i64>("levenshtein editdist3", |(a, b), _| {
        strsim::generic_levenshtein(&a.as_bytes().to_vec(), &b.as_bytes().to_vec()) as i64
    });
}

fn pieces(registry: &mut Registry) {
    registry.add::<(Text, i64), Result<Text>>("substring substr", |(text, start), _| {
        substring(text, start, u32::MAX.into())
    });
    registry
        .add::<(Text, i64, i64), Result<Text>>("substring substr", |(text, start, count), _| {
            substring(text, start, count)
        });
    registry.add::<(Text, i64), Result<Text>>("left", |(text, count), _| {
        substring(text, 1, if count < 0 { (length(text) + count).max(0) } else { count })
    });
    registry.add::<(Text, i64), Text>("right", |(text, count), _| {
        let skipped = if count < 0 { count.saturating_neg() } else { length(text) - count };
        between(text, skipped, i64::MAX)
    });
    registry.add::<(Text, i64), Result<Text>>(
        "array_extract list_extract list_element",
        |(text, at), _| substring(text, at, 1),
    );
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

/// A NULL separator leaves the text whole.
pub fn splitter(call: Call, split: Kernel) -> Expr {
    let whole = kernel::<Text, Texts>(|text, _| Box::new([Some(text)].into_iter()));
    let kernel: Kernel = Arc::new(move |args, rows, context| {
        let pieces = split(args, rows, context)?;
        let Some(marks) = nulls(&args[1..2], rows) else { return Ok(pieces) };
        let marked = arrow::array::BooleanArray::new(marks.into_inner(), None);
        Ok(arrow::compute::kernels::zip::zip(&marked, &pieces, &whole(&args[..1], rows, context)?)?)
    });
    call.lenient(Type::List(Arc::new(Type::Varchar)), kernel)
}

fn split<'a>(text: &'a str, mark: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(mark).filter(move |piece| !mark.is_empty() || !piece.is_empty())
}

fn changes(registry: &mut Registry) {
    registry.typed("lower lcase", &[Type::Varchar], |call| {
        Ok(recase(call, lower, <[u8]>::make_ascii_lowercase))
    });
    registry.typed("upper ucase", &[Type::Varchar], |call| {
        Ok(recase(call, upper, <[u8]>::make_ascii_uppercase))
    });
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

fn joins(registry: &mut Registry) {
    let is_list = |arg: &Expr| matches!(arg.ty, Type::List(_));
    registry.generic("||", &[Any, Any], move |call| {
        if call.args.iter().any(|arg| arg.ty == Type::Null) {
            return Ok(Value::null(Type::Null).into());
        }
        if call.args.iter().any(is_list) {
            return lists::concat(call, true);
        }
        let ty = if call.args.iter().all(|arg| arg.ty == Type::Blob) {
            Type::Blob
        } else {
            Type::Varchar
        };
        Ok(call.cast_all(&ty)?.strict(
            ty,
            false,
            Arc::new(|args, rows, context| concat(args, rows, context, true)),
        ))
    });
    registry.generic("concat", &[Any, Rest], move |call| {
        if call.args.iter().any(is_list) {
            return lists::concat(call, false);
        }
        let kernel: Kernel = Arc::new(|args, rows, context| concat(args, rows, context, false));
        Ok(call.cast_all(&Type::Varchar)?.lenient(Type::Varchar, kernel))
    });
    registry.generic("concat_ws", &[Is(Type::Varchar), Any, Rest], move |mut call| {
        for at in 1..call.args.len() {
            if is_list(&call.args[at]) {
                let texts = build::cast(
                    call.args[at].clone(),
                    &Type::List(Arc::new(Type::Varchar)),
                    false,
                )?;
                let args = vec![texts, call.args[0].clone()];
                call.args[at] =
                    lists::join(Call { name: "string_agg", args, context: call.context }, None);
            }
        }
        Ok(call.cast_all(&Type::Varchar)?.lenient(Type::Varchar, Arc::new(concat_with_separator)))
    });
}

/// Of texts, or of blobs. Unless it is `strict`, a NULL counts as empty.
fn concat(args: &[Datum], rows: usize, context: &Context, strict: bool) -> Result<ArrayRef> {
    let as_bytes = |array: &ArrayRef| match array.as_string_opt::<i32>() {
        Some(texts) => BinaryArray::from(texts.clone()),
        None => array.as_binary().clone(),
    };
    let columns: Vec<_> =
        args.iter().map(parts).map(|(array, mask)| (as_bytes(array), mask)).collect();
    let sizes = columns.iter().map(|(array, mask)| {
        let bytes = (array.offsets().last().unwrap_or(&0) - array.offsets()[0]) as usize;
        if *mask == 0 { bytes * rows } else { bytes }
    });
    let bytes = sizes.sum();
    fits(bytes, context)?;
    let nulls = nulls(args, rows).filter(|_| strict);
    let (mut out, mut joined) = (BinaryBuilder::with_capacity(rows, bytes), Vec::new());
    for row in 0..rows {
        joined.clear();
        for (array, mask) in columns.iter().filter(|(array, mask)| array.is_valid(row & mask)) {
            joined.extend_from_slice(array.value(row & mask));
        }
        out.append_option(
            nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then_some(&joined),
        );
    }
    match parts(&args[0]).0.as_string_opt::<i32>() {
        Some(_) => Ok(Arc::new(StringArray::try_from_binary(out.finish())?)),
        None => Ok(Arc::new(out.finish())),
    }
}

fn concat_with_separator(args: &[Datum], rows: usize, context: &Context) -> Result<ArrayRef> {
    let columns: Vec<_> =
        args.iter().map(parts).map(|(array, mask)| (array.as_string::<i32>(), mask)).collect();
    let (mut out, mut joined) = (StringBuilder::with_capacity(rows, 0), String::new());
    for row in 0..rows {
        let mut texts = columns
            .iter()
            .map(|(array, mask)| array.is_valid(row & mask).then(|| array.value(row & mask)));
        let separator = texts.next().flatten();
        joined.clear();
        for (at, text) in texts.flatten().enumerate() {
            joined.extend([separator.filter(|_| at > 0).unwrap_or(""), text]);
            fits(out.values_slice().len() + joined.len(), context)?;
        }
        out.append_option(separator.and(Some(&joined)));
    }
    Ok(Arc::new(out.finish()))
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
    let allowed = -(1 << 32)..1 << 32;
    if !allowed.contains(&start) || !allowed.contains(&count) {
        return Err(Error::value(
            "a place or length in a text is out of range",
            "keep it within 32 bits",
        ));
    }
    let from = if start < 0 { length(text) + start } else { start - 1 };
    Ok(between(text, from + count.min(0), from + count.max(0)))
}

/// Unicode's space separators, which do not include tabs or line ends.
fn is_space(character: char) -> bool {
    character.is_whitespace()
        && !character.is_control()
        && !matches!(character, '\u{2028}' | '\u{2029}')
}

/// DuckDB maps each code point to exactly one.
pub fn lower(character: char) -> char {
    character.to_lowercase().next().unwrap_or(character)
}

fn upper(character: char) -> char {
    let shifted = |by| char::from_u32(character as u32 + by).unwrap_or(character);
    match character {
        'ß' => 'ẞ',
        'ᾀ'..='ᾇ' | 'ᾐ'..='ᾗ' | 'ᾠ'..='ᾧ' => shifted(8),
        'ᾳ' | 'ῃ' | 'ῳ' => shifted(9),
        _ => itertools::Itertools::exactly_one(character.to_uppercase()).unwrap_or(character),
    }
}

fn recase(call: Call, each: fn(char) -> char, ascii: fn(&mut [u8])) -> Expr {
    let any_text = kernel::<Text, Text>(move |text, row| row.collect(text.chars().map(each)));
    let kernel: Kernel = Arc::new(move |args, rows, context| {
        let Datum::Array(texts) = &args[0] else { return any_text(args, rows, context) };
        let texts = texts.as_string::<i32>();
        let (offsets, first) = (texts.offsets(), texts.offsets()[0]);
        let bytes = &texts.value_data()[first as usize..offsets[rows] as usize];
        if !bytes.is_ascii() {
            return any_text(args, rows, context);
        }
        let mut bytes = bytes.to_vec();
        ascii(&mut bytes);
        let offsets =
            arrow::buffer::OffsetBuffer::new(offsets.iter().map(|at| at - first).collect());
        Ok(Arc::new(StringArray::try_new(offsets, bytes.into(), texts.nulls().cloned())?))
    });
    call.strict(Type::Varchar, false, kernel)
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
