//! Hive partitions: a folder named `key=value` gives its files a column.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use planwright_types::{Result, Type, Value};

use crate::file::ListedFile;
use crate::{cast_stored, file_error};

const HIVE_NULL: &str = "__HIVE_DEFAULT_PARTITION__";

pub struct Partition {
    pub name: String,
    pub ty: Type,
    /// By the text in the folder's name.
    pub values: BTreeMap<String, Value>,
}

/// The keys and values on the way from the table to the file.
fn pairs(file: &ListedFile) -> impl Iterator<Item = (&str, &str)> {
    let folders = file.name.rsplit_once('/').map_or("", |(folders, _)| folders).split('/').skip(1);
    let pairs = folders.filter_map(|folder| folder.split_once('='));
    pairs.filter(|(key, value)| {
        !key.is_empty() && !key.contains(['?', '\n']) && !value.contains(['=', '?', '\n'])
    })
}

fn text_of<'a>(file: &'a ListedFile, key: &str) -> Option<&'a str> {
    pairs(file).find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, text)| text)
}

impl Partition {
    /// In order of name.
    pub fn all_of(files: &[ListedFile]) -> Result<Vec<Partition>> {
        let mut keys: Vec<&str> = Vec::new();
        for (key, _) in files.iter().flat_map(pairs) {
            if !keys.iter().any(|known| known.eq_ignore_ascii_case(key)) {
                keys.push(key);
            }
        }
        keys.sort();
        keys.into_iter().map(|key| Partition::named(key, files)).collect()
    }

    fn named(key: &str, files: &[ListedFile]) -> Result<Partition> {
        let texts: BTreeMap<&str, &ListedFile> =
            files.iter().filter_map(|file| Some((text_of(file, key)?, file))).collect();
        let mut types =
            texts.keys().filter(|text| !is_null(text, &Type::Null)).map(|text| type_of(text));
        let ty = types.next().filter(|first| types.all(|ty| ty == *first)).unwrap_or(Type::Varchar);
        let values = texts.into_iter().map(|(text, file)| {
            Ok((text.to_owned(), value(text, &ty).map_err(|error| error.at(&file.name))?))
        });
        Ok(Partition { name: key.to_owned(), values: values.collect::<Result<_>>()?, ty })
    }

    pub fn value_for(&self, file: &ListedFile) -> Option<&Value> {
        self.values.get(text_of(file, &self.name)?)
    }
}

/// In a column of text, `NULL` is a word like any other.
fn is_null(text: &str, ty: &Type) -> bool {
    text == HIVE_NULL || (*ty != Type::Varchar && text.eq_ignore_ascii_case("NULL"))
}

/// DuckDB judges the text before it undoes the escapes, and more strictly than a cast does.
fn type_of(text: &str) -> Type {
    let text = text.trim_matches(' ');
    let is_date = match text.split(['-', '/', ' ']).collect::<Vec<_>>()[..] {
        [year, _, day] => year.len() > 1 && day.bytes().all(|byte| byte.is_ascii_digit()),
        _ => !text.contains(|it: char| it.is_ascii_digit()),
    };
    let is_integer = match text.as_bytes() {
        [b'0', b'x' | b'X' | b'b' | b'B', ..] => true,
        [b'0', _, ..] => false,
        [b'-', digits @ ..] | digits => digits.iter().all(u8::is_ascii_digit),
    };
    let candidates = [(Type::Date, is_date), (Type::Timestamp, true), (Type::BigInt, is_integer)];
    let fitting = candidates
        .into_iter()
        .find(|(ty, plausible)| *plausible && cast_stored(&Value::text(text), ty).is_ok());
    fitting.map_or(Type::Varchar, |(ty, _)| ty)
}

fn value(text: &str, ty: &Type) -> Result<Value> {
    if is_null(text, ty) {
        return Ok(Value::null(ty.clone()));
    }
    let text = percent_decode_str(text).decode_utf8().map_err(|_| {
        file_error(format!("the partition {text} is not UTF-8"), "rename its folder")
    })?;
    cast_stored(&Value::text(&text), ty)
}
