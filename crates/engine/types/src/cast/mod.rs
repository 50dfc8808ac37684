//! Casts and text forms, as DuckDB has them.
//!
//! Each conversion gives NULL for a value that it cannot convert. Only [`cast`] makes that an error.

pub mod calendar;
mod format;
mod format_float;
mod logical;
mod numbers;
mod parse;
mod parse_interval;
mod parse_list;
mod parse_number;
mod parse_time;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, new_null_array};

pub(crate) use numbers::POWERS_OF_TEN;
pub use numbers::unscaled;

use crate::{Context, Error, Packing, Result, Type, Value, packed, rows};

/// With `or_null`, a value that cannot be converted gives NULL. So does a cast that DuckDB lacks.
pub fn cast(
    array: &ArrayRef,
    from: &Type,
    to: &Type,
    or_null: bool,
    context: &Context,
) -> Result<ArrayRef> {
    if from == to {
        return Ok(array.clone());
    }
    let converted = convert(array, from, to, or_null, context)?;
    let converted = converted.unwrap_or_else(|| new_null_array(&to.arrow(), array.len()));
    if or_null || converted.null_count() == array.null_count() {
        return Ok(converted);
    }
    let row = (0..array.len()).position(|row| array.is_valid(row) && converted.is_null(row));
    let mut value = Value::at(array, row.unwrap_or(0), from.clone())?.to_string();
    if value.len() > 200 {
        value.replace_range(value.floor_char_boundary(200).., "...");
    }
    let cause = format!("cannot cast the {from} {value} to {to}");
    Err(Error::value(cause, "cast to a type that holds it, or use TRY_CAST to get NULL"))
}

/// `None` if DuckDB has no such cast.
fn convert(
    array: &ArrayRef,
    from: &Type,
    to: &Type,
    or_null: bool,
    context: &Context,
) -> Result<Option<ArrayRef>> {
    Ok(Some(match (from, to) {
        (Type::Null, _) | (_, Type::Null) => return Ok(None),
        (Type::Packed(Packing::Integer), _) if to.is_numeric() && all_short(array) => {
            numbers::from_packed(array.as_binary(), to)
        }
        (Type::Packed(packing), _) => {
            let texts = packed::unpack_within(array.as_binary(), *packing, context.max_bytes)?;
            cast(&(Arc::new(texts) as ArrayRef), &Type::Varchar, to, or_null, context)?
        }
        (_, Type::Packed(packing)) => {
            let texts = cast(array, from, &Type::Varchar, or_null, context)?;
            Arc::new(packed::pack(texts.as_string(), *packing))
        }
        (Type::Logical(_), _) | (_, Type::Logical(_)) => {
            logical::convert(array, from, to, or_null, context)?
        }
        (_, Type::Varchar) => format::to_text(array, from, context)?,
        (Type::Varchar, Type::List(item)) => {
            let lists = parse_list::split(array.as_string())?;
            let cast_items = |items: &ArrayRef| cast(items, from, item, or_null, context);
            Arc::new(rows::map_items(&lists, &cast_items)?)
        }
        (Type::Varchar, _) => return parse::from_text(array.as_string(), to, context),
        (Type::List(from), Type::List(to)) => {
            let cast_items = |items: &ArrayRef| cast(items, from, to, or_null, context);
            Arc::new(rows::map_items(array.as_list(), &cast_items)?)
        }
        (Type::Date | Type::Timestamp | Type::TimestampTz, _) => {
            return Ok(calendar::convert(array, from, to, context.zone));
        }
        _ if is_number(from) && is_number(to) => return numbers::convert(array, from, to, context),
        _ => return Ok(None),
    }))
}

fn all_short(array: &ArrayRef) -> bool {
    let mut values = array.as_binary::<i32>().iter().flatten();
    values.all(|bytes| packed::is_short(bytes, Packing::Integer))
}

fn is_number(ty: &Type) -> bool {
    ty.is_numeric() || *ty == Type::Boolean
}

pub fn can_fail(from: &Type, to: &Type) -> bool {
    let safe = match (from, to) {
        _ if from == to => true,
        (Type::Null, _) | (_, Type::Varchar | Type::Packed(_)) => true,
        (Type::List(from), Type::List(to)) => !can_fail(from, to),
        (Type::Logical(logical), _) => logical.held_as() == *to,
        // A DATE can lie past the last TIMESTAMP, so that cast is not here.
        (Type::Timestamp, Type::Date) | (Type::Float, Type::Double) => true,
        (_, Type::BigNum) => from.is_integer(),
        (Type::BigNum, _) => false,
        (_, Type::Boolean) => is_number(from),
        (_, Type::Float | Type::Double) => from.as_decimal().is_some(),
        (Type::HugeInt | Type::UHugeInt, Type::Decimal { .. }) => false,
        (_, Type::Decimal { precision, scale }) => {
            from.as_decimal().is_some_and(|(digits, own)| {
                // Rounding can carry into one more digit.
                digits - own + u8::from(own > *scale) <= precision - scale
            })
        }
        (Type::Boolean, _) => to.is_integer(),
        (Type::Decimal { precision, scale }, _) => {
            let limit = POWERS_OF_TEN[usize::from(precision - scale)];
            to.integer_bounds().is_some_and(|(min, _)| min < -limit)
        }
        _ => from.fits_in(to),
    };
    !safe
}
