//! How anything that went wrong, or nearly did, is told to the user.

use std::fmt;

use serde::{Deserialize, Serialize};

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

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    pub code: String,
    pub message: String,
}

impl Warning {
    pub fn new(code: &str, message: impl Into<String>) -> Warning {
        Warning { code: code.to_owned(), message: message.into() }
    }
}

/// The line, counted from 1, on which the byte at `offset` stands.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}
