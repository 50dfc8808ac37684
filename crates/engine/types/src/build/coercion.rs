//! DuckDB's implicit casts, and the common type of two others.

use std::iter::once;

use itertools::Itertools;

use crate::{CompareOp, Error, Expr, Kind, Logical, Result, Type, Value};

/// Above the cost of any overload that takes bare text as a number.
const NUMBER_AS_TEXT_COST: u32 = 100_000;
/// As in DuckDB, a literal that fits a type is cheaper to pass as one than any column.
const INTEGER_LITERAL_DISCOUNT: u32 = 90;

/// A type, and the literal behind it if that adapts to its context.
#[derive(Clone)]
pub(super) struct Operand<'a> {
    pub ty: Type,
    literal: Option<&'a Value>,
    is_string_literal: bool,
    is_parameter: bool,
}

impl<'a> From<&'a Expr> for Operand<'a> {
    fn from(expr: &'a Expr) -> Operand<'a> {
        let adapts = matches!(expr.kind, Kind::Literal { adapts: true, .. });
        let is_parameter = expr.kind == Kind::Parameter;
        Operand {
            ty: expr.ty.clone(),
            literal: expr.as_value().filter(|_| adapts),
            is_string_literal: expr.ty == Type::Varchar && (adapts || is_parameter),
            is_parameter,
        }
    }
}

impl From<&Type> for Operand<'_> {
    fn from(ty: &Type) -> Self {
        Operand { ty: ty.clone(), literal: None, is_string_literal: false, is_parameter: false }
    }
}

impl Operand<'_> {
    fn is_integer_literal(&self) -> bool {
        self.literal.is_some() && self.ty.is_integer()
    }

    fn cost(&self, to: &Type) -> Option<u32> {
        let fits = || {
            let Some((min, max)) = to.integer_bounds() else { return to.is_float() };
            let value = self.literal.and_then(Value::as_i128);
            value.is_some_and(|it| it >= min && (it < 0 || it as u128 <= max))
        };
        let as_string = match to {
            Type::Varchar => Some(1),
            Type::Decimal { .. } => None,
            _ => Some(20),
        };
        match &self.ty {
            Type::Unknown(variable) => variable.number().map_or(as_string, |number| {
                implicit_cost(number, to).or(as_string.map(|cost| cost + NUMBER_AS_TEXT_COST))
            }),
            _ if self.is_string_literal => as_string,
            ty if self.is_integer_literal() && ty != to && fits() => {
                Some(target_cost(to) - INTEGER_LITERAL_DISCOUNT)
            }
            ty => type_cost(ty, to),
        }
    }
}

/// What passing `expr` as a `to` costs when overloads are ranked. `None` if it needs a CAST.
/// Any DECIMAL stands for all of them.
pub fn implicit_cost(expr: &Expr, to: &Type) -> Option<u32> {
    Operand::from(expr).cost(to)
}

fn type_cost(from: &Type, to: &Type) -> Option<u32> {
    let allowed = match (from, to) {
        _ if from == to => return Some(0),
        (Type::Decimal { .. }, Type::Decimal { .. }) => return Some(0),
        (Type::Packed(_), Type::Varchar) => return Some(0),
        (Type::List(from), Type::List(to)) => return Some(type_cost(from, to)?.saturating_sub(1)),
        (Type::Null, _) | (Type::Date, Type::Timestamp) => true,
        (Type::Date | Type::Timestamp, Type::TimestampTz) => true,
        (_, Type::Double) => from.is_numeric(),
        (_, Type::BigNum) => from.is_integer() || from.is_float(),
        (Type::Decimal { .. }, Type::Float) => true,
        (_, Type::Float | Type::Decimal { .. }) => from.is_integer(),
        _ => from.fits_in(to),
    };
    allowed.then(|| target_cost(to))
}

/// DuckDB's figures, since they decide which overload it picks.
fn target_cost(to: &Type) -> u32 {
    match to {
        Type::BigInt => 101,
        Type::Integer => 102,
        Type::HugeInt => 103,
        Type::Double => 104,
        Type::Decimal { .. } => 105,
        Type::BigNum => 106,
        Type::Timestamp => 120,
        Type::TimestampTz => 123,
        Type::Varchar => 149,
        Type::List(_) => 160,
        _ => 110,
    }
}

/// With `force`, types that have nothing in common meet in the one that ranks higher.
fn combine(left: &Operand, right: &Operand, force: bool) -> Option<Type> {
    let plain = |left: &Type, right: &Type| combine(&left.into(), &right.into(), force);
    match (&left.ty, &right.ty) {
        (left, right) if left == right => return Some(left.clone()),
        (Type::Null, other) | (other, Type::Null) => return Some(other.clone()),
        (_, other) if left.is_string_literal => return Some(other.clone()),
        (other, _) if right.is_string_literal => return Some(other.clone()),
        (Type::Unknown(variable), Type::Unknown(_)) => return Some(variable.common()),
        (_, Type::Unknown(_)) => return combine(right, left, force),
        // Only a parameter itself adapts. The type that it passed on may be of larger integers.
        (Type::Unknown(variable), other)
            if !force
                && !left.is_parameter
                && variable.number().is_none()
                && other.fits_in(&Type::BigInt) =>
        {
            return Some(Type::BigInt);
        }
        (Type::Unknown(variable), other) => {
            let with_number = variable.number().and_then(|it| combine(&it.into(), right, force));
            if with_number.is_none() {
                variable.refuse_number();
            }
            return Some(with_number.unwrap_or_else(|| other.clone()));
        }
        (Type::List(left), Type::List(right)) => {
            return Some(Type::list(plain(left, right)?));
        }
        (Type::Logical(logical), other) | (other, Type::Logical(logical)) => {
            return becomes(other, *logical).then_some(Type::Logical(*logical));
        }
        (Type::Decimal { .. }, Type::Decimal { .. }) => {
            // Past 38 digits, places after the point give way.
            let (whole, scale) = decimal_parts(&left.ty, &right.ty)?;
            let scale = scale.min(38 - whole);
            return Some(Type::Decimal { precision: whole + scale, scale });
        }
        _ => {}
    }
    let cost = |from: &Operand, to: &Operand| match to.is_integer_literal() {
        true => None,
        false => from.cost(&to.ty),
    };
    let widened = |ty: &Type| match ty {
        Type::Decimal { .. } => exact_decimal(&left.ty, &right.ty),
        _ => Some(ty.clone()),
    };
    match (cost(left, right), cost(right, left)) {
        (Some(forth), back) if back.is_none_or(|back| forth < back) => widened(&right.ty),
        (_, Some(_)) => widened(&left.ty),
        _ if left.literal.or(right.literal).is_some() => plain(&left.ty, &right.ty),
        _ => unrelated(&left.ty, &right.ty, force),
    }
}

/// Whether `ty` is converted where it meets the logical type. All other meetings are refused.
fn becomes(ty: &Type, logical: Logical) -> bool {
    match logical {
        Logical::Json => *ty == Type::Varchar,
        Logical::TimeNs => false,
        Logical::TimestampNs => matches!(ty, Type::Date | Type::Timestamp),
        Logical::TimestampTzNs => matches!(ty, Type::Date | Type::Timestamp | Type::TimestampTz),
    }
}

/// For types of which neither is implicitly cast to the other.
fn unrelated(left: &Type, right: &Type, force: bool) -> Option<Type> {
    let higher = if rank(left) < rank(right) { right } else { left };
    let whole = |ty: &Type| ty.is_integer() || *ty == Type::Boolean;
    if !left.is_integer() || !right.is_integer() {
        return (force || whole(left) && whole(right)).then(|| higher.clone());
    }
    let (signed, unsigned) = if left.is_signed_integer() { (left, right) } else { (right, left) };
    // DuckDB makes no room for the values of a UHUGEINT, whose cast may then fail.
    let holds = |ty: &Type| {
        ty != signed && signed.fits_in(ty) && (unsigned.fits_in(ty) || *unsigned == Type::UHugeInt)
    };
    let wider = [Type::SmallInt, Type::Integer, Type::BigInt, Type::HugeInt];
    Some(wider.into_iter().find(holds).unwrap_or(Type::Double))
}

fn rank(ty: &Type) -> u8 {
    match ty {
        Type::Null | Type::Boolean => 0,
        Type::Decimal { .. } => 2,
        Type::Float | Type::Double => 3,
        Type::Time => 4,
        Type::Date => 5,
        Type::Timestamp | Type::TimestampTz => 6,
        Type::Interval => 7,
        Type::Varchar | Type::Packed(_) => 8,
        Type::Blob => 9,
        Type::BigNum => 10,
        Type::List(_) => 11,
        _ => 1,
    }
}

/// The most digits that either has before the point, and after it.
pub(super) fn decimal_parts(left: &Type, right: &Type) -> Option<(u8, u8)> {
    let (left, right) = (left.as_decimal()?, right.as_decimal()?);
    Some(((left.0 - left.1).max(right.0 - right.1), left.1.max(right.1)))
}

/// Keeps every place after the point, so a large value may not fit.
fn exact_decimal(left: &Type, right: &Type) -> Option<Type> {
    let (whole, scale) = decimal_parts(left, right)?;
    Some(Type::Decimal { precision: (whole + scale).min(38), scale })
}

fn mismatch(verb: &str, left: &Type, right: &Type) -> Error {
    if [left, right].iter().any(|ty| ty.innermost().as_logical().is_some()) {
        let form = format!("combining {left} and {right}");
        return Error::unsupported(form).with_next("cast both to one type");
    }
    Error::invalid(format!("cannot {verb} {left} and {right}"), "cast one to the other's type")
}

/// The one type for the branches of a CASE, or the arguments of COALESCE.
pub fn common_type<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Result<Type> {
    fold(exprs.into_iter().map(Operand::from))
}

/// The type of a column of VALUES, whose first literal does not adapt.
pub fn values_type<'a>(cells: impl IntoIterator<Item = &'a Expr>) -> Result<Type> {
    fold(once((&Type::Null).into()).chain(cells.into_iter().map(Operand::from)))
}

/// The type of a list's items. Literals adapt past NULLs, and past others that are like them.
pub fn item_type(items: &[Expr]) -> Result<Type> {
    let alike = |a: &Operand, b: &Operand| {
        a.is_string_literal && b.is_string_literal || a.ty == b.ty && a.literal == b.literal
    };
    let typed = items.iter().enumerate().filter(|(at, item)| *at == 0 || item.ty != Type::Null);
    fold(typed.map(|(_, item)| Operand::from(item)).dedup_by(alike))
}

fn fold<'a>(mut operands: impl Iterator<Item = Operand<'a>>) -> Result<Type> {
    let first = operands.next().unwrap_or((&Type::Null).into());
    let common = operands.try_fold(first, |left, right| match combine(&left, &right, false) {
        Some(ty) => Ok((&ty).into()),
        None => Err(mismatch("mix", &left.ty, &right.ty)),
    });
    Ok(common?.ty)
}

/// The type of a column of a set operation, which combines more than `common_type` does.
pub fn union_type(left: &Type, right: &Type) -> Result<Type> {
    combine(&left.into(), &right.into(), true).ok_or_else(|| mismatch("mix", left, right))
}

/// The type in which the two are compared.
pub fn comparison_type(op: CompareOp, left: &Expr, right: &Expr) -> Result<Type> {
    comparison_type_of(op, left, [right])
}

pub(super) fn comparison_type_of<'a>(
    op: CompareOp,
    first: &'a Expr,
    others: impl IntoIterator<Item = &'a Expr>,
) -> Result<Type> {
    let orders = matches!(op, CompareOp::Lt | CompareOp::LtEq | CompareOp::Gt | CompareOp::GtEq);
    let mut left = Operand::from(first);
    for right in others.into_iter().map(Operand::from) {
        let ty = combine(&left, &right, !orders);
        let ty = match ty.ok_or_else(|| mismatch("compare", &left.ty, &right.ty))? {
            ty @ Type::Decimal { .. } => exact_decimal(&left.ty, &right.ty).unwrap_or(ty),
            // For equality, text is read as the type of the other side.
            Type::Varchar => {
                let mut sides = [&left.ty, &right.ty].into_iter();
                match sides.find(|ty| !matches!(ty, Type::Varchar | Type::Packed(_) | Type::Null)) {
                    Some(Type::Unknown(variable)) => {
                        variable.refuse_number();
                        Type::Varchar
                    }
                    other => other.cloned().unwrap_or(Type::Varchar),
                }
            }
            ty => ty,
        };
        left = (&ty).into();
    }
    Ok(left.ty)
}
