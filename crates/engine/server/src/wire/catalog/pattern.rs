//! PostgreSQL's regular expressions as Rust's, where both can mean the same.
//!
//! Counterexamples: Rust's `.` matches no line break, its `\w` goes beyond ASCII, its `\b` is a
//! word boundary, and `[a[b]]` and `[a&&b]` are operations on sets.

use std::sync::LazyLock;

use regex::{Captures, Regex};

static SHARED_SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
    let escape = r"\\[dsw[[:punct:] ]--[<>]]";
    let bracket = format!(r"\[\^?(?:[^\[\]\\]|{escape}|\[:[a-z]+:\])+\]");
    Regex::new(&format!(r"^(?:[^\[\\]|{escape}|{bracket})*$")).expect("the pattern is constant")
});
static ESCAPE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\\.").expect("the pattern is constant"));

pub fn translate(pattern: &str, ignores_case: bool) -> Option<String> {
    let has_set_operator =
        pattern.contains('[') && ["&&", "--", "~~"].iter().any(|it| pattern.contains(it));
    // In the C locale only ASCII letters have a case.
    let has_other_letters = ignores_case && !pattern.is_ascii();
    if has_set_operator || has_other_letters || !SHARED_SYNTAX.is_match(pattern) {
        return None;
    }
    let in_ascii = |escape: &Captures| match &escape[0] {
        r"\d" => "[[:digit:]]".to_owned(),
        r"\s" => "[[:space:]]".to_owned(),
        r"\w" => "[[:word:]]".to_owned(),
        other => other.to_owned(),
    };
    Some(format!("(?s){}", ESCAPE.replace_all(pattern, in_ascii)))
}
