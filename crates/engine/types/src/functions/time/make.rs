//! Makes dates, times and intervals: from numbers, from the clock, and in another zone.

use std::sync::Arc;

use arrow::array::TimestampMicrosecondArray;

use super::arithmetic::nearest;
use super::local_time::{DAY, HOUR, LocalTime, MINUTE, SECOND, Temporal};
use super::local_time::{checked_days, date, out_of_range, stamp};
use crate::cast::calendar::is_infinite;
use crate::functions::call;
use crate::functions::registry::{Call, Registry};
use crate::functions::rows::{Date, Interval, Text, Time, Timestamp, TimestampTz, kernel};
use crate::{Context, Expr, Result, Type, Value, Zone, build};

pub fn register(registry: &mut Registry) {
    registry.typed(
        "now current_timestamp get_current_timestamp transaction_timestamp",
        &[],
        |call| Ok(now(&call.context)),
    );
    registry.typed("current_date today", &[], |call| today(&call.context));
    registry.typed("current_localtimestamp localtimestamp", &[], |call| {
        build::cast(now(&call.context), &Type::Timestamp, false)
    });

    registry.typed("current_localtime", &[], |call| {
        build::cast(build::cast(now(&call.context), &Type::Timestamp, false)?, &Type::Time, false)
    });

    registry.add::<i32, Date>("make_date", |days, _| days);
    registry.add::<(i64, i64, i64), Result<Date>>("make_date", |(year, month, day), _| {
        make_date(year, month, day)
    });
    registry.add::<(i64, i64, f64), Result<Time>>("make_time", |(hour, minute, second), _| {
        make_time(hour, minute, second)
    });
    registry.add::<(i64, i64, i64, i64, i64, f64), Result<Timestamp>>("make_timestamp", |it, _| {
        let (year, month, day, hour, minute, second) = it;
        let midnight = LocalTime::midnight(make_date(year, month, day)?.into());
        stamp(LocalTime { time: make_time(hour, minute, second)?, ..midnight }.wall())
    });
    registry.add::<i64, Result<Timestamp>>("make_timestamp", |micros, _| finite(micros));
    registry.add::<i64, Result<TimestampTz>>("make_timestamptz", |micros, _| finite(micros));
    for name in ["epoch_ms", "make_timestamp_ms"] {
        registry.add::<i64, Result<Timestamp>>(name, |millis, _| stamp(i128::from(millis) * 1000));
    }
    registry.add::<f64, Result<TimestampTz>>("to_timestamp", |seconds, _| nearest(seconds * 1e6));

    registry.typed("ago", &[Type::Interval], |mut it| {
        it.args.insert(0, now(&it.context));
        call("-", it.args, &it.context)
    });
    intervals(registry);
    registry.typed("timezone", &[Type::Varchar, Type::Date], from_zone::<Date>);
    registry.typed("timezone", &[Type::Varchar, Type::Timestamp], from_zone::<Timestamp>);
    registry.typed("timezone", &[Type::Varchar, Type::TimestampTz], |call| {
        call.prepared(0, Type::Timestamp, true, |name| {
            let zone = Zone::named(name)?;
            Ok(kernel::<(Text, Timestamp), Result<Timestamp>>(move |(_, at), _| {
                if is_infinite(at) { Ok(at) } else { stamp(LocalTime::in_zone(at, zone).wall()) }
            }))
        })
    });
}

fn now(context: &Context) -> Expr {
    Value {
        ty: Type::TimestampTz,
        array: Arc::new(TimestampMicrosecondArray::from(vec![context.now])),
    }
    .into()
}

pub fn today(context: &Context) -> Result<Expr> {
    build::cast(now(context), &Type::Date, false)
}

fn from_zone<C: Temporal>(call: Call) -> Result<Expr> {
    call.prepared(0, Type::TimestampTz, true, |name| {
        let zone = Zone::named(name)?;
        Ok(kernel::<(Text, C), Result<Timestamp>>(move |(_, at), row| {
            C::read(at, row).map_or_else(Ok, |at| at.resolve(zone))
        }))
    })
}

fn finite(micros: i64) -> Result<i64> {
    if is_infinite(micros) { Err(out_of_range()) } else { Ok(micros) }
}

fn make_date(year: i64, month: i64, day: i64) -> Result<i32> {
    date(checked_days(year, month, day).ok_or_else(out_of_range)?)
}

fn make_time(hour: i64, minute: i64, second: f64) -> Result<i64> {
    if !(0..=24).contains(&hour) || !(0..60).contains(&minute) || !(0.0..=60.0).contains(&second) {
        return Err(out_of_range());
    }
    let time = hour * HOUR
        + minute * MINUTE
        + second as i64 * SECOND
        + (second.fract() * 1e6).round() as i64;
    if time > DAY { Err(out_of_range()) } else { Ok(time) }
}

fn intervals(registry: &mut Registry) {
    let long = [
        ("to_millennia", 12_000, 0),
        ("to_centuries", 1200, 0),
        ("to_decades", 120, 0),
        ("to_years", 12, 0),
        ("to_quarters", 3, 0),
        ("to_months", 1, 0),
        ("to_weeks", 0, 7),
        ("to_days", 0, 1),
    ];
    for (name, months, days) in long {
        for ty in [Type::Integer, Type::BigInt] {
            registry.typed(name, &[ty], move |call| {
                Ok(call.cast(0, &Type::Integer)?.rows::<i32, Result<Interval>>(move |count, _| {
                    let times = |unit| count.checked_mul(unit).ok_or_else(out_of_range);
                    Ok(Interval::new(times(months)?, times(days)?, 0))
                }))
            });
        }
    }
    for (name, unit) in [("to_hours", HOUR), ("to_minutes", MINUTE), ("to_microseconds", 1)] {
        registry.typed(name, &[Type::BigInt], move |call| {
            Ok(call.rows::<i64, Result<Interval>>(move |count, _| {
                Ok(Interval::new(0, 0, count.checked_mul(unit).ok_or_else(out_of_range)?))
            }))
        });
    }
    registry.add::<f64, Result<Interval>>("to_seconds", |count, _| {
        Ok(Interval::new(0, 0, nearest(count * 1e6)?))
    });
    registry.add::<f64, Result<Interval>>("to_milliseconds", |count, _| {
        Ok(Interval::new(0, 0, nearest(count * 1e3)?))
    });
}
