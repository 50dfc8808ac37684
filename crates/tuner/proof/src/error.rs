//! What ends a plan, a statement or the whole command.

use planwright_base::files::FileError;
use planwright_base::problem::Problem;
use planwright_model::backend::BackendError;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum TuneError {
    #[error(transparent)]
    Backend(#[from] BackendError),
    #[error(transparent)]
    Store(#[from] FileError),
    /// The workload's time ran out before the statement was measured.
    #[error("the time ran out")]
    OutOfTime,
}

impl TuneError {
    /// The problem, if it concerns one statement alone. Any other error ends the command.
    pub fn of_statement(self) -> Result<Problem, TuneError> {
        match self {
            TuneError::Backend(error) => Ok(error.of_statement()?),
            TuneError::OutOfTime => Ok(Problem::new(self.to_string(), "raise --time")),
            fatal => Err(fatal),
        }
    }
}

/// An error that one plan raises rules out that plan, not the statement.
pub fn rejection<T>(result: Result<T, BackendError>) -> Result<Result<T, Problem>, TuneError> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(BackendError::Rejected { problem, .. }) => Ok(Err(problem)),
        Err(other) => Err(other.into()),
    }
}
