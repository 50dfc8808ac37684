//! Gives values to the statements that were captured without any.

use planwright_model::backend::Backend;
use planwright_model::statement::Statement;
use planwright_model::traffic::Values;

use crate::failure::Failure;

/// A statement for which none can be made keeps a `defect`, which says why.
pub fn with_values(
    backend: &mut dyn Backend,
    mut statements: Vec<Statement>,
) -> Result<Vec<Statement>, Failure> {
    for statement in statements.iter_mut().filter(|it| it.traffic.values == Values::Missing) {
        match backend.make_up_values(statement) {
            Ok(made) => *statement = made,
            Err(error) => statement.defect = Some(error.of_statement()?),
        }
    }
    Ok(statements)
}
