//! An error as a client gets it: SQLSTATE, cause and hint.

use std::fmt::Display;
use std::io;

use arrow::error::ArrowError;
use planwright_exec::{Error, ErrorKind};

pub type Result<T, E = Fault> = std::result::Result<T, E>;

const OUT_OF_MEMORY: &str = "53200";

/// Drivers act on these, which the engine's kinds of error do not tell apart.
const CODES_BY_WORDS: [(ErrorKind, &str, &str); 8] = [
    (ErrorKind::Invalid, "syntax error", "42601"),
    (ErrorKind::Invalid, "there is no table", "42P01"),
    (ErrorKind::Invalid, "there is no column", "42703"),
    (ErrorKind::Invalid, "passes the limit of", "54001"),
    (ErrorKind::Value, "cannot cast", "22P02"),
    (ErrorKind::Value, "divides by zero", "22012"),
    (ErrorKind::Value, "overflow", "22003"),
    (ErrorKind::Resources, "out of memory", OUT_OF_MEMORY),
];

#[derive(Debug, Clone)]
pub struct Fault {
    pub code: &'static str,
    pub cause: String,
    pub next: String,
    /// Whether it ends the connection.
    pub is_fatal: bool,
}

impl Fault {
    pub fn new(code: &'static str, cause: impl Into<String>, next: impl Into<String>) -> Fault {
        Fault { code, cause: cause.into(), next: next.into(), is_fatal: false }
    }

    pub fn fatal(code: &'static str, cause: impl Into<String>, next: impl Into<String>) -> Fault {
        Fault::new(code, cause, next).made_fatal()
    }

    pub fn made_fatal(self) -> Fault {
        Fault { is_fatal: true, ..self }
    }

    pub fn protocol(cause: impl Display) -> Fault {
        Fault::new("08P01", cause.to_string(), "use a PostgreSQL driver that speaks protocol 3")
    }

    pub fn unsupported(what: impl Display, next: &str) -> Fault {
        Fault::new("0A000", format!("{what} is not supported"), next)
    }

    pub fn no_room(what: &str) -> Fault {
        let next = "try again, close some prepared statements, or raise --memory";
        Fault::new(OUT_OF_MEMORY, format!("the server has no room for {what}"), next)
    }

    pub fn stopping() -> Fault {
        Fault::fatal("57P01", "the server is stopping", "connect again once it is back")
    }

    pub fn fields(&self, severity: &str) -> Vec<(u8, String)> {
        let fields = [severity, severity, self.code, &self.cause, &self.next];
        // A zero byte would end the field.
        b"SVCMH".iter().copied().zip(fields.map(|text| text.replace('\0', "\\0"))).collect()
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Fault {
        let worded = CODES_BY_WORDS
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
        Fault::new(worded.map_or(code, |it| it.2), error.cause(), error.next())
    }
}

impl From<ArrowError> for Fault {
    fn from(error: ArrowError) -> Fault {
        Error::from(error).into()
    }
}

/// Of the socket.
impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Fault {
        Fault::fatal("08006", format!("the connection failed: {error}"), "connect again")
    }
}
