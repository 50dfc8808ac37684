//! A node's label: all that sets it apart, and nothing that estimates or a run can change.

use itertools::Itertools;
use serde_json::Value;

const DETAILS: [&str; 26] = [
    "Subplan Name",
    "Join Type",
    "Strategy",
    "Partial Mode",
    "Command",
    "Custom Plan Provider",
    "Relations",
    "Sampling Method",
    "Scan Direction",
    "Workers Planned",
    "Single Copy",
    "Sort Key",
    "Presorted Key",
    "Group Key",
    "Grouping Sets",
    "Cache Key",
    "Index Cond",
    "Recheck Cond",
    "TID Cond",
    "Order By",
    "Merge Cond",
    "Hash Cond",
    "Join Filter",
    "Run Condition",
    "One-Time Filter",
    "Filter",
];

/// Values that go without saying.
const USUAL: [&str; 5] = ["", "false", "Inner", "Simple", "Forward"];

pub fn label(node: &Value) -> String {
    let mut label = words(&node["Node Type"]);
    if node["Parallel Aware"] == true {
        label.insert_str(0, "Parallel ");
    }
    if let Some(index) = node["Index Name"].as_str() {
        label += &format!(" using {index}");
    }
    let names = ["Relation Name", "CTE Name", "Function Name", "Alias"];
    let names = names.iter().filter_map(|&key| node[key].as_str()).dedup().join(" ");
    if !names.is_empty() {
        label += &format!(" on {names}");
    }
    for key in DETAILS {
        let value = words(&node[key]);
        if !USUAL.contains(&value.as_str()) || (key.ends_with("Filter") && !value.is_empty()) {
            label += &format!("; {key}: {value}");
        }
    }
    label
}

fn words(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(words).join(", "),
        other => other.to_string(),
    }
}
