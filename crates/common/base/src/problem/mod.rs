//! How anything that went wrong, or nearly did, is told to the user.

mod warning;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::warning::{Warning, WarningCode};

/// A cause, and what to do about it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{cause}; {next}")]
pub struct Problem {
    pub cause: String,
    pub next: String,
}

impl Problem {
    pub fn new(cause: impl Into<String>, next: impl Into<String>) -> Problem {
        Problem { cause: cause.into(), next: next.into() }
    }

    pub fn at(self, place: impl fmt::Display) -> Problem {
        Problem { cause: format!("{place}: {}", self.cause), ..self }
    }
}

/// The line, counted from 1, on which the byte at `offset` stands.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}
