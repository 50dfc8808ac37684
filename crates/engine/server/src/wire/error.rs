//! An error as a client gets it: SQLSTATE, cause and hint.

use std::fmt::Display;
use std::io;

use arrow::error::ArrowError;
use planwright_exec::{Error, ErrorKind};

pub type Result<T, E = PgError> = std::result::Result<T, E>;

const OUT_OF_MEMORY: &str = "53200";

/// Drivers act on these, which the engine's kinds of error do not tell apart.
const CODES_BY_MESSAGE: [(ErrorKind, &str, &str); 11] = [
    (ErrorKind::Invalid, "syntax error", "42601"),
    (ErrorKind::Invalid, "there is no table", "42P01"),
    (ErrorKind::Invalid, "there is no column", "42703"),
    (ErrorKind::Invalid, "passes the limit of", "54001"),
    (ErrorKind::Value, "on the catalog is not supported", "0A000"),
    (ErrorKind::Value, "there is no table", "42P01"),
    (ErrorKind::Value, "there is no setting", "42704"),
    (ErrorKind::Value, "cannot cast", "22P02"),
    (ErrorKind::Value, "divides by zero", "22012"),
    (ErrorKind::Value, "overflow", "22003"),
    (ErrorKind::Resources, "out of memory", OUT_OF_MEMORY),
];

#[derive(Debug, Clone)]
pub struct PgError {
    pub code: &'static str,
    pub cause: String,
    pub next: String,
    /// Whether it ends the connection.
    pub is_fatal: bool,
}

impl PgError {
    pub fn new(code: &'static str, cause: impl Into<String>, next: impl Into<String>) -> PgError {
        PgError { code, cause: cause.into(), next: next.into(), is_fatal: false }
    }

    pub fn fatal(code: &'static str, cause: impl Into<String>, next: impl Into<String>) -> PgError {
        PgError::new(code, cause, next).into_fatal()
    }

    pub fn into_fatal(self) -> PgError {
        PgError { is_fatal: true, ..self }
    }

    pub fn protocol(cause: impl Display) -> PgError {
        PgError::new("08P01", cause.to_string(), "use a PostgreSQL driver that speaks protocol 3")
    }

    pub fn unsupported(what: impl Display, next: &str) -> PgError {
        PgError::new("0A000", format!("{what} is not supported"), next)
    }

    pub fn out_of_memory(what: &str) -> PgError {
        let next = "try again, close some prepared statements, or raise --memory";
        PgError::new(OUT_OF_MEMORY, format!("the server has no room for {what}"), next)
    }

    pub fn stopping() -> PgError {
        PgError::fatal("57P01", "the server is stopping", "connect again once it is back")
    }

    pub fn fields(&self, severity: &str) -> Vec<(u8, String)> {
        let fields = [severity, severity, self.code, &self.cause, &self.next];
        // A zero byte would end the field.
        b"SVCMH".iter().copied().zip(fields.map(|text| text.replace('\0', "\\0"))).collect()
    }
}

impl From<Error> for PgError {
    fn from(error: Error) -> PgError {
        let worded = CODES_BY_MESSAGE
            .iter()
            .find(|(kind, words, _)| *kind == error.kind() && error.cause().contains(words));
        let code = match error.kind() {
            ErrorKind::Invalid => "42000",
            ErrorKind::Forbidden => "25006",
            ErrorKind::Unsupported => "0A000",
            ErrorKind::Value => "22000",
            ErrorKind::Resources => "53000",
            ErrorKind::File => "58030",
            ErrorKind::Cancelled => "57014",
            _ => "XX000",
        };
        PgError::new(worded.map_or(code, |it| it.2), error.cause(), error.next())
    }
}

impl From<ArrowError> for PgError {
    fn from(error: ArrowError) -> PgError {
        Error::from(error).into()
    }
}

/// Of the socket.
impl From<io::Error> for PgError {
    fn from(error: io::Error) -> PgError {
        PgError::fatal("08006", format!("the connection failed: {error}"), "connect again")
    }
}
