//! What ends a bench or a profile early.

use std::fmt::Display;

use planwright_base::files::FileError;
use planwright_base::problem::Problem;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum BenchError {
    BadInput(Problem),
    CouldNotRun(Problem),
    Interrupted,
}

impl BenchError {
    /// The operating system refused what `doing` names.
    pub(crate) fn system(doing: &str, error: impl Display) -> BenchError {
        let next = "check the free space and the limits on files and processes; \
                    Linux 5.4 or later is needed";
        BenchError::CouldNotRun(Problem::new(format!("cannot {doing}: {error}"), next))
    }
}

impl From<Problem> for BenchError {
    fn from(problem: Problem) -> BenchError {
        BenchError::BadInput(problem)
    }
}

impl From<FileError> for BenchError {
    fn from(error: FileError) -> BenchError {
        match error {
            FileError::BadInput(problem) => BenchError::BadInput(problem),
            FileError::Unusable(problem) => BenchError::CouldNotRun(problem),
        }
    }
}
