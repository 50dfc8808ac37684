//! Picks the overload of an arithmetic operator, and the width and scale of a decimal result.

use itertools::Itertools;

use super::coercion::decimal_parts;
use super::{cast, cast_all, implicit_cost};
use crate::ArithmeticOp::{
    self, Add, Divide, IntegerDivide, Multiply, Negate, Remainder, Subtract,
};
use crate::{Context, Error, Expr, Kind, Result, Type, Value, eval, parameter};

fn numbers() -> impl Iterator<Item = Type> {
    let others =
        [Type::BigNum, Type::Float, Type::Double, Type::Decimal { precision: 38, scale: 0 }];
    Type::SIGNED.into_iter().chain(Type::UNSIGNED).chain(others)
}

/// On numbers. For any other operands, `functions::call` has the operator.
pub fn arithmetic(op: ArithmeticOp, args: Vec<Expr>) -> Result<Expr> {
    let args = with_known_types(op, args)?;
    match overload(op, &args)? {
        Type::Decimal { .. } => decimal(op, args),
        ty if op == Negate && is_min(&args[0]) => {
            let wider = numbers().find(|wider| *wider != ty && ty.fits_in(wider));
            node(op, true, args, wider.unwrap_or(ty))
        }
        ty => node(op, op == IntegerDivide || ty.is_integer(), args, ty),
    }
}

/// An untyped parameter acts as a string literal. Where that could be a date or an interval as
/// well, it is a number: a BIGINT, unless the other operand has a fraction.
fn with_known_types(op: ArithmeticOp, args: Vec<Expr>) -> Result<Vec<Expr>> {
    let is_open = |arg: &Expr| match &arg.ty {
        Type::Unknown(variable) => variable.number().is_some() || overload(op, &args).is_err(),
        _ => false,
    };
    if !args.iter().any(is_open) {
        return Ok(args);
    }
    let has_fraction = |ty: &Type| ty.is_float() || matches!(ty, Type::Decimal { .. });
    let ty = args.iter().map(|arg| arg.ty.clone()).find(has_fraction).unwrap_or(Type::BigInt);
    args.into_iter().map(|arg| parameter::as_number(arg, &ty)).collect()
}

/// Whether it is a constant whose negation needs a wider type, which DuckDB then takes.
fn is_min(expr: &Expr) -> bool {
    let context = Context { max_bytes: 1 << 16, ..Context::PLAIN };
    let value = || eval::constant(expr, &context).ok()?.as_i128();
    let min = expr.ty.integer_bounds().map(|bounds| bounds.0);
    expr.ty.is_signed_integer() && expr.is_constant() && value() == min
}

fn overload(op: ArithmeticOp, args: &[Expr]) -> Result<Type> {
    let exists = |ty: &Type| match ty {
        Type::Float | Type::Double => true,
        Type::BigNum => matches!(op, Add | Subtract | Negate),
        Type::Decimal { .. } => !matches!(op, Divide | IntegerDivide),
        _ => op != Divide,
    };
    let cost = |types: [&Type; 2]| -> Option<u32> {
        args.iter().zip(types).map(|(arg, ty)| implicit_cost(arg, ty)).sum()
    };
    let costs = numbers().filter(exists).filter_map(|ty| Some((cost([&ty, &ty])?, ty)));
    // A string literal could as well be a date or an interval.
    let rivals: &[[&Type; 2]] = match op {
        Add => &[[&Type::Date, &Type::Integer], [&Type::Integer, &Type::Date]],
        Subtract => &[[&Type::Date, &Type::Integer]],
        Multiply => &[
            [&Type::Interval, &Type::Double],
            [&Type::Double, &Type::Interval],
            [&Type::Interval, &Type::BigInt],
            [&Type::BigInt, &Type::Interval],
        ],
        Divide => &[[&Type::Interval, &Type::Double]],
        _ => &[],
    };
    let rival = rivals.iter().filter_map(|types| cost(*types)).min();
    let arity = if op == Negate { 1 } else { 2 };
    match costs.min_set_by_key(|it| it.0).as_slice() {
        [(cost, ty)] if args.len() == arity && rival.is_none_or(|it| *cost < it) => Ok(ty.clone()),
        _ => {
            let types = args.iter().map(|arg| &arg.ty).join(" and ");
            let cause = format!("the operator {} does not take {types}", op.symbol());
            Err(Error::invalid(cause, "cast the operands to numbers"))
        }
    }
}

fn node(op: ArithmeticOp, checked: bool, args: Vec<Expr>, ty: Type) -> Result<Expr> {
    Ok(Expr::new(Kind::Arithmetic { op, checked }, cast_all(args, &ty)?, ty))
}

fn decimal(op: ArithmeticOp, args: Vec<Expr>) -> Result<Expr> {
    let (left, right) = (&args[0].ty, &args[args.len() - 1].ty);
    let (Some(a), Some(b), Some((whole, scale))) =
        (left.as_decimal(), right.as_decimal(), decimal_parts(left, right))
    else {
        return Ok(Value::null(Type::Null).into());
    };
    let (needed, scale) = match op {
        Add | Subtract => (whole + scale + 1, scale),
        Multiply => (a.0 + b.0, a.1 + b.1),
        _ => (whole + scale, scale),
    };
    if scale > 38 {
        let cause = format!("a product of {left} and {right} needs {scale} places, of 38 at most");
        return Err(Error::invalid(cause, "cast an operand to DOUBLE, or to a smaller scale"));
    }
    if op == Remainder && needed > 38 {
        // Unlike a remainder of two DOUBLEs, it still fails on a zero.
        return node(op, true, args, Type::Double);
    }
    // DuckDB keeps a product of two 64-bit decimals in 64 bits, and fails if it does not fit.
    let stays_short = op == Multiply && a.0.max(b.0) <= 18 && scale < 18;
    let precision = needed.min(if stays_short { 18 } else { 38 });
    let ty = Type::Decimal { precision, scale };
    let operand = |(arg, own): (Expr, (u8, u8))| match op {
        Multiply => cast(arg, &Type::Decimal { precision: own.0, scale: own.1 }, false),
        _ => cast(arg, &ty, false),
    };
    let args = args.into_iter().zip([a, b]).map(operand).try_collect()?;
    Ok(Expr::new(Kind::Arithmetic { op, checked: op == Remainder || precision < needed }, args, ty))
}
