//! Names the typos and pasted characters that a parser reports only as bad syntax.

use crate::problem::Problem;

/// What is wrong with a TOML file, given the parser's `message` about the byte at `offset`.
pub fn in_toml(text: &str, offset: usize, message: &str) -> Option<Problem> {
    let (before, after) = text.split_at_checked(offset)?;
    let start = before.rfind('\n').map_or(0, |end| end + 1);
    let line = &text[start..offset + after.find('\n').unwrap_or(after.len())];
    if message.starts_with("unknown ") {
        return misspelling(message);
    } else if message.contains("recurs") {
        return Some(Problem::new("the file is nested past the limit of 80 levels", "flatten it"));
    } else if ["missing field", "invalid type", "invalid value", "duplicate key"]
        .iter()
        .any(|it| message.starts_with(it))
    {
        return None;
    }
    if line.trim_start().starts_with("```") {
        Some(code_fence())
    } else if line.contains('\\') && (message.contains("escape") || message.contains("unicode")) {
        Some(backslash_in_quotes())
    } else {
        // The parser points at the character, or at the end of the word that it is in.
        pasted(&line[before[start..].rfind('=').filter(|_| !after.starts_with('=')).unwrap_or(0)..])
    }
}

pub fn code_fence() -> Problem {
    Problem::new("the file has the fence of a Markdown code block", "remove the lines with ```")
}

pub fn backslash_in_quotes() -> Problem {
    Problem::new(
        "a backslash inside double quotes begins an escape, which a Windows path or a regular \
         expression does not mean",
        r"put the value in single quotes, as in '\d+', and write a path with /",
    )
}

/// What word processors and web pages put in place of plain characters.
pub fn pasted(line: &str) -> Option<Problem> {
    line.chars().find_map(|found| match found {
        '“' | '”' | '„' | '‘' | '’' => Some(Problem::new(
            format!("the line has the curly quote {found}"),
            "type a straight one in its place",
        )),
        '\u{a0}' | '\u{202f}' | '\u{200b}' | '\u{feff}' => Some(Problem::new(
            format!("the line has a no-break or invisible space, U+{:04X}", u32::from(found)),
            "type the line again, with plain spaces",
        )),
        _ => None,
    })
}

/// From serde's "unknown field `a`, expected one of `b`, `c`".
fn misspelling(message: &str) -> Option<Problem> {
    let (kind, rest) = message.strip_prefix("unknown ")?.split_once(" `")?;
    let (name, expected) = rest.rsplit_once("`, expected ")?;
    let kind = if kind == "field" { "key" } else { "value" };
    Some(unknown(kind, name, expected.split('`').skip(1).step_by(2)))
}

/// Says that there is no such `kind` of thing, and names the nearest that there is.
pub fn unknown<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Problem {
    let likeness = |other: &&str| (strsim::jaro_winkler(&name.to_lowercase(), other) * 1e3) as u32;
    let next = match known.into_iter().max_by_key(likeness) {
        Some(nearest) => format!("the nearest valid one is `{nearest}`"),
        None => "remove it".to_owned(),
    };
    Problem::new(format!("there is no {kind} `{name}`"), next)
}

/// Whether `typed` is `meant` but for case and one added, dropped, changed or swapped letter.
pub fn is_typo(typed: &str, meant: &str) -> bool {
    typed != meant
        && typed.len() <= meant.len() + 1
        && strsim::osa_distance(&typed.to_lowercase(), meant) <= 1
}
