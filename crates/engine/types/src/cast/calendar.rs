//! Days, civil dates and time zones, over DuckDB's whole range, and the casts among them.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{Date32Type, Time64MicrosecondType, TimestampMicrosecondType};

use crate::rows::primitives;
use crate::{Type, Zone};

pub const MICROS_PER_SECOND: i64 = 1_000_000;
pub const MICROS_PER_DAY: i64 = 86_400 * MICROS_PER_SECOND;
const DAYS_PER_ERA: i64 = 146_097;
/// From 0000-03-01 to 1970-01-01. Counting years from March puts the leap day last.
const EPOCH_DAY: i64 = 719_468;

/// `infinity` is the greatest value of a timestamp or date, and `-infinity` its negation.
pub fn is_infinite(micros: i64) -> bool {
    micros.unsigned_abs() == i64::MAX as u64
}

pub fn is_infinite_date(days: i32) -> bool {
    days.unsigned_abs() == i32::MAX as u32
}

/// The year (0 is 1 BC), month and day.
pub fn civil(days: i64) -> (i64, i64, i64) {
    let days = days + EPOCH_DAY;
    let (era, of_era) = (days.div_euclid(DAYS_PER_ERA), days.rem_euclid(DAYS_PER_ERA));
    let year = (of_era - of_era / 1460 + of_era / 36_524 - of_era / 146_096) / 365;
    let of_year = of_era - (365 * year + year / 4 - year / 100);
    let month = (5 * of_year + 2) / 153;
    let day = of_year - (153 * month + 2) / 5 + 1;
    (era * 400 + year + month / 10, (month + 2) % 12 + 1, day)
}

/// The reverse of [`civil`]. A day past the month's end runs on into the next month.
pub fn days(year: i64, month: i64, day: i64) -> i64 {
    let year = year - i64::from(month <= 2);
    let (era, year) = (year.div_euclid(400), year.rem_euclid(400));
    let of_year = (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
    era * DAYS_PER_ERA + 365 * year + year / 4 - year / 100 + of_year - EPOCH_DAY
}

/// `None` if it is out of range.
pub fn timestamp(days: i32, micros: i64) -> Option<i64> {
    if is_infinite_date(days) {
        return Some(i64::MAX * i64::from(days.signum()));
    }
    shift(i64::from(days).checked_mul(MICROS_PER_DAY)?, micros)
}

pub(super) fn shift(micros: i64, by: i64) -> Option<i64> {
    micros.checked_add(by).filter(|sum| sum.unsigned_abs() < i64::MAX as u64)
}

pub fn date(micros: i64) -> i32 {
    if is_infinite(micros) {
        return i32::MAX * micros.signum() as i32;
    }
    micros.div_euclid(MICROS_PER_DAY) as i32
}

/// How many microseconds the zone is ahead of UTC at this instant.
pub fn offset(instant: i64, zone: Zone) -> i64 {
    i64::from(zone.offset(instant.div_euclid(MICROS_PER_SECOND))) * MICROS_PER_SECOND
}

pub fn to_local(instant: i64, zone: Zone) -> Option<i64> {
    if is_infinite(instant) { Some(instant) } else { shift(instant, offset(instant, zone)) }
}

/// A time that happens twice is the later one. One that is skipped has the offset before the gap.
pub fn from_local(local: i64, zone: Zone) -> Option<i64> {
    if is_infinite(local) {
        return Some(local);
    }
    let later = offset(local.saturating_add(MICROS_PER_DAY), zone);
    if offset(local.saturating_sub(later), zone) == later {
        return shift(local, -later);
    }
    shift(local, -offset(local.saturating_sub(MICROS_PER_DAY), zone))
}

pub(super) fn convert(array: &ArrayRef, from: &Type, to: &Type, zone: Zone) -> Option<ArrayRef> {
    type Micros = TimestampMicrosecondType;
    let local = match from {
        Type::Date => {
            let dates = array.as_primitive::<Date32Type>().values();
            primitives::<Micros>(array, |row| timestamp(dates[row], 0))
        }
        Type::TimestampTz if zone != Zone::UTC => {
            let instants = array.as_primitive::<Micros>().values();
            primitives(array, |row| to_local(instants[row], zone))
        }
        _ => array.as_primitive::<Micros>().clone(),
    };
    let micros = local.values();
    Some(match to {
        Type::Date => Arc::new(local.unary::<_, Date32Type>(date)),
        Type::TimestampTz if zone != Zone::UTC => {
            Arc::new(primitives::<Micros>(&local, |row| from_local(micros[row], zone)))
        }
        Type::Timestamp | Type::TimestampTz => Arc::new(local),
        Type::Time if *from == Type::Timestamp => {
            Arc::new(primitives::<Time64MicrosecondType>(&local, |row| {
                (!is_infinite(micros[row])).then(|| micros[row].rem_euclid(MICROS_PER_DAY))
            }))
        }
        _ => return None,
    })
}
