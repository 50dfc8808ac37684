//! Rounding of floats, decimals and integers.

use super::bits::{same_type, widened, width};
use super::math::overflow;
use super::registry::{Call, Param, Registry};
use super::rows::kernel;
use crate::{Error, Expr, Result, Type, Value};

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    HalfAway,
    HalfEven,
    Truncate,
    Floor,
    Ceiling,
}

pub fn register(registry: &mut Registry) {
    use Mode::{Ceiling, Floor, HalfAway, HalfEven, Truncate};
    for (names, mode) in
        [("round", HalfAway), ("trunc", Truncate), ("floor", Floor), ("ceil ceiling", Ceiling)]
    {
        registry.typed(names, &[Type::Double], move |call| {
            Ok(call.rows::<f64, f64>(move |x, _| mode.float(x)))
        });
        registry.typed(names, &[Type::Float], move |call| {
            Ok(call.rows::<f32, f32>(move |x, _| mode.float(x.into()) as f32))
        });
        registry.generic(names, &[Param::AnyDecimal], move |call| decimal(call, 0, mode));
    }
    for (names, mode) in
        [("round", HalfAway), ("trunc", Truncate), ("round_even roundbankers", HalfEven)]
    {
        registry.typed(names, &[Type::Double, Type::Integer], move |call| {
            Ok(call.rows::<(f64, i32), f64>(move |(x, digits), _| mode.float_to(x, digits)))
        });
        registry.typed(names, &[Type::Float, Type::Integer], move |call| {
            Ok(call.rows::<(f32, i32), f32>(move |(x, digits), _| {
                mode.float_to(x.into(), digits) as f32
            }))
        });
        registry.generic(names, &[Param::AnyDecimal, Param::Is(Type::Integer)], move |call| {
            match call.constant(1)?.as_i128() {
                Some(digits) => decimal(call, digits, mode),
                None if !call.has_value(1) => call.into_args().map(|[x, _]| x),
                None => Ok(Value::null(Type::Null).into()),
            }
        });
        for ty in
            Type::SIGNED.into_iter().chain(Type::UNSIGNED.into_iter().filter(|_| mode == Truncate))
        {
            if mode != HalfEven {
                registry
                    .typed(names, std::slice::from_ref(&ty), |call| call.into_args().map(|[x]| x));
            }
            registry.typed(names, &[ty, Type::Integer], move |call| integer(call, mode));
        }
    }
}

impl Mode {
    fn float(self, x: f64) -> f64 {
        match self {
            Mode::HalfAway => x.round(),
            Mode::HalfEven => x.round_ties_even(),
            Mode::Truncate => x.trunc(),
            Mode::Floor => x.floor(),
            Mode::Ceiling => x.ceil(),
        }
    }

    fn float_to(self, x: f64, digits: i32) -> f64 {
        let scale = match digits.unsigned_abs() {
            exact @ 0..=19 => 10u64.pow(exact) as f64,
            large => 10f64.powf(large.into()),
        };
        let scaled = x * scale;
        // What the product lost tells a true tie from a value just beside one.
        let is_tie = self != Mode::Truncate && digits <= 22 && scaled.fract().abs() == 0.5;
        let rounded = match if is_tie { x.mul_add(scale, -scaled) } else { 0.0 } {
            _ if digits < 0 => self.float(x / scale) * scale,
            0.0 => self.float(scaled) / scale,
            ..0.0 => scaled.floor() / scale,
            _ => scaled.ceil() / scale,
        };
        match rounded.is_finite() {
            true => rounded,
            false if digits < 0 && x.is_finite() && self != Mode::Truncate => 0.0,
            false => x,
        }
    }

    /// `value / unit`, rounded. `unit` is positive.
    fn divide(self, value: i128, unit: i128) -> i128 {
        let quotient = value / unit;
        let rest = (value - quotient * unit).abs();
        let away = match self {
            Mode::HalfAway => rest >= unit - rest,
            Mode::HalfEven => rest > unit - rest || (rest == unit - rest && quotient & 1 == 1),
            Mode::Truncate => false,
            Mode::Floor => rest != 0 && value < 0,
            Mode::Ceiling => rest != 0 && value > 0,
        };
        if away { quotient + value.signum() } else { quotient }
    }
}

fn power_of_ten(exponent: i128) -> Option<i128> {
    10i128.checked_pow(exponent.try_into().ok()?)
}

fn decimal(call: Call, digits: i128, mode: Mode) -> Result<Expr> {
    let Type::Decimal { precision, scale } = call.args[0].ty else {
        return Err(Error::internal("a decimal was expected"));
    };
    if digits >= scale.into() {
        return Ok(call.args[0].clone());
    }
    // A carry needs one more digit, unless the fraction frees one, or every value becomes 0.
    let carries = scale == 0 && mode != Mode::Truncate && -digits <= precision.into();
    let precision = if carries { (precision + 1).min(38) } else { precision };
    let units = power_of_ten(i128::from(scale) - digits).zip(power_of_ten(-digits.min(0)));
    let limit = 10i128.pow(precision.into());
    let round = kernel::<i128, Result<i128>>(move |x, _| {
        let rounded = units.map_or(Some(0), |(unit, back)| mode.divide(x, unit).checked_mul(back));
        rounded.filter(|it| it.abs() < limit).ok_or_else(|| overflow("rounding"))
    });
    let ty = Type::Decimal { precision, scale: digits.max(0) as u8 };
    Ok(widened(call, ty, carries && precision == 38, round))
}

fn integer(call: Call, mode: Mode) -> Result<Expr> {
    let ty = &call.args[0].ty;
    let (max, unsigned) = (i128::MAX >> (128 - width(ty)), ty.is_unsigned_integer());
    let round = kernel::<(i128, i128), Result<i128>>(move |(x, digits), _| {
        match power_of_ten(-digits.min(0)) {
            None => Ok(0),
            Some(_) if unsigned && digits < -18 && max < i128::MAX => Ok(0),
            Some(unit) if unsigned => Ok((x as u128 - x as u128 % unit as u128) as i128),
            Some(unit) => {
                let rounded = mode.divide(x, unit).checked_mul(unit);
                rounded.filter(|it| (!max..=max).contains(it)).ok_or_else(|| overflow("rounding"))
            }
        }
    });
    Ok(same_type(call, mode != Mode::Truncate, round))
}
