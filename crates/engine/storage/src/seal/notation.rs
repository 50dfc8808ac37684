//! Dates and numbers as spreadsheets write them, and their normal form, which SQL reads.

use std::borrow::Cow;

use arrow::array::StringArray;

use super::infer::Form;
use super::options::{DateOrder, DecimalMark};

#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Notation {
    Dates(DateOrder),
    Numbers(DecimalMark),
}

impl Notation {
    pub const ALL: [Notation; 4] = [
        Notation::Dates(DateOrder::DayFirst),
        Notation::Dates(DateOrder::MonthFirst),
        Notation::Numbers(DecimalMark::Comma),
        Notation::Numbers(DecimalMark::Point),
    ];

    /// `None` for a value that is not in this notation, such as `1.5` where the comma is decimal.
    /// One of the `units` may stand beside a number.
    pub fn normalize<'a>(self, text: &'a str, units: &[String]) -> Option<Cow<'a, str>> {
        let text = text.trim_matches(' ');
        match self {
            Notation::Dates(order) => Some(timestamp(text, order).map_or(text.into(), Cow::Owned)),
            Notation::Numbers(mark) => match without_unit(text, units) {
                None if text.bytes().all(|byte| byte.is_ascii_alphanumeric()) => Some(text.into()),
                bare => number(bare.as_deref().unwrap_or(text), mark).map(Cow::Owned),
            },
        }
    }

    pub fn form(self, text: &str, units: &[String]) -> Form {
        self.normalize(text, units).map_or(Form::Text, |plain| Form::of(&plain))
    }

    /// What is not in this notation stays as it is.
    pub fn normalize_all(self, texts: &StringArray, units: &[String]) -> StringArray {
        texts
            .iter()
            .map(|text| text.map(|it| self.normalize(it, units).unwrap_or(it.into())))
            .collect()
    }
}

pub fn without_unit(text: &str, units: &[String]) -> Option<String> {
    let has_digit = |text: &str| text.contains(is_digit);
    let without = |unit: &String| {
        let (before, after) = text.split_once(unit.as_str())?;
        (has_digit(before) != has_digit(after)).then(|| [before.trim(), after.trim()].concat())
    };
    // `kg` goes before `g`.
    units.iter().filter_map(without).min_by_key(String::len)
}

pub fn is_digit(sign: char) -> bool {
    in_ascii(sign).is_ascii_digit()
}

/// The digits, marks and minus signs of other scripts.
fn in_ascii(sign: char) -> char {
    // Arabic, Persian, Devanagari, Bengali and Thai.
    const ZEROS: [u32; 5] = [0x660, 0x6f0, 0x966, 0x9e6, 0xe50];
    match sign {
        _ if sign.is_ascii() => sign,
        '−' | '–' => '-',
        '٫' => '.',
        '٬' | '’' | '\u{a0}' | '\u{2009}' | '\u{202f}' => '\'',
        // The full-width forms.
        '！'..='～' => char::from_u32(u32::from(sign) - 0xfee0).unwrap_or(sign),
        _ => {
            let digit = |zero| char::from_digit(u32::from(sign).checked_sub(zero)?, 10);
            ZEROS.into_iter().find_map(digit).unwrap_or(sign)
        }
    }
}

fn number(text: &str, mark: DecimalMark) -> Option<String> {
    let (point, grouper) = if mark == DecimalMark::Comma { (',', '.') } else { ('.', ',') };
    let text: String = text.chars().map(in_ascii).collect();
    let (sign, unsigned) = signed(&text);
    let (whole, fraction) =
        unsigned.split_at(unsigned.find([point, 'e', 'E']).unwrap_or(unsigned.len()));
    let groups: Vec<&str> = whole.split([grouper, ' ', '\'']).collect();
    let are_thousands = match &groups[..] {
        [first, middle @ .., last] => {
            let have = |digits| middle.iter().all(|group| group.len() == digits);
            // India groups as 12,34,567.
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && (have(3) || (have(2) && first.len() < 3 && whole.contains(',')))
                && last.len() == 3
        }
        _ => true,
    };
    (are_thousands && !fraction.contains(grouper))
        .then(|| format!("{sign}{}{}", groups.concat(), fraction.replace(point, ".")))
}

/// Accountants write `(5)` and `5-`. After a plus sign, many digits are a telephone number.
fn signed(text: &str) -> (&str, &str) {
    const PHONE_DIGITS: usize = 7;
    let bracketed = || text.strip_prefix('(')?.strip_suffix(')');
    let is_phone = |it: &str| it.len() >= PHONE_DIGITS && !it.contains(['.', ',']);
    match text.strip_prefix('-').or_else(|| text.strip_suffix('-')).or_else(bracketed) {
        Some(unsigned) => ("-", unsigned),
        None => ("", text.strip_prefix('+').filter(|it| !is_phone(it)).unwrap_or(text)),
    }
}

/// Whether the day exists is left to the cast.
fn timestamp(text: &str, order: DateOrder) -> Option<String> {
    let Some((date, rest)) = date(text, order) else { return on_24_hours(text) };
    if rest.is_empty() {
        return Some(date);
    }
    let clock = rest.strip_prefix([' ', 'T', ','])?.trim_start_matches(' ');
    Some(format!("{date} {}", on_24_hours(clock).as_deref().unwrap_or(clock)))
}

/// With the text after it. A year has four digits, since `01/02/03` has too many readings.
fn date(text: &str, order: DateOrder) -> Option<(String, &str)> {
    fn part(text: &str) -> (&str, &str) {
        let is_number = text.starts_with(|it: char| it.is_ascii_digit());
        let belongs = if is_number { u8::is_ascii_digit } else { u8::is_ascii_alphabetic };
        text.split_at(text.bytes().take_while(belongs).count())
    }
    fn gap(text: &str) -> Option<(&str, &str)> {
        let gaps = [", ", ". ", ".", "/", "-", " "];
        gaps.into_iter().find_map(|gap| Some((gap, text.strip_prefix(gap)?)))
    }
    let (first, rest) = part(text);
    let (gap_one, rest) = gap(rest)?;
    let (second, rest) = part(rest);
    let (gap_two, rest) = gap(rest)?;
    let (third, rest) = part(rest);
    let small = |text: &str| text.parse::<usize>().ok().filter(|_| text.len() <= 2);
    let (year, month, day) = match (month_named(first), month_named(second), order) {
        (Some(month), ..) => (third, month, second),
        (_, Some(month), _) if first.len() == 4 => (first, month, third),
        (_, Some(month), _) => (third, month, first),
        _ if gap_one != gap_two || [" ", ", "].contains(&gap_one) => return None,
        _ if first.len() == 4 => (first, small(second)?, third),
        (.., DateOrder::DayFirst) => (third, small(second)?, first),
        (.., DateOrder::MonthFirst) => (third, small(first)?, second),
    };
    let (is_year, day) = (year.len() == 4 && year.parse::<u16>().is_ok(), small(day)?);
    (is_year && (1..=12).contains(&month)).then(|| (format!("{year}-{month:02}-{day:02}"), rest))
}

fn month_named(word: &str) -> Option<usize> {
    let is_it = |name: &&str| {
        [3, name.len()].iter().any(|&length| name[..length].eq_ignore_ascii_case(word))
    };
    let found = MONTHS.iter().position(is_it).map(|index| index + 1);
    found.or(word.eq_ignore_ascii_case("sept").then_some(9))
}

/// From `2:05 PM`.
fn on_24_hours(text: &str) -> Option<String> {
    let (clock, half) = text.split_at_checked(text.len().checked_sub(2)?)?;
    let halves = ["am", "pm"].iter().position(|it| half.eq_ignore_ascii_case(it))?;
    let (hour, rest) = clock.trim_end().split_once(':')?;
    let hour = hour.parse::<usize>().ok().filter(|hour| (1..=12).contains(hour))?;
    Some(format!("{:02}:{rest}", hour % 12 + 12 * halves))
}
