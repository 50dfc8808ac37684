//! Gives values to the statements that were captured without any.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use planwright_model::backend::{Backend, BackendError};
use planwright_model::statement::Statement;
use planwright_model::traffic::Values;

use crate::failure::Failure;

/// After this, the lighter statements take their first values without being run.
const MAX_TIME: Duration = Duration::from_secs(20);

/// A statement for which none can be made keeps a `defect`, which says why. No run of a statement
/// takes longer than `timeout`.
pub fn with_values(
    backend: &mut dyn Backend,
    mut statements: Vec<Statement>,
    timeout: Duration,
) -> Result<Vec<Statement>, Failure> {
    let end = Instant::now() + MAX_TIME;
    let lacking = statements.iter_mut().filter(|it| it.traffic.values == Values::Missing);
    let mut lacking = Vec::from_iter(lacking);
    lacking.sort_by_key(|it| Reverse(it.traffic.recorded.map(|it| it.microseconds)));
    for statement in lacking {
        let time = end.saturating_duration_since(Instant::now()).min(timeout);
        match backend.make_up_values(statement, time) {
            Ok(made) => *statement = made,
            Err(error) => {
                if matches!(error, BackendError::Refused(_)) {
                    statement.traffic.values = Values::Refused;
                }
                statement.defect = Some(error.of_statement()?);
            }
        }
    }
    Ok(statements)
}
