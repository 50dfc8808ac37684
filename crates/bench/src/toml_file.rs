//! Reads the TOML that users write, and places each mistake on its line.

use std::ops::Range;
use std::sync::LazyLock;

use itertools::Itertools;
use planwright_base::problem::{Problem, line_at};
use planwright_base::typos;
use regex::Regex;
use serde::de::DeserializeOwned;

use crate::secrets::Secrets;

const MAX_BYTES: usize = 1 << 20;

/// `"C:\tools\bin"` is valid TOML, for a text with a tab and a backspace.
static WINDOWS_PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^[^#'"\n]*=[ \t\[]*"[A-Z]:\\[befnrt][a-z]"#).expect("the pattern is valid")
});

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
        let parsed = toml::from_str(self.text).map_err(|error| {
            let (message, span) = (Secrets::inherited().redact(error.message()), error.span());
            let span = span.unwrap_or_default();
            let problem = typos::in_toml(self.text, span.start, &message).unwrap_or_else(|| {
                Problem::new(message.trim(), "correct that line; the file is TOML")
            });
            self.place(span, problem)
        })?;
        match WINDOWS_PATH.find(self.text) {
            Some(path) => Err(self.place(path.range(), typos::backslash_in_quotes())),
            None => Ok(parsed),
        }
    }

    pub fn place(&self, span: Range<usize>, problem: Problem) -> Problem {
        problem.at(format_args!("{}:{}", self.name, line_at(self.text, span.start)))
    }
}

pub fn bad_pattern(error: &regex::Error) -> Problem {
    // The message draws the pattern over several lines.
    let message = error.to_string();
    let is_pointer = |word: &&str| word.chars().all(|it| it == '^');
    let mut words = message.split_whitespace().filter(|word| !is_pointer(word));
    Problem::new(words.join(" "), "correct the regular expression; a backslash makes a sign plain")
}
