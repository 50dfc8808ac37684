//! What a value looks like to a person, whatever type can hold it.

use super::infer::{Form, Number};
use super::notation::{Notation, is_digit};
use super::options::DecimalMark::{Comma, Point};

/// Longer than any date with its zone, or number with its unit.
const MAX_VALUE_BYTES: usize = 60;
const MAX_UNIT_CHARS: usize = 8;
/// Of a short hash, or a telephone number.
const MIN_IDENTIFIER_CHARS: usize = 7;
/// Other words before a whole number mostly make a code, as in `ISO 9001`.
#[rustfmt::skip]
const CURRENCIES: &[&str] = &[
    "USD", "EUR", "GBP", "JPY", "CNY", "CHF", "CAD", "AUD", "INR", "BRL", "SEK", "NOK", "DKK", "PLN",
    "AED", "ARS", "BDT", "BGN", "CLP", "COP", "CZK", "EGP", "HKD", "HUF", "IDR", "ILS", "ISK", "KES",
    "KRW", "MXN", "MYR", "NGN", "NZD", "PHP", "PKR", "RMB", "RON", "RUB", "SAR", "SGD", "THB", "TRY",
    "TWD", "UAH", "VND", "ZAR", "kr", "Kr", "Rs", "Rp", "RM", "Fr", "SFr", "Ksh", "KSh", "Tk", "zł",
];
/// What programs and people write for no value, in lower case. Any other word counts as one where
/// it is the only word among numbers.
#[rustfmt::skip]
const NULL_WORDS: &[&str] = &[
    "na", "n/a", "n.a.", "#n/a", "null", "(null)", "<null>", "<na>", "\\n", "n/d", "n.d.", "k.a.",
    "k. a.", "#nv", "н/д",
];
/// These may also be all that a column of text has to say.
const VAGUE_NULL_WORDS: &[&str] = &["none", "nil", "missing", "unknown", "undefined", "tbd"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind<'a> {
    Number {
        is_whole: bool,
    },
    Date,
    Time,
    /// A number with a currency or a unit: `$9.50`, `12 kg`.
    Quantity {
        unit: &'a str,
        /// As `5A` and `2nd` may.
        may_be_code: bool,
    },
    /// A date that cannot be read for sure: `01/02/24`, `3 Dez 2026`.
    AmbiguousDate,
    /// A type would lose some of it: `007`, `0x1f`, thirty digits, nanoseconds.
    Exact,
    /// Capitals and digits, as in `A17` and `SW1A 1AA`, or another identifier.
    Code,
    /// `n/a`, `NULL`, or if it is vague, `unknown` or `-`.
    Null {
        is_vague: bool,
    },
    Word,
}

impl Kind<'_> {
    pub fn of<'a>(text: &'a str, units: &[String]) -> Kind<'a> {
        let text = text.trim();
        if Number::parse(text).is_none() && text.len() > MAX_VALUE_BYTES {
            return Kind::Word;
        }
        if !text.contains(is_digit) {
            return Kind::of_form(Form::of(text)).unwrap_or_else(|| Kind::of_word(text));
        }
        let mut forms = Notation::ALL.iter().map(|it| it.form(text, units));
        if let Some(kind) = forms.find_map(Kind::of_form) {
            return kind;
        }
        let has_nanoseconds = text.split_once('.').is_some_and(|(start, fraction)| {
            start.contains(':') && fraction.bytes().take_while(u8::is_ascii_digit).count() > 6
        });
        let is_code = text.starts_with(|it: char| it.is_ascii_uppercase())
            && text.chars().all(|it| it.is_ascii() && !it.is_ascii_lowercase());
        if Number::parse(text).is_some() || text.starts_with("0x") || has_nanoseconds {
            Kind::Exact
        } else if is_ambiguous_date(text) {
            Kind::AmbiguousDate
        } else if is_identifier(text) {
            Kind::Code
        } else {
            quantity(text).unwrap_or(if is_code { Kind::Code } else { Kind::Word })
        }
    }

    fn of_word(text: &str) -> Kind<'static> {
        let word = text.to_lowercase();
        if NULL_WORDS.contains(&&*word) {
            Kind::Null { is_vague: false }
        } else if VAGUE_NULL_WORDS.contains(&&*word) || word.chars().all(|it| "-–—?.".contains(it))
        {
            Kind::Null { is_vague: true }
        } else {
            Kind::Word
        }
    }

    pub fn of_form(form: Form) -> Option<Kind<'static>> {
        match form {
            _ if form.is_number() => Some(Kind::Number { is_whole: form != Form::Double }),
            _ if form.has_date() => Some(Kind::Date),
            Form::Time => Some(Kind::Time),
            _ => None,
        }
    }
}

/// As the hash `a3f9c21`, the postcode `94110-1234`, the version `1.2.3` and the house `12a` are.
fn is_identifier(text: &str) -> bool {
    let is_long = text.len() >= MIN_IDENTIFIER_CHARS
        && !text.starts_with('-')
        && text.bytes().all(|it| it.is_ascii_hexdigit() || b"-X".contains(&it));
    let is_version =
        text.split('.').count() > 2 && text.split('.').all(|it| it.parse::<u32>().is_ok());
    is_long
        || is_version
        || text.strip_suffix(['a', 'b', 'c']).is_some_and(|it| it.parse::<u16>().is_ok())
}

fn quantity(text: &str) -> Option<Kind<'_>> {
    let start = text.find(is_digit)?;
    let end = text.rfind(is_digit)?;
    let end = end + text[end..].chars().next()?.len_utf8();
    let (before, number, after) = (&text[..start], &text[start..end], &text[end..]);
    // `100.–` is a round sum in Switzerland.
    let after = [".–", ".-", ",-"].iter().find_map(|it| after.strip_prefix(it)).unwrap_or(after);
    let is_sign = |it: char| it.is_whitespace() || "+-−()".contains(it);
    let (unit, is_joined) = match (before.trim_matches(is_sign), after.trim_matches(is_sign)) {
        ("", unit) => (unit, !after.starts_with(char::is_whitespace)),
        (unit, "") => (unit, !before.ends_with(char::is_whitespace)),
        // As in `$9.50 USD` and `$1.2M`.
        (unit, _) if unit.contains(is_unit_sign) && after.trim().len() <= 3 => (unit, true),
        _ => return None,
    };
    let is_word = unit.chars().all(|it| it.is_alphabetic() || "./²³".contains(it));
    let has_cents = || number.rsplit_once(['.', ',']).is_some_and(|it| it.1.len() >= 2);
    let is_unit = match before.contains(unit) {
        _ if !is_word => unit.contains(is_unit_sign) && unit.split(' ').count() <= 2,
        _ if CURRENCIES.contains(&unit.trim_end_matches('.')) => true,
        // As in `Bs 9,50` and `R9.50`, but not the version `v1.10`.
        true => (!is_joined || unit == "R") && unit.len() <= 3 && has_cents(),
        false => unit.starts_with(char::is_alphabetic),
    };
    let is_number =
        [Point, Comma].iter().any(|&it| Notation::Numbers(it).form(number, &[]).is_number());
    let is_symbol = unit.len() > 1
        && unit.starts_with(char::is_lowercase)
        && !["st", "nd", "rd", "th"].contains(&unit);
    let may_be_code = is_joined && is_word && !is_symbol && !number.contains(['.', ',']);
    (is_number && is_unit && unit.chars().count() <= MAX_UNIT_CHARS)
        .then_some(Kind::Quantity { unit, may_be_code })
}

/// Unicode's currency symbols, and the signs of shares and degrees.
fn is_unit_sign(sign: char) -> bool {
    ('\u{20a0}'..='\u{20cf}').contains(&sign) || "$¢£¤¥֏؋৳฿៛﷼＄￠￡￥￦%％‰°℃℉".contains(sign)
}

/// With a year of two digits, or a month in another language. A time may follow.
fn is_ambiguous_date(text: &str) -> bool {
    let parts = text.split(['/', '-', '.', ' ']).filter(|it| !["", "de"].contains(it));
    let parts: Vec<&str> = parts.take(3).collect();
    let within = |text: &str, max: u8| text.parse().is_ok_and(|it: u8| (1..=max).contains(&it));
    let has_digits =
        |text: &str, count| text.len() == count && text.bytes().all(|it| it.is_ascii_digit());
    let is_month = |text: &str| text.chars().count() >= 3 && text.chars().all(char::is_alphabetic);
    let is_east_asian = text.split_once(['年', '년']).is_some_and(|(year, rest)| {
        has_digits(year, 4) && rest.contains(['月', '월']) && rest.contains(['日', '일'])
    });
    let [first, second, year] = parts[..] else { return is_east_asian };
    let is_numeric = match text.strip_prefix(first).and_then(|rest| rest.chars().next()) {
        Some('/') => true,
        // Not `1.2.10`, which is a version.
        Some('.' | '-') => first.len() == 2 && second.len() == 2,
        _ => false,
    };
    let has_month = within(first, 12) || within(second, 12);
    let date = text.split(' ').next().unwrap_or(text);
    let is_short =
        is_numeric && has_digits(year, 2) && date.len() == first.len() + second.len() + 4;
    is_east_asian
        || (within(first, 31) && is_month(second) && (has_digits(year, 4) || has_digits(year, 2)))
        || (is_short && has_month && within(first, 31) && within(second, 31))
}
