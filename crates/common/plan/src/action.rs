//! `PlanAction`: how a proposer asks for a plan, on any backend.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::settings::Knob;

/// Replaces any hint that the statement has, so the empty action means "unhinted".
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PlanAction {
    /// One tree a query block. In JSON, a single tree needs no list around it.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "one_or_many")]
    #[schemars(with = "Trees")]
    pub leading: Vec<JoinTree>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub joins: Vec<JoinChoice>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scans: Vec<ScanChoice>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub disabled_indexes: Vec<DisabledIndexes>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub row_corrections: Vec<RowCorrection>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parallel: Vec<ParallelChoice>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub settings: BTreeMap<String, SettingValue>,
}

impl PlanAction {
    pub fn with_setting(mut self, name: &str, value: impl Into<SettingValue>) -> PlanAction {
        self.settings.insert(name.to_owned(), value.into());
        self
    }

    pub fn with(self, knob: Knob, value: impl Into<SettingValue>) -> PlanAction {
        self.with_setting(knob.name(), value)
    }

    pub fn turns(&self, knob: Knob) -> bool {
        self.settings.contains_key(knob.name())
    }

    /// About how many hints it takes.
    pub fn hints(&self) -> usize {
        let memoizing = self.joins.iter().filter(|join| join.memoize.is_some()).count();
        [self.leading.len(), self.joins.len(), memoizing, self.scans.len(), self.settings.len()]
            .into_iter()
            .chain([self.disabled_indexes.len(), self.row_corrections.len(), self.parallel.len()])
            .sum()
    }

    /// Without the settings that turn off a method which it forces. They would act on the rest of
    /// the plan alone, which no reader of the hint expects.
    pub fn without_contradictions(mut self) -> PlanAction {
        let scans = self.scans.iter().filter_map(|it| it.force).map(Knob::of_scan);
        let joins = self.joins.iter().filter_map(|it| it.force).map(Knob::of_join);
        let forced = Vec::from_iter(scans.chain(joins).map(Knob::name));
        self.settings.retain(|name, to| *to != false.into() || !forced.contains(&name.as_str()));
        self
    }

    pub fn is_settings_only(&self) -> bool {
        *self == PlanAction { settings: self.settings.clone(), ..PlanAction::default() }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = r#"a join tree is an alias, or {"left": tree, "right": tree}"#)]
pub enum JoinTree {
    Relation(String),
    Join {
        /// PostgreSQL's outer side.
        #[serde(rename = "left")]
        probe: Box<JoinTree>,
        #[serde(rename = "right")]
        build: Box<JoinTree>,
    },
}

impl JoinTree {
    pub fn join(probe: JoinTree, build: JoinTree) -> JoinTree {
        JoinTree::Join { probe: Box::new(probe), build: Box::new(build) }
    }

    /// The aliases, from left to right.
    pub fn leaves(&self) -> Vec<&str> {
        match self {
            JoinTree::Relation(alias) => vec![alias],
            JoinTree::Join { probe, build } => [probe.leaves(), build.leaves()].concat(),
        }
    }

    /// The probe and build side of every join, the topmost first.
    pub fn joins(&self) -> Vec<(&JoinTree, &JoinTree)> {
        match self {
            JoinTree::Relation(_) => Vec::new(),
            JoinTree::Join { probe, build } => {
                [vec![(&**probe, &**build)], probe.joins(), build.joins()].concat()
            }
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
#[serde(expecting = r#"leading is a tree, {"left": …, "right": …}, or a list of trees"#)]
#[schemars(inline)]
enum Trees {
    Many(Vec<JoinTree>),
    One(Option<JoinTree>),
}

fn one_or_many<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Vec<JoinTree>, D::Error> {
    Ok(match Trees::deserialize(input)? {
        Trees::Many(trees) => trees,
        Trees::One(tree) => Vec::from_iter(tree),
    })
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum JoinMethod {
    Hash,
    Merge,
    NestLoop,
}

impl JoinMethod {
    pub const ALL: [JoinMethod; 3] = [JoinMethod::Hash, JoinMethod::NestLoop, JoinMethod::Merge];
}

impl fmt::Display for JoinMethod {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            JoinMethod::Hash => "hash join",
            JoinMethod::Merge => "merge join",
            JoinMethod::NestLoop => "nested loop",
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum ScanMethod {
    Seq,
    Index,
    IndexOnly,
    Bitmap,
}

impl ScanMethod {
    pub const ALL: [ScanMethod; 4] =
        [ScanMethod::Seq, ScanMethod::Index, ScanMethod::IndexOnly, ScanMethod::Bitmap];
}

impl fmt::Display for ScanMethod {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            ScanMethod::Seq => "sequential scan",
            ScanMethod::Index => "index scan",
            ScanMethod::IndexOnly => "index-only scan",
            ScanMethod::Bitmap => "bitmap scan",
        })
    }
}

/// The methods that `force` and `forbid` leave open.
fn allowed<M: Copy + PartialEq>(all: &[M], force: Option<M>, forbid: &[M]) -> Vec<M> {
    let open =
        |method: &M| force.is_none_or(|forced| forced == *method) && !forbid.contains(method);
    all.iter().copied().filter(open).collect()
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub struct JoinChoice {
    /// Every relation below the join, in any order.
    pub relations: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub force: Option<JoinMethod>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forbid: Vec<JoinMethod>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memoize: Option<bool>,
}

impl JoinChoice {
    pub fn allowed(&self) -> Vec<JoinMethod> {
        allowed(&JoinMethod::ALL, self.force, &self.forbid)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub struct ScanChoice {
    pub relation: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub force: Option<ScanMethod>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forbid: Vec<ScanMethod>,
    /// The indexes that the forced scan may use; empty means any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub indexes: Vec<String>,
}

impl ScanChoice {
    pub fn allowed(&self) -> Vec<ScanMethod> {
        allowed(&ScanMethod::ALL, self.force, &self.forbid)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub struct DisabledIndexes {
    pub relation: String,
    pub indexes: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum CorrectionMode {
    Absolute,
    Add,
    Subtract,
    Multiply,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub struct RowCorrection {
    pub relations: Vec<String>,
    pub mode: CorrectionMode,
    pub value: f64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub struct ParallelChoice {
    pub relation: String,
    /// Zero turns parallel scans of the relation off.
    pub workers: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a setting's value is a boolean, a number or a string")]
#[schemars(inline)]
pub enum SettingValue {
    Switch(bool),
    Number(f64),
    Text(String),
}

impl From<bool> for SettingValue {
    fn from(on: bool) -> SettingValue {
        SettingValue::Switch(on)
    }
}

impl From<f64> for SettingValue {
    fn from(number: f64) -> SettingValue {
        SettingValue::Number(number)
    }
}

impl fmt::Display for SettingValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            SettingValue::Switch(on) => f.write_str(if *on { "on" } else { "off" }),
            SettingValue::Number(number) => write!(f, "{number}"),
            SettingValue::Text(text) => f.write_str(text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::action;

    #[test]
    fn leading_takes_a_tree_or_a_list_of_trees() {
        let tree = r#"{"left": "a", "right": {"left": "b", "right": "c"}}"#;
        let single = action(&format!(r#"{{"leading": {tree}}}"#));
        assert_eq!(single, action(&format!(r#"{{"leading": [{tree}]}}"#)));
        assert_eq!(single.leading[0].leaves(), ["a", "b", "c"]);
        assert_eq!(single, action(&serde_json::to_string(&single).unwrap()));
    }

    #[test]
    fn a_setting_that_turns_a_forced_method_off_is_dropped() {
        let scans = r#""scans": [{"relation": "r", "force": "bitmap"}]"#;
        let with = |settings: &str| action(&format!(r#"{{{scans}, "settings": {{{settings}}}}}"#));
        let both = with(r#""enable_bitmapscan": false, "enable_hashjoin": false"#);
        assert_eq!(both.without_contradictions(), with(r#""enable_hashjoin": false"#));
    }

    #[test]
    fn a_misspelt_field_is_an_error() {
        let error = serde_json::from_str::<PlanAction>(r#"{"join": []}"#).unwrap_err();
        assert!(error.to_string().contains("unknown field `join`"));
    }
}
