//! `+`, `-`, `*` and `/` on dates, times and intervals.

use super::difference::whole_days;
use super::local_time::{DAY, LocalTime, SECOND, Temporal, date, out_of_range, stamp};
use crate::cast::calendar::{self, is_infinite};
use crate::functions::registry::Param::{Any, AnyList};
use crate::functions::registry::Registry;
use crate::functions::rows::{Date, Interval, Row, Time, Timestamp, TimestampTz};
use crate::functions::{call, lists};
use crate::{Error, Result, Zone};

const ADD: &str = "+ add";
const SUBTRACT: &str = "- subtract";

pub fn register(registry: &mut Registry) {
    registry.commutative::<(Date, i32), Result<Date>>(ADD, |(day, days), row| {
        add_days(day, days.into(), row)
    });
    registry.add::<(Date, i32), Result<Date>>(SUBTRACT, |(day, days), row| {
        add_days(day, -i64::from(days), row)
    });
    registry
        .add::<(Date, Date), i64>(SUBTRACT, |(end, start), _| i64::from(end) - i64::from(start));
    registry.commutative::<(Date, Time), Result<Timestamp>>(ADD, |(day, time), row| {
        at_time(day, time, row)
    });
    registry.commutative::<(Date, Interval), Result<Timestamp>>(ADD, |(day, by), row| {
        shift_date(day, by, row)
    });
    registry.add::<(Date, Interval), Result<Timestamp>>(SUBTRACT, |(day, by), row| {
        shift_date(day, negate(by)?, row)
    });
    registry.commutative::<(Timestamp, Interval), Result<Timestamp>>(ADD, |(at, by), _| {
        add_interval(at, by)
    });
    registry.add::<(Timestamp, Interval), Result<Timestamp>>(SUBTRACT, |(at, by), _| {
        add_interval(at, negate(by)?)
    });
    registry.commutative::<(TimestampTz, Interval), Result<TimestampTz>>(ADD, |(at, by), row| {
        add_zoned(at, by, row.context.zone)
    });
    registry.add::<(TimestampTz, Interval), Result<TimestampTz>>(SUBTRACT, |(at, by), row| {
        add_zoned(at, negate(by)?, row.context.zone)
    });
    registry.commutative::<(Time, Interval), Time>(ADD, |(time, by), _| {
        around(time + by.nanoseconds % DAY)
    });
    registry.add::<(Time, Interval), Time>(SUBTRACT, |(time, by), _| {
        around(time - by.nanoseconds % DAY)
    });

    registry.add::<(Timestamp, Timestamp), Result<Interval>>(SUBTRACT, |(end, start), _| {
        require_finite(start, end)?;
        let micros = end.checked_sub(start).ok_or_else(out_of_range)?;
        Ok(Interval::new(0, (micros / DAY) as i32, micros % DAY))
    });
    registry.add::<(TimestampTz, TimestampTz), Result<Interval>>(SUBTRACT, |(end, start), row| {
        between(start, end, row.context.zone)
    });

    registry.add::<(Interval, Interval), Result<Interval>>(ADD, |(a, b), _| {
        a.checked_add(b).ok_or_else(out_of_range)
    });
    registry.add::<(Interval, Interval), Result<Interval>>(SUBTRACT, |(a, b), _| {
        a.checked_sub(b).ok_or_else(out_of_range)
    });
    registry.add::<Interval, Result<Interval>>(SUBTRACT, |span, _| negate(span));
    registry.commutative::<(Interval, i64), Result<Interval>>("* multiply", |(span, by), _| {
        multiply(span, by)
    });
    registry.commutative::<(Interval, f64), Result<Interval>>("* multiply", |(span, by), _| {
        scale(span, by)
    });
    registry.add::<(Interval, f64), Result<Interval>>("/", |(span, by), _| match by {
        0.0 => Err(Error::value("division by zero", "guard the divisor with nullif")),
        _ => scale(span, 1.0 / by),
    });

    registry.generic("date_add", &[Any, Any], |it| call("+", it.args, &it.context));
    registry.generic(ADD, &[AnyList, AnyList], |it| lists::concat(it, false));
}

fn add_days(day: i32, days: i64, row: &Row) -> Result<i32> {
    Date::read(day, row).map_or(Ok(day), |local| date(local.days + days))
}

fn at_time(day: i32, time: i64, row: &Row) -> Result<i64> {
    Date::read(day, row).map_or_else(Ok, |local| stamp(LocalTime { time, ..local }.wall()))
}

fn shift_date(day: i32, by: Interval, row: &Row) -> Result<i64> {
    add_interval(at_time(day, 0, row)?, by)
}

fn around(time: i64) -> i64 {
    time.rem_euclid(DAY)
}

pub fn negate(span: Interval) -> Result<Interval> {
    span.checked_neg().ok_or_else(out_of_range)
}

pub fn add_interval(at: i64, by: Interval) -> Result<i64> {
    if is_infinite(at) {
        return Ok(at);
    }
    let local = LocalTime::of(at);
    let local = if by.months == 0 { local } else { local.add_months(by.months.into()) };
    stamp(
        LocalTime { days: local.days + i64::from(by.days), ..local }.wall()
            + i128::from(by.nanoseconds),
    )
}

/// Months and days move the wall clock. Microseconds are time that passes: first if the interval
/// goes backwards, and otherwise only those short of a millisecond.
pub fn add_zoned(mut at: i64, by: Interval, zone: Zone) -> Result<i64> {
    if is_infinite(at) {
        return Ok(at);
    }
    let backwards = by.months < 0 || by.days < 0 || by.nanoseconds < 0;
    let first = if backwards { by.nanoseconds } else { by.nanoseconds % 1000 };
    at = stamp(i128::from(at) + i128::from(first))?;
    if by.months != 0 {
        at = LocalTime::in_zone(at, zone).add_months(by.months.into()).resolve(zone)?;
    }
    stamp(
        i128::from(add_zoned_days(at, by.days.into(), zone)?) + i128::from(by.nanoseconds - first),
    )
}

/// Keeps the time of day, across a change of offset too. A skipped time moves forward.
pub fn add_zoned_days(at: i64, days: i64, zone: Zone) -> Result<i64> {
    let moved = stamp(i128::from(at) + i128::from(days) * i128::from(DAY))?;
    let (before, after) = (calendar::offset(at, zone), calendar::offset(moved, zone));
    let adjusted = stamp(i128::from(moved) + i128::from((before - after) % DAY))?;
    Ok(if calendar::offset(adjusted, zone) == after { adjusted } else { adjusted.max(moved) })
}

fn require_finite(start: i64, end: i64) -> Result<()> {
    if is_infinite(start) || is_infinite(end) {
        return Err(Error::value(
            "an infinite timestamp cannot be subtracted",
            "filter with isfinite",
        ));
    }
    Ok(())
}

fn between(start: i64, end: i64, zone: Zone) -> Result<Interval> {
    require_finite(start, end)?;
    if start > end {
        return negate(between(end, start, zone)?);
    }
    // Before 1970, DuckDB counts the days to the end of the next millisecond.
    let days = whole_days(start, if end % 1000 < 0 { end / 1000 * 1000 + 999 } else { end }, zone);
    Ok(Interval::new(0, days as i32, end - add_zoned_days(start, days, zone)?))
}

fn multiply(span: Interval, by: i64) -> Result<Interval> {
    let small = |part: i32| part.checked_mul(by.try_into().ok()?);
    let product = || {
        Some(Interval::new(
            small(span.months)?,
            small(span.days)?,
            span.nanoseconds.checked_mul(by)?,
        ))
    };
    product().ok_or_else(out_of_range)
}

/// A fraction of a month spills into days, at 30 a month, and a fraction of a day into time.
/// The fused operations round as DuckDB's do.
fn scale(span: Interval, by: f64) -> Result<Interval> {
    let to_millionths = |x: f64| (x * 1e6).round_ties_even() / 1e6;
    let split = |part: f64| ((part * by).trunc(), part.mul_add(by, -(part * by).trunc()));
    let ((months, of_month), (days, of_day)) = (split(span.months.into()), split(span.days.into()));
    let spilled = to_millionths(of_month * 30.0);
    let seconds = to_millionths((of_day + spilled - spilled.trunc()) * 86_400.0);
    let carried = (seconds / 86_400.0).trunc();
    let micros =
        (span.nanoseconds as f64).mul_add(by, (seconds - carried * 86_400.0) * SECOND as f64);
    let small = |x: f64| i32::try_from(nearest(x)?).map_err(|_| out_of_range());
    small(days)?;
    Ok(Interval::new(small(months)?, small(days + carried + spilled.trunc())?, nearest(micros)?))
}

/// Ties go to the even integer.
pub fn nearest(x: f64) -> Result<i64> {
    num_traits::cast(x.round_ties_even()).ok_or_else(out_of_range)
}
