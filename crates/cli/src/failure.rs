//! What ends a command early, and the exit status that says so.

use planwright_base::files::FileError;
use planwright_base::problem::Problem;
use planwright_base::secrets::without_passwords;
use planwright_bench::BenchError;
use planwright_model::backend::BackendError;
use planwright_postgres::SetupError;
use planwright_proof::TuneError;
use planwright_sandbox::SandboxError;

use crate::terminal;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Finding = 1,
    BadInput = 2,
    CouldNotRun = 3,
    Interrupted = 130,
}

#[derive(Debug, Clone)]
pub struct Failure {
    pub exit: Exit,
    pub problem: Problem,
}

impl Failure {
    pub fn new(exit: Exit, problem: Problem) -> Failure {
        Failure { exit, problem: Problem { cause: without_passwords(&problem.cause), ..problem } }
    }

    pub fn bad_input(cause: impl Into<String>, next: impl Into<String>) -> Failure {
        Problem::new(cause, next).into()
    }

    pub fn could_not_run(problem: Problem) -> Failure {
        Failure::new(Exit::CouldNotRun, problem)
    }

    /// No statement could be `done`. That is their own fault, unless one was obstructed.
    pub fn of_all_statements(done: &str, is_obstructed: bool) -> Failure {
        let cause = format!("no statement could be {done}");
        let exit = if is_obstructed { Exit::CouldNotRun } else { Exit::BadInput };
        Failure::new(exit, Problem::new(cause, "see the reason given for each"))
    }

    /// For what should never fail, such as writing to memory.
    pub fn bug(error: impl ToString) -> Failure {
        Failure::could_not_run(Problem::new(error.to_string(), "report this"))
    }

    pub fn report(&self) -> Exit {
        terminal::explain("error", &self.problem);
        self.exit
    }
}

/// A problem that no other error wraps is one with what the user gave.
impl From<Problem> for Failure {
    fn from(problem: Problem) -> Failure {
        Failure::new(Exit::BadInput, problem)
    }
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Failure {
        match error {
            FileError::BadInput(problem) => problem.into(),
            FileError::Unusable(problem) => Failure::could_not_run(problem),
        }
    }
}

impl From<BackendError> for Failure {
    fn from(error: BackendError) -> Failure {
        match error {
            BackendError::Interrupted => Failure::new(
                Exit::Interrupted,
                Problem::new("interrupted", "run the command again"),
            ),
            BackendError::Refused(problem)
            | BackendError::Rejected { problem, .. }
            | BackendError::Obstructed(problem)
            | BackendError::Unavailable(problem) => Failure::could_not_run(problem),
        }
    }
}

impl From<BenchError> for Failure {
    fn from(error: BenchError) -> Failure {
        match error {
            BenchError::BadInput(problem) => problem.into(),
            BenchError::CouldNotRun(problem) => Failure::could_not_run(problem),
            BenchError::Interrupted => BackendError::Interrupted.into(),
        }
    }
}

impl From<SandboxError> for Failure {
    fn from(error: SandboxError) -> Failure {
        match error {
            SandboxError::BadInput(problem) => problem.into(),
            SandboxError::CouldNotRun(problem) => Failure::could_not_run(problem),
            SandboxError::Interrupted => BackendError::Interrupted.into(),
        }
    }
}

impl From<SetupError> for Failure {
    fn from(error: SetupError) -> Failure {
        match error {
            SetupError::BadConfig(problem) => problem.into(),
            SetupError::Backend(error) => error.into(),
        }
    }
}

impl From<TuneError> for Failure {
    fn from(error: TuneError) -> Failure {
        match error {
            TuneError::Backend(error) => error.into(),
            TuneError::Store(error) => error.into(),
            TuneError::OutOfTime => {
                Failure::could_not_run(Problem::new(error.to_string(), "raise --time"))
            }
        }
    }
}
