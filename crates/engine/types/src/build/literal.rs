//! The types of numbers and strings as written.

use crate::cast::cast;
use crate::{Context, Error, Expr, Kind, Result, Type, Value};

/// A number as written: `7`, `-2147483648`, `1_000`, `1.50`, `1e3`, or one past 128 bits.
pub fn number(text: &str) -> Result<Expr> {
    let plain = text.replace('_', "");
    let unsigned = plain.trim_start_matches(['-', '+']);
    let ty = match unsigned.split_once('.') {
        _ if unsigned.contains(['e', 'E']) => Type::Double,
        Some((whole, fraction)) => match u8::try_from(whole.len() + fraction.len()) {
            Ok(precision @ 1..=38) => Type::Decimal { precision, scale: fraction.len() as u8 },
            _ => Type::Double,
        },
        // The least INTEGER is a BIGINT, since its digits are read before its sign.
        None if unsigned.parse::<i32>().is_ok() => Type::Integer,
        None if plain.parse::<i64>().is_ok() => Type::BigInt,
        None if plain.parse::<i128>().is_ok() => Type::HugeInt,
        None if plain.parse::<u128>().is_ok() => Type::UHugeInt,
        None => Type::BigNum,
    };
    let array = cast(&Value::text(&plain).array, &Type::Varchar, &ty, false, &Context::PLAIN)
        .map_err(|_| Error::invalid(format!("{text} is not a number"), "correct it"))?;
    let (adapts, value) = (ty.is_integer(), Value { ty: ty.clone(), array });
    Ok(Expr::new(Kind::Literal { value, adapts }, Vec::new(), ty))
}

/// A string as written.
pub fn string(text: &str) -> Expr {
    Expr::new(Kind::Literal { value: Value::text(text), adapts: true }, Vec::new(), Type::Varchar)
}
