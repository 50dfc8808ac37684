//! Reads the TOML that users write, and places each mistake on its line.

use std::ops::Range;

use planwright_plan::problem::{Problem, line_at};
use serde::de::DeserializeOwned;

use crate::secrets::Secrets;

const MAX_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
pub struct TomlFile<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

impl TomlFile<'_> {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        if self.text.len() > MAX_BYTES {
            let problem = Problem::new("the file is over the limit of 1 MiB", "split it");
            return Err(problem.at(self.name));
        }
        toml::from_str(self.text).map_err(|error| {
            let message = Secrets::inherited().blank(error.message());
            let problem = misspelling(&message).unwrap_or_else(|| {
                Problem::new(message.trim(), "correct that line; the file is TOML")
            });
            self.place(error.span().unwrap_or_default(), problem)
        })
    }

    pub fn place(&self, span: Range<usize>, problem: Problem) -> Problem {
        problem.at(format_args!("{}:{}", self.name, line_at(self.text, span.start)))
    }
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

pub fn bad_pattern(error: &regex::Error) -> Problem {
    // The message draws the pattern over several lines.
    let message = error.to_string();
    let words: Vec<&str> = message
        .split_whitespace()
        .filter(|it| !it.starts_with('^') || it.contains(|it| it != '^'))
        .collect();
    Problem::new(words.join(" "), "correct the regular expression; a backslash makes a sign plain")
}
