//! From batches to DataRow messages.

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, RecordBatch, StringArray};
use arrow::compute::cast;
use arrow::datatypes::{
    DataType, Date32Type, Field, Float32Type, Float64Type, Int16Type, Int32Type, Int64Type,
    IntervalMonthDayNanoType,
};
use bytes::BufMut;
use planwright_types::cast::calendar::{is_infinite, is_infinite_date};
use planwright_types::{Context, Type, Zone, external};

use super::types::{PgType, Scalar};
use super::{Column, EPOCH_DAYS, EPOCH_MICROS, array, numeric};
use crate::wire::error::{PgError, Result};

/// Writes the value of one row, which is not NULL.
type Writer = Box<dyn Fn(usize, &mut Vec<u8>) -> Result<()>>;

pub fn data_rows(batch: &RecordBatch, columns: &[Column], zone: Zone) -> Result<Vec<u8>> {
    let context = Context { zone, ..Context::PLAIN };
    let mut writers = Vec::with_capacity(columns.len());
    for (at, column) in columns.iter().enumerate() {
        let (array, field) = (batch.column(at), batch.schema_ref().field(at));
        let writer = writer(array, field, column.ty, column.is_binary, &context)?;
        writers.push((array.logical_nulls(), writer));
    }
    let mut out = Vec::new();
    for row in 0..batch.num_rows() {
        out.push(b'D');
        with_length(&mut out, 4, |out| {
            out.put_i16(columns.len() as i16);
            for (nulls, write) in &writers {
                match nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                    true => out.put_i32(-1),
                    false => with_length(out, 0, |out| write(row, out))?,
                }
            }
            Ok(())
        })?;
    }
    Ok(out)
}

/// Puts the length of what `write` adds, plus `own`, before it.
fn with_length(
    out: &mut Vec<u8>,
    own: usize,
    write: impl FnOnce(&mut Vec<u8>) -> Result<()>,
) -> Result<()> {
    out.put_i32(0);
    let start = out.len();
    write(out)?;
    let length =
        i32::try_from(out.len() - start + own).map_err(|_| out_of_range("a row of 2 GB"))?;
    out[start - 4..start].copy_from_slice(&length.to_be_bytes());
    Ok(())
}

fn writer(
    array: &ArrayRef,
    field: &Field,
    ty: PgType,
    is_binary: bool,
    context: &Context,
) -> Result<Writer> {
    if ty.is_array {
        return lists(array, ty, is_binary, context);
    }
    Ok(match (ty.scalar, is_binary) {
        (Scalar::Bool, _) => {
            let values = cast(array, &DataType::Boolean)?.as_boolean().clone();
            let forms = if is_binary { [0, 1] } else { *b"ft" };
            plain(move |row, out| out.push(forms[usize::from(values.value(row))]))
        }
        (Scalar::Bytea, _) => {
            let values = cast(array, &DataType::Binary)?.as_binary::<i32>().clone();
            plain(move |row, out| match is_binary {
                true => out.extend(values.value(row)),
                false => write_hex(values.value(row), out),
            })
        }
        (scalar, false) => {
            let texts = texts(array, field, context)?;
            Box::new(move |row, out| write_text(scalar, texts.value(row), out))
        }
        (Scalar::Text, true) => {
            let texts = texts(array, field, context)?;
            plain(move |row, out| out.extend(texts.value(row).as_bytes()))
        }
        (Scalar::Numeric, true) => {
            let texts = texts(array, field, context)?;
            Box::new(move |row, out| {
                numeric::write(texts.value(row), out)
                    .ok_or_else(|| out_of_range("so long a number"))
            })
        }
        (Scalar::Int2, true) => fixed::<Int16Type, _>(array, |it| Some(it.to_be_bytes()))?,
        (Scalar::Int4, true) => fixed::<Int32Type, _>(array, |it| Some(it.to_be_bytes()))?,
        (Scalar::Int8, true) => fixed::<Int64Type, _>(array, |it| Some(it.to_be_bytes()))?,
        (Scalar::Float4, true) => fixed::<Float32Type, _>(array, |it| Some(it.to_be_bytes()))?,
        (Scalar::Float8, true) => fixed::<Float64Type, _>(array, |it| Some(it.to_be_bytes()))?,
        (Scalar::Date, true) => {
            fixed::<Date32Type, _>(array, |days| match is_infinite_date(days) {
                true => Some(if days < 0 { i32::MIN } else { i32::MAX }.to_be_bytes()),
                false => {
                    days.checked_sub(EPOCH_DAYS).filter(|&it| it > i32::MIN).map(i32::to_be_bytes)
                }
            })?
        }
        (Scalar::Time, true) => {
            fixed::<Int64Type, _>(&external::import(array, field)?, |it| Some(it.to_be_bytes()))?
        }
        (Scalar::Timestamp | Scalar::TimestampTz, true) => {
            fixed::<Int64Type, _>(&external::import(array, field)?, |it| match is_infinite(it) {
                true => Some(if it < 0 { i64::MIN } else { i64::MAX }.to_be_bytes()),
                false => {
                    it.checked_sub(EPOCH_MICROS).filter(|&it| it > i64::MIN).map(i64::to_be_bytes)
                }
            })?
        }
        (Scalar::Interval, true) => fixed::<IntervalMonthDayNanoType, _>(array, |it| {
            let (micros, days) = ((it.nanoseconds / 1000).to_be_bytes(), it.days.to_be_bytes());
            Some([&micros[..], &days, &it.months.to_be_bytes()].concat())
        })?,
    })
}

fn plain(write: impl Fn(usize, &mut Vec<u8>) + 'static) -> Writer {
    Box::new(move |row, out| {
        write(row, out);
        Ok(())
    })
}

/// `T` holds every value of the array.
fn fixed<T: ArrowPrimitiveType, B: AsRef<[u8]> + 'static>(
    array: &ArrayRef,
    bytes: fn(T::Native) -> Option<B>,
) -> Result<Writer> {
    let values = cast(array, &T::DATA_TYPE)?.as_primitive::<T>().clone();
    Ok(Box::new(move |row, out| {
        let bytes = bytes(values.value(row)).ok_or_else(|| out_of_range("so early a date"))?;
        out.extend(bytes.as_ref());
        Ok(())
    }))
}

fn lists(array: &ArrayRef, ty: PgType, is_binary: bool, context: &Context) -> Result<Writer> {
    let (DataType::List(field) | DataType::LargeList(field) | DataType::FixedSizeList(field, _)) =
        array.data_type()
    else {
        return Err(out_of_range("this kind of list"));
    };
    let lists = cast(array, &DataType::List(field.clone()))?.as_list::<i32>().clone();
    let offset = move |lists: &arrow::array::ListArray, row: usize| lists.offsets()[row] as usize;
    let first = offset(&lists, 0);
    let items = lists.values().slice(first, offset(&lists, lists.len()) - first);
    let (nulls, write) =
        (items.logical_nulls(), writer(&items, field, ty.item(), is_binary, context)?);
    Ok(Box::new(move |row, out| {
        let item = |at: usize| {
            let mut bytes = Vec::new();
            let is_valid = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(at));
            is_valid.then(|| write(at, &mut bytes).map(|()| bytes)).transpose()
        };
        let places = offset(&lists, row) - first..offset(&lists, row + 1) - first;
        let items = places.map(item).collect::<Result<_>>()?;
        match is_binary {
            true => array::write_binary(&items, ty.item().oid(), out),
            false => array::write_text(&items, out),
        }
        Ok(())
    }))
}

/// As DuckDB casts the values to text.
fn texts(array: &ArrayRef, field: &Field, context: &Context) -> Result<StringArray> {
    let mut texts = array.clone();
    if *array.data_type() != DataType::Utf8 {
        let (values, ty) = (external::import(array, field)?, external::import_type(field)?);
        texts = planwright_types::cast::cast(&values, &ty, &Type::Varchar, false, context)?;
    }
    Ok(cast(&texts, &DataType::Utf8)?.as_string().clone())
}

/// Changes DuckDB's text only where a driver would not read it.
fn write_text(scalar: Scalar, text: &str, out: &mut Vec<u8>) -> Result<()> {
    let mut put = |text: &str| out.extend(text.as_bytes());
    match (scalar, text) {
        // A client in C would see the text end there.
        (Scalar::Text, _) if text.contains('\0') => {
            let cause = "a text holds a zero byte, which PostgreSQL's text cannot";
            return Err(PgError::new("22021", cause, "select encode(it), or remove the byte"));
        }
        (Scalar::Float4 | Scalar::Float8, "inf") => put("Infinity"),
        (Scalar::Float4 | Scalar::Float8, "-inf") => put("-Infinity"),
        (Scalar::Float4 | Scalar::Float8, "nan" | "-nan") => put("NaN"),
        (Scalar::Numeric, _) if text.trim_start_matches('-').starts_with('.') => {
            put(&text.replace('.', "0."));
        }
        (Scalar::Date | Scalar::Timestamp | Scalar::TimestampTz, _) if text.contains(" (BC)") => {
            put(&(text.replace(" (BC)", "") + " BC"));
        }
        (Scalar::Interval, _) => put(&text.replace("month", "mon")),
        _ => put(text),
    }
    Ok(())
}

fn write_hex(bytes: &[u8], out: &mut Vec<u8>) {
    let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
    out.extend(b"\\x");
    out.extend(bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]));
}

fn out_of_range(what: &str) -> PgError {
    PgError::new("22003", format!("PostgreSQL's format cannot hold {what}"), "cast it to VARCHAR")
}
