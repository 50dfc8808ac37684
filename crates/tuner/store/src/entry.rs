//! One proven fix, as the lock holds it.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use planwright_base::problem::{Problem, Warning};
use planwright_base::short_hash;
use planwright_model::backend::{Environment, TableFacts, Variant};
use planwright_model::change::Change;
use planwright_model::fix::Fix;
use planwright_model::redact::without_values;
use planwright_model::rewrite::{Constraint, Rewrite};
use planwright_model::statement::{Sample, Statement, lock_key, statement_key};
use planwright_model::traffic::Traffic;
use planwright_plan::action::{PlanAction, SettingValue};
use planwright_plan::hint::{fits_in_comment, with_hint};
use planwright_plan::steps::PlanStep;
use planwright_plan::{advice, settings};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::change_set::titles;
use crate::lock_changes::without_literals;
use crate::{Evidence, RowCheck, ValueCheck};

/// Within this factor of a rewrite, steering is cheaper to live with.
const REWRITE_MARGIN: f64 = 1.1;

pub type ColumnTypes = BTreeMap<String, BTreeMap<String, String>>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    /// With the backend's kind, the role and the search path, identifies the statement.
    pub key: String,
    pub sql: String,
    /// Those in which a rewritten statement was found, from the lock's folder.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub files: BTreeSet<String>,
    /// Present if the fix replaces the text. The hint and the action are then those of the new text.
    #[serde(default, rename = "replacement", skip_serializing_if = "Option::is_none")]
    pub rewrite: Option<Rewrite>,
    /// The changes that must be made first, in that order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<Change>,
    /// Without comment marks. Empty if the statement is best with no hint at all.
    pub hint: String,
    /// What the steering does to the plan, in words. Empty for a rewrite that has none.
    pub change: String,
    #[serde(with = "json_text")]
    pub action: PlanAction,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub fingerprint: String,
    /// Those of the plan as it was run, which tell a change that matters from one that does not.
    #[serde(default, with = "json_text", skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<PlanStep>,
    pub parameter_types: Vec<String>,
    /// By table and column. A rewrite is valid for these types.
    #[serde(default, with = "json_text", skip_serializing_if = "BTreeMap::is_empty")]
    pub column_types: ColumnTypes,
    #[serde(default, with = "json_text", skip_serializing_if = "Vec::is_empty")]
    pub samples: Vec<Sample>,
    /// Present if the lock's private file lacks this proof's values. There are then no `samples`,
    /// and a captured `sql` has no literals, so nothing can be planned or run.
    #[serde(skip)]
    pub missing_values: Option<Problem>,
    #[serde(default, skip_serializing_if = "Traffic::is_unknown")]
    pub traffic: Traffic,
    /// What to `SET LOCAL`, where the server takes no hints: plan advice, or planner settings.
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

impl Entry {
    /// Ties the evidence to the statement and the fix as they are now.
    pub fn with_checksum(mut self) -> Entry {
        self.evidence.raced = self.checksum();
        self
    }

    fn checksum(&self) -> String {
        let own = [&self.key, &self.hint, &self.evidence.proven_at];
        let settings = self.settings.iter().flat_map(|it| [it.0, it.1]);
        // Captured literals could be guessed from a hash. The private file's checksum covers them.
        let grounds = |it: Rewrite| json!([it.sql, it.rests_on, self.column_types]).to_string();
        let rewrite = self.public_rewrite().map(grounds);
        let needs = (!self.needs.is_empty()).then(|| json!(self.public_needs()).to_string());
        short_hash(own.into_iter().chain(settings).chain(&rewrite).chain(&needs))
    }

    /// An index's condition may hold a captured literal.
    pub(crate) fn public_needs(&self) -> Vec<Change> {
        match self.traffic.has_captured_values() {
            true => self.needs.iter().map(without_literals).collect(),
            false => self.needs.clone(),
        }
    }

    /// The rewrite as anyone may see it.
    pub fn public_rewrite(&self) -> Option<Rewrite> {
        let mut rewrite = self.rewrite.clone()?;
        if self.traffic.captured {
            rewrite.sql = without_values(&rewrite.sql);
        }
        Some(rewrite)
    }

    /// Why the evidence is not for this text, this hint or these settings, if it is not.
    pub fn why_edited(&self) -> Option<Problem> {
        (self.evidence.raced != self.checksum()).then(|| {
            Problem::new(
                "it was edited after its proof, and is unproven as it stands",
                "restore the lock from version control, or tune it again",
            )
        })
    }

    pub fn is_verified(&self) -> bool {
        self.evidence.row_check != RowCheck::NotCompared
    }

    /// The text that the hint and the action are for.
    pub fn text(&self) -> &str {
        self.rewrite.as_ref().map_or(&self.sql, |it| &it.sql)
    }

    pub fn tuned_sql(&self) -> String {
        with_hint(self.text(), &self.hint)
    }

    pub fn is_steered(&self) -> bool {
        !self.hint.is_empty() || !self.settings.is_empty()
    }

    /// The plan advice that steers it, if any does. A stash can hold it if there is no other setting.
    pub fn advice(&self) -> Option<&str> {
        self.settings.get(advice::SETTING).map(String::as_str)
    }

    /// What the whole fix does, in words.
    pub fn description(&self) -> String {
        let rewrite = self.rewrite.iter().map(|_| "rewrite".to_owned());
        // The plan's words may name the index already.
        let brief = |title: String| match title.strip_prefix("index ") {
            Some(name) if self.change.contains(name) => "index".to_owned(),
            _ => title,
        };
        let needs = titles(&self.needs).into_iter().map(brief).unique();
        let mut means = needs.chain(rewrite).join(" + ");
        if means.is_empty() && self.change.is_empty() {
            means = self.settings.iter().map(|(name, it)| format!("{name} = {it}")).join(", ");
        }
        let steps = self.rewrite.iter().flat_map(|it| &it.steps).map(|step| &step.change).unique();
        let effects = steps.chain([&self.change]).filter(|it| !it.is_empty()).join("; ");
        [means, effects].into_iter().filter(|it| !it.is_empty()).join(": ")
    }

    /// As `--fixes` names them.
    pub fn kinds(&self) -> Vec<&'static str> {
        let is_steering = self.is_steered() || (self.rewrite.is_none() && self.needs.is_empty());
        let own = self.rewrite.iter().map(|_| "rewrite").chain(is_steering.then_some("steering"));
        own.chain(self.needs.iter().map(Change::kind)).unique().collect()
    }

    /// Whether its rows were compared, and it harms no value.
    pub(crate) fn is_sound(&self) -> bool {
        self.is_verified() && self.evidence.other_parameters != ValueCheck::Harmed
    }

    /// Whether this rewrite is worth its change of code, beside the statement's best steering.
    pub fn is_preferred_to(&self, steering: &Entry) -> bool {
        match self.is_sound() == steering.is_sound() {
            true => self.advantage_over(steering) > REWRITE_MARGIN,
            false => self.is_sound(),
        }
    }

    /// What this rewrite rests on, and nothing would watch if another text took its place.
    pub fn constraints_beyond(&self, other: &Entry) -> Vec<&Constraint> {
        let (Some(own), Some(other)) = (&self.rewrite, &other.rewrite) else { return Vec::new() };
        let is_replaced = statement_key(&own.sql) != statement_key(&other.sql);
        own.rests_on.iter().filter(|it| is_replaced && !other.rests_on.contains(it)).collect()
    }

    /// A session runs a rewrite only after it has opened this.
    pub fn fix(&self) -> Fix {
        Fix { sql: self.text().to_owned(), action: self.action.clone(), changes: Vec::new() }
    }

    /// How many times faster it is than another fix for the same statement.
    pub fn speedup_over(&self, other: &Entry) -> f64 {
        let (own, other) = (&self.evidence, &other.evidence);
        // A default that was cut off is no common measure.
        match own.speedup_is_lower_bound || other.speedup_is_lower_bound {
            true => other.tuned_ms / own.tuned_ms,
            false => own.speedup / other.speedup,
        }
    }

    /// As [`Entry::speedup_over`], for choosing between them.
    pub fn advantage_over(&self, other: &Entry) -> f64 {
        self.speedup_over(other) * other.handicap() / self.handicap()
    }

    /// How many times slower it counts than it is: see [`Variant::weighed_ms`].
    pub fn handicap(&self) -> f64 {
        self.variant().weighed_ms(1.0, self.evidence.speedup)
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
            defect: self.missing_values.clone(),
        }
    }

    /// As a workload would hold it once the fix is made.
    pub fn fixed_statement(&self) -> Statement {
        Statement { sql: self.tuned_sql(), ..self.statement() }
    }

    /// Exactly as it is deployed.
    pub fn variant(&self) -> Variant {
        let (hint, settings) = (self.hint.clone(), self.settings.clone());
        let generic = self.evidence.generic;
        Variant { sql: self.tuned_sql(), hint, settings, generic, ..Variant::default() }
    }

    /// For another spelling of the statement. A rewrite keeps its own text.
    pub fn variant_for(&self, statement: &Statement) -> Variant {
        match self.rewrite {
            Some(_) => self.variant(),
            None => self.variant().for_statement(statement),
        }
    }

    pub fn is_proven_on(&self, environment: &Environment) -> bool {
        environment.is_at(&self.environment.database, &self.environment.identity)
    }

    pub(crate) fn identity(&self) -> Identity<'_> {
        identity(&self.environment, &self.key)
    }

    /// Of the entry as the lock holds it. An edit or a bad merge must not change what the exported statement does.
    pub(crate) fn check(&self) -> Result<(), String> {
        let key = match self.samples.is_empty() {
            true => lock_key(&self.sql, &self.name, &self.traffic),
            false => self.statement().key(),
        };
        if key != self.key {
            return Err("its sql is not the statement that was proven".to_owned());
        }
        if self.samples.iter().any(|sample| sample.len() != self.parameter_types.len()) {
            return Err("its samples do not fit its parameters".to_owned());
        }
        if !fits_in_comment(&self.hint) {
            return Err("its hint would break out of its comment".to_owned());
        }
        if self.advice().is_some_and(|it| advice::items(it).is_none()) {
            return Err("its plan advice is malformed".to_owned());
        }
        self.settings.iter().filter(|it| it.0 != advice::SETTING).try_for_each(|(name, value)| {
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
    use planwright_base::files::json::parse;
    use serde::de::DeserializeOwned;
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

    pub fn serialize<T: Serialize, S: Serializer>(value: &T, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&serde_json::to_string(value).map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'de, T: DeserializeOwned, D: Deserializer<'de>>(
        input: D,
    ) -> Result<T, D::Error> {
        parse(&String::deserialize(input)?, crate::MAX_ACTION_NESTING).map_err(de::Error::custom)
    }
}
