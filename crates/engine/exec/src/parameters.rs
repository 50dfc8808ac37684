//! Decides whether a parameter that came as bare text is a number.
//!
//! Either guess can give a wrong answer. As text, `0.5` would be rounded to match an integer column.
//! As a number, `1.10` would have a text column cast, and match `1.1`. So it is a number unless
//! the statement then fails to bind, or casts more text to numbers.

use planwright_planner::Query;
use planwright_types::{Expr, Kind, Result, Type, build};

use crate::Parameter;

/// Beyond this, the statement is not bound again for each.
const MAX_GUESSES: usize = 16;

pub(crate) fn bind_with(
    parameters: &[Parameter],
    bind: impl Fn(&[Expr]) -> Result<Query>,
) -> Result<Query> {
    let as_text: Vec<Expr> = parameters.iter().map(Parameter::literal).collect::<Result<_>>()?;
    let number = |(at, parameter): (usize, &Parameter)| match parameter {
        Parameter::Untyped(text) if is_plain_number(text) => Some((at, build::number(text).ok()?)),
        _ => None,
    };
    let numbers: Vec<(usize, Expr)> = parameters.iter().enumerate().filter_map(number).collect();
    let mut best = (bind(&as_text), as_text.clone());
    let mut prefer = |change: &[(usize, Expr)], wins_ties: bool| {
        let mut literals = best.1.clone();
        change.iter().for_each(|(at, literal)| literals[*at] = literal.clone());
        if literals != best.1 {
            let bound = bind(&literals);
            if doubt(&bound) < doubt(&best.0) + u64::from(wins_ties) {
                best = (bound, literals);
            }
        }
    };
    prefer(&numbers, true);
    for (at, number) in numbers.iter().take(MAX_GUESSES) {
        prefer(&[(*at, as_text[*at].clone())], false);
        prefer(&[(*at, number.clone())], true);
    }
    best.0
}

/// One that prints as it was written, so not `007` or `+1`.
fn is_plain_number(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    is_digits(whole)
        && is_digits(fraction)
        && (whole == "0" || !whole.starts_with('0'))
        && text != "-0"
}

fn doubt(bound: &Result<Query>) -> u64 {
    let Ok(query) = bound else { return u64::from(u32::MAX) };
    let casts_text = |expr: &&Expr| {
        let is_text = |from: &Expr| from.ty == Type::Varchar && !from.is_constant();
        matches!(expr.kind, Kind::Cast { .. }) && expr.ty.is_numeric() && is_text(&expr.args[0])
    };
    query
        .root
        .nodes()
        .flat_map(|node| node.op.exprs())
        .flat_map(Expr::nodes)
        .filter(casts_text)
        .count() as u64
}
