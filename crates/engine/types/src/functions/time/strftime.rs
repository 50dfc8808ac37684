//! `strftime`.

use super::local_time::{HOUR, LocalTime, MINUTE, SECOND, Temporal};
use super::pattern::{MONTHS, Piece, WEEKDAYS, parse};
use crate::functions::registry::{Call, Registry};
use crate::functions::rows::{Date, Row, Text, Timestamp, TimestampTz, kernel};
use crate::{Expr, Result, Type};

pub fn register(registry: &mut Registry) {
    both_orders::<Date>(registry);
    both_orders::<Timestamp>(registry);
    both_orders::<TimestampTz>(registry);
}

fn both_orders<C: Temporal>(registry: &mut Registry) {
    registry.typed("strftime", &[C::types(), vec![Type::Varchar]].concat(), bind::<C>);
    registry.typed("strftime", &[vec![Type::Varchar], C::types()].concat(), |mut call| {
        call.constant(0)?;
        call.args.reverse();
        bind::<C>(call)
    });
}

fn bind<C: Temporal>(call: Call) -> Result<Expr> {
    if !C::ZONED {
        call.constant(1)?;
    }
    call.prepared(1, Type::Varchar, false, |format| {
        let pieces = parse(format, "aAbhBdfgGHIjmMnpSuUVwWyYzZ")?;
        Ok(kernel::<C, Text>(move |at, row| match C::read(at, row) {
            Ok(at) => write(&pieces, at, if C::ZONED { row.context.zone.name() } else { "" }, row),
            Err(1..) => "infinity",
            Err(_) => "-infinity",
        }))
    })
}

fn write<'a>(pieces: &[Piece], at: LocalTime, zone: &str, row: &'a mut Row) -> &'a str {
    let ((year, month, day), hour, out) = (at.civil(), at.time / HOUR, &mut row.text);
    let (weekday, month_name) = (WEEKDAYS[at.weekday() as usize], MONTHS[month as usize - 1]);
    let with_year = |year: i64| (year, if year < 0 { 1 } else { 4 });
    for piece in pieces {
        let (letter, padded) = match *piece {
            Piece::Field { letter, padded } => (letter, padded),
            Piece::Plain(character) => {
                out.push(character);
                continue;
            }
        };
        let (number, width) = match letter {
            'd' => (day, 2),
            'm' => (month, 2),
            'y' => (year.abs() % 100, 2),
            'Y' => with_year(year),
            'G' => with_year(at.iso_week().0),
            'V' => (at.iso_week().1, 2),
            'U' => ((at.day_of_year() + 6 - (at.weekday() + 1) % 7) / 7, 2),
            'W' => ((at.day_of_year() + 6 - at.weekday()) / 7, 2),
            'j' => (at.day_of_year(), 3),
            'u' => (at.weekday() + 1, 1),
            'w' => ((at.weekday() + 1) % 7, 1),
            'H' => (hour, 2),
            'I' => ((hour + 11) % 12 + 1, 2),
            'M' => (at.time % HOUR / MINUTE, 2),
            'S' => (at.time % MINUTE / SECOND, 2),
            'g' => (at.time % SECOND / 1000, 3),
            'f' => (at.time % SECOND, 6),
            'n' => (at.time % SECOND * 1000, 9),
            'z' => {
                write_offset(at.offset, out);
                continue;
            }
            _ => {
                *out += match letter {
                    'a' => &weekday[..3],
                    'A' => weekday,
                    'b' | 'h' => &month_name[..3],
                    'B' => month_name,
                    'p' => ["AM", "PM"][usize::from(hour >= 12)],
                    _ => zone,
                };
                continue;
            }
        };
        write_number(number, if padded { width } else { 1 }, out);
    }
    out
}

fn write_number(number: i64, width: u32, out: &mut String) {
    out.extend((number < 0).then_some('-'));
    let digits = width.max(number.unsigned_abs().checked_ilog10().unwrap_or(0) + 1);
    out.extend(
        (0..digits)
            .rev()
            .map(|at| char::from(b'0' + (number.unsigned_abs() / 10u64.pow(at) % 10) as u8)),
    );
}

fn write_offset(offset: i64, out: &mut String) {
    out.push(if offset < 0 { '-' } else { '+' });
    write_number(offset.abs() / HOUR, 2, out);
    for (unit, within) in [(MINUTE, HOUR), (SECOND, MINUTE)] {
        if offset % within != 0 {
            out.push(':');
            write_number(offset.abs() % within / unit, 2, out);
        }
    }
}
