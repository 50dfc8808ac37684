//! Casts to and from the logical types. What DuckDB would do in a way of its own is refused.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::nullif;
use arrow::datatypes::TimestampMicrosecondType;

use super::calendar::is_infinite;
use super::{cast, parse};
use crate::{Context, Error, Logical, Result, Type, Zone};

pub(super) fn convert(
    array: &ArrayRef,
    from: &Type,
    to: &Type,
    or_null: bool,
    context: &Context,
) -> Result<ArrayRef> {
    let (held, wanted) = (from.plain(), to.plain());
    let is_known = match (from, to) {
        (Type::Logical(Logical::Json), _) => *to == Type::Varchar,
        (_, Type::Logical(Logical::Json)) => *from == Type::Varchar,
        // DuckDB takes a date or a timestamp for UTC here, whatever the time zone.
        (
            Type::Date | Type::Timestamp | Type::Logical(_),
            Type::Logical(Logical::TimestampTzNs),
        ) => context.zone == Zone::UTC,
        (_, Type::Logical(Logical::TimeNs)) => *from == Type::Varchar,
        _ => true,
    };
    if !is_known {
        let (logical, plain) = if *to == wanted { (from, held) } else { (to, wanted) };
        let next = format!("cast the {logical} to {plain} first");
        return Err(Error::unsupported(format!("converting {from} to {to}")).with_next(next));
    }
    if *from == Type::Varchar {
        let is_held = if wanted == Type::Varchar { is_json } else { has_whole_micros };
        if let Some(text) = array.as_string::<i32>().iter().flatten().find(|it| !is_held(it)) {
            return Err(parse::unsupported(text, to));
        }
    }
    let converted = cast(array, &held, &wanted, or_null, context)?;
    match converted.as_primitive_opt::<TimestampMicrosecondType>() {
        Some(micros) if *to != wanted => {
            let is_beyond =
                |micros: i64| !is_infinite(micros) && micros.checked_mul(1000).is_none();
            let beyond = arrow::array::BooleanArray::from_unary(micros, is_beyond);
            Ok(nullif(micros as &dyn Array, &beyond)?)
        }
        _ => Ok(converted),
    }
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

fn has_whole_micros(text: &str) -> bool {
    let fraction = text.split_once('.').map_or("", |parts| parts.1);
    fraction.bytes().take_while(u8::is_ascii_digit).skip(6).take(3).all(|digit| digit == b'0')
}
