//! `date_diff` counts the boundaries between two times, `date_sub` the whole units, and `age`
//! subtracts them field by field.

use super::arithmetic::add_zoned_days;
use super::local_time::{DAY, HOUR, LocalTime, Temporal, month_length, out_of_range};
use super::make::today;
use super::part::Part;
use super::trunc::truncate;
use crate::functions::registry::{Call, Registry};
use crate::functions::rows::{Date, Interval, Text, Time, Timestamp, TimestampTz, kernel};
use crate::{Error, Expr, Result, Type, Zone, build};

const DIFF: &str = "date_diff datediff";
const SUB: &str = "date_sub datesub";

pub fn register(registry: &mut Registry) {
    for (names, whole) in [(DIFF, false), (SUB, true)] {
        let params = |ty: Type| [Type::Varchar, ty.clone(), ty];
        registry.typed(names, &params(Type::Date), move |call| of_temporals::<Date>(call, whole));
        registry.typed(names, &params(Type::Timestamp), move |call| {
            of_temporals::<Timestamp>(call, whole)
        });
        registry.typed(names, &params(Type::TimestampTz), move |call| {
            of_temporals::<TimestampTz>(call, whole)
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
    ages::<Timestamp>(registry);
    ages::<TimestampTz>(registry);
}

fn of_temporals<C: Temporal>(call: Call, whole: bool) -> Result<Expr> {
    call.prepared(0, Type::BigInt, true, move |name| {
        let part = Part::named(name)?;
        if C::ZONED && matches!(part, Part::IsoYear | Part::YearWeek) {
            return Err(part.refused("a span of TIMESTAMPTZ"));
        }
        let unit = part.unit()?;
        Ok(kernel::<(Text, C, C), Option<Result<i64>>>(move |(_, start, end), row| {
            let (start, end) = (C::read(start, row).ok()?, C::read(end, row).ok()?);
            Some(match C::ZONED {
                true => zoned(unit, whole, start, end, row.context.zone),
                false if whole => plain(unit, start, end),
                false => boundaries(unit, start, end),
            })
        }))
    })
}

fn plain(unit: Part, start: LocalTime, end: LocalTime) -> Result<i64> {
    let (start, end) = (start.instant()?, end.instant()?);
    Ok(whole_units(unit, start.min(end), start.max(end), Zone::UTC)?
        * if start > end { -1 } else { 1 })
}

fn zoned(unit: Part, whole: bool, start: LocalTime, end: LocalTime, zone: Zone) -> Result<i64> {
    let cut = if unit == Part::Week { Part::Day } else { unit };
    let instant = |at: LocalTime| if whole { at.instant() } else { truncate(cut, at, Some(zone)) };
    let (start, end) = (instant(start)?, instant(end)?);
    // From hours up, DuckDB's calendar works in milliseconds.
    let grain = if unit.micros().is_some_and(|micros| micros < HOUR) { 1 } else { 1000 };
    whole_units(unit, start.saturating_sub(start.rem_euclid(grain)), end / grain * grain, zone)
}

fn boundaries(unit: Part, start: LocalTime, end: LocalTime) -> Result<i64> {
    if let Some(micros) = unit.micros() {
        let count = |at: LocalTime| {
            i128::from(at.days) * i128::from(DAY / micros) + i128::from(at.time / micros)
        };
        return (count(end) - count(start)).try_into().map_err(|_| out_of_range());
    }
    let count = |at: LocalTime| match (unit, unit.months()) {
        (Part::IsoYear, _) => at.iso_week().0,
        (Part::Month, _) => at.months(),
        (Part::Quarter, _) => at.months() / 3,
        (_, Some(months)) => at.civil().0 / (months / 12),
        _ => at.days,
    };
    Ok((count(end) - count(start)) / if unit == Part::Week { 7 } else { 1 })
}

fn whole_units(unit: Part, start: i64, end: i64, zone: Zone) -> Result<i64> {
    Ok(match (unit, unit.micros()) {
        (_, Some(micros)) => end.checked_sub(start).ok_or_else(out_of_range)? / micros,
        (Part::Day, _) => whole_days(start, end, zone),
        (Part::Week, _) => whole_days(start, end, zone) / 7,
        _ => whole_months(start, end, zone) / unit.months().unwrap_or(12),
    })
}

/// How many steps `start` can take towards `end` without passing it. `guess` is off by one at most.
fn steps(start: i64, end: i64, guess: i64, moved: impl Fn(i64) -> Result<i64>) -> i64 {
    let direction = if end < start { -1 } else { 1 };
    let fits = |count: &i64| moved(*count).is_ok_and(|at| at.cmp(&end) as i64 != direction);
    (1..=guess.abs() + 1).map(|count| count * direction).rfind(fits).unwrap_or(0)
}

pub fn whole_days(start: i64, end: i64, zone: Zone) -> i64 {
    steps(start, end, (end.abs_diff(start) / DAY as u64) as i64, |days| {
        add_zoned_days(start, days, zone)
    })
}

fn whole_months(start: i64, end: i64, zone: Zone) -> i64 {
    let from = LocalTime::in_zone(start, zone);
    let guess = LocalTime::in_zone(end, zone).months() - from.months();
    steps(start, end, guess, |months| from.add_months(months).resolve(zone))
}

fn ages<C: Temporal>(registry: &mut Registry) {
    let bind = |call: Call| {
        let each = kernel::<(C, C), Result<Option<Interval>>>(|(end, start), row| {
            match (C::read(start, row), C::read(end, row)) {
                (Ok(start), Ok(end)) if start <= end => Ok(Some(age(start, end))),
                (Ok(start), Ok(end)) => Ok(Some(age(end, start).wrapping_neg())),
                _ if C::ZONED => Err(Error::unsupported("the age of an infinite TIMESTAMPTZ")),
                _ => Ok(None),
            }
        });
        call.strict(Type::Interval, C::ZONED, each)
    };
    registry.typed("age", &[C::types(), C::types()].concat(), move |call| Ok(bind(call)));
    registry.typed("age", &C::types(), move |mut call| {
        call.args.insert(0, build::cast(today(&call.context)?, &call.args[0].ty, false)?);
        Ok(bind(call))
    });
}

/// A borrowed month has the length of the one that `start` is in.
fn age(start: LocalTime, end: LocalTime) -> Interval {
    let time = end.time - start.time;
    let days = end.civil().2 - start.civil().2 - i64::from(time < 0);
    let months = end.months() - start.months() - i64::from(days < 0);
    let days = if days < 0 { days + month_length(start.months()) } else { days };
    Interval::new(months as i32, days as i32, time.rem_euclid(DAY))
}
