//! Scalar functions and operators, by name.

mod bits;
mod bytes;
mod case;
mod concat;
mod format;
mod general;
mod like;
mod lists;
mod logical;
mod math;
mod members;
mod re2;
mod regexp;
mod registry;
mod round;
mod rows;
mod series;
mod text;
mod time;

use std::sync::LazyLock;

use crate::{ArithmeticOp, Context, Expr, Result, Type, build};
use registry::Registry;

static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    let mut registry = Registry::default();
    let parts = [
        bits::register,
        bytes::register,
        case::register,
        concat::register,
        format::register,
        general::register,
        like::register,
        lists::register,
        math::register,
        members::register,
        regexp::register,
        round::register,
        series::register,
        text::register,
        time::register,
    ];
    parts.iter().for_each(|register| register(&mut registry));
    registry
});

/// `name` is in lower case. Operators go by DuckDB's names for them: `+`, `-` and `~` (with one
/// argument or two), `*`, `/`, `//`, `%`, `^`, `**`, `||`, `&`, `|`, `<<`, `>>`, `^@`, `~~` (LIKE),
/// `~~*` (ILIKE), `~~~` (GLOB). So does special syntax: `date_part`, `substring`, `position`,
/// `trim`, `like_escape`, `regexp_full_match`, `timezone`, `list_value`, `array_extract`, `to_days`.
pub fn call(name: &str, args: Vec<Expr>, context: &Context) -> Result<Expr> {
    match args.iter().find_map(|arg| arg.ty.as_logical()) {
        Some(logical) => logical::call(name, logical, args, context),
        None => call_plain(name, args, context),
    }
}

fn call_plain(name: &str, args: Vec<Expr>, context: &Context) -> Result<Expr> {
    use Type::{Date, Interval, List, Time, Timestamp, TimestampTz};
    let ours =
        |arg: &Expr| matches!(arg.ty, Date | Time | Timestamp | TimestampTz | Interval | List(_));
    let op = match (name, args.len()) {
        ("+" | "add", 2) => ArithmeticOp::Add,
        ("-" | "subtract", 1) => ArithmeticOp::Negate,
        ("-" | "subtract", 2) => ArithmeticOp::Subtract,
        ("*" | "multiply", 2) => ArithmeticOp::Multiply,
        ("/", 2) => ArithmeticOp::Divide,
        ("//" | "divide", 2) => return build::arithmetic(ArithmeticOp::IntegerDivide, args),
        ("%" | "mod", 2) => return build::arithmetic(ArithmeticOp::Remainder, args),
        _ => return REGISTRY.call(name, args, context),
    };
    if args.iter().any(ours) {
        REGISTRY.call(name, args, context)
    } else {
        build::arithmetic(op, args)
    }
}

/// Every function and operator, sorted.
pub fn names() -> Vec<&'static str> {
    let mut names: Vec<_> = REGISTRY.names().chain(["//", "divide", "%", "mod"]).collect();
    names.sort_unstable();
    names
}
