//! Compares a value in its own type, where the statement widens it to meet a constant.
//!
//! Valid if the cast keeps different values apart and in order, and the constant is the cast of some
//! value. Not so with `1.5::INT = 2`, which rounds, or `day < TIMESTAMP '2024-01-01 12:00'`.

use planwright_types::{Context, Expr, Kind, Type, cast, eval};

pub fn without_widening(comparison: &Expr, context: &Context) -> Option<Expr> {
    let [widened, constant] = comparison.args.as_slice() else { return None };
    let (Kind::Cast { .. }, [value]) = (&widened.kind, widened.args.as_slice()) else {
        return None;
    };
    let wanted = constant.as_value().filter(|_| widens(&value.ty, &widened.ty))?;
    let converted = |expr: Expr, to: &Type| {
        eval::constant(&Expr::new(Kind::Cast { or_null: false }, vec![expr], to.clone()), context)
            .ok()
    };
    let narrow = Expr::from(converted(constant.clone(), &value.ty)?);
    (converted(narrow.clone(), &widened.ty)? == *wanted)
        .then(|| Expr::new(comparison.kind.clone(), vec![value.clone(), narrow], Type::Boolean))
}

fn widens(from: &Type, to: &Type) -> bool {
    let scale =
        |ty: &Type| ty.as_decimal().filter(|_| *ty != Type::Boolean).map(|(_, scale)| scale);
    // A far date is no timestamp, but DuckDB does not cast it either.
    (*from == Type::Date && *to == Type::Timestamp)
        || scale(from).zip(scale(to)).is_some_and(|(a, b)| a <= b) && !cast::can_fail(from, to)
}
