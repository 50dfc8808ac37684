//! A value for a constant of which only the type is known.

use planwright_postgres_client::Connection;

use crate::analysis::probes::picks::NUMBER_TYPES;
use crate::analysis::{AnalysisError, Only, select};

pub fn is_number(type_name: &str) -> bool {
    NUMBER_TYPES.contains(&type_name)
}

pub fn is_date(type_name: &str) -> bool {
    type_name == "date" || (type_name.starts_with("timestamp") && !type_name.ends_with("[]"))
}

/// Different numbers give different values, where the type has many.
pub fn value(
    conn: &mut Connection,
    type_name: &str,
    number: usize,
) -> Result<Option<String>, AnalysisError> {
    if let Some(value) = built_in(type_name, number) {
        return Ok(Some(value));
    }
    let label = "SELECT enumlabel AS value FROM pg_catalog.pg_enum
                 WHERE enumtypid = pg_catalog.to_regtype($1) ORDER BY enumsortorder";
    let mut labels: Vec<Only<String>> = select(conn, label, &[type_name.to_owned()])?;
    if !labels.is_empty() {
        return Ok(Some(labels.swap_remove(number % labels.len()).value));
    }
    let base = "SELECT pg_catalog.format_type(typbasetype, -1) AS value FROM pg_catalog.pg_type
                WHERE oid = pg_catalog.to_regtype($1) AND typtype = 'd'";
    let bases: Vec<Only<String>> = select(conn, base, &[type_name.to_owned()])?;
    Ok(bases.first().and_then(|it| built_in(&it.value, number)))
}

fn built_in(type_name: &str, number: usize) -> Option<String> {
    Some(match type_name.rsplit('.').next()? {
        name if name.ends_with("[]") || name.ends_with("multirange") => "{}".to_owned(),
        name if is_number(name) || name == "money" || name == "oid" => number.to_string(),
        name if is_date(name) => format!("2024-01-{:02}", number.clamp(1, 28)),
        name if name.starts_with("time ") => "12:00".to_owned(),
        name if name.ends_with("range") => "(,)".to_owned(),
        "text" | "character varying" | "bpchar" | "name" | "citext" | "bytea" | "tsquery"
        | "tsvector" | "\"char\"" | "ltree" => match number {
            0 => String::new(),
            _ => char::from(b'a' + ((number - 1) % 26) as u8).to_string(),
        },
        "boolean" => (number > 0).to_string(),
        "interval" => format!("{number} days"),
        "json" | "jsonb" => "{}".to_owned(),
        "jsonpath" => "$".to_owned(),
        "uuid" => format!("00000000-0000-0000-0000-{number:012}"),
        "inet" | "cidr" => "0.0.0.0/0".to_owned(),
        "regconfig" => "english".to_owned(),
        "point" => "(0,0)".to_owned(),
        _ => return None,
    })
}

/// Whether a column's value could be read as this type. It only tells numbers and dates from others.
pub fn fits(type_name: &str, value: &str) -> bool {
    match type_name {
        "smallint" | "integer" | "bigint" => value.parse::<i64>().is_ok(),
        "boolean" => ["t", "f"].contains(&value),
        _ if is_number(type_name) => value.parse::<f64>().is_ok(),
        _ if is_date(type_name) => value.parse::<f64>().is_err() && value.contains(['-', '/', '.']),
        _ => true,
    }
}
