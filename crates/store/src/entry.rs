//! One proven plan, as the lock holds it.

use std::collections::BTreeMap;

use planwright_plan::action::{PlanAction, SettingValue};
use planwright_plan::backend::{Environment, TableFacts, Variant};
use planwright_plan::hint::fits_in_comment;
use planwright_plan::problem::Warning;
use planwright_plan::settings;
use planwright_plan::statement::{Sample, Statement, statement_key, with_hint};
use planwright_plan::traffic::Traffic;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    /// With the backend's kind, the role and the search path, identifies the statement.
    pub key: String,
    pub sql: String,
    /// Without comment marks. Empty if the statement is best with no hint at all.
    pub hint: String,
    /// What the plan does differently, in words.
    pub change: String,
    #[serde(with = "json_text")]
    pub action: PlanAction,
    pub fingerprint: String,
    pub parameter_types: Vec<String>,
    #[serde(with = "json_text")]
    pub samples: Vec<Sample>,
    #[serde(default, skip_serializing_if = "Traffic::is_unknown")]
    pub traffic: Traffic,
    /// What to `SET LOCAL`, where the server takes no hints.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub settings: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
    pub evidence: Evidence,
    pub environment: Environment,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tables: Vec<TableFacts>,
    /// Fields that someone else added, such as a reviewer's note.
    #[serde(flatten)]
    pub other: toml::Table,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub proven_at: String,
    pub default_ms: f64,
    pub tuned_ms: f64,
    pub speedup: f64,
    pub speedup_at_least: f64,
    pub speedup_is_lower_bound: bool,
    pub pairs: u32,
    pub rows: u64,
    /// Whether the times are those of a prepared statement's generic plan.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub generic: bool,
    /// Where there are several. The times above are then means over the samples.
    #[serde(default, rename = "case", skip_serializing_if = "Vec::is_empty")]
    pub cases: Vec<CaseEvidence>,
}

/// One sample, as a custom or as a generic plan.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CaseEvidence {
    /// Counted from 1.
    pub sample: usize,
    pub generic: bool,
    pub default_ms: f64,
    pub tuned_ms: f64,
    /// None were run if the hint leaves the plan as it is.
    pub pairs: u32,
}

impl Entry {
    /// The code of the warning that the default gave no rows to compare with.
    pub const UNVERIFIED: &str = "rows_not_compared";

    pub fn is_verified(&self) -> bool {
        self.warnings.iter().all(|warning| warning.code != Entry::UNVERIFIED)
    }

    pub fn tuned_sql(&self) -> String {
        with_hint(&self.sql, &self.hint)
    }

    /// As a workload would hold it.
    pub fn statement(&self) -> Statement {
        Statement {
            name: self.name.clone(),
            file: self.name.clone(),
            line: 1,
            sql: self.sql.clone(),
            samples: self.samples.clone(),
            traffic: self.traffic.clone(),
            defect: None,
        }
    }

    /// Exactly as it is deployed.
    pub fn variant(&self) -> Variant {
        let (hint, settings) = (self.hint.clone(), self.settings.clone());
        Variant { sql: self.tuned_sql(), hint, settings, generic: self.evidence.generic }
    }

    pub fn is_proven_on(&self, environment: &Environment) -> bool {
        environment.is_at(&self.environment.database, &self.environment.identity)
    }

    pub(crate) fn identity(&self) -> Identity<'_> {
        identity(&self.environment, &self.key)
    }

    /// An edit or a bad merge must not change what the exported statement does.
    pub(crate) fn check(&self) -> Result<(), String> {
        if statement_key(&self.sql) != self.key {
            return Err("its sql is not the statement that was proven".to_owned());
        }
        if self.samples.is_empty() {
            return Err("it has no sample".to_owned());
        }
        if !fits_in_comment(&self.hint) {
            return Err("its hint would break out of its comment".to_owned());
        }
        self.settings.iter().try_for_each(|(name, value)| {
            settings::check(name, &SettingValue::Text(value.clone())).map_err(|found| found.cause)
        })
    }
}

pub(crate) type Identity<'a> = [&'a str; 4];

/// Under another role or search path, the same text can read other tables.
pub(crate) fn identity<'a>(environment: &'a Environment, key: &'a str) -> Identity<'a> {
    [&environment.backend, key, &environment.role, environment.search_path()]
}

/// TOML has no null, and spreads a tree over many tables. One line of JSON reads better in a diff.
mod json_text {
    use serde::de::DeserializeOwned;
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

    use crate::json::{ACTION_NESTING, parse};

    pub fn serialize<T: Serialize, S: Serializer>(value: &T, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&serde_json::to_string(value).map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'de, T: DeserializeOwned, D: Deserializer<'de>>(
        input: D,
    ) -> Result<T, D::Error> {
        parse(&String::deserialize(input)?, ACTION_NESTING).map_err(de::Error::custom)
    }
}
