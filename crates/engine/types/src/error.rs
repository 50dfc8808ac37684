//! Why the engine gave no answer.

use arrow::error::ArrowError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The statement or an argument is wrong: its syntax, a name or a type.
    Invalid,
    /// The statement would write, or read outside the folder.
    Forbidden,
    /// DuckDB may answer this, but the engine cannot yet give the same answer.
    Unsupported,
    /// A value overflowed, or could not be converted.
    Value,
    /// The query does not fit the memory budget or the spill limit.
    Resources,
    /// A file is damaged, or cannot be read or written.
    File,
    Cancelled,
    /// A bug in the engine.
    Internal,
}

/// A cause, and what to do about it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}; {}", .0.cause, .0.next)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    cause: String,
    next: String,
}

impl Error {
    pub fn new(kind: ErrorKind, cause: impl Into<String>, next: impl Into<String>) -> Error {
        Error(Box::new(Details { kind, cause: cause.into(), next: next.into() }))
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    pub fn next(&self) -> &str {
        &self.0.next
    }
}

/// Shorthands for [`Error::new`].
impl Error {
    pub fn invalid(cause: impl Into<String>, next: impl Into<String>) -> Error {
        Error::new(ErrorKind::Invalid, cause, next)
    }

    /// `what` names the form: "PIVOT", "the function foo".
    pub fn unsupported(what: impl std::fmt::Display) -> Error {
        let cause = format!("{what} is not supported");
        Error::new(ErrorKind::Unsupported, cause, "write the statement without it")
    }

    pub fn value(cause: impl Into<String>, next: impl Into<String>) -> Error {
        Error::new(ErrorKind::Value, cause, next)
    }

    pub fn internal(cause: impl std::fmt::Display) -> Error {
        let next = "this is a bug in planwright; please report it with the statement";
        Error::new(ErrorKind::Internal, format!("internal error: {cause}"), next)
    }

    /// A result would pass `Context::max_bytes`. The caller tries again with fewer rows.
    pub fn too_large(bytes: usize) -> Error {
        let cause = format!("a value needs at least {bytes} bytes, more than the budget allows");
        Error::new(ErrorKind::Resources, cause, "raise the memory budget")
    }

    /// With a better next step.
    pub fn with_next(mut self, next: impl Into<String>) -> Error {
        self.0.next = next.into();
        self
    }

    pub fn at(mut self, place: impl std::fmt::Display) -> Error {
        self.0.cause = format!("{place}: {}", self.0.cause);
        self
    }
}

/// Fails if the statement has this form, which the engine does not support.
pub fn refuse(is_present: bool, form: impl std::fmt::Display) -> Result<()> {
    if is_present { Err(Error::unsupported(form)) } else { Ok(()) }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Error {
        Error::internal(error)
    }
}
