//! Intervals from text.

use arrow::datatypes::IntervalMonthDayNano;

use super::calendar::{MICROS_PER_DAY, MICROS_PER_SECOND};
use super::parse::{Cursor, is_space};
use super::parse_time::read_clock;

/// Each unit's names, and its length in the field that it adds to.
const UNITS: [(&[&str], Field, i64); 13] = [
    (&["day", "days", "d", "dayofmonth"], Field::Days, 1),
    (&["hour", "hours", "hr", "hrs", "h"], Field::Micros, 3600 * MICROS_PER_SECOND),
    (&["minute", "minutes", "min", "mins", "m"], Field::Micros, 60 * MICROS_PER_SECOND),
    (&["second", "seconds", "sec", "secs", "s"], Field::Micros, MICROS_PER_SECOND),
    (&["month", "months", "mon", "mons"], Field::Months, 1),
    (&["year", "years", "yr", "yrs", "y"], Field::Months, 12),
    (&["week", "weeks", "w", "weekofyear"], Field::Days, 7),
    (&["quarter", "quarters"], Field::Months, 3),
    (&["decade", "decades", "dec", "decs"], Field::Months, 120),
    (&["century", "centuries", "cent", "c"], Field::Months, 1200),
    (
        &["millennium", "millennia", "millenniums", "millenium", "mil", "mils"],
        Field::Months,
        12_000,
    ),
    (
        &["millisecond", "milliseconds", "ms", "msec", "msecs", "msecond", "mseconds"],
        Field::Micros,
        1000,
    ),
    (
        &["microsecond", "microseconds", "us", "usec", "usecs", "usecond", "useconds"],
        Field::Micros,
        1,
    ),
];

#[derive(Clone, Copy)]
enum Field {
    Months,
    Days,
    Micros,
}

#[derive(Default)]
struct Sum(IntervalMonthDayNano);

impl Sum {
    fn add(&mut self, field: Field, count: i64) -> Option<()> {
        let sum = &mut self.0;
        match field {
            Field::Months => sum.months = sum.months.checked_add(count.try_into().ok()?)?,
            Field::Days => sum.days = sum.days.checked_add(count.try_into().ok()?)?,
            Field::Micros => sum.nanoseconds = sum.nanoseconds.checked_add(count)?,
        }
        Some(())
    }

    /// What a fraction of a unit leaves over runs on into the next field, for some units.
    fn add_fraction(&mut self, field: Field, length: i64, fraction: f64) -> Option<()> {
        let rounded = |fraction: f64, length: i64| {
            if fraction.abs() > 1e-10 { (fraction * length as f64).round() as i64 } else { 0 }
        };
        let (field, length, next, next_length) = match (field, length) {
            (Field::Micros, 1) => return Some(()),
            (Field::Months, 3) => (Field::Months, 3.0, Field::Days, 30),
            (Field::Months, 1) => (Field::Days, 30.0, Field::Micros, MICROS_PER_DAY),
            (Field::Days, _) => (Field::Days, length as f64, Field::Micros, MICROS_PER_DAY),
            _ => return self.add(field, rounded(fraction, length)),
        };
        self.add(field, (fraction * length) as i64)?;
        self.add(next, rounded((fraction * length).fract(), next_length))
    }
}

pub fn interval(text: &str) -> Option<IntervalMonthDayNano> {
    let mut cursor = Cursor(text.as_bytes());
    let (mut sum, mut first) = (Sum::default(), true);
    cursor.eat(b"@");
    loop {
        cursor.take_while(is_space);
        if cursor.0.is_empty() {
            return (!first).then_some(sum.0);
        }
        if cursor.eat(b"ago") {
            return sum.0.checked_neg().filter(|_| !first && cursor.is_blank());
        }
        let sign = if cursor.eat(b"-") { -1 } else { 1 };
        let mut clock = cursor;
        let count: i64 = std::str::from_utf8(cursor.digits()).ok()?.parse().ok()?;
        if cursor.0.starts_with(b":") {
            sum.add(Field::Micros, sign * read_clock(&mut clock)?)?;
            // DuckDB passes over whatever follows the seconds.
            return Some(sum.0);
        }
        let point = cursor.0;
        let places = if cursor.eat(b".") { cursor.digits().len() } else { 0 };
        let fraction = match places {
            0 => 0.0,
            _ => std::str::from_utf8(&point[..=places]).ok()?.parse().ok()?,
        };
        cursor.take_while(is_space);
        let name = match cursor.take_while(u8::is_ascii_alphabetic) {
            [] if first && cursor.0.is_empty() => b"second",
            name => name,
        };
        let named =
            |names: &[&str]| names.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(name));
        let &(_, field, length) = UNITS.iter().find(|unit| named(unit.0))?;
        sum.add(field, (sign * count).checked_mul(length)?)?;
        sum.add_fraction(field, length, sign as f64 * fraction)?;
        first = false;
    }
}
