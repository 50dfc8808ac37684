//! Dates, times and intervals as clients write them, which is by PostgreSQL's rules.
//!
//! The engine reads them by DuckDB's. Counterexamples: it passes over `BC` or `PM` after a time and
//! `ago` after an interval's seconds, reads `01/02/03` as the year 1, cuts off a seventh decimal,
//! and gives `CET` a summer time. So only the forms that both read alike are taken.

use std::sync::LazyLock;

use planwright_types::cast::cast;
use planwright_types::{Context, Type, Value};
use regex::Regex;

use super::types::{PgType, Scalar};

const DATE: &str = "[0-9]{4,}-[0-9]{1,2}-[0-9]{1,2}|[0-9]{4,}/[0-9]{1,2}/[0-9]{1,2}";
const FRACTION: &str = r"\.[0-9]{1,6}0*";
const OFFSET: &str = "[+-][0-9]{2}(?::?[0-9]{2}(?::[0-9]{2})?)?";
const ZONE_NAME: &str = "UTC|GMT|[A-Za-z]+/[A-Za-z0-9_/+-]+";

fn clock() -> String {
    format!("[0-9]+:[0-9]{{1,2}}(?::[0-9]{{1,2}}(?:{FRACTION})?)?")
}

fn whole(pattern: &str) -> Regex {
    Regex::new(&format!("^(?:{pattern})$")).expect("the pattern is constant")
}

static TIME: LazyLock<Regex> = LazyLock::new(|| whole(&format!("{}(?: ?{OFFSET})?", clock())));
static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
    let time = format!("[ T]{}(?:Z| ?{OFFSET}| (?:{ZONE_NAME}))?", clock());
    whole(&format!(
        r"(?<date>(?:{DATE})(?: \(BC\))?)(?<time>{time})?(?: (?<era>[Bb][Cc]|[Aa][Dd]))?"
    ))
});
static INTERVAL: LazyLock<Regex> = LazyLock::new(|| {
    let number = format!("[+-]?[0-9]+(?:{FRACTION})?");
    let divisible = "s|(?:sec|second|min|minute|hour|day|week)s?";
    let amounts = format!("(?:@ *)?(?:[+-]?[0-9]+ *[A-Za-z]+ *|{number} *(?:{divisible}) *)*");
    whole(&format!("{amounts}(?:ago|[+-]?{})?|{number}", clock()))
});

/// The text that means to the engine what this means to PostgreSQL, if that is certain.
pub fn for_engine(text: &str, scalar: Scalar) -> Option<String> {
    let text = text.trim();
    let is_special =
        ["infinity", "-infinity", "epoch"].iter().any(|it| text.eq_ignore_ascii_case(it));
    match scalar {
        Scalar::Interval => INTERVAL.is_match(text).then(|| text.replace('+', "")),
        Scalar::Time if TIME.is_match(text) => Some(text.to_owned()),
        _ if is_special => Some(text.to_owned()),
        _ => {
            let parts = TIMESTAMP.captures(text)?;
            let part = |name| parts.name(name).map_or("", |it| it.as_str());
            let era = if part("era").eq_ignore_ascii_case("bc") { " (BC)" } else { "" };
            Some([part("date"), era, part("time")].concat())
        }
    }
}

/// Whether this text, as a quoted literal, might not be to the engine what it is to PostgreSQL.
pub fn could_be_misread(text: &str) -> bool {
    let is_misread = |scalar: Scalar| match for_engine(text, scalar) {
        Some(translated) => translated != text.trim(),
        None => {
            let ty = PgType { scalar, is_array: false }.in_engine();
            cast(&Value::text(text).array, &Type::Varchar, &ty, false, &Context::PLAIN).is_ok()
        }
    };
    // Every such text has a digit, and something that a plain number lacks.
    text.contains(|it: char| it.is_ascii_digit())
        && text.contains(|it: char| !it.is_ascii_digit())
        && [Scalar::Timestamp, Scalar::Time, Scalar::Interval].into_iter().any(is_misread)
}
