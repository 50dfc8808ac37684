//! Functions of numbers, apart from rounding.

use std::f64::consts::PI;

use super::bits::{same_type, widened, width};
use super::call;
use super::registry::{Param, Registry};
use super::rows::kernel;
use crate::{Error, Result, Type, Value};

pub fn register(registry: &mut Registry) {
    floats(registry);
    signs(registry);
    registry.add::<(i64, i64), Result<i64>>("gcd greatest_common_divisor", |(a, b), _| {
        gcd(a.into(), b.into())?.try_into().map_err(|_| overflow("gcd"))
    });
    registry.add::<(i64, i64), Result<i64>>("lcm least_common_multiple", |(a, b), _| {
        lcm(a.into(), b.into())?.try_into().map_err(|_| overflow("lcm"))
    });
    registry
        .add::<(i128, i128), Result<i128>>("gcd greatest_common_divisor", |(a, b), _| gcd(a, b));
    registry.add::<(i128, i128), Result<i128>>("lcm least_common_multiple", |(a, b), _| lcm(a, b));
    registry.add::<i32, Result<i128>>("factorial", |n, _| {
        let product = (1..=n.into()).try_fold(1, i128::checked_mul).filter(|_| n >= 0);
        product
            .ok_or_else(|| Error::value(format!("factorial({n}) is out of range"), "pass 0 to 33"))
    });
}

fn floats(registry: &mut Registry) {
    registry.typed("pi", &[], |_| Ok(Value::double(PI).into()));
    let mut unary = |names, each| registry.add::<f64, f64>(names, each);
    unary("sqrt", |x, _| x.sqrt());

    unary("exp", |x, _| x.exp());
    unary("ln", |x, _| logarithm(x, f64::ln));
    unary("log10 log", |x, _| logarithm(x, f64::log10));
    unary("log2", |x, _| logarithm(x, f64::log2));
    unary("sin", |x, _| x.sin());
    unary("cos", |x, _| x.cos());
    unary("tan", |x, _| x.tan());
    unary("cot", |x, _| 1.0 / x.tan());
    unary("asin", |x, _| if x.abs() > 1.0 { f64::NAN } else { x.asin() });
    unary("acos", |x, _| if x.abs() > 1.0 { f64::NAN } else { x.acos() });
    unary("atan", |x, _| x.atan());
    unary("sinh", |x, _| x.sinh());
    unary("cosh", |x, _| x.cosh());
    unary("tanh", |x, _| x.tanh());
    unary("degrees", |x, _| x * (180.0 / PI));
    unary("radians", |x, _| x * (PI / 180.0));
    unary("even", |x, _| {
        ((x.abs().ceil() / 2.0).ceil() * 2.0).copysign(if x.is_nan() { -x } else { x })
    });
    registry.add::<(f64, f64), f64>("pow power ^ **", |(x, y), _| x.powf(y));
    registry.add::<(f64, f64), f64>("fmod", |(x, y), _| floored_remainder(x, y));
    registry
        .add::<(f32, f32), f32>("fmod", |(x, y), _| floored_remainder(x.into(), y.into()) as f32);
    registry.generic("fdiv", &[Param::Any, Param::Any], |it| {
        call("floor", vec![call("/", it.args, &it.context)?], &it.context)
    });
    registry.add::<(f64, f64), f64>("atan2", |(y, x), _| y.atan2(x));
    registry.add::<(f64, f64), f64>("log", |(base, x), _| {
        logarithm(x, f64::log10) / logarithm(base, f64::log10)
    });
    let mut test = |names, each| registry.add::<f64, bool>(names, each);
    test("isnan", |x, _| x.is_nan());
    test("isinf", |x, _| x.is_infinite());
    test("isfinite", |x, _| x.is_finite());
    test("signbit", |x, _| x.is_sign_negative());
}

/// C libraries differ in the sign of this NaN, which shows in its text.
fn logarithm(x: f64, of: fn(f64) -> f64) -> f64 {
    if x < 0.0 { f64::NAN } else { of(x) }
}

/// It has the sign of the divisor.
fn floored_remainder(x: f64, y: f64) -> f64 {
    let rest = x % y;
    if rest != 0.0 && (rest < 0.0) != (y < 0.0) { rest + y } else { rest + 0.0 }
}

fn signs(registry: &mut Registry) {
    let numbers = Type::SIGNED.into_iter().chain(Type::UNSIGNED).chain([Type::Float, Type::Double]);
    for param in numbers.map(Param::Is).chain([Param::AnyDecimal]) {
        registry.generic("+ add", &[param], |call| call.into_args().map(|[x]| x));
    }
    registry.add::<f32, f32>("abs @", |x, _| x.abs());
    registry.add::<f64, f64>("abs @", |x, _| x.abs());
    registry.generic("abs @", &[Param::AnyDecimal], |call| {
        Ok(same_type(call, false, kernel::<i128, i128>(|x, _| x.wrapping_abs())))
    });
    registry.add::<f64, i8>("sign", |x, _| i8::from(x > 0.0) - i8::from(x < 0.0));
    for ty in Type::SIGNED {
        let min = i128::MIN >> (128 - width(&ty));
        registry.typed("abs @", std::slice::from_ref(&ty), move |call| {
            let abs = move |x: i128| if x == min { Err(overflow("abs")) } else { Ok(x.abs()) };
            Ok(same_type(call, true, kernel::<i128, Result<i128>>(move |x, _| abs(x))))
        });
        registry.typed("sign", &[ty], |call| {
            Ok(widened(call, Type::TinyInt, false, kernel::<i128, i8>(|x, _| x.signum() as i8)))
        });
    }
    for ty in Type::UNSIGNED {
        registry.typed("abs @", std::slice::from_ref(&ty), |call| call.into_args().map(|[x]| x));
        registry.typed("sign", &[ty], |call| {
            Ok(widened(call, Type::TinyInt, false, kernel::<i128, i8>(|x, _| (x != 0).into())))
        });
    }
}

pub fn overflow(name: &str) -> Error {
    Error::value(format!("overflow in {name}"), "cast the argument to a wider type")
}

fn gcd(a: i128, b: i128) -> Result<i128> {
    let (mut a, mut b) = (a.unsigned_abs(), b.unsigned_abs());
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a.try_into().map_err(|_| overflow("gcd"))
}

fn lcm(a: i128, b: i128) -> Result<i128> {
    if a == 0 || b == 0 {
        return Ok(0);
    }
    a.checked_mul(b / gcd(a, b)?).and_then(i128::checked_abs).ok_or_else(|| overflow("lcm"))
}
