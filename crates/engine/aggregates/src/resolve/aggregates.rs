//! The signatures of aggregates.

use planwright_types::parameter::as_number;
use planwright_types::{Column, Context, Error, Expr, Result, Type, Value, build, eval, refuse};

use super::names::main_name;
use super::{coerce, convert, no_match};
use crate::quantiles::Quantiles;
use crate::{Aggregate, SortKey};

/// `count(*)` has no arguments. WITHIN GROUP comes as `order`, under the name as written
/// (`percentile_cont`, `percentile_disc`, `mode`). The caller sets `distinct` and `filter` after.
pub fn aggregate(
    name: &str,
    args: Vec<Expr>,
    mut order: Vec<SortKey>,
    context: &Context,
) -> Result<Aggregate> {
    let refusal = || Error::unsupported(format!("the aggregate {name}"));
    if name.starts_with("percentile_") && order.is_empty() {
        let cause = format!("{name} has no values to order");
        return Err(Error::invalid(cause, "add WITHIN GROUP (ORDER BY ...)"));
    }
    let name = main_name(name).ok_or_else(refusal)?;
    let mut call = match (name, args.as_slice(), order.as_slice()) {
        ("quantile_cont" | "quantile_disc", [fractions], [key]) => {
            quantile(name, &key.expr, fractions, Some(key.descending), context)?
        }
        ("quantile_cont" | "quantile_disc", _, [_, ..]) => {
            return Err(Error::unsupported("a quantile with both a value and an ORDER BY"));
        }
        ("mode", [], [key]) => plain(name, vec![key.expr.clone()], key.expr.ty.clone()),
        _ => signature(name, &args, context)?,
    };
    if !shows_order(&call) {
        order.clear();
    }
    if name == "mode" && order.first().is_some_and(|key| key.expr != call.args[0]) {
        return Err(Error::unsupported("mode ordered by anything but its argument"));
    }
    call.order = order;
    Ok(call)
}

/// The value of a scalar subquery: NULL for no row, and an error for more than one.
pub fn single_value(expr: Expr) -> Aggregate {
    let ty = expr.ty.clone();
    plain("single_value", vec![expr], ty)
}

/// Call it with the aggregates of one SELECT as written, unless that uses GROUPING().
///
/// DuckDB computes `avg(x)` as `sum(x) / count(x)` if there is no GROUP BY, or if one of those two
/// is asked for as well. For decimals, that often gives another last digit.
pub fn settle_averages(calls: &mut [(Column, Aggregate)], is_grouped: bool) {
    let is_plain = |it: &Aggregate| !it.distinct && it.filter.is_none() && it.order.is_empty();
    for at in 0..calls.len() {
        let call = &calls[at].1;
        let is_part = |(_, other): &(Column, Aggregate)| {
            matches!(other.name, "sum" | "count") && is_plain(other) && other.args == call.args
        };
        let is_exact = |arg: &Expr| arg.ty.is_numeric() && !arg.ty.is_float() && !arg.is_volatile();
        if call.name == "avg"
            && is_plain(call)
            && is_exact(&call.args[0])
            && (!is_grouped || calls.iter().any(is_part))
        {
            calls[at].1.name = "sum_by_count";
        }
    }
}

pub(crate) fn plain(name: &'static str, args: Vec<Expr>, ty: Type) -> Aggregate {
    Aggregate { name, args, distinct: false, filter: None, order: Vec::new(), ty }
}

fn shows_order(call: &Aggregate) -> bool {
    match call.name {
        // Floats are rounded at each step.
        "sum" => call.args[0].ty.is_float(),
        "count" | "count_if" | "min" | "max" | "quantile_cont" | "quantile_disc" => false,
        name => !name.starts_with("bit_") && !name.starts_with("bool_"),
    }
}

fn signature(name: &'static str, args: &[Expr], context: &Context) -> Result<Aggregate> {
    let all_as = |to: Type, result: Type| {
        let args: Result<_> = args.iter().map(|arg| coerce(name, arg, &to)).collect();
        Ok(plain(name, args?, result))
    };
    let as_given = |result: Type| Ok(plain(name, args.to_vec(), result));
    match (name, args) {
        ("avg" | "median", [arg]) if arg.ty.as_logical().is_some() => {
            Err(between_values(name, arg))
        }
        (
            "sum" | "avg" | "bit_and" | "bit_or" | "bit_xor",
            [arg @ Expr { ty: Type::Unknown(_), .. }],
        ) => signature(name, &[as_number(arg.clone(), &Type::BigInt)?], context),
        ("count", [] | [_]) => as_given(Type::BigInt),
        ("count_if", [_]) => all_as(Type::Boolean, Type::HugeInt),
        ("bool_and" | "bool_or", [_]) => all_as(Type::Boolean, Type::Boolean),
        ("bit_and" | "bit_or" | "bit_xor", [arg]) => match &arg.ty {
            Type::Null => all_as(Type::BigInt, Type::BigInt),
            ty if ty.is_integer() => as_given(ty.clone()),
            _ => Err(no_match(name, args)),
        },
        ("sum" | "avg", [arg]) => match (name, &arg.ty) {
            (_, Type::Float | Type::Double | Type::UHugeInt) | ("avg", Type::BigNum) => {
                Ok(plain(name, vec![convert(arg, &Type::Double)?], Type::Double))
            }
            ("sum", Type::BigNum) => as_given(Type::BigNum),
            ("sum", &Type::Decimal { scale, .. }) => {
                as_given(Type::Decimal { precision: 38, scale })
            }
            ("sum", Type::Null | Type::Boolean) => as_given(Type::HugeInt),
            ("sum", ty) if ty.is_integer() => as_given(Type::HugeInt),
            ("avg", ty) if ty.is_numeric() || *ty == Type::Null => as_given(Type::Double),
            ("avg", ty @ (Type::Time | Type::Timestamp | Type::TimestampTz | Type::Interval)) => {
                as_given(ty.clone())
            }
            ("avg", Type::Date) => {
                Err(Error::unsupported("avg of dates, which is a TIMESTAMP_NS,"))
            }
            _ => Err(no_match(name, args)),
        },
        ("product" | "sem" | "stddev_pop" | "stddev_samp" | "var_pop" | "var_samp", [_])
        | ("corr" | "covar_pop" | "covar_samp", [_, _])
        | ("regr_intercept" | "regr_r2" | "regr_slope", [_, _]) => {
            all_as(Type::Double, Type::Double)
        }
        ("min" | "max" | "first" | "last" | "any_value" | "mode", [arg])
        | ("arg_min" | "arg_max" | "arg_min_null" | "arg_max_null", [arg, _]) => {
            let mut args = args.to_vec();
            args[0] = build::as_sorted(arg.clone());
            Ok(plain(name, args, arg.ty.clone()))
        }
        ("min" | "max", [arg @ by, count]) | ("arg_min" | "arg_max", [arg, by, count]) => {
            let name = if name.ends_with("min") { "lowest" } else { "highest" };
            let args =
                vec![build::as_sorted(arg.clone()), by.clone(), row_count(name, count, context)?];
            Ok(plain(name, args, Type::list(arg.ty.clone())))
        }
        ("list", [arg]) => as_given(Type::list(arg.ty.clone())),
        ("string_agg", [arg, rest @ ..]) if rest.len() <= 1 => {
            let separator = match rest.first() {
                Some(given) => constant(name, &coerce(name, given, &Type::Varchar)?, context)?,
                None => Value::text(","),
            };
            Ok(plain(name, vec![convert(arg, &Type::Varchar)?, separator.into()], Type::Varchar))
        }
        ("median", [arg]) => {
            let discrete = matches!(
                arg.ty,
                Type::Boolean | Type::BigNum | Type::Varchar | Type::Blob | Type::List(_)
            );
            let half = Value::double(0.5).into();
            if arg.ty == Type::Interval {
                return Ok(plain("quantile_cont", vec![arg.clone(), half], Type::Interval));
            }
            let name = if discrete { "quantile_disc" } else { "quantile_cont" };
            quantile(name, arg, &half, None, context)
        }
        ("quantile_cont" | "quantile_disc", [arg, fractions]) => {
            quantile(name, arg, fractions, None, context)
        }
        _ => Err(no_match(name, args)),
    }
}

/// A result between two times may have digits past the microsecond.
fn between_values(name: &str, arg: &Expr) -> Error {
    let next = format!("cast it to {} first", arg.ty.plain());
    Error::unsupported(format!("{name} of {}", arg.ty)).with_next(next)
}

fn constant(name: &str, arg: &Expr, context: &Context) -> Result<Value> {
    if !arg.is_constant() {
        let cause = format!("the last argument of {name} is not a constant");
        return Err(Error::invalid(cause, "write a literal there"));
    }
    eval::constant(arg, context)
}

fn row_count(name: &str, count: &Expr, context: &Context) -> Result<Expr> {
    refuse(!count.is_constant(), format_args!("a varying number of {name} values"))?;
    let given = coerce(name, count, &Type::BigInt)?;
    let count = eval::constant(&given, context)?;
    if !given.is_unbound() && !matches!(count.as_i128(), Some(1..1_000_000)) {
        let cause = format!("cannot list the {count} {name} values");
        return Err(Error::invalid(cause, "ask for 1 to 999999"));
    }
    Ok(count.into())
}

/// `descending` is the direction of WITHIN GROUP, if there is one.
fn quantile(
    name: &'static str,
    arg: &Expr,
    fractions: &Expr,
    descending: Option<bool>,
    context: &Context,
) -> Result<Aggregate> {
    let ty = match &arg.ty {
        ty if name == "quantile_disc" => ty.clone(),
        Type::Logical(_) => return Err(between_values(name, arg)),
        Type::Date => Type::Timestamp,
        Type::Float | Type::Decimal { .. } | Type::Time | Type::Timestamp | Type::TimestampTz => {
            arg.ty.clone()
        }
        ty if ty.is_numeric() || matches!(ty, Type::Null | Type::Unknown(_)) => Type::Double,
        _ => return Err(no_match(name, std::slice::from_ref(arg))),
    };
    // A decimal, since a fraction that is a float may pick another row.
    let given = as_number(fractions.clone(), &Type::Decimal { precision: 18, scale: 17 })?;
    let fractions = constant(name, &given, context)?;
    let result =
        if matches!(fractions.ty, Type::List(_)) { Type::list(ty.clone()) } else { ty.clone() };
    let mut args = vec![build::as_sorted(convert(arg, &ty)?), fractions.into()];
    args.extend(descending.map(|descending| Value::boolean(descending).into()));
    let call = plain(name, args, result);
    if !given.is_unbound() {
        Quantiles::new(&call, context)?;
    }
    Ok(call)
}
