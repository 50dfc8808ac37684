//! From a client's parameters to literals. No value ever becomes SQL text.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, BinaryArray, BooleanArray, Date32Array, Float32Array, Float64Array,
    IntervalMonthDayNanoArray, ListArray, Time64MicrosecondArray, TimestampMicrosecondArray,
    new_empty_array,
};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{Field, IntervalMonthDayNano};
use bytes::Buf;
use pgwire::api::Type as Pg;
use planwright_base::lexer::code_tokens;
use planwright_types::cast::calendar::{is_infinite, is_infinite_date};
use planwright_types::cast::cast;
use planwright_types::{Context, Expr, Type, Value, Zone, build, external, parameter};

use super::types::{PgType, Scalar};
use super::{EPOCH_DAYS, EPOCH_MICROS, array, numeric, temporal};
use crate::wire::error::{PgError, Result};
use crate::wire::validate::not_utf8;

const MICROS_PER_DAY: i64 = 86_400_000_000;
/// A few bytes of a binary `numeric`, or an exponent, can stand for far more digits.
const MAX_DIGITS: usize = 1000;
const ITEMS_AT_A_TIME: usize = 1024;

/// Whether this text means something else under some type than it does as a quoted literal.
/// As one, `0.5` would be rounded to meet an integer column.
pub fn needs_type(text: &[u8]) -> bool {
    let is_number = str::from_utf8(text).is_ok_and(|text| text.trim().parse::<f64>().is_ok());
    is_number || text.starts_with(b"{") || text.starts_with(b"\\x")
}

/// Refuses a value whose declared type gives it a meaning that it would not have here.
pub fn check_declared(oid: u32, bytes: &[u8], is_binary: bool) -> Result<()> {
    let is_plain_text =
        |ty: &Pg| [Pg::CHAR, Pg::OID, Pg::UUID, Pg::JSON, Pg::JSONB, Pg::XML].contains(ty);
    let refuse =
        |what: &str, next| Err(PgError::unsupported(format!("{what} of type {oid}"), next));
    let is_padded = |text: &[u8]| text.ends_with(b" ");
    let has_padded = |items: array::Items| items.iter().flatten().any(|it| is_padded(it));
    match Pg::from_oid(oid) {
        // PostgreSQL keeps the spaces of a `char(n)`, and ignores them when it compares.
        Some(Pg::BPCHAR) if is_padded(bytes) => refuse("a padded parameter", "send it as text"),
        Some(Pg::BPCHAR_ARRAY) if items(bytes, PgType::TEXT, is_binary).is_ok_and(has_padded) => {
            refuse("a padded parameter", "send it as text[]")
        }
        _ if PgType::with_oid(oid).is_some() => Ok(()),
        _ if is_binary => refuse("a binary parameter", "send it as text"),
        Some(ty) if is_plain_text(&ty) => Ok(()),
        _ => refuse("a parameter", "send it as text, and cast it in the statement"),
    }
}

/// Some drivers write bytes into the statement, as `'\x0061'::bytea`. To the engine, that is the
/// byte 0 and the text `61`.
pub fn check_literals(sql: &str) -> Result<()> {
    let is_hex = |digits: &str| digits.len() > 2 && digits.bytes().all(|it| it.is_ascii_hexdigit());
    let mut follows_hex = false;
    for text in code_tokens(sql).map(|token| token.text).filter(|it| !it.starts_with(':')) {
        if follows_hex && text.eq_ignore_ascii_case("bytea") {
            let next = "write from_hex('…'), or send the bytes as a parameter";
            return Err(PgError::unsupported("a bytea literal in PostgreSQL's hex form", next));
        }
        follows_hex =
            text.strip_prefix("'\\x").and_then(|it| it.strip_suffix('\'')).is_some_and(is_hex);
    }
    Ok(())
}

/// Without a type, it acts as a quoted literal.
pub fn literal(
    bytes: Option<&[u8]>,
    ty: Option<PgType>,
    is_binary: bool,
    zone: Zone,
) -> Result<Expr> {
    let context = Context { zone, ..Context::PLAIN };
    match (bytes, ty) {
        (None, None) => Ok(Value::null(Type::Null).into()),
        (None, Some(ty)) => Ok(Value::null(widened(ty).in_engine()).into()),
        (Some(bytes), Some(ty)) if ty.is_array => list(bytes, ty.item(), is_binary, &context),
        (Some(bytes), Some(ty)) if is_binary => from_binary(bytes, ty.scalar),
        (Some(bytes), ty) => from_text(text(bytes)?, ty.unwrap_or(PgType::TEXT), &context),
    }
}

/// A parameter of the type, to bind a statement that has no values yet.
pub fn placeholder(oid: u32) -> Expr {
    parameter::typed(widened(PgType::with_oid(oid).unwrap_or(PgType::TEXT)).in_engine())
}

/// Drivers send a small integer as `smallint`, where a user would expect the INTEGER of a literal.
fn widened(ty: PgType) -> PgType {
    if ty.scalar == Scalar::Int2 { PgType { scalar: Scalar::Int4, ..ty } } else { ty }
}

fn from_text(text: &str, ty: PgType, context: &Context) -> Result<Expr> {
    match (ty.scalar, text.trim().parse(), text.strip_prefix("\\x")) {
        (Scalar::Text, ..) => Ok(build::string(text)),
        (Scalar::Int2 | Scalar::Int4 | Scalar::Int8, Ok(value), _) => Ok(integer(value, ty.scalar)),
        (Scalar::Int2 | Scalar::Int4 | Scalar::Int8 | Scalar::Numeric, ..) => number(text.trim()),
        (Scalar::Bytea, _, Some(hex)) => {
            let digit = |byte: u8| char::from(byte).to_digit(16);
            let byte = |pair: &[u8]| Some((digit(pair[0])? << 4 | digit(*pair.get(1)?)?) as u8);
            let bytes: Option<Vec<u8>> = hex.as_bytes().chunks(2).map(byte).collect();
            from_binary(&bytes.ok_or_else(|| malformed("bytea"))?, Scalar::Bytea)
        }
        (Scalar::Bytea, ..) if text.contains('\\') => Err(malformed("bytea in hex")),
        (Scalar::Bytea, ..) => from_binary(text.as_bytes(), Scalar::Bytea),
        (Scalar::Float4, ..) if text.trim().parse::<f32>().is_ok_and(|it| is_lost(text, it)) => {
            Err(malformed("real"))
        }
        (Scalar::Float8, ..) if text.trim().parse::<f64>().is_ok_and(|it| is_lost(text, it)) => {
            Err(malformed("double precision"))
        }
        _ if ty.is_temporal() => {
            let text = temporal::for_engine(text, ty.scalar).ok_or_else(|| {
                let next = "write it as PostgreSQL prints it, to the microsecond at most";
                PgError { code: "22007", next: next.into(), ..malformed(ty.item_name()) }
            })?;
            cast_text(&text, ty, context)
        }
        _ => cast_text(text, ty, context),
    }
}

fn cast_text(text: &str, ty: PgType, context: &Context) -> Result<Expr> {
    let ty = ty.in_engine();
    let array = cast(&Value::text(text).array, &Type::Varchar, &ty, false, context)?;
    Ok(Value { ty, array }.into())
}

/// Whether a number outside a float's range was read as zero or infinity.
fn is_lost(text: &str, read: impl Into<f64>) -> bool {
    let (read, digits) = (read.into(), text.split(['e', 'E']).next().unwrap_or_default());
    (read == 0.0 || read.is_infinite()) && digits.contains(|it| ('1'..='9').contains(&it))
}

fn from_binary(bytes: &[u8], scalar: Scalar) -> Result<Expr> {
    let array: ArrayRef = match scalar {
        Scalar::Text => return Ok(build::string(text(bytes)?)),
        Scalar::Int2 => return Ok(integer(i16::from_be_bytes(exactly(bytes)?).into(), scalar)),
        Scalar::Int4 => return Ok(integer(i32::from_be_bytes(exactly(bytes)?).into(), scalar)),
        Scalar::Int8 => return Ok(integer(i64::from_be_bytes(exactly(bytes)?), scalar)),
        Scalar::Numeric => {
            return number(&numeric::read(bytes).ok_or_else(|| malformed("finite number"))?);
        }
        Scalar::Bool => Arc::new(BooleanArray::from(vec![exactly(bytes)? != [0]])),
        Scalar::Float4 => Arc::new(Float32Array::from(vec![f32::from_be_bytes(exactly(bytes)?)])),
        Scalar::Float8 => Arc::new(Float64Array::from(vec![f64::from_be_bytes(exactly(bytes)?)])),
        Scalar::Bytea => Arc::new(BinaryArray::from(vec![bytes])),
        Scalar::Date => {
            Arc::new(Date32Array::from(vec![match i32::from_be_bytes(exactly(bytes)?) {
                days @ (i32::MIN | i32::MAX) => days.max(-i32::MAX),
                days => days
                    .checked_add(EPOCH_DAYS)
                    .filter(|&it| !is_infinite_date(it))
                    .ok_or_else(|| malformed("date"))?,
            }]))
        }
        Scalar::Time => match i64::from_be_bytes(exactly(bytes)?) {
            micros @ 0..=MICROS_PER_DAY => Arc::new(Time64MicrosecondArray::from(vec![micros])),
            _ => return Err(malformed("time")),
        },
        Scalar::Timestamp | Scalar::TimestampTz => {
            let micros = match i64::from_be_bytes(exactly(bytes)?) {
                micros @ (i64::MIN | i64::MAX) => micros.max(-i64::MAX),
                micros => micros
                    .checked_add(EPOCH_MICROS)
                    .filter(|&it| !is_infinite(it))
                    .ok_or_else(|| malformed("timestamp"))?,
            };
            let zone = (scalar == Scalar::TimestampTz).then_some("UTC");
            Arc::new(TimestampMicrosecondArray::from(vec![micros]).with_timezone_opt(zone))
        }
        Scalar::Interval => {
            let mut parts = &exactly::<16>(bytes)?[..];
            let nanoseconds =
                parts.get_i64().checked_mul(1000).ok_or_else(|| malformed("interval"))?;
            let (days, months) = (parts.get_i32(), parts.get_i32());
            let interval = IntervalMonthDayNano { months, days, nanoseconds };
            Arc::new(IntervalMonthDayNanoArray::from(vec![interval]))
        }
    };
    imported(array)
}

fn imported(array: ArrayRef) -> Result<Expr> {
    let field = Field::new("", array.data_type().clone(), true);
    Ok(Value { ty: external::import_type(&field)?, array: external::import(&array, &field)? }
        .into())
}

fn items(bytes: &[u8], item: PgType, is_binary: bool) -> Result<array::Items> {
    let unfit = || malformed("array of one dimension, from index 1,");
    if !is_binary {
        return array::read_text(bytes).ok_or_else(unfit);
    }
    let (oid, items) = array::read_binary(bytes).ok_or_else(unfit)?;
    let is_same = PgType::with_oid(oid) == Some(item);
    is_same.then_some(items).ok_or_else(|| malformed(&format!("array of {}", item.item_name())))
}

fn list(bytes: &[u8], item: PgType, is_binary: bool, context: &Context) -> Result<Expr> {
    let items = items(bytes, item, is_binary)?;
    if items.len() > array::MAX_ITEMS {
        let cause = format!("the array passes the limit of {} items", array::MAX_ITEMS);
        return Err(PgError::new("54000", cause, "seal large data as a table"));
    }
    // A literal takes hundreds of bytes, so each is read twice and few are kept at a time.
    let read = |bytes: &Option<Vec<u8>>| -> Result<Value> {
        let read =
            literal(bytes.as_deref(), bytes.as_ref().map(|_| item), is_binary, context.zone)?;
        read.as_value().cloned().ok_or_else(|| malformed("array of plain values"))
    };
    let mut union = None;
    for bytes in items.iter().filter(|bytes| bytes.is_some()) {
        let ty = read(bytes)?.ty;
        union = Some(match union {
            Some(all) => build::union_type(&all, &ty)?,
            None => ty,
        });
    }
    let ty = union.unwrap_or_else(|| widened(item).in_engine());
    if item.scalar == Scalar::Numeric && ty.is_float() {
        return Err(inexact());
    }
    let field = external::export_field("item", &ty, context);
    let export = |bytes| -> Result<ArrayRef> {
        let value = read(bytes)?;
        Ok(external::export(&cast(&value.array, &value.ty, &ty, false, context)?, &ty, context)?)
    };
    let joined = |arrays: Result<Vec<ArrayRef>>| -> Result<ArrayRef> {
        Ok(arrow::compute::concat(&Vec::from_iter(arrays?.iter().map(AsRef::as_ref)))?)
    };
    let parts = items.chunks(ITEMS_AT_A_TIME).map(|part| joined(part.iter().map(export).collect()));
    let all = joined(parts.chain([Ok(new_empty_array(field.data_type()))]).collect())?;
    let list =
        ListArray::try_new(field.into(), OffsetBuffer::from_lengths([all.len()]), all, None)?;
    imported(Arc::new(list))
}

fn integer(value: i64, scalar: Scalar) -> Expr {
    let narrow = i32::try_from(value).ok().filter(|_| scalar != Scalar::Int8);
    narrow.map_or_else(|| Value::bigint(value), Value::integer).into()
}

/// As an exact literal, or not at all.
fn number(text: &str) -> Result<Expr> {
    let plain = without_exponent(text).ok_or_else(|| malformed("finite number"))?;
    let literal = build::number(&plain)?;
    if literal.ty.is_float() { Err(inexact()) } else { Ok(literal) }
}

/// `1.5E+3` as `1500`.
fn without_exponent(text: &str) -> Option<String> {
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let sign = if digits.starts_with('-') { "-" } else { "" };
    let digits = digits.strip_prefix(['-', '+']).unwrap_or(digits);
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let scale = fraction.len() as i64 - i64::from(exponent.parse::<i16>().ok()?);
    let (zeros, scale) = ((-scale).max(0) as usize, scale.max(0) as usize);
    let digits = format!("{whole}{fraction}");
    let is_digits = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    if !is_digits || (digits.len() + zeros).max(scale) > MAX_DIGITS {
        return None;
    }
    let digits = format!("{:0>width$}", digits + &"0".repeat(zeros), width = scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    Some(format!("{sign}{whole}{}{fraction}", if scale > 0 { "." } else { "" }))
}

fn text(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| not_utf8("the text"))
}

fn exactly<const N: usize>(bytes: &[u8]) -> Result<[u8; N]> {
    bytes.try_into().map_err(|_| malformed("value of its type"))
}

fn malformed(what: &str) -> PgError {
    PgError::new(
        "22P02",
        format!("it is no {what} that the engine can take"),
        "correct the parameter",
    )
}

fn inexact() -> PgError {
    let next = "round it, or send it as a float";
    PgError::new("22003", "a number with a fraction cannot have more than 38 digits", next)
}
