//! The text form of every type.

use arrow::array::{Array, ArrayRef, AsArray, ListArray};
use arrow::datatypes::{
    Date32Type, Decimal256Type, Float32Type, Float64Type, IntervalMonthDayNano,
    IntervalMonthDayNanoType, Time64MicrosecondType, TimestampMicrosecondType,
};

use super::calendar::{self, MICROS_PER_DAY, MICROS_PER_SECOND};
use super::format_float::{write_double, write_single};
use super::parse::is_space;
use crate::bignum::{self, write_digits, write_u128};
use crate::rows::{map_items, texts};
use crate::{Context, Logical, Result, Type, Zone};

pub fn to_text(array: &ArrayRef, from: &Type, context: &Context) -> Result<ArrayRef> {
    let each = |write: &dyn Fn(usize, &mut Vec<u8>)| texts(array, context.max_bytes, write);
    match from {
        Type::Boolean => each(&|row, out| {
            out.extend_from_slice(if array.as_boolean().value(row) { b"true" } else { b"false" });
        }),
        Type::UHugeInt => {
            let values = array.as_primitive::<Decimal256Type>();
            each(&|row, out| write_u128(values.value(row).to_parts().0, out))
        }
        Type::BigNum => {
            let values = array.as_binary::<i32>();
            each(&|row, out| bignum::write_text(values.value(row), out))
        }
        Type::Float => {
            let values = array.as_primitive::<Float32Type>();
            each(&|row, out| write_single(values.value(row), out))
        }
        Type::Double => {
            let values = array.as_primitive::<Float64Type>();
            each(&|row, out| write_double(values.value(row), out))
        }
        Type::Blob => {
            let values = array.as_binary::<i32>();
            each(&|row, out| write_blob(values.value(row), out))
        }
        Type::Date => {
            let values = array.as_primitive::<Date32Type>();
            each(&|row, out| write_date(values.value(row), out))
        }
        Type::Time => {
            let values = array.as_primitive::<Time64MicrosecondType>();
            each(&|row, out| write_time(values.value(row).unsigned_abs(), out))
        }
        Type::Timestamp | Type::TimestampTz => {
            let values = array.as_primitive::<TimestampMicrosecondType>();
            let zone = (*from == Type::TimestampTz).then_some(context.zone);
            each(&|row, out| write_timestamp(values.value(row), zone, out))
        }
        Type::Interval => {
            let values = array.as_primitive::<IntervalMonthDayNanoType>();
            each(&|row, out| write_interval(values.value(row), out))
        }
        Type::List(item) => {
            let as_text =
                |items: &ArrayRef| super::cast(items, item, &Type::Varchar, false, context);
            let lists = map_items(array.as_list(), &as_text)?;
            let is_bare = matches!(**item, Type::List(_) | Type::Logical(Logical::Json));
            each(&|row, out| write_list(&lists, row, is_bare, out))
        }
        _ => {
            let (precision, scale) = from.as_decimal().unwrap_or((38, 0));
            let digits = super::unscaled(array)?;
            each(&|row, out| write_decimal(digits.value(row), scale, precision > scale, out))
        }
    }
}

/// Without `has_units`, a half is `.5`.
pub fn write_decimal(digits: i128, scale: u8, has_units: bool, out: &mut Vec<u8>) {
    if digits < 0 {
        out.push(b'-');
    }
    let (start, scale) = (out.len(), usize::from(scale));
    write_u128(digits.unsigned_abs(), out);
    if scale > 0 {
        let zeros = (scale + usize::from(has_units)).saturating_sub(out.len() - start);
        out.resize(out.len() + zeros, b'0');
        out[start..].rotate_right(zeros);
        out.insert(out.len() - scale, b'.');
    }
}

fn write_blob(bytes: &[u8], out: &mut Vec<u8>) {
    let hex = |nibble: u8| b"0123456789ABCDEF"[usize::from(nibble)];
    for &byte in bytes {
        if (b' '..=b'~').contains(&byte) && !b"\\'\"".contains(&byte) {
            out.push(byte);
        } else {
            out.extend([b'\\', b'x', hex(byte >> 4), hex(byte & 15)]);
        }
    }
}

fn write_date(days: i32, out: &mut Vec<u8>) {
    if calendar::is_infinite_date(days) {
        return out.extend_from_slice(if days < 0 { b"-infinity" } else { b"infinity" });
    }
    let (year, month, day) = calendar::civil(days.into());
    write_digits(if year > 0 { year } else { 1 - year } as u64, 4, out);
    write_pair(b'-', month as u64, out);
    write_pair(b'-', day as u64, out);
    if year <= 0 {
        out.extend_from_slice(b" (BC)");
    }
}

fn write_pair(separator: u8, number: u64, out: &mut Vec<u8>) {
    out.push(separator);
    write_digits(number, 2, out);
}

fn write_time(micros: u64, out: &mut Vec<u8>) {
    let (seconds, fraction) = (micros / 1_000_000, micros % 1_000_000);
    write_digits(seconds / 3600, 2, out);
    write_pair(b':', seconds / 60 % 60, out);
    write_pair(b':', seconds % 60, out);
    if fraction > 0 {
        out.push(b'.');
        write_digits(fraction, 6, out);
        while out.ends_with(b"0") {
            out.pop();
        }
    }
}

fn write_timestamp(micros: i64, zone: Option<Zone>, out: &mut Vec<u8>) {
    if calendar::is_infinite(micros) {
        return write_date(calendar::date(micros), out);
    }
    let offset = zone.map(|zone| calendar::offset(micros, zone));
    let time = micros.rem_euclid(MICROS_PER_DAY) + offset.unwrap_or(0);
    write_date(calendar::date(micros) + calendar::date(time), out);
    out.push(b' ');
    write_time(time.rem_euclid(MICROS_PER_DAY) as u64, out);
    if let Some(offset) = offset {
        let seconds = (offset / MICROS_PER_SECOND).unsigned_abs();
        write_pair(if offset < 0 { b'-' } else { b'+' }, seconds / 3600, out);
        for unit in [60, 1].into_iter().filter(|unit| !seconds.is_multiple_of(unit * 60)) {
            write_pair(b':', seconds / unit % 60, out);
        }
    }
}

fn write_interval(interval: IntervalMonthDayNano, out: &mut Vec<u8>) {
    let IntervalMonthDayNano { months, days, nanoseconds: micros } = interval;
    let parts = [(months / 12, " year"), (months % 12, " month"), (days, " day")];
    for (count, unit) in parts.into_iter().filter(|part| part.0 != 0) {
        write_decimal(count.into(), 0, true, out);
        out.extend_from_slice(unit.as_bytes());
        out.extend_from_slice(if count.unsigned_abs() == 1 { b" " } else { b"s " });
    }
    if micros == 0 && (months, days) != (0, 0) {
        out.pop();
        return;
    }
    if micros < 0 {
        out.push(b'-');
    }
    write_time(micros.unsigned_abs(), out);
}

fn write_list(lists: &ListArray, row: usize, is_bare: bool, out: &mut Vec<u8>) {
    let (items, bounds) = (lists.values().as_string::<i32>(), lists.value_offsets());
    out.push(b'[');
    for at in bounds[row] as usize..bounds[row + 1] as usize {
        if at > bounds[row] as usize {
            out.extend_from_slice(b", ");
        }
        let item = items.value(at).as_bytes();
        if items.is_null(at) {
            out.extend_from_slice(b"NULL");
        } else if is_bare || !needs_quotes(item) {
            out.extend_from_slice(item);
        } else {
            out.push(b'\'');
            for &byte in item {
                out.extend(b"\\'".contains(&byte).then_some(b'\\').into_iter().chain([byte]));
            }
            out.push(b'\'');
        }
    }
    out.push(b']');
}

fn needs_quotes(item: &[u8]) -> bool {
    [item.first(), item.last()].into_iter().any(|end| end.is_none_or(is_space))
        || item.eq_ignore_ascii_case(b"null")
        || item.iter().any(|byte| b"\"'()[]{},:=\\".contains(byte))
}
