//! Casts and calls that keep order, whose bounds are their values at the argument's bounds.

use super::analysis::{Facts, evaluate};
use super::{Range, arithmetic};
use crate::{Context, Expr, Type, Value};

pub(super) fn cast(expr: &Expr, or_null: bool, arg: &Range, context: &Context) -> Facts {
    let (from, to) = (&expr.args[0].ty, &expr.ty);
    let [min, max] = if keeps_order(from, to, context) {
        let convert = |bound: Option<Value>| {
            let array = crate::cast::cast(&bound?.array, from, to, false, context).ok()?;
            Some(Value { ty: to.clone(), array }).filter(|value| !value.is_null())
        };
        arithmetic::bounds(arg, from).map(convert)
    } else {
        [None, None]
    };
    // What converts is one stretch of values, but for dates that are infinite.
    let fits = min.is_some() && max.is_some() && (from.is_numeric() || is_finite(arg));
    let may_fail = !fits && crate::cast::can_fail(from, to);
    let may_be_null = arg.may_be_null || (may_fail && or_null);
    Facts {
        range: Range { min, max, may_be_null, may_have_value: true },
        may_fail: may_fail && !or_null,
    }
}

fn keeps_order(from: &Type, to: &Type, context: &Context) -> bool {
    let is_exact = |ty: &Type| ty.is_integer() || matches!(ty, Type::Decimal { .. });
    match (from, to) {
        _ if from == to => true,
        // Wider numbers are rounded twice on their way to a float.
        (Type::Decimal { precision, .. }, Type::Double) => *precision <= 15,
        (Type::HugeInt | Type::UHugeInt, Type::Float | Type::Double) => false,
        (_, Type::Float | Type::Double) => from.is_integer() || from.is_float(),
        (_, Type::BigNum) => from.is_integer(),
        _ => {
            (is_exact(from) && is_exact(to)) || (is_steady(from, context) && is_steady(to, context))
        }
    }
}

/// A date or time whose clock is never set back.
fn is_steady(ty: &Type, context: &Context) -> bool {
    matches!(ty, Type::Date | Type::Timestamp)
        || (*ty == Type::TimestampTz && matches!(context.zone.name(), "UTC" | "Etc/UTC"))
}

/// Of dates or timestamps: whether both bounds are short of infinity.
fn is_finite(range: &Range) -> bool {
    [&range.min, &range.max].into_iter().all(|bound| {
        bound.as_ref().is_some_and(|bound| {
            let infinity =
                if bound.ty == Type::Date { f64::from(i32::MAX) } else { i64::MAX as f64 };
            bound.as_f64().is_some_and(|number| number.abs() < infinity)
        })
    })
}

/// The year of a date, and a date cut down to a unit.
pub(super) fn call(
    function: &str,
    expr: &Expr,
    args: &[Range],
    context: &Context,
) -> Option<Facts> {
    let (time, before) = expr.args.split_last()?;
    let constants: Vec<Value> =
        before.iter().map(|arg| arg.as_value().cloned()).collect::<Option<_>>()?;
    let rises = match (function, constants.as_slice()) {
        ("year", []) => true,
        ("date_part", [unit]) => unit.as_text()?.eq_ignore_ascii_case("year"),
        ("date_trunc", [unit]) => {
            ["year", "quarter", "month", "week", "day", "hour", "minute", "second"]
                .contains(&unit.as_text()?)
        }
        _ => false,
    };
    let range =
        args.last().filter(|range| rises && is_steady(&time.ty, context) && is_finite(range))?;
    let at = |bound: &Option<Value>| {
        let args = constants.iter().cloned().chain(bound.clone()).collect();
        evaluate(expr, args, context).filter(|value| !value.is_null())
    };
    Some(Range { min: Some(at(&range.min)?), max: Some(at(&range.max)?), ..*range }.into())
}
