//! Reads a pattern with RE2's meaning, by rewriting it for the regex crate.
//!
//! The two agree on most syntax. In RE2 `\d`, `\w`, `\s` and `\b` are ASCII, classes have no
//! nesting or set operators, and a brace that starts no count is plain.

use regex::{Regex, RegexBuilder};

use crate::{Error, Result};

/// DuckDB's option letters.
#[derive(Clone, Copy, Default)]
pub struct Options {
    fold: bool,
    literal: bool,
    dot_matches_line_end: bool,
    pub global: bool,
}

impl Options {
    pub fn parse(letters: &str, may_be_global: bool) -> Result<Options> {
        let mut options = Options::default();
        for letter in letters.chars() {
            match letter {
                'c' | 'i' => options.fold = letter == 'i',
                'l' => options.literal = true,
                'm' | 'n' | 'p' | 's' => options.dot_matches_line_end = letter == 's',
                'g' if may_be_global => options.global = true,
                ' ' | '\t' | '\n' => {}
                _ => return Err(Error::unsupported(format!("the pattern option {letter:?} here"))),
            }
        }
        Ok(options)
    }
}

/// If `whole`, it must match all of a text.
pub fn compile(pattern: &str, options: Options, whole: bool) -> Result<Regex> {
    let unknown = || {
        Error::invalid(
            format!("the pattern {pattern:?} cannot be read"),
            "write it in RE2's common syntax",
        )
    };
    let rewritten = if options.literal {
        regex::escape(pattern)
    } else {
        rewrite(pattern).ok_or_else(unknown)?
    };
    let rewritten = if whole { format!(r"\A(?:{rewritten})\z") } else { rewritten };
    let mut builder = RegexBuilder::new(&rewritten);
    builder.case_insensitive(options.fold).dot_matches_new_line(options.dot_matches_line_end);
    builder.build().map_err(|_| unknown())
}

fn rewrite(mut rest: &str) -> Option<String> {
    let (mut out, mut after_count, mut depth, mut max_count) = (String::new(), false, 0usize, 1u32);
    while !rest.is_empty() {
        if let Some((length, times)) = count(rest) {
            // RE2 limits the product of nested counts. Any earlier count may be inside this group.
            max_count = if out.ends_with(')') {
                max_count.saturating_mul(times.max(1))
            } else {
                max_count.max(times)
            };
            let length = length + usize::from(rest[length..].starts_with('?'));
            if std::mem::replace(&mut after_count, true) || max_count > 1000 {
                return None;
            }
            out += rest.get(..length)?;
            rest = &rest[length..];
            continue;
        }
        after_count = false;
        match take(&mut rest)? {
            '\\' if rest.starts_with('Q') => {
                let (plain, after) = rest[1..].split_once(r"\E").unwrap_or((&rest[1..], ""));
                out += &regex::escape(plain);
                rest = after;
            }
            '\\' => escape(&mut rest, &mut out)?,
            '[' => class(&mut rest, &mut out)?,
            '(' => {
                let flags = rest.strip_prefix('?').filter(|it| !it.starts_with('P'));
                if flags.is_some_and(|it| {
                    !it.trim_start_matches(['i', 'm', 's', 'U', '-']).starts_with([':', ')'])
                }) {
                    return None;
                }
                depth += 1;
                out.push('(');
            }
            ')' => {
                depth = depth.checked_sub(1)?;
                out.push(')');
            }
            brace @ ('{' | '}') => out.extend(['\\', brace]),
            other => out.push(other),
        }
    }
    Some(out)
}

fn take(rest: &mut &str) -> Option<char> {
    let first = rest.chars().next()?;
    *rest = &rest[first.len_utf8()..];
    Some(first)
}

/// The length and the greatest count of the repetition that starts here, if one does.
fn count(rest: &str) -> Option<(usize, u32)> {
    if rest.starts_with(['*', '+', '?']) {
        return Some((1, 1));
    }
    let (inside, _) = rest.strip_prefix('{')?.split_once('}')?;
    let (low, high) = inside.split_once(',').unwrap_or((inside, ""));
    let number = |text: &str| text.parse::<u32>().ok().filter(|number| number.to_string() == text);
    Some((inside.len() + 2, number(low)?.max(if high.is_empty() { 0 } else { number(high)? })))
}

/// What follows a backslash.
fn escape(rest: &mut &str, out: &mut String) -> Option<()> {
    let letter = take(rest)?;
    match letter {
        'd' | 'D' | 'w' | 'W' | 's' | 'S' => {
            let members = match letter.to_ascii_lowercase() {
                'd' => "0-9",
                'w' => "0-9A-Za-z_",
                _ => r"\t\n\f\r ",
            };
            out.extend([if letter.is_uppercase() { "[^" } else { "[" }, members, "]"]);
        }
        'b' => *out += r"(?-u:\b)",

        'p' | 'P' | 'x' => {
            let braced = if rest.starts_with('{') { rest.find('}')? + 1 } else { 0 };
            out.extend(['\\', letter]);
            // In RE2 a long name can only be that of a script.
            let is_script = letter != 'x' && braced > "{Lu}".len();
            *out += &rest[..braced].replacen('{', if is_script { "{sc=" } else { "{" }, 1);
            *rest = &rest[braced..];
        }
        'A' | 'z' | 'a' | 'f' | 'n' | 'r' | 't' | 'v' => out.extend(['\\', letter]),
        _ if letter.is_ascii() && !letter.is_ascii_alphanumeric() => plain(letter, out),
        _ => return None,
    }
    Some(())
}

fn plain(character: char, out: &mut String) {
    *out += &regex::escape(character.encode_utf8(&mut [0; 4]));
}

/// What follows an opening bracket.
fn class(rest: &mut &str, out: &mut String) -> Option<()> {
    out.push('[');
    if rest.starts_with('^') {
        out.push(take(rest)?);
    }
    let start = out.len();
    while out.len() == start || !rest.starts_with(']') {
        if let Some(end) = rest.strip_prefix("[:").and_then(|it| it.find(":]")) {
            let names = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
            names.split(' ').find(|name| *name == rest[2..end + 2].trim_start_matches('^'))?;
            *out += &rest[..end + 4];
            *rest = &rest[end + 4..];
            continue;
        }
        if member(rest, out)? && rest.starts_with('-') && !rest.starts_with("-]") {
            out.push(take(rest)?);
            member(rest, out)?.then_some(())?;
        }
    }
    out.push(take(rest)?);
    Some(())
}

/// Gives whether the member is one character, which can bound a range.
fn member(rest: &mut &str, out: &mut String) -> Option<bool> {
    match take(rest)? {
        '\\' if rest.starts_with('b') => None,
        '\\' => {
            let (single, hex) = (
                !rest.starts_with(['d', 'D', 'w', 'W', 's', 'S', 'p', 'P']),
                rest.starts_with('x'),
            );
            let braced = rest.get(1..2) == Some("{");
            escape(rest, out)?;
            if hex && !braced {
                out.extend([take(rest)?, take(rest)?]);
            }
            Some(single)
        }
        other => {
            plain(other, out);
            Some(true)
        }
    }
}
