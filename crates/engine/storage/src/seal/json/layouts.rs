//! JSON that holds a whole table in one object, as pandas and many web services write it.

use std::borrow::Cow;
use std::fmt;

use itertools::Itertools;
use planwright_types::{Error, Result};
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::count;
use super::rows::{Borrowed, Rows, malformed};
use crate::seal::example::argument;
use crate::seal::options::JsonLayout;

/// Enough of an object's keys to tell its layout.
const KEYS_SEEN: usize = 1000;
/// How many objects deep an array of rows is looked for.
const MAX_DEPTH: usize = 4;
/// The column of rows that are bare values.
const VALUE: &str = "value";
/// Such an object is held with an index of its cells, which can be several times its own size.
const DOCUMENT_SHARES: usize = 64;

type Entries<'a> = Vec<(Cow<'a, str>, &'a RawValue)>;

/// The refusal for a file that has only this object, if it may be many rows.
pub fn whole_table(text: &str, line: u64, is_named_lines: bool) -> Option<Error> {
    let entries = entries(text, KEYS_SEEN).ok().filter(|it| !it.is_empty())?;
    let is_nested = |value: &RawValue| value.get().starts_with(['{', '[']);
    let are_all_nested = entries.iter().all(|(_, value)| is_nested(value));
    let is_array = |value: &RawValue| value.get().starts_with('[');
    let may_be_table_in_lines = are_all_nested
        && (are_columns(&entries) || entries.iter().skip(1).any(|it| is_array(it.1)));
    let option = match key_of_rows(&entries, MAX_DEPTH) {
        _ if is_named_lines && !may_be_table_in_lines => return None,
        Some((_, key)) => format!("--rows-in {} if that key has the rows", argument(&key)),
        None if entries.iter().all(|(key, _)| key.parse::<i64>().is_ok()) => {
            "--orient index if each key names a row".into()
        }
        None if are_all_nested => {
            "--orient columns if each key names a column, as from pandas' to_json(), \
             --orient index if each names a row"
                .into()
        }
        None => return None,
    };
    Some(Error::invalid(
        format!("line {line}: the file is one object, which may be one row or a whole table"),
        format!("add {option}, or --orient records if it is one row"),
    ))
}

/// Whether each value is an object, and all begin with the same key. One alone must begin with `0`.
fn are_columns(within: &Entries) -> bool {
    let first_key =
        |(_, value): &(_, &RawValue)| Some(entries(value.get(), 1).ok()?.pop()?.0.into_owned());
    let shared = within.iter().map(first_key).all_equal_value().ok().flatten();
    shared.is_some_and(|key| within.len() > 1 || key == "0")
}

/// The length of the longest array of rows, and the keys that lead to it, joined by points.
fn key_of_rows(within: &Entries, depth: usize) -> Option<(usize, String)> {
    let is_series =
        within.iter().any(|(key, value)| key == "index" && value.get().starts_with('['));
    let found = within.iter().filter_map(|(key, value)| match value.get().strip_prefix('[') {
        Some(items) => (items.trim_start().starts_with(['{', '[']) || (is_series && key == "data"))
            .then(|| (items.len(), key.to_string())),
        None => {
            let inner = entries(value.get(), KEYS_SEEN).ok().filter(|_| depth > 1)?;
            key_of_rows(&inner, depth - 1).map(|(length, rest)| (length, format!("{key}.{rest}")))
        }
    });
    found.max()
}

pub fn read(text: &str, line: u64, layout: &JsonLayout, rows: &mut Rows) -> Result<()> {
    let at_line = |error: Error| error.at(format_args!("line {line}"));
    let what = || "a table in one JSON object".to_owned();
    rows.chunks.budget.require(text.len(), DOCUMENT_SHARES, what).map_err(at_line)?;
    let entries = entries(text, usize::MAX).map_err(|error| at_line(malformed(&error)))?;
    let mut lines = Lines { rest: text, line };
    match layout {
        JsonLayout::Under(key) => under_key(&entries, key, &mut lines, rows),
        JsonLayout::Index => by_index(&entries, &mut lines, rows),
        _ => by_columns(&entries, &mut lines, rows),
    }
}

fn by_columns(entries: &Entries, lines: &mut Lines, rows: &mut Rows) -> Result<()> {
    let (mut first, mut columns): (Option<Labelled>, _) = (None, Vec::new());
    for (name, value) in entries {
        let column = Labelled::of(value).filter(|it| {
            first.as_ref().is_none_or(|first| {
                first.labels == it.labels && first.values.len() == it.values.len()
            })
        });
        let Some(column) = column else {
            let cause = format!("{name} is not a column with the same rows as the others");
            return Err(other_layout(lines.of(value), cause));
        };
        columns.push((&**name, column.values.clone()));
        first.get_or_insert(column);
    }
    let Some(first) = first else { return Ok(()) };
    for (row, value) in first.values.iter().enumerate() {
        let cells = columns.iter().map(|(name, values)| (*name, values[row]));
        rows.cells(cells, lines.of(value), first.label(row))?;
    }
    Ok(())
}

fn by_index(entries: &Entries, lines: &mut Lines, rows: &mut Rows) -> Result<()> {
    let has_labels = !are_positions(entries.iter().map(|(label, _)| &**label));
    for (label, value) in entries {
        let (line, label) = (lines.of(value), has_labels.then_some(&**label));
        match value.get() {
            object if object.starts_with('{') => rows.object(object, line, label)?,
            _ => rows.cells([(VALUE, *value)].into_iter(), line, label)?,
        }
    }
    Ok(())
}

/// Rows that are arrays take their names from `columns` and their labels from `index`, as in
/// pandas' `orient="split"`.
fn under_key<'a>(
    entries: &Entries<'a>,
    key: &str,
    lines: &mut Lines,
    rows: &mut Rows,
) -> Result<()> {
    let inner = |(name, value): &(Cow<str>, &'a RawValue)| {
        let rest = key.strip_prefix(&**name)?.strip_prefix('.')?;
        Some((self::entries(value.get(), usize::MAX).ok()?, rest))
    };
    if let Some((inner, rest)) = entries.iter().find_map(inner) {
        return under_key(&inner, rest, lines, rows);
    }
    let array = |key: &str| array(entries.iter().find(|(name, _)| name == key)?.1);
    let texts = |key: &str| array(key).unwrap_or_default().into_iter().map(unquoted).collect();
    let (names, labels): (Vec<_>, Vec<_>) = (texts("columns"), texts("index"));
    let has_labels = !are_positions(labels.iter().map(|it| &**it));
    let Some(items) = array(key) else {
        return Err(other_layout(lines.line, format!("there is no array under the key {key}")));
    };
    for (row, item) in items.into_iter().enumerate() {
        let line = lines.of(item);
        let label = labels.get(row).filter(|_| has_labels).map(|it| &**it);
        match self::array(item) {
            None if item.get().starts_with('{') => rows.object(item.get(), line, None)?,
            None => rows.cells([(VALUE, item)].into_iter(), line, label)?,
            Some(values) if values.len() == names.len() => {
                rows.cells(names.iter().map(|it| &**it).zip(values), line, label)?;
            }
            Some(_) => {
                return Err(other_layout(line, "no key `columns` names the row's values".into()));
            }
        }
    }
    Ok(())
}

fn other_layout(line: u64, cause: String) -> Error {
    let next = "check --orient and --rows-in, or write one JSON object a row";
    Error::invalid(format!("line {line}: {cause}"), next)
}

/// One column. Labels that only count the rows say nothing, and are dropped.
struct Labelled<'a> {
    labels: Vec<Cow<'a, str>>,
    values: Vec<&'a RawValue>,
}

impl<'a> Labelled<'a> {
    fn of(column: &'a RawValue) -> Option<Labelled<'a>> {
        if let Some(values) = array(column) {
            return Some(Labelled { labels: Vec::new(), values });
        }
        let (labels, values): (Vec<_>, _) =
            entries(column.get(), usize::MAX).ok()?.into_iter().unzip();
        let has_labels = !are_positions(labels.iter().map(|it| &**it));
        Some(Labelled { labels: if has_labels { labels } else { Vec::new() }, values })
    }

    fn label(&self, row: usize) -> Option<&str> {
        self.labels.get(row).map(|it| &**it)
    }
}

fn are_positions<'a>(labels: impl Iterator<Item = &'a str>) -> bool {
    labels.enumerate().all(|(position, label)| label == position.to_string())
}

fn array(value: &RawValue) -> Option<Vec<&RawValue>> {
    value.get().starts_with('[').then(|| serde_json::from_str(value.get()).ok())?
}

fn unquoted(value: &RawValue) -> Cow<'_, str> {
    serde_json::from_str(value.get()).map_or(value.get().into(), |Borrowed(text)| text)
}

/// The first of an object's entries, in their order.
fn entries(text: &str, limit: usize) -> serde_json::Result<Entries<'_>> {
    struct Collector(usize);

    impl<'de> Visitor<'de> for Collector {
        type Value = Entries<'de>;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("a JSON object")
        }

        fn visit_map<Map: MapAccess<'de>>(self, mut map: Map) -> Result<Self::Value, Map::Error> {
            let mut entries = Vec::new();
            while let Some((Borrowed(key), value)) = map.next_entry()? {
                entries.extend((entries.len() < self.0).then_some((key, value)));
            }
            Ok(entries)
        }
    }

    serde_json::Deserializer::from_str(text).deserialize_map(Collector(limit))
}

/// Finds the lines of values that are parts of one text, and are asked for in its order.
struct Lines<'a> {
    rest: &'a str,
    line: u64,
}

impl Lines<'_> {
    fn of(&mut self, value: &RawValue) -> u64 {
        let offset = value.get().as_ptr().addr() - self.rest.as_ptr().addr();
        let (passed, rest) = self.rest.split_at(offset);
        (self.rest, self.line) = (rest, self.line + count(passed.as_bytes(), b'\n'));
        self.line
    }
}
