//! `time_bucket`. Buckets lie in UTC, unless the call names a zone.

use super::arithmetic::{add_interval, add_zoned, add_zoned_days, negate};
use super::difference::whole_days;
use super::local_time::{DAY, LocalTime, month_start, out_of_range, stamp};
use crate::cast::calendar::is_infinite;
use crate::functions::registry::{Call, Registry};
use crate::functions::rows::{Interval, Timestamp, kernel};
use crate::{Error, Expr, Result, Type, Zone, build};

/// Monday, 3 January 2000.
const ORIGIN: i64 = 10_959 * DAY;

pub fn register(registry: &mut Registry) {
    for ty in [Type::Date, Type::Timestamp, Type::TimestampTz] {
        let mut add = |last: &[Type]| {
            registry.typed("time_bucket", &[&[Type::Interval, ty.clone()], last].concat(), bind)
        };
        add(&[]);
        add(&[Type::Interval]);
        add(std::slice::from_ref(&ty));
    }
    registry.typed("time_bucket", &[Type::Interval, Type::TimestampTz, Type::Varchar], |call| {
        call.prepared(2, Type::TimestampTz, true, |name| {
            let zone = Zone::named(name)?;
            let origin = LocalTime::of(ORIGIN).resolve(zone)?;
            Ok(kernel::<(Interval, Timestamp), Result<Timestamp>>(move |(width, at), _| {
                bucket(width, at, origin, Some(zone))
            }))
        })
    });
}

fn bind(mut call: Call) -> Result<Expr> {
    let ty = call.args[1].ty.clone();
    for at in 1..call.args.len() {
        if call.args[at].ty == Type::Date {
            call = call.cast(at, &Type::Timestamp)?;
        }
    }
    let zone = (ty == Type::TimestampTz).then_some(Zone::UTC);
    let add =
        move |at, by| zone.map_or_else(|| add_interval(at, by), |zone| add_zoned(at, by, zone));
    let kernel = match call.args.get(2).map(|arg| &arg.ty) {
        None => kernel::<(Interval, Timestamp), Result<Timestamp>>(move |(width, at), _| {
            bucket(width, at, ORIGIN, zone)
        }),
        Some(Type::Interval) => kernel::<(Interval, Timestamp, Interval), Result<Timestamp>>(
            move |(width, at, shift), _| {
                add(bucket(width, add(at, negate(shift)?)?, ORIGIN, zone)?, shift)
            },
        ),
        Some(_) => kernel::<(Interval, Timestamp, Timestamp), Option<Result<Timestamp>>>(
            move |(width, at, origin), _| {
                (!is_infinite(origin)).then(|| bucket(width, at, origin, zone))
            },
        ),
    };
    let stamps = call.args[1].ty.clone();
    build::cast(call.strict(stamps, true, kernel), &ty, false)
}

/// Only a width without a zone can have both days and a time.
fn bucket(width: Interval, at: i64, origin: i64, zone: Option<Zone>) -> Result<i64> {
    let micros =
        i64::from(width.days).checked_mul(DAY).and_then(|it| it.checked_add(width.nanoseconds));
    let micros = micros.ok_or_else(out_of_range)?;
    let in_months = width.months > 0 && width.days == 0 && width.nanoseconds == 0;
    let mixed = zone.is_some() && width.days != 0 && width.nanoseconds != 0;
    if !in_months && (width.months != 0 || micros <= 0 || mixed) {
        return Err(Error::invalid(
            "the width of a bucket is wrong",
            "give a positive number of one unit",
        ));
    }
    if is_infinite(at) {
        return Ok(at);
    }
    let zone = zone.unwrap_or(Zone::UTC);
    if in_months {
        let months = LocalTime::in_zone(at, zone).months();
        let past =
            (months - LocalTime::in_zone(origin, zone).months()).rem_euclid(width.months.into());
        return LocalTime::midnight(month_start(months - past)).resolve(zone);
    }
    if zone == Zone::UTC || width.days == 0 {
        let past = (at.rem_euclid(micros) - origin.rem_euclid(micros)).rem_euclid(micros);
        return stamp(i128::from(at) - i128::from(past));
    }
    let (days, width) = (whole_days(origin, at, zone), i64::from(width.days));
    let start = add_zoned_days(origin, days / width * width, zone)?;
    if start > at { add_zoned_days(start, -width, zone) } else { Ok(start) }
}
