//! Interval arithmetic on integers and decimals, in units of their last digit.

use arrow::array::{ArrayData, make_array};
use arrow::buffer::Buffer;
use arrow::datatypes::i256;

use super::Range;
use super::analysis::Facts;
use crate::{ArithmeticOp, Expr, Kind, Type, Value};

type Span = (i256, i256);

/// `None` where the types are not exact, or a divisor may be zero.
pub(super) fn exact(op: ArithmeticOp, expr: &Expr, args: &[Range]) -> Option<Facts> {
    let (lowest, highest) = limits(&expr.ty)?;
    let spans = expr.args.iter().zip(args).map(|(arg, range)| span(range, &arg.ty));
    let spans: Vec<Span> = spans.collect::<Option<_>>()?;
    let mut scales = expr.args.iter().map(|arg| scale(&arg.ty));
    let aligned = match op {
        ArithmeticOp::Multiply => scales.sum::<u8>() == scale(&expr.ty),
        ArithmeticOp::IntegerDivide | ArithmeticOp::Remainder => {
            expr.ty.is_integer() && expr.args.iter().all(|arg| arg.ty.is_integer())
        }
        _ => scales.all(|it| it == scale(&expr.ty)),
    };
    let (low, high) = match (op, spans.as_slice()) {
        _ if !aligned => None,
        (ArithmeticOp::Negate, &[only]) => {
            corners((i256::ZERO, i256::ZERO), only, i256::checked_sub)
        }
        (ArithmeticOp::Add, &[left, right]) => corners(left, right, i256::checked_add),
        (ArithmeticOp::Subtract, &[left, right]) => corners(left, right, i256::checked_sub),
        (ArithmeticOp::Multiply, &[left, right]) => corners(left, right, i256::checked_mul),
        // A positive divisor rules out both zero and the overflow of MIN // -1.
        (ArithmeticOp::IntegerDivide, &[left, right]) if right.0 > i256::ZERO => {
            corners(left, right, i256::checked_div)
        }
        (ArithmeticOp::Remainder, &[left, right]) if right.0 > i256::ZERO => {
            let max = right.1 - i256::ONE;
            Some((left.0.min(i256::ZERO).max(-max), left.1.max(i256::ZERO).min(max)))
        }
        _ => None,
    }?;
    let checked = matches!(expr.kind, Kind::Arithmetic { checked: true, .. });
    let range = Range {
        min: value(low.clamp(lowest, highest), &expr.ty),
        max: value(high.clamp(lowest, highest), &expr.ty),
        may_be_null: args.iter().any(|arg| arg.may_be_null),
        may_have_value: true,
    };
    Some(Facts { range, may_fail: checked && (low < lowest || high > highest) })
}

/// The range's bounds, or else those of its type.
pub(super) fn bounds(range: &Range, ty: &Type) -> [Option<Value>; 2] {
    [
        range.min.clone().or_else(|| value(limits(ty)?.0, ty)),
        range.max.clone().or_else(|| value(limits(ty)?.1, ty)),
    ]
}

fn corners(left: Span, right: Span, op: fn(i256, i256) -> Option<i256>) -> Option<Span> {
    let mut all =
        [op(left.0, right.0)?, op(left.0, right.1)?, op(left.1, right.0)?, op(left.1, right.1)?];
    all.sort();
    Some((all[0], all[3]))
}

fn span(range: &Range, ty: &Type) -> Option<Span> {
    let (lowest, highest) = limits(ty)?;
    let units = |bound: &Option<Value>| units(bound.as_ref().filter(|bound| bound.ty == *ty)?);
    Some((units(&range.min).unwrap_or(lowest), units(&range.max).unwrap_or(highest)))
}

fn scale(ty: &Type) -> u8 {
    if let Type::Decimal { scale, .. } = ty { *scale } else { 0 }
}

fn limits(ty: &Type) -> Option<Span> {
    if let Type::Decimal { precision, .. } = ty {
        let max = i256::from_i128(10i128.checked_pow(u32::from(*precision))? - 1);
        return Some((-max, max));
    }
    let (min, max) = ty.integer_bounds()?;
    Some((i256::from_i128(min), i256::from_parts(max, 0)))
}

fn units(value: &Value) -> Option<i256> {
    let (data, width) = (value.array.to_data(), value.ty.arrow().primitive_width()?);
    let bytes = data.buffers().first()?.get(data.offset() * width..)?.get(..width)?;
    let negative = !value.ty.is_unsigned_integer() && bytes[width - 1] >= 0x80;
    let mut wide = [if negative { 0xff } else { 0 }; 32];
    wide[..width].copy_from_slice(bytes);
    Some(i256::from_le_bytes(wide))
}

fn value(units: i256, ty: &Type) -> Option<Value> {
    let bytes = Buffer::from_slice_ref(&units.to_le_bytes()[..ty.arrow().primitive_width()?]);
    let data = ArrayData::builder(ty.arrow()).len(1).add_buffer(bytes).build().ok()?;
    Some(Value { ty: ty.clone(), array: make_array(data) })
}
