//! Gives an input's values the types of their columns, or says which one does not fit.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringArray};
use planwright_types::cast::cast;
use planwright_types::{Error, Packing, Result, Type};

use super::columns::Target;
use super::example::argument;
use super::infer::{Form, Number};
use super::options::SealOptions;
use crate::layout::trim_trailing_zeros;
use crate::{config, in_utc};

/// `place` names a row, for messages.
pub fn convert(
    texts: &StringArray,
    target: &Target,
    options: &SealOptions,
    place: &dyn Fn(usize) -> String,
) -> Result<ArrayRef> {
    let are_integers = target.packing == Some(Packing::Integer);
    if target.ty == Type::Varchar && !are_integers {
        return Ok(Arc::new(texts.clone()));
    }
    let plain = target.notation.map(|notation| notation.normalize_all(texts, &options.units));
    let trimmed: StringArray = plain
        .as_ref()
        .unwrap_or(texts)
        .iter()
        .map(|text| Some(text?.trim_ascii()).filter(|it| !it.is_empty()))
        .collect();
    let array = cast(
        &(Arc::new(trimmed.clone()) as ArrayRef),
        &Type::Varchar,
        &target.ty,
        true,
        &in_utc(),
    )?;
    let lacks_offset = |text: &str| {
        target.ty == Type::TimestampTz
            && !options.times_are_utc
            && matches!(Form::of(text), Form::Date | Form::Timestamp)
            && !text.ends_with(" UTC")
    };
    let fits = |row: usize, text: &str| match are_integers {
        true => Number::parse(text).is_some_and(|number| number.is_integer),
        false => array.is_valid(row) && loses_nothing(text, &target.ty) && !lacks_offset(text),
    };
    let Some(row) =
        trimmed.iter().enumerate().position(|(row, text)| text.is_some_and(|it| !fits(row, it)))
    else {
        return Ok(array);
    };
    let shown: String = texts.value(row).trim_ascii().chars().take(100).collect();
    let (cause, next) = match are_integers {
        true => (
            "is not a decimal integer".to_owned(),
            format!("correct it, or change `integers` in {}", config::FILE),
        ),
        false if lacks_offset(trimmed.value(row)) => (
            "has no offset from UTC, which the column's other times have".to_owned(),
            "give it one, or add --timezone UTC if such times are in UTC".to_owned(),
        ),
        false => (
            format!("does not fit the column's type, {}", target.ty),
            format!(
                "correct it, or seal into a new table; or add --null {} if it stands for no \
                 value, --unit for a sign beside a number, or --skip-line for a row that is no data",
                argument(&shown)
            ),
        ),
    };
    Err(Error::value(format!("{}, column {}: {shown:?} {cause}", place(row), target.name), next))
}

/// A cast rounds 2.6 to an integer and drops the time from a date. A seal does neither.
fn loses_nothing(text: &str, ty: &Type) -> bool {
    let has_places =
        |max: u8| Number::parse(text).is_some_and(|number| number.places() <= max.into());
    let is_word = || !text.contains(|it: char| it.is_ascii_digit());
    match ty {
        Type::Decimal { scale, .. } => has_places(*scale),
        Type::Double => {
            Number::parse(text).map_or_else(is_word, |it| it.survives::<f64>(f64::DIGITS))
        }
        Type::Float => {
            Number::parse(text).map_or_else(is_word, |it| it.survives::<f32>(f32::DIGITS))
        }
        _ if ty.is_numeric() => has_places(0),
        Type::Date => Form::of(text) == Form::Date || is_word(),
        Type::Time => Form::of(text) == Form::Time,
        Type::Timestamp | Type::TimestampTz => match Form::of(text) {
            Form::Date | Form::Timestamp => true,
            Form::Instant => {
                *ty == Type::TimestampTz
                    || ["Z", "+00", "+00:00"].iter().any(|it| text.ends_with(it))
            }
            _ => is_word(),
        },
        _ => true,
    }
}

/// For a column of Parquet, which keeps its type unless `planwright.toml` names it.
pub fn adopt(
    array: &ArrayRef,
    ty: &Type,
    target: &Target,
    options: &SealOptions,
    place: &dyn Fn(usize) -> String,
) -> Result<ArrayRef> {
    let array = cast(array, ty, &target.ty, false, &in_utc())?;
    match (target.packing, ty) {
        (None, _) => Ok(array),
        (_, Type::Decimal { .. }) => {
            convert(&trim_trailing_zeros(array.as_string()), target, options, place)
        }
        _ => convert(array.as_string(), target, options, place),
    }
}
