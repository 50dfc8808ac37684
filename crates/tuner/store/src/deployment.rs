//! What `export --apply` wrote to a hint table or a stash, and what it takes to undo that.
//!
//! It is kept apart from the entry, which a later proof may replace while the rows stay.

use planwright_model::backend::Environment;
use planwright_model::hint_table::{Destination, RoleSetting, Rows, Usage};
use planwright_plan::advice;
use serde::{Deserialize, Serialize};

use crate::Entry;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Deployment {
    pub name: String,
    pub key: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub search_path: String,
    pub database: String,
    pub identity: String,
    #[serde(default, skip_serializing_if = "Destination::is_hint_table")]
    pub destination: Destination,
    /// In a stash, the advice.
    pub hint: String,
    pub applied_at: String,
    /// The application's mean time before any plan of ours was applied.
    pub before_ms: Option<f64>,
    /// Set while an apply or an undo is under way, so the table may or may not hold the rows.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pending: bool,
    /// Those that the rows also reach, with the user's leave.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_tables: Vec<String>,
    #[serde(default, skip_serializing_if = "Allowed::is_nothing")]
    pub allowed: Allowed,
    /// Made so that the application reads the rows. The last record to leave takes them back.
    #[serde(default, rename = "setting", skip_serializing_if = "Vec::is_empty")]
    pub settings: Vec<RoleSetting>,
    #[serde(rename = "row")]
    pub rows: Vec<DeployedRow>,
}

/// What the user lets be deployed although no proof covers it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Allowed {
    /// Values and list lengths that were not tried.
    pub unjudged: bool,
    pub varying_rows: bool,
}

impl Allowed {
    fn is_nothing(&self) -> bool {
        *self == Allowed::default()
    }

    pub fn or(self, other: Allowed) -> Allowed {
        Allowed {
            unjudged: self.unjudged || other.unjudged,
            varying_rows: self.varying_rows || other.varying_rows,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DeployedRow {
    pub key: String,
    pub query_id: i64,
    /// Someone else's hints, which the undo puts back.
    pub replaced: Option<String>,
    /// The server's counters at the apply.
    pub usage: Option<Usage>,
}

impl Entry {
    pub fn destination(&self) -> Destination {
        match self.advice().is_some() {
            true => Destination::Stash,
            false => Destination::HintTable,
        }
    }

    /// What a row there holds for it: its advice, or its hint.
    pub fn row_text(&self) -> &String {
        self.settings.get(advice::SETTING).unwrap_or(&self.hint)
    }
}

impl Deployment {
    /// True on a replica and on a physical copy too.
    pub fn has_identity_of(&self, environment: &Environment) -> bool {
        environment.is_at(&self.database, &self.identity)
    }

    pub fn may_be_on(&self, environment: &Environment) -> bool {
        self.has_identity_of(environment) || self.database == environment.database
    }

    /// A database that was dumped and restored has another identity, but still holds the rows.
    pub fn is_on(&self, environment: &Environment, rows: &Rows) -> bool {
        let holds_rows = || self.rows.iter().any(|row| rows.get(&row.key) == Some(&self.hint));
        self.has_identity_of(environment) || (self.may_be_on(environment) && holds_rows())
    }

    pub fn is_of(&self, entry: &Entry) -> bool {
        self.key == entry.key && self.search_path == entry.environment.search_path()
    }

    pub fn with_pending(&self, pending: bool) -> Deployment {
        Deployment { pending, ..self.clone() }
    }

    pub fn row(&self, key: &str) -> Option<&DeployedRow> {
        self.rows.iter().find(|row| row.key == key)
    }

    pub fn query_ids(&self) -> Vec<i64> {
        self.rows.iter().map(|row| row.query_id).collect()
    }
}
