//! Sorts the server's errors by what to do about them.

use planwright_base::problem::Problem;
use planwright_model::backend::BackendError;
use planwright_postgres_client::{Error, ServerMessage};

use crate::analysis::AnalysisError;

pub const QUERY_CANCELED: &str = "57014";
const CONFLICT_RETRIES: u32 = 5;
/// Few, because the statement itself may be what brings the server down.
const LOST_RETRIES: u32 = 2;

pub type Step<T> = Result<T, Setback>;

pub enum Setback {
    Passing { problem: Problem, most_retries: u32 },
    Final(BackendError),
}

impl Setback {
    pub fn in_analysis(error: AnalysisError, sql: &str) -> Setback {
        match error {
            AnalysisError::Refused(problem) => Setback::Final(BackendError::Refused(problem)),
            AnalysisError::Statement(error) => Setback::in_text(error, sql),
            AnalysisError::Catalog(error) => error.into(),
        }
    }

    /// For an error in `sql` as the user wrote it, so that its line can be named.
    fn in_text(error: Error, sql: &str) -> Setback {
        let position = if let Error::Server(message) = &error { message.position } else { None };
        let mut setback = Setback::from(error);
        if let Setback::Final(BackendError::Rejected { offset, .. }) = &mut setback {
            let byte =
                |n: usize| sql.char_indices().nth(n.saturating_sub(1)).map_or(sql.len(), |c| c.0);
            *offset = position.map(byte);
        }
        setback
    }
}

/// For an analysis that reads the catalog alone.
impl From<AnalysisError> for Setback {
    fn from(error: AnalysisError) -> Setback {
        Setback::in_analysis(error, "")
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Setback {
        match error {
            Error::Interrupted => Setback::Final(BackendError::Interrupted),
            Error::Server(message) => from_server(&message),
            // A standby ends the whole session if a conflict finds it inside a savepoint.
            Error::Lost(why) if why.contains("conflict with recovery") => conflict(why),
            Error::Lost(why) => Setback::Passing {
                problem: Problem::new(
                    format!("the connection was lost ({why})"),
                    "look in the server's log, then rerun with the same --out",
                ),
                most_retries: LOST_RETRIES,
            },
        }
    }
}

fn conflict(cause: String) -> Setback {
    let next = "rerun with the same --out; on a standby, raise max_standby_streaming_delay or \
                turn on hot_standby_feedback";
    Setback::Passing { problem: Problem::new(cause, next), most_retries: CONFLICT_RETRIES }
}

fn from_server(message: &ServerMessage) -> Setback {
    let problem = |next: &str| Problem::new(&message.message, next);
    let next = match message.code.as_str() {
        "40001" | "40P01" => return conflict(message.message.clone()),
        "55P03" => {
            let next = "rerun with the same --out once the other session has let go of its lock";
            return Setback::Passing { problem: problem(next), most_retries: 3 };
        }
        QUERY_CANCELED => {
            let problem = problem("rerun with the same --out to try the statement again");
            return Setback::Final(BackendError::Obstructed(problem));
        }
        "25006" => {
            let cause = format!("the statement tried to write ({})", message.message);
            let problem = Problem::new(cause, "tune only its part that reads");
            return Setback::Final(BackendError::Refused(problem));
        }
        "42601" => "mend the syntax; a parameter is written $1, with a '-- params: [...]' line",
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
    Setback::Final(BackendError::Rejected { problem: problem(next), offset: None })
}
