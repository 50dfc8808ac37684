//! The commands in which a model, an MCP client or a trainer proposes.

mod dialogue;
#[cfg(feature = "engine")]
mod engine;
mod limits;
mod mcp;
pub mod mock;
mod model;
mod model_faults;
mod proxies;
mod rewrites;
mod rollouts;
mod training;
mod values;
mod workloads;

use serde_json::{Value, json};

/// Wins on [`MISJUDGED`](crate::support::MISJUDGED).
fn hash_join() -> Value {
    json!({"joins": [{"relations": ["a", "b"], "force": "hash"}]})
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("no list: {list}"))
}

#[track_caller]
fn holds(text: &Value, part: &str) {
    assert!(text.as_str().is_some_and(|text| text.contains(part)), "no {part:?} in {text}");
}
