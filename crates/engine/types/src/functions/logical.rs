//! Calls on the logical types. A value is passed as the type that holds it, where DuckDB's answer
//! is then the same.

use itertools::Itertools;

use super::call_plain;
use crate::Logical::{Json, TimeNs, TimestampNs, TimestampTzNs};
use crate::{Context, Error, Expr, Logical, Result, Type, build};

/// These take a value of any type as it is.
const GENERIC: &str = "coalesce greatest if ifnull least list_pack list_value nullif typeof";
const TAKE_ANY_AS_TEXT: &str = "|| concat concat_ws format printf";
const SHIFTS: &str = "+ - add date_add subtract";
const OF_TIME_NS: &str = "date_part datepart epoch epoch_ns epoch_us hour microsecond millisecond \
    minute second timezone_hour timezone_minute";
const NOT_OF_TIMESTAMPTZ_NS: &str = "age date_diff date_sub datediff datesub epoch_ms epoch_us \
    generate_series isfinite isinf range";

pub(super) fn call(
    name: &str,
    logical: Logical,
    args: Vec<Expr>,
    context: &Context,
) -> Result<Expr> {
    let is = |names: &str| names.split(' ').any(|it| it == name);
    let has = |wanted: fn(&Type) -> bool| args.iter().any(|arg| wanted(&arg.ty));
    if is(GENERIC) || has(|ty| matches!(ty, Type::List(_))) {
        return call_plain(name, args, context);
    }
    let refusal = {
        let types = args.iter().map(|arg| &arg.ty).join(", ");
        let next = format!("cast the {} to {} first", Type::Logical(logical), logical.held_as());
        Error::unsupported(format!("{name} of ({types})")).with_next(next)
    };
    let mut logicals = args.iter().filter_map(|arg| arg.ty.as_logical());
    let is_same = logicals.all_equal()
        && match logical {
            Json => !is("array_extract list_element list_extract"),
            TimeNs => is(OF_TIME_NS),
            TimestampNs => !is("epoch_ms") && !has(|ty| *ty == Type::TimestampTz),
            TimestampTzNs => {
                let has_origin = is("time_bucket") && args.len() > 2;
                !is(NOT_OF_TIMESTAMPTZ_NS) && !has_origin
            }
        };
    if !is_same && !is(TAKE_ANY_AS_TEXT) {
        return Err(refusal);
    }
    let result = call_plain(name, args.into_iter().map(build::plain).collect(), context)?;
    let keeps_nanoseconds = is(SHIFTS) || is("timezone");
    match result.ty {
        Type::Timestamp if keeps_nanoseconds => build::cast(result, &TimestampNs.into(), false),
        Type::TimestampTz if keeps_nanoseconds => build::cast(result, &TimestampTzNs.into(), false),
        Type::Interval if logical == TimestampTzNs => Err(refusal),
        _ => Ok(result),
    }
}
