//! Why a sandbox could not be made, used or removed.

use planwright_base::problem::Problem;
use planwright_postgres_client::{ConnectError, Error};

pub type Result<T> = std::result::Result<T, SandboxError>;

pub const FREE_ROOM: &str = "free some room on the sandbox's server, or name another with --on";

#[derive(Debug, Clone, thiserror::Error)]
pub enum SandboxError {
    /// The database that was named will not do.
    #[error(transparent)]
    BadInput(Problem),
    #[error(transparent)]
    CouldNotRun(Problem),
    #[error("interrupted")]
    Interrupted,
}

impl SandboxError {
    pub(crate) fn bad_input(cause: impl Into<String>, next: impl Into<String>) -> SandboxError {
        SandboxError::BadInput(Problem::new(cause, next))
    }

    pub(crate) fn could_not_run(cause: impl Into<String>, next: impl Into<String>) -> SandboxError {
        SandboxError::CouldNotRun(Problem::new(cause, next))
    }

    pub(crate) fn at(self, place: impl std::fmt::Display) -> SandboxError {
        match self {
            SandboxError::BadInput(problem) => SandboxError::BadInput(problem.at(place)),
            SandboxError::CouldNotRun(problem) => SandboxError::CouldNotRun(problem.at(place)),
            SandboxError::Interrupted => self,
        }
    }
}

impl From<Error> for SandboxError {
    fn from(error: Error) -> SandboxError {
        let next = match &error {
            Error::Interrupted => return SandboxError::Interrupted,
            Error::Lost(_) => "look in the server's log, and run the command again",
            Error::Server(message) => match message.code.as_str() {
                "42501" => "grant that right, or connect as a user who has it",
                "53100" => FREE_ROOM,
                "55P03" | "55006" => "run the command again once the other session has ended",
                _ => "look in the server's log, mend that, and run the command again",
            },
        };
        SandboxError::could_not_run(error.to_string(), next)
    }
}

impl From<ConnectError> for SandboxError {
    fn from(error: ConnectError) -> SandboxError {
        SandboxError::CouldNotRun(error.problem)
    }
}

/// The first few names of a list that may be long.
pub fn first_few(names: &[String]) -> String {
    const SHOWN: usize = 5;
    match names.split_at_checked(SHOWN) {
        Some((first, rest @ [_, ..])) => format!("{}, and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
