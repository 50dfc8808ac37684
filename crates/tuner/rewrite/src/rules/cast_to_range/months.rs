//! A month that is named by two conditions: one on the month's number, and one on the year.

use sqlparser::ast::Expr as Ast;

use super::times::{literal_year, part_of};
use crate::context::Context;
use crate::tree::{Expr, Literal, Op};

/// The tests `date_trunc('month', time) = 'first day'` that follow from the conditions.
pub fn implied(cx: &Context, conditions: &[Expr]) -> Vec<Expr> {
    let test = |condition: &Expr| {
        let (time, month) =
            part_equals(condition, "month").filter(|it| (1..=12).contains(&it.1))?;
        let year = conditions.iter().find_map(|it| match part_equals(it, "year") {
            Some((other, year)) => (other == time).then_some(year),
            None => year_between(cx, it, time, month),
        });
        let year = year.filter(|it| (1..=9998).contains(it))?;
        let first = Expr::Literal(Literal::Text(format!("{year:04}-{month:02}-01")));
        cx.expr("date_trunc('month', _1) = _2", &[time, &first])
    };
    conditions.iter().filter_map(test).collect()
}

fn part_equals<'a>(condition: &'a Expr, unit: &str) -> Option<(&'a Expr, i64)> {
    let (part, Op::Eq, value) = condition.as_comparison()? else { return None };
    Some((part_of(part, unit)?, value.as_integer()?))
}

/// Django writes the test of a year as `BETWEEN` its first and last moments.
fn year_between(cx: &Context, condition: &Expr, time: &Expr, month: i64) -> Option<i64> {
    let Expr::Between { expr, low, high, negated: false } = condition else { return None };
    let column = match time {
        Expr::Form(form, operands) if matches!(**form, Ast::AtTimeZone { .. }) => {
            let [column, Expr::Literal(Literal::Text(_))] = &operands[..] else { return None };
            column
        }
        other => other,
    };
    let year =
        literal_year(low).filter(|&it| **expr == *column && literal_year(high) == Some(it))?;
    cx.requires("no time zone moves the month to another year", (2..=11).contains(&month))?;
    Some(year.into())
}
