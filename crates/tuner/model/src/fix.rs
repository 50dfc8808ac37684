//! What a proposer offers for a statement, and what an episode races against it.

use planwright_plan::action::PlanAction;

use crate::statement::Statement;

/// A text, perhaps steered, and the changes that it needs.
#[derive(Debug, Clone, PartialEq)]
pub struct Fix {
    /// The statement's own text, or a rewrite of it. Its steering replaces any hint that it has.
    pub sql: String,
    pub action: PlanAction,
    pub changes: Vec<Change>,
}

/// Something done to the database, such as making an index. It touches every statement.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    /// One statement.
    pub sql: String,
}

/// The kinds of fix that a run looks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Kinds {
    pub steering: bool,
    pub rewrite: bool,
}

impl Kinds {
    pub const STEERING: Kinds = Kinds { steering: true, rewrite: false };
    pub const ALL: Kinds = Kinds { steering: true, rewrite: true };
}

impl Fix {
    /// One that changes the plan alone.
    pub fn steering(statement: &Statement, action: PlanAction) -> Fix {
        Fix { sql: statement.sql.clone(), action, changes: Vec::new() }
    }
}
