//! Sorts the server's errors by what to do about them.

use planwright_base::problem::Problem;
use planwright_model::backend::BackendError;
use planwright_postgres_client::{Error, ServerMessage};

use crate::analysis::AnalysisError;

pub const QUERY_CANCELED: &str = "57014";
const CONFLICT_RETRIES: u32 = 5;
const LOCK_RETRIES: u32 = 3;
/// Few, because the statement itself may be what brings the server down.
const LOST_RETRIES: u32 = 2;

/// The outcome of one attempt at a transaction.
pub type Attempt<T> = Result<T, AttemptError>;

pub enum AttemptError {
    Transient { problem: Problem, max_retries: u32 },
    Permanent(BackendError),
}

impl AttemptError {
    pub fn in_analysis(error: AnalysisError, sql: &str) -> AttemptError {
        match error {
            AnalysisError::Refused(problem) => {
                AttemptError::Permanent(BackendError::Refused(problem))
            }
            AnalysisError::Statement(error) => AttemptError::in_text(error, sql),
            AnalysisError::Catalog(error) => error.into(),
        }
    }

    /// For an error in `sql` as the user wrote it, so that its line can be named.
    fn in_text(error: Error, sql: &str) -> AttemptError {
        let position = if let Error::Server(message) = &error { message.position } else { None };
        let mut failure = AttemptError::from(error);
        if let AttemptError::Permanent(BackendError::Rejected { offset, .. }) = &mut failure {
            let byte =
                |n: usize| sql.char_indices().nth(n.saturating_sub(1)).map_or(sql.len(), |c| c.0);
            *offset = position.map(byte);
        }
        failure
    }
}

/// For an analysis that reads the catalog alone.
impl From<AnalysisError> for AttemptError {
    fn from(error: AnalysisError) -> AttemptError {
        AttemptError::in_analysis(error, "")
    }
}

impl From<Error> for AttemptError {
    fn from(error: Error) -> AttemptError {
        match error {
            Error::Interrupted => AttemptError::Permanent(BackendError::Interrupted),
            Error::Server(message) => from_server(&message),
            // A standby ends the whole session if a conflict finds it inside a savepoint.
            Error::Lost(why) if why.contains("conflict with recovery") => conflict(why),
            Error::Lost(why) => AttemptError::Transient {
                problem: Problem::new(
                    format!("the connection was lost ({why})"),
                    "look in the server's log, then rerun with the same --out",
                ),
                max_retries: LOST_RETRIES,
            },
        }
    }
}

fn conflict(cause: String) -> AttemptError {
    let next = "rerun with the same --out; on a standby, raise max_standby_streaming_delay or \
                turn on hot_standby_feedback";
    AttemptError::Transient { problem: Problem::new(cause, next), max_retries: CONFLICT_RETRIES }
}

fn from_server(message: &ServerMessage) -> AttemptError {
    let problem = |next: &str| Problem::new(&message.message, next);
    let next = match message.code.as_str() {
        "40001" | "40P01" => return conflict(message.message.clone()),
        "55P03" => {
            let next = "rerun with the same --out once the other session has let go of its lock";
            return AttemptError::Transient { problem: problem(next), max_retries: LOCK_RETRIES };
        }
        QUERY_CANCELED => {
            let problem = problem("rerun with the same --out to try the statement again");
            return AttemptError::Permanent(BackendError::Obstructed(problem));
        }
        "25006" => {
            let cause = format!("the statement tried to write ({})", message.message);
            let problem = Problem::new(cause, "tune only its part that reads");
            return AttemptError::Permanent(BackendError::Refused(problem));
        }
        "42601" => "mend the syntax; a parameter is written $1, with a '-- params:' line",
        "42704" => "check the name; if it is a setting of the application's, give it with --set",
        "42P01" | "3F000" => "check the name, or give the application's --set search_path=SCHEMA",
        "42501" => "grant that right, or give the application's role with --role",
        "53400" => "allow more with --set temp_file_limit=50GB",
        "22P02" => {
            "mend the value; if the application sends another type, cast the parameter, as in $1::numeric"
        }
        "42P18" => "give the parameter a type, as in $1::int",
        _ => match &message.hint {
            Some(hint) => hint.trim_end_matches('.'),
            None => "run the statement in psql, and mend it or its sample values",
        },
    };
    AttemptError::Permanent(problem(next).into())
}
