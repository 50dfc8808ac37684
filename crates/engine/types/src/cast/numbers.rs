//! Casts among numbers and booleans. Most go by way of a 128-bit integer and a scale.

use std::str::FromStr;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BooleanArray, Decimal128Array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Decimal128Type, Decimal256Type, Float32Type, Float64Type,
    Int8Type, Int16Type, Int32Type, Int64Type, UInt8Type, UInt16Type, UInt32Type, UInt64Type, i256,
};
use num_bigint::BigInt;
use num_traits::FromPrimitive;

use super::format::write_decimal;
use crate::rows::{binaries, primitives};
use crate::{Context, Result, Type, bignum};

pub const POWERS_OF_TEN: [i128; 39] = {
    let (mut powers, mut at) = ([1; 39], 1);
    while at < powers.len() {
        powers[at] = powers[at - 1] * 10;
        at += 1;
    }
    powers
};

/// Whether an integer is negative, and its magnitude.
pub type SignMagnitude = (bool, u128);

pub fn convert(
    array: &ArrayRef,
    from: &Type,
    to: &Type,
    context: &Context,
) -> Result<Option<ArrayRef>> {
    let native = |ty: &Type| ty.fits_in(&Type::BigInt) || ty.fits_in(&Type::UBigInt);
    Ok(Some(match (from, to) {
        (Type::BigNum, Type::Boolean | Type::Float | Type::Decimal { .. })
        | (Type::Boolean | Type::Decimal { .. }, Type::BigNum) => return Ok(None),
        (Type::BigNum, Type::Double) => {
            let numbers = array.as_binary::<i32>();
            Arc::new(primitives::<Float64Type>(array, |row| bignum_to_double(numbers.value(row))))
        }
        (Type::BigNum, _) => from_packed(array.as_binary(), to),
        (Type::UHugeInt, _) => from_uhugeint(array, to, context)?,
        (Type::Float | Type::Double, _) => from_float(array, to, context)?,
        _ if native(from) && (to.is_float() || native(to) && from.fits_in(to)) => {
            cast_with_options(array, &to.arrow(), &CastOptions { safe: false, ..<_>::default() })?
        }
        _ => from_scaled(&unscaled(array)?, from, to, context)?,
    }))
}

/// The digits of any type that is a whole number underneath. A UHUGEINT keeps its bits, not its order.
pub fn unscaled(array: &dyn Array) -> Result<Decimal128Array> {
    fn widen<T: ArrowPrimitiveType<Native: Into<i128>>>(array: &dyn Array) -> Decimal128Array {
        array.as_primitive::<T>().unary(Into::into)
    }
    Ok(match array.data_type() {
        DataType::Decimal128(..) => array.as_primitive().clone(),
        DataType::Decimal256(..) => array.as_primitive::<Decimal256Type>().unary(i256::as_i128),
        DataType::Int32 => widen::<Int32Type>(array),
        DataType::UInt64 => widen::<UInt64Type>(array),
        _ => widen::<Int64Type>(&arrow::compute::cast(array, &DataType::Int64)?),
    })
}

fn from_scaled(
    digits: &Decimal128Array,
    from: &Type,
    to: &Type,
    context: &Context,
) -> Result<ArrayRef> {
    let (values, scale) = (digits.values(), from.as_decimal().map_or(0, |it| it.1));
    Ok(match to {
        Type::Boolean => Arc::new(BooleanArray::from_unary(digits, |value| value != 0)),
        Type::Double => {
            let (mut text, unit) = (Vec::new(), POWERS_OF_TEN[usize::from(scale)] as f64);
            Arc::new(primitives::<Float64Type>(digits, |row| match values[row] {
                value if value.unsigned_abs() <= 1 << 53 && scale <= 22 => {
                    Some(value as i64 as f64 / unit)
                }
                value if scale > 0 => nearest(value, scale, &mut text),
                value => Some(value as f64),
            }))
        }
        Type::Float => {
            let mut text = Vec::new();
            Arc::new(primitives::<Float32Type>(digits, |row| match values[row] {
                value if scale > 0 => nearest(value, scale, &mut text),
                value => Some(value as f32),
            }))
        }
        Type::BigNum => Arc::new(binaries(digits, context.max_bytes, &mut |row, out| {
            bignum::encode_i256(i256::from_i128(values[row]), out);
            Ok(true)
        })?),
        _ => {
            let rescaled = rescale(digits, scale, to.as_decimal().map_or(0, |it| it.1));
            if matches!(to, Type::Decimal { .. }) && !super::can_fail(from, to) {
                return Ok(Arc::new(rescaled.with_data_type(to.arrow())));
            }
            narrow(rescaled, to)
        }
    })
}

/// Halves round away from zero.
fn rescale(digits: &Decimal128Array, from: u8, to: u8) -> Decimal128Array {
    let (values, unit) = (digits.values(), POWERS_OF_TEN[usize::from(from.abs_diff(to))]);
    match from.cmp(&to) {
        std::cmp::Ordering::Equal => digits.clone(),
        std::cmp::Ordering::Less => {
            let limit = (i128::MAX / unit) as u128;
            primitives(digits, |row| {
                (values[row].unsigned_abs() <= limit).then(|| values[row].wrapping_mul(unit))
            })
        }
        std::cmp::Ordering::Greater => digits.unary(|value| {
            let halves = value / (unit / 2);
            (halves + halves.signum()) / 2
        }),
    }
}

/// To an integer or decimal type, from digits that have its scale already.
fn narrow(digits: Decimal128Array, to: &Type) -> ArrayRef {
    fn fit<T: ArrowPrimitiveType<Native: TryFrom<i128>>>(digits: &Decimal128Array) -> ArrayRef {
        let values = digits.values();
        Arc::new(primitives::<T>(digits, |row| values[row].try_into().ok()))
    }
    let values = digits.values();
    match to {
        Type::TinyInt => fit::<Int8Type>(&digits),
        Type::SmallInt => fit::<Int16Type>(&digits),
        Type::Integer => fit::<Int32Type>(&digits),
        Type::BigInt => fit::<Int64Type>(&digits),
        Type::UTinyInt => fit::<UInt8Type>(&digits),
        Type::USmallInt => fit::<UInt16Type>(&digits),
        Type::UInteger => fit::<UInt32Type>(&digits),
        Type::UBigInt => fit::<UInt64Type>(&digits),
        Type::UHugeInt => {
            let wide = |row: usize| (values[row] >= 0).then(|| i256::from_i128(values[row]));
            Arc::new(primitives::<Decimal256Type>(&digits, wide).with_data_type(to.arrow()))
        }
        Type::Decimal { precision, .. } => {
            let limit = POWERS_OF_TEN[usize::from(*precision)] as u128;
            let fitting = |row: usize| Some(values[row]).filter(|it| it.unsigned_abs() < limit);
            Arc::new(primitives::<Decimal128Type>(&digits, fitting).with_data_type(to.arrow()))
        }
        _ => Arc::new(digits.with_data_type(to.arrow())),
    }
}

/// To an integer or decimal type, from integers that stand for multiples of 10 to the `-scale`.
pub fn from_sign_magnitudes(
    input: &dyn Array,
    scale: u8,
    to: &Type,
    mut whole: impl FnMut(usize) -> Option<SignMagnitude>,
) -> ArrayRef {
    if *to == Type::UHugeInt {
        let wide = primitives::<Decimal256Type>(input, |row| {
            let (negative, magnitude) = whole(row)?;
            (!negative || magnitude == 0).then(|| i256::from_parts(magnitude, 0))
        });
        return Arc::new(wide.with_data_type(to.arrow()));
    }
    let digits = primitives(input, |row| match whole(row)? {
        (true, magnitude) => 0i128.checked_sub_unsigned(magnitude),
        (false, magnitude) => magnitude.try_into().ok(),
    });
    narrow(rescale(&digits, scale, to.as_decimal().map_or(0, |it| it.1)), to)
}

fn from_uhugeint(array: &ArrayRef, to: &Type, context: &Context) -> Result<ArrayRef> {
    let wide = array.as_primitive::<Decimal256Type>();
    Ok(match to {
        Type::Boolean => Arc::new(BooleanArray::from_unary(wide, |value| value != i256::ZERO)),
        Type::Double => Arc::new(wide.unary::<_, Float64Type>(|it| it.to_parts().0 as f64)),
        Type::Float => Arc::new(wide.unary::<_, Float32Type>(|it| it.to_parts().0 as f32)),
        Type::BigNum => Arc::new(binaries(array, context.max_bytes, &mut |row, out| {
            bignum::encode_i256(wide.value(row), out);
            Ok(true)
        })?),
        _ => from_sign_magnitudes(array, 0, to, |row| Some((false, wide.value(row).to_parts().0))),
    })
}

fn from_float(array: &ArrayRef, to: &Type, context: &Context) -> Result<ArrayRef> {
    let doubles = arrow::compute::cast(array, &Type::Double.arrow())?;
    let values = doubles.as_primitive::<Float64Type>().values();
    let whole = |it: f64| (it.abs() < u128::MAX as f64).then(|| (it < 0.0, it.abs() as u128));
    Ok(match to {
        Type::Double => doubles.clone(),
        Type::Boolean => {
            Arc::new(BooleanArray::from_unary(doubles.as_primitive::<Float64Type>(), |it| {
                it != 0.0
            }))
        }
        Type::Float => Arc::new(primitives::<Float32Type>(array, |row| {
            Some(values[row] as f32).filter(|it| it.is_finite() || !values[row].is_finite())
        })),
        Type::BigNum => Arc::new(binaries(array, context.max_bytes, &mut |row, out| {
            let number = BigInt::from_f64(values[row].round_ties_even());
            Ok(number.map(|number| bignum::encode(&number, out)).is_some())
        })?),
        Type::Decimal { precision, scale } => {
            let [limit, unit] = [precision, scale].map(|it| POWERS_OF_TEN[usize::from(*it)] as f64);
            from_sign_magnitudes(array, *scale, to, |row| {
                whole(Some((values[row] * unit).round()).filter(|it| it.abs() < limit)?)
            })
        }
        _ => from_sign_magnitudes(array, 0, to, |row| whole(values[row].round_ties_even())),
    })
}

/// From BIGNUM bytes. A float is rounded as the number's text would be.
pub fn from_packed(numbers: &BinaryArray, to: &Type) -> ArrayRef {
    let halves = |row| {
        let (negative, limbs) = bignum::decode_256(numbers.value(row))?;
        Some((negative, bignum::halves(limbs)))
    };
    // The top 128 bits, the last of them set if any below is, round as the whole number does.
    let top = |row| {
        let (negative, (low, high)) = halves(row)?;
        let dropped = 128 - high.leading_zeros();
        let kept = high.unbounded_shl(128 - dropped) | low.unbounded_shr(dropped);
        let inexact = low.unbounded_shl(128 - dropped) != 0;
        let unit = f64::from_bits((u64::from(negative) << 63) | (u64::from(1023 + dropped) << 52));
        Some((kept | u128::from(inexact), unit))
    };
    match to {
        Type::BigNum => Arc::new(numbers.clone()),
        Type::Double => Arc::new(primitives::<Float64Type>(numbers, |row| {
            top(row).map(|(kept, unit)| kept as f64 * unit)
        })),
        Type::Float => Arc::new(primitives::<Float32Type>(numbers, |row| {
            top(row).map(|(kept, unit)| kept as f32 * unit as f32)
        })),
        _ => from_sign_magnitudes(numbers, 0, to, |row| {
            let (negative, (low, high)) = halves(row)?;
            (high == 0).then_some((negative, low))
        }),
    }
}

fn nearest<F: FromStr>(digits: i128, scale: u8, text: &mut Vec<u8>) -> Option<F> {
    text.clear();
    write_decimal(digits, scale, true, text);
    std::str::from_utf8(text).ok()?.parse().ok()
}

/// DuckDB adds the bytes up from the lowest, and rounds at each.
fn bignum_to_double(bytes: &[u8]) -> Option<f64> {
    let (negative, magnitude) = bignum::split(bytes);
    let (mut sum, mut unit) = (0f64, if negative { -1.0 } else { 1.0 });
    for byte in magnitude.iter().rev() {
        sum += f64::from(if negative { !byte } else { *byte }) * unit;
        unit *= 256.0;
    }
    sum.is_finite().then_some(sum)
}
