//! Lists from text such as `[1, 'a, b', NULL, [2]]`.

use arrow::array::{ListArray, ListBuilder, StringArray, StringBuilder};

use super::parse::{Rejection, is_space, unsupported};
use crate::Result;

/// Lists of each item's text, or NULL for a text that is no list.
pub fn split(texts: &StringArray) -> Result<ListArray> {
    let mut lists = ListBuilder::new(StringBuilder::new());
    let mut found = Vec::new();
    for text in texts {
        let text = text.unwrap_or_default();
        found.clear();
        match items(text, &mut found) {
            Ok(()) => lists.append_value(found.iter().copied()),
            Err(Rejection::Invalid) => lists.append_null(),
            Err(Rejection::Unsure) => return Err(unsupported(text, "a list")),
        }
    }
    Ok(lists.finish())
}

fn trim(text: &str) -> &str {
    text.trim_matches(|it| u8::try_from(it).is_ok_and(|byte| is_space(&byte)))
}

fn items<'a>(text: &'a str, found: &mut Vec<Option<&'a str>>) -> Result<(), Rejection> {
    let inner = trim(text).strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    let inner = trim(inner.ok_or(Rejection::Invalid)?);
    let (mut start, mut depth, mut quote) = (0, 0usize, None);
    for (at, byte) in inner.bytes().enumerate() {
        match (quote, byte) {
            (_, b'\\') | (None, b'{' | b'(') => return Err(Rejection::Unsure),
            (Some(open), _) if open == byte => quote = None,
            (None, b'\'' | b'"') => quote = Some(byte),
            (None, b'[') => depth += 1,
            (None, b']') => depth = depth.checked_sub(1).ok_or(Rejection::Unsure)?,
            (None, b',') if depth == 0 => {
                found.push(item(&inner[start..at])?);
                start = at + 1;
            }
            _ => {}
        }
    }
    if depth > 0 || quote.is_some() {
        return Err(Rejection::Unsure);
    }
    if !inner.is_empty() {
        found.push(item(&inner[start..])?);
    }
    Ok(())
}

fn item(text: &str) -> Result<Option<&str>, Rejection> {
    let text = trim(text);
    let quoted_by = |quote| {
        text.strip_prefix(quote)?.strip_suffix(quote).filter(|inner: &&str| !inner.contains(quote))
    };
    if let Some(inner) = quoted_by('\'').or(quoted_by('"')) {
        return Ok(Some(inner));
    }
    if text.contains(['\'', '"']) && !(text.starts_with('[') && text.ends_with(']')) {
        return Err(Rejection::Unsure);
    }
    Ok((!text.eq_ignore_ascii_case("null")).then_some(text))
}
