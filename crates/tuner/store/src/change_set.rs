//! What the search for indexes, statistics and settings found for a whole workload.

use planwright_base::problem::Warning;
use planwright_model::backend::Environment;
use planwright_model::change::{Change, Definition};
use planwright_model::sandbox::WriteCost;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ChangeSet {
    /// The recommended set, in the order to make it. It was proven together.
    pub changes: Vec<ProvenChange>,
    /// Those that only a fix other than the recommended one needs. Each such fix's changes were
    /// proven against the whole workload, but not beside the recommended set.
    pub other_changes: Vec<ProvenChange>,
    /// One for each statement that the recommended set was judged against.
    pub effects: Vec<Effect>,
    /// Those that sped a statement up, and are not offered.
    pub rejected: Vec<Rejected>,
    /// The likeliest candidates, where there was no sandbox or no time to try them.
    pub untested: Vec<Untested>,
    pub warnings: Vec<Warning>,
    /// Names the sandbox, without a password, if the run had one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ProvenChange {
    #[serde(flatten)]
    pub change: Change,
    /// What the plans wasted without it. It quotes no value.
    pub why: String,
    /// The names of the statements whose fixes need it.
    pub statements: Vec<String>,
    /// An index's, on the sandbox.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub build_ms: Option<f64>,
    /// Empty for an index if no write could be measured.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writes: Vec<WriteCost>,
    /// The existing indexes that it makes redundant.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub makes_redundant: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub caveats: Vec<String>,
    pub proven_at: String,
    /// Of the database that it is meant for, not of the sandbox.
    pub environment: Environment,
}

/// What the recommended set does to one call of a statement.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    pub statement: String,
    /// The calls that it counts for.
    pub weight: f64,
    /// As written, with no change.
    pub before_ms: f64,
    /// With its recommended fix, if that needs a change. Otherwise the same as before.
    pub after_ms: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Rejected {
    pub changes: Vec<Change>,
    /// Such as "report:2 is 3.10x slower with it". It quotes no value.
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Untested {
    pub changes: Vec<Change>,
    pub why: String,
    pub statements: Vec<String>,
}

impl ChangeSet {
    pub fn find(&self, name: &str) -> Option<&ProvenChange> {
        self.changes.iter().chain(&self.other_changes).find(|it| it.change.name == name)
    }
}

/// A few words for each change, without any value. One that only serves another is left out.
pub fn titles(changes: &[Change]) -> Vec<String> {
    let serves_another = |change: &Change| match &change.definition {
        Definition::Extension { .. } => changes.iter().any(|it| it.index().is_some()),
        Definition::Analyze { table } => changes
            .iter()
            .any(|it| it != change && it.kind() == change.kind() && it.table() == Some(table)),
        _ => false,
    };
    let title = |Change { name, definition }: &Change| match definition {
        Definition::Extension { .. } => format!("extension {name}"),
        Definition::Index(_) => format!("index {name}"),
        Definition::Target { table, column, .. } => {
            format!("statistics target for {}.{column}", table.name)
        }
        Definition::Distinct { table, column, option, .. } => {
            format!("{option} for {}.{column}", table.name)
        }
        Definition::Extended { .. } => format!("statistics {name}"),
        Definition::Analyze { table } => format!("ANALYZE {}", table.name),
        Definition::Setting(setting) => format!("setting {name} = {}", setting.value),
    };
    changes.iter().filter(|it| !serves_another(it)).map(title).collect()
}
