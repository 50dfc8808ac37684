//! `date_diff` counts the boundaries between two times, `date_sub` the whole units, and `age`
//! subtracts them field by field.

use chrono_tz::Tz;

use super::arithmetic::add_zoned_days;
use super::make::today;
use super::moment::{Clock, DAY, Moment, month_length, out_of_range, stamp};
use super::part::Part;
use super::trunc::truncate;
use crate::functions::registry::{Call, Registry};
use crate::functions::rows::{Date, Interval, Stamp, StampTz, Text, Time, kernel};
use crate::{Expr, Result, Type, build};

const DIFF: &str = "date_diff datediff";
const SUB: &str = "date_sub datesub";

pub fn register(registry: &mut Registry) {
    for (names, whole) in [(DIFF, false), (SUB, true)] {
        let params = |ty: Type| [Type::Varchar, ty.clone(), ty];
        registry.typed(names, &params(Type::Date), move |call| of_clocks::<Date>(call, whole));
        registry
            .typed(names, &params(Type::Timestamp), move |call| of_clocks::<Stamp>(call, whole));
        registry.typed(names, &params(Type::TimestampTz), move |call| {
            of_clocks::<StampTz>(call, whole)
        });
        registry.typed(names, &params(Type::Time), move |call| {
            call.prepared(0, Type::BigInt, false, move |name| {
                let part = Part::named(name)?;
                let unit = part.micros().ok_or_else(|| part.refused(Type::Time))?;
                Ok(kernel::<(Text, Time, Time), i64>(move |(_, start, end), _| {
                    if whole { (end - start) / unit } else { end / unit - start / unit }
                }))
            })
        });
    }
    ages::<Stamp>(registry);
    ages::<StampTz>(registry);
}

fn of_clocks<C: Clock>(call: Call, whole: bool) -> Result<Expr> {
    call.prepared(0, Type::BigInt, true, move |name| {
        let unit = Part::named(name)?.unit()?;
        Ok(kernel::<(Text, C, C), Option<Result<i64>>>(move |(_, start, end), row| {
            let (start, end, zone) =
                (C::read(start, row).ok()?, C::read(end, row).ok()?, C::zone(row));
            let instant = |at: Moment| match whole || unit == Part::Week {
                true => stamp(at.wall() - i128::from(at.offset)),
                false => truncate(unit, at, zone),
            };
            Some(match whole || C::ZONED {
                true if unit == Part::Week && !whole => Ok((end.days - start.days) / 7),
                true => {
                    instant(start).and_then(|start| whole_units(unit, start, instant(end)?, zone))
                }
                false => boundaries(unit, start, end),
            })
        }))
    })
}

fn boundaries(unit: Part, start: Moment, end: Moment) -> Result<i64> {
    if let Some(micros) = unit.micros() {
        let count = |at: Moment| {
            i128::from(at.days) * i128::from(DAY / micros) + i128::from(at.time / micros)
        };
        return (count(end) - count(start)).try_into().map_err(|_| out_of_range());
    }
    let count = |at: Moment| match (unit, unit.months()) {
        (Part::IsoYear, _) => at.iso_week().0,
        (Part::Month, _) => at.months(),
        (Part::Quarter, _) => at.months().div_euclid(3),
        (_, Some(months)) => at.civil().0 / (months / 12),
        _ => at.days,
    };
    Ok((count(end) - count(start)) / if unit == Part::Week { 7 } else { 1 })
}

fn whole_units(unit: Part, start: i64, end: i64, zone: Tz) -> Result<i64> {
    if start > end {
        return whole_units(unit, end, start, zone).map(|count| -count);
    }
    Ok(match (unit, unit.micros()) {
        (_, Some(micros)) => end.checked_sub(start).ok_or_else(out_of_range)? / micros,
        (Part::Day, _) => whole_days(start, end, zone),
        (Part::Week, _) => whole_days(start, end, zone) / 7,
        _ => whole_months(start, end, zone) / unit.months().unwrap_or(12),
    })
}

/// The most days that `start` can move on without passing `end`, which is not before it.
pub fn whole_days(start: i64, end: i64, zone: Tz) -> i64 {
    let guess = (end.abs_diff(start) / DAY as u64) as i64;
    let fits = |days: &i64| add_zoned_days(start, *days, zone).is_ok_and(|at| at <= end);
    if zone == Tz::UTC { guess } else { (1..=guess + 1).rfind(fits).unwrap_or(0) }
}

pub fn whole_months(start: i64, end: i64, zone: Tz) -> i64 {
    let from = Moment::in_zone(start, zone);
    let fits = |months: &i64| from.add_months(*months).resolve(zone).is_ok_and(|at| at <= end);
    (1..=Moment::in_zone(end, zone).months() - from.months()).rfind(fits).unwrap_or(0)
}

fn ages<C: Clock>(registry: &mut Registry) {
    let bind = |call: Call| {
        call.rows::<(C, C), Option<Interval>>(|(end, start), row| {
            let (start, end) = (C::read(start, row).ok()?, C::read(end, row).ok()?);
            Some(if start <= end { age(start, end) } else { age(end, start).wrapping_neg() })
        })
    };
    registry.typed("age", &[C::types(), C::types()].concat(), move |call| Ok(bind(call)));
    registry.typed("age", &C::types(), move |mut call| {
        call.args.insert(0, build::cast(today(&call.context)?, &call.args[0].ty, false)?);
        Ok(bind(call))
    });
}

/// A borrowed month has the length of the one that `start` is in.
fn age(start: Moment, end: Moment) -> Interval {
    let time = end.time - start.time;
    let days = end.civil().2 - start.civil().2 - i64::from(time < 0);
    let months = end.months() - start.months() - i64::from(days < 0);
    let days = if days < 0 { days + month_length(start.months()) } else { days };
    Interval::new(months as i32, days as i32, time.rem_euclid(DAY))
}
