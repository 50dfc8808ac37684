//! Arrays as callers and files have them, which differ from those inside the engine.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, new_null_array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{
    DataType, Decimal128Type, Decimal256Type, Field, Int64Type, IntervalMonthDayNano,
    IntervalMonthDayNanoType, IntervalUnit, TimeUnit, TimestampMicrosecondType, i256,
};

use crate::cast::{calendar, cast};
use crate::{Context, Error, ErrorKind, Result, Type, rows};

const NAME_KEY: &str = "ARROW:extension:name";
const METADATA_KEY: &str = "ARROW:extension:metadata";
const METADATA: &str = r#"{"version":1}"#;
const WIDE: DataType = DataType::Decimal256(39, 0);
const EXTENSIONS: [(&str, Type, DataType); 3] = [
    ("planwright.hugeint", Type::HugeInt, WIDE),
    ("planwright.uhugeint", Type::UHugeInt, WIDE),
    ("planwright.bignum", Type::BigNum, DataType::Utf8),
];

/// Valid Arrow. HUGEINT, UHUGEINT and BIGNUM are named, versioned extension types.
pub fn export_field(name: &str, ty: &Type, context: &Context) -> Field {
    if let Some((extension, _, storage)) = EXTENSIONS.into_iter().find(|it| it.1 == *ty) {
        let metadata = [(NAME_KEY, extension), (METADATA_KEY, METADATA)];
        let metadata = HashMap::from(metadata.map(|(key, value)| (key.into(), value.into())));
        return Field::new(name, storage, true).with_metadata(metadata);
    }
    let data_type = match ty {
        Type::TimestampTz => {
            DataType::Timestamp(TimeUnit::Microsecond, Some(context.zone.name().into()))
        }
        Type::Packed(_) => DataType::Utf8,
        Type::Logical(logical) => return export_field(name, &logical.held_as(), context),
        Type::List(item) => DataType::List(Arc::new(export_field("item", item, context))),
        _ => ty.arrow(),
    };
    Field::new(name, data_type, true)
}

pub fn export(array: &ArrayRef, ty: &Type, context: &Context) -> Result<ArrayRef> {
    Ok(match ty {
        Type::HugeInt => {
            let narrow = array.as_primitive::<Decimal128Type>();
            Arc::new(narrow.unary::<_, Decimal256Type>(i256::from_i128).with_data_type(WIDE))
        }
        Type::BigNum | Type::Packed(_) => cast(array, ty, &Type::Varchar, false, context)?,
        Type::TimestampTz => {
            let instants = array.as_primitive::<TimestampMicrosecondType>();
            Arc::new(instants.clone().with_timezone(context.zone.name()))
        }
        Type::Logical(logical) => export(array, &logical.held_as(), context)?,
        Type::Interval => rescale_intervals(array, |micros| {
            let cause = "an interval has more hours than Arrow can hold";
            micros.checked_mul(1000).ok_or_else(|| Error::value(cause, "cast it to VARCHAR"))
        })?,
        Type::List(item) => {
            let lists = rows::map_items(array.as_list(), &|items| export(items, item, context))?;
            let (_, offsets, items, nulls) = lists.into_parts();
            let field = Arc::new(export_field("item", item, context));
            Arc::new(ListArray::try_new(field, offsets, items, nulls)?)
        }
        _ => array.clone(),
    })
}

/// The type of a field that was exported or read from Parquet, or why the engine has none.
pub fn import_type(field: &Field) -> Result<Type> {
    let stored = plain_type(field.data_type());
    let name = field.metadata().get(NAME_KEY).map_or("", String::as_str);
    if name == "arrow.uuid" {
        return Err(unreadable("the type UUID"));
    }
    if !name.starts_with("planwright.") {
        return stored;
    }
    let known = field.metadata().get(METADATA_KEY).is_some_and(|it| it == METADATA);
    let holds = |storage: &DataType| {
        storage == field.data_type() || stored.as_ref().is_ok_and(|ty| ty.arrow() == *storage)
    };
    let extension = EXTENSIONS.into_iter().find(|it| known && it.0 == name && holds(&it.2));
    extension.map(|it| it.1).ok_or_else(|| {
        Error::unsupported(format!("this version of the type {name}"))
            .with_next("upgrade planwright")
    })
}

fn plain_type(data_type: &DataType) -> Result<Type> {
    use DataType as Arrow;
    Ok(match data_type {
        Arrow::Null => Type::Null,
        Arrow::Boolean => Type::Boolean,
        Arrow::Int8 => Type::TinyInt,
        Arrow::Int16 => Type::SmallInt,
        Arrow::Int32 => Type::Integer,
        // Parquet has no durations, so DuckDB sees the integer that holds one.
        Arrow::Int64 | Arrow::Duration(_) => Type::BigInt,
        Arrow::UInt8 => Type::UTinyInt,
        Arrow::UInt16 => Type::USmallInt,
        Arrow::UInt32 => Type::UInteger,
        Arrow::UInt64 => Type::UBigInt,
        Arrow::Float16 | Arrow::Float32 => Type::Float,
        Arrow::Float64 => Type::Double,
        &(Arrow::Decimal32(precision, scale)
        | Arrow::Decimal64(precision, scale)
        | Arrow::Decimal128(precision, scale)
        | Arrow::Decimal256(precision, scale)) => match u8::try_from(scale) {
            Ok(scale) if (scale.max(1)..=38).contains(&precision) => {
                Type::Decimal { precision, scale }
            }
            _ => return Err(unreadable(&format!("the type DECIMAL({precision},{scale})"))),
        },
        Arrow::Utf8 | Arrow::LargeUtf8 | Arrow::Utf8View => Type::Varchar,
        Arrow::Binary | Arrow::LargeBinary | Arrow::BinaryView | Arrow::FixedSizeBinary(_) => {
            Type::Blob
        }
        Arrow::Date32 | Arrow::Date64 => Type::Date,
        Arrow::Time32(_) | Arrow::Time64(_) => Type::Time,
        Arrow::Timestamp(_, None) => Type::Timestamp,
        Arrow::Timestamp(_, Some(_)) => Type::TimestampTz,
        Arrow::Interval(IntervalUnit::MonthDayNano) => Type::Interval,
        // The Parquet reader gives these, having dropped either the months or the rest.
        Arrow::Interval(_) => return Err(unreadable("Parquet's type INTERVAL")),
        Arrow::Dictionary(_, values) => plain_type(values)?,
        Arrow::List(item) | Arrow::LargeList(item) | Arrow::FixedSizeList(item, _) => {
            Type::list(import_type(item)?)
        }
        Arrow::Struct(_) => return Err(unreadable("the type STRUCT")),
        Arrow::Map(..) => return Err(unreadable("the type MAP")),
        other => return Err(unreadable(&format!("the Arrow type {other}"))),
    })
}

/// The field's array as `import_type(field).arrow()`.
pub fn import(array: &ArrayRef, field: &Field) -> Result<ArrayRef> {
    let ty = import_type(field)?;
    Ok(match (array.data_type(), &ty) {
        (DataType::Null, _) => new_null_array(&ty.arrow(), array.len()),
        (DataType::Dictionary(_, values), _) => {
            import(&convert(array, values)?, &field.clone().with_data_type(*values.clone()))?
        }
        (
            DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _),
            _,
        ) => {
            let lists = convert(array, &DataType::List(item.clone()))?;
            Arc::new(rows::map_items(lists.as_list(), &|items| import(items, item))?)
        }
        (_, Type::BigNum) => {
            cast(&convert(array, &DataType::Utf8)?, &Type::Varchar, &ty, false, &Context::PLAIN)?
        }
        (DataType::Decimal256(..), Type::HugeInt) => {
            let narrow = |wide: i256| wide.to_i128().ok_or_else(|| out_of_range(&ty));
            let wide = array.as_primitive::<Decimal256Type>();
            Arc::new(wide.try_unary::<_, Decimal128Type, _>(narrow)?.with_data_type(ty.arrow()))
        }
        (DataType::Decimal256(..), Type::UHugeInt) => {
            let mut values = array.as_primitive::<Decimal256Type>().iter().flatten();
            if values.any(|wide| wide.to_parts().1 != 0) {
                return Err(out_of_range(&ty));
            }
            array.clone()
        }
        (DataType::Interval(_), _) => rescale_intervals(array, whole_micros)?,
        (stored, _) if *stored == ty.arrow() => array.clone(),
        (DataType::Timestamp(unit, _) | DataType::Time64(unit), _) => {
            let counts = convert(array, &DataType::Int64)?;
            let counts = counts.as_primitive::<Int64Type>();
            let micros = counts.try_unary::<_, Int64Type, _>(|count| match unit {
                _ if calendar::is_infinite(count) => Ok(count),
                TimeUnit::Second => count.checked_mul(1_000_000).ok_or_else(|| out_of_range(&ty)),
                TimeUnit::Millisecond => count.checked_mul(1000).ok_or_else(|| out_of_range(&ty)),
                TimeUnit::Microsecond => Ok(count),
                TimeUnit::Nanosecond => whole_micros(count),
            })?;
            convert(&micros, &ty.arrow())?
        }
        _ => convert(array, &ty.arrow())?,
    })
}

fn convert(array: &dyn Array, to: &DataType) -> Result<ArrayRef> {
    let options = CastOptions { safe: false, ..CastOptions::default() };
    cast_with_options(array, to, &options).map_err(|error| {
        let cause = format!("a column of {} cannot be read: {error}", array.data_type());
        Error::new(ErrorKind::File, cause, "check the program that wrote the file")
    })
}

fn rescale_intervals(array: &ArrayRef, rescale: fn(i64) -> Result<i64>) -> Result<ArrayRef> {
    let intervals = array.as_primitive::<IntervalMonthDayNanoType>();
    Ok(Arc::new(intervals.try_unary::<_, IntervalMonthDayNanoType, Error>(|it| {
        Ok(IntervalMonthDayNano { nanoseconds: rescale(it.nanoseconds)?, ..it })
    })?))
}

fn whole_micros(nanos: i64) -> Result<i64> {
    if nanos % 1000 == 0 {
        return Ok(nanos / 1000);
    }
    Err(unreadable("a time with digits past the microsecond"))
}

fn unreadable(what: &str) -> Error {
    let next = "leave the column out of the statement, or store it as another type";
    Error::unsupported(what).with_next(next)
}

fn out_of_range(ty: &Type) -> Error {
    let cause = format!("a stored value is out of range for {ty}");
    Error::new(ErrorKind::File, cause, "check the program that wrote the file")
}
