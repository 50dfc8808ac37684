//! A value that is shown to the user, with its place and the options that settle it.

use std::borrow::Cow;
use std::fmt::Display;

use planwright_types::Error;

const MAX_CHARS_SHOWN: usize = 100;

#[derive(Clone)]
pub struct Example {
    pub line: u64,
    pub text: String,
}

impl Example {
    pub fn new(line: u64, text: &str) -> Example {
        Example { line, text: text.chars().take(MAX_CHARS_SHOWN).collect() }
    }

    /// `--as-text` settles any value, so it is always the last of the `options`.
    pub fn refusal(&self, column: &str, cause: impl Display, options: impl Display) -> Error {
        let Example { line, text } = self;
        Error::invalid(
            format!("line {line}, column {column}: {text:?} {cause}"),
            format!("{options}, or keep the column as written with --as-text {}", argument(column)),
        )
    }
}

/// So that advice can be pasted into a shell.
pub fn argument(text: &str) -> Cow<'_, str> {
    shell_words::quote(text)
}
