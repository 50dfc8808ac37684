//! What a proposer offers for a statement, and what an episode races against it.

use planwright_plan::action::PlanAction;

use crate::change::Change;
use crate::statement::Statement;

/// A text, perhaps steered, and the changes that it needs.
#[derive(Debug, Clone, PartialEq)]
pub struct Fix {
    /// The statement's own text, or a rewrite of it. Its steering replaces any hint that it has.
    pub sql: String,
    pub action: PlanAction,
    pub changes: Vec<Change>,
}

/// The kinds of fix that a run looks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Kinds {
    pub steering: bool,
    pub rewrite: bool,
    pub statistics: bool,
    pub setting: bool,
    pub index: bool,
}

impl Kinds {
    pub const NONE: Kinds =
        Kinds { steering: false, rewrite: false, statistics: false, setting: false, index: false };
    pub const STEERING: Kinds = Kinds { steering: true, ..Kinds::NONE };
    /// Those that are for one statement.
    pub const OWN: Kinds = Kinds { rewrite: true, ..Kinds::STEERING };
    pub const ALL: Kinds = Kinds { statistics: true, setting: true, index: true, ..Kinds::OWN };

    pub fn has_changes(self) -> bool {
        self.setting || self.needs_sandbox()
    }

    pub fn needs_sandbox(self) -> bool {
        self.statistics || self.index
    }
}

impl Fix {
    /// One that changes the plan alone.
    pub fn steering(statement: &Statement, action: PlanAction) -> Fix {
        Fix { sql: statement.sql.clone(), action, changes: Vec::new() }
    }
}
