//! `time_bucket`. Buckets lie in UTC, unless the call names a zone.

use chrono_tz::Tz;

use super::arithmetic::{add_interval, add_zoned_days, negate};
use super::difference::whole_days;
use super::moment::{DAY, Moment, month_start, out_of_range, stamp, zone_named};
use crate::cast::calendar::is_infinite;
use crate::functions::registry::{Call, Registry};
use crate::functions::rows::{Interval, Stamp, kernel};
use crate::{Error, Expr, Result, Type, build};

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
            let zone = zone_named(name)?;
            let origin = Moment::of(ORIGIN).resolve(zone)?;
            Ok(kernel::<(Interval, Stamp), Result<Stamp>>(move |(width, at), _| {
                bucket(width, at, origin, zone)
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
    let kernel = match call.args.get(2).map(|arg| &arg.ty) {
        None => kernel::<(Interval, Stamp), Result<Stamp>>(|(width, at), _| {
            bucket(width, at, ORIGIN, Tz::UTC)
        }),
        Some(Type::Interval) => {
            kernel::<(Interval, Stamp, Interval), Result<Stamp>>(|(width, at, shift), _| {
                let start =
                    bucket(width, add_interval(at, negate(shift)?, Tz::UTC)?, ORIGIN, Tz::UTC)?;
                add_interval(start, shift, Tz::UTC)
            })
        }
        Some(_) => {
            kernel::<(Interval, Stamp, Stamp), Option<Result<Stamp>>>(|(width, at, origin), _| {
                (!is_infinite(origin)).then(|| bucket(width, at, origin, Tz::UTC))
            })
        }
    };
    let stamps = call.args[1].ty.clone();
    build::cast(call.strict(stamps, true, kernel), &ty, false)
}

fn bucket(width: Interval, at: i64, origin: i64, zone: Tz) -> Result<i64> {
    let micros =
        i64::from(width.days).checked_mul(DAY).and_then(|it| it.checked_add(width.nanoseconds));
    let micros = micros.ok_or_else(out_of_range)?;
    let in_months = width.months > 0 && width.days == 0 && width.nanoseconds == 0;

    if !in_months && (width.months != 0 || micros <= 0) {
        return Err(Error::value(
            "the width of a bucket is wrong",
            "give a positive number of one unit",
        ));
    }
    if is_infinite(at) {
        return Ok(at);
    }
    if in_months {
        let months = Moment::in_zone(at, zone).months();
        let past =
            (months - Moment::in_zone(origin, zone).months()).rem_euclid(width.months.into());
        return Moment::midnight(month_start(months - past)).resolve(zone);
    }
    if zone == Tz::UTC || width.days == 0 {
        return stamp(
            i128::from(at)
                - i128::from(
                    (at.rem_euclid(micros) - origin.rem_euclid(micros)).rem_euclid(micros),
                ),
        );
    }
    let before = add_zoned_days(origin, (at / DAY - origin / DAY - 3).min(0), zone)?;
    let days = whole_days(before, at, zone) + (at / DAY - origin / DAY - 3).min(0);
    add_zoned_days(origin, days - days.rem_euclid(width.days.into()), zone)
}
