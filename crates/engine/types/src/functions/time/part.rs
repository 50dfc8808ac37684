//! The parts of dates, times and intervals.

use super::local_time::{
    DAY, HOUR, LocalTime, MINUTE, SECOND, Temporal, date, month_length, month_start, out_of_range,
    stamp,
};
use super::pattern::{MONTHS, WEEKDAYS};
use crate::functions::registry::{Call, Registry};
use crate::functions::rows::{Date, Interval, Text, Time, Timestamp, TimestampTz};
use crate::{Error, Expr, Result, Type, Value};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Part {
    Millennium,
    Century,
    Decade,
    Year,
    Quarter,
    Month,
    Week,
    Day,
    Hour,
    Minute,
    Second,
    Millisecond,
    Microsecond,
    Weekday,
    IsoWeekday,
    DayOfYear,
    IsoYear,
    YearWeek,
    Era,
    Offset,
    OffsetHour,
    OffsetMinute,
    Epoch,
    Julian,
}

use Part::*;

/// Each part, its functions, and its other spellings in a text.
const PARTS: [(Part, &str, &str); 24] = [
    (Millennium, "millennium", "mil mils millenniums millennia millenium milleniums"),
    (Century, "century", "cent centuries c"),
    (Decade, "decade", "dec decs decades"),
    (Year, "year", "y yr yrs years"),
    (Quarter, "quarter", "quarters"),
    (Month, "month", "mon mons months"),
    (Week, "week weekofyear", "w weeks"),
    (Day, "day dayofmonth", "d days"),
    (Hour, "hour", "h hr hrs hours"),
    (Minute, "minute", "m min mins minutes"),
    (Second, "second", "s sec secs seconds"),
    (Millisecond, "millisecond", "ms msec msecs msecond mseconds milliseconds"),
    (Microsecond, "microsecond", "us usec usecs usecond useconds microseconds"),
    (Weekday, "dayofweek weekday", "dow"),
    (IsoWeekday, "isodow", ""),
    (DayOfYear, "dayofyear", "doy"),
    (IsoYear, "isoyear", ""),
    (YearWeek, "yearweek", ""),
    (Era, "era", ""),
    (Offset, "timezone", ""),
    (OffsetHour, "timezone_hour", ""),
    (OffsetMinute, "timezone_minute", ""),
    (Epoch, "epoch", ""),
    (Julian, "julian", "jd"),
];

impl Part {
    pub fn named(name: &str) -> Result<Part> {
        let has = |names: &str| names.split_whitespace().any(|it| it.eq_ignore_ascii_case(name));
        let found = PARTS.iter().find(|(_, functions, others)| has(functions) || has(others));
        let unknown = || {
            Error::invalid(
                format!("{name:?} is no part of a date"),
                "name one such as 'year' or 'hour'",
            )
        };
        found.map(|(part, ..)| *part).ok_or_else(unknown)
    }

    /// How many months it spans, if it is a run of months.
    pub fn months(self) -> Option<i64> {
        match self {
            Month => Some(1),
            Quarter => Some(3),
            Year => Some(12),
            Decade => Some(120),
            Century => Some(1200),
            Millennium => Some(12_000),
            _ => None,
        }
    }

    /// How many microseconds it spans, if it is less than a day.
    pub fn micros(self) -> Option<i64> {
        match self {
            Hour => Some(HOUR),
            Minute => Some(MINUTE),
            Second | Epoch => Some(SECOND),
            Millisecond => Some(1000),
            Microsecond => Some(1),
            _ => None,
        }
    }

    /// The unit that it counts in, where it stands for one.
    pub fn unit(self) -> Result<Part> {
        match self {
            Weekday | IsoWeekday | DayOfYear | Julian => Ok(Day),
            YearWeek => Ok(Week),
            Era | Offset | OffsetHour | OffsetMinute => Err(self.refused("a span of time")),
            unit => Ok(unit),
        }
    }

    pub fn refused(self, of: impl std::fmt::Display) -> Error {
        Error::unsupported(format!("the part {} of {of}", format!("{self:?}").to_lowercase()))
    }

    fn of_local_time(self, at: LocalTime) -> i64 {
        // There is no century 0.
        let ordinal = |years: i64| match at.civil().0 {
            year @ 1.. => (year - 1) / years + 1,
            year => year / years - 1,
        };
        match self {
            Millennium => ordinal(1000),
            Century => ordinal(100),
            Decade => at.civil().0 / 10,
            Year => at.civil().0,
            Quarter => (at.civil().1 + 2) / 3,
            Month => at.civil().1,
            Week => at.iso_week().1,
            Day => at.civil().2,
            Weekday => (at.weekday() + 1) % 7,
            IsoWeekday => at.weekday() + 1,
            DayOfYear => at.day_of_year(),
            IsoYear => at.iso_week().0,
            YearWeek => match at.iso_week() {
                (year @ 1.., week) => year * 100 + week,
                (year, week) => year * 100 - week,
            },
            Era => (at.civil().0 > 0).into(),
            Offset => at.offset / SECOND,
            OffsetHour => at.offset / HOUR,
            OffsetMinute => at.offset % HOUR / MINUTE,
            _ => self.of_time(at.time),
        }
    }

    fn of_time(self, time: i64) -> i64 {
        match self {
            Hour => time / HOUR,
            Minute => time % HOUR / MINUTE,
            _ => self.micros().map_or(0, |unit| time % MINUTE / unit),
        }
    }

    fn of_interval(self, span: Interval) -> i64 {
        let months = i64::from(span.months);
        match self {
            Month => months % 12,
            Quarter => months % 12 / 3 + 1,
            Day => span.days.into(),
            _ => self.months().map_or_else(|| self.of_time(span.nanoseconds), |unit| months / unit),
        }
    }
}

pub fn register(registry: &mut Registry) {
    for ty in [Type::Date, Type::Timestamp, Type::TimestampTz, Type::Interval, Type::Time] {
        for (part, names, _) in PARTS {
            registry.typed(names, std::slice::from_ref(&ty), move |call| extract(part, call));
        }
        registry.typed("date_part datepart", &[Type::Varchar, ty], date_part);
    }
    of_temporals::<Date>(registry);
    of_temporals::<Timestamp>(registry);
    of_temporals::<TimestampTz>(registry);
    registry.add::<Time, i64>("epoch_ms", |time, _| time / 1000);
    registry.add::<Time, i64>("epoch_us", |time, _| time);
    registry.add::<Interval, Result<i64>>("epoch_ms", |span, _| in_units(span, 1000));
    registry.add::<Interval, Result<i64>>("epoch_us", |span, _| in_units(span, 1));
}

fn in_units(span: Interval, unit: i64) -> Result<i64> {
    let days = i64::from(span.months) * 30 + i64::from(span.days);
    days.checked_mul(DAY / unit)
        .and_then(|it| it.checked_add(span.nanoseconds / unit))
        .ok_or_else(out_of_range)
}

fn since_epoch(at: LocalTime) -> i128 {
    at.wall() - i128::from(at.offset)
}

fn of_temporals<C: Temporal>(registry: &mut Registry) {
    registry.add::<C, bool>("isfinite", |at, row| C::read(at, row).is_ok());
    registry.add::<C, bool>("isinf", |at, row| C::read(at, row).is_err());
    registry.add::<C, Option<Text>>("dayname", |at, row| {
        Some(WEEKDAYS[C::read(at, row).ok()?.weekday() as usize])
    });
    registry.add::<C, Option<Text>>("monthname", |at, row| {
        Some(MONTHS[C::read(at, row).ok()?.civil().1 as usize - 1])
    });
    registry.add::<C, Option<Result<Date>>>("last_day", |at, row| {
        Some(date(month_start(C::read(at, row).ok()?.months() + 1) - 1))
    });
    registry.add::<C, Option<i64>>("days_in_month", |at, row| {
        Some(month_length(C::read(at, row).ok()?.months()))
    });
    registry.add::<C, Option<Result<i64>>>("epoch_ms", |at, row| {
        let micros = since_epoch(C::read(at, row).ok()?);
        Some(stamp((micros + 500 * micros.signum()) / 1000))
    });
    registry.add::<C, Option<Result<i64>>>("epoch_us", |at, row| {
        Some(C::read(at, row).ok()?.instant())
    });
    registry.add::<C, Option<Result<i64>>>("epoch_ns", |at, row| {
        Some(stamp(since_epoch(C::read(at, row).ok()?) * 1000))
    });
}

/// With a constant part it is that part's own function. Otherwise every part is a DOUBLE.
fn date_part(mut call: Call) -> Result<Expr> {
    if !call.args[0].is_constant() {
        let (ty, context) = (call.args[1].ty.clone(), call.context);
        return call.prepared(0, Type::Double, true, move |name| {
            let args = vec![Value::null(ty.clone()).into()];
            let part = extract(Part::named(name)?, Call { name: "date_part", args, context })?;
            let crate::Kind::Call(function) = part.kind else {
                return Err(Error::internal("a part is no call"));
            };
            Ok(std::sync::Arc::new(move |args, rows, context| {
                let values = (function.kernel)(&args[1..], rows, context)?;
                crate::cast::cast(&values, &part.ty, &Type::Double, false, context)
            }))
        });
    }
    let Some(part) = call.constant(0)?.as_text().map(Part::named).transpose()? else {
        return Ok(Value::null(Type::Double).into());
    };
    call.args.remove(0);
    let names = PARTS.iter().find(|(known, ..)| *known == part).map_or("", |(_, names, _)| names);
    extract(part, Call { name: names.split(' ').next().unwrap_or(names), ..call })
}

fn extract(part: Part, call: Call) -> Result<Expr> {
    let is_span = part.micros().is_some() || part.months().is_some() || part == Day;
    Ok(match (call.args[0].ty.clone(), part) {
        (Type::Date, Offset | OffsetHour | OffsetMinute) => return Err(part.refused(Type::Date)),
        (Type::Date, _) => from_temporal::<Date>(part, call),
        (Type::Timestamp, _) => from_temporal::<Timestamp>(part, call),
        (Type::TimestampTz, _) => from_temporal::<TimestampTz>(part, call),
        (Type::Time, Epoch) => call.rows::<Time, f64>(|time, _| time as f64 / 1e6),
        (Type::Time, _) if part.micros().is_some() => {
            call.rows::<Time, i64>(move |time, _| part.of_time(time))
        }
        (Type::Interval, Epoch) => call.rows::<Interval, f64>(|span, _| {
            let (years, months) = (i64::from(span.months / 12), i64::from(span.months % 12));
            let seconds =
                (years * 365 + months * 30 + i64::from(span.days)) * 86_400 + years * 21_600;
            seconds as f64 + span.nanoseconds as f64 / 1e6
        }),
        (Type::Interval, _) if is_span => {
            call.rows::<Interval, i64>(move |span, _| part.of_interval(span))
        }
        (ty, _) => return Err(part.refused(ty)),
    })
}

fn from_temporal<C: Temporal>(part: Part, call: Call) -> Expr {
    if C::ZONED && matches!(part, Year | Decade) {
        return call.rows::<C, Option<Result<i64>>>(move |at, row| {
            Some(C::read(at, row).ok()?.in_common_era().map(|at| part.of_local_time(at)))
        });
    }
    if !matches!(part, Epoch | Julian) {
        return call.rows::<C, Option<i64>>(move |at, row| {
            Some(part.of_local_time(C::read(at, row).ok()?))
        });
    }
    call.rows::<C, Option<f64>>(move |at, row| {
        let at = C::read(at, row).ok()?;
        Some(match (part, i64::try_from(since_epoch(at))) {
            (Julian, _) => (at.days + 2_440_588) as f64 + at.time as f64 / DAY as f64,
            // The sum rounds as DuckDB's does.
            (_, Ok(micros)) if C::ZONED => {
                micros.div_euclid(1000) as f64 / 1e3 + micros.rem_euclid(1000) as f64 / 1e6
            }
            (_, Ok(micros)) if at.time != 0 => micros as f64 / 1e6,
            _ => (at.days * 86_400) as f64,
        })
    })
}
