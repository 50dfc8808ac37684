//! Names in a translation.
//!
//! The engine ignores the case of names, even in quotes, so `"Name"` would also match `name`. A
//! name with capitals therefore gets a suffix that says where they are. So does one that begins
//! with `_`, as the columns of `sources` do, or a macro's subquery could capture it.

use std::sync::{Arc, LazyLock};

use arrow::datatypes::{Field, Schema, SchemaRef};
use regex::Regex;
use sqlparser::ast::{Ident, ObjectName};

use super::{PG_CATALOG, SIMPLIFY, unsupported};
use crate::wire::error::{PgError, Result};

/// A suffix, or a place in the translation, which would mean nothing to the client.
static INTERNAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\x01[0-9_]*|^line \d+, column \d+: ").expect("the pattern is constant")
});

/// As PostgreSQL reads it.
pub fn folded(name: &Ident) -> String {
    match name.quote_style {
        Some(_) => name.value.clone(),
        None => name.value.to_ascii_lowercase(),
    }
}

pub fn quoted(name: &str) -> String {
    let capitals = name.match_indices(|it: char| it.is_ascii_uppercase());
    let capitals: String = capitals.map(|(at, _)| format!("_{at}")).collect();
    let mark = if capitals.is_empty() && !name.starts_with('_') { "" } else { "\x01" };
    format!("\"{}{mark}{capitals}\"", name.replace('"', "\"\""))
}

pub fn identifier(name: &Ident) -> String {
    quoted(&folded(name))
}

pub fn path(name: &ObjectName) -> Result<Vec<String>> {
    let parts = name.0.iter().map(|part| part.as_ident().map(folded));
    parts.collect::<Option<_>>().ok_or_else(|| unsupported(name))
}

/// Of a function, type or collation. Only `pg_catalog` may qualify it.
pub fn unqualified(name: &ObjectName) -> Result<String> {
    match &path(name)?[..] {
        [only] => Ok(only.clone()),
        [schema, last] if schema == PG_CATALOG => Ok(last.clone()),
        _ => Err(unsupported(name)),
    }
}

pub fn restore_name(name: &str) -> String {
    INTERNAL.replace_all(name, "").into_owned()
}

pub fn restore_schema(schema: &Schema) -> SchemaRef {
    let restored = |field: &Field| field.clone().with_name(restore_name(field.name()));
    Arc::new(Schema::new(Vec::from_iter(schema.fields().iter().map(|it| restored(it)))))
}

pub fn restore_error(error: PgError) -> PgError {
    // It was a macro that called it, and not the client.
    let next = if error.next.contains("error()") { SIMPLIFY } else { &error.next };
    PgError { cause: restore_name(&error.cause), next: restore_name(next), ..error }
}
