//! Reads the properties of a node of EXPLAIN that the cost model needs.

use planwright_plan::tree::{Node, NodeProperties, Step};
use serde_json::Value;

use super::expression::{CONDITIONS, Expression};
use super::{Aliases, node_type};

/// `parts` are the node, and those that build its bitmap.
pub fn properties(parts: &[&Value], inputs: &[Node], aliases: &Aliases) -> NodeProperties {
    let node = parts[0];
    let conditions = |fields: &'static [&str]| {
        let values = parts.iter().flat_map(move |part| fields.iter().map(move |&it| &part[it]));
        values.filter_map(Value::as_str).map(Expression)
    };
    let references = conditions(&CONDITIONS).flat_map(Expression::references);
    let takes_partial = inputs.first().is_some_and(|input| input.properties.is_partial);
    NodeProperties {
        step: step(node),
        is_partial: node["Parallel Aware"] == true
            || (takes_partial && !node_type(node).starts_with("Gather")),
        seeks: conditions(&["Index Cond"]).next().is_some(),
        filter_terms: conditions(&["Filter", "Join Filter"]).flat_map(Expression::terms).count(),
        uses: references.filter_map(|it| aliases.get(&it.alias.name()?).copied()).collect(),
        width: node["Plan Width"].as_f64().unwrap_or(0.0),
        cost: node["Total Cost"].as_f64().unwrap_or(0.0),
    }
}

fn step(node: &Value) -> Step {
    match node_type(node) {
        "Hash" => Step::Hash,
        "Sort" => Step::Sort,
        "Materialize" => Step::Materialize,
        "Aggregate" if node["Strategy"] != "Sorted" => Step::Aggregate,
        "Aggregate" | "Group" | "Unique" => Step::Group,
        _ => Step::Stream,
    }
}
