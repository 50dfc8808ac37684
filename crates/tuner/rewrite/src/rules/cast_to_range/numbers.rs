//! An integer column that is shifted by a constant, or compared as `numeric` or as text.

use planwright_model::semantics::Kind;

use super::{Limits, Range};
use crate::context::Context;
use crate::tree::{Expr, Literal, Op};

pub fn range<'a>(cx: &Context, limits: &Limits<'a>) -> Option<Range<'a>> {
    let (inner, shift) = match limits.tested {
        Expr::Binary(inner, Op::Plus, shift) if shift.is_constant() => (&**inner, small(shift)?),
        Expr::Binary(shift, Op::Plus, inner) => (&**inner, small(shift)?),
        Expr::Binary(inner, Op::Minus, shift) => (&**inner, -small(shift)?),
        other => (other, 0),
    };
    let column = if let Expr::Cast(column, _) = inner { column } else { inner };
    cx.place_in_index(column).filter(|_| cx.kind_of(column).is_integer())?;
    let tested = cx.type_of(inner)?;
    let is_exact = |kind: Kind| kind.is_integer() || kind == Kind::Numeric;
    (is_exact(tested.kind) || tested.kind.is_text()).then_some(())?;
    cx.requires("the cast keeps every digit", !tested.has_modifier)?;
    let mut values = limits.low.iter().chain(&limits.high);
    // A range from another table invites a join order in which the shift meets other rows.
    (values.clone().all(|it| it.is_constant()) || !cx.can_fail(limits.tested)).then_some(())?;
    let ends = if tested.kind.is_text() {
        cx.requires("text is only tested for equality", limits.low == limits.high)?;
        limits.ends(cx, |value| number_in(cx, value))?
    } else {
        // The index already serves a bare column that is compared with integers.
        let is_numeric = |it: &&Expr| cx.kind_of(it) == Kind::Numeric;
        (column != limits.tested || values.any(is_numeric)).then_some(())?;
        limits.ends(cx, |value| is_exact(cx.kind_of(value)).then(|| value.clone()))?
    };
    let conditions = ends.into_iter().map(|(end, value)| {
        let bound = match value.as_integer().and_then(|it| it.checked_sub(shift)) {
            Some(bound) => Expr::integer(bound),
            // The column is an integer, so rounding the value either way loses no row.
            None => {
                let shifted = if shift == 0 { String::new() } else { format!(" - {shift}") };
                let open = end.pick("'-9223372036854775808'", "9223372036854775807");
                let template = format!(
                    "CASE WHEN _1 BETWEEN -9e18 AND 9e18 THEN _1::bigint{shifted} ELSE {open} END"
                );
                cx.expr(&template, &[&value])?
            }
        };
        Some(column.clone().binary(end.pick(Op::GtEq, Op::LtEq), bound))
    });
    let conditions = conditions.collect::<Option<_>>()?;
    Some(Range { column, conditions })
}

fn small(shift: &Expr) -> Option<i64> {
    shift.as_integer().filter(|&it| i32::try_from(it).is_ok())
}

/// NULL for a text that no integer is written as.
fn number_in(cx: &Context, text: &Expr) -> Option<Expr> {
    match text {
        Expr::Literal(Literal::Text(text)) => text.parse().ok().map(Expr::integer),
        _ if cx.kind_of(text).is_text() => {
            cx.expr("CASE WHEN _1 ~ '^-?[0123456789]{1,19}$' THEN _1::numeric END", &[text])
        }
        _ => None,
    }
}
