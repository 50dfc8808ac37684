//! Stops the clock in a statement's text, so that the two sides can give the same rows.

use itertools::Itertools;
use planwright_base::lexer::code_tokens;
use planwright_model::constant::Code;
use planwright_model::text::spliced;

const FUNCTIONS: [&str; 4] =
    ["now", "transaction_timestamp", "statement_timestamp", "clock_timestamp"];

/// Each with its type. A precision may follow.
const KEYWORDS: [(&str, &str); 5] = [
    ("current_timestamp", "timestamptz"),
    ("localtimestamp", "timestamp"),
    ("current_date", "date"),
    ("current_time", "timetz"),
    ("localtime", "time"),
];

/// The text with `instant` wherever it reads the clock. `None` if it does so nowhere.
pub(super) fn stopped(sql: &str, instant: &str) -> Option<String> {
    let tokens = code_tokens(sql).collect_vec();
    let code = Code(&tokens);
    let edit = |at: usize| {
        let (type_name, length) = reading(code, at)?;
        let constant = format!(" CAST(CAST('{instant}' AS timestamptz) AS {type_name})");
        Some((code.bytes(&(at..at + length)), constant))
    };
    let edits = (0..tokens.len()).filter_map(edit).collect_vec();
    (!edits.is_empty()).then(|| spliced(sql, edits))
}

/// The type of the reading that starts here, and the number of its tokens.
fn reading(code: Code, at: usize) -> Option<(&'static str, usize)> {
    if code.is_any(at.wrapping_sub(1), &[".", "as"]) {
        return None;
    }
    if code.is_any(at, &FUNCTIONS) && code.is(at + 1, "(") && code.is(at + 2, ")") {
        return Some(("timestamptz", 3));
    }
    let (_, type_name) = KEYWORDS.iter().find(|(keyword, _)| code.is(at, keyword))?;
    let has_precision = code.is(at + 1, "(") && code.is(at + 3, ")");
    Some((type_name, if has_precision { 4 } else { 1 }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_readings_of_the_clock_are_replaced() {
        assert_eq!(stopped("SELECT 'now()', now, s.now(), 1 AS localtime -- now()", "X"), None);
        assert_eq!(
            stopped("SELECT NOW ()-a,localtime(2) b", "X").unwrap(),
            "SELECT  CAST(CAST('X' AS timestamptz) AS timestamptz)-a, CAST(CAST('X' AS timestamptz) AS time) b"
        );
    }
}
