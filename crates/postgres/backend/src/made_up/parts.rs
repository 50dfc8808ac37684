//! A part of a row's value that finds this row again: a pattern, a word or an element.

use serde_json::Value;

use crate::analysis::probes::picks;

const MIN_WORD: usize = 4;

/// It stops before any character that means something in a pattern.
pub fn start(value: &str, letters: usize) -> String {
    let is_plain = |it: &char| it.is_alphanumeric() || " -@".contains(*it);
    value.chars().skip_while(|it| !is_plain(it)).take_while(is_plain).take(letters).collect()
}

/// Most applications search for a part of the text. A pattern that is long enough to be the whole
/// text is tried as a prefix, which an index may serve.
pub fn pattern(value: &str, letters: usize) -> String {
    let part = start(value, letters);
    let is_prefix = letters >= value.chars().count() && value.starts_with(&part);
    format!("{}{part}%", if is_prefix { "" } else { "%" })
}

/// For `$1 = ANY (tags)`.
pub fn element(array: &str, type_name: &str) -> String {
    match type_name.starts_with("json") || type_name.ends_with("[]") {
        true => array.to_owned(),
        false => first_item(array),
    }
}

/// For containment, overlap and text search.
pub fn contained(value: &str, type_name: &str) -> String {
    let is_whole = type_name.ends_with("range") || !value.starts_with(['[', '(', '{']);
    match type_name {
        "jsonb" => first_member(value).unwrap_or_else(|| "{}".to_owned()),
        array if array.ends_with("[]") => picks::array(&[first_item(value)]),
        _ if !is_whole => first_item(value),
        "text" | "tsquery" | "character varying" => word(value),
        _ => value.to_owned(),
    }
}

/// Of an array, or the lower end of a range.
fn first_item(list: &str) -> String {
    let items = list.trim_start_matches(['{', '[', '(']);
    let item = match items.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => items.split([',', '}']).next(),
    };
    item.unwrap_or_default().to_owned()
}

fn first_member(json: &str) -> Option<String> {
    Some(match serde_json::from_str(json).ok()? {
        Value::Object(members) => Value::from_iter(members.into_iter().take(1)).to_string(),
        Value::Array(items) => Value::from_iter(items.into_iter().take(1)).to_string(),
        scalar => scalar.to_string(),
    })
}

/// Of a text or a `tsvector`. A short word is likely a stop word, which finds nothing.
fn word(text: &str) -> String {
    let words = text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty());
    let is_long = |it: &&str| it.len() >= MIN_WORD && it.starts_with(char::is_alphabetic);
    words.clone().find(is_long).or(words.clone().next()).unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_has_no_wildcard_of_the_value() {
        assert_eq!(pattern("ab_c%", 3), "%ab%");
        assert_eq!(pattern("Ann", 8), "Ann%");
        assert_eq!(pattern("(é) x", 8), "%é%");
    }

    #[test]
    fn each_container_gives_a_part_of_itself() {
        for (value, type_name, part) in [
            (r#"{"a b",c}"#, "text[]", r#"{"a b"}"#),
            (r#"{"a": [1], "b": 2}"#, "jsonb", r#"{"a":[1]}"#),
            ("[3,9)", "integer", "3"),
            ("[3,9)", "int4range", "[3,9)"),
            ("'12':1 'the':2 'garden':3", "tsquery", "garden"),
        ] {
            assert_eq!(contained(value, type_name), part, "{value}");
        }
    }
}
