//! PostgreSQL's regular expressions as the engine's, which are RE2's, where both can mean the same.
//!
//! Counterexamples: RE2's `.` matches no line break, its `\s` lacks the vertical tab, its `\b` is a
//! word boundary, its `(?m)` means something else, and it has no collating elements like `[[.-.]]`.

use std::sync::LazyLock;

use regex::Regex;

/// One escape, bracket expression, opening of a group or other character that both have.
static ATOM: LazyLock<Regex> = LazyLock::new(|| {
    let escape = r"\\[dsw[[:punct:] ]]";
    let bracket = format!(r"\[\^?(?:[^\[\]\\]|{escape}|\[:[a-z]+:\])+\]");
    Regex::new(&format!(r"{escape}|{bracket}|\(\?.?|[^\[\\]")).expect("the pattern is constant")
});

pub fn translate(pattern: &str, ignores_case: bool) -> Option<String> {
    let (mut translated, mut end) = (String::from("(?s)"), 0);
    for atom in ATOM.find_iter(pattern) {
        let text = atom.as_str();
        let has_options = text.starts_with("(?") && text != "(?:";
        if atom.start() != end || has_options {
            return None;
        }
        let spaces = if text.starts_with('[') { "[:space:]" } else { "[[:space:]]" };
        let parts = text.split(r"\\").map(|part| part.replace(r"\s", spaces));
        translated += &Vec::from_iter(parts).join(r"\\");
        end = atom.end();
    }
    // In the C locale only ASCII letters have a case.
    (end == pattern.len() && (pattern.is_ascii() || !ignores_case)).then_some(translated)
}
