//! Small steps in reading and rewriting SQL text.

use std::ops::Range;

use itertools::Itertools;
use planwright_base::lexer::{Kind, Token};

/// `text` with each range of bytes replaced. The ranges must be in order, and must not overlap.
pub fn spliced<S: AsRef<str>>(
    text: &str,
    edits: impl IntoIterator<Item = (Range<usize>, S)>,
) -> String {
    let (mut result, mut copied) = (String::with_capacity(text.len()), 0);
    for (bytes, replacement) in edits {
        result.extend([&text[copied..bytes.start], replacement.as_ref()]);
        copied = bytes.end;
    }
    result + &text[copied..]
}

/// 0 for `$1`.
pub fn parameter_index(token: &Token) -> Option<usize> {
    let number = token.text.strip_prefix('$').filter(|_| token.kind == Kind::Parameter)?;
    number.parse::<usize>().ok()?.checked_sub(1)
}

/// The text form of an array. `None` is NULL.
pub fn array_value<S: AsRef<str>>(items: impl IntoIterator<Item = Option<S>>) -> String {
    let quoted = |it: S| format!("\"{}\"", it.as_ref().replace('\\', "\\\\").replace('"', "\\\""));
    format!("{{{}}}", items.into_iter().map(|it| it.map_or("NULL".to_owned(), quoted)).join(","))
}
