//! What ends a bench or a profile early.

use std::fmt::Display;

use planwright_base::problem::Problem;
use planwright_store::StoreError;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LabError {
    BadInput(Problem),
    CouldNotRun(Problem),
    Interrupted,
}

impl LabError {
    /// The operating system refused what `doing` names.
    pub(crate) fn system(doing: &str, error: impl Display) -> LabError {
        let next = "check the free space and the limits on files and processes; \
                    Linux 5.4 or later is needed";
        LabError::CouldNotRun(Problem::new(format!("cannot {doing}: {error}"), next))
    }
}

impl From<Problem> for LabError {
    fn from(problem: Problem) -> LabError {
        LabError::BadInput(problem)
    }
}

impl From<StoreError> for LabError {
    fn from(error: StoreError) -> LabError {
        match error {
            StoreError::BadInput(problem) => LabError::BadInput(problem),
            StoreError::Unusable(problem) => LabError::CouldNotRun(problem),
        }
    }
}
