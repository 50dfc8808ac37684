//! Another text for a statement, with the reasons why it gives the same result.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::semantics::Table;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rewrite {
    pub sql: String,
    /// In the order in which they were applied.
    pub steps: Vec<Step>,
    /// It is valid only while all of these hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rests_on: Vec<Constraint>,
}

/// One use of a rule. It quotes no value.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub rule: String,
    /// What it does here, such as "counts votes before the join".
    pub change: String,
    pub why_valid: String,
    /// Present if ORMs write this pattern.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub orm: Option<OrmAdvice>,
}

/// The usual change in an application's code.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct OrmAdvice {
    pub django: String,
    pub rails: String,
    pub sqlalchemy: String,
}

/// Tables are named as by [`Table::name`].
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Constraint {
    NotNull { table: String, column: String },
    Unique { table: String, columns: Vec<String> },
    ForeignKey { table: String, columns: Vec<String>, parent: String, parent_columns: Vec<String> },
}

impl Constraint {
    pub fn table(&self) -> &str {
        let (Constraint::NotNull { table, .. }
        | Constraint::Unique { table, .. }
        | Constraint::ForeignKey { table, .. }) = self;
        table
    }

    /// `table` is what [`Constraint::table`] names now.
    pub fn holds_in(&self, table: &Table) -> bool {
        match self {
            Constraint::NotNull { column, .. } => {
                table.column(column).is_some_and(|it| it.not_null)
            }
            Constraint::Unique { columns, .. } => {
                table.keys.iter().any(|key| key.iter().all(|column| columns.contains(column)))
            }
            Constraint::ForeignKey { columns, parent, parent_columns, .. } => {
                let wanted = (columns, parent, parent_columns);
                let mut keys = table.foreign_keys.iter();
                keys.any(|key| (&key.columns, &key.parent, &key.parent_columns) == wanted)
            }
        }
    }
}

impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Constraint::NotNull { table, column } => write!(f, "{table}.{column} is NOT NULL"),
            Constraint::Unique { table, columns } => {
                write!(f, "{table} ({}) is unique", columns.join(", "))
            }
            Constraint::ForeignKey { table, columns, parent, parent_columns } => {
                let (from, to) = (columns.join(", "), parent_columns.join(", "));
                write!(f, "{table} ({from}) references {parent} ({to})")
            }
        }
    }
}
