//! `date_trunc`.

use super::local_time::{LocalTime, Temporal, month_start, stamp};
use super::part::Part;
use crate::cast::calendar;
use crate::functions::registry::{Call, Registry};
use crate::functions::rows::{Date, Interval, Text, Timestamp, TimestampTz, kernel};
use crate::{Expr, Result, Type, Zone};

const NAMES: &str = "date_trunc datetrunc";

pub fn register(registry: &mut Registry) {
    registry.typed(NAMES, &[Type::Varchar, Type::Date], of_temporal::<Date>);
    registry.typed(NAMES, &[Type::Varchar, Type::Timestamp], of_temporal::<Timestamp>);
    registry.typed(NAMES, &[Type::Varchar, Type::TimestampTz], of_temporal::<TimestampTz>);
    registry.typed(NAMES, &[Type::Varchar, Type::Interval], |call| {
        call.prepared(0, Type::Interval, false, |name| {
            let unit = Part::named(name)?.unit()?;
            Ok(kernel::<(Text, Interval), Interval>(move |(_, span), _| of_interval(unit, span)))
        })
    });
}

fn of_temporal<C: Temporal>(call: Call) -> Result<Expr> {
    let ty = if C::ZONED { Type::TimestampTz } else { Type::Timestamp };
    call.prepared(0, ty, true, |name| {
        let unit = Part::named(name)?.unit()?;
        Ok(kernel::<(Text, C), Result<Timestamp>>(move |(_, at), row| {
            C::read(at, row)
                .map_or_else(Ok, |at| truncate(unit, at, C::ZONED.then_some(row.context.zone)))
        }))
    })
}

pub fn truncate(unit: Part, at: LocalTime, zone: Option<Zone>) -> Result<i64> {
    let years_in_zone = zone.is_some() && unit.months() > Some(12);
    let zone = zone.unwrap_or(Zone::UTC);
    let monday = |at: LocalTime| at.days - at.weekday();
    let days = match (unit, unit.micros()) {
        (Part::Hour, Some(micros)) => {
            return LocalTime { time: at.time - at.time % micros, ..at }.resolve(zone);
        }
        // The offset stays, in an hour that the clocks show twice.
        (_, Some(micros)) => return stamp(at.wall() - i128::from(at.time % micros + at.offset)),
        (Part::Day, _) => at.days,
        (Part::Week, _) => monday(at),
        (Part::IsoYear, _) => monday(LocalTime::midnight(calendar::days(at.iso_week().0, 1, 4))),
        _ => match unit.months().unwrap_or(1) {
            months @ ..=12 => month_start(at.months().div_euclid(months) * months),
            months => month_start(at.civil().0 * 12 / months * months),
        },
    };
    if years_in_zone {
        at.in_common_era()?;
        LocalTime::midnight(days).in_common_era()?;
    }
    LocalTime::midnight(days).resolve(zone)
}

fn of_interval(unit: Part, span: Interval) -> Interval {
    match (unit, unit.micros()) {
        (_, Some(micros)) => Interval { nanoseconds: span.nanoseconds / micros * micros, ..span },
        (Part::Day, _) => Interval::new(span.months, span.days, 0),
        (Part::Week, _) => Interval::new(span.months, span.days / 7 * 7, 0),
        _ => Interval::new(span.months - span.months % unit.months().unwrap_or(12) as i32, 0, 0),
    }
}
