//! Functions of regular expressions.

use regex::{CaptureLocations, Regex};

use super::re2::{Options, compile};
use super::registry::{Call, Registry, fails_only_if};
use super::rows::{Output, Row, Text, Texts, fits, kernel};
use super::text::splitter;
use crate::{Error, Expr, Kind, Result, Type, Value};

pub fn register(registry: &mut Registry) {
    let texts = [Type::Varchar, Type::Varchar, Type::Varchar, Type::Varchar];
    for count in [2, 3] {
        registry.typed("regexp_matches", &texts[..count], |call| test(call, false));
        registry.typed("regexp_full_match", &texts[..count], |call| test(call, true));
        registry.typed("regexp_replace", &texts[..count + 1], replace);
        registry.typed(
            "regexp_split_to_array string_split_regex str_split_regex",
            &texts[..count],
            split,
        );
    }
    let grouped = [Type::Varchar, Type::Varchar, Type::Integer, Type::Varchar];
    for count in [2, 3, 4] {
        registry.typed("regexp_extract", &grouped[..count], extract);
        registry.typed("regexp_extract_all", &grouped[..count], extract_all);
    }
    registry.typed("regexp_extract", &texts[..3], |mut call| {
        call.args.insert(2, Value::integer(0).into());
        extract(call)
    });
}

fn options(call: &Call, at: usize) -> Result<Options> {
    if !call.has_value(at) {
        return Ok(Options::default());
    }
    match call.constant(at)?.as_text() {
        Some(letters) => Options::parse(letters, call.name == "regexp_replace"),
        None => {
            Err(Error::invalid(format!("the options of {} are NULL", call.name), "leave them out"))
        }
    }
}

/// A NULL reads as 0, since the row is NULL anyway.
fn group(call: &Call) -> Result<i128> {
    Ok(if call.args.len() > 2 { call.constant(2)?.as_i128().unwrap_or(0) } else { 0 })
}

fn test(call: Call, whole: bool) -> Result<Expr> {
    let options = options(&call, 2)?;
    call.prepared(1, Type::Boolean, false, move |pattern| {
        let regex = compile(pattern, options, whole)?;
        Ok(kernel::<Text, bool>(move |text, _| regex.is_match(text)))
    })
}

fn extract(call: Call) -> Result<Expr> {
    if call.has_value(2) && call.constant(2)?.is_null() {
        return Err(Error::unsupported("NULL as the group of regexp_extract"));
    }
    let options = options(&call, 3)?;
    let Ok(group @ 0..=9) = usize::try_from(group(&call)?) else {
        return Err(Error::invalid("the group of regexp_extract is out of range", "give 0 to 9"));
    };
    call.prepared(1, Type::Varchar, false, move |pattern| {
        let regex = compile(pattern, options, false)?;
        Ok(kernel::<Text, Text>(move |text, _| {
            let found = if group == 0 {
                regex.find(text)
            } else {
                regex.captures(text).and_then(|it| it.get(group))
            };
            found.map_or("", |it| it.as_str())
        }))
    })
}

/// The place after the character at `at`, or past the end.
fn after(text: &str, at: usize) -> usize {
    at + text[at..].chars().next().map_or(1, char::len_utf8)
}

fn find(
    regex: &Regex,
    groups: &mut CaptureLocations,
    text: &str,
    from: usize,
) -> Option<(usize, usize)> {
    text.get(from..)?;
    regex.captures_read_at(groups, text, from).map(|it| (it.start(), it.end()))
}

fn extract_all(call: Call) -> Result<Expr> {
    let (options, group) = (options(&call, 3)?, group(&call)?);
    call.prepared(1, Texts::ty(), group > 0, move |pattern| {
        let regex = compile(pattern, options, false)?;
        Ok(kernel::<Text, Result<Texts>>(move |text, _| {
            let (mut groups, mut from, mut found) = (regex.capture_locations(), 0, Vec::new());
            while let Some((start, end)) =
                find(&regex, &mut groups, text, from).filter(|_| group >= 0)
            {
                if group as usize >= groups.len() {
                    return Err(Error::value(
                        format!("the pattern has no group {group}"),
                        "add the group",
                    ));
                }
                found.push(groups.get(group as usize).map(|(start, end)| &text[start..end]));
                from = if start == end { after(text, end) } else { end };
            }
            Ok(Box::new(found.into_iter()))
        }))
    })
}

fn replace(call: Call) -> Result<Expr> {
    let options = options(&call, 3)?;
    let plain =
        call.args[2].as_value().and_then(Value::as_text).is_some_and(|it| !it.contains('\\'));
    call.prepared(1, Type::Varchar, !plain, move |pattern| {
        let regex = compile(pattern, options, false)?;
        Ok(kernel::<(Text, Text, Text), Result<Text>>(move |(text, _, new), row| {
            replace_in(text, &regex, new, options.global, row)
        }))
    })
}

fn replace_in<'a>(
    text: &str,
    regex: &Regex,
    new: &str,
    global: bool,
    row: &'a mut Row,
) -> Result<&'a str> {
    let mut groups = regex.capture_locations();
    // A wrong replacement is an error even where nothing matches.
    expand(new, text, &groups, row)?;
    row.text.clear();
    let (mut from, mut copied, mut last_end) = (0, 0, None);
    while let Some((start, end)) = find(regex, &mut groups, text, from) {
        if start == end && last_end == Some(end) {
            from = after(text, end);
            continue;
        }
        row.text.push_str(&text[copied..start]);
        expand(new, text, &groups, row)?;
        (from, copied, last_end) = (end, end, Some(end));
        if !global {
            break;
        }
    }
    Ok(row.show(&text[copied..]))
}

fn expand(mut new: &str, text: &str, groups: &CaptureLocations, row: &mut Row) -> Result<()> {
    while let Some((plain, rest)) = new.split_once('\\') {
        let piece = match rest.bytes().next() {
            Some(b'\\') => "\\",
            Some(digit @ b'0'..=b'9') if usize::from(digit - b'0') < groups.len() => {
                groups.get((digit - b'0').into()).map_or("", |(start, end)| &text[start..end])
            }
            _ => {
                let next = "follow each backslash with another, or with the number of a group";
                return Err(Error::value("the replacement of regexp_replace is wrong", next));
            }
        };
        row.text.extend([plain, piece]);
        fits(row.text.len(), &row.context)?;
        new = &rest[1..];
    }
    row.text.push_str(new);
    fits(row.text.len(), &row.context)
}

fn split(call: Call) -> Result<Expr> {
    let (options, name, args, context) =
        (options(&call, 2)?, call.name, call.args.clone(), call.context);
    let strict = call.prepared(1, Texts::ty(), false, move |pattern| {
        let regex = compile(pattern, options, false)?;
        Ok(kernel::<Text, Texts>(move |text, _| Box::new(pieces(text, &regex).into_iter())))
    })?;
    let Kind::Call(function) = strict.kind else {
        return crate::functions::call(
            "string_split",
            args.into_iter().take(2).collect(),
            &context,
        );
    };
    Ok(fails_only_if(function.can_fail, splitter(Call { name, args, context }, function.kernel)))
}

/// An empty match at the start of a piece makes that piece one character long.
fn pieces<'a>(text: &'a str, regex: &Regex) -> Vec<Option<&'a str>> {
    let (mut pieces, mut from) = (Vec::new(), 0);
    while let Some(found) = regex.find_at(text, from).filter(|_| from < text.len()) {
        let next = after(text, from);
        let separator = match found.range() {
            range if range.end > from => range,
            _ if next < text.len() => next..next,
            _ => break,
        };
        pieces.push(Some(&text[from..separator.start]));
        from = separator.end;
    }
    if !text.is_empty() || !regex.as_str().is_empty() {
        pieces.push(Some(&text[from..]));
    }
    pieces
}
