//! Builds expressions by DuckDB's typing rules, adding the casts that they imply.

mod arithmetic;
mod coercion;
mod literal;
mod logical;

use std::iter::once;
use std::sync::Arc;

pub use arithmetic::arithmetic;
use coercion::comparison_type_of;
pub use coercion::{
    common_type, comparison_type, implicit_cost, item_type, union_type, values_type,
};
pub use literal::{number, string};
pub use logical::{labelled, plain, unlabelled};

use crate::{
    CompareOp, Context, Error, Expr, Function, Kind, Result, Type, Value, eval, parameter,
};

/// A cast to the same type only stops a literal adapting. As in DuckDB, a cast that cannot
/// succeed fails when it meets a value, so never in a branch that is not taken.
pub fn cast(expr: Expr, to: &Type, or_null: bool) -> Result<Expr> {
    if expr.ty.is_unknown() || to.is_unknown() {
        if !or_null {
            parameter::record_cast(&expr, to);
        }
        // The value of bare text may decide a type, as that of `round(price, $1)`.
        if let (Kind::Parameter, Type::Unknown(variable)) = (&expr.kind, &expr.ty)
            && let Some(number) = variable.number().filter(|_| !to.is_unknown())
        {
            return cast(number.clone(), to, or_null);
        }
    } else if let Some(value) = expr.as_value() {
        let zoned = [&value.ty, to].iter().any(|ty| ty.innermost().plain() == Type::TimestampTz);
        if (!zoned || value.ty == *to || value.is_null())
            && let Ok(array) =
                crate::cast::cast(&value.array, &value.ty, to, or_null, &Context::PLAIN)
        {
            return Ok(Value { ty: to.clone(), array }.into());
        }
    }
    if expr.ty == *to && (expr.kind != Kind::Parameter || to.is_unknown()) {
        return Ok(expr);
    }
    Ok(Expr::new(Kind::Cast { or_null }, vec![expr], to.clone()))
}

/// A cast that the statement does not write, of an argument for which `implicit_cost` has a cost.
pub fn coerce(expr: Expr, to: &Type) -> Result<Expr> {
    if let Type::Unknown(variable) = &expr.ty
        && variable.number().is_some_and(|number| implicit_cost(number, to).is_none())
    {
        variable.refuse_number();
    }
    cast(expr, to, false)
}

fn cast_all(exprs: impl IntoIterator<Item = Expr>, to: &Type) -> Result<Vec<Expr>> {
    exprs.into_iter().map(|expr| cast(expr, to, false)).collect()
}

/// Values of a logical type compare as those that hold them.
fn operands(exprs: impl IntoIterator<Item = Expr>, ty: &Type) -> Result<Vec<Expr>> {
    Ok(cast_all(exprs, ty)?.into_iter().map(plain).collect())
}

pub fn compare(op: CompareOp, left: Expr, right: Expr) -> Result<Expr> {
    let ty = comparison_type(op, &left, &right)?;
    Ok(Expr::new(Kind::Compare(op), operands([left, right], &ty)?, Type::Boolean))
}

pub fn between(value: Expr, low: Expr, high: Expr) -> Result<Expr> {
    let ty = comparison_type_of(CompareOp::LtEq, &value, [&low, &high])?;
    let (value, low, high) =
        (cast(value, &ty, false)?, cast(low, &ty, false)?, cast(high, &ty, false)?);
    if !value.is_volatile() {
        let above = compare(CompareOp::GtEq, value.clone(), low)?;
        return Ok(and(vec![above, compare(CompareOp::LtEq, value, high)?]));
    }
    // Two comparisons would each draw a value of their own.
    let kernel = Arc::new(|args: &[_], _, _: &Context| eval::between(&args[0], &args[1], &args[2]));
    let function =
        Function { name: "between", volatile: false, strict: false, can_fail: false, kernel };
    Ok(Expr::new(Kind::Call(function), vec![value, low, high], Type::Boolean))
}

pub fn in_list(value: Expr, list: Vec<Expr>) -> Result<Expr> {
    let ty = comparison_type_of(CompareOp::Eq, &value, &list)?;
    Ok(Expr::new(Kind::In, operands(once(value).chain(list), &ty)?, Type::Boolean))
}

/// Casts to BOOLEAN, as WHERE, AND, OR, NOT and WHEN do.
pub fn condition(expr: Expr) -> Result<Expr> {
    cast(expr, &Type::Boolean, false)
}

pub fn case(branches: Vec<(Expr, Expr)>, otherwise: Option<Expr>) -> Result<Expr> {
    let otherwise = otherwise.unwrap_or_else(|| Value::null(Type::Null).into());
    let ty = common_type(once(&otherwise).chain(branches.iter().map(|branch| &branch.1)))?;
    let mut args = Vec::with_capacity(2 * branches.len() + 1);
    for (when, then) in branches {
        args.extend([condition(when)?, cast(then, &ty, false)?]);
    }
    args.push(cast(otherwise, &ty, false)?);
    Ok(Expr::new(Kind::Case, args, ty))
}

pub fn coalesce(args: Vec<Expr>) -> Result<Expr> {
    if args.is_empty() {
        return Err(Error::invalid("COALESCE has no arguments", "give it at least one"));
    }
    let ty = common_type(&args)?;
    Ok(Expr::new(Kind::Coalesce, cast_all(args, &ty)?, ty))
}

/// Of boolean terms. Nested ANDs are flattened; no terms give TRUE.
pub fn and(terms: Vec<Expr>) -> Expr {
    connect(Kind::And, terms)
}

/// Of boolean terms. Nested ORs are flattened; no terms give FALSE.
pub fn or(terms: Vec<Expr>) -> Expr {
    connect(Kind::Or, terms)
}

fn connect(kind: Kind, terms: Vec<Expr>) -> Expr {
    let mut flat = Vec::new();
    for term in terms {
        match term.kind == kind {
            // Taking the list over keeps a long chain, built term by term, linear.
            true if flat.is_empty() => flat = term.args,
            true => flat.extend(term.args),
            false => flat.push(term),
        }
    }
    match flat.len() {
        0 => Value::boolean(kind == Kind::And).into(),
        1 => flat.remove(0),
        _ => Expr::new(kind, flat, Type::Boolean),
    }
}

pub fn not(term: Expr) -> Expr {
    Expr::new(Kind::Not, vec![term], Type::Boolean)
}

pub fn is_null(expr: Expr) -> Expr {
    Expr::new(Kind::IsNull, vec![expr], Type::Boolean)
}

pub fn is_not_null(expr: Expr) -> Expr {
    not(is_null(expr))
}

/// What to hash or sort in place of `expr`. It is `expr` itself unless equal values can differ
/// in their bits, as with floats and intervals. A key has the same type, and equals its value.
pub fn key(expr: Expr) -> Expr {
    let plain = !matches!(expr.ty.innermost(), Type::Float | Type::Double | Type::Interval);
    if plain || expr.kind == Kind::Key {
        return expr;
    }
    let ty = expr.ty.clone();
    Expr::new(Kind::Key, vec![expr], ty)
}

/// A value that DuckDB keeps as a sort key while it picks one. In a list, `-0.0` comes back as `0.0`.
pub fn as_sorted(expr: Expr) -> Expr {
    let has_floats = matches!(expr.ty, Type::List(_)) && expr.ty.innermost().is_float();
    if has_floats { key(expr) } else { expr }
}
