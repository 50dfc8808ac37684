//! The signatures of functions that need OVER, and of frames.

use planwright_types::{Context, Error, Expr, Result, Type, Value, build, functions, refuse};

use super::{coerce, convert, no_match};
use crate::{Bound, Frame, FrameUnit, SortKey, WindowFunction};

const NAMES: &str = "row_number rank dense_rank percent_rank cume_dist ntile lag lead \
    first_value last_value nth_value fill";

/// A function that needs OVER. `None` if there is none of that name.
pub fn window_function(
    name: &str,
    args: Vec<Expr>,
    ignore_nulls: bool,
) -> Option<Result<WindowFunction>> {
    let name = if name == "rank_dense" { "dense_rank" } else { name };
    let name = NAMES.split(' ').find(|known| *known == name)?;
    let function = |(args, ty)| WindowFunction::Positional { name, args, ignore_nulls, ty };
    Some(signature(name, &args, ignore_nulls).map(function))
}

fn signature(name: &str, args: &[Expr], ignore_nulls: bool) -> Result<(Vec<Expr>, Type)> {
    let number = |arg| coerce(name, arg, &Type::BigInt);
    Ok(match (name, args) {
        ("fill", _) => return Err(Error::unsupported("the window function fill")),
        ("first_value" | "last_value", [arg]) => (vec![arg.clone()], arg.ty.clone()),
        ("nth_value", [arg, nth]) => (vec![arg.clone(), number(nth)?], arg.ty.clone()),
        ("lag" | "lead", [arg, rest @ ..]) if rest.len() <= 2 => {
            let offset = rest.first().map_or(Ok(Value::bigint(1).into()), number)?;
            let mut args = vec![arg.clone(), offset];
            args.extend(rest.get(1).map(|default| convert(default, &arg.ty)).transpose()?);
            (args, arg.ty.clone())
        }
        _ if ignore_nulls => {
            return Err(Error::invalid(format!("{name} takes no IGNORE NULLS"), "leave it out"));
        }
        ("row_number" | "rank" | "dense_rank", []) => (Vec::new(), Type::BigInt),
        ("percent_rank" | "cume_dist", []) => (Vec::new(), Type::Double),
        ("ntile", [buckets]) => (vec![number(buckets)?], Type::BigInt),
        _ => return Err(no_match(name, args)),
    })
}

/// Checks a frame as written, and settles the types of its offsets.
pub fn frame(mut frame: Frame, order: &mut [SortKey], context: &Context) -> Result<Frame> {
    if matches!(
        (&frame.start, &frame.end),
        (Bound::Following(_), Bound::Preceding(_) | Bound::CurrentRow)
            | (Bound::CurrentRow, Bound::Preceding(_))
    ) {
        return Err(Error::invalid("the window's frame ends before it starts", "swap its bounds"));
    }
    let offsets = [&mut frame.start, &mut frame.end].into_iter().filter_map(|bound| match bound {
        Bound::Preceding(offset) => Some((offset, true)),
        Bound::Following(offset) => Some((offset, false)),
        _ => None,
    });
    for (offset, preceding) in offsets {
        *offset = match (frame.unit, &*order) {
            (FrameUnit::Rows | FrameUnit::Groups, _) => convert(offset, &Type::BigInt)?,
            (FrameUnit::Range, [key]) => edge(key, offset, preceding, context)?,
            (FrameUnit::Range, _) => {
                let cause = "a RANGE frame with an offset needs exactly one ORDER BY expression";
                return Err(Error::invalid(cause, "order by one, or use ROWS"));
            }
        };
    }
    Ok(frame)
}

fn edge(key: &SortKey, offset: &Expr, preceding: bool, context: &Context) -> Result<Expr> {
    if offset.ty == Type::Null {
        return Err(Error::invalid("the offset of a RANGE frame is NULL", "give a distance"));
    }
    refuse(key.expr.is_volatile(), "a RANGE offset from a volatile ORDER BY expression")?;
    let operator = if preceding == key.descending { "+" } else { "-" };
    let edge = functions::call(operator, vec![key.expr.clone(), offset.clone()], context)?;
    convert(&edge, &build::common_type([&key.expr, &edge])?)
}
