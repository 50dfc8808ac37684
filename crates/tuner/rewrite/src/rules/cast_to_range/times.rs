//! A date or a timestamp that is put into a time zone, cut down to a period, or shifted.

use planwright_model::semantics::Kind;
use sqlparser::ast::Expr as Ast;

use super::{End, Limits, Range};
use crate::context::Context;
use crate::tree::{Expr, Literal, Op};

/// No zone's clocks have jumped further than a day, as Samoa's did.
const MAX_JUMP_DAYS: u32 = 1;

/// How the tested value comes from the column.
struct Reading<'a> {
    column: &'a Expr,
    zone: Option<&'a Expr>,
    /// By how much at most it lies before the column's own time.
    cut: Vec<&'static str>,
    /// `Plus` or `Minus`, and an interval.
    shift: Option<(&'a Op, &'a Expr)>,
}

pub fn range<'a>(cx: &Context, limits: &Limits<'a>) -> Option<Range<'a>> {
    let year_of = part_of(limits.tested, "year");
    let reading = read(cx, year_of.unwrap_or(limits.tested))?;
    let Reading { column, zone, shift, .. } = reading;
    (column != limits.tested).then_some(())?;
    let tested = cx.type_of(year_of.unwrap_or(limits.tested))?;
    let is_zoned = cx.kind_of(column) == Kind::Timestamptz;
    let is_utc =
        matches!(zone, Some(Expr::Literal(Literal::Text(it))) if it.eq_ignore_ascii_case("utc"));
    // In a list, a quoted value takes the type of the others.
    let is_quoted = |it: &&Expr| matches!(it, Expr::Literal(Literal::Text(_)));
    let is_alike = |it: &&Expr| is_quoted(it) || cx.kind_of(it) == tested.kind;
    (!limits.low.iter().any(is_quoted) || limits.low.iter().all(is_alike)).then_some(())?;
    let ends = limits.ends(cx, |value| match (year_of, value) {
        (Some(_), _) => {
            let is_number =
                |kind: Kind| kind.is_integer() || matches!(kind, Kind::Numeric | Kind::Float8);
            is_number(cx.kind_of(value)).then(|| value.clone())
        }
        (None, Expr::Literal(Literal::Text(_))) => {
            cx.cast(value.clone(), &tested).filter(|_| !tested.has_modifier)
        }
        _ => cx.typed(value).filter(|_| is_time(cx.kind_of(value))),
    })?;
    let conditions = ends.into_iter().map(|(end, value)| {
        // Each conversion between local and absolute time may be off by a jump of the clocks.
        let conversions = [
            is_zoned && !is_utc,
            !is_zoned && tested.kind == Kind::Timestamptz,
            year_of.is_none()
                && cx.kind_of(&value) == Kind::Timestamptz
                && (zone.is_some() || !is_zoned),
            is_zoned && shift.is_some(),
        ];
        let days = MAX_JUMP_DAYS * conversions.into_iter().map(u32::from).sum::<u32>();
        let is_exact = cx.requires("the clocks do not jump", days == 0).is_some();
        let margin = (!is_exact).then(|| format!("{days} day{}", if days > 1 { "s" } else { "" }));
        let cut = reading
            .cut
            .iter()
            .copied()
            .chain(year_of.map(|_| "1 year"))
            .filter(|_| end == End::High);
        let mut bound = match year_of {
            Some(_) => "make_date(_1::int, 1, 1)".to_owned(),
            None if zone.is_some() && cx.kind_of(&value) != Kind::Timestamp => {
                "_1::timestamp".to_owned()
            }
            None => "_1".to_owned(),
        };
        for interval in cut.chain(margin.as_deref()) {
            bound += &format!(" {} interval '{interval}'", end.pick('-', '+'));
        }
        if let Some((op, _)) = shift {
            bound += if *op == Op::Plus { " - _3" } else { " + _3" };
        }
        if zone.is_some() {
            let local = if year_of.is_some() {
                format!("({bound})::timestamp")
            } else {
                format!("({bound})")
            };
            bound = format!("{local} AT TIME ZONE _2");
        }
        let (usual, is_usual) = match year_of {
            Some(_) => {
                ("1 AND 9998", value.as_integer().is_some_and(|it| (1..=9998).contains(&it)))
            }
            None => {
                ("'0001-01-01' AND '9999-01-01'", bound == "_1" || literal_year(&value).is_some())
            }
        };
        if cx.requires("the bound cannot overflow", is_usual).is_none() {
            let open = end.pick("-infinity", "infinity");
            bound = format!("CASE WHEN _1 BETWEEN {usual} THEN {bound} ELSE '{open}' END");
        }
        let holes = [&value, zone.unwrap_or(&Expr::NULL), shift.map_or(&Expr::NULL, |it| it.1)];
        Some(column.clone().binary(end.pick(Op::GtEq, Op::LtEq), cx.expr(&bound, &holes)?))
    });
    Some(Range { column, conditions: conditions.collect::<Option<_>>()? })
}

fn is_time(kind: Kind) -> bool {
    matches!(kind, Kind::Date | Kind::Timestamp | Kind::Timestamptz)
}

/// The time in `extract(unit FROM time)` or `date_part('unit', time)`.
pub fn part_of<'a>(expr: &'a Expr, unit: &str) -> Option<&'a Expr> {
    let (written, time) = match expr {
        Expr::Form(form, operands) => match &**form {
            Ast::Extract { field, .. } => (field.to_string(), operands.first()?),
            _ => return None,
        },
        Expr::Call(call) => match (call.builtin(), &call.args[..]) {
            ("date_part", [Expr::Literal(Literal::Text(unit)), time]) => (unit.clone(), time),
            _ => return None,
        },
        _ => return None,
    };
    written.eq_ignore_ascii_case(unit).then_some(time)
}

fn read<'a>(cx: &Context, expr: &'a Expr) -> Option<Reading<'a>> {
    let cut = |inner: &'a Expr, period: &'static str| {
        let mut reading = read(cx, inner).filter(|it| it.shift.is_none())?;
        // A day's start is on that day.
        if period != "1 day" || reading.cut.iter().all(|it| matches!(*it, "1 hour" | "1 minute")) {
            reading.cut.push(period);
        }
        Some(reading)
    };
    let bare = |column: &'a Expr| {
        let is_column = column.as_column().is_some() && is_time(cx.kind_of(column));
        is_column.then_some(Reading { column, zone: None, cut: Vec::new(), shift: None })
    };
    match expr {
        Expr::Cast(inner, _)
            if cx.kind_of(expr) == Kind::Date && cx.kind_of(inner) != Kind::Date =>
        {
            cut(inner, "1 day")
        }
        Expr::Call(call) => match (call.builtin(), &call.args[..]) {
            ("date", [inner]) => cut(inner, "1 day"),
            ("date_trunc", [unit, inner]) => cut(inner, period(unit)?),
            _ => None,
        },
        Expr::Form(form, operands) if matches!(**form, Ast::AtTimeZone { .. }) => {
            let [column, zone] = &operands[..] else { return None };
            let is_known =
                cx.kind_of(column) == Kind::Timestamptz && zone.is_constant() && !cx.can_fail(zone);
            Some(Reading { zone: Some(zone), ..bare(column).filter(|_| is_known)? })
        }
        Expr::Binary(column, op @ (Op::Plus | Op::Minus), interval) => {
            let reading = bare(column)?;
            cx.requires("the shift has no months", is_steady(&literal_text(interval)?))?;
            let is_interval = cx.kind_of(interval) == Kind::Interval;
            is_interval.then_some(Reading { shift: Some((op, interval)), ..reading })
        }
        _ => bare(expr),
    }
}

fn period(unit: &Expr) -> Option<&'static str> {
    let Expr::Literal(Literal::Text(unit)) = unit else { return None };
    Some(match unit.to_lowercase().as_str() {
        "minute" => "1 minute",
        "hour" => "1 hour",
        "day" => "1 day",
        "week" => "7 days",
        // From any day of a month, unlike '1 month'.
        "month" => "31 days",
        "quarter" => "92 days",
        "year" => "366 days",
        _ => return None,
    })
}

/// Of `'text'`, `type 'text'` or `'text'::type`.
fn literal_text(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Literal(Literal::Text(text)) => Some(text.clone()),
        Expr::Cast(inner, _) => match &**inner {
            Expr::Literal(Literal::Text(text)) => Some(text.clone()),
            _ => None,
        },
        Expr::Form(form, _) => match &**form {
            Ast::TypedString(typed) => typed.value.clone().into_string(),
            Ast::Interval(interval) if interval.leading_field.is_none() => match &*interval.value {
                Ast::Value(value) => value.clone().into_string(),
                _ => None,
            },
            _ => None,
        },
        _ => None,
    }
}

/// Whether the interval is like `30 days` or `1 day, 2:30:00`, and too short to take a usual date
/// out of range.
fn is_steady(interval: &str) -> bool {
    const UNITS: [&str; 5] = ["second", "minute", "hour", "day", "week"];
    let is_small = |count: &str| count.parse::<f64>().is_ok_and(|it| it.abs() < 1e5);
    let words = Vec::from_iter(interval.split([' ', ',']).filter(|it| !it.is_empty()));
    words.chunks(2).all(|part| match part {
        [count, unit] => is_small(count) && UNITS.contains(&unit.trim_end_matches('s')),
        _ => part.iter().all(|clock| clock.contains(':') && clock.split(':').all(is_small)),
    })
}

/// Only if it is written with four digits, and is in our era.
pub fn literal_year(value: &Expr) -> Option<u16> {
    let text = literal_text(value).filter(|it| !it.contains(['b', 'B']))?;
    let (year, _) = text.split_once('-')?;
    (year.len() == 4 && year.bytes().all(|it| it.is_ascii_digit())).then(|| year.parse().ok())?
}
