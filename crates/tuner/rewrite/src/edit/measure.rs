//! Computes an aggregate in parts, from rows that each stand for several.

use planwright_model::semantics::Kind;

use crate::context::Context;
use crate::tree::{Call, Expr, Op};

/// What repeating a row does to an aggregate.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repeats {
    /// `min`, `max`, `bool_and` and `bool_or`, which can also be applied to their own results.
    Idempotent,
    /// It has `DISTINCT`.
    Ignored,
    /// `count`, and `sum` or `avg` of exact numbers.
    Additive,
    Unknown,
}

pub fn repeats(cx: &Context, call: &Call) -> Repeats {
    let kind = call.args.first().map_or(Kind::Other, |it| cx.kind_of(it));
    let is_exact = kind.is_integer() || kind == Kind::Numeric;
    match call.builtin() {
        _ if !call.within_group.is_empty() => Repeats::Unknown,
        "" => Repeats::Unknown,
        _ if call.distinct => Repeats::Ignored,
        _ if !call.order.is_empty() => Repeats::Unknown,
        "min" | "max" | "bool_and" | "bool_or" | "every" if kind == Kind::Other => Repeats::Ignored,
        "min" | "max" | "bool_and" | "bool_or" | "every" => Repeats::Idempotent,
        "count" => Repeats::Additive,
        "sum" | "avg" if is_exact => Repeats::Additive,
        _ => Repeats::Unknown,
    }
}

/// The same arguments and `FILTER` under another of the server's functions.
pub fn renamed(cx: &Context, call: &Call, function: &str) -> Option<Call> {
    aggregate(cx, function, call.args.first()?.clone(), call.filter.clone())
}

pub fn aggregate(cx: &Context, function: &str, value: Expr, filter: Option<Expr>) -> Option<Call> {
    let call = cx.expr(&format!("{function}(_1)"), &[&value])?;
    Some(Call { filter, ..call.as_call()?.clone() })
}

pub fn count_rows(cx: &Context) -> Option<Call> {
    cx.expr("count(*)", &[])?.as_call().cloned()
}

/// `value` times the row counts. Two counts fit in a `bigint`, as does one times an `integer`. A
/// larger product may not, where the aggregate itself would have been `numeric`.
pub fn weighted(cx: &Context, value: Expr, counts: &[Expr]) -> Option<Expr> {
    let may_overflow = match cx.kind_of(&value) {
        Kind::Numeric => false,
        Kind::Int8 => !counts.is_empty(),
        _ => counts.len() > 1,
    };
    let first = if may_overflow { cx.expr("_1::numeric", &[&value])? } else { value };
    Some(product(first, counts))
}

pub fn product(first: Expr, rest: &[Expr]) -> Expr {
    rest.iter().cloned().fold(first, |all, next| all.binary(Op::Multiply, next))
}

/// The server's own `avg` is this division.
pub fn average(cx: &Context, sum: &Expr, count: &Expr) -> Option<Expr> {
    match cx.kind_of(sum) {
        Kind::Numeric => cx.expr("_1 / _2", &[sum, count]),
        _ => cx.expr("_1::numeric / _2", &[sum, count]),
    }
}

/// Such as `sum_price`, or `n` for `count(*)`.
pub fn name(call: &Call) -> String {
    match call.args.first() {
        Some(Expr::Column(column)) => format!("{}_{}", call.builtin(), column.name),
        None if call.filter.is_none() => "n".to_owned(),
        _ => format!("{}_value", call.builtin()),
    }
}

impl From<Call> for Expr {
    fn from(call: Call) -> Expr {
        Expr::Call(Box::new(call))
    }
}
