//! Errors for a client that goes on after them.

use itertools::Itertools;
use planwright_base::cut_to;
use planwright_base::problem::Problem;
use planwright_base::secrets::without_passwords;
use planwright_model::backend::BackendError;
use planwright_model::statement::Statement;
use planwright_proof::TuneError;

const MAX_NAMED: usize = 50;

pub(crate) fn problem_of(error: TuneError) -> Problem {
    let problem = match error {
        TuneError::Backend(
            BackendError::Refused(problem)
            | BackendError::Rejected { problem, .. }
            | BackendError::Obstructed(problem)
            | BackendError::Unavailable(problem),
        ) => problem,
        TuneError::Store(error) => error.into_problem(),
        other => Problem::new(other.to_string(), "start again"),
    };
    Problem { cause: without_passwords(&problem.cause), ..problem }
}

pub(crate) fn find_statement<'a>(
    statements: &'a [Statement],
    name: &str,
) -> Result<&'a Statement, Problem> {
    statements.iter().find(|statement| statement.name == name).ok_or_else(|| {
        let next = match statements {
            [] => "no workload was given, so send sql".to_owned(),
            _ => format!("use one of {}", names(statements)),
        };
        Problem::new(format!("there is no statement {}", cut_to(name, 100)), next)
    })
}

pub(crate) fn names(statements: &[Statement]) -> String {
    let more = (statements.len() > MAX_NAMED).then_some("…");
    statements.iter().take(MAX_NAMED).map(|it| it.name.as_str()).chain(more).join(", ")
}
