//! A local date and time, and the types that can be read as one.

use crate::cast::calendar::{self, is_infinite, is_infinite_date};
use crate::functions::rows::{Date, Input, Row, Timestamp, TimestampTz};
use crate::{Error, Result, Zone};

pub const SECOND: i64 = calendar::MICROS_PER_SECOND;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

pub fn out_of_range() -> Error {
    Error::value(
        "a date, time or interval is out of range",
        "check the values that it is made from",
    )
}

/// A finite timestamp.
pub fn stamp(micros: i128) -> Result<i64> {
    i64::try_from(micros)
        .ok()
        .filter(|it| it.unsigned_abs() < i64::MAX as u64)
        .ok_or_else(out_of_range)
}

/// A finite date.
pub fn date(days: i64) -> Result<i32> {
    i32::try_from(days)
        .ok()
        .filter(|it| it.unsigned_abs() < i32::MAX as u32)
        .ok_or_else(out_of_range)
}

/// The first day of a month, counted from January of the year 0.
pub fn month_start(months: i64) -> i64 {
    calendar::days(months.div_euclid(12), months.rem_euclid(12) + 1, 1)
}

pub fn month_length(months: i64) -> i64 {
    month_start(months + 1) - month_start(months)
}

/// `None` if there is no such day.
pub fn checked_days(year: i64, month: i64, day: i64) -> Option<i64> {
    let known = i32::try_from(year).is_ok() && (1..=12).contains(&month);
    (known && (1..=month_length(year * 12 + month - 1)).contains(&day))
        .then(|| calendar::days(year, month, day))
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct LocalTime {
    /// Since 1970.
    pub days: i64,
    /// Microseconds since midnight.
    pub time: i64,
    /// Ahead of UTC, in microseconds.
    pub offset: i64,
}

impl LocalTime {
    pub fn of(stamp: i64) -> LocalTime {
        LocalTime { days: stamp.div_euclid(DAY), time: stamp.rem_euclid(DAY), offset: 0 }
    }

    pub fn midnight(days: i64) -> LocalTime {
        LocalTime { days, time: 0, offset: 0 }
    }

    pub fn in_zone(instant: i64, zone: Zone) -> LocalTime {
        let (utc, offset) = (LocalTime::of(instant), calendar::offset(instant, zone));
        if offset == 0 {
            return utc;
        }
        let shifted = LocalTime::of(utc.time + offset);
        LocalTime { days: utc.days + shifted.days, time: shifted.time, offset }
    }

    /// Microseconds since 1970 on the wall clock.
    pub fn wall(self) -> i128 {
        i128::from(self.days) * i128::from(DAY) + i128::from(self.time)
    }

    pub fn instant(self) -> Result<i64> {
        stamp(self.wall() - i128::from(self.offset))
    }

    /// DuckDB counts the years of an early TIMESTAMPTZ backwards, unlike those of other types.
    pub fn in_common_era(self) -> Result<LocalTime> {
        if self.days < calendar::days(1, 1, 1) {
            Err(Error::unsupported("the year of a TIMESTAMPTZ before the year 1"))
        } else {
            Ok(self)
        }
    }

    /// The instant when the zone's clocks show this. Of two, it is the later. A time that the
    /// clocks skipped is read with the offset from before the change.
    pub fn resolve(self, zone: Zone) -> Result<i64> {
        calendar::from_local(stamp(self.wall())?, zone).ok_or_else(out_of_range)
    }

    /// The year, month and day.
    pub fn civil(self) -> (i64, i64, i64) {
        calendar::civil(self.days)
    }

    /// Since January of the year 0.
    pub fn months(self) -> i64 {
        let (year, month, _) = self.civil();
        year * 12 + month - 1
    }

    /// Monday is 0.
    pub fn weekday(self) -> i64 {
        (self.days + 3).rem_euclid(7)
    }

    /// From 1.
    pub fn day_of_year(self) -> i64 {
        self.days - calendar::days(self.civil().0, 1, 1) + 1
    }

    /// The ISO year and week, which are those of the week's Thursday.
    pub fn iso_week(self) -> (i64, i64) {
        let thursday = LocalTime::midnight(self.days - self.weekday() + 3);
        (thursday.civil().0, (thursday.day_of_year() + 6) / 7)
    }

    /// A day that the month lacks becomes its last.
    pub fn add_months(self, months: i64) -> LocalTime {
        let (year, month, day) = self.civil();
        let months = year * 12 + month - 1 + months;
        LocalTime { days: month_start(months) + day.min(month_length(months)) - 1, ..self }
    }
}

/// DATE, TIMESTAMP or TIMESTAMPTZ.
pub trait Temporal: Input {
    const ZONED: bool = false;

    /// An infinity is an `Err`, with the timestamp that stands for it.
    fn read(item: Self::Item<'_>, row: &Row) -> Result<LocalTime, i64>;
}

impl Temporal for Date {
    fn read(days: i32, _: &Row) -> Result<LocalTime, i64> {
        let finite = !is_infinite_date(days);
        if finite {
            Ok(LocalTime::midnight(days.into()))
        } else {
            Err(i64::MAX * i64::from(days.signum()))
        }
    }
}

impl Temporal for Timestamp {
    fn read(stamp: i64, _: &Row) -> Result<LocalTime, i64> {
        if is_infinite(stamp) { Err(stamp) } else { Ok(LocalTime::of(stamp)) }
    }
}

impl Temporal for TimestampTz {
    const ZONED: bool = true;

    fn read(instant: i64, row: &Row) -> Result<LocalTime, i64> {
        if is_infinite(instant) {
            Err(instant)
        } else {
            Ok(LocalTime::in_zone(instant, row.context.zone))
        }
    }
}
