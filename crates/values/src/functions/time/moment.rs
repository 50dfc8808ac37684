//! What a clock on the wall shows, and the types that can be read as that.

use chrono::{DateTime, Offset, TimeZone};
use chrono_tz::Tz;

use super::super::rows::{Date, Input, Row, Stamp, StampTz};
use crate::{Error, Result};

pub const SECOND: i64 = 1_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

pub fn is_finite(stamp: i64) -> bool {
    stamp.unsigned_abs() != i64::MAX as u64
}

pub fn out_of_range() -> Error {
    Error::value("a date, time or interval is out of range", "check the values that it is made from")
}

/// A finite timestamp.
pub fn stamp(micros: i128) -> Result<i64> {
    i64::try_from(micros).ok().filter(|it| it.unsigned_abs() < i64::MAX as u64).ok_or_else(out_of_range)
}

/// A finite date.
pub fn date(days: i64) -> Result<i32> {
    i32::try_from(days).ok().filter(|it| it.unsigned_abs() < i32::MAX as u32).ok_or_else(out_of_range)
}

pub fn days_from_civil(year: i64, month: i64, day: i64) -> i64 {
    let (year, month) = if month <= 2 { (year - 1, month + 9) } else { (year, month - 3) };
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    year * 365 + leap_days + (153 * month + 2) / 5 + day - 719_469
}

/// The first day of a month, counted from January of the year 0.
pub fn month_start(months: i64) -> i64 {
    days_from_civil(months.div_euclid(12), months.rem_euclid(12) + 1, 1)
}

pub fn month_length(months: i64) -> i64 {
    month_start(months + 1) - month_start(months)
}

/// `None` if there is no such day.
pub fn checked_days(year: i64, month: i64, day: i64) -> Option<i64> {
    let known = i32::try_from(year).is_ok() && (1..=12).contains(&month);
    (known && (1..=month_length(year * 12 + month - 1)).contains(&day)).then(|| days_from_civil(year, month, day))
}

/// How far the zone's clocks are ahead of UTC, in microseconds.
pub fn offset(zone: Tz, instant: i64) -> i64 {
    if zone == Tz::UTC {
        return 0;
    }
    // The zone's table ends with 2099. Its last rules go on, so a year of the same shape stands in.
    let mut moment = Moment::of(instant);
    let year = moment.civil().0;
    if year > 2099 {
        let start = |year| days_from_civil(year, 1, 1);
        let shape = |year| (start(year) % 7, start(year + 1) - start(year));
        let alike = (2072..2100).rfind(|it| shape(*it) == shape(year)).unwrap_or(2099);
        moment.days += start(alike) - start(year);
    }
    let utc = DateTime::from_timestamp(moment.days.max(-200_000) * 86_400 + moment.time / SECOND, 0);
    utc.map_or(0, |utc| i64::from(zone.offset_from_utc_datetime(&utc.naive_utc()).fix().local_minus_utc()) * SECOND)
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Moment {
    /// Since 1970.
    pub days: i64,
    /// Microseconds since midnight.
    pub time: i64,
    /// Ahead of UTC, in microseconds.
    pub offset: i64,
}

impl Moment {
    pub fn of(stamp: i64) -> Moment {
        Moment { days: stamp.div_euclid(DAY), time: stamp.rem_euclid(DAY), offset: 0 }
    }

    pub fn midnight(days: i64) -> Moment {
        Moment { days, time: 0, offset: 0 }
    }

    pub fn in_zone(instant: i64, zone: Tz) -> Moment {
        let (utc, offset) = (Moment::of(instant), offset(zone, instant));
        if offset == 0 {
            return utc;
        }
        let shifted = Moment::of(utc.time + offset);
        Moment { days: utc.days + shifted.days, time: shifted.time, offset }
    }

    /// Microseconds since 1970 on the wall clock.
    pub fn wall(self) -> i128 {
        i128::from(self.days) * i128::from(DAY) + i128::from(self.time)
    }

    /// The instant when the zone's clocks show this. Of two, it is the later. A time that the
    /// clocks skipped is read with the offset from before the change.
    pub fn resolve(self, zone: Tz) -> Result<i64> {
        let wall = stamp(self.wall())?;
        let later = offset(zone, wall.saturating_add(DAY));
        let holds = offset(zone, wall.saturating_sub(later)) == later;
        stamp(self.wall() - i128::from(if holds { later } else { offset(zone, wall.saturating_sub(DAY)) }))
    }

    /// The year, month and day.
    pub fn civil(self) -> (i64, i64, i64) {
        let days = self.days + 719_468;
        let (era, day) = (days.div_euclid(146_097), days.rem_euclid(146_097) as u32);
        let year = (day - day / 1460 + day / 36_524 - day / 146_096) / 365;
        let day = day - (365 * year + year / 4 - year / 100);
        let month = (5 * day + 2) / 153;
        let day = day - (153 * month + 2) / 5 + 1;
        (era * 400 + i64::from(year) + i64::from(month >= 10), ((month + 2) % 12 + 1).into(), day.into())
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
        self.days - days_from_civil(self.civil().0, 1, 1) + 1
    }

    /// The ISO year and week, which are those of the week's Thursday.
    pub fn iso_week(self) -> (i64, i64) {
        let thursday = Moment::midnight(self.days - self.weekday() + 3);
        (thursday.civil().0, (thursday.day_of_year() + 6) / 7)
    }

    /// A day that the month lacks becomes its last.
    pub fn add_months(self, months: i64) -> Moment {
        let (year, month, day) = self.civil();
        let months = year * 12 + month - 1 + months;
        Moment { days: month_start(months) + day.min(month_length(months)) - 1, ..self }
    }
}

/// DATE, TIMESTAMP or TIMESTAMPTZ.
pub trait Clock: Input {
    const ZONED: bool = false;

    /// An infinity is an `Err`, with the timestamp that stands for it.
    fn read(item: Self::Item<'_>, row: &Row) -> Result<Moment, i64>;

    fn zone(row: &Row) -> Tz {
        if Self::ZONED { row.context.zone } else { Tz::UTC }
    }
}

impl Clock for Date {
    fn read(days: i32, _: &Row) -> Result<Moment, i64> {
        let finite = days.unsigned_abs() != i32::MAX as u32;
        if finite { Ok(Moment::midnight(days.into())) } else { Err(i64::MAX * i64::from(days.signum())) }
    }
}

impl Clock for Stamp {
    fn read(stamp: i64, _: &Row) -> Result<Moment, i64> {
        if is_finite(stamp) { Ok(Moment::of(stamp)) } else { Err(stamp) }
    }
}

impl Clock for StampTz {
    const ZONED: bool = true;

    fn read(instant: i64, row: &Row) -> Result<Moment, i64> {
        if is_finite(instant) { Ok(Moment::in_zone(instant, row.context.zone)) } else { Err(instant) }
    }
}

pub fn zone_named(name: &str) -> Result<Tz> {
    let found = chrono_tz::TZ_VARIANTS.into_iter().find(|zone| zone.name().eq_ignore_ascii_case(name));
    found.ok_or_else(|| Error::invalid(format!("the time zone {name:?} is unknown"), "give a name like Europe/Paris"))
}
