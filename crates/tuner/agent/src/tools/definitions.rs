//! The six tools as a model sees them. A model reads all of this on every turn, so it is terse.

use itertools::Itertools;
use planwright_base::problem::Problem;
use planwright_plan::action::PlanAction;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

pub(super) const MAX_COLUMNS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tool {
    InspectRelation,
    GetColumnStats,
    GetPlan,
    EvaluateCandidate,
    KeepDefault,
    Finish,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RelationArguments {
    pub relation: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ColumnsArguments {
    pub relation: String,
    #[schemars(length(min = 1, max = MAX_COLUMNS))]
    pub columns: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CandidateArguments {
    pub candidate: Option<usize>,
}

#[derive(JsonSchema)]
struct NoArguments {}

impl Tool {
    pub const ALL: [Tool; 6] = [
        Tool::InspectRelation,
        Tool::GetColumnStats,
        Tool::GetPlan,
        Tool::EvaluateCandidate,
        Tool::KeepDefault,
        Tool::Finish,
    ];

    pub fn named(name: &str) -> Result<Tool, Problem> {
        Tool::ALL.into_iter().find(|tool| tool.name() == name).ok_or_else(|| {
            let next = format!("call one of {}", Tool::ALL.map(Tool::name).iter().join(", "));
            Problem::new(format!("there is no tool {name}"), next)
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Tool::InspectRelation => "inspect_relation",
            Tool::GetColumnStats => "get_column_stats",
            Tool::GetPlan => "get_plan",
            Tool::EvaluateCandidate => "evaluate_candidate",
            Tool::KeepDefault => "keep_default",
            Tool::Finish => "finish",
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Tool::InspectRelation => "Columns, indexes and size of an alias.",
            Tool::GetColumnStats => "Statistics of an alias's columns. May hold users' values.",
            Tool::GetPlan => "A candidate's plan; 0 is the default.",
            Tool::EvaluateCandidate => {
                "Time the plan that these hints give. leading names each alias once; left is \
                 outer. A join lists all aliases below it."
            }
            Tool::KeepDefault => "End with the default plan.",
            Tool::Finish => "End with a candidate: the fastest unless given; 0 is the default.",
        }
    }

    pub fn schema(self) -> Map<String, Value> {
        match self {
            Tool::InspectRelation => schema_of::<RelationArguments>(),
            Tool::GetColumnStats => schema_of::<ColumnsArguments>(),
            Tool::GetPlan | Tool::Finish => schema_of::<CandidateArguments>(),
            Tool::EvaluateCandidate => schema_of::<PlanAction>(),
            Tool::KeepDefault => schema_of::<NoArguments>(),
        }
    }

    /// As OpenAI's API takes it.
    pub fn definition(self) -> Value {
        let (name, description) = (self.name(), self.description());
        let function =
            json!({"name": name, "description": description, "parameters": self.schema()});
        json!({"type": "function", "function": function})
    }
}

pub(crate) fn schema_of<T: JsonSchema>() -> Map<String, Value> {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.meta_schema = None);
    let generator = settings.with_transform(RecursiveTransform(shorten)).into_generator();
    let mut schema = std::mem::take(generator.into_root_schema_for::<T>().ensure_object());
    // Some servers refuse an object without them.
    schema.entry("properties").or_insert(json!({}));
    schema
}

/// Drops what costs tokens and tells a model little. Reading the arguments enforces it all the same.
fn shorten(schema: &mut Schema) {
    let Some(object) = schema.as_object_mut() else { return };
    if let Some(Value::Array(options)) = object.get_mut("anyOf") {
        options.retain(|option| option["type"] != "null");
        if let [Value::Object(only)] = options.as_slice() {
            *object = only.clone();
        }
    }
    for (key, null) in [("type", json!("null")), ("enum", Value::Null)] {
        if let Some(Value::Array(options)) = object.get_mut(key) {
            options.retain(|option| *option != null);
        }
    }
    if let Some([only]) = object.get("type").and_then(Value::as_array).map(Vec::as_slice) {
        object.insert("type".to_owned(), only.clone());
    }
    object.retain(|key, value| match key.as_str() {
        "title" | "description" | "default" | "format" | "minimum" => false,
        "additionalProperties" => *value != false,
        _ => true,
    });
}

/// An error names the place of the mistake, and what belongs there.
pub(crate) fn read_arguments<T: DeserializeOwned>(arguments: &Value) -> Result<T, Problem> {
    if !arguments.is_object() {
        return Err(Problem::new("the arguments are not a JSON object", "send one, or {}"));
    }
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        let (place, message) =
            (error.path().to_string(), error.inner().to_string().replace('`', ""));
        let problem = match message.split_once(", expected ") {
            Some((cause, wanted)) => Problem::new(cause, format!("use {wanted}")),
            None => Problem::new(&message, "mend that and call again"),
        };
        if place == "." || message.ends_with(&place) { problem } else { problem.at(place) }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_action_schema_is_short_and_whole() {
        let schema = Value::from(Tool::EvaluateCandidate.schema());
        let join = &schema["properties"]["joins"]["items"];
        let methods = json!({"type": "string", "enum": ["hash", "merge", "nestloop"]});
        assert_eq!(join["properties"]["force"], methods);
        assert_eq!(join["required"], json!(["relations"]));
        let leading = &schema["properties"]["leading"]["anyOf"];
        assert_eq!(leading[1], json!({"$ref": "#/$defs/JoinTree"}));
        assert_eq!(schema["$defs"]["JoinTree"]["anyOf"][1]["required"], json!(["left", "right"]));
        let all = json!(Tool::ALL.map(Tool::definition)).to_string();
        assert!(all.len() < 3200 && !all.contains("null"), "{} bytes: {all}", all.len());
    }

    #[test]
    fn a_mistake_in_the_arguments_is_placed() {
        for (arguments, expected) in [
            (
                json!({"joins": [{"relations": ["a"], "force": "loop"}]}),
                "joins[0].force: unknown variant loop; use one of hash, merge, nestloop",
            ),
            (json!({"scans": [{}]}), "scans[0]: missing field relation"),
            (json!({"action": {}}), "unknown field action; use one of leading, joins"),
            (json!([]), "not a JSON object"),
        ] {
            let problem = read_arguments::<PlanAction>(&arguments).unwrap_err().to_string();
            assert!(problem.contains(expected), "{problem}");
        }
    }
}
