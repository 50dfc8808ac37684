//! Bit operators, and the way to write one kernel for integers of every width.

use std::ops::{BitAnd, BitOr, BitXor};
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Decimal128Array, downcast_integer, downcast_integer_array};
use arrow::datatypes::{ArrowPrimitiveType, Decimal128Type, Decimal256Type, i256};

use super::registry::{Call, Registry};
use super::rows::kernel;
use crate::{Datum, Error, Expr, Kernel, Result, Type};

pub fn register(registry: &mut Registry) {
    let binary =
        [("&", i128::bitand as fn(i128, i128) -> i128), ("|", i128::bitor), ("xor", i128::bitxor)];
    for ty in Type::SIGNED.into_iter().chain(Type::UNSIGNED) {
        let (two, width, signed) = ([ty.clone(), ty.clone()], width(&ty), ty.is_signed_integer());
        for (name, op) in binary {
            registry.typed(name, &two, move |call| {
                Ok(same_type(call, false, kernel::<(i128, i128), i128>(move |(a, b), _| op(a, b))))
            });
        }
        registry.typed("~", &two[..1], |call| {
            Ok(same_type(call, false, kernel::<i128, i128>(|a, _| !a)))
        });
        registry.typed("<<", &two, move |call| {
            let shift = kernel::<(i128, i128), Result<i128>>(move |(a, by), _| {
                shift_left(a, by, width, signed)
            });
            Ok(same_type(call, true, shift))
        });
        registry.typed(">>", &two, move |call| {
            let shift = kernel::<(i128, i128), i128>(move |(a, by), _| match by {
                _ if !(0..width.into()).contains(&by) => 0,
                _ if signed => a >> by,
                _ => (a as u128 >> by) as i128,
            });
            Ok(same_type(call, false, shift))
        });
        if signed {
            registry.typed("bit_count", &two[..1], move |call| {
                let count =
                    kernel::<i128, i128>(move |a, _| (a << (128 - width)).count_ones().into());
                Ok(widened(
                    call,
                    if width == 128 { Type::SmallInt } else { Type::TinyInt },
                    false,
                    count,
                ))
            });
        }
    }
}

fn shift_left(value: i128, by: i128, width: u32, signed: bool) -> Result<i128> {
    if signed && (value < 0 || by < 0) {
        return Err(Error::value(
            format!("{value} << {by} has a negative operand"),
            "multiply instead",
        ));
    }
    if value == 0 {
        return Ok(0);
    }
    let spare = width - u32::from(signed) - (128 - value.leading_zeros());
    if by as u128 > spare.into() {
        return Err(Error::value(
            format!("overflow in {value} << {by}"),
            "cast to a wider integer",
        ));
    }
    Ok(value << by)
}

/// Of an integer type, in bits.
pub fn width(ty: &Type) -> u32 {
    ty.arrow().primitive_width().map_or(128, |bytes| bytes.min(16) as u32 * 8)
}

pub fn same_type(call: Call, can_fail: bool, kernel: Kernel) -> Expr {
    let ty = call.args[0].ty.clone();
    widened(call, ty, can_fail, kernel)
}

/// Runs a kernel on `i128` for integers or decimals of any width, and keeps the low bits of its
/// result. A UHUGEINT goes in and out as its bits.
pub fn widened(call: Call, ty: Type, can_fail: bool, kernel: Kernel) -> Expr {
    let result = ty.clone();
    let kernel: Kernel = Arc::new(move |args, rows, context| {
        Ok(narrow(kernel(&widen(args), rows, context)?, &result))
    });
    call.strict(ty, can_fail, kernel)
}

pub fn widen(args: &[Datum]) -> Vec<Datum> {
    let wide = |array: &ArrayRef| -> ArrayRef {
        if let Some(array) = array.as_primitive_opt::<Decimal256Type>() {
            return Arc::new(array.unary::<_, Decimal128Type>(i256::as_i128));
        }
        let array_ref = array;
        let array = array.as_ref();
        downcast_integer_array!(
            array => Arc::new(array.unary::<_, Decimal128Type>(i128::from)),
            _ => array_ref.clone()
        )
    };
    args.iter().map(|arg| arg.holding(wide(arg.held()))).collect()
}

fn narrow(array: ArrayRef, ty: &Type) -> ArrayRef {
    let Some(wide): Option<&Decimal128Array> = array.as_primitive_opt() else { return array };
    macro_rules! low_bits {
        ($arrow:ty) => {
            Arc::new(
                wide.unary::<_, $arrow>(|value| value as <$arrow as ArrowPrimitiveType>::Native),
            )
        };
    }
    downcast_integer! {
        ty.arrow() => (low_bits),
        _ if *ty == Type::UHugeInt => {
            let unsigned = wide.unary::<_, Decimal256Type>(|bits| i256::from_parts(bits as u128, 0));
            Arc::new(unsigned.with_data_type(ty.arrow()))
        }
        _ => Arc::new(wide.clone().with_data_type(ty.arrow())),
    }
}
